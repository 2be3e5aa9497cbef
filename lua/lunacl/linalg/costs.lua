--- Estimating a variant's time from counts of its work. bench/fit_costs.py fits the same formula to
--- measurements, and writes the tables in runtime/tuning/. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"

local costs = {}

--- What a launch does, apart from what that costs.
---@class lunacl.Work
---@field kind string its table of costs
---@field counts table<string, number> of each thing that one work-group does
---@field registers integer? of a work-item
---@field local_bytes integer? of a work-group

--- What the costs are multiplied by.
---@class lunacl.Load
---@field turns number work-groups that each compute unit issues
---@field rounds number of work-groups that are resident together, each of which waits on its own
---@field megabytes number read or written
---@field spilt number of them, beyond what the cache holds
---@field parts integer
---@field workspace number megabytes

---@param p lunacl.Problem
---@return number
local function megabytes_of(p)
  local extents, inputs, taps = problem.extents(p), p.images.count * 1.0 * p.inputs.count, p.inputs.count * 1.0
  for _, axis in ipairs(p.axes) do
    inputs, taps = inputs * axis.size, taps * axis.taps
  end
  local read = extents.stacks * (inputs + taps * extents.channels) * dtypes.of[p.input].size
  return (read + extents.outputs * dtypes.of[p.output].size) / 1e6
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param variant lunacl.Variant
---@return lunacl.Load
function costs.load(info, p, variant)
  local unit, work, extents = tuning.of(info).products, variant.work, problem.extents(p)
  local turns = ceil_div(variant.groups(p, variant.parts), info.compute_units)
  local resident = math.min(
    unit.work_items // variant.group,
    unit.registers // (variant.group * math.min(work.registers or 1, 255)),
    unit.local_bytes // ((work.local_bytes or 0) + 1024)
  )
  local megabytes = megabytes_of(p)
  return {
    turns = turns,
    rounds = ceil_div(turns, math.max(resident, 1)) * 128 / variant.group,
    megabytes = megabytes,
    spilt = math.max(0, megabytes - unit.cache_megabytes),
    parts = variant.parts,
    workspace = variant.parts > 1 and variant.parts * extents.outputs * 4e-6 or 0,
  }
end

--- Microseconds on the device that the costs were fitted to. Issuing, waiting and memory traffic overlap,
--- and so does the host with all of them.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param variant lunacl.Variant
---@return number
function costs.estimate(info, p, variant)
  local all, load = tuning.of(info).products.costs, costs.load(info, p, variant)
  local own, common = all[variant.work.kind], all.common
  local issue, wait = 0, 0
  for name, count in pairs(variant.work.counts) do
    issue, wait = issue + count * own[name][1], wait + count * own[name][2]
  end
  local memory = load.megabytes * common.megabyte + load.spilt * common.spilt
  local merge = load.parts > 1 and common.merge + load.parts * common.part + load.workspace * common.workspace or 0
  local device = common.start + merge + math.sqrt((load.turns * issue) ^ 2 + (load.rounds * wait) ^ 2 + memory ^ 2)
  local host = common.call + (load.parts > 1 and common.second_launch or 0)
  return (device ^ 6 + host ^ 6) ^ (1 / 6)
end

return costs
