--- The variants of strips.cl, for a GPU.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"

local strips = {}

local GROUP = 128

--- The kernel holds a column of a strip's input in registers, and is slow with more channels than this.
local MOST_ROWS, MOST_CHANNELS = 32, 32

--- The axis of a strip's rows, and how many times there is one.
---@param p lunacl.Problem
---@return lunacl.FilterAxis
---@return integer
local function rows_of(p)
  if #p.axes == 1 then
    return problem.pointwise_axis(p.images), 1
  end
  return problem.axis(p, 2), problem.axis(p, 3).outputs * p.images.count
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function strips.settings(info, p)
  local is_small = p.channels.count <= MOST_CHANNELS or problem.extents(p).depth <= MOST_CHANNELS
  local applies = is_small and not p.border and problem.extents(p).depth // p.inputs.count <= problem.LONGEST_SUM
  local list = {}
  for _, tile in ipairs(applies and tuning.of(info).products.strips or {}) do
    list[#list + 1] = tile[1] < 2 * rows_of(p).outputs and tile[2] < 2 * p.channels.count and tile or nil
  end
  return list
end

---@param _ lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile integer[] rows and channels
---@return lunacl.ProductVariant?
function strips.variant(_, p, tile)
  local across, down, item, channels = problem.axis(p, 1), rows_of(p), tile[1], tile[2]
  local rows = problem.span(item, down.stride, down.taps, down.dilation)
  if rows > MOST_ROWS then
    return nil
  end
  local is_depthwise, is_strided = p.inputs.count == 1 and p.channels.count == 1, access.is_strided(p)
  local columns = p.inputs.count * problem.axis(p, 3).taps * across.taps
  -- Where neighbouring columns lie far apart, as with channels last, each of a warp's 32 loads takes its own turn.
  local depth, apart = problem.extents(p).depth, math.max(1, math.min(math.abs(across.x) / 2, 32))
  local carry = problem.carry_every(p, depth, problem.LONGEST_SUM // (depth // p.inputs.count))
  return {
    tiling = ("strips %dx%d"):format(item, channels),
    name = (" for %s%dx%d stride %d dilation %d%s"):format(
      is_depthwise and "depthwise " or "",
      down.taps,
      across.taps,
      down.stride,
      down.dilation,
      is_strided and " with strides" or ""
    ),
    files = { "conv/planes", "conv/strips" },
    defines = {
      ITEM_Y = item,
      ITEM_C = channels,
      TAPS_X = across.taps,
      TAPS_Y = down.taps,
      STRIDE_Y = down.stride,
      DILATION_Y = down.dilation,
      DEPTHWISE = is_depthwise,
      CHANGES_JOB = #p.axes == 1 or nil,
      STRIDED = is_strided,
      CARRY_EVERY = carry,
    },
    trial = {
      axes = p.axes,
      depth = carry * (depth // p.inputs.count),
      depthwise = is_depthwise,
      channels = channels + 1,
      strided = is_strided,
    },
    group = GROUP,
    groups = function(q)
      local own, times = rows_of(q)
      local items = problem.axis(q, 1).outputs * ceil_div(own.outputs, item) * times
      items = items * ceil_div(q.channels.count, channels) * q.groups.count
      return ceil_div(items, GROUP) * problem.extents(q).phases
    end,
    work = {
      kind = "strips",
      registers = 24 + item * channels * (carry > 0 and 2 or 1) + math.min(rows * across.taps, 48),
      counts = {
        start = p.phased and 2 or 1,
        column = is_depthwise and 0 or columns / across.taps,
        load = columns * rows * apart,
        scattered = columns * rows * (across.stride - 1 + math.max(0, 32 / across.outputs - 1) / 4),
        weight = columns * down.taps * channels,
        product = columns * down.taps * channels * item,
        store = item * channels,
      },
    },
  }
end

return strips
