--- Small steps that several operators are made of.
local invalid = require("lunacl.support.errors").invalid
local operators = require("lunacl.onnx.registry").operators
local views = require "lunacl.onnx.views"
local with = require("lunacl.plan.nodes").with

local parts = {}

--- Runs another operator for a node, with these attributes beside the node's own.
---@param name string
---@param node lunacl.OnnxNode
---@param attributes table
---@param ... lunacl.Tensor?
---@return lunacl.Tensor
function parts.run(name, node, attributes, ...)
  return operators[name].run(with(node, attributes), ...)
end

--- x with zeroes or another value after it along an axis, up to a length.
---@param x lunacl.Tensor
---@param axis integer
---@param length integer
---@param value number?
---@return lunacl.Tensor
function parts.padded(x, axis, length, value)
  local rest = { table.unpack(x.shape) }
  rest[axis] = length - rest[axis]
  return rest[axis] <= 0 and x or views.concat({ x, x:scalar(value or 0):expand(rest) }, axis)
end

--- The places of one of so many axes, which broadcast along the others.
---@param node lunacl.OnnxNode
---@param count integer
---@param axis integer
---@param rank integer
---@return lunacl.Tensor
function parts.places(node, count, axis, rank)
  return views.counting(node.device, count):along(axis, rank)
end

--- [batch, steps, heads * width] as [batch, steps, heads, width].
---@param name string
---@param x lunacl.Tensor
---@param heads integer?
---@return lunacl.Tensor
function parts.by_heads(name, x, heads)
  local batch, steps, width = table.unpack(x:ranked(name, 3).shape)
  if not heads or heads < 1 or width % heads ~= 0 then
    invalid("%s is %s, which does not part into %s heads", name, x:show(), heads or "an unknown count of")
  end
  return x:reshape { batch, steps, heads, width // heads }
end

--- Each place of an axis so many times in a row.
---@param x lunacl.Tensor
---@param axis integer
---@param times integer
---@return lunacl.Tensor
function parts.repeated(x, axis, times)
  local shape = { table.unpack(x.shape) }
  table.insert(shape, axis + 1, times)
  return parts.joined(x:unsqueeze(axis + 1):expand(shape), axis)
end

--- With an axis and the next as one.
---@param x lunacl.Tensor
---@param axis integer
---@return lunacl.Tensor
function parts.joined(x, axis)
  local shape = { table.unpack(x.shape) }
  shape[axis] = shape[axis] * table.remove(shape, axis + 1)
  return x:reshape(shape)
end

return parts
