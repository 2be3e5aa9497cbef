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
---@field instead (fun(...): any)? gives the result of a call that has a value of cl.fuse's among its operands

---@class lunacl.Context
---@field device lunacl.Device
---@field info lunacl.DeviceInfo
---@field arguments any[]
---@field out lunacl.Dtype? of the buffer that the result is for

--- A traced call.
---@class lunacl.Call
---@field device lunacl.Device
---@field info lunacl.DeviceInfo
---@field formula lunacl.Formula
---@field arrays lunacl.Layout[] its operands that are buffers
---@field shape integer[] to which they broadcast

--- The function that applies an operation to the values that cl.fuse traces, if there is one among these.
---@param ... any
---@return function?
function operands.tracer_among(...)
  for _, value in pairs { ... } do
    local class = getmetatable(value)
    if type(class) == "table" and rawget(class, "lunacl_tracer") then
      return class.lunacl_tracer
    end
  end
  return nil
end

--- The definition that is just one operation.
---@param operation lunacl.Operation
---@return lunacl.Definition
function operands.definition(operation)
  return {
    name = operation.name,
    variables = operation.variables,
    trace = function(context, ...)
      return graph.apply(context.info, operation, ...)
    end,
    instead = function(...)
      local tracer = operands.tracer_among(...)
      return tracer and tracer(operation, ...)
    end,
  }
end

---@param definition lunacl.Definition
---@param arguments table a packed list
---@return lunacl.Device
---@return lunacl.Node[]
local function check_arguments(definition, arguments)
  local variables, device, nodes = definition.variables or {}, nil, {}
  if definition.variables and arguments.n > #variables then
    local listed = table.concat(variables, ", ")
    invalid("%s takes %d operands (%s), got %d", definition.name, #variables, listed, arguments.n)
  end
  for i = 1, math.max(#variables, arguments.n) do
    local value, name = arguments[i], variables[i] or ("operand " .. i)
    local node = graph.operand(nil, i)
    node.name = name
    if core.class(value) == "Buffer" then
      device, node.dtype = check.buffer_on(value, name, device or value.device).device, value.dtype
    elseif type(value) == "number" or type(value) == "boolean" then
      node.value = value
    else
      invalid("%s: %s must be a buffer or a number, got %s", definition.name, name, check.show(value))
    end
    nodes[i] = node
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
  local root = definition.trace({ device = device, info = info, arguments = arguments, out = out }, table.unpack(nodes))
  local call = { device = device, info = info, formula = graph.formula(definition.name, root), arrays = {}, shape = {} }
  for _, node in ipairs(call.formula.steps) do
    dtypes.check_supported(info, node.dtype)
  end
  for i, node in ipairs(call.formula.arrays) do
    call.arrays[i] = node.fetch(arguments)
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
    is_same = is_same and node.position == i
  end
  return not is_same
      and function(...)
        local arguments, arranged = { ... }, {}
        for i = 1, #inputs do
          arranged[i] = inputs[i].fetch(arguments)
        end
        return table.unpack(arranged)
      end
    or nil
end

return operands
