--- The products and convolutions of bytes. A CPU has a kernel for a product with one matrix. The others run on
--- those of float32, whose sums are exact up to 2^24.
local byte_product = require "lunacl.onnx.operators.special.byte_product"
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local layers = require "lunacl.onnx.operators.spatial.layers"
local quantizing = require "lunacl.onnx.operators.special.quantizing"
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local with = require("lunacl.plan.nodes").with

local EXACT = 1 << 24

--- A product that would take more parts than this is made in int32, which is slower.
local MOST_PARTS = 32

local LEAST = { uint8 = 0, int8 = -128 }

--- Raises unless x is of bytes, and its zero point of the same.
---@param name string
---@param x lunacl.Tensor
---@param zero lunacl.Tensor?
---@return integer least of its dtype
local function check_bytes(name, x, zero)
  local least = LEAST[x.dtype] or invalid("%s must be of int8 or uint8, but is %s", name, x:show())
  if zero and zero.dtype ~= x.dtype then
    invalid("%s is %s, but its zero point is %s", name, x:show(), zero:show())
  end
  return least
end

--- The bytes less their zero point, as float32, and a bound on the magnitude of those.
---@param name string
---@param x lunacl.Tensor
---@param zero lunacl.Tensor? that broadcasts to x
---@return lunacl.Tensor
---@return integer
local function centred(name, x, zero)
  local least = check_bytes(name, x, zero)
  if not zero then
    return x:astype "float32", math.max(-least, least + 255)
  elseif x.centred and x.centred.zero == zero then
    return x.centred.steps, 255
  end
  local reach = zero.is_host and 128 or 255
  for _, value in ipairs(zero.is_host and zero.list or {}) do
    reach = math.max(reach, value - least, least + 255 - value)
  end
  return x:astype "float32" - zero:astype "float32", reach
end

--- A scale or a zero point, which is one number or else has one for each place of an axis.
---@param name string of x
---@param x lunacl.Tensor
---@param axis integer? nil if there must be only one
---@param given lunacl.Tensor?
---@return lunacl.Tensor?
local function fitted(name, x, axis, given)
  if not given or given.count == 1 then
    return given and given:reshape {}
  elseif not axis or given.count ~= x.shape[axis] then
    invalid("%s is %s, which a scale or a zero point of %s does not suit", name, x:show(), given:show())
  end
  return given:along(axis --[[@as integer]], #x.shape)
end

--- The same for a factor of a product, which may have them for each matrix too.
---@param name "a"|"b"
---@param x lunacl.Tensor
---@param given lunacl.Tensor?
---@return lunacl.Tensor?
local function of_factor(name, x, given)
  local rank = #checks.at_least(name, x, 1).shape
  if rank == 1 or not given or given.count == 1 or #given.shape == 1 then
    return fitted(name, x, rank > 1 and (name == "a" and rank - 1 or rank) or nil, given)
  end
  local shape = { table.unpack(x.shape) }
  shape[name == "a" and rank or rank - 1] = 1
  return given:expand(shape)
end

--- The int32 product of (a - a_zero) and (b - b_zero). A long sum is made in parts.
---@param a lunacl.Tensor
---@param b lunacl.Tensor
---@param a_zero lunacl.Tensor?
---@param b_zero lunacl.Tensor?
---@return lunacl.Tensor
local function product(a, b, a_zero, b_zero)
  local left, a_reach = centred("a", a, of_factor("a", a, a_zero))
  local a_axis, b_axis, zero = #a.shape, math.max(#b.shape - 1, 1), of_factor("b", b, b_zero)
  local depth = a.shape[a_axis]
  local is_plain = #b.shape == 2 and depth == b.shape[1] and a.count > 0 and b.count > 0
  if is_plain and byte_product.serves(info_of(a.device), depth) then
    check_bytes("b", b, zero)
    local shape, zeroes = { table.unpack(a.shape) }, (zero or b:scalar(0)):expand({ 1, b.shape[2] }):reshape { -1 }
    shape[a_axis] = b.shape[2]
    return tensor
      .of(byte_product.multiply(left:reshape({ -1, depth }):buffer(), b:buffer(), zeroes:buffer()))
      :reshape(shape)
  end
  local right, b_reach = centred("b", b, zero)
  local parts = shapes.ceil_div(depth, EXACT // (a_reach * b_reach))
  if parts == 0 or parts > MOST_PARTS or depth ~= b.shape[b_axis] then
    return left:astype("int32"):matmul(right:astype "int32")
  end
  local total
  for part = 0, parts - 1 do
    local first = depth * part // parts
    local count = depth * (part + 1) // parts - first
    local sum = left:narrow(a_axis, first, count):matmul(right:narrow(b_axis, first, count)):astype "int32"
    total = total and total + sum or sum
  end
  return total
end

--- The same for a convolution. Where its sums are long, the weights are taken a digit at a time.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param w lunacl.Tensor
---@param x_zero lunacl.Tensor?
---@param w_zero lunacl.Tensor?
---@return lunacl.Tensor
local function convolution(node, x, w, x_zero, w_zero)
  local input, x_reach = centred("x", x, fitted("x", x, nil, x_zero))
  local rest, reach = centred("w", checks.at_least("w", w, 3), fitted("w", w, 1, w_zero))
  local depth = math.max(shapes.count(w.shape, 2, #w.shape), 1)
  local greatest = EXACT // (depth * x_reach)
  if greatest == 0 then
    invalid("w is %s, but an exact sum may have at most %d terms", w:show(), EXACT // x_reach)
  end
  rest = rest:astype "int32"
  local direct = with(node, { precision = "direct" })
  local base, unit, total = 2 * greatest + 1, 1, nil
  while reach > 0 do
    local high = reach > greatest and (rest + greatest) // base
    local digits = high and rest - high * base or rest
    local sum = layers.convolve(direct, input, digits:astype "float32"):astype "int32"
    total = total and total + sum * unit or sum
    rest, reach, unit = high or rest, (reach + greatest) // base, unit * base
  end
  return total --[[@as lunacl.Tensor]]
end

--- Sums in units of `unit` as bytes in units of `scale`, rounded at the same steps as in ONNX Runtime.
---@param sums lunacl.Tensor
---@param unit lunacl.Tensor
---@param scale lunacl.Tensor
---@param zero lunacl.Tensor
---@return lunacl.Tensor
local function requantized(sums, unit, scale, zero)
  local factor = quantizing.quotient(unit, fitted("y", sums, nil, scale) --[[@as lunacl.Tensor]])
  return quantizing.rounded(sums:astype "float32" * factor, fitted("y", sums, nil, zero), quantizing.type_of(zero))
end

define("MatMulInteger", "a b a_zero_point? b_zero_point?", {}, function(_, a, b, a_zero, b_zero)
  return product(a, b, a_zero, b_zero)
end)

local OF_MATMUL = "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point"

define("QLinearMatMul", OF_MATMUL, {}, function(_, a, a_scale, a_zero, b, b_scale, b_zero, scale, zero)
  local sums = product(a, b, a_zero, b_zero)
  local unit = of_factor("a", a, a_scale:widened()) * of_factor("b", b, b_scale:widened())
  if #unit.shape > #sums.shape then -- the other factor is a vector, and leaves no axis
    unit = unit:select(a.shape[2] and #unit.shape or #unit.shape - 1, 0)
  end
  return requantized(sums, unit, scale, zero)
end)

define("ConvInteger", "x w x_zero_point? w_zero_point?", layers.ATTRIBUTES, convolution)

local OF_CONV = "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point bias?"

define("QLinearConv", OF_CONV, layers.ATTRIBUTES, function(node, x, x_scale, x_zero, w, w_scale, w_zero, ...)
  local sums, scale, zero, bias = convolution(node, x, w, x_zero, w_zero), ...
  if bias and (bias.dtype ~= "int32" or bias.count ~= w.shape[1]) then
    invalid("bias is %s, but needs an int32 for each of the %d filters", bias:show(), w.shape[1])
  end
  local unit = fitted("x", x, nil, x_scale:widened()) * fitted("y", sums, 2, w_scale:widened())
  return requantized(bias and sums + bias:along(2, #sums.shape) or sums, unit, scale, zero)
end)
