--- The variants of tiles.cl, for any GPU.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local problem = require "lunacl.linalg.problem"
local tiling = require "lunacl.linalg.tiling"
local tuning = require "lunacl.runtime.tuning"

local STEP = 16

local tiles = {}

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function tiles.settings(info, p)
  local list = {}
  for _, tile in ipairs(not p.border and tuning.of(info).products.tiles or {}) do
    local channels, pixels, item = table.unpack(tile)
    local groups, steps = tiling.tiles(p, pixels, channels), ceil_div(problem.extents(p).depth, STEP)
    for _, parts in ipairs(tiling.parts(info, p, groups, steps)) do
      list[#list + 1] = { pixels = pixels, channels = channels, item = item, step = STEP, parts = parts }
    end
  end
  return list
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile table
---@return lunacl.ProductVariant?
function tiles.variant(info, p, tile)
  local group, size = tile.channels // (8 * tile.item) * tile.pixels, dtypes.of[p.real].size
  local sides, sums = 2 * (20 * tile.channels + STEP * tile.pixels), tile.channels * (tile.pixels // 2 + 16)
  local local_bytes = math.max(sides, sums) * size + 40 * group
  if local_bytes > info.local_memory or tile.item * size > 32 then
    return nil
  end
  local variant, steps = tiling.variant(p, tile, tiling.pixels(p), tiling.weights(p, 4))
  local carry = problem.carry_every(p, steps * STEP, 16)
  variant.tiling = ("tiles %dx%d/%d"):format(tile.channels, tile.pixels, tile.item)
  variant.files, variant.group = { "matmul/parts", "matmul/tiling", "matmul/tiles" }, group
  variant.defines.ITEM_C, variant.defines.CARRY_EVERY = tile.item, carry
  variant.trial.depth = STEP * carry + 3 * STEP
  variant.work.kind, variant.work.local_bytes = "tiles", local_bytes
  variant.work.registers = tuning.of(info).products.item_registers[tile.item]
  variant.work.counts.reads = variant.work.counts.product / tile.item
  return variant
end

return tiles
