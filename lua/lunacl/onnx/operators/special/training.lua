--- The losses, and the optimisers of the training domain.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local parts = require "lunacl.onnx.operators.special.parts"

local LOSS = { ignore_index = "int?", reduction = { "mean", "none", "sum" } }

---@param node lunacl.OnnxNode
---@param x lunacl.Tensor the logarithms of the classes' chances, along the second axis
---@param target lunacl.Tensor
---@param weight lunacl.Tensor?
---@return lunacl.Tensor
local function loss(node, x, target, weight)
  local classes = checks.floats("x", checks.at_least("x", x, 2)).shape[2]
  local labels = checks.integers("target", checks.shaped("target", target, { x.shape[1], table.unpack(x.shape, 3) }))
  local counts = node.ignore_index and labels:ne(node.ignore_index) or labels:scalar(1, "bool"):expand(labels.shape)
  labels = checks.below("target", counts:where(labels, 0), classes)
  local picked = parts.run("GatherElements", node, { axis = 1 }, x, labels:unsqueeze(2)):select(2, 0):widened()
  local shares = weight and checks.shaped("weight", weight, { classes }):take(1, labels):astype(picked.dtype)
  local losses = counts:where(shares and -picked * shares or -picked, 0)
  if node.reduction == "none" then
    return losses
  end
  local total, weights = losses:fold("sum", losses:all_axes()), counts:where(shares or picked:scalar(1), 0)
  return node.reduction == "sum" and total or total / weights:fold("sum", weights:all_axes())
end

define("NegativeLogLikelihoodLoss", "x target weight?", LOSS, function(node, x, target, weight)
  return loss(node, x, target, weight):astype(x.dtype)
end)

define("SoftmaxCrossEntropyLoss", "x target weight?", LOSS, function(node, x, target, weight)
  local logarithms = parts.run("LogSoftmax", node, { axis = 1, opset = 13 }, checks.at_least("x", x, 2):widened())
  return loss(node, logarithms, target, weight):astype(x.dtype), logarithms:astype(x.dtype)
end)

--- The inputs are the rate, the count of updates so far, and then the tensors, their gradients and each kind of state.
--- `step` gets those of one tensor, with the gradient regularised, and gives the tensor and its states anew.
---@param name string
---@param states integer
---@param attributes lunacl.OnnxAttributes
---@param step fun(node: lunacl.OnnxNode, rate: lunacl.Tensor, t: lunacl.Tensor, ...: lunacl.Tensor): ...
local function define_optimiser(name, states, attributes, step)
  define("ai.onnx.preview.training." .. name, "r t x ...", attributes, function(node, rate, t, ...)
    local given, outputs = table.pack(...), {}
    local count = given.n // (2 + states)
    if given.n % (2 + states) ~= 0 then
      invalid("it has %d inputs after r and t, but needs %d for each tensor", given.n, 2 + states)
    end
    for i = 1, count do
      local own = {}
      for kind = 1, 2 + states do
        local x = given[(kind - 1) * count + i] or invalid "it lacks one of its inputs"
        own[kind] = checks.floats("each input after t", x):expand(given[i].shape)
      end
      own[2] = own[2] + own[1] * node.norm_coefficient
      local dtype = own[1].dtype
      local results = { step(node, rate:reshape({}):astype(dtype), t:reshape({}):astype(dtype), table.unpack(own)) }
      for kind, result in ipairs(results) do
        outputs[(kind - 1) * count + i] = result
      end
    end
    return table.unpack(outputs)
  end)
end

local ADAGRAD = { decay_factor = 0.0, epsilon = 1e-6, norm_coefficient = 0.0 }

define_optimiser("Adagrad", 1, ADAGRAD, function(node, rate, t, x, gradient, squares)
  squares = squares + gradient * gradient
  return x - rate / (t * node.decay_factor + 1) * gradient / (squares:sqrt() + node.epsilon), squares
end)

local ADAM = { alpha = 0.9, beta = 0.999, epsilon = 1e-6, norm_coefficient = 0.0, norm_coefficient_post = 0.0 }

define_optimiser("Adam", 2, ADAM, function(node, rate, t, x, gradient, mean, squares)
  mean = mean * node.alpha + gradient * (1 - node.alpha)
  squares = squares * node.beta + gradient * gradient * (1 - node.beta)
  rate = t:gt(0):where(rate * (1 - t:scalar(node.beta) ^ t):sqrt() / (1 - t:scalar(node.alpha) ^ t), rate)
  return (x - rate * (mean / (squares:sqrt() + node.epsilon))) * (1 - node.norm_coefficient_post), mean, squares
end)

local MOMENTUM = { alpha = "float", beta = "float", mode = { "standard", "nesterov" }, norm_coefficient = "float" }

define_optimiser("Momentum", 1, MOMENTUM, function(node, rate, t, x, gradient, velocity)
  velocity = velocity * node.alpha + t:gt(0):where(gradient * node.beta, gradient)
  return x - rate * (node.mode == "nesterov" and gradient + velocity * node.alpha or velocity), velocity
end)
