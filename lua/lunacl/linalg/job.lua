--- A problem as the `Job` of kernels/matmul/product.cl. Pure: no device is needed.
local BORDERS = require("lunacl.support.shapes").BORDERS
local access = require "lunacl.linalg.access"
local problem = require "lunacl.linalg.problem"
local with = require("lunacl.plan.nodes").with

local BORDER_BITS = {}
for i, border in ipairs(BORDERS) do
  BORDER_BITS[border] = (i - 1) << 5
end

local NO_AXIS = problem.pointwise_axis(problem.loop(1))

---@param p lunacl.Problem
---@param job table with `parts`, `part_depth`, `band`, and an epilogue's `walk` and `start`; it gets the other fields
---@return table job
return function(p, job)
  local extents, axes = problem.extents(p), {}
  for a = 1, 3 do
    local period, inverse = problem.period(p.axes[a] or NO_AXIS)
    axes[a] = with(p.axes[a] or NO_AXIS, { period = period, inverse = inverse })
  end
  local walks_in_fours = not job.walk or (job.walk.extent[1] | job.start) % 4 == 0
  job.options = (p.bias_step and 1 or 0)
    | (p.relu and 2 or 0)
    | (p.has_residual and 4 or 0)
    | (walks_in_fours and access.is_in_fours(p) and 8 or 0)
    | (access.range(p, "x") == 0 and 16 or 0)
    | (BORDER_BITS[p.border] or 0)
    | (walks_in_fours and access.has_channels_in_fours(p) and 256 or 0)
  job.axes, job.bias_step, job.outside = axes, p.bias_step or 0, p.outside or 0
  job.phases, job.pixels = extents.phases, extents.pixels
  return with(p, job)
end
