--- The pass that has an array made where it would be copied to, as into a concat. Pure: no device is needed.
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local view = require "lunacl.plan.view"

--- The part of a new array that a node copies all of another to, in that one's shape.
---@param node lunacl.Node
---@param uses table
---@param sizes integer[]
---@return integer? storage of the source
---@return lunacl.View? target
local function move_of(node, uses, sizes)
  local source, out =
    node.operation == maps.MAP and node.root.position and node.operands[node.root.position], node.outputs[1]
  ---@cast source lunacl.View
  local own = source and source.storage < 0 and uses[source.storage]
  if not own or own.is_kept or own.is_rewritten or node.rewrites or uses[out.storage].is_rewritten then
    return nil
  end
  local is_whole = view.is_contiguous(source)
    and view.bytes(source) == sizes[-source.storage]
    and view.count(source) > 0
  return is_whole and view.bytes(out) < sizes[-out.storage] and source.storage or nil, out
end

--- Whether each use of the storage can be a view of the target.
---@param own table its uses
---@param storage integer
---@param target lunacl.View
---@return boolean
local function can_move(own, storage, target)
  local can = true
  for _, list in ipairs { own.writers, own.readers } do
    for _, node in ipairs(list) do
      nodes.with_views(node, function(v, place)
        if v.storage == storage then
          local moved = v.dtype == target.dtype and view.count(v) > 0 and view.through(v, target)
          local suits = moved and (place or node.operation.writes_any_view or view.is_contiguous(moved))
          can = can and suits and true or false
        end
        return v
      end)
    end
  end
  return can
end

--- It goes backwards, so a concat that is part of another has moved before its own parts do.
---@param graph lunacl.Graph
---@return lunacl.Graph
return function(graph)
  local uses, targets, is_dropped, list = nodes.uses(graph), {}, {}, {}
  local function moved(v)
    return targets[v.storage] and view.through(v, targets[v.storage]) or v
  end
  for i = #graph.nodes, 1, -1 do
    local storage, target = move_of(graph.nodes[i], uses, graph.sizes)
    if storage and target and not targets[storage] and can_move(uses[storage], storage, moved(target)) then
      targets[storage], is_dropped[i] = moved(target), true
    end
  end
  for i, node in ipairs(graph.nodes) do
    list[#list + 1] = not is_dropped[i] and (next(targets) and nodes.with_views(node, moved) or node) or nil
  end
  return nodes.with(graph, { nodes = list })
end
