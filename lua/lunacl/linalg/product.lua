--- Planning a product: the quickest variant that works on the device, in the room that there is.
local builder = require "lunacl.runtime.builder"
local candidates = require "lunacl.linalg.candidates"
local dtypes = require "lunacl.support.dtypes"
local launch = require "lunacl.linalg.launch"
local records = require "lunacl.linalg.records"
local simplify = require "lunacl.linalg.simplify"

local product = {}

--- Is told of each problem that is planned, while something is being tuned.
---@type fun(device: lunacl.Device, p: lunacl.Problem)?
product.observer = nil

--- The variants for a simplified problem, in the light of what was measured on the device.
---@param plan lunacl.Plan
---@param p lunacl.Problem
---@return lunacl.ProductVariant[]|{is_measured: boolean?}
function product.candidates(plan, p)
  local device, name = plan.device, records.name_of(p)
  local key = ("%s %p %d %d"):format(name, p.families, p.offsets.y, p.offsets.r)
  if not plan.notes[key] then
    plan.notes.factors = plan.notes.factors or device and records.factors(device)
    local list, label = candidates.list(plan.info, p, plan.notes.factors), device and records.best(device, p)
    local is_measured
    for i = 1, label and #list - 1 or 0 do
      if candidates.label(list[i]) == label then
        table.insert(list, 1, table.remove(list, i))
        is_measured = true
      end
    end
    plan.notes[key] = list
    plan.notes[key].is_measured = is_measured
  end
  return plan.notes[key]
end

---@param plan lunacl.Plan
---@param p lunacl.Problem
---@param variant lunacl.ProductVariant
---@return boolean
function product.has_room(plan, p, variant)
  local sums = variant.step and launch.partial_sums(p, variant.parts) * dtypes.of[p.real].size or 0
  return sums <= plan.room and sums + (variant.workspace and variant.workspace(p) or 0) <= plan.whole_room
end

--- The quickest variant by estimate that has the room.
---@param plan lunacl.Plan
---@param p lunacl.Problem simplified
---@return lunacl.ProductVariant
function product.quickest(plan, p)
  local list, i = product.candidates(plan, p), 1
  while i < #list and not product.has_room(plan, p, list[i]) do
    i = i + 1
  end
  return list[i]
end

--- A kernel that fails in so many variants would most likely fail in the others, each after a build.
local MOST_REFUSALS = 3

--- The build of the quickest variant that is not refused.
---@param plan lunacl.Plan
---@param p lunacl.Problem simplified
---@param epilogue lunacl.Epilogue?
---@param is_ample boolean? true to take no account of the room
---@return lunacl.Build
local function choose(plan, p, epilogue, is_ample)
  local list, refusals, counts, refused = product.candidates(plan, p), {}, {}, {}
  for i = 1, #list - 1 do
    local variant = list[i]
    local kind = variant.work.kind .. (variant.extension or "")
    if
      counts[kind] ~= MOST_REFUSALS
      and not refused[variant.tiling]
      and candidates.takes(variant, p, epilogue)
      and (is_ample or product.has_room(plan, p, variant))
    then
      local build, refusal = builder.usable(plan.outcomes, launch.completed(plan.info, p, variant, epilogue))
      if build then
        return build
      end
      refusals[#refusals + 1], counts[kind], refused[variant.tiling] = refusal, (counts[kind] or 0) + 1, true
    end
  end
  local family = p.operation == "conv" and "convolution" or "matmul"
  return plan:choose(family, { launch.completed(plan.info, p, list[#list], epilogue) }, refusals)
end

--- A variant that is wanted, and the problem in the shape that it takes.
---@alias lunacl.Preference {variant: lunacl.ProductVariant?, problem: lunacl.Problem}

---@param plan lunacl.Plan
---@param p lunacl.Problem simplified
---@param arrays lunacl.ProductArrays
---@param preference lunacl.Preference?
local function add(plan, p, arrays, preference)
  local own, variant = preference and preference.problem or p, preference and preference.variant
  local build = variant
    and product.has_room(plan, own, variant)
    and candidates.takes(variant, own, arrays.epilogue)
    and builder.usable(plan.outcomes, launch.completed(plan.info, own, variant, arrays.epilogue))
  launch.add(plan, build or choose(plan, p, arrays.epilogue), build and own or p, arrays)
end

--- Adds the launches of a product that is a step of another, and so is not tuned on its own.
product.add_step = add

--- Adds a product's launches to a plan.
---@param plan lunacl.Plan
---@param whole lunacl.Problem
---@param arrays lunacl.ProductArrays
---@param preference lunacl.Preference?
function product.add(plan, whole, arrays, preference)
  local p = simplify(whole)
  if product.observer then
    product.observer(plan.device --[[@as lunacl.Device]], p)
  end
  add(plan, p, arrays, preference)
end

--- The same for a part of a problem. It takes the order of sums that the whole would, and so has its bits.
---@param plan lunacl.Plan
---@param whole lunacl.Problem
---@param part lunacl.Problem
---@param arrays lunacl.ProductArrays
---@param preference lunacl.Preference? for the whole
function product.add_part(plan, whole, part, arrays, preference)
  if product.observer and not whole.border then
    product.observer(plan.device --[[@as lunacl.Device]], simplify(whole))
  end
  plan.notes[whole] = plan.notes[whole]
    or preference and preference.variant
    or choose(plan, simplify(whole), nil, true).variant
  local p = simplify(part, whole)
  add(plan, p, arrays, { variant = plan.notes[whole].remake(p), problem = p })
end

return product
