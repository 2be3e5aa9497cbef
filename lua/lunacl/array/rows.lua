--- Planning rows.cl: a formula whose terms include folds of each row, as in a softmax. Pure: no device is needed.
local add_formula = require "lunacl.array.map_variants"
local ceil_div = require("lunacl.support.shapes").ceil_div
local cost = require "lunacl.array.cost"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local folding = require "lunacl.array.folding"
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local operators = require "lunacl.array.operators"
local records = require "lunacl.array.fold_records"
local render_lanes = require "lunacl.array.render_lanes"
local sample = require "lunacl.array.trials.sample"
local terms = require "lunacl.array.terms"
local totals = require "lunacl.array.totals"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local rows = {}

--- Fewer rows than compute units, of more elements than this, would leave most of a device idle.
local LONG_ROW = 1 << 16

--- Totals that a CPU keeps side by side.
local MOST_LANES = 32

--- The fold of a float's term along each row, as a term.
---@param info lunacl.DeviceInfo
---@param fold lunacl.FoldRecord
---@param x lunacl.Term
---@param ddof integer?
---@param mean lunacl.Term? of x, for a variance
---@return lunacl.Term # in the dtype of the totals, unless it is one of the elements
function rows.fold(info, fold, x, ddof, mean)
  local dtype = fold.macro == "SUM" and totals.dtype(info, x.dtype) or x.dtype --[[@as lunacl.Dtype]]
  if fold.squares then
    x = terms.step(operators.subtract, dtype, { x, mean or rows.fold(info, records.of.mean, x) })
  end
  return { dtype = dtype, fold = fold, ddof = ddof, sources = { x } }
end

---@param out lunacl.View
---@param views lunacl.View[]
---@param mask integer
---@return lunacl.Axes kept
---@return lunacl.Axes along
local function axes_of(out, views, mask)
  local arrays = { out, table.unpack(views) }
  return walk.joined(walk.axes(out.shape, arrays, ~mask)), walk.joined(walk.axes(out.shape, arrays, mask))
end

--- Rows for a team, and then columns for one work-item each.
---@param build lunacl.ArrayBuild
---@param formula lunacl.Formula
---@return boolean?
local function is_right(build, formula)
  local trial <close> = new_trial(build)
  local shape = { 5, 259 } -- long enough for a team that merges in two steps
  local verdict = true ---@type boolean?
  for axis = 2, 1, -1 do
    local values, bound = sample.operands(trial, formula, function()
      return sample.layout(shape, 1, axis)
    end, sample.small, 1 << axis)
    local out, holds = sample.result(trial, formula.dtype, layout.contiguous(shape))
    build.variant.add(trial.plan, build, out, bound, 1 << axis)
    verdict = verdict and holds(values --[[@as number[] ]])
  end
  return verdict
end

--- How a work-group shares rows out.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param group integer
---@param kept lunacl.Axes
---@param along lunacl.Axis
---@return integer team
---@return number work of an element
---@return boolean is_across whether the rows lie closer together than their elements
local function team_of(info, formula, group, kept, along)
  -- Neighbouring work-items read neighbouring elements, unless that leaves too few of them with work.
  local is_across = walk.distance(kept[1], 2) < walk.distance(along, 2)
  local most = is_across and info.compute_units * group * 4 // walk.count(kept) or along.extent // 8
  local inner, pass = is_across and kept[1] or along, cost.operations(info, formula) / 2
  for slot, term in ipairs(formula.arrays) do
    pass = pass + effort.moving(term.dtype, inner[slot + 1])
  end
  local work = (#formula.held + 1) * pass + effort.moving(formula.dtype, inner[1])
  return variants.power_of_two(math.min(most, along.extent, group)), work, is_across
end

--- The macros that all the kernels have.
---@param formula lunacl.Formula
---@return table<string, any>
local function defines_of(formula)
  local stages, total, squares = {}, "float32", false
  for i, term in ipairs(formula.held) do
    local fold = term.fold --[[@as lunacl.FoldRecord]]
    local outcome, start = fold.outcome or "WHOLE_TOTAL", fold.macro == "LEAST" and "INFINITY" or "-INFINITY"
    stages[i] = fold.macro == "SUM"
        and ("SUMMED(%d, %s, %s, %d)"):format(i - 1, outcome, fold.squares and 1 or 0, term.ddof or 0)
      or ("EXTREME(%d, %s, %s, %s)"):format(i - 1, dtypes.of[term.dtype].compute, fold.macro, start)
    total, squares = term.dtype == "float64" and "float64" or total, squares or fold.squares == true
  end
  local defines = { STAGES = table.concat(stages, " "), FOLDS = #stages, CENTRED = true }
  return totals.define(defines, { fold = records.of[squares and "var" or "sum"], total = total, output = total })
end

--- For a CPU that has vectors for the formula, and doubles for its totals.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param indexing lunacl.Indexing
---@param length integer of a row
---@return lunacl.ArrayVariant?
local function in_vectors(info, formula, indexing, length)
  local lanes, defines = render_lanes.width(info, formula), defines_of(formula)
  if not lanes or totals.dtype(info, "float32") ~= "float64" then
    return nil
  end
  defines.LANES, defines.KEPT = lanes, render_lanes.kept(formula) and length <= LONG_ROW and LONG_ROW or 0
  local variant = { name = "in vectors", files = { "total", "rows_lanes" }, indexing = indexing, defines = defines }
  variant.group = 1
  function variant.add(plan, build, out, bound, mask)
    local kept, axes = axes_of(out, bound.views, mask)
    local turns = ceil_div(tuning.of(info).arrays.span // 2, axes[1].extent)
    local job = { rows = turns, length = axes[1].extent, steps = axes[1], walk = walk.fields(kept) }
    local launch = { groups = ceil_div(walk.count(kept), turns), work = 0, job = job }
    plan:launch(build, launch, out, table.unpack(bound.arguments))
  end
  return variant
end

---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param indexing lunacl.Indexing
---@return lunacl.ArrayVariant
local function in_teams(info, formula, indexing)
  local tuned, defines = tuning.of(info).arrays, defines_of(formula)
  local group = work_size.group(info, tuned.group)
  defines.MOST_LANES = tuned.in_runs and MOST_LANES or 1
  local variant =
    { name = "in teams", files = { "total", "rows" }, indexing = indexing, group = group, defines = defines }
  function variant.add(plan, build, out, bound, mask)
    local kept, axes = axes_of(out, bound.views, mask)
    local along, count = axes[1], walk.count(kept)
    local team, work = team_of(info, formula, build.group, kept, along)
    local turns = build.group == 1 and ceil_div(tuned.span, 8 * along.extent) or 1
    local lanes = math.min(defines.MOST_LANES, variants.power_of_two(along.extent // 8))
    local job = { team = team, rows = turns, length = along.extent, lanes = lanes, steps = along }
    job.walk = walk.fields(kept)
    plan:launch(build, {
      groups = ceil_div(ceil_div(count, turns) * team, build.group),
      work = work * count * along.extent,
      job = job,
    }, out, table.unpack(bound.arguments))
  end
  return variant
end

--- One launch serves if the teams fill the device and walk their rows in good time. Otherwise each fold has its own,
--- which spreads a long row over the whole device, and on a CPU takes many rows side by side.
---@param plan lunacl.Plan
---@param calculation lunacl.Calculation
---@param out lunacl.View with some elements
---@param mask integer with bit `axis` set for each that is folded
function rows.add(plan, calculation, out, mask)
  local info, formula = plan.info, terms.formula(calculation)
  local tuned, kept, along = tuning.of(info).arrays, axes_of(out, formula.views, mask)
  local group, length, count = work_size.group(info, tuned.group), along[1].extent, walk.count(kept)
  local team, work, is_across = team_of(info, formula, group, kept, along[1])
  local is_slow = tuned.in_runs and is_across and length >= tuned.short_axis and length * count > LONG_ROW
  if
    along[2]
    or is_slow
    or length > LONG_ROW and count < info.compute_units
    or length // team > effort.most_steps(info, group, work)
  then
    return folding.in_room(plan, calculation, out, mask, #formula.held, function(part, own)
      add_formula(plan, folding.apart(plan, part, mask), own)
    end)
  end
  local indexing = walk.indexing { kept, along }
  local list = { in_vectors(info, formula, indexing, length) }
  list[#list + 1] = in_teams(info, formula, indexing)
  variants.add(plan, {
    family = "rows",
    name = ("%s of %s"):format(formula.name, formula.arrays[1].dtype),
    stored = formula.dtype,
    formula = formula,
    variants = list,
    is_right = is_right,
  }, out, formula, mask)
end

return rows
