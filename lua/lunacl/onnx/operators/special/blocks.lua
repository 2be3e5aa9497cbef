--- The other layers of language models: gated units, experts and causal convolutions.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local parts = require "lunacl.onnx.operators.special.parts"
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"

local shaped = checks.shaped

define("SwiGLU", "a b", { alpha = 1.0 }, function(node, a, b)
  local wide = checks.floats("a", a):widened()
  return (wide * (wide * node.alpha):sigmoid() * shaped("b", b, a.shape)):astype(a.dtype)
end)

define("GeGLU", "a b", { approximate = { "none", "tanh" } }, function(node, a, b)
  return (parts.run("Gelu", node, {}, checks.floats("a", a):widened()) * shaped("b", b, a.shape)):astype(a.dtype)
end)

--- A few rows each get a copy of their groups' weights. More are multiplied with those of every group.
define("GroupedMatMul", "x weights group_indices bias?", { transB = 0 }, function(node, x, weights, indices, bias)
  weights = node.transB ~= 0 and weights:ranked("weights", 3):moved(2, 3) or weights:ranked("weights", 3)
  local groups, depth, columns = table.unpack(weights.shape)
  local rows = indices:ranked("group_indices", 2).shape[1]
  shaped("x", x, { rows, depth })
  indices = checks.below("group_indices", indices, groups)
  local y
  if indices.count <= groups then
    y = x:reshape({ rows, 1, 1, depth }):matmul(weights:take(1, indices), node.precision):select(3, 0)
  else
    local places = indices:minimum(groups) * rows + parts.places(node, rows, 1, 2)
    y = parts.joined(x:matmul(weights, node.precision), 1):take(1, places)
  end
  return bias and y + shaped("bias", bias, { groups, columns }):take(1, indices) or y
end)

local CAUSAL = { activation = { "none", "silu", "swish" }, dilation = 1 }

define("CausalConvWithState", "x w bias? past_state?", CAUSAL, function(node, x, w, bias, past)
  local batch, channels, steps = table.unpack(x:ranked("x", 3).shape)
  local taps = w:ranked("w", 3).shape[3]
  if taps < 1 or node.dilation < 1 then
    invalid("it needs a tap and a positive dilation, got %s and %d", w:show(), node.dilation)
  end
  local shape = { batch, channels, tensor.count { taps - 1, node.dilation } }
  local whole = views.concat({ past and shaped("past_state", past, shape) or x:scalar(0):expand(shape), x }, 3)
  local layer = { auto_pad = "VALID", dilations = { node.dilation }, group = channels }
  local y = x.count > 0 and parts.run("Conv", node, layer, whole, shaped("w", w, { channels, 1, taps }), bias) or x
  return node.activation == "none" and y or y:silu(), whole:narrow(3, steps, shape[3])
end)
