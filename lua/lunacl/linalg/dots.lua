--- The variants of dots.cl, for a GPU.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local extensions = require "lunacl.runtime.extensions"
local problem = require "lunacl.linalg.problem"
local tiling = require "lunacl.linalg.tiling"
local tuning = require "lunacl.runtime.tuning"

local dots = {}

--- With more channels and more pixels than this, a kernel that shares its operands is faster.
local MOST_SHARERS = 8

--- As in dots.cl.
---@param item integer
---@return integer
local function in_flight(item)
  return item > 4 and 2 or 8
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function dots.settings(info, p)
  local list, extents = {}, problem.extents(p)
  local applies = not p.border and math.min(extents.channels, extents.pixels) <= MOST_SHARERS and extents.depth >= 32
  for _, tile in ipairs(applies and tuning.of(info).products.dots or {}) do
    local item, group = table.unpack(tile)
    local steps, shuffles = ceil_div(extents.depth, group * in_flight(item)), extensions.shuffles(info, group)
    local splits = item < 2 * extents.pixels and tiling.parts(info, p, tiling.tiles(p, item, 1), steps)
    for _, parts in ipairs(splits or {}) do
      list[#list + 1] = shuffles and { item = item, group = group, parts = parts, shuffles = shuffles }
      list[#list + 1] = { item = item, group = group, parts = parts }
    end
  end
  return list
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile table
---@return lunacl.ProductVariant?
function dots.variant(info, p, tile)
  local step, local_bytes = tile.group * in_flight(tile.item), 8 * tile.item * tile.group
  if local_bytes > info.local_memory - 64 then
    return nil
  end
  local steps = ceil_div(ceil_div(problem.extents(p).depth, step), tile.parts)
  local carry, depths = problem.carry_every(p, steps * in_flight(tile.item) + 64, 16), steps * step / 128
  local first = p.axes[1].taps > 1 and p.axes[1] or p.inputs
  local far = (math.abs(first.x) > 8 and tile.item or 0) + (access.shortest_step(p, "w") > 8 and 1 or 0)
  return {
    tiling = ("dots %d/%d"):format(tile.item, tile.group) .. (tile.shuffles and " with shuffles" or ""),
    extension = tile.shuffles,
    name = "",
    files = { "common/shuffles", "matmul/parts", "matmul/dots" },
    defines = { ITEM_P = tile.item, SHUFFLES = tile.shuffles or 0, CARRY_EVERY = carry },
    trial = { depth = (carry + 1) * step, channels = 2, is_small = true },
    group = tile.group,
    parts = tile.parts,
    step = step,
    groups = function(q, parts)
      return tiling.tiles(q, tile.item, 1) * parts
    end,
    work = {
      kind = "dots",
      registers = 40 + 6 * tile.item,
      local_bytes = local_bytes // 2,
      counts = {
        start = tile.group / 128,
        barrier = tile.shuffles and 1 or 2,
        window = tile.item * tile.group / 128,
        step = steps * tile.group / 128,
        depth = depths,
        product = depths * tile.item,
        scattered = depths * far,
      },
    },
  }
end

return dots
