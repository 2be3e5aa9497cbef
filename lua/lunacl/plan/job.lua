--- Packing a kernel's Job. Its layout is written once, as the struct in the kernel's file, and is read from there.
--- Pure: no device is needed.
local kernel_files = require "lunacl.runtime.kernel_files"

local job = {}

local FORMATS = { int = "I4", uint = "I4", long = "i8", ulong = "i8", float = "f", double = "d" }

---@class lunacl.Field
---@field type string a macro, or another struct
---@field name string
---@field extents string[] numbers or macros
---@field condition string? the macro of an #if around it

--- The offsets that a Job starts with have no semicolon, and are the core's to fill in.
---@param body string
---@return lunacl.Field[]
local function fields_of(body)
  local fields, condition = {}, nil
  for line in body:gsub("/%*.-%*/", ""):gmatch "[^\n]+" do
    condition = line:match "^#if ([%w_]+)" or not line:find "^#endif" and condition or nil
    local type, names = line:match "^ *([%w_]+) ([^;]*);"
    for name, brackets in (names or ""):gmatch "([%w_]+)([^,]*)" do
      local field = { type = type, name = name, extents = {}, condition = condition }
      for extent in brackets:gmatch "[%w_]+" do
        table.insert(field.extents, extent)
      end
      fields[#fields + 1] = field
    end
  end
  return fields
end

--- The structs of some files, by the files' names and their own.
---@type table<string, table<string, lunacl.Field[]>>
local known = {}

---@param files string[]
---@return table<string, lunacl.Field[]>
local function structs_of(files)
  local names = table.concat(files, " ")
  if not known[names] then
    local structs = {}
    for body, name in kernel_files.source(table.unpack(files)):gmatch "\ntypedef struct (%b{}) ([%w_]+);" do
      structs[name] = fields_of(body)
    end
    known[names] = structs
  end
  return known[names]
end

--- A field takes the value of its name: a number, a boolean, a table for a struct, or a list, which zeroes fill up.
---@param files string[]
---@param defines table<string, any>
---@param values table
---@param struct string? its name, if that is not Job
---@return string
function job.pack(files, defines, values, struct)
  local structs, formats, numbers, count = structs_of(files), {}, {}, 0
  local function add(type, extents, depth, value)
    if extents[depth] then
      for i = 1, tonumber(extents[depth]) or defines[extents[depth]] do
        add(type, extents, depth + 1, value and value[i])
      end
    elseif structs[type] then
      for _, field in ipairs(structs[type]) do
        if not field.condition or defines[field.condition] then
          add(field.type, field.extents, 1, value[field.name] == nil and error(field.name) or value[field.name])
        end
      end
    else
      -- A step that is too large for an int is never taken, or INDEX would be long.
      local format, number = FORMATS[defines[type] or type], value == true and 1 or value or 0
      count = count + 1
      formats[count], numbers[count] = format, format == "I4" and number & 0xFFFFFFFF or number
    end
  end
  add(struct or "Job", {}, 1, values)
  return ("!8" .. table.concat(formats)):pack(table.unpack(numbers))
end

return job
