--- A checkpoint in several .safetensors files. The `weight_map` of a JSON file beside them names each array's file.
local collections = require "lunacl.formats.collections"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local optional = require "lunacl.formats.optional"
local paths = require "lunacl.support.paths"
local safetensors = require "lunacl.formats.safetensors"
local system = require "lunacl.system"
local text = require "lunacl.support.text"

local shards = {}

local quote = collections.quote

--- Enough for half a million arrays.
local LARGEST_INDEX = 64 << 20

---@param path string of the index
---@param format string
---@param ... any
local function refuse(path, format, ...)
  errors.raise("io", "cannot load %s: %s", path, format:format(...))
end

--- It goes by the name alone, since in a cache of models each shard is a symbolic link to another folder.
---@param shard string
---@return string?
local function fault_of(shard)
  local escapes = shard:find "^/" or shard:find "[\\:%c]" or ("/" .. shard):find "/%.%./"
  return escapes and "is not a name within the index's folder"
    or not shard:lower():find "%.safetensors$" and "is not a .safetensors file"
    or nil
end

--- The shard of each array.
---@param saved string
---@param path string for errors
---@return table<string, string>
function shards.parse(saved, path)
  local fields, twice, object = {}, nil, {} -- an object's fields are kept apart from it, so that each is seen
  function object.__newindex(self, key, value)
    fields[self] = fields[self] or {}
    twice = twice or fields[self][key] ~= nil and key
    fields[self][key] = value
  end
  local index = optional.decode_json("cannot load " .. path, "it", text.plain(saved, path), object, {})
  local map = (fields[index] or {}).weight_map
  if twice then
    refuse(path, "it has the key %s twice", quote(tostring(twice)))
  elseif getmetatable(map) ~= object then
    refuse(path, "it has no weight_map, as the index of a checkpoint does")
  end
  for name, shard in pairs(fields[map] or {}) do
    if type(name) ~= "string" or type(shard) ~= "string" then
      refuse(path, "its weight_map has no file's name for %s", quote(tostring(name)))
    elseif fault_of(shard) then
      refuse(path, "the shard %s %s", quote(shard), fault_of(shard))
    end
  end
  return fields[map] or {}
end

--- The shards with those arrays, in order. If the index leaves one out, any shard may have it.
---@param map table<string, string>
---@param names string[]?
---@return string[]
local function shards_for(map, names)
  local part, list, seen = {}, {}, {}
  for _, name in ipairs(names or {}) do
    if not map[name] then
      return shards_for(map)
    end
    part[name] = map[name]
  end
  for _, shard in pairs(names and part or map) do
    list[#list + 1], seen[shard] = not seen[shard] and shard or nil, true
  end
  table.sort(list)
  return list
end

--- A shard is open only while it is read, since there may be more of them than a process can have open.
---@param path string
---@return lunacl.Member[]
local function members_of(path)
  local file <close> = files.open(path)
  local identity = system.identity(file.handle)
  local tensors = safetensors.read_header(file)
  for _, tensor in ipairs(tensors) do
    function tensor.load(device, dtype)
      local again <close> = files.open(path)
      if system.identity(again.handle) ~= identity or again.size ~= file.size then
        refuse(path, "it was replaced while it was being read")
      end
      return safetensors.load_tensor(again, tensor, device, dtype)
    end
  end
  return tensors
end

---@param file lunacl.File the index
---@param names string[]? the only arrays that are wanted
---@return lunacl.Member[]
function shards.open(file, names)
  if file.size > LARGEST_INDEX then
    refuse(file.path, "it has %d bytes, and the limit for an index is %d", file.size, LARGEST_INDEX)
  end
  local map, members, found_in, is_read = shards.parse(file:read(file.size), file.path), {}, {}, {}
  for _, shard in ipairs(shards_for(map, names)) do
    for _, member in ipairs(members_of(paths.folder(file.path) .. shard)) do
      if found_in[member.name] then
        refuse(file.path, "%s is in both %s and %s", quote(member.name), quote(found_in[member.name]), quote(shard))
      end
      members[#members + 1], found_in[member.name] = member, shard
    end
    is_read[shard] = true
  end
  for name, shard in pairs(map) do
    if (is_read[shard] or found_in[name]) and found_in[name] ~= shard then
      local truth = found_in[name] and "but it is in " .. quote(found_in[name]) or "which lacks it"
      refuse(file.path, "it puts %s in %s, %s", quote(name), quote(shard), truth)
    end
  end
  return members
end

return shards
