--- The variants of thin.cl, for NVIDIA's cards from Ampere on.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local families = require "lunacl.runtime.tuning.families"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"

local thin = {}

--- As in thin.cl.
local GROUP, MOST_CHANNELS, MOST_TAPS = 128, 4, 3

--- Local memory for the weights comes in few sizes, so that layers share programs. It is taken from the cache.
local ROOMS = { 8 << 10, 32 << 10 }

local MMA_TYPES = { float16 = '"f16"', bfloat16 = '"bf16"' }

--- The bytes of local memory for a layer's weights, if the kernel takes it.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return integer?
local function room_for(info, p)
  local across, down = p.axes[1], problem.axis(p, 2)
  local applies = families.of(info).half > 0 and MMA_TYPES[p.input] and #p.axes <= 2 and not (p.phased or p.border)
  applies = applies and p.channels.count <= MOST_CHANNELS and math.max(across.taps, down.taps) <= MOST_TAPS
  applies = applies and across.stride * across.dilation * down.stride * down.dilation == 1
  for _, room in ipairs(applies and access.has_dense_inputs(p, 8) and ROOMS or {}) do
    if 2 * p.channels.count * p.inputs.count * across.taps * down.taps <= room then
      return room
    end
  end
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function thin.settings(info, p)
  local list, room = {}, room_for(info, p)
  for i, rows in ipairs(room and tuning.of(info).products.thin or {}) do
    list[i] = { rows = rows, room = room }
  end
  return list
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile {rows: integer, room: integer}
---@return lunacl.ProductVariant?
function thin.variant(info, p, tile)
  if not room_for(info, p) then
    return nil
  end
  local width, height, chunks = p.axes[1].taps, problem.axis(p, 2).taps, ceil_div(p.inputs.count, 32)
  return {
    tiling = "thin " .. tile.rows,
    name = (" for %dx%d"):format(height, width),
    files = { "conv/planes", "conv/thin_mma", "conv/thin" },
    defines = {
      ITEM_Y = tile.rows,
      FILTER_WIDTH = width,
      FILTER_HEIGHT = height,
      WEIGHT_ROOM = tile.room // 16,
      MMA_TYPE = MMA_TYPES[p.input],
      STRIDED = true,
      CARRY_EVERY = 0,
    },
    trial = { axes = p.axes, is_turned = true, counts = { inputs = 40, channels = MOST_CHANNELS - 1 } },
    group = GROUP,
    suits_channels_last = true,
    groups = function(q)
      local columns = (width > 1 and 56 or 64) * (q.axes[2] and 1 or tile.rows)
      local tiles = ceil_div(q.axes[1].outputs, columns) * ceil_div(problem.axis(q, 2).outputs, tile.rows)
      return tiles * q.images.count * q.groups.count
    end,
    work = {
      kind = "thin",
      registers = 128,
      local_bytes = tile.room,
      counts = {
        start = 1,
        weight = ceil_div(p.channels.count * p.inputs.count, GROUP) * width * height,
        load = chunks * (tile.rows + height - 1),
        product = chunks * tile.rows * height * ceil_div(width, 2),
        store = tile.rows,
      },
    },
  }
end

return thin
