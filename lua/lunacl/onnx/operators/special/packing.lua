--- Pack and Unpack, as changes of base: from codes to groups, from those to bits, and from bits to words.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local parts = require "lunacl.onnx.operators.special.parts"
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local types = require "lunacl.onnx.types"

local WORD_BITS = { uint8 = 8, uint32 = 32 }

--- The radix of the codes, the count of those in a group, and the bits of a group.
---@param node lunacl.OnnxNode
---@return integer, integer, integer
local function format_of(node)
  local bits, radix, size = node.bits, node.radix, node.group_size
  if bits and not radix and not size and bits >= 1 and bits <= 8 then
    return 1 << bits, 1, bits
  elseif bits or not radix or not size or radix < 2 or radix > 256 or size < 1 then
    invalid "it needs either bits, from 1 to 8, or a radix from 2 to 256 and a positive group_size"
  end
  local limit, width = 1, 0
  for _ = 1, size do
    limit = limit <= math.maxinteger // radix and limit * radix
      or invalid("a group of %d codes of the radix %d does not fit in int64", size, radix)
  end
  while limit - 1 >> width > 0 do
    width = width + 1
  end
  return radix, size, width
end

---@param device lunacl.Device
---@param radix integer
---@param count integer
---@return lunacl.Tensor
local function powers(device, radix, count)
  local list = { 1 }
  for i = 2, count do
    list[i] = list[i - 1] * radix
  end
  return tensor.listed(device, list, "int64")
end

--- Each number along the last axis as so many digits, the lowest first.
---@param x lunacl.Tensor
---@param radix integer
---@param count integer
---@return lunacl.Tensor
local function to_digits(x, radix, count)
  return parts.joined(x:unsqueeze(#x.shape + 1) // powers(x.device, radix, count) % radix, #x.shape)
end

--- The reverse. Zeroes fill up the last number.
---@param x lunacl.Tensor
---@param radix integer
---@param count integer
---@return lunacl.Tensor
local function from_digits(x, radix, count)
  local shape, rank = { table.unpack(x.shape) }, #x.shape
  shape[rank], shape[rank + 1] = shapes.ceil_div(shape[rank], count), count
  local digits = parts.padded(x, rank, shape[rank] * count):reshape(shape)
  return (digits * powers(x.device, radix, count)):fold("sum", { rank + 1 })
end

local UNPACK = { axis = -1, bits = "int?", group_size = "int?", radix = "int?" }
local PACK = { axis = -1, bits = "int?", group_size = "int?", radix = "int?", output_type = 2 }

define("Pack", "x", PACK, function(node, x)
  local axis, dtype, radix, size, width = x:axis(node.axis), types.dtype(node.output_type), format_of(node)
  local word = WORD_BITS[dtype] or invalid("output_type must be uint8 or uint32, not %s", dtype)
  local bits = to_digits(from_digits(checks.integers("x", x):moved(axis, #x.shape), radix, size), 2, width)
  return from_digits(bits, 2, word):astype(dtype):moved(#x.shape, axis)
end)

define("Unpack", "x count", UNPACK, function(node, x, given)
  local axis, rank, radix, size, width = x:axis(node.axis), #x.shape, format_of(node)
  local word = WORD_BITS[x.dtype] or invalid("x must be of uint8 or uint32, but is %s", x:show())
  local count = tensor.count { given:integer "count" }
  local used = shapes.ceil_div(count, size) * width
  if shapes.ceil_div(used, word) ~= x.shape[axis] then
    invalid("%d codes take %d words, but x is %s", count, shapes.ceil_div(used, word), x:show())
  end
  local bits = to_digits(x:astype("int64"):moved(axis, rank), 2, word):narrow(rank, 0, used)
  return to_digits(from_digits(bits, 2, width), radix, size):narrow(rank, 0, count):astype("uint8"):moved(rank, axis)
end)
