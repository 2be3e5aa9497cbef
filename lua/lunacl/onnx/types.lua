--- ONNX's types of elements, by their numbers, and the dtypes that hold them.
local errors = require "lunacl.support.errors"
local float8 = require "lunacl.formats.float8"

local types = {}

---@class lunacl.OnnxType
---@field name string
---@field dtype lunacl.Dtype? nil if lunacl has none for it
---@field field string? where a tensor has the elements that are not raw
---@field bits integer? of an element, if the type is narrower than its dtype
---@field values string? for such a type, the float64 that the elements of each of the 256 bytes stand for

---@type table<integer, lunacl.OnnxType>
local TYPES = {}

for number, name in pairs {
  [1] = "float32",
  [2] = "uint8",
  [3] = "int8",
  [4] = "uint16",
  [5] = "int16",
  [6] = "int32",
  [7] = "int64",
  [9] = "bool",
  [10] = "float16",
  [11] = "float64",
  [12] = "uint32",
  [13] = "uint64",
  [16] = "bfloat16",
} do
  local field = ({ float32 = "float_data", float64 = "double_data", int64 = "int64_data" })[name]
    or (name == "uint32" or name == "uint64") and "uint64_data"
    or "int32_data"
  TYPES[number] = { name = name, dtype = name, field = field }
end

for number, name in pairs { [8] = "string", [14] = "complex64", [15] = "complex128" } do
  TYPES[number] = { name = name }
end

for number, name in pairs { [17] = "E4M3", [18] = "E4M3FNUZ", [19] = "E5M2", [20] = "E5M2FNUZ", [24] = "E8M0" } do
  local own = float8.of["F8_" .. name]
  TYPES[number] =
    { name = "float8" .. name:lower(), dtype = own.dtype, field = "int32_data", bits = 8, values = own.values }
end

--- Several elements share a byte, the first in its low bits.
---@param name string
---@param dtype lunacl.Dtype
---@param bits integer
---@param value_of fun(code: integer): number
---@return lunacl.OnnxType
local function packed(name, dtype, bits, value_of)
  local values = {}
  for byte = 0, 255 do
    for shift = 0, 7, bits do
      values[#values + 1] = string.pack("d", value_of(byte >> shift & (1 << bits) - 1))
    end
  end
  return { name = name, dtype = dtype, field = "int32_data", bits = bits, values = table.concat(values) }
end

for number, bits in pairs { [21] = 4, [25] = 2 } do
  TYPES[number] = packed("uint" .. bits, "uint8", bits, math.abs)
  TYPES[number + 1] = packed("int" .. bits, "int8", bits, function(code)
    return code - (code >> bits - 1 << bits)
  end)
end

TYPES[23] = packed("float4e2m1", "float16", 4, function(code)
  return ({ 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0 })[code % 8 + 1] * (code < 8 and 1 or -1)
end)

--- The type of a weight, which may be narrower than any dtype.
---@param number integer?
---@return lunacl.OnnxType
function types.stored(number)
  local own = TYPES[number] or { name = "number " .. (number or 0) }
  return own.dtype and own or errors.invalid("lunacl has no elements of the type %s", own.name)
end

--- The dtype for a type that is computed in.
---@param number integer?
---@return lunacl.Dtype
function types.dtype(number)
  local own = types.stored(number)
  return not own.bits and own.dtype or errors.invalid("lunacl has the type %s only for weights", own.name)
end

return types
