--- plain.cl, which can do any problem on any device: its variant, and its launches.
local ceil_div = require("lunacl.support.shapes").ceil_div
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local pieces = require "lunacl.runtime.pieces"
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
---@return lunacl.Variant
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

--- Room for unfinished sums. It is at most 1 MiB, and where the memory limit leaves no room it goes uncounted, so
--- that this kernel is always there to fall back on.
---@param make fun(): lunacl.Buffer
---@param device lunacl.Device
---@param dtype lunacl.Dtype
---@param count integer
---@return lunacl.Buffer
local function workspace(make, device, dtype, count)
  local fitted, sums = errors.if_memory_allows(make)
  return fitted and sums or core.scratch(device, dtype, count)
end

--- A variant's launches for one problem.
---@class lunacl.ProductRun: lunacl.Schedule
---@field job string
---@field groups integer
---@field group_work number
---@field maker lunacl.Maker
---@field is_apart boolean?

--- The parts give the bits that one launch would.
---@param built lunacl.Built
---@param p lunacl.Problem
---@param run lunacl.ProductRun
---@return lunacl.Launcher
function plain.launcher(built, p, run)
  local kernel, group, job, depth = built[1], built.group, run.job, problem.extents(p).depth
  local function launcher_of(groups, work)
    return pieces.launcher(kernel, groups, group, groups * work, run.is_apart)
  end
  if run.parts == 1 then
    local launch = launcher_of(run.groups, run.group_work)
    return function(x, w, y, bias, extra)
      launch(job, x, w, bias or w, extra or w, y, 0, 0, depth)
    end
  end

  local batch = math.min(run.groups, MOST_UNFINISHED // group)
  local count = 2 * batch * group
  local make = run.maker(p.real, count)
  return function(x, w, y, bias, extra)
    local sums <close> = workspace(make, kernel.device, p.real, count)
    for first = 0, run.groups - 1, batch do
      local groups = math.min(batch, run.groups - first)
      local add, finish = launcher_of(groups, run.group_work), launcher_of(groups, 0)
      for from = 0, depth - 1, run.part_depth do
        add(job, x, w, w, extra or w, sums, first, from, math.min(from + run.part_depth, depth))
      end
      finish(job, sums, w, bias or w, extra or w, y, first, depth, depth)
    end
  end
end

return plain
