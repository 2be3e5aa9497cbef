--- The pass that lays a job's own arrays out with their channels last, where layers are quickest so. Pure: no device
--- is needed.
---
--- A storage is turned: [images, channels, pixels] becomes [images, pixels, channels], and each of its views gets the
--- strides for that. No node is added, and no storage grows. The layers say what they want, and that spreads through
--- the nodes between them, so that each of those goes through all its arrays in one order.
local dtypes = require "lunacl.support.dtypes"
local epilogue = require "lunacl.linalg.epilogue"
local nodes = require "lunacl.plan.nodes"
local shapes = require "lunacl.support.shapes"
local view = require "lunacl.plan.view"

---@class lunacl.Turn
---@field images integer
---@field channels integer
---@field pixels integer
---@field size integer bytes of an element

--- The turn that makes some axes of a view the innermost, or false if they are so, or none does.
---@param v lunacl.View
---@param mask integer with bit `axis` set for each
---@param bytes integer of its storage
---@return lunacl.Turn|false|nil # nil if the view does not move along them
local function turn_for(v, mask, bytes)
  local size, pixels, span = dtypes.of[v.dtype].size, math.maxinteger, 0
  for axis, stride in ipairs(v.strides) do
    if mask >> axis & 1 == 1 and stride ~= 0 and v.shape[axis] > 1 then
      pixels, span = math.min(pixels, math.abs(stride)), math.max(span, math.abs(stride) * v.shape[axis])
    end
  end
  if span == 0 then
    return nil
  end
  local image = bytes // size
  for axis, stride in ipairs(v.strides) do
    image = v.shape[axis] > 1 and math.abs(stride) >= span and math.min(image, math.abs(stride)) or image
  end
  local divides = pixels > 1 and image % pixels == 0 and bytes % (image * size) == 0
  return divides and { images = bytes // (image * size), channels = image // pixels, pixels = pixels, size = size }
end

--- The view once its storage is turned, or nil if no strides give that.
---@param v lunacl.View
---@param turn lunacl.Turn
---@return lunacl.View?
local function turned(v, turn)
  if view.count(v) == 0 then
    return v
  end
  local target = view.permuted(view.whole(v.storage, v.dtype, { turn.images, turn.pixels, turn.channels }), { 1, 3, 2 })
  return dtypes.of[v.dtype].size == turn.size and view.through(v, target) or nil
end

--- A node's operands that are views, and then its outputs.
---@param node lunacl.Node
---@return lunacl.View[]
local function views_of(node)
  local list = {}
  for _, v in nodes.views(node) do
    list[#list + 1] = v
  end
  return table.move(node.outputs, 1, #node.outputs, #list + 1, list)
end

--- The node with two axes for each that runs on from a storage's pixels to its channels, or from those to its images.
---@param node lunacl.Node
---@param storage integer
---@param turn lunacl.Turn
---@return lunacl.Node
local function parted(node, storage, turn)
  local split = not node.operation.together and node.operation.split
  for _, v in ipairs(split and views_of(node) or {}) do
    for axis, extent in ipairs(v.storage == storage and #v.shape < shapes.MOST_DIMENSIONS and v.shape or {}) do
      for _, edge in ipairs { turn.pixels, turn.pixels * turn.channels } do
        local stride = math.abs(v.strides[axis])
        local inner = stride > 0 and edge % stride == 0 and edge // stride or 1
        if inner > 1 and inner < extent and extent % inner == 0 then
          return parted((split --[[@as function]])(node, axis, inner), storage, turn)
        end
      end
    end
  end
  return node
end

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

--- The mask of a view's axes that run over its storage's channels.
---@param v lunacl.View
---@param turn lunacl.Turn
---@return integer
local function channels_of(v, turn)
  local mask = 0
  for axis, stride in ipairs(v.strides) do
    local place = math.abs(stride) // turn.pixels
    mask = mask | (v.shape[axis] > 1 and place >= 1 and place < turn.channels and 1 << axis or 0)
  end
  return mask
end

--- Chooses the turns. A layer that wants its channels last comes before one that does not, and both before the nodes
--- between them.
---@param graph lunacl.Graph
---@param wants table<integer, boolean> for each layer, by its index
---@param users table<integer, integer[]> the indices of each storage's nodes
---@param pinned table<integer, false> the storages that stay as they are
---@return table<integer, lunacl.Turn|false> turns
---@return lunacl.Node[] list with their axes parted for those
local function choose(graph, wants, users, pinned)
  local turns, list, queue = nodes.with(pinned, {}), table.move(graph.nodes, 1, #graph.nodes, 1, {}), {}
  local function wish(v, mask)
    if turns[v.storage] == nil and view.count(v) > 0 then
      turns[v.storage] = mask and turn_for(v, mask, graph.sizes[-v.storage])
      queue[#queue + 1] = turns[v.storage] and v.storage or nil
    end
  end
  for _, wanted in ipairs { true, false } do
    for index, node in ipairs(list) do
      if wants[index] == wanted then
        wish(node.operands[1], wanted and 1 << node.channel_axis)
        wish(node.outputs[1], wanted and 1 << node.channel_axis)
      end
    end
  end
  for _, storage in ipairs(queue) do
    local turn = turns[storage] --[[@as lunacl.Turn]]
    for _, index in ipairs(users[storage]) do
      local node = list[index]
      list[index] = node.operation.together and epilogue.aligned(node --[[@as lunacl.ProductNode]])
        or parted(node, storage, turn)
      local walked = walked_by(list[index])
      for _, v in ipairs(walked) do
        for _, other in ipairs(v.storage == storage and walked or {}) do
          wish(other, channels_of(v, turn))
        end
      end
    end
  end
  return turns, list
end

---@param graph lunacl.Graph whose nodes are fused
---@param info lunacl.DeviceInfo
---@return lunacl.Graph
return function(graph, info)
  local wants, users, pinned, is_wanted = {}, {}, {}, false
  for index, node in ipairs(graph.nodes) do
    local operation = node.operation
    if operation.wants_channels_last then
      wants[index] = operation.wants_channels_last(info, node, graph.fixed or {})
      is_wanted = is_wanted or wants[index]
    end
    for _, v in ipairs(views_of(node)) do
      users[v.storage] = users[v.storage] or {}
      table.insert(users[v.storage], index)
      if v.storage > 0 or wants[index] == nil and not operation.suits_any_order then
        pinned[v.storage] = false
      end
    end
  end
  for _, result in ipairs(graph.results) do
    pinned[result.storage] = false
  end
  while is_wanted do
    local turns, list = choose(graph, wants, users, pinned)
    local are_views = true
    for index, node in ipairs(list) do
      list[index] = nodes.with_views(node, function(v)
        local own = not turns[v.storage] and v or turned(v, turns[v.storage] --[[@as lunacl.Turn]])
        if not own then
          pinned[v.storage], are_views = false, false
        end
        return own or v
      end)
    end
    if are_views then
      return nodes.with(graph, { nodes = list })
    end
  end
  return graph
end
