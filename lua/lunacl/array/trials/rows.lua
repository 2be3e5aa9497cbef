--- The known-answer test of the kernels for rows.
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"

---@param trial lunacl.Trial
---@param build lunacl.ArrayBuild
---@param formula lunacl.Formula
---@param case {shape: integer[], axis: integer, lanes: integer}
---@param step_of fun(slot: integer): integer
---@return boolean?
local function passes(trial, build, formula, case, step_of)
  local values, bound = sample.operands(trial, formula, function(slot)
    return sample.layout(case.shape, case.lanes, step_of(slot))
  end, sample.small, 1 << case.axis)
  local out, holds = sample.result(trial, formula.dtype, sample.layout(case.shape, case.lanes, 1))
  build.variant.add(trial.plan, build, out, bound, 1 << case.axis)
  return holds(values --[[@as number[] ]])
end

--- Rows for a team, and then columns for one work-item each. A kernel that holds its rows gets only the first, and
--- they leave a few of its registers idle.
---@param build lunacl.ArrayBuild
---@param formula lunacl.Formula
---@return boolean?
return function(build, formula)
  local trial <close> = new_trial(build)
  local defines = build.variant.defines
  if defines.TEAM then
    local vectors = math.max(defines.TEAM * defines.ITEMS - 1, 1)
    local case = { shape = { 3, vectors * defines.LANES }, axis = 2, lanes = defines.LANES }
    return passes(trial, build, formula, case, function(slot)
      return sample.step(build.variant, slot)
    end)
  end
  local function step_of(slot)
    return 2 - slot % 2
  end
  local shape = { 5, 259 } -- long enough for a team that merges in two steps
  return passes(trial, build, formula, { shape = defines.ACROSS and { 37, 5 } or shape, axis = 2, lanes = 1 }, step_of)
    and passes(trial, build, formula, { shape = shape, axis = 1, lanes = 1 }, step_of)
end
