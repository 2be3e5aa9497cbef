--- What passes over a graph share. They change no node, and make new ones instead. Pure: no device is needed.
local view = require "lunacl.plan.view"

local nodes = {}

---@generic T: table
---@param record T
---@param changes table
---@return T
function nodes.with(record, changes)
  for key, value in pairs(record) do
    if changes[key] == nil then
      changes[key] = value
    end
  end
  return changes
end

--- The node with other views.
---@param node lunacl.Node
---@param change fun(v: lunacl.View, place: integer?): lunacl.View `place` is that of an operand
---@return lunacl.Node
function nodes.with_views(node, change)
  local operands, outputs = {}, {}
  for i, operand in ipairs(node.operands) do
    operands[i] = view.is(operand) and change(operand --[[@as lunacl.View]], i) or operand
  end
  for i, output in ipairs(node.outputs) do
    outputs[i] = change(output)
  end
  return nodes.with(node, { operands = operands, outputs = outputs })
end

--- The operands that are views, with their places.
---@param node {operands: lunacl.Operand[]}
---@return fun(): integer?, lunacl.View
function nodes.views(node)
  local place = 0
  return function()
    repeat
      place = place + 1
    until not node.operands[place] or view.is(node.operands[place])
    return node.operands[place] and place, node.operands[place] --[[@as lunacl.View]]
  end
end

--- A node's operands that are views, and then its outputs.
---@param node lunacl.Node
---@return lunacl.View[]
function nodes.all_views(node)
  local list = {}
  for _, v in nodes.views(node) do
    list[#list + 1] = v
  end
  return table.move(node.outputs, 1, #node.outputs, #list + 1, list)
end

--- An operation's `follows`, where all operands have the outputs' axis.
---@param node lunacl.Node
---@param axis integer
---@return lunacl.CutAxes
function nodes.all_along(node, axis)
  local axes = {}
  for i in ipairs(node.operands) do
    axes[i] = axis
  end
  return axes
end

--- An operation's `split`, where all views have the same axes. Both parts of an axis in a node's `mask` are in it.
---@param node lunacl.Node
---@param axis integer
---@param inner integer
---@return lunacl.Node
function nodes.split_all(node, axis, inner)
  local own = nodes.with_views(node, function(v)
    return view.split(v, axis, inner)
  end)
  own.mask = node.mask and node.mask & (2 << axis) - 1 | node.mask >> axis << axis + 1
  return own
end

--- For each storage, the nodes that write to it and those that read it; and whether it is one of the results.
---@param graph lunacl.Graph
---@return table<integer, {writers: lunacl.Node[], readers: lunacl.Node[], is_kept: boolean?, is_rewritten: boolean?}>
function nodes.uses(graph)
  local uses = setmetatable({}, {
    __index = function(self, storage)
      self[storage] = { writers = {}, readers = {} }
      return self[storage]
    end,
  })
  for _, node in ipairs(graph.nodes) do
    for _, v in nodes.views(node) do
      table.insert(uses[v.storage].readers, node)
    end
    for _, v in ipairs(node.outputs) do
      table.insert(uses[v.storage].writers, node)
      uses[v.storage].is_rewritten = uses[v.storage].is_rewritten or node.rewrites
    end
  end
  for _, result in ipairs(graph.results) do
    uses[result.storage].is_kept = true
  end
  return uses
end

return nodes
