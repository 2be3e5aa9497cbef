--- The operators that draw random numbers. ONNX leaves the generator open, so they are not another runtime's numbers.
local dtypes = require "lunacl.support.dtypes"
local invalid = require("lunacl.support.errors").invalid
local recordings = require "lunacl.compile.recordings"
local registry = require "lunacl.onnx.registry"
local tensor = require "lunacl.onnx.tensor"
local types = require "lunacl.onnx.types"
local with = require("lunacl.plan.nodes").with

--- The same inputs give other outputs at each run.
---@param ... any as for registry.define
local function define(...)
  registry.define(...).has_effects = true
end

--- A node with a seed goes through the same sequence after each load.
---@param node lunacl.OnnxNode
---@param method "random"|"normal" of the device
---@param shape integer[]
---@param options table
---@return lunacl.Tensor
local function draw(node, method, shape, options)
  if dtypes.of[options.dtype].family ~= "f" then
    invalid("it draws only floats, not %s", options.dtype)
  end
  tensor.count(shape)
  recordings.forbid()
  node.draws = (node.draws or 0) + (tensor.is_dry and 0 or 1)
  options.seed = node.seed and (string.unpack("I4", string.pack("f", node.seed)) << 32) + node.draws
  return tensor.of(node.device[method](node.device, tensor.with_axes(shape), options), shape)
end

--- Defines the operator that is told its shape, and the one that takes it from a tensor.
---@param name string
---@param attributes lunacl.OnnxAttributes
---@param run fun(node: lunacl.OnnxNode, shape: integer[], dtype: lunacl.Dtype): lunacl.Tensor
local function define_both(name, attributes, run)
  local told = with(attributes, { seed = "float?", dtype = 1, shape = "ints" })
  local like = with(attributes, { seed = "float?", dtype = "int?" })
  define(name, "", told, function(node)
    return run(node, node.shape, types.dtype(node.dtype))
  end)
  define(name .. "Like", "x", like, function(node, x)
    return run(node, x.shape, node.dtype and types.dtype(node.dtype) or x.dtype)
  end)
end

define_both("RandomNormal", { mean = 0.0, scale = 1.0 }, function(node, shape, dtype)
  return draw(node, "normal", shape, { dtype = dtype, mean = node.mean, deviation = math.abs(node.scale) })
end)

define_both("RandomUniform", { low = 0.0, high = 1.0 }, function(node, shape, dtype)
  return draw(node, "random", shape, { dtype = dtype, low = node.low, high = node.high })
end)

define("Bernoulli", "x", { dtype = "int?", seed = "float?" }, function(node, x)
  local chances = x:widened()
  local hits = draw(node, "random", x.shape, { dtype = chances.dtype }):lt(chances)
  return hits:astype(node.dtype and types.dtype(node.dtype) or x.dtype)
end)

define("Multinomial", "x", { dtype = 6, sample_size = 1, seed = "float?" }, function(node, x)
  local logits, classes = x:ranked("x", 2):widened(), x.shape[2]
  if classes == 0 then
    invalid("x is %s, which has no classes", x:show())
  end
  local shares = draw(node, "random", { x.shape[1], node.sample_size, 1 }, { dtype = logits.dtype })
  local bounds = (logits - logits:fold("max", { 2 }, true)):exp():mapped("cumsum", 2):unsqueeze(2)
  local passed = bounds:narrow(3, 0, classes - 1):le(shares * bounds:narrow(3, classes - 1, 1))
  return passed:fold("sum", { 3 }):astype(types.dtype(node.dtype))
end)
