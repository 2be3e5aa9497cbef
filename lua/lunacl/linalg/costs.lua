--- Estimating a variant's time from counts of its work. bench/fit_costs.py fits the same formula to
--- measurements, and writes the tables in runtime/tuning/. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local families = require "lunacl.runtime.tuning.families"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"
local watchdog = require "lunacl.runtime.watchdog"

local costs = {}

--- What a launch does, apart from what that costs.
---@class lunacl.Work
---@field kind string its table of costs
---@field counts table<string, number> of each thing that one work-group does
---@field tensor {unit: "tf32"|"half", products: number}? a work-group's multiply-adds on tensor cores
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
---@param variant lunacl.ProductVariant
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

--- The card that a GPU's costs were fitted to.
local FITTED = { mhz = 1980, family = families.HOPPER }

--- Microseconds for a compute unit to issue what one work-group does, and for the work-group to wait for it.
--- Tensor cores that gain less on float32 than the fitted card's take so much longer.
---@param info lunacl.DeviceInfo
---@param work lunacl.Work
---@return number issue
---@return number wait
local function group_time(info, work)
  local own, issue, wait = tuning.of(info).products.costs[work.kind], 0, 0
  for name, count in pairs(work.counts) do
    issue, wait = issue + count * own[name][1], wait + count * own[name][2]
  end
  local tensor, fitted = work.tensor, FITTED.family
  if tensor then
    local slower = 1 / families.of(info)[tensor.unit] - 1 / fitted[tensor.unit]
    issue = issue + slower * tensor.products / (fitted.lanes * FITTED.mhz)
  end
  return issue, wait
end

--- A product of 64-bit integers takes about so many instructions.
local LONG_PRODUCT = 8

--- The work of one work-group that has a compute unit to itself, as runtime/watchdog.lua counts it.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param variant lunacl.ProductVariant
---@return number
function costs.group_work(info, p, variant)
  if info.type == "cpu" then
    return 0
  end
  local family, issue, wait = families.of(info), group_time(info, variant.work)
  local slowness = p.real == "float64" and 1 / family.float64 or p.real == "uint64" and LONG_PRODUCT or 1
  local issuing = issue * slowness * watchdog.group_rate(FITTED.family)
  return FITTED.mhz * math.max(issuing, wait * 128 / variant.group * watchdog.group_rate(family))
end

--- Microseconds on the device that the costs were fitted to. Issuing, waiting and memory traffic overlap,
--- and so does the host with all of them.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param variant lunacl.ProductVariant
---@return number
function costs.estimate(info, p, variant)
  local common, load = tuning.of(info).products.costs.common, costs.load(info, p, variant)
  local issue, wait = group_time(info, variant.work)
  local memory = load.megabytes * common.megabyte + load.spilt * common.spilt
  local merge = load.parts > 1 and common.merge + load.parts * common.part + load.workspace * common.workspace or 0
  local device = common.start + merge + math.sqrt((load.turns * issue) ^ 2 + (load.rounds * wait) ^ 2 + memory ^ 2)
  local host = common.call + (load.parts > 1 and common.second_launch or 0)
  return (device ^ 6 + host ^ 6) ^ (1 / 6)
end

return costs
