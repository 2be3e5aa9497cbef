--- A problem as the `Job` of kernels/matmul/product.cl. Pure: no device is needed.
local BORDERS = require("lunacl.support.shapes").BORDERS
local access = require "lunacl.linalg.access"
local problem = require "lunacl.linalg.problem"

local BORDER_BITS = {}
for i, border in ipairs(BORDERS) do
  BORDER_BITS[border] = (i - 1) << 5
end

local REAL_FORMATS = { float32 = "f", float64 = "d", uint32 = "I4", uint64 = "I8" }
local NO_AXIS = problem.pointwise_axis(problem.loop(1))

--- How the work is dealt out. Each field is the job's own.
---@class lunacl.Schedule
---@field parts integer
---@field part_depth integer
---@field band integer

---@param p lunacl.Problem
---@param schedule lunacl.Schedule
---@param is_long boolean whether INDEX is long
---@return string
return function(p, schedule, is_long)
  local numbers, extents = {}, problem.extents(p)
  local function add(...)
    table.move({ ... }, 1, select("#", ...), #numbers + 1, numbers)
  end
  for _, name in ipairs(problem.LOOPS) do
    add(p[name].count, p[name].x, p[name].w, p[name].y, p[name].r)
  end
  for a = 1, 3 do
    local axis = p.axes[a] or NO_AXIS
    add(axis.size, axis.outputs, axis.taps, axis.stride, axis.dilation, axis.pad, problem.period(axis))
    add(axis.x, axis.w, axis.y, axis.r)
  end
  local options = (p.bias_step and 1 or 0)
    | (p.relu and 2 or 0)
    | (p.has_residual and 4 or 0)
    | (access.is_in_fours(p) and 8 or 0)
    | (access.range(p, "x") == 0 and 16 or 0)
    | (BORDER_BITS[p.border] or 0)
  add(p.w_start, p.bias_step or 0, options, extents.phases, extents.pixels)
  add(schedule.parts, schedule.part_depth, schedule.band)
  -- A step that is too large for an int is never taken, or INDEX would be long.
  for i, number in ipairs(is_long and {} or numbers) do
    numbers[i] = number & 0xFFFFFFFF
  end
  local format = "!8" .. (is_long and "i8" or "I4"):rep(#numbers) .. REAL_FORMATS[p.real]
  add(p.outside or 0)
  return format:pack(table.unpack(numbers))
end
