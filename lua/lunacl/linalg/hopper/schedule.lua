--- How one build of hopper.cl goes through a problem: its tiles, its work-groups and its rings.
--- Pure: no device is needed.
local axes = require "lunacl.linalg.hopper.axes"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"

local schedules = {}

--- Of Hopper's 227 KiB of local memory the driver takes a byte, and the swizzle's alignment the rest of that KiB.
schedules.ROOM = 226 * 1024

--- What a build is made for.
---@class lunacl.HopperTile
---@field channels integer
---@field pixels integer
---@field slices integer
---@field spans integer
---@field planes integer of the weights: 2 for split floats
---@field is_turned boolean?

---@class lunacl.HopperSchedule
---@field axes lunacl.BoxAxis[]
---@field box lunacl.PixelBox
---@field band integer
---@field tiles integer
---@field groups integer
---@field blocks integer of input channels
---@field steps integer of a tile
---@field keeps_weights boolean
---@field panel_row integer bytes
---@field bytes table<string, integer> of a slot of each ring
---@field slots table<string, integer>

--- There are barriers for 64 slots: these, one of biases, and a residual for each panel.
local MOST_SLOTS = { patches = 15, weights = 32, panels = 8 }
schedules.MOST_PANELS = MOST_SLOTS.panels

--- Tiles that run together should make about a square, of so many channels, so that they share most of their loads.
local BAND_CHANNELS = 2048

--- A work-group ends after so many slices, so that a launch can be cut. They take 10 ms or less.
local LONGEST_STAY = 1 << 15

--- Each ring starts where the swizzle does. The barriers come first, and take as much as one byte does.
---@param bytes integer
---@return integer
function schedules.swizzled(bytes)
  return bytes + 1023 & -1024
end

--- Adds slots while there is room: first those for four steps ahead, then for a tile's results, then for more of both.
---@param schedule lunacl.HopperSchedule
---@param panels integer of a tile
---@return boolean # whether even the fewest fit
local function share_room(schedule, panels)
  local bytes, keeps = schedule.bytes, schedule.keeps_weights
  local slots = { patches = 2, weights = keeps and schedule.steps or 2, biases = 1, panels = keeps and 2 or 1 }
  local room = schedules.ROOM - schedules.swizzled(1)
  for ring, count in pairs(slots) do
    room = room - schedules.swizzled(count * bytes[ring])
  end
  local function grow(ring, wanted)
    local more = math.min(wanted, MOST_SLOTS[ring]) - slots[ring]
    more = math.max(0, math.min(more, room // schedules.swizzled(bytes[ring])))
    slots[ring], room = slots[ring] + more, room - more * schedules.swizzled(bytes[ring])
  end
  for ahead = 3, 16 do
    grow("weights", keeps and 0 or ahead)
    grow("patches", ceil_div(ahead - 1, schedule.box.patch_taps) + 1)
    grow("panels", ahead < 4 and 2 or ahead < 6 and panels or 2 * panels)
  end
  grow("patches", 4)
  schedule.slots = slots
  return room >= 0
end

---@param across integer tiles of channels
---@param channels integer of one
---@return integer # a divisor of `across`
local function band_of(across, channels)
  for band = math.min(across, BAND_CHANNELS // channels), BAND_CHANNELS // channels // 4, -1 do
    if across % band == 0 then
      return band
    end
  end
  return across
end

---@type table<lunacl.Problem, {axes: lunacl.BoxAxis[]?, [integer]: lunacl.PixelBox}>
local known = setmetatable({}, { __mode = "k" })

--- Nil if the build cannot do the problem.
---@param units integer compute units
---@param p lunacl.Problem
---@param tile lunacl.HopperTile
---@return lunacl.HopperSchedule?
function schedules.of(units, p, tile)
  known[p] = known[p] or { axes = axes.of(p) }
  local list, size, row = known[p].axes, dtypes.of[p.input].size, 32 * tile.slices
  if not list then
    return nil
  end
  local box = known[p][tile.pixels] or axes.box(list, tile.pixels)
  known[p][tile.pixels] = box
  local across, blocks = ceil_div(p.channels.count, tile.channels), ceil_div(p.inputs.count * size, row * tile.spans)
  local steps = blocks * list[1].taps * list[2].taps * list[3].taps
  if box.count * across >= 1 << 30 or steps * tile.spans * tile.slices > LONGEST_STAY then
    return nil
  end

  local tiles, panel_row = math.floor(box.count * across), math.min(128, tile.channels * size & -(tile.channels * size))
  local schedule = { axes = list, box = box, tiles = tiles, blocks = blocks, steps = steps, panel_row = panel_row }
  schedule.band, schedule.bytes =
    band_of(across, tile.channels), {
      patches = tile.spans * schedules.swizzled(box.rows * row),
      weights = tile.spans * tile.planes * tile.channels * row,
      biases = 4 * tile.channels,
      panels = tile.pixels * panel_row,
    }
  -- A work-group's tiles have the same channels if the number of work-groups is a multiple of `across`.
  local panels, has_same = tile.channels * size // panel_row, schedule.band == across and not list[4].bias
  schedule.keeps_weights = has_same and tiles > units and units % across <= units // 32 and steps <= MOST_SLOTS.weights
  schedule.keeps_weights = schedule.keeps_weights and share_room(schedule, panels)
  local resident = units - (schedule.keeps_weights and units % across or 0)
  local stays = ceil_div(ceil_div(tiles, resident), ceil_div(LONGEST_STAY, (steps * tile.spans + 8) * tile.slices))
  schedule.groups = math.min(tiles, resident * stays)
  return (schedule.keeps_weights or share_room(schedule, panels)) and schedule or nil
end

return schedules
