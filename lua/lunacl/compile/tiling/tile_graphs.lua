--- The graph of one tile, and the key that it shares with every tile that has the same. Pure: no device is needed.
local boxes = require "lunacl.plan.boxes"
local frames = require "lunacl.compile.tiling.frames"
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local totals = require "lunacl.compile.tiling.totals"
local view = require "lunacl.plan.view"

local tile_graphs = {}

--- Visits the phases that are numbers of the call, in order.
---@param found lunacl.Regions
---@param visit fun(part: lunacl.Part, axis: integer)
local function each_placed(found, visit)
  for _, part in ipairs(found.parts) do
    for axis = 1, next(part.phases) and #part.box or 0 do
      if part.phases[axis] and part.unit.reaches[axis].is_placed then
        visit(part, axis)
      end
    end
  end
end

--- Adds those numbers to a list.
---@param found lunacl.Regions
---@param list any[]
---@param count integer of its values so far
---@return integer count
function tile_graphs.add_numbers(found, list, count)
  each_placed(found, function(part, axis)
    count, list[count + 1] = count + 1, part.phases[axis]
  end)
  return count
end

--- All that a tile's graph depends on, which does not include where the tile lies.
---@param found lunacl.Regions
---@return string
function tile_graphs.key(found)
  local words, numbers = {}, {}
  local function add(number, box)
    words[#words + 1] = number
    for _, run in ipairs(box) do
      words[#words + 1] = run.count
    end
  end
  for number, slot in ipairs(found.slots) do
    numbers[slot] = number
    add(slot.storage, slot.box or {})
  end
  for _, goal in ipairs(found.goals) do
    add(goal.storage, goal.box)
    for digit, run in ipairs(goal.slot and goal.box or {}) do
      words[#words + 1] = run.first - goal.slot.box[digit].first
    end
  end
  for _, part in ipairs(found.parts) do
    add(part.unit.index, part.box)
    for axis = 1, #part.box do
      words[#words + 1] = part.phases[axis] and not part.unit.reaches[axis].is_placed and part.phases[axis] or nil
    end
    for _, use in ipairs(part) do
      local slot = use.slot
      add(numbers[slot] or 0, slot and use.box or {})
      words[#words + 1] = slot and slot.box and frames.offset(use.access.framed, use.box, slot.box) or nil
    end
  end
  return table.concat(words, " ")
end

--- Its operands are those of the job, then the `homes`, and then its numbers.
---@class lunacl.TileGraph: lunacl.Graph
---@field homes integer[] the storages on the device that it uses where they lie
---@field inputs table<integer, lunacl.View> the packed array of each slot that is filled, by its number
---@field outputs lunacl.View[][] those for each goal: one, or the parts of a total; none if it is written in place

--- A tile's graph in the making.
---@class lunacl.TileBuilder
---@field graph lunacl.TileGraph
---@field positions table<integer, integer> of the homes
---@field packed table<lunacl.Slot, lunacl.View>
local Builder = {}
Builder.__index = Builder

---@param dtype lunacl.Dtype
---@param shape integer[]
---@return lunacl.View
function Builder:new(dtype, shape)
  return view.added(self.graph.sizes, dtype, shape)
end

--- The position of a storage that is whole on the device.
---@param storage integer
---@return integer
function Builder:position(storage)
  local graph = self.graph
  if storage < 0 and not self.positions[storage] then
    graph.operand_count, graph.homes[#graph.homes + 1] = graph.operand_count + 1, storage
    self.positions[storage] = graph.operand_count
  end
  return self.positions[storage] or storage
end

---@param use lunacl.Use
---@return lunacl.View
function Builder:view(use)
  local v, slot, shape = use.access.view, use.slot, boxes.shape(use.box)
  if view.count(v) == 0 then
    return self:new(v.dtype, shape)
  elseif not slot then
    return view.restrided(nodes.with(v, { storage = self:position(v.storage) }), v.offset, shape, v.strides)
  elseif slot.box then
    return frames.translated(use.access.framed, use.box, slot.box, self.packed[slot].storage)
  end
  local strides = {}
  for axis in ipairs(shape) do
    strides[axis] = 0
  end
  for place, axis in ipairs(slot.source.axes) do
    strides[axis] = self.packed[slot].strides[place]
  end
  return view.restrided(self.packed[slot], 0, shape, strides)
end

--- A part's node. One that cannot write to a view of its slot is followed by a copy.
---@param part lunacl.Part
---@return lunacl.Node node
---@return lunacl.Node[] copies
function Builder:node(part)
  local whole, copies = part.unit.node, {}
  local node = nodes.with(whole, { operands = { table.unpack(whole.operands) }, outputs = {} })
  for _, use in ipairs(part) do
    local v = self:view(use)
    if use.access.place then
      node.operands[use.access.place] = v
    elseif whole.operation.writes_any_view or view.is_contiguous(v) then
      table.insert(node.outputs, v)
    else
      table.insert(node.outputs, self:new(v.dtype, v.shape))
      copies[#copies + 1] = maps.copying(v, node.outputs[#node.outputs])
    end
  end
  return node, copies
end

--- The packed array with a tile's share of a goal. Its slot may hold more.
---@param goal table of its regions
---@return lunacl.View
function Builder:output(goal)
  local packed = self.packed[goal.slot]
  local own = packed
  for digit, run in ipairs(goal.box) do
    own = view.narrowed(own, digit, run.first - goal.slot.box[digit].first, run.count)
  end
  if view.count(own) < view.count(packed) then
    packed = self:new(own.dtype, own.shape)
    table.insert(self.graph.nodes, maps.copying(packed, own))
  end
  return packed
end

---@param pass lunacl.Pass
---@param found lunacl.Regions
---@param info lunacl.DeviceInfo
---@return lunacl.TileGraph
function tile_graphs.of(pass, found, info)
  local graph = { nodes = {}, sizes = {}, results = {}, homes = {}, inputs = {}, outputs = {}, is_repeatable = true }
  graph.operand_count, graph.fixed, graph.tile = pass.graph.operand_count, pass.graph.fixed, { given = {}, wanted = {} }
  local builder, stored = setmetatable({ graph = graph, positions = {}, packed = {} }, Builder), pass.graph.stored
  for number, slot in ipairs(found.slots) do
    local dtype = (slot.source or stored[slot.storage].frame).dtype
    local shape = slot.source and slot.source.shape or boxes.shape(slot.box)
    builder.packed[slot] = slot.is_home and view.whole(builder:position(slot.storage), dtype, shape)
      or builder:new(dtype, shape)
    if slot.from then
      graph.inputs[number], graph.tile.given[builder.packed[slot].storage] = builder.packed[slot], true
    end
  end
  local made, phases, partials = {}, {}, {}
  for _, part in ipairs(found.parts) do
    made[part], phases[part] = { builder:node(part) }, nodes.with(part.phases, {})
  end
  each_placed(found, function(part, axis)
    graph.operand_count = graph.operand_count + 1
    phases[part][axis] = { position = graph.operand_count, value = part.phases[axis] }
  end)
  for i = #found.parts, 1, -1 do
    local part = found.parts[i]
    local node, after = table.unpack(made[part])
    if part.unit.is_total then
      after, partials[part.unit] = totals.partial_nodes(node, info), {}
      for k, own in ipairs(after) do
        partials[part.unit][k] = builder:new(own.outputs[1].dtype, own.outputs[1].shape)
        own.outputs = { partials[part.unit][k] }
      end
    else
      local changes = node.operation.part and node.operation.part(node, phases[part])
      table.insert(graph.nodes, nodes.with(node, changes or {}))
    end
    table.move(after, 1, #after, #graph.nodes + 1, graph.nodes)
  end
  for i, goal in ipairs(found.goals) do
    graph.outputs[i] = partials[stored[goal.storage].total] or { not goal.slot.is_home and builder:output(goal) or nil }
    for _, v in ipairs(graph.outputs[i]) do
      graph.tile.wanted[v.storage] = true
    end
  end
  return graph
end

return tile_graphs
