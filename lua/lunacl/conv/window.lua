--- The variants of window.cl, for a GPU.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local planes = require "lunacl.conv.planes"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"

local span = problem.span

local window = {}

local LONGEST_CHUNK = 32

--- With more channels than this on both sides, a matrix product is faster.
local MOST_CHANNELS = 16

--- The taps of a chunk along one axis: the filter in equal parts that reach no further than a
--- work-item's registers do.
---@param axis lunacl.FilterAxis
---@return integer
local function chunk_of(axis)
  return ceil_div(axis.taps, ceil_div(axis.taps, ceil_div(LONGEST_CHUNK, axis.dilation)))
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function window.settings(info, p)
  local across, down, list = p.axes[1], problem.axis(p, 2), {}
  local applies = planes.suit(p) and math.min(p.inputs.count, p.channels.count) <= MOST_CHANNELS
  applies = applies and math.max(across.stride, down.stride) <= 8 and math.max(across.taps, down.taps) <= 1 << 20
  for _, tiling in ipairs(applies and tuning.of(info).products.windows or {}) do
    for _, item in ipairs(tiling.items) do
      list[#list + 1] = { team = tiling.team, item = item }
    end
  end
  return list
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile table
---@return lunacl.ProductVariant?
function window.variant(info, p, tile)
  local across, down = p.axes[1], problem.axis(p, 2)
  local gx, gy, gz = table.unpack(tile.team)
  local ix, iy, im = table.unpack(tile.item)
  local cx, cy = chunk_of(across), chunk_of(down)
  local patch = span(gy * iy, down.stride, cy, down.dilation)
    * ceil_div(span(gx * ix, across.stride, cx, across.dilation), 4)
    * 4
  local taps = (p.separable and 1 or im * cy) * ceil_div(cx, 4) * 4 + (p.separable and cy + 3 or 0)
  local local_bytes = gz * (patch + taps) * dtypes.of[p.real].size
  if local_bytes > info.local_memory - 64 or im >= 2 * p.channels.count then
    return nil
  end

  local chunks = planes.inputs(p) * ceil_div(across.taps, cx) * ceil_div(down.taps, cy)
  local rows = span(iy, down.stride, cy, down.dilation)
  local by_rows = not p.separable and cx * cy > problem.LONGEST_SUM
  local additions = (p.separable or by_rows) and cy or cx * cy
  local carry, is_strided =
    problem.carry_every(p, chunks * additions, math.max(1, 256 // additions)), access.is_strided(p)
  local defines = {
    GROUP_X = gx,
    GROUP_Y = gy,
    GROUP_Z = gz,
    ITEM_X = ix,
    ITEM_Y = iy,
    ITEM_M = im,
    CHUNK_X = cx,
    CHUNK_Y = cy,
    BY_ROWS = by_rows,
    STRIDED = is_strided,
    CARRY_EVERY = carry,
  }
  local name = planes.fix_filter(defines, p) .. (is_strided and " with strides" or "")
  return {
    tiling = ("window %dx%dx%d/%dx%dx%d"):format(gx, gy, gz, ix, iy, im),
    name = name,
    files = { "conv/planes", "conv/window" },
    defines = defines,
    trial = { axes = p.axes, depth = (carry + 1) * cx * cy, channels = im + 1, strided = is_strided },
    group = gx * gy * gz,
    groups = function(q)
      local tiles = ceil_div(q.axes[1].outputs, gx * ix) * ceil_div(problem.axis(q, 2).outputs, gy * iy)
      return ceil_div(ceil_div(q.channels.count, im) * tiles * planes.outputs(q), gz)
    end,
    work = {
      kind = "window",
      registers = 40 + ix * iy * im + cx,
      local_bytes = local_bytes,
      counts = {
        start = 1,
        burst = chunks * (1 + ceil_div(patch, 12 * gx * gy)),
        load = chunks * (patch + taps) / (gx * gy),
        read = chunks * rows * ceil_div(span(ix, across.stride, cx, across.dilation), 4) * across.stride,
        tap_read = chunks * (p.separable and rows or iy * im * cy) * ceil_div(cx, 4),
        product = chunks * (p.separable and ix * (rows * cx + iy * cy) or ix * iy * im * cx * cy),
        [across.outputs % 4 == 0 and "store_fours" or "store_singly"] = ix * iy * im,
      },
    },
  }
end

return window
