--- The variants of tiles.cl, for any GPU.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local extensions = require "lunacl.runtime.extensions"
local problem = require "lunacl.linalg.problem"
local tiling = require "lunacl.linalg.tiling"
local tuning = require "lunacl.runtime.tuning"
local with = require("lunacl.plan.nodes").with

local tiles = {}

local STEP = 16

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function tiles.settings(info, p)
  local list, has_pairs = {}, p.input == "float16" and extensions.has(info, "cl_khr_fp16")
  for _, tile in ipairs(not p.border and tuning.of(info).products.tiles or {}) do
    local channels, pixels, item_c, item_p = table.unpack(tile)
    local groups, steps = tiling.tiles(p, pixels, channels), ceil_div(problem.extents(p).depth, STEP)
    for _, parts in ipairs(tiling.parts(info, p, groups, steps)) do
      local own = { pixels = pixels, channels = channels, item_c = item_c, item_p = item_p, step = STEP, parts = parts }
      list[#list + 1] = own
      list[#list + 1] = has_pairs and with(own, { in_pairs = true }) or nil
    end
  end
  return list
end

--- tiling.cl's PIXELS, WEIGHTS and INPUT_RUN.
---@param p lunacl.Problem
---@return string
---@return string
---@return integer
local function fetching(p)
  local pixels, weights = tiling.pixels(p), tiling.weights(p, 4)
  local is_along = access.is_dense(p, "w", p.channels, 4)
  if pixels == "SINGLY" then
    pixels = select(2, access.run(p, "x", 4)) and "IN_RUNS" or access.has_dense_inputs(p, 4) and "DENSE" or pixels
  elseif access.has_dense_inputs(p, 4) then
    -- Long runs read whole lines of x. But weights that have their taps innermost would then lie far apart.
    local is_dense = access.is_dense(p, "w", p.inputs, 4)
    weights = is_along and "ALONG" or is_dense and "IN_RUNS" or weights == "ACROSS" and weights or "SINGLY"
    return pixels, weights, (is_along or is_dense) and p.inputs.count % 16 == 0 and 16 or 4
  end
  return pixels, is_along and "ALONG" or weights, 1
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile table
---@return lunacl.ProductVariant?
function tiles.variant(info, p, tile)
  local item, size = tile.item_c * tile.item_p, dtypes.of[p.real].size
  local group, pixels, weights, run = tile.channels * tile.pixels // item, fetching(p)
  local in_pairs = tile.in_pairs == true
  local sides = 2 * STEP * (tile.channels + tile.pixels + 8) // (in_pairs and 2 or 1)
  local sums = 4 * tile.channels * (tile.pixels // tile.item_p + 1)
  local local_bytes = math.max(sides, sums) * size + (access.is_pointwise(p) and 64 or 40 * group)
  if local_bytes > info.local_memory or size > 4 and item > 32 then
    return nil
  end
  local variant, steps = tiling.variant(p, tile, pixels, weights, run)
  local carry = problem.carry_every(p, steps * STEP, 256 // STEP)
  variant.tiling = ("tiles %dx%d/%dx%d"):format(tile.channels, tile.pixels, tile.item_c, tile.item_p)
  if in_pairs then
    variant.tiling, variant.extension, variant.trial.is_faint = variant.tiling .. " in pairs", "cl_khr_fp16", true
  end
  variant.files, variant.group = { "matmul/parts", "matmul/tiling", "matmul/tiles" }, group
  local defines, work = variant.defines, variant.work
  defines.ITEM_C, defines.ITEM_P, defines.IN_PAIRS, defines.CARRY_EVERY = tile.item_c, tile.item_p, in_pairs, carry
  defines.COMPENSATES = carry > 0 and problem.carry_every(p, carry * STEP + ceil_div(steps, carry) - 1, 1) > 0
  variant.trial.depth = STEP * (carry + 3)
  work.kind, work.local_bytes = "tiles", local_bytes
  work.registers = tuning.of(info).products.item_registers[item]
  work.counts.reads = work.counts.product * (tile.item_c + tile.item_p) / item / (in_pairs and 2 or 1)
  return variant
end

return tiles
