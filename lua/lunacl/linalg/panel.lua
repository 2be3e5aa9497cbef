--- The variants of panel.cl, for a CPU.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local problem = require "lunacl.linalg.problem"
local tiling = require "lunacl.linalg.tiling"
local tuning = require "lunacl.runtime.tuning"

local panel = {}

--- The macros of vectors.cl.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table<string, any>
function panel.vector_defines(info, p)
  local size = dtypes.of[p.real].size
  local lanes = info.vector_width * 4 // size
  return { LANES = lanes >= 16 and 16 or lanes >= 8 and 8 or 4, MASK = size == 8 and "long" or "int" }
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function panel.settings(info, p)
  local list, tuned = {}, tuning.of(info).products
  for _, sums in ipairs(not p.border and (info.vector_width >= 16 and tuned.wide_panels or tuned.panels) or {}) do
    list[#list + 1] = { item = sums[1], vectors = sums[2] }
  end
  return list
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile table
---@return lunacl.ProductVariant
function panel.variant(info, p, tile)
  local tuned, defines, extents = tuning.of(info).products, panel.vector_defines(info, p), problem.extents(p)
  local pixels, depth = tile.vectors * defines.LANES, extents.depth
  local panel_depth = math.min(256, tuned.panel_bytes // (pixels * dtypes.of[p.real].size))
  local carry = problem.carry_every(p, math.min(depth, panel_depth) + depth // panel_depth, 2)
  local packs = dtypes.of[p.weight].is_half or p.phased or access.run(p, "w", 1) < depth
  defines.VECTORS, defines.ITEM_C, defines.MOST_CHANNELS = tile.vectors, tile.item, tuned.panel_channels
  defines.PANEL_DEPTH, defines.CARRY_EVERY, defines.PACKS = panel_depth, carry, packs

  -- Bands are as wide as they can be, while every core gets a few.
  ---@param q lunacl.Problem
  local function band(q)
    local channels, columns = q.channels.count, tiling.tiles(q, pixels, q.channels.count)
    local bands = ceil_div(channels, tuned.panel_channels)
    while bands * columns < 8 * info.compute_units and bands * columns % info.compute_units ~= 0 do
      bands = bands + 1
    end
    return ceil_div(ceil_div(channels, bands), tile.item) * tile.item
  end
  local channels, row = band(p), problem.axis(p, 1)
  local is_flat = (row.stride * row.x == 1 or row.stride * row.x == 2) and 3 * row.outputs >= defines.LANES
  return {
    tiling = ("panel %dx%dx%d"):format(tile.item, tile.vectors, defines.LANES),
    name = packs and " with packed weights" or "",
    files = { "matmul/vectors", "matmul/panel" },
    defines = defines,
    trial = { depth = (carry + 1) * panel_depth },
    group = 1,
    band = band,
    groups = function(q)
      return tiling.tiles(q, pixels, band(q))
    end,
    work = {
      kind = "panel",
      counts = {
        start = tile.vectors,
        [is_flat and "load" or "gather"] = depth * tile.vectors,
        product = depth * channels * tile.vectors,
        read = depth * channels / tile.item * (tile.item + tile.vectors),
        pack = packs and depth * channels or 0,
        store = channels * tile.vectors,
      },
    },
  }
end

return panel
