--- The known-answer test of scan.cl.
local dtypes = require "lunacl.support.dtypes"
local known = require "lunacl.runtime.known"
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"

local trials = {}

--- Rows that lie side by side in several parts and rounds, and rows that lie across each other.
---@param output lunacl.Dtype
---@return fun(build: lunacl.ArrayBuild, formula: lunacl.Formula): boolean
function trials.sums(output)
  return function(build, formula)
    local trial <close> = new_trial(build)
    local tile, lanes = build.variant.tile, build.variant.defines.LANES or 1
    for axis, shape in pairs(tile and { [2] = { 2, tile + 333 } } or { { 45, 7 }, { 2, 333 } }) do
      local values, bound = sample.operands(trial, formula, function()
        return sample.layout(shape, lanes, 1)
      end, sample.small)
      ---@cast values number[]
      local apart = axis == 1 and shape[2] or 1
      for i = apart + 1, #values do
        values[i] = values[i] + ((axis == 1 or i % shape[2] ~= 1) and values[i - apart] or 0)
      end
      local out, holds =
        sample.result(trial, output, tile and sample.layout(shape, lanes, 1) or layout.contiguous(shape))
      local job = { shape = shape, mask = 1 << axis, parts = 3, team = math.min(build.group, 4 * axis) }
      build.variant.add(trial.plan, build, out, bound.views[1], job)
      if not holds(values) then
        return false
      end
    end
    return true
  end
end

--- Packs the elements of a view that a mask picks, or their numbers, or unpacks others into it.
---@param dtype lunacl.Dtype
---@param use "SELECT"|"PLACE"|"NUMBER"
---@return fun(build: lunacl.ArrayBuild, formula: lunacl.Formula): boolean
function trials.masking(dtype, use)
  return function(build, formula)
    local trial <close> = new_trial(build)
    local shape, dice, places = sample.shape(build.variant.indexing, 3, 111), known.dice(), {}
    local step = build.variant.defines.FLAT and 1 or 2
    shape[#shape] = shape[#shape] + (build.variant.tile or 0) // 2
    shape = step == 1 and { 3 * shape[#shape] } or shape
    local function fill()
      return dice(1 << 8 * math.min(dtypes.of[dtype].size, 4))
    end
    local picks, bound = sample.operands(trial, formula, function()
      return sample.layout(shape, 1, 1)
    end, sample.small)
    for place, pick in ipairs(picks or {}) do
      places[#places + 1] = pick == 1 and place or nil
    end
    local x, elements, read_x = sample.view(trial, dtype, sample.layout(shape, 1, step), fill)
    local packed, picked, read_packed = sample.view(trial, dtype, sample.layout({ #places }, 1, step), fill)
    local job =
      { shape = shape, mask = -1, parts = 3, team = math.min(build.group, 8), packed = packed, count = #places }
    build.variant.add(trial.plan, build, x, bound.views[1], job)
    for i, place in ipairs(places) do
      elements[place] = use == "PLACE" and picked[i] or elements[place]
      picked[i] = use == "NUMBER" and place - 1 or elements[place]
    end
    return known.match(read_x(), elements, dtype) and known.match(read_packed(), picked, dtype)
  end
end

return trials
