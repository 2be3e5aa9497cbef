--- The launcher of the best variant that works on a device, in the memory that is there.
local access = require "lunacl.linalg.access"
local builder = require "lunacl.runtime.builder"
local errors = require "lunacl.support.errors"
local info_of = require("lunacl.runtime.devices").info_of
local launch = require "lunacl.linalg.launch"
local plan = require "lunacl.linalg.plan"
local records = require "lunacl.linalg.records"
local simplify = require "lunacl.linalg.simplify"

local choose = {}

--- Is told of each problem that gets a launcher, while something is being tuned.
---@type fun(device: lunacl.Device, p: lunacl.Problem)?
choose.observer = nil

--- The planner's variants for a simplified problem, in the light of what was measured on the device.
---@param device lunacl.Device
---@param p lunacl.Problem
---@return lunacl.Variant[]
function choose.candidates(device, p)
  local candidates, label = plan.candidates(info_of(device), p, records.factors(device)), records.best(device, p)
  for i = 2, label and #candidates - 1 or 0 do
    if plan.label(candidates[i]) == label then
      table.insert(candidates, 1, table.remove(candidates, i))
    end
  end
  return candidates
end

--- A kernel that fails in so many variants would most likely fail in the others, each after a build.
local MOST_REFUSALS = 3

--- The quickest variant that the device's compiler accepts and gets right, within the limits that it
--- then gives.
---@param device lunacl.Device
---@param p lunacl.Problem simplified
---@param may_split boolean whether it may need a workspace
---@return lunacl.Choice
function choose.first(device, p, may_split)
  local candidates, refusals, counts, refused = choose.candidates(device, p), {}, {}, {}
  local plain = table.remove(candidates)
  for _, variant in ipairs(candidates) do
    local kind = variant.work.kind
    if counts[kind] ~= MOST_REFUSALS and not refused[variant.tiling] and (may_split or variant.parts == 1) then
      local choice, refusal = launch.build(device, p, variant)
      if choice then
        return choice
      end
      refusals[#refusals + 1], counts[kind], refused[variant.tiling] = refusal, (counts[kind] or 0) + 1, true
    end
  end
  local family = p.operation == "conv" and "convolution" or "matmul"
  local built = builder.first(device, family, { launch.recipe(p, plain) }, refusals)
  return { variant = plain, built = built, is_long = access.needs_long_indices(p) }
end

--- A choice's launcher. Where its workspace does not fit, it takes a variant that needs none.
---@param device lunacl.Device
---@param p lunacl.Problem simplified
---@param choice lunacl.Choice
---@param options lunacl.LaunchOptions?
---@return lunacl.Launcher
function choose.frugal(device, p, choice, options)
  local launcher, whole = launch.with(choice, p, options), nil
  return (choice.variant.parts == 1 or not choice.variant.step) and launcher
    or function(...)
      if not errors.if_memory_allows(launcher, ...) then
        whole = whole or launch.with(choose.first(device, p, false), p, options)
        whole(...)
      end
    end
end

--- Planning takes far longer than a small product, so callers keep the launcher.
---@param device lunacl.Device
---@param whole lunacl.Problem
---@return lunacl.Launcher
function choose.launcher(device, whole)
  local p = simplify(whole)
  if choose.observer then
    choose.observer(device, p)
  end
  return choose.frugal(device, p, choose.first(device, p, true))
end

--- Gives launchers for parts of a problem. Each takes the order of sums that the whole would, and so has its bits.
---@param device lunacl.Device
---@param whole lunacl.Problem
---@return fun(part: lunacl.Problem, options: lunacl.LaunchOptions?): lunacl.Launcher
function choose.for_parts(device, whole)
  local model = choose.first(device, simplify(whole), true).variant
  return function(part, options)
    local p = simplify(part, whole)
    local variant = model.remake(p)
    local choice = variant and launch.build(device, p, variant) or choose.first(device, p, false)
    return choose.frugal(device, p, choice, options)
  end
end

return choose
