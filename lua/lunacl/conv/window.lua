--- The variants of conv_window.cl, with an estimate of each one's time.
local ceil_div = require("lunacl.support.shapes").ceil_div
local problem = require "lunacl.conv.problem"
local tuning = require "lunacl.runtime.tuning"
local work_size = require "lunacl.runtime.work_size"

local span = problem.span

local window = {}

local LONGEST_CHUNK = 32

--- The taps of a chunk along one axis: the filter in equal parts that reach no further than a
--- work-item's registers do.
---@param taps integer
---@param dilation integer
---@return integer
local function chunk_of(taps, dilation)
  return ceil_div(taps, ceil_div(taps, ceil_div(LONGEST_CHUNK, dilation)))
end

---@param info lunacl.DeviceInfo
---@param p lunacl.ConvProblem
---@param team integer[]
---@param item integer[]
---@return lunacl.ConvVariant?
local function variant(info, p, team, item)
  local gx, gy, gz = table.unpack(team)
  local ix, iy, im = table.unpack(item)
  local cx, cy = chunk_of(p.filter_width, p.dilation_x), chunk_of(p.filter_height, p.dilation_y)
  local patch = span(gy * iy, p.stride_y, cy, p.dilation_y)
    * ceil_div(span(gx * ix, p.stride_x, cx, p.dilation_x), 4)
    * 4
  local taps = (p.separable and 1 or im * cy) * ceil_div(cx, 4) * 4 + (p.separable and cy + 3 or 0)
  local group, size = gx * gy * gz, p.real == "float64" and 8 or 4
  local local_bytes = gz * (patch + taps) * size
  if group > work_size.largest_group(info) or local_bytes > info.local_memory - 64 or im >= 2 * p.out_channels then
    return nil
  end

  ---@param q lunacl.ConvProblem
  local function groups(q)
    local tiles = ceil_div(q.out_width, gx * ix) * ceil_div(q.out_height, gy * iy)
    return ceil_div(ceil_div(q.out_channels, im) * tiles * q.images * q.groups, gz)
  end
  local chunks = p.in_channels * ceil_div(p.filter_width, cx) * ceil_div(p.filter_height, cy)
  local rows = span(iy, p.stride_y, cy, p.dilation_y)
  local products = p.separable and ix * (rows * cx + iy * cy) or ix * iy * im * cx * cy
  local tap_reads = (p.separable and rows or iy * im * cy) * ceil_div(cx, 4)
  local unit = tuning.of(info).conv
  local costs = unit.window
  local issue = chunks
      * (costs.product * products + costs.tap_read * tap_reads + costs.load * (patch + taps) / (gx * gy))
    + costs.store * ix * iy * im
  local load = ceil_div(groups(p), info.compute_units)
  local registers = group * (costs.base_registers + ix * iy * im + cx)
  local resident =
    math.max(1, math.min(unit.work_items // group, unit.registers // registers, unit.local_bytes // local_bytes))
  local latency = costs.fetch * chunks * (1 + ceil_div(patch, 12 * gx * gy))
  local by_rows = not p.separable and cx * cy > problem.LONGEST_SUM
  local additions = (p.separable or by_rows) and cy or cx * cy
  local carry = problem.carry_every(p, chunks * additions, math.max(1, 256 // additions))
  return {
    name = ("window %dx%dx%d/%dx%dx%d for %dx%d stride %d,%d dilation %d,%d%s"):format(
      gx,
      gy,
      gz,
      ix,
      iy,
      im,
      p.filter_height,
      p.filter_width,
      p.stride_y,
      p.stride_x,
      p.dilation_y,
      p.dilation_x,
      carry > 0 and " long" or ""
    ),
    file = "conv_window",
    defines = {
      GROUP_X = gx,
      GROUP_Y = gy,
      GROUP_Z = gz,
      ITEM_X = ix,
      ITEM_Y = iy,
      ITEM_M = im,
      CHUNK_X = cx,
      CHUNK_Y = cy,
      FILTER_HEIGHT = p.filter_height,
      FILTER_WIDTH = p.filter_width,
      STRIDE_Y = p.stride_y,
      STRIDE_X = p.stride_x,
      DILATION_Y = p.dilation_y,
      DILATION_X = p.dilation_x,
      BY_ROWS = by_rows,
      CARRY_EVERY = carry,
    },
    trial = {
      filter = { p.filter_height, p.filter_width },
      stride = { p.stride_y, p.stride_x },
      dilation = { p.dilation_y, p.dilation_x },
      depth = (carry + 1) * cx * cy,
      channels = im + 1,
    },
    group = group,
    groups = groups,
    cycles = math.sqrt((load * group / 128 * issue) ^ 2 + (1.0 * ceil_div(load, resident) * latency) ^ 2),
  }
end

---@param list lunacl.ConvVariant[]
---@param info lunacl.DeviceInfo
---@param p lunacl.ConvProblem
function window.add_candidates(list, info, p)
  if math.max(p.stride_x, p.stride_y) > 8 or math.max(p.filter_height, p.filter_width) > 1 << 20 then
    return
  end
  for _, tiling in ipairs(tuning.of(info).conv.window.tilings) do
    for _, item in ipairs(tiling.items) do
      list[#list + 1] = variant(info, p, tiling.team, item)
    end
  end
end

return window
