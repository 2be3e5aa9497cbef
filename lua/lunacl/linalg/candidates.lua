--- Choosing a kernel and its tiles from the problem and the device's limits. Pure: no device is needed.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local costs = require "lunacl.linalg.costs"
local plain = require "lunacl.linalg.plain"
local problem = require "lunacl.linalg.problem"
local tiling = require "lunacl.linalg.tiling"
local tuning = require "lunacl.runtime.tuning"
local watchdog = require "lunacl.runtime.watchdog"
local with = require("lunacl.plan.nodes").with
local work_size = require "lunacl.runtime.work_size"

local candidates = {}

--- One build of one kernel, and how it is launched. The build serves any size of the problem it was made for.
---@class lunacl.ProductVariant
---@field tiling string its kernel and tile
---@field name string the rest of what `defines` says
---@field files string[] in kernels/; the last gives the kernel its name
---@field defines table<string, any>
---@field trial lunacl.ProductTrial what its known-answer test must be like
---@field group integer work-items a group
---@field groups fun(p: lunacl.Problem, parts: integer): integer work-groups to launch
---@field band (fun(p: lunacl.Problem): integer)?
---@field parts integer that it splits the depth into
---@field step integer? of the depth, if it can split that
---@field local_memory integer? that it may have
---@field add lunacl.AddProduct? adds its steps, if they are more than the launch that `groups` describes
---@field workspace (fun(p: lunacl.Problem): integer)? the bytes that those steps need
---@field kernels string[]? that they launch
---@field outdoes string[]? patterns of the tilings that are slower wherever it applies
---@field has_own_job boolean? whether it does without product.cl
---@field takes (fun(p: lunacl.Problem, epilogue: lunacl.Epilogue): boolean)? if it cannot have every epilogue
---@field epilogue_defines (fun(p: lunacl.Problem, epilogue: lunacl.Epilogue): table<string, any>)? besides its own
---@field work lunacl.Work
---@field group_work number of one work-group, as runtime/watchdog.lua counts it
---@field time number estimated, from its work unless its family says
---@field extension string? that it needs, and that a twin does without
---@field has_twin boolean? whether another, with shorter work-groups, stands for it
---@field suits_channels_last boolean whether its family was made for that layout, and its estimate knows it
---@field grid integer[]? along each axis, what a part must start at a multiple of to have the whole's bits
---@field inner {problem: lunacl.Problem, variant: lunacl.ProductVariant}? a product among its steps
---@field around fun(inner: lunacl.ProductVariant): lunacl.ProductVariant with another variant for that
---@field remake fun(p: lunacl.Problem): lunacl.ProductVariant? for another problem, with its sums in the same order

---@alias lunacl.AddProduct
---| fun(plan: lunacl.Plan, build: lunacl.Build, p: lunacl.Problem, arrays: lunacl.ProductArrays, parts: integer)

--- The variants of one kernel file. A setting is a tile, with its number of parts.
---@class lunacl.Family
---@field settings fun(info: lunacl.DeviceInfo, p: lunacl.Problem): table[]
---@field variant fun(info: lunacl.DeviceInfo, p: lunacl.Problem, setting: table): lunacl.ProductVariant?
---@field wants_channels_last (fun(info: lunacl.DeviceInfo, p: lunacl.Problem): boolean)? whether the layer would be
--- quickest in this family, with x and y laid out so

---@type lunacl.Family[]
local FAMILIES = {
  (require "lunacl.linalg.hopper"),
  (require "lunacl.linalg.tensor"),
  (require "lunacl.linalg.tiles"),
  (require "lunacl.linalg.dots"),
  (require "lunacl.linalg.panel"),
  (require "lunacl.linalg.outer"),
}

--- What tells a variant from the others of its problem.
---@param variant lunacl.ProductVariant
---@return string
function candidates.label(variant)
  return variant.parts > 1 and ("%s in %d parts"):format(variant.tiling, variant.parts) or variant.tiling
end

---@param a lunacl.ProductVariant
---@param b lunacl.ProductVariant
---@return boolean
function candidates.is_quicker(a, b)
  return a.time < b.time or a.time == b.time and candidates.label(a) < candidates.label(b)
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param family lunacl.Family
---@param setting table
---@return lunacl.ProductVariant?
local function make(info, p, family, setting)
  local variant = family.variant(info, p, setting)
  if not variant or variant.group > work_size.largest_group(info) then
    return nil
  end
  variant.parts, variant.group_work = variant.parts or 1, variant.group_work or costs.group_work(info, p, variant)
  variant.suits_channels_last = variant.suits_channels_last or family.wants_channels_last ~= nil
  function variant.remake(q)
    return make(info, q, family, setting)
  end
  function variant.around(inner)
    return (assert(make(info, p, family, with(setting, { inner = inner }))))
  end
  return variant
end

--- A launch should hold so many work-groups, or it cannot be cut finely on a card that is slower than it seems.
local LEAST_GROUPS = 64

--- A variant whose work-groups cannot be that short is still taken if they are at most so many times as long.
local TOLERANCE = 4

--- The work of a short work-group.
---@param info lunacl.DeviceInfo
---@return number
local function short_work(info)
  local own = math.min(watchdog.group_work(info), watchdog.launch_work(info) / LEAST_GROUPS)
  return math.max(own, watchdog.SAFE_WORK / TOLERANCE)
end

--- The variant in as many more parts as make its work-groups short, or as its workspace may have.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param family lunacl.Family
---@param setting table
---@param variant lunacl.ProductVariant
---@return lunacl.ProductVariant? # nil if it needs no more, or can have none
local function shortened(info, p, family, setting, variant)
  local short = short_work(info)
  if not variant.step or variant.group_work <= short then
    return nil
  end
  -- A power of two, so that the settings of one tile come to the same variant.
  local wanted = 2 ^ math.ceil(math.log(variant.parts * variant.group_work / short, 2))
  local steps = ceil_div(problem.extents(p).depth, variant.step)
  local parts = ceil_div(steps, math.ceil(steps / math.min(wanted, tiling.most_parts(p))))
  return parts > variant.parts and make(info, p, family, setmetatable({ parts = parts }, { __index = setting })) or nil
end

--- A kernel that goes along the pixels takes about so much longer to store results whose pixels lie far apart, if the
--- depth is short.
local SCATTERED_STORES = 256

--- And so many times as long to slide a filter over pixels that lie further apart than a few.
local SCATTERED_LOADS, NEAR_PIXELS = 4, 4

---@param p lunacl.Problem
---@return number # times as long
local function scattering(p)
  local stores = access.shortest_step(p, "y") > 1 and 1.2 + SCATTERED_STORES / problem.extents(p).depth or 1
  local loads = access.shortest_step(p, "x") > NEAR_PIXELS and not access.is_pointwise(p) and SCATTERED_LOADS or 1
  return p.border and 1 or stores + loads - 1
end

--- An outdone variant takes at least so many times as long.
local OUTDONE_SLOWNESS = 1.5

---@param list lunacl.ProductVariant[]
local function put_behind(list)
  local leader
  for _, variant in ipairs(list) do
    leader = variant.outdoes and (not leader or variant.time < leader.time) and variant or leader
  end
  for _, pattern in ipairs(leader and leader.outdoes or {}) do
    for _, variant in ipairs(list) do
      if variant.parts == 1 and variant.tiling:find(pattern) then
        variant.time = math.max(variant.time, leader.time) + (OUTDONE_SLOWNESS - 1) * leader.time
      end
    end
  end
end

--- Every variant that can do a simplified problem on the device in launches of bounded time, from the quickest by
--- estimate. Those that a twin with shorter work-groups stands for come after the others. The last is the plain
--- kernel, which can do any.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param factors table<string, number>? how much slower than its estimate each kind of tiling was found
---@return lunacl.ProductVariant[]
function candidates.list(info, p, factors)
  local list, labels, longest = {}, {}, TOLERANCE * short_work(info)
  local function add(variant)
    if variant and variant.group_work <= longest and not labels[candidates.label(variant)] then
      list[#list + 1], labels[candidates.label(variant)] = variant, true
    end
  end
  for _, families in ipairs { FAMILIES, p.families } do
    for _, family in ipairs(families) do
      for _, setting in ipairs(family.settings(info, p)) do
        local variant = make(info, p, family, setting)
        local twin = variant and shortened(info, p, family, setting, variant)
        if variant and twin then
          variant.has_twin = true
        end
        add(variant)
        add(twin)
      end
    end
  end
  local scattered, start = scattering(p), tuning.of(info).products.costs.common.start
  for _, variant in ipairs(list) do
    local repacks = not p.has_fixed_weights and variant.workspace and variant.workspace(p) > 0
    local time = variant.time or costs.estimate(info, p, variant)
    variant.time = time * (factors and factors[candidates.kind(variant)] or 1)
    variant.time = variant.time
      + math.max(variant.time - start, 0) * (variant.suits_channels_last and 0 or scattered - 1)
    if repacks and not variant.has_own_job then
      variant.time = variant.time + tuning.of(info).products.staging.launch
    end
  end
  put_behind(list)
  table.sort(list, function(a, b)
    if a.has_twin ~= b.has_twin then
      return not a.has_twin
    end
    return candidates.is_quicker(a, b)
  end)
  list[#list + 1] = plain.variant(info, p)
  return list
end

--- Whether any family would do a simplified problem quickest as it is, with its channels last.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
function candidates.wants_channels_last(info, p)
  for _, families in ipairs { FAMILIES, p.families } do
    for _, family in ipairs(families) do
      if family.wants_channels_last and family.wants_channels_last(info, p) then
        return true
      end
    end
  end
  return false
end

---@param variant lunacl.ProductVariant
---@param p lunacl.Problem
---@param epilogue lunacl.Epilogue?
---@return boolean
function candidates.takes(variant, p, epilogue)
  return not (epilogue and variant.takes) or variant.takes(p, epilogue)
end

--- What variants of different problems have in common, if their estimates err alike.
---@param variant lunacl.ProductVariant
---@return string
function candidates.kind(variant)
  return ("%s: %s"):format(variant.work.kind, variant.tiling)
end

return candidates
