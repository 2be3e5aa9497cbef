--- The operators that normalise.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"

local MOST_AXES = shapes.MOST_DIMENSIONS

--- Numbers for each channel of x, which broadcast to it.
---@param x lunacl.Tensor
---@param name string
---@param values lunacl.Tensor
---@return lunacl.Tensor
local function of_channels(x, name, values)
  local rank = #x.shape
  if #values.shape > 1 and shapes.equal(values.shape, { table.unpack(x.shape, 2) }) then -- up to opset 8
    return values:widened()
  elseif values.count ~= (x.shape[2] or 1) then
    invalid("%s is %s, but needs a number for each channel of %s", name, values:show(), x:show())
  end
  return values:widened():along(math.min(rank, 2), rank)
end

--- x with a mean of 0 and a variance of 1 along some axes; its mean; and one over its deviation.
---@param x lunacl.Tensor
---@param axes integer[]
---@param epsilon number
---@return lunacl.Tensor
---@return lunacl.Tensor
---@return lunacl.Tensor
local function standardised(x, axes, epsilon)
  x = x:widened()
  local mean, factor = x:fold("mean", axes, true), (x:fold("var", axes, true) + epsilon):rsqrt()
  return (x - mean) * factor, mean, factor
end

local BATCH = { epsilon = 1e-5, momentum = 0.9, spatial = 1, training_mode = 0, is_test = 1 }

define("BatchNormalization", "x scale bias mean var", BATCH, function(node, x, scale, bias, given_mean, given_variance)
  local mean, variance = of_channels(x, "mean", given_mean), of_channels(x, "var", given_variance)
  local running = {}
  if node.training_mode ~= 0 then
    local axes = { 1, table.unpack(x:all_axes(3)) }
    mean, variance = x:widened():fold("mean", axes, true), x:widened():fold("var", axes, true)
    for i, own in ipairs { mean, variance } do
      local old = i == 1 and given_mean or given_variance
      running[i] = (old * node.momentum + own:reshape(old.shape) * (1 - node.momentum)):astype(old.dtype)
    end
  end
  local gain = of_channels(x, "scale", scale) / (variance + node.epsilon):sqrt()
  local shift = of_channels(x, "bias", bias) - mean * gain
  return (x * gain + shift):astype(x.dtype), table.unpack(running)
end)

define("InstanceNormalization", "x scale bias", { epsilon = 1e-5 }, function(node, x, scale, bias)
  local normal = standardised(checks.at_least("x", x, 3), x:all_axes(3), node.epsilon)
  return (normal * of_channels(x, "scale", scale) + of_channels(x, "bias", bias)):astype(x.dtype)
end)

local GROUP = { epsilon = 1e-5, num_groups = "int", stash_type = 1 }

define("GroupNormalization", "x scale bias", GROUP, function(node, x, scale, bias)
  local groups, channels = node.num_groups, x:ranked("x", 2, MOST_AXES - 1).shape[2]
  if groups < 1 or channels % groups ~= 0 then
    invalid("the channels of %s do not part into %d groups", x:show(), groups)
  end
  local grouped = x:reshape { x.shape[1], groups, channels // groups, table.unpack(x.shape, 3) }
  local normal = standardised(grouped, grouped:all_axes(3), node.epsilon)
  normal = scale.count == channels and normal:reshape(x.shape) or normal -- up to opset 20, they are for each group
  return (normal * of_channels(normal, "scale", scale) + of_channels(normal, "bias", bias))
    :astype(x.dtype)
    :reshape(x.shape)
end)

local OF_ROWS = { axis = -1, epsilon = 1e-5, stash_type = 1 }

define("LayerNormalization", "x scale bias?", OF_ROWS, function(node, x, scale, bias)
  local first = x:axis(node.axis)
  local row, wants_statistics = { table.unpack(x.shape, first) }, node.wanted[2] or node.wanted[3]
  if shapes.equal(scale.shape, row) and shapes.equal((bias or scale).shape, row) and not wants_statistics then
    return x:mapped("layer_norm", scale:buffer(), bias and bias:buffer(), { epsilon = node.epsilon }):astype(x.dtype)
  end
  local normal, mean, factor = standardised(x, x:all_axes(first), node.epsilon)
  normal = bias and normal * scale + bias or normal * scale
  return normal:astype(x.dtype), mean:astype "float32", factor:astype "float32"
end)

define("RMSNormalization", "x scale", OF_ROWS, function(node, x, scale)
  local wide = x:widened()
  local factor = ((wide * wide):fold("mean", x:all_axes(x:axis(node.axis)), true) + node.epsilon):rsqrt()
  return (wide * factor * scale):astype(scale.dtype)
end)

define("LpNormalization", "x", { axis = -1, p = 2 }, function(node, x)
  if node.p ~= 1 and node.p ~= 2 then
    invalid("p must be 1 or 2, got %d", node.p)
  end
  local wide, axes = x:widened(), { x:axis(node.axis) }
  local norm = node.p == 1 and wide:abs():fold("sum", axes, true) or (wide * wide):fold("sum", axes, true):sqrt()
  return norm:eq(0):where(0, wide / norm):astype(x.dtype)
end)

define("MeanVarianceNormalization", "x", { axes = "ints?", epsilon = 1e-9 }, function(node, x)
  local wide, axes = x:widened(), x:axes(node.axes or { 0, 2, 3 })
  axes = axes[1] and axes or x:all_axes()
  return ((wide - wide:fold("mean", axes, true)) / (wide:fold("std", axes, true) + node.epsilon)):astype(x.dtype)
end)
