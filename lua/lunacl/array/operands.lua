--- From a call's arguments to a formula, and to the arguments of its kernel.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"

local operands = {}

--- What a function of buffers and numbers computes for each element.
---@class lunacl.Definition
---@field name string
---@field variables string[]? nil if it takes any number of operands
---@field trace fun(context: lunacl.Context, ...: lunacl.Node): lunacl.Node
---@field record function? gives the result of a call that has a stand-in of cl.fuse's among its operands
---@field is_transient boolean? whether it is a part of a user's fused function

---@class lunacl.Context
---@field device lunacl.Device
---@field info lunacl.DeviceInfo
---@field out lunacl.Dtype? of the buffer that the result is for

--- A traced call.
---@class lunacl.Call
---@field device lunacl.Device
---@field info lunacl.DeviceInfo
---@field formula lunacl.Formula
---@field arrays lunacl.Layout[] its operands that are buffers
---@field shape integer[] to which they broadcast

--- Checks one argument of a call, and gives its node.
---@param definition lunacl.Definition|lunacl.Operation
---@param place integer
---@param value any
---@param device lunacl.Device? of the buffers before it
---@return lunacl.Node
---@return lunacl.Device?
function operands.node_of(definition, place, value, device)
  local node = graph.operand(nil, place)
  node.name = definition.variables and definition.variables[place] or "operand " .. place
  if core.class(value) == "Buffer" then
    device, node.dtype = check.buffer_on(value, node.name, device or value.device).device, value.dtype
  elseif type(value) == "number" or type(value) == "boolean" then
    node.value = value
  else
    invalid("%s: %s must be a buffer or a number, got %s", definition.name, node.name, check.show(value))
  end
  return node, device
end

---@param definition lunacl.Definition|lunacl.Operation
---@param count integer of a call's operands
function operands.check_count(definition, count)
  local variables = definition.variables
  if variables and count > #variables then
    invalid("%s takes %d operands (%s), got %d", definition.name, #variables, table.concat(variables, ", "), count)
  end
end

---@param definition lunacl.Definition
---@param arguments table a packed list
---@return lunacl.Device
---@return lunacl.Node[]
local function check_arguments(definition, arguments)
  local variables, device, nodes = definition.variables or {}, nil, {}
  operands.check_count(definition, arguments.n)
  for i = 1, math.max(#variables, arguments.n) do
    nodes[i], device = operands.node_of(definition, i, arguments[i], device)
  end
  local subject = variables[1] and table.concat(variables, ", ") or "its operands"
  return device or invalid("%s: at least one of %s must be a buffer", definition.name, subject), nodes
end

---@param definition lunacl.Definition
---@param out lunacl.Dtype?
---@param ... any
---@return lunacl.Call
function operands.trace(definition, out, ...)
  local arguments = table.pack(...)
  local device, nodes = check_arguments(definition, arguments)
  local info = devices.info_of(device)
  local root = definition.trace({ device = device, info = info, out = out }, table.unpack(nodes))
  local call = { device = device, info = info, formula = graph.formula(definition.name, root), arrays = {}, shape = {} }
  call.formula.is_transient = definition.is_transient or root.operation and not root.operation.answer
  for _, node in ipairs(call.formula.steps) do
    dtypes.check_supported(info, node.dtype)
  end
  for i, node in ipairs(call.formula.arrays) do
    call.arrays[i] = arguments[node.position]
    call.shape = layout.broadcast(call.shape, call.arrays[i].shape)
  end
  return call
end

--- A function from a call's arguments to its kernel's operands; nil if they are the same.
---@param formula lunacl.Formula
---@param count integer of arguments
---@return function?
function operands.arranger(formula, count)
  local inputs = formula.inputs
  local is_same = #inputs == count
  for i, node in ipairs(inputs) do
    is_same = is_same and node.position == i and not node.is_boolean
  end
  return not is_same
      and function(...)
        local arguments, arranged = { ... }, {}
        for i = 1, #inputs do
          local value = arguments[inputs[i].position]
          arranged[i] = value == true and 1 or value or 0
        end
        return table.unpack(arranged)
      end
    or nil
end

return operands
