--- The operators that turn floats into narrow integers and back.
local define = require("lunacl.onnx.registry").define
local dtypes = require "lunacl.support.dtypes"
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local parts = require "lunacl.onnx.operators.special.parts"
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local types = require "lunacl.onnx.types"

local quantizing = {}

--- OpenCL allows a quotient to be 2.5 ulp off, which would move a tie to the wrong integer. The remainder mends that.
local MENDING = "fma(-(x / y), y, x) / y"

---@type lunacl.Operator
local QUOTIENT = {
  name = "quotient",
  variables = { "x", "y" },
  text = ("fabs(%s) < INFINITY ? x / y + %s : x / y"):format(MENDING, MENDING),
  floating = true,
  rough = true,
  answer = function(x, y)
    return x / y
  end,
}

local divide = tensor.function_of(QUOTIENT)

--- The float32 that is nearest to x / y, on any device.
---@param x lunacl.Tensor
---@param y lunacl.Tensor
---@return lunacl.Tensor
function quantizing.quotient(x, y)
  x, y = x:astype "float32", y:astype "float32"
  if x.is_host and y.is_host or info_of(x.device).exact_division then
    return x / y
  end
  return divide(x, y)
end

--- The integers of a type that are nearest to x + zero, where the even one of x wins a tie.
---@param x lunacl.Tensor
---@param zero lunacl.Tensor?
---@param kind lunacl.OnnxType
---@return lunacl.Tensor
function quantizing.rounded(x, zero, kind)
  local own = dtypes.of[kind.dtype]
  if own.family == "f" or own.family == "b" or own.size > 2 then
    invalid("lunacl quantizes only to integers of up to 16 bits, not to %s", kind.name)
  end
  local span = 1 << (kind.bits or (8 * own.size))
  local least = own.family == "i" and -span // 2 or 0
  x = zero and x:round() + zero:astype "float32" or x:round()
  return x:clip(least, least + span - 1):astype(kind.dtype)
end

--- The type of a tensor's elements in the model.
---@param x lunacl.Tensor
---@return lunacl.OnnxType
function quantizing.type_of(x)
  return x.stored_as or { name = x.dtype, dtype = x.dtype }
end

--- A scale or a zero point, so that it broadcasts to x: it is for all of x, or for each place or block of an axis.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param name string
---@param given lunacl.Tensor
---@return lunacl.Tensor
local function spread(node, x, name, given)
  if given.count == 1 then
    return given:reshape {}
  end
  local axis, size = x:axis(node.axis), node.block_size
  local length, shape = x.shape[axis], { table.unpack(x.shape) }
  if size == 0 and #given.shape == 1 and given.count == length then
    return given:along(axis, #shape)
  end
  size = math.min(size, math.max(length, 1))
  shape[axis] = size > 0 and shapes.ceil_div(length, size) or -1
  if not shapes.equal(shape, given.shape) then
    local message = "%s is %s, which does not suit the axis %d of %s with a block_size of %d"
    invalid(message, name, given:show(), node.axis, x:show(), node.block_size)
  end
  return parts.repeated(given, axis, size):narrow(axis, 0, length)
end

--- As in ONNX Runtime, the division is in float32 whatever `precision` says.
local QUANTIZE = { axis = 1, block_size = 0, output_dtype = 0, precision = 0, saturate = 1 }

define("QuantizeLinear", "x scale zero_point?", QUANTIZE, function(node, x, scale, zero)
  local asked = node.output_dtype ~= 0 and types.stored(node.output_dtype)
  local kind = zero and quantizing.type_of(zero) or asked or { name = "uint8", dtype = "uint8" }
  if asked and asked.name ~= kind.name then
    invalid("output_dtype is %s, but zero_point is of %s", asked.name, kind.name)
  end
  local ratio = quantizing.quotient(x, spread(node, x, "scale", scale))
  return quantizing.rounded(ratio, zero and spread(node, x, "zero_point", zero), kind)
end)

local DEQUANTIZE = { axis = 1, block_size = 0, output_dtype = 0 }

define("DequantizeLinear", "x scale zero_point?", DEQUANTIZE, function(node, x, scale, zero)
  local dtype = node.output_dtype ~= 0 and types.dtype(node.output_dtype) or scale.dtype
  local exact = x:is_float() and "float32" or "int32"
  local steps = zero and x:astype(exact) - spread(node, x, "zero_point", zero):astype(exact) or x
  return (steps:astype "float32" * spread(node, x, "scale", scale):astype "float32"):astype(dtype)
end)

define("DynamicQuantizeLinear", "x", {}, function(_, x)
  x = x:astype "float32"
  if x.count == 0 then
    return x:astype "uint8", x:scalar(1), x:scalar(0, "uint8")
  end
  local lowest, most = x:fold("min", x:all_axes()), x:fold("max", x:all_axes()):maximum(0)
  local reach = most - lowest:minimum(0)
  local scale = reach:eq(0):where(1, quantizing.quotient(reach, x:scalar(255)))
  local zero = (-quantizing.quotient(lowest, scale)):round():clip(0, 255)
  local levels = (quantizing.quotient(x, scale):round() + zero):clip(0, 255)
  local y, point = levels:astype "uint8", zero:astype "uint8"
  y.centred = { zero = point, steps = levels - zero } -- so a product needs no bytes to be stored
  return y, scale, point
end)

return quantizing
