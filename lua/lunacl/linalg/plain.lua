--- plain.cl, which can do any problem on any device: its variant, and its launches.
local ceil_div = require("lunacl.support.shapes").ceil_div
local problem = require "lunacl.linalg.problem"
local watchdog = require "lunacl.runtime.watchdog"
local work_size = require "lunacl.runtime.work_size"

local plain = {}

--- Of one product: some tens of instructions, and two loads.
local PRODUCT_WORK = watchdog.work(40, 8)

--- So many outputs have unfinished sums at a time, which is enough to fill a card.
local MOST_UNFINISHED = 1 << 16

--- Its parts follow one another, each in launches of its own.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return lunacl.ProductVariant
function plain.variant(info, p)
  local group, depth = work_size.group(info, 64), problem.extents(p).depth
  local parts = math.max(1, math.ceil(depth / watchdog.item_steps(info)))
  return {
    tiling = "plain",
    name = "",
    files = { "matmul/plain" },
    defines = { CARRY_EVERY = 0 },
    trial = {},
    group = group,
    parts = parts,
    groups = function(q)
      local extents = problem.extents(q)
      return ceil_div(extents.stacks * extents.channels * extents.pixels, group) * extents.phases
    end,
    work = { kind = "plain", counts = {} },
    group_work = PRODUCT_WORK * group * ceil_div(depth, parts),
    time = math.huge,
    remake = function(q)
      return plain.variant(info, q)
    end,
  }
end

--- The parts give the bits that one launch would. Their workspace is at most 1 MiB, and where there is no room for it,
--- it goes uncounted. So this kernel is always there to fall back on.
---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Problem
---@param job {parts: integer, part_depth: integer}
---@param groups integer
---@param arrays lunacl.ProductArrays
---@param add fun(kernel: integer, groups: integer, work: number, x: lunacl.View, y: lunacl.View, ...: integer)
function plain.add(plan, build, p, job, groups, arrays, add)
  local depth, group_work = problem.extents(p).depth, (build.variant --[[@as lunacl.ProductVariant]]).group_work
  if job.parts == 1 then
    return add(1, groups, groups * group_work, arrays.x, arrays.y, 0, 0, depth)
  end
  local batch = math.min(groups, MOST_UNFINISHED // build.group)
  local sums = plan:workspace(p.real, 2 * batch * build.group)
  plan.uncounted[sums.storage] = plan.room == 0
  for first = 0, groups - 1, batch do
    local count = math.min(batch, groups - first)
    for from = 0, depth - 1, job.part_depth do
      add(1, count, count * group_work, arrays.x, sums, first, from, math.min(from + job.part_depth, depth))
    end
    add(1, count, 0, sums, arrays.y, first, depth, depth)
  end
end

return plain
