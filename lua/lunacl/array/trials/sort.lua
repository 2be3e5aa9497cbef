--- The known-answer test of the sorts.
local dtypes = require "lunacl.support.dtypes"
local known = require "lunacl.runtime.known"
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"

--- The first of a row in a stable order, and their places.
---@param row number[]
---@param sorting {keep: integer, descends: boolean}
---@param values number[] that are added to, as are the next
---@param places integer[]
local function add_sorted(row, sorting, values, places)
  local order = {}
  for i = 1, #row do
    order[i] = i
  end
  table.sort(order, function(a, b)
    return row[a] == row[b] and a < b or row[a] ~= row[b] and (row[a] < row[b]) ~= sorting.descends
  end)
  for i = 1, sorting.keep do
    values[#values + 1], places[#places + 1] = row[order[i]], order[i]
  end
end

--- Short rows, and one that takes two merges, with many equal elements.
---@param dtype lunacl.Dtype
---@return fun(build: lunacl.ArrayBuild): boolean
return function(dtype)
  return function(build)
    local trial <close> = new_trial(build)
    local dice, family = known.dice(), dtypes.of[dtype].family
    local tile = build.variant.defines.ITEMS * (build[2] and build.group or 1)
    local keeps_all = build.variant.keeps_all
    for _, case in ipairs { { 5, 37, 37 }, { 1, 2 * tile + 11, keeps_all and 2 * tile + 11 or tile + 5 } } do
      local shape, results = { case[1], case[2] }, layout.contiguous { case[1], case[3] }
      local x, elements = sample.view(trial, dtype, sample.layout(shape, 1, keeps_all and 1 or 2), function()
        return family == "b" and dice(2) or dice(200) - (family == "u" and 0 or 100)
      end)
      local sorting, values, places = { keep = case[3], descends = case[1] == 1 }, {}, {}
      for _, row in ipairs(sample.rows(elements, shape, 4)) do
        add_sorted(row, sorting, values, places)
      end
      local sorted, holds_values = sample.result(trial, dtype, results)
      local indices, holds_places = sample.result(trial, "int64", results)
      local has_places = build.variant.defines.PLACES
      build.variant.add(trial.plan, build, x, { values = sorted, places = has_places and indices }, 2, sorting.descends)
      if not holds_values(values) or (has_places and not holds_places(places)) then
        return false
      end
    end
    return true
  end
end
