--- The element types. The core has the one table of them.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local invalid = require("lunacl.support.errors").invalid

local dtypes = {}

---@class lunacl.DtypeInfo
---@field name lunacl.Dtype
---@field storage string the type in OpenCL C that holds an element
---@field compute string the one that its arithmetic is done in
---@field family "i"|"u"|"f"|"b" signed, unsigned, floating or bool, by NumPy's letters
---@field size integer in bytes
---@field digits integer of a float, in bits
---@field is_half boolean whether it is float16 or bfloat16
---@field format string for string.pack; it gives the bits of a half

---@type lunacl.Dtype[]
dtypes.NAMES = {}

---@type table<lunacl.Dtype, lunacl.DtypeInfo>
dtypes.of = {}

for i, info in ipairs(core.dtypes()) do
  info.is_half = info.storage ~= info.compute
  info.format = ({ float = "f", double = "d" })[info.storage] or (info.family == "i" and "i" or "I") .. info.size
  dtypes.NAMES[i], dtypes.of[info.name] = info.name, info
end

--- The dtype that NumPy has for a family and a size, if there is one.
---@param family string
---@param size integer
---@return lunacl.Dtype?
function dtypes.find(family, size)
  for _, name in ipairs(dtypes.NAMES) do
    if dtypes.of[name].family == family and dtypes.of[name].size == size then
      return name
    end
  end
  return nil
end

--- The unsigned dtype of the same size. Every device can move elements as those.
---@param dtype lunacl.Dtype
---@return lunacl.Dtype
function dtypes.bits(dtype)
  return dtypes.find("u", dtypes.of[dtype].size) --[[@as lunacl.Dtype]]
end

---@param info lunacl.DeviceInfo
---@return lunacl.Dtype
function dtypes.widest_float(info)
  return info.float64 and "float64" or "float32"
end

---@param value any
---@param name string
---@return lunacl.Dtype
function dtypes.check(value, name)
  return dtypes.of[value] and value or check.choice(value, name, dtypes.NAMES)
end

--- The least and the greatest value of a type that is no float. As everywhere in Lua, the greatest uint64 is -1.
---@param info lunacl.DtypeInfo
---@return integer
---@return integer
function dtypes.range(info)
  local highest = info.family == "b" and 1 or -1 >> (64 - 8 * info.size + (info.family == "i" and 1 or 0))
  return info.family == "i" and ~highest or 0, highest
end

--- Whether an element can be given that value.
---@param info lunacl.DtypeInfo
---@param value number|boolean
---@return boolean
function dtypes.holds(info, value)
  return core.holds(info.name, value)
end

--- A number as an element holds it, after the rounding, wrapping or saturating of astype. A bool is 0 or 1.
---@param value number
---@param dtype lunacl.Dtype
---@return number
function dtypes.stored(value, dtype)
  local own, info = math.type(value) == "integer" and "int64" or "float64", dtypes.of[dtype]
  local bytes = core.convert(dtypes.of[own].format:pack(value), own, dtype)
  if info.is_half then
    return (string.unpack("f", core.convert(bytes, dtype, "float32")))
  end
  return (info.format:unpack(bytes))
end

--- Elements in a string, as Lua numbers. A bool is 0 or 1.
---@param bytes string
---@param dtype lunacl.Dtype
---@return number[]
function dtypes.unpacked(bytes, dtype)
  local wide, list = dtypes.of[dtype].family == "f" and "float64" or "int64", {}
  local format = dtypes.of[wide].format
  bytes = core.convert(bytes, dtype, wide)
  for i = 1, #bytes // 8 do
    list[i] = format:unpack(bytes, 8 * i - 7)
  end
  return list
end

--- Raises unless the device computes in that dtype.
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
function dtypes.check_supported(info, dtype)
  if dtype == "float64" and not info.float64 then
    invalid('%s has no float64 arithmetic; use float32, to which buffer:astype "float32" converts', info.name)
  end
end

return dtypes
