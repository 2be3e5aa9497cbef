--- The operators on sequences, which exporters use for a list of tensors inside a model. Here one is a Lua list.
local invalid = require("lunacl.support.errors").invalid
local registry = require "lunacl.onnx.registry"
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"

--- Each change copies the list.
local LONGEST = 1 << 16

--- An operator whose first input is a sequence, and whose others are tensors.
---@param name string
---@param inputs string
---@param attributes lunacl.OnnxAttributes
---@param run fun(node: lunacl.OnnxNode, list: lunacl.Tensor[], ...: lunacl.Tensor): any
local function define(name, inputs, attributes, run)
  registry.define(name, inputs, attributes, function(node, ...)
    for i, value in pairs { ... } do
      if tensor.is(value) == (i == 1) then
        invalid("its input %s must be a %s", node.entry.inputs[i], i == 1 and "sequence" or "tensor")
      end
    end
    return run(node, ... --[[@as table]])
  end).takes_any =
    true
end

--- A position as ONNX gives it, from 1. It is the last by default.
---@param position lunacl.Tensor?
---@param length integer
---@param more integer places past the end
---@return integer
local function place_of(position, length, more)
  local place = position and position:integer "position" or length + more - 1
  if place < -length or place >= length + more then
    invalid("the position %d is out of range for a sequence of %d", place, length)
  end
  return (place < 0 and place + length or place) + 1
end

---@param length integer
local function check_length(length)
  if length > LONGEST then
    invalid("a sequence has %d tensors, and the limit is %d", length, LONGEST)
  end
end

registry.define("SequenceEmpty", "", { dtype = 1 }, function()
  return {}
end)

registry.define("SequenceConstruct", "x ...", {}, function(_, ...)
  return { ... }
end)

registry.define("SplitToSequence", "x split?", { axis = 0, keepdims = 1 }, function(node, x, split)
  local axis, parts, done = x:axis(node.axis), {}, 0
  local extent, sizes = x.shape[axis], split and split.shape[1] and split:integers "split"
  local size = split and not sizes and split:integer "split" or 1
  local count = sizes and #sizes or size > 0 and shapes.ceil_div(extent, size) or invalid "split must be positive"
  check_length(count)
  for i = 1, count do
    local own = sizes and sizes[i] or math.min(size, extent - done)
    parts[i], done = (split or node.keepdims ~= 0) and x:narrow(axis, done, own) or x:select(axis, done), done + own
  end
  return done == extent and parts or invalid("its sizes add up to %d, but the axis has %d", done, extent)
end)

define("SequenceLength", "sequence", {}, function(node, list)
  return tensor.listed(node.device, { #list }, "int64", {})
end)

define("SequenceAt", "sequence position", {}, function(_, list, position)
  return list[place_of(position, #list, 0)]
end)

define("SequenceInsert", "sequence x position?", {}, function(_, list, x, position)
  local copy = table.move(list, 1, #list, 1, {})
  check_length(#list + 1)
  table.insert(copy, place_of(position, #list, 1), x)
  return copy
end)

define("SequenceErase", "sequence position?", {}, function(_, list, position)
  local copy = table.move(list, 1, #list, 1, {})
  table.remove(copy, place_of(position, #list, 0))
  return copy
end)

define("ConcatFromSequence", "sequence", { axis = "int", new_axis = 0 }, function(node, list)
  local first = list[1] or invalid "the sequence is empty"
  return node.new_axis == 0 and views.concat(list, first:axis(node.axis)) or views.stack(list, first:axis(node.axis, 1))
end)
