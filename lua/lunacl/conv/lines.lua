--- The variants of lines.cl, for a CPU.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local planes = require "lunacl.conv.planes"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"
local vector_defines = require("lunacl.linalg.panel").vector_defines

local lines = {}

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function lines.settings(info, p)
  return planes.suit(p) and p.axes[1].stride <= 4 and tuning.of(info).products.lines or {}
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile integer[] vectors and rows
---@return lunacl.ProductVariant
function lines.variant(info, p, tile)
  local across, down, defines = p.axes[1], problem.axis(p, 2), vector_defines(info, p)
  local vectors, rows, columns = tile[1], tile[2], tile[1] * defines.LANES
  local row_sums = planes.inputs(p) * down.taps * ceil_div(across.taps, 256 // across.dilation + 1)
  defines.VECTORS, defines.ITEM_Y, defines.STRIDE_X, defines.STRIDED =
    vectors, rows, across.stride, access.is_strided(p)
  defines.CARRY_EVERY = problem.carry_every(p, math.min(across.taps, 257) + row_sums, 32)
  local own_rows = math.min(rows, down.outputs) * planes.inputs(p)
  -- A separable filter slides along each row that it loads once, also along those that only its windows reach.
  local loads = own_rows * down.stride + (p.separable and down.taps - 1 or 0)
  local like = { taps = 3, stride = 1, dilation = 1 }
  return {
    tiling = ("lines %dx%d"):format(vectors, defines.LANES),
    name = (" for stride %d%s"):format(across.stride, defines.STRIDED and " with strides" or ""),
    files = { "matmul/vectors", "conv/planes", "conv/lines" },
    defines = defines,
    trial = { axes = { { taps = 3, stride = across.stride, dilation = 1 }, like }, strided = defines.STRIDED },
    group = 1,
    groups = function(q)
      local tiles = ceil_div(q.axes[1].outputs, columns) * ceil_div(problem.axis(q, 2).outputs, rows)
      return tiles * planes.outputs(q) * q.channels.count
    end,
    work = {
      kind = "lines",
      counts = {
        start = 1,
        load = loads,
        -- What a line has beyond the image's edge is filled one element at a time.
        overhang = loads * (-across.outputs % columns) * across.stride / ceil_div(across.outputs, columns),
        tap_row = own_rows * down.taps * (vectors + 5),
        tap = (p.separable and loads or own_rows * down.taps) * across.taps * math.max(vectors * across.stride, 6),
      },
    },
  }
end

return lines
