--- The known-answer test of the kernels for rows.
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"

--- Rows for a team, and then columns for one work-item each. A kernel that holds its rows gets longer ones instead.
---@param build lunacl.ArrayBuild
---@param formula lunacl.Formula
---@return boolean?
return function(build, formula)
  local trial <close> = new_trial(build)
  local variant, verdict = build.variant, true ---@type lunacl.ArrayVariant, boolean?
  local lanes, items = variant.defines.LANES or 1, variant.defines.ITEMS
  for turn = 1, 2 do
    -- Long enough for a team that merges in two steps.
    local shape = items and { 3, (turn == 1 and 5 or 32 * items + 3) * lanes } or { 5, 259 }
    local axis = items and 2 or 3 - turn
    local values, bound = sample.operands(trial, formula, function(slot)
      return sample.layout(
        shape,
        items and lanes or 1,
        items and sample.step(variant, slot) or turn == 1 and 2 - slot % 2 or 1
      )
    end, sample.small, 1 << axis)
    local out, holds = sample.result(trial, formula.dtype, sample.layout(shape, items and lanes or 1, 1))
    variant.add(trial.plan, build, out, bound, 1 << axis)
    verdict = verdict and holds(values --[[@as number[] ]])
  end
  return verdict
end
