--- How large the tiles of a pass are, and how long it then takes. Pure: no device is needed.
local boxes = require "lunacl.plan.boxes"
local ceil_div = require("lunacl.support.shapes").ceil_div
local families = require "lunacl.runtime.tuning.families"
local regions = require "lunacl.compile.tiling.regions"
local tile_key = require("lunacl.compile.tiling.tile_graphs").key
local watchdog = require "lunacl.runtime.watchdog"

local sizes = {}

--- Rough times in seconds, which only have to tell keeping an array from making it again: of a byte to or from the
--- host, of finding a run of those there, and of the Lua and the launch for one node of a tile.
local HOST_BYTE, HOST_RUN, NODE = 1 / 3e9, 2e-8, 40e-6

--- The share of a device's peak that a job reaches, and the clock of one that reports none.
local EFFICIENCY, LEAST_HERTZ = 0.5, 5e8

--- A product of float32 on tensor cores takes as long as so many in TF32.
local SPLIT_COST = 4

--- A long axis is cut no finer than this.
local SHORT_AXIS, LEAST_RUN = 64, 8

--- Corners are tried at both ends of so many of the last axes.
local CORNER_AXES = 3

--- Each slot starts at a multiple of this.
local ALIGNMENT = 256

--- Where tiles may start, if those with the same graph lie so many places apart: strides of 2, with one of 3 or 5.
local PERIODS = { 1, 2, 4, 8, 16, 32, 64, 3, 6, 12, 24, 48, 96, 128, 5, 10, 20, 40 }

---@param info lunacl.DeviceInfo
---@param operations number
---@param bytes number
---@return number seconds
local function time_of(info, operations, bytes)
  local family = families.of(info)
  local lanes = info.type == "cpu" and info.vector_width or family.lanes * math.max(family.tf32 / SPLIT_COST, 1)
  local cycles = math.max(info.clock_mhz * 1e6, LEAST_HERTZ)
  return watchdog.work(operations, bytes) / (EFFICIENCY * lanes * info.compute_units * cycles)
end

--- The time to copy some bytes to or from a home.
---@param info lunacl.DeviceInfo
---@param home lunacl.Home
---@param bytes number
---@return number
function sizes.moving(info, home, bytes)
  return home == "host" and bytes * HOST_BYTE or time_of(info, 0, 2 * bytes)
end

--- An estimate for tiles of one shape.
---@class lunacl.TileSizing
---@field shape integer[]
---@field bytes number that a tile holds at once, without the workspaces of its nodes
---@field largest integer bytes of one of its slots
---@field traffic integer its bytes to and from the host
---@field count integer of the tiles
---@field computing number seconds for them all, of their nodes
---@field time number and with their copies

--- The tile of a shape that lies in the middle, and so has a halo on every side.
---@param pass lunacl.Pass
---@param shape integer[]
---@return lunacl.Box
function sizes.middle(pass, shape)
  local box = {}
  for axis, count in ipairs(shape) do
    box[axis] = { first = (pass.shape[axis] - count) // 2, count = count }
  end
  return box
end

--- Into how many runs of neighbouring elements a box falls.
---@param box lunacl.Box
---@param shape integer[]
---@return integer
local function runs_of(box, shape)
  local cut = #box
  while cut > 1 and box[cut].count == shape[cut] do
    cut = cut - 1
  end
  return boxes.count { table.unpack(box, 1, cut - 1) }
end

--- The most bytes of the slots that are alive at once.
---@param found lunacl.Regions
---@return number
function sizes.peak(found)
  local made, ended, parts = {}, {}, found.parts
  for _, slot in ipairs(found.slots) do
    local bytes = slot.is_home and 0 or ceil_div(slot.bytes, ALIGNMENT) * 1.0 * ALIGNMENT
    local first = slot.from and 0 or slot.first
    made[first], ended[slot.last] = (made[first] or 0) + bytes, (ended[slot.last] or 0) + bytes
  end
  local live, peak = made[0] or 0, 0
  for i = #parts, 1, -1 do
    local index = parts[i].unit.index
    live = live + (made[index] or 0)
    peak, live = math.max(peak, live), live - (ended[index] or 0)
  end
  return peak
end

---@param pass lunacl.Pass
---@param shape integer[]
---@param info lunacl.DeviceInfo
---@return lunacl.TileSizing
function sizes.estimate(pass, shape, info)
  local found = regions.of(pass, sizes.middle(pass, shape))
  local sizing = { shape = shape, bytes = sizes.peak(found), largest = 0, traffic = 0, count = 1 }
  local share, operations, bytes, copies = 1, 0, 0, 0
  for axis, count in ipairs(shape) do
    share, sizing.count = share * pass.shape[axis] / count, sizing.count * ceil_div(pass.shape[axis], count)
  end
  for _, part in ipairs(found.parts) do
    local node = part.unit.node
    local each = node.operation.operations and node.operation.operations(node) or 1
    operations = operations + boxes.count(part.box) * 1.0 * each
    for _, use in ipairs(part) do
      bytes = bytes + (use.slot and math.min(use.slot.bytes, 8.0 * boxes.count(use.box)) or 0)
    end
  end
  for _, slot in ipairs(found.slots) do
    local home = not slot.is_home and (slot.from or slot.to)
    copies = copies + (home and sizes.moving(info, home, slot.bytes) or 0)
    if home == "host" then
      sizing.traffic = sizing.traffic + slot.bytes
      copies = copies + HOST_RUN * runs_of(slot.box, pass.graph.stored[slot.storage].frame.shape)
    end
    sizing.largest = math.max(sizing.largest, slot.bytes)
  end
  sizing.computing = share * time_of(info, operations, bytes) + sizing.count * (#found.parts + 1) * NODE
  sizing.time = sizing.computing + share * copies
  return sizing
end

---@param sizing lunacl.TileSizing
---@param room number
---@param info lunacl.DeviceInfo
---@return boolean
function sizes.fits(sizing, room, info)
  return sizing.bytes <= room and sizing.largest <= info.max_allocation
end

---@param shape integer[]
---@param axis integer
---@param count integer
---@return integer[]
local function changed(shape, axis, count)
  local own = { table.unpack(shape) }
  own[axis] = count
  return own
end

--- The tiles with one axis halved: that which saves the most bytes for its time. While the halos cover the whole
--- picture no cut saves any, and the longest axis goes first.
---@param pass lunacl.Pass
---@param sizing lunacl.TileSizing
---@param info lunacl.DeviceInfo
---@param merits table<integer, number> of the last try along each axis. A short axis is not tried while it lags.
---@return lunacl.TileSizing?
local function halved(pass, sizing, info, merits)
  local best, most = nil, -math.huge
  for axis = #sizing.shape, 1, -1 do
    local count, is_long = sizing.shape[axis], pass.shape[axis] > SHORT_AXIS
    local lags = count <= SHORT_AXIS and most > math.max(merits[axis] or most, 0)
    if count > (is_long and LEAST_RUN or 1) and not lags then
      local own = sizes.estimate(pass, changed(sizing.shape, axis, ceil_div(count, 2)), info)
      local gain = math.log((sizing.bytes + own.largest / 64 + 1) / (own.bytes + own.largest / 64 + 1))
      gain = math.max(gain, math.log(sizing.largest / math.max(own.largest, 1)) / 64)
      local merit = gain > 0.01 and gain / (math.max(math.log(own.time / sizing.time), 0) + 1e-3) or -1 / count
      merits[axis] = merit
      if merit >= most then
        best, most = own, merit
      end
    end
  end
  return best
end

--- The tiles with as few equal parts along an axis as fit, but more than half as many as they have.
---@param pass lunacl.Pass
---@param sizing lunacl.TileSizing
---@param axis integer
---@param room number
---@param info lunacl.DeviceInfo
---@return lunacl.TileSizing
local function widened(pass, sizing, axis, room, info)
  local extent = pass.shape[axis]
  local enough = ceil_div(extent, sizing.shape[axis])
  local too_few = enough // 2
  while enough > 1.04 * too_few + 1 or enough == too_few + 2 do
    local parts = (enough + too_few) // 2
    local own = sizes.estimate(pass, changed(sizing.shape, axis, ceil_div(extent, parts)), info)
    if sizes.fits(own, room, info) then
      sizing, enough = own, parts
    else
      too_few = parts
    end
  end
  return sizing
end

--- The quickest tiles that fit, or else the largest of those that need about the least.
---@param pass lunacl.Pass
---@param room number
---@param info lunacl.DeviceInfo
---@return lunacl.TileSizing
---@return lunacl.TileSizing whole for a single tile
function sizes.choose(pass, room, info)
  local whole = sizes.estimate(pass, pass.shape, info)
  local sizing, least, merits = whole, whole, {}
  while not sizes.fits(sizing, room, info) do
    local smaller = halved(pass, sizing, info, merits)
    if not smaller then
      return least, whole
    end
    sizing = smaller
    least = (sizing.bytes < 0.9 * least.bytes or least.largest > info.max_allocation) and sizing or least
  end
  local best = sizing
  for axis in ipairs(pass.shape) do
    local own = widened(pass, sizing, axis, room, info)
    best = own.time < best.time and own or best
  end
  return best, whole
end

--- The tile of one place at a corner that needs the most. Where a border wraps around, that can be much.
---@param pass lunacl.Pass
---@return lunacl.Regions
---@return number bytes
function sizes.worst_corner(pass)
  local rank, worst, most = #pass.shape, nil, -1
  for corner = 0, (1 << math.min(rank, CORNER_AXES)) - 1 do
    local tile = {}
    for axis, extent in ipairs(pass.shape) do
      tile[axis] = { first = (corner >> math.min(rank - axis, CORNER_AXES - 1) & 1) * (extent - 1), count = 1 }
    end
    local found = regions.of(pass, tile)
    local peak = sizes.peak(found)
    if peak > most then
      worst, most = found, peak
    end
  end
  return worst --[[@as lunacl.Regions]], most
end

--- The two halves of a tile that needs more than the others of its shape, or nil if it has one place.
---@param pass lunacl.Pass
---@param tile lunacl.Box
---@return lunacl.Box[]?
function sizes.halves(pass, tile)
  local best, least = nil, math.huge
  for axis, run in ipairs(tile) do
    local half = run.count // 2
    if half > 0 then
      local a, b = boxes.with(tile, axis, run.first, half), boxes.with(tile, axis, run.first + half, run.count - half)
      local bytes = sizes.peak(regions.of(pass, a)) + sizes.peak(regions.of(pass, b)) + 1 / half
      best, least = bytes < least and { a, b } or best, math.min(bytes, least)
    end
  end
  return best
end

--- How far apart along an axis tiles have the same graph, if that can be seen.
---@param pass lunacl.Pass
---@param shape integer[]
---@param axis integer
---@return integer?
local function period_of(pass, shape, axis)
  local tile = sizes.middle(pass, changed(shape, axis, 1))
  local key, first = tile_key(regions.of(pass, tile)), tile[axis].first
  for _, period in ipairs(PERIODS) do
    local is_same = period <= shape[axis] and first + 2 * period < pass.shape[axis]
    for turn = 1, 2 do
      is_same = is_same and key == tile_key(regions.of(pass, boxes.with(tile, axis, first + turn * period, 1)))
    end
    if is_same then
      return period
    end
  end
  return nil
end

--- About the same tiles, but so that they have the same graph unless they are at an edge.
---@param pass lunacl.Pass
---@param sizing lunacl.TileSizing that fits
---@param room number
---@param info lunacl.DeviceInfo
---@return lunacl.TileSizing
function sizes.evened(pass, sizing, room, info)
  for axis, count in ipairs(sizing.shape) do
    local extent, shape = pass.shape[axis], sizing.shape
    if count < extent then
      local grain = period_of(pass, shape, axis) or 1
      while grain % 16 ~= 0 and 32 * grain <= count do -- for vectors
        grain = 2 * grain
      end
      sizing = sizes.estimate(pass, changed(shape, axis, math.min(ceil_div(count, grain) * grain, extent)), info)
      if not sizes.fits(sizing, room, info) then
        local even = ceil_div(extent, ceil_div(extent, count // grain * grain))
        sizing = sizes.estimate(pass, changed(shape, axis, ceil_div(even, grain) * grain), info)
      end
    end
  end
  return sizing
end

return sizes
