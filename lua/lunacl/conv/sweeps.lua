--- The variants of sweeps.cl, for a CPU.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local planes = require "lunacl.conv.planes"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"
local vector_defines = require("lunacl.linalg.panel").vector_defines

local sweeps = {}

--- Each channel of a group reads the input anew, so a matrix product is faster for more.
local MOST_CHANNELS = 8

--- The kernel unrolls a strip's rows of input, and its products.
local MOST_ROWS, MOST_PRODUCTS = 32, 343

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function sweeps.settings(info, p)
  local applies = not (p.phased or p.border) and #p.axes <= 2 and p.axes[1].stride <= 2
  applies = applies and p.channels.count <= MOST_CHANNELS
  return applies and problem.extents(p).depth <= problem.LONGEST_SUM and tuning.of(info).products.sweeps or {}
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile integer[] rows, and how many times narrower than the processor's its vectors are
---@return lunacl.ProductVariant?
function sweeps.variant(info, p, tile)
  local across, down, defines = p.axes[1], problem.axis(p, 2), vector_defines(info, p)
  local item = #p.axes == 1 and 1 or tile[1]
  local rows, lanes = problem.span(item, down.stride, down.taps, down.dilation), defines.LANES // tile[2]
  local taps = across.taps * down.taps
  local is_small = rows <= MOST_ROWS and item * taps <= MOST_PRODUCTS and access.run(p, "w", 1) >= taps
  if not is_small or lanes < 4 or access.is_strided(p) or access.range(p, "x") < 0 then
    return nil
  end
  defines.LANES, defines.ITEM_Y, defines.STRIDED, defines.CARRY_EVERY = lanes, item, false, 0
  local name = planes.fix_filter(defines, p)

  ---@param q lunacl.Problem
  local function planes_of(q)
    return q.images.count * q.groups.count * q.channels.count
  end
  ---@param q lunacl.Problem
  local function band(q)
    return ceil_div(planes_of(q), 8 * info.compute_units)
  end
  local strips = band(p) * ceil_div(across.outputs, lanes) * ceil_div(down.outputs, item) / tile[2] ^ 0.5
  local columns = strips * p.inputs.count * across.taps
  return {
    tiling = ("sweeps %dx%d"):format(item, lanes),
    name = name,
    files = { "matmul/vectors", "conv/planes", "conv/sweeps" },
    defines = defines,
    trial = { axes = p.axes, channels = 2 },
    group = 1,
    band = band,
    groups = function(q)
      return ceil_div(planes_of(q), band(q))
    end,
    work = {
      kind = "sweeps",
      counts = {
        start = band(p),
        column = columns,
        load = columns * rows * across.stride,
        product = columns * item * down.taps,
        store = strips * item,
      },
    },
  }
end

return sweeps
