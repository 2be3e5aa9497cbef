--- Choosing a kernel and its tiles from the problem and the device's limits. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local costs = require "lunacl.linalg.costs"
local problem = require "lunacl.linalg.problem"
local work_size = require "lunacl.runtime.work_size"

local plan = {}

--- One build of one kernel, and how it is launched. The build serves any size of the problem it was made for.
---@class lunacl.Variant
---@field tiling string its kernel and tile
---@field name string the rest of what `defines` says
---@field files string[] in kernels/; the last gives the kernel its name
---@field defines table<string, any>
---@field trial lunacl.Trial what its known-answer test must be like
---@field group integer work-items a group
---@field groups fun(p: lunacl.Problem, parts: integer): integer work-groups to launch
---@field band (fun(p: lunacl.Problem): integer)?
---@field parts integer that it splits the depth into
---@field step integer? of the depth, if it can split that
---@field local_memory integer? that it may have
---@field work lunacl.Work
---@field time number estimated
---@field remake fun(p: lunacl.Problem): lunacl.Variant? for another problem, with its sums in the same order

--- The variants of one kernel file. A setting is a tile, with its number of parts.
---@class lunacl.Family
---@field settings fun(info: lunacl.DeviceInfo, p: lunacl.Problem): table[]
---@field variant fun(info: lunacl.DeviceInfo, p: lunacl.Problem, setting: table): lunacl.Variant?

---@type lunacl.Family[]
local FAMILIES = {
  (require "lunacl.linalg.tensor"),
  (require "lunacl.linalg.tiles"),
  (require "lunacl.linalg.dots"),
  (require "lunacl.linalg.panel"),
}

--- The plain kernel strides over the outputs with at most this many work-groups.
local MOST_PLAIN_GROUPS = 1 << 20

---@param info lunacl.DeviceInfo
---@return lunacl.Variant
local function plain(info)
  local group = work_size.group(info, 64)
  return {
    tiling = "plain",
    name = "",
    files = { "matmul/plain" },
    defines = { CARRY_EVERY = 0 },
    trial = {},
    group = group,
    parts = 1,
    groups = function(p)
      local extents = problem.extents(p)
      local groups = ceil_div(extents.stacks * extents.channels * extents.pixels, group)
      return math.min(groups, ceil_div(MOST_PLAIN_GROUPS, extents.phases)) * extents.phases
    end,
    work = { kind = "plain", counts = {} },
    time = math.huge,
    remake = function()
      return plain(info)
    end,
  }
end

--- What tells a variant from the others of its problem.
---@param variant lunacl.Variant
---@return string
function plan.label(variant)
  return variant.parts > 1 and ("%s in %d parts"):format(variant.tiling, variant.parts) or variant.tiling
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param family lunacl.Family
---@param setting table
---@return lunacl.Variant?
local function make(info, p, family, setting)
  local variant = family.variant(info, p, setting)
  if not variant or variant.group > work_size.largest_group(info) then
    return nil
  end
  variant.parts = variant.parts or 1
  function variant.remake(q)
    return make(info, q, family, setting)
  end
  return variant
end

--- Every variant that can do a simplified problem on the device, from the quickest by estimate. The last
--- is the plain kernel, which can do any.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param factors table<string, number>? how much slower than its estimate each kind of tiling was found
---@return lunacl.Variant[]
function plan.candidates(info, p, factors)
  local list = {}
  for _, families in ipairs { FAMILIES, p.families } do
    for _, family in ipairs(families) do
      for _, setting in ipairs(family.settings(info, p)) do
        list[#list + 1] = make(info, p, family, setting)
      end
    end
  end
  for _, variant in ipairs(list) do
    variant.time = costs.estimate(info, p, variant) * (factors and factors[plan.kind(variant)] or 1)
  end
  table.sort(list, function(a, b)
    return a.time < b.time or (a.time == b.time and plan.label(a) < plan.label(b))
  end)
  list[#list + 1] = plain(info)
  return list
end

--- What variants of different problems have in common, if their estimates err alike.
---@param variant lunacl.Variant
---@return string
function plan.kind(variant)
  return ("%s: %s"):format(variant.work.kind, variant.tiling)
end

return plan
