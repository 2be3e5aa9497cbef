--- The operators that compute each element from the same element of their inputs.
local define = require("lunacl.onnx.registry").define
local dtypes = require "lunacl.support.dtypes"
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local tensor = require "lunacl.onnx.tensor"
local types = require "lunacl.onnx.types"
local with = require("lunacl.plan.nodes").with

local Tensor = tensor.Tensor

for name in
  ([[Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor Log Log1p Relu Round Sigmoid Sign
  Sin Sinh Sqrt Tan Tanh]]):gmatch "%S+"
do
  local method = Tensor[name:lower()]
  define(name, "x", {}, function(_, x)
    return method(x):astype(x.dtype)
  end)
end

for name, method in pairs { Neg = "__unm", Not = "__bnot", BitwiseNot = "__bnot", IsNaN = "isnan" } do
  define(name, "x", {}, function(_, x)
    return Tensor[method](x)
  end)
end

for name, method in pairs {
  Add = "__add",
  Sub = "__sub",
  Mul = "__mul",
  And = "__band",
  Or = "__bor",
  Xor = "__bxor",
  BitwiseAnd = "__band",
  BitwiseOr = "__bor",
  BitwiseXor = "__bxor",
  Equal = "eq",
  Less = "lt",
  LessOrEqual = "le",
  Greater = "gt",
  GreaterOrEqual = "ge",
} do
  define(name, "a b", {}, function(_, a, b)
    return Tensor[method](a, b)
  end)
end

for name, method in pairs { Min = "minimum", Max = "maximum", Sum = "__add", Mean = "__add" } do
  define(name, "x ...", {}, function(_, x, ...)
    for _, other in ipairs { ... } do
      x = Tensor[method](x, other)
    end
    return name == "Mean" and x / (select("#", ...) + 1) or x
  end)
end

--- What is left of a division that rounds towards zero, as in C.
---@param a lunacl.Tensor
---@param b lunacl.Tensor
---@return lunacl.Tensor
local function remainder(a, b)
  if a:is_float() then
    local rest = a:abs() % b:abs()
    return (a:lt(0) | (1 / a):lt(0)):where(-rest, rest)
  end
  local rest = a % b
  return (rest:ne(0) & (a:lt(0) ~ b:lt(0))):where(rest - b, rest)
end

define("Div", "a b", {}, function(_, a, b)
  return a:is_float() and a / b or (a - remainder(a, b)) // b
end)

define("Mod", "a b", { fmod = 0 }, function(node, a, b)
  return node.fmod == 0 and a % b or remainder(a, b)
end)

define("Pow", "x y", {}, function(node, x, y)
  if not x:is_float() then
    local real = dtypes.widest_float(info_of(node.device))
    local exponent = y:astype(real)
    local power = x:astype(real) ^ exponent
    return (exponent:eq(exponent:floor()) & exponent:ge(0)):where(power:round(), power):astype(x.dtype)
  end
  local exponent = y.is_host and #y.shape <= #x.shape and y.count == 1 and y.list[1]
  return exponent == 2 and x * x or exponent == 3 and x * x * x or x ^ y:astype(x.dtype)
end)

define("Reciprocal", "x", {}, function(_, x)
  return 1 / x
end)

define("BitShift", "x y", { direction = { "LEFT", "RIGHT" } }, function(node, x, y)
  return node.direction == "LEFT" and x << y or x >> y
end)

define("IsInf", "x", { detect_negative = 1, detect_positive = 1 }, function(node, x)
  local is_negative, is_positive = x:eq(-math.huge), x:eq(math.huge)
  return is_negative & x:scalar(node.detect_negative, "bool") | is_positive & x:scalar(node.detect_positive, "bool")
end)

define("Where", "condition x y", {}, function(_, condition, x, y)
  return condition:where(x, y)
end)

define("Clip", "x min? max?", { min = "float?", max = "float?" }, function(node, x, low, high)
  low = low and low:astype(x.dtype) or node.min and x:scalar(node.min)
  high = high and high:astype(x.dtype) or node.max and x:scalar(node.max)
  return low and high and x:clip(low, high) or low and x:maximum(low) or high and x:minimum(high) or x
end)

--- Those two are for the narrow floats, to which nothing is cast.
local CAST = { saturate = 1, round_mode = "string?" }

define("Cast", "x", with(CAST, { to = "int" }), function(node, x)
  return x:astype(types.dtype(node.to))
end)

define("CastLike", "x like", CAST, function(_, x, like)
  return like.stored_as and invalid("lunacl has the type %s only for weights", like.stored_as.name)
    or x:astype(like.dtype)
end)

define("BitCast", "x", { to = "int" }, function(node, x)
  local dtype = types.dtype(node.to)
  if dtypes.of[dtype].size ~= dtypes.of[x.dtype].size then
    invalid("%s and %s differ in size", x.dtype, dtype)
  end
  return x:mapped("bitcast", dtype == "bool" and "uint8" or dtype):astype(dtype)
end)

define("Dropout", "x ratio? training_mode?", { ratio = 0.5, seed = "int?" }, function(node, x, ratio, is_training)
  if
    is_training
    and is_training:number "training_mode" ~= 0
    and (ratio and ratio:number "ratio" or node.ratio) ~= 0
  then
    invalid "it is in training mode, and lunacl drops nothing at random"
  end
  return x, x:scalar(1, node.opset >= 10 and "bool" or nil):expand(x.shape)
end)

define("LeakyRelu", "x", { alpha = 0.01 }, function(node, x)
  return x:lt(0):where(x * node.alpha, x)
end)

define("PRelu", "x slope", {}, function(node, x, slope)
  slope = node.opset < 7 and slope.count > 1 and slope:along(2, #x.shape) or slope
  return x:lt(0):where(x * slope, x)
end)

define("ThresholdedRelu", "x", { alpha = 1.0 }, function(node, x)
  return x:gt(node.alpha):where(x, 0)
end)

define("Elu", "x", { alpha = 1.0 }, function(node, x)
  return x:lt(0):where(x:expm1() * node.alpha, x)
end)

define("Celu", "x", { alpha = 1.0 }, function(node, x)
  return x:relu() + ((x / node.alpha):expm1() * node.alpha):minimum(0)
end)

define("Selu", "x", { alpha = 1.67326319217681884765625, gamma = 1.05070102214813232421875 }, function(node, x)
  return x:gt(0):where(x, x:expm1() * node.alpha) * node.gamma
end)

define("HardSigmoid", "x", { alpha = 0.2, beta = 0.5 }, function(node, x)
  return (x * node.alpha + node.beta):clip(0, 1)
end)

define("HardSwish", "x", {}, function(_, x)
  return x * (x * (1 / 6) + 0.5):clip(0, 1)
end)

define("Swish", "x", { alpha = 1.0 }, function(node, x)
  return node.alpha == 1 and x:silu() or x * (x * node.alpha):sigmoid()
end)

---@param x lunacl.Tensor
---@return lunacl.Tensor
local function softplus(x)
  return x:relu() + (-x:abs()):exp():log1p()
end

define("Softplus", "x", {}, function(_, x)
  return softplus(x)
end)

define("Mish", "x", {}, function(_, x)
  return x * softplus(x):tanh()
end)

define("Softsign", "x", {}, function(_, x)
  return x / (x:abs() + 1)
end)

define("Gelu", "x", { approximate = { "none", "tanh" } }, function(node, x)
  -- Half of 1 + tanh(y) is the sigmoid of 2 y.
  return node.approximate == "none" and x:gelu() or x * (x * (x * x * 0.044715 + 1) * math.sqrt(8 / math.pi)):sigmoid()
end)

define("Shrink", "x", { bias = 0.0, lambd = 0.5 }, function(node, x)
  return x:lt(-node.lambd):where(x + node.bias, x:gt(node.lambd):where(x - node.bias, 0)):astype(x.dtype)
end)
