--- What the files of several arrays share: their names, and where each lies.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"

local collections = {}

--- An array's place in a file, from the byte `first` up to `stop`.
---@class lunacl.Place
---@field name string
---@field first integer
---@field stop integer

--- What is wrong with a name, if anything. A program that unpacks the file must not be led out of its folder.
---@param name string
---@param is_file boolean whether it names a file in an archive; otherwise it may have slashes, as "layer/bias" has
---@return string?
function collections.fault_of(name, is_file)
  local climbs = ("/%s/"):format(name:gsub("\\", "/")):find "/%.%./" or name:find "^[/\\]" or name:find "^%a:[/\\]"
  return not utf8.len(name) and "is not UTF-8"
    or (climbs or is_file and name:find "[/\\]") and "is a path"
    or is_file and name:find "%c" and "has a control character"
    or nil
end

--- The names of a table that is to be saved, in order.
---@param arrays any
---@param is_file boolean as above
---@return string[]
function collections.names(arrays, is_file)
  if type(arrays) ~= "table" then
    local advice = core.class(arrays) == "Buffer" and "; write {name = buffer}" or ""
    errors.invalid("arrays must be a table of buffers by name, got %s%s", check.show(arrays), advice)
  end
  local names = {}
  for name, buffer in pairs(arrays) do
    local fault = type(name) ~= "string" and "is not a string" or collections.fault_of(name, is_file)
    if fault then
      errors.invalid("the name %s in arrays %s", check.show(name), fault)
    end
    check.buffer(buffer, ("arrays[%s]"):format(check.show(name)))
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

--- Sorts entries by their place. Returns what is wrong, if two overlap or one is not within `size` bytes.
---@param entries lunacl.Place[]
---@param size integer
---@return string?
function collections.sort(entries, size)
  table.sort(entries, function(a, b)
    return a.first < b.first or a.first == b.first and (a.stop < b.stop or a.stop == b.stop and a.name < b.name)
  end)
  for i, entry in ipairs(entries) do
    if entry.stop > size or entry.stop < entry.first then
      return ("%s passes the end of the file, which may be truncated"):format(check.show(entry.name))
    elseif i > 1 and entry.first < entries[i - 1].stop then
      return ("%s and %s overlap"):format(check.show(entries[i - 1].name), check.show(entry.name))
    end
  end
  return nil
end

--- All of the arrays, or none.
---@generic T: lunacl.Place
---@param entries T[]
---@param load fun(entry: T): lunacl.Buffer
---@return table<string, lunacl.Buffer>
function collections.load(entries, load)
  local arrays = {}
  for _, entry in ipairs(entries) do
    local loaded, result = pcall(load, entry)
    if not loaded then
      for _, buffer in pairs(arrays) do
        buffer:free()
      end
      error(result, 0)
    end
    arrays[entry.name] = result
  end
  return arrays
end

return collections
