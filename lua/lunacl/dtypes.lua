--- The element types, as Lua code needs to know them.
local check = require "lunacl.check"
local invalid = require("lunacl.errors").invalid

local dtypes = {}

---@alias lunacl.Dtype "int8"|"uint8"|"int16"|"uint16"|"int32"|"uint32"|"int64"|"uint64"|"float32"|"float64"

---@class lunacl.DtypeInfo
---@field name lunacl.Dtype
---@field c string its name in OpenCL C
---@field family "i"|"u"|"f" signed, unsigned or floating, by NumPy's letters
---@field size integer in bytes
---@field format string for string.pack

---@type lunacl.Dtype[]
dtypes.NAMES = { "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64" }

---@type table<lunacl.Dtype, lunacl.DtypeInfo>
dtypes.of = {}

for i, c in ipairs { "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double" } do
  local name = dtypes.NAMES[i]
  local family, size = name:sub(1, 1), tonumber(name:match "%d+") // 8
  local format = family == "f" and (size == 4 and "f" or "d") or (family == "i" and "i" or "I") .. size
  dtypes.of[name] = { name = name, c = c, family = family, size = size, format = format }
end

--- The dtype of a family and a size, if there is one.
---@param family string
---@param size integer
---@return lunacl.Dtype?
function dtypes.find(family, size)
  for name, info in pairs(dtypes.of) do
    if info.family == family and info.size == size then
      return name
    end
  end
  return nil
end

---@param value any
---@param name string
---@return lunacl.Dtype
function dtypes.check(value, name)
  return dtypes.of[value] and value or check.choice(value, name, dtypes.NAMES)
end

--- The least and the greatest value of an integer type. As everywhere in Lua, the greatest uint64 is -1.
---@param info lunacl.DtypeInfo
---@return integer
---@return integer
function dtypes.range(info)
  local highest = -1 >> (64 - 8 * info.size + (info.family == "i" and 1 or 0))
  return info.family == "i" and ~highest or 0, highest
end

--- Whether an element can be given that number, which for an integer type is an integer.
---@param info lunacl.DtypeInfo
---@param value number
---@return boolean
function dtypes.holds(info, value)
  if info.size == 8 then
    return true
  elseif info.family == "f" then
    return not (math.abs(value) >= 0x1.ffffffp127 and math.abs(value) < math.huge)
  end
  local lowest, highest = dtypes.range(info)
  return value >= lowest and value <= highest
end

--- Raises unless the device computes in that dtype.
---@param device lunacl.Device
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
function dtypes.check_supported(device, info, dtype)
  if dtype == "float64" and not info.float64 then
    invalid('%s has no float64 arithmetic; use float32, to which buffer:astype "float32" converts', device.name)
  end
end

return dtypes
