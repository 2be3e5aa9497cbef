--- The pass that lets a formula fuse with a copy which only reorders elements for a reshape, as a pixel shuffle does.
--- The formula takes the copy's axes in the place of its own. Pure: no device is needed.
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local shapes = require "lunacl.support.shapes"
local view = require "lunacl.plan.view"

--- A copy that takes more elements in a row from places far apart is quicker by itself, in tiles.
local MOST_STREAMS = 8

---@param node lunacl.Node
---@return boolean
local function is_formula(node)
  return node.operation == maps.MAP and not (node.mask or node.rewrites or node.is_opaque)
end

--- The node in another shape, if strides give all its views that.
---@param node lunacl.Node
---@param shape integer[]
---@return lunacl.Node?
local function reshaped(node, shape)
  for _, v in ipairs(nodes.all_views(node)) do
    if view.count(v) ~= shapes.count(shape) or not view.reshaped(v, shape) then
      return nil
    end
  end
  return nodes.with_views(node, function(v)
    return view.reshaped(v, shape) --[[@as lunacl.View]]
  end)
end

---@param graph lunacl.Graph
---@return lunacl.Graph
return function(graph)
  local uses, list, shuffles = nodes.uses(graph), {}, {}
  for index, node in ipairs(graph.nodes) do
    local refined
    for _, v in nodes.views(is_formula(node) and node or { operands = {} }) do
      local shape = shuffles[v.storage]
      refined = refined or shape and #shape > #v.shape and view.is_contiguous(v) and reshaped(node, shape)
    end
    list[index] = refined or node
    local x, out = list[index].operands[1], list[index].outputs[1]
    local own = uses[out.storage]
    if is_formula(node) and view.is_contiguous(out) and not (own.is_kept or own.writers[2]) then
      local rank = #out.shape
      local is_shuffle = node.root.position
        and not view.is_contiguous(x --[[@as lunacl.View]])
        and (x.strides[rank] == 1 or x.shape[rank] <= MOST_STREAMS)
      for _, reader in ipairs(own.readers) do
        is_shuffle, refined = is_formula(reader) and is_shuffle, is_formula(reader) and refined
      end
      shuffles[out.storage] = (is_shuffle or refined) and out.shape or nil
    end
  end
  return nodes.with(graph, { nodes = list })
end
