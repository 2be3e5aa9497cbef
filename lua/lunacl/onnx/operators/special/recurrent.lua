--- RNN, GRU, LSTM and ReverseSequence. A layer is one product for all its inputs, and one operation for all its steps.
local cells = require "lunacl.onnx.operators.special.cells"
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local parts = require "lunacl.onnx.operators.special.parts"
local quoted = require("lunacl.onnx.attributes").quoted
local recurrence = require "lunacl.onnx.operators.special.recurrence"
local tensor = require "lunacl.onnx.tensor"

local PANEL, shaped = recurrence.PANEL, checks.shaped

--- The activations of one direction, by the count of gates.
local DEFAULTS = { [1] = { "Tanh" }, [3] = { "Sigmoid", "Tanh" }, [4] = { "Sigmoid", "Tanh", "Tanh" } }

--- The activations that take an alpha or a beta take the next of the node's, while those last.
---@param node lunacl.OnnxNode
---@param gates 1|3|4
---@param directions integer
---@return lunacl.Cell
local function cell_of(node, gates, directions)
  local each, names, used = #DEFAULTS[gates], node.activations, { alpha = 0, beta = 0 }
  if names and #names ~= each * directions and not (gates == 1 and #names == 2) then -- an RNN's default has two
    invalid("activations has %d names, but needs %d", #names, each * directions)
  elseif node.clip and (node.clip <= 0 or node.clip ~= node.clip) then
    invalid("clip must be positive, got %s", node.clip)
  end
  local cell = { gates = gates, clip = node.clip or math.huge, functions = {}, alphas = {}, betas = {} }
  cell.ticks = node.linear_before_reset == 0 and 2 or 1
  cell.is_reversed, cell.is_coupled = node.direction == "reverse", (node.input_forget or 0) ~= 0
  for at = 1, 3 * directions do
    local place = (at - 1) % 3 + 1
    local name = place > each and "Tanh" or names and names[(at - 1) // 3 * each + place] or DEFAULTS[gates][place]
    local own = cells.FUNCTIONS[name:lower()] or invalid("lunacl does not know the activation %s", quoted(name))
    cell.functions[at] = own.number
    for key in pairs(used) do
      used[key] = used[key] + (own[key] and 1 or 0)
      cell[key .. "s"][at] = own[key] and (node["activation_" .. key] or {})[used[key]] or own[key] or 1
    end
  end
  return cell
end

--- With zeroes after the units along an axis, up to whole panels.
---@param x lunacl.Tensor
---@param axis integer
---@return lunacl.Tensor
local function padded(x, axis)
  return parts.padded(x, axis, x.shape[axis] + -x.shape[axis] % PANEL)
end

---@param x lunacl.Tensor?
---@return lunacl.Buffer?
local function dense(x)
  return x and x:buffer():contiguous()
end

--- The inputs of a layer, with its steps first and in the dtype that it computes in.
---@class lunacl.RecurrentLayer
---@field x lunacl.Tensor [steps, batch, inputs]
---@field w lunacl.Tensor [directions, gates, units, inputs]
---@field r lunacl.Tensor [directions, gates, units, units]
---@field bias lunacl.Tensor? [directions, 2, gates, units]
---@field lengths lunacl.Tensor? [batch]
---@field h lunacl.Tensor? [directions, batch, units]
---@field c lunacl.Tensor? likewise
---@field peepholes lunacl.Tensor? [directions, 3, units]

--- Gives y as [steps, batch, directions, units], and the last h and c.
---@param node lunacl.OnnxNode
---@param cell lunacl.Cell
---@param layer lunacl.RecurrentLayer
---@return lunacl.Tensor, lunacl.Tensor, lunacl.Tensor
local function run(node, cell, layer)
  local x, bias, extras = layer.x, layer.bias, layer.peepholes
  local directions, gates, units, depth = table.unpack(layer.w.shape)
  if x.shape[1] * x.shape[2] * units == 0 then
    local state = x:scalar(0):expand { directions, x.shape[2], units }
    return x:scalar(0):expand { x.shape[1], x.shape[2], directions, units }, state, state
  end
  local w = padded(layer.w, 3)
  local width = w.shape[3]
  local inputs = x:matmul(w:reshape({ directions * gates * width, depth }):moved(1, 2), node.precision)
  if bias and gates == 3 and cell.ticks == 1 then
    bias, extras = bias:select(2, 0), bias:select(2, 1)
  elseif bias then
    bias = bias:select(2, 0) + bias:select(2, 1)
  end
  inputs = bias and inputs + padded(bias, 3):reshape { -1 } or inputs
  local panels = padded(layer.r, 3):reshape { directions, gates, width // PANEL, PANEL, units }
  local y, state = recurrence.run(
    cell,
    inputs:buffer():contiguous(),
    panels:permute({ 1, 3, 5, 2, 4 }):buffer():contiguous(),
    dense(extras and padded(extras, 3)),
    dense(layer.lengths and layer.lengths:astype "int32"),
    dense(layer.h and padded(layer.h, 3)),
    dense(layer.c and padded(layer.c, 3))
  )
  local last = tensor.of(state):narrow(4, 0, units)
  return tensor.of(y):narrow(4, 0, units), last:select(1, 0), last:select(1, 1)
end

---@param name string
---@param gates 1|3|4
---@param more string inputs
---@param attributes lunacl.OnnxAttributes its own
local function define_layer(name, gates, more, attributes)
  attributes.direction, attributes.layout = { "forward", "reverse", "bidirectional" }, 0
  attributes.activations, attributes.activation_alpha, attributes.activation_beta = "strings?", "floats?", "floats?"
  attributes.clip, attributes.hidden_size = "float?", "int?"
  define(name, "x w r bias? sequence_lens? initial_h? " .. more, attributes, function(node, x, w, r, ...)
    local bias, lengths, h, c, peepholes = ...
    local wide, by_batch = checks.floats("x", x:ranked("x", 3)):widened(), node.layout ~= 0
    local layer = { x = by_batch and wide:moved(1, 2) or wide }
    local steps, batch, depth = table.unpack(layer.x.shape)
    local directions, units = node.direction == "bidirectional" and 2 or 1, r:ranked("r", 3).shape[3]
    if (node.hidden_size or units) ~= units then
      invalid("hidden_size is %d, but r is %s", node.hidden_size, r:show())
    end
    local function taken(label, given, shape, split)
      return given and shaped(label, given, shape):astype(wide.dtype):reshape(split or shape)
    end
    layer.w = taken("w", w, { directions, gates * units, depth }, { directions, gates, units, depth })
    layer.r = taken("r", r, { directions, gates * units, units }, { directions, gates, units, units })
    layer.bias = taken("bias", bias, { directions, 2 * gates * units }, { directions, 2, gates, units })
    layer.peepholes = taken("p", peepholes, { directions, 3 * units }, { directions, 3, units })
    layer.lengths = lengths and checks.lengths(lengths, batch, steps)
    for key, given in pairs { h = h, c = c } do
      local state =
        shaped("initial_" .. key, given, { by_batch and batch or directions, by_batch and directions or batch, units })
      layer[key] = by_batch and state:moved(1, 2) or state
    end
    layer.h, layer.c = layer.h and layer.h:astype(wide.dtype), layer.c and layer.c:astype(wide.dtype)
    node.cell = node.cell or cell_of(node, gates, directions)
    local outputs = { run(node, node.cell, layer) }
    for i, output in ipairs(outputs) do
      outputs[i] = (by_batch and output:moved(1, 2) or i == 1 and output:moved(2, 3) or output):astype(x.dtype)
    end
    return table.unpack(outputs, 1, gates == 4 and 3 or 2)
  end)
end

define_layer("RNN", 1, "", {})
define_layer("GRU", 3, "", { linear_before_reset = 0 })
define_layer("LSTM", 4, "initial_c? p?", { input_forget = 0 })

define("ReverseSequence", "x sequence_lens", { batch_axis = 1, time_axis = 0 }, function(node, x, lengths)
  local time, batch = node.time_axis + 1, node.batch_axis + 1
  if time + batch ~= 3 or time ~= 1 and time ~= 2 then
    invalid("time_axis and batch_axis must be 0 and 1 in some order, got %d and %d", node.time_axis, node.batch_axis)
  end
  local steps, count = checks.at_least("x", x, 2).shape[time], x.shape[batch]
  lengths = checks.lengths(lengths, count, steps):along(batch, 2)
  local own, lines = parts.places(node, steps, time, 2), parts.places(node, count, batch, 2)
  own = own:lt(lengths):where(lengths - 1 - own, own)
  local places = time == 1 and own * count + lines or lines * steps + own
  return parts.joined(x, 1):take(1, places)
end)
