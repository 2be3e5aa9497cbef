--- What one tile needs of each node and each storage. Pure: no device is needed.
---
--- A pass makes some storages, its goals, from those that earlier passes have left whole in a home: on the device or on
--- the host. A tile goes backwards from a box of the goals, and so meets each reader of a storage before its writers.
local boxes = require "lunacl.plan.boxes"
local dtypes = require "lunacl.support.dtypes"
local frames = require "lunacl.compile.tiling.frames"
local view = require "lunacl.plan.view"

local regions = {}

---@alias lunacl.Home "device"|"host"

---@class lunacl.Pass
---@field graph lunacl.LoweredGraph
---@field goals integer[] storages
---@field homes table<integer, lunacl.Home> of those
---@field shape integer[] that its tiles part: of the first goal's frame, or of its terms
---@field units lunacl.Unit[] that the goals need, in order
---@field sources table<lunacl.Access, lunacl.Home> for the reads of what is whole before it
---@field reads table<integer, boolean> the storages of those

--- What the tiles of a goal part.
---@param stored lunacl.Stored
---@return integer[]
function regions.shape_of(stored)
  return stored.total and stored.total.shape or stored.frame.shape
end

---@param storages integer[]
---@param homes table<integer, lunacl.Home>
---@return integer[] # those that are not whole yet
function regions.pending(storages, homes)
  local list = {}
  for _, storage in ipairs(storages) do
    list[#list + 1] = not homes[storage] and storage or nil
  end
  return list
end

--- Puts storages in the order in which they are complete.
---@param storages integer[]
---@param stored table<integer, {last: integer}>
function regions.sort(storages, stored)
  table.sort(storages, function(a, b)
    return stored[a].last < stored[b].last or stored[a].last == stored[b].last and a > b
  end)
end

--- The pass for some goals.
---@param graph lunacl.LoweredGraph
---@param goals integer[]
---@param homes table<integer, lunacl.Home> of the storages that are whole
---@return lunacl.Pass
---@return boolean is_early whether it needs a total that is not there yet
function regions.pass(graph, goals, homes)
  local pass = { graph = graph, goals = goals, homes = {}, units = {}, sources = {}, reads = {} }
  local is_needed, backwards, is_early, last = {}, {}, false, 0
  for _, goal in ipairs(goals) do
    is_needed[goal], last = true, math.max(last, graph.stored[goal].last)
  end
  for index = last, 1, -1 do
    local unit, is_live = graph.units[index], false
    for _, access in ipairs(unit.writes) do
      is_live = is_live or is_needed[access.view.storage]
    end
    backwards[#backwards + 1] = is_live and unit or nil
    for _, access in ipairs(is_live and unit.reads or {}) do
      local storage = access.view.storage
      local stored = access.framed and graph.stored[storage]
      if not stored or homes[storage] and stored.last < index then
        pass.sources[access], pass.reads[storage] = stored and homes[storage] or "device", true
      else
        is_needed[storage], is_early = true, is_early or stored.total ~= nil
      end
    end
  end
  for i = #backwards, 1, -1 do
    pass.units[#pass.units + 1] = backwards[i]
  end
  pass.shape = goals[1] and regions.shape_of(graph.stored[goals[1]])
  return pass, is_early
end

--- The distinct elements of a box of a view, after an axis of 1, in the order of their strides.
---@class lunacl.Cut: lunacl.View
---@field axes integer[] of the view, for each of its own

--- A packed array that a tile has for itself: a box of a storage, or a copy of a view of one on the device.
---@class lunacl.Slot
---@field bytes integer
---@field storage integer that it is a part of
---@field box lunacl.Box? of that one's frame
---@field source lunacl.Cut? that it is a copy of
---@field from lunacl.Home? if it is filled before the tile runs
---@field to lunacl.Home? if it is emptied afterwards
---@field is_home boolean? whether it is all of a goal on the device, which then is written in place
---@field first integer the index of the first unit that uses it, as the next is of the last
---@field last integer

--- A box of one of a node's views. With no slot, it is read where it lies.
---@alias lunacl.Use {access: lunacl.Access, box: lunacl.Box, slot: lunacl.Slot?}

--- A node's share of a tile. Its elements are its uses.
---@class lunacl.Part
---@field [integer] lunacl.Use
---@field unit lunacl.Unit
---@field box lunacl.Box
---@field phases table<integer, integer>

---@class lunacl.Regions
---@field parts lunacl.Part[] from the last
---@field slots lunacl.Slot[]
---@field goals {storage: integer, box: lunacl.Box, slot: lunacl.Slot?}[] those that it has some of; a total has no slot

--- A tile's share of a goal. Axes are matched from the last, and the shares of all tiles part the goal exactly.
---@param tile lunacl.Box
---@param from integer[] the shape of the pass
---@param stored lunacl.Stored
---@return lunacl.Box?
local function share_of(tile, from, stored)
  local shape = regions.shape_of(stored)
  local box = boxes.whole(shape)
  for axis, run in ipairs(tile) do
    local own, first, after = axis + #shape - #from, run.first, run.first + run.count
    local extent = not (stored.frame.is_rigid and not stored.total) and shape[own] or 1
    if extent ~= from[axis] then
      first, after = first * extent // from[axis], after * extent // from[axis]
    end
    if after == first then
      return nil
    end
    box[own] = extent > 1 and { first = first, count = after - first } or box[own]
  end
  return box
end

--- The least box that holds both.
---@param a lunacl.Box?
---@param b lunacl.Box?
---@return lunacl.Box?
local function around(a, b)
  if not (a and b) then
    return a or b
  end
  local box = a
  for axis, run in ipairs(b) do
    local first = math.min(a[axis].first, run.first)
    local count = math.max(a[axis].first + a[axis].count, run.first + run.count) - first
    box = count > a[axis].count and boxes.with(box, axis, first, count) or box
  end
  return box
end

---@param v lunacl.View
---@param box lunacl.Box
---@return lunacl.Cut? # nil if the box has all the view's distinct elements
local function cut_of(v, box)
  local is_cut = false
  for axis, run in ipairs(box) do
    is_cut = is_cut or run.count < v.shape[axis] and v.strides[axis] ~= 0
  end
  if not is_cut or view.count(v) == 0 then
    return nil
  end
  local own = { storage = v.storage, dtype = v.dtype, offset = v.offset, shape = { 1 }, strides = { 1 }, axes = { 0 } }
  for axis, run in ipairs(box) do
    local stride, place = v.strides[axis], 2
    own.offset = own.offset + run.first * stride
    while own.strides[place] and math.abs(own.strides[place]) >= math.abs(stride) do
      place = place + 1
    end
    if run.count > 1 and stride ~= 0 then
      table.insert(own.shape, place, run.count)
      table.insert(own.strides, place, stride)
      table.insert(own.axes, place, axis)
    end
  end
  return own
end

--- A tile whose regions are being worked out.
---@class lunacl.Tracing: lunacl.Regions
---@field pass lunacl.Pass
---@field needs table<integer, lunacl.Box[]> by storage, what the nodes after this one read
---@field known table<integer|string, lunacl.Slot> by storage, or by what they are a copy of

---@param tracing lunacl.Tracing
---@param key integer|string
---@param storage integer
---@param index integer of the unit that uses it
---@return lunacl.Slot
local function slot_for(tracing, key, storage, index)
  local slot = tracing.known[key]
  if not slot then
    slot = { storage = storage, bytes = 0, first = index, last = index }
    tracing.known[key], tracing.slots[#tracing.slots + 1] = slot, slot
  end
  slot.first = index
  return slot
end

---@param tracing lunacl.Tracing
---@param storage integer
---@param box lunacl.Box
---@param index integer
---@return lunacl.Slot
local function need(tracing, storage, box, index)
  local slot, needs = slot_for(tracing, storage, storage, index), tracing.needs[storage] or {}
  slot.box, tracing.needs[storage], needs[#needs + 1] = around(slot.box, box), needs, box
  return slot
end

--- Boxes of a storage on the host go up as one, unless that is larger than both.
---@param tracing lunacl.Tracing
---@param storage integer
---@param box lunacl.Box
---@param index integer
---@return lunacl.Slot
local function upload(tracing, storage, box, index)
  for number = 1, math.maxinteger do
    local slot = slot_for(tracing, storage .. " " .. number, storage, index)
    local both = around(slot.box, box) --[[@as lunacl.Box]]
    if not slot.box or boxes.count(both) <= boxes.count(slot.box) + boxes.count(box) then
      slot.box, slot.from = both, "host"
      return slot
    end
  end ---@diagnostic disable-line: missing-return
end

--- Adds a part's uses of its operands, and their phases.
---@param tracing lunacl.Tracing
---@param part lunacl.Part
local function add_reads(tracing, part)
  local unit = part.unit
  for _, access in ipairs(unit.reads) do
    local v, box, home = access.view, { table.unpack(access.whole) }, tracing.pass.sources[access]
    for axis, reach in pairs(unit.reaches) do
      local run = part.box[axis]
      if reach.run and access.place == 1 then
        local first, count, phase = reach.run(run.first, run.count)
        part.phases[axis], run = reach.is_placed and run.first or phase, { first = first, count = count }
      end
      if reach[access.place] then
        box[reach[access.place]] = run
      end
    end
    local use, cut = { access = access, box = box }, home == "device" and cut_of(v, box)
    if cut then
      use.slot = slot_for(tracing, view.key(cut) .. table.concat(cut.axes, " ", 2), v.storage, unit.index)
      use.slot.source, use.slot.from = cut, home
    elseif home ~= "device" then
      use.slot = (home and upload or need)(tracing, v.storage, frames.locate(access.framed, box), unit.index)
    end
    part[#part + 1] = use
  end
end

--- The box of a unit's outputs that the nodes after it need, if they need any.
---@param tracing lunacl.Tracing
---@param unit lunacl.Unit
---@return lunacl.Box?
local function needed_of(tracing, unit)
  local box
  for _, access in ipairs(unit.writes) do
    for _, wanted in ipairs(access.framed and tracing.needs[access.view.storage] or {}) do
      box = around(box, frames.cover(access.framed, wanted))
    end
  end
  if not box then
    return nil
  end
  for axis, extent in ipairs(unit.shape) do
    if box[axis].count < extent and not unit.reaches[axis] then
      box[axis] = { first = 0, count = extent }
    end
  end
  return box
end

---@param pass lunacl.Pass
---@param tile lunacl.Box of its shape
---@return lunacl.Regions
function regions.of(pass, tile)
  local tracing, terms_of = { pass = pass, parts = {}, slots = {}, goals = {}, needs = {}, known = {} }, {}
  local stored = pass.graph.stored
  for _, storage in ipairs(pass.goals) do
    local box, total = share_of(tile, pass.shape, stored[storage]), stored[storage].total
    local slot = box and not total and need(tracing, storage, box, math.maxinteger) or nil
    tracing.goals[#tracing.goals + 1], terms_of[total or 0] = box and { storage = storage, box = box, slot = slot }, box
    if slot then
      slot.to = pass.homes[storage]
      slot.is_home = slot.to == "device" and boxes.count(box --[[@as lunacl.Box]]) == stored[storage].frame.count
    end
  end
  for i = #pass.units, 1, -1 do
    local unit = pass.units[i]
    local box = terms_of[unit] or not unit.is_total and needed_of(tracing, unit)
    if box then
      local part = { unit = unit, box = box, phases = {} }
      for _, access in ipairs(unit.is_total and {} or unit.writes) do
        local slot = slot_for(tracing, access.view.storage, access.view.storage, unit.index)
        slot.box = around(slot.box, frames.locate(access.framed, box))
        part[#part + 1] = { access = access, box = box, slot = slot }
      end
      add_reads(tracing, part)
      tracing.parts[#tracing.parts + 1] = part
    end
  end
  for _, slot in ipairs(tracing.slots) do
    slot.bytes = slot.source and view.bytes(slot.source)
      or boxes.count(slot.box) * dtypes.of[stored[slot.storage].frame.dtype].size
  end
  return tracing
end

return regions
