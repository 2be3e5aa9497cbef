--- What a fused function has done in all its runs, as a tree of steps.
---
--- A run starts at the root, and each operation on stand-ins moves it on by one step. src/binding/tape.c does that,
--- and comes here only for a step that the tree lacks. So the checks and the rules for dtypes run once, and a step
--- stands for the whole graph up to it, with the dtypes and layouts of its operands, but none of their values.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"
local operands = require "lunacl.array.operands"

local steps = {}

---@class lunacl.Step
---@field tree lunacl.Tree
---@field [string] lunacl.Step the steps after it, by the key of an operation and its operands
---@field mark userdata the core's side of it
---@field node lunacl.Node whose operands have their positions in the run's list
---@field shape integer[]
---@field device lunacl.Device
---@field parts lunacl.PlannedPart[]? once a run has returned it

--- The step at which each run starts.
---@class lunacl.Tree
---@field tree lunacl.Tree itself
---@field size integer in steps, or what takes as much memory
---@field first_size integer? when its first run was planned
---@field formulas table<string, table> what the parts with one formula share, by its text

---@return lunacl.Tree
function steps.tree()
  local root = { size = 0, formulas = {} }
  root.tree = root
  return root
end

--- An operation on stand-ins, buffers and numbers, which gives a stand-in.
---@param operation lunacl.Operation|{name: string, variables: string[]}
---@param apply fun(info: lunacl.DeviceInfo, ...: lunacl.Node): lunacl.Node
---@return function
local function recorder_of(operation, apply)
  return core.recorder(function(last, key, ...)
    local nodes, shape, device = {}, {}, nil
    operands.check_count(operation, select("#", ...) // 2)
    for i, name in ipairs(operation.variables) do
      local value, position = select(2 * i - 1, ...)
      if position == 0 and device and value.device ~= device then
        local message = "%s is a buffer of another device: it is on %s (device %d), not on %s (device %d)"
        invalid(message, name, value.device.name, value.device.index, device.name, device.index)
      elseif position == 0 then
        nodes[i], device = value.node, value.device
      else
        nodes[i], device = operands.node_of(operation, i, value, device)
        nodes[i].position = position
      end
      shape = nodes[i].dtype and layout.broadcast(shape, value.shape) or shape
    end
    ---@cast device lunacl.Device
    local info = devices.info_of(device)
    local node = apply(info, table.unpack(nodes))
    for _, each in ipairs { node, table.unpack(node.sources or {}) } do
      dtypes.check_supported(info, each.dtype)
    end
    local step = { tree = last.tree, node = node, shape = shape, device = device }
    last[key], last.tree.size = step, last.tree.size + 1
    return step
  end)
end

---@type table<lunacl.Operation|lunacl.Dtype, function>
local recorders = {}

---@param operation lunacl.Operation
---@return function
function steps.recorder(operation)
  recorders[operation] = recorders[operation]
    or recorder_of(operation, function(info, ...)
      return graph.apply(info, operation, ...)
    end)
  return recorders[operation]
end

for _, dtype in ipairs(dtypes.NAMES) do
  recorders[dtype] = recorder_of({ name = "astype", variables = { "x" } }, function(_, x)
    return graph.convert(x, dtype)
  end)
end

---@param self userdata a stand-in
---@param dtype lunacl.Dtype
---@param ... nil
---@return userdata
function steps.astype(self, dtype, ...)
  check.no_more("the call is buffer:astype(dtype)", ...)
  return recorders[dtypes.check(dtype, "dtype")](self)
end

return steps
