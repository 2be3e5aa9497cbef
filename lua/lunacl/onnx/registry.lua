--- The table of operators, and how an entry is written. operators/ has the entries.
require "lunacl.onnx.arithmetic"
require "lunacl.onnx.views"

local registry = {}

--- A node of a model's graph. Each attribute that its entry declares is a field too.
---@class lunacl.OnnxNode
---@field op string
---@field label string for errors
---@field entry lunacl.OnnxOperator
---@field opset integer the version of its domain that the model imports
---@field device lunacl.Device
---@field precision lunacl.Precision? for products of float32
---@field sources integer[] the slots of its inputs; 0 for one that is left out
---@field targets integer[] those of its outputs, likewise
---@field wanted table<integer, boolean> the outputs that something uses
---@field reads integer[] the slots that it or its graphs need
---@field dead integer[] those that nothing needs after it
---@field [string] any

--- An attribute is declared by its default, whose Lua type is its own: 1 is an int, and 1.0 a float. A list of strings
--- gives the choices, with the default first. With no default, it is one of "int", "float", "string", "ints",
--- "floats", "strings", "tensor" and "graph", with "?" after it if a node may lack it.
---@alias lunacl.OnnxAttributes table<string, number|string|string[]>

---@class lunacl.OnnxOperator
---@field inputs string[] their names
---@field least integer of those, that a node must have
---@field most number
---@field attributes lunacl.OnnxAttributes a node with any other is refused
---@field run fun(node: lunacl.OnnxNode, ...: any): ...
---@field takes_any boolean? whether its inputs may be sequences
---@field has_graphs boolean? whether `run` gets the model's run after the node
---@field has_effects boolean? whether the same inputs may give other outputs

---@type table<string, lunacl.OnnxOperator> by name, after the domain and a dot unless that is ONNX's own
registry.operators = {}

--- `run` gets the node and a tensor for each input, or nil for one that is left out. It returns the outputs, of which
--- it may leave out those that are not wanted. It raises `invalid` for whatever it cannot do right, since a model may
--- hold anything.
---@param name string
---@param inputs string their names, such as "x w bias?", and "..." if any more may follow
---@param attributes lunacl.OnnxAttributes
---@param run fun(node: lunacl.OnnxNode, ...: lunacl.Tensor): ...
---@return lunacl.OnnxOperator
function registry.define(name, inputs, attributes, run)
  local entry = { inputs = {}, least = 0, attributes = attributes, run = run }
  for input, mark in inputs:gmatch "([%w_]+)(%??)" do
    entry.inputs[#entry.inputs + 1] = input
    entry.least = mark == "" and #entry.inputs or entry.least
  end
  entry.most = inputs:find "%.%.%.$" and math.huge or #entry.inputs
  registry.operators[name] = entry
  return entry
end

return registry
