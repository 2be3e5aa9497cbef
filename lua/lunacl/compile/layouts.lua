--- The pass that lays a job's own arrays out with their channels last, where layers are quickest so. It adds no node,
--- and no storage grows. Pure: no device is needed.
---
--- The layers say what they want, and that spreads through the nodes between them, so that each of those goes through
--- all its arrays in one order. So storages fall into regions, which are turned as one. Where a region meets a layer
--- that would rather have planes, the layers' estimates decide.
local epilogue = require "lunacl.linalg.epilogue"
local maps = require "lunacl.array.maps"
local new_plan = require "lunacl.plan"
local nodes = require "lunacl.plan.nodes"
local shapes = require "lunacl.support.shapes"
local turns = require "lunacl.compile.turns"
local view = require "lunacl.plan.view"

--- Regions go back to planes if that saves this share of their layers' time, since estimates leave the other nodes out.
local LEAST_GAIN = 0.05

--- So few planes stay in the cache while a formula goes across them.
local FEW_CHANNELS = 4

--- The layouts that a graph could have.
---@class lunacl.Layouts
---@field nodes lunacl.Node[] with their axes parted for the turns
---@field turns table<integer, lunacl.Turn|false> by storage
---@field links table<integer, integer> from a storage to another of its region, up to the one that stands for it
---@field is_planar table<integer, boolean> for those, if the region is not turned after all

--- The views that a node goes through together. A product's factors are not among them.
---@param node lunacl.Node
---@return lunacl.View[]
local function walked_by(node)
  local list = { table.unpack(node.outputs) }
  for place, v in nodes.views(node) do
    local is_factor = node.operation.together and (place < 3 or not shapes.equal(v.shape, list[1].shape))
    list[#list + 1] = not is_factor and #v.shape == #list[1].shape and v or nil
  end
  return list
end

---@param layouts lunacl.Layouts
---@param storage integer
---@return integer
local function region_of(layouts, storage)
  while layouts.links[storage] do
    storage = layouts.links[storage]
  end
  return storage
end

--- Has the other arrays of a node turned like one of them, and joins their regions.
---@param layouts lunacl.Layouts
---@param index integer of the node
---@param storage integer
---@param wish fun(v: lunacl.View, mask: integer)
local function spread(layouts, index, storage, wish)
  local node, turn = layouts.nodes[index], layouts.turns[storage]
  ---@cast turn lunacl.Turn
  node = node.operation.together and epilogue.aligned(node --[[@as lunacl.ProductNode]])
    or turns.parted(node, storage, turn)
  layouts.nodes[index] = node
  local walked = walked_by(node)
  for _, v in ipairs(walked) do
    for _, other in ipairs(v.storage == storage and walked or {}) do
      wish(other, turns.channels(v, turn))
      local region, own = region_of(layouts, storage), region_of(layouts, other.storage)
      layouts.links[own] = layouts.turns[other.storage] and own ~= region and region or nil
    end
  end
end

--- Turns the arrays of the layers that want it, and all that those lead to.
---@param graph lunacl.Graph
---@param wants table<integer, boolean> for each layer, by its index
---@param users table<integer, integer[]> the indices of each storage's nodes
---@param pinned table<integer, false> the storages that stay as they are
---@return lunacl.Layouts
local function wished(graph, wants, users, pinned)
  local list, queue = table.move(graph.nodes, 1, #graph.nodes, 1, {}), {}
  ---@type lunacl.Layouts
  local layouts = {
    nodes = list,
    turns = nodes.with(pinned --[[@as table]], {}),
    links = {},
    is_planar = {},
  }
  local function wish(v, mask)
    if layouts.turns[v.storage] == nil and view.count(v) > 0 then
      layouts.turns[v.storage] = turns.of(v, mask, graph.sizes[-v.storage])
      queue[#queue + 1] = layouts.turns[v.storage] and v.storage or nil
    end
  end
  for index, node in ipairs(graph.nodes) do
    for _, v in ipairs(wants[index] and { node.operands[1], node.outputs[1] } or {}) do
      wish(v, 1 << node.channel_axis)
    end
  end
  for _, storage in ipairs(queue) do
    for _, index in ipairs(users[storage]) do
      spread(layouts, index, storage, wish)
    end
  end
  return layouts
end

--- Whether a node folds the channels in groups, as a group norm does. With channels last it would go through the pixels
--- in runs as short as a group, which takes several times as long as two copies.
---@param node lunacl.Node
---@param v lunacl.View
---@param turn lunacl.Turn
---@return boolean
local function folds_groups(node, v, turn)
  local channels, mask = turns.channels(v, turn), node.mask or 0
  return channels & mask ~= 0 and channels & ~mask ~= 0 and mask & ~channels ~= 0
end

--- Whether a formula of several arrays has one that stays in planes. It would go across that element by element, where
--- a layer changes the layout at little cost.
---@param layouts lunacl.Layouts
---@param node lunacl.Node
---@param v lunacl.View
---@param turn lunacl.Turn
---@return boolean
local function meets_planes(layouts, node, v, turn)
  local channels, walked = turns.channels(v, turn), node.operation == maps.MAP and walked_by(node) or {}
  for _, other in ipairs(walked[3] and channels ~= 0 and turn.channels > FEW_CHANNELS and walked or {}) do
    local is_whole = view.count(view.distinct(other)) * turn.images >= view.count(v) -- and not a mask or a bias
    for axis, stride in ipairs(is_whole and not layouts.turns[other.storage] and other.strides or {}) do
      if channels >> axis & 1 == 0 and math.abs(stride) == 1 and other.shape[axis] > 1 then
        return true
      end
    end
  end
  return false
end

--- Pins each storage that has a view which no strides give once it is turned, or that a node would be slow on, and
--- tells whether there is none.
---@param layouts lunacl.Layouts
---@param pinned table<integer, false>
---@return boolean
local function is_possible(layouts, pinned)
  local is = true
  for _, node in ipairs(layouts.nodes) do
    for _, v in ipairs(nodes.all_views(node)) do
      local turn = layouts.turns[v.storage]
      if turn and (not turns.view(v, turn) or folds_groups(node, v, turn) or meets_planes(layouts, node, v, turn)) then
        pinned[v.storage], is = false, false
      end
    end
  end
  return is
end

---@param layouts lunacl.Layouts
---@param node lunacl.Node
---@return lunacl.Node
local function laid_out(layouts, node)
  return nodes.with_views(node, function(v)
    local turn = not layouts.is_planar[region_of(layouts, v.storage)] and layouts.turns[v.storage]
    return turn and turns.view(v, turn) or v
  end)
end

--- Flips some regions between planes and channels last, if that makes their layers quicker.
---@param layouts lunacl.Layouts
---@param plan lunacl.Plan for the estimates
---@param move table<integer, boolean> those regions
---@param layers {node: lunacl.Node, [integer]: integer}[] each with its regions, and its times by their layouts
---@return boolean # whether it does
local function flips(layouts, plan, move, layers)
  local is_planar, times = layouts.is_planar, { 0, 0 }
  for turn = 1, 2 do
    for _, layer in ipairs(layers) do
      local key, is_moved = "", false
      for _, region in ipairs(layer) do
        key, is_moved = key .. (is_planar[region] and "p" or "l"), is_moved or move[region]
      end
      if is_moved then
        layer[key] = layer[key] or layer.node.operation.time(plan, laid_out(layouts, layer.node))
        times[turn] = times[turn] + layer[key]
      end
    end
    for region in pairs((turn == 1 or times[2] >= (1 - LEAST_GAIN) * times[1]) and move or {}) do
      is_planar[region] = not is_planar[region]
    end
  end
  return times[2] < (1 - LEAST_GAIN) * times[1]
end

--- Settles the regions that layers disagree on. It tries them all at once, and then those of each layer, together and
--- one by one, for as long as that gains.
---@param layouts lunacl.Layouts
---@param plan lunacl.Plan
---@param wants table<integer, boolean>
local function settle(layouts, plan, wants)
  local layers, disputed, moves = {}, {}, {}
  for index, node in ipairs(layouts.nodes) do
    local layer = { node = node }
    for _, v in ipairs(wants[index] ~= nil and node.operation.time and nodes.all_views(node) or {}) do
      if layouts.turns[v.storage] then
        layer[#layer + 1] = region_of(layouts, v.storage)
        disputed[layer[#layer]] = disputed[layer[#layer]] or not wants[index] or nil
      end
    end
    layers[#layers + 1] = layer[1] and layer or nil
  end
  for _, layer in ipairs(layers) do
    local both = {}
    for _, region in ipairs(layer) do
      both[region], moves[#moves + 1] = disputed[region], disputed[region] and { [region] = true }
    end
    moves[#moves + 1] = next(both) and both or nil
  end
  flips(layouts, plan, disputed, layers)
  repeat
    local has_gained = false
    for _, move in ipairs(moves) do
      has_gained = flips(layouts, plan, move, layers) or has_gained
    end
  until not has_gained
end

---@param graph lunacl.Graph whose nodes are fused
---@param info lunacl.DeviceInfo
---@return lunacl.Graph
return function(graph, info)
  local plan, wants, users, pinned, is_wanted = new_plan(info), {}, {}, {}, false
  plan.fixed = graph.fixed or {}
  for index, node in ipairs(graph.nodes) do
    local operation = node.operation
    if operation.wants_channels_last then
      wants[index] = operation.wants_channels_last(plan, node)
      is_wanted = is_wanted or wants[index] == true
    end
    for _, v in ipairs(nodes.all_views(node)) do
      users[v.storage] = users[v.storage] or {}
      table.insert(users[v.storage], index)
      if v.storage > 0 or wants[index] == nil and not operation.suits_any_order then
        pinned[v.storage] = false
      end
    end
  end
  if not is_wanted then
    return graph
  end
  for _, result in ipairs(graph.results) do
    pinned[result.storage] = false
  end
  local layouts
  repeat
    layouts = wished(graph, wants, users, pinned)
  until is_possible(layouts, pinned)
  settle(layouts, plan, wants)
  local list = {}
  for index, node in ipairs(layouts.nodes) do
    list[index] = laid_out(layouts, node)
  end
  return nodes.with(graph, { nodes = list })
end
