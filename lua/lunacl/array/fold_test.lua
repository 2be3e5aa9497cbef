--- The known-answer test of reduce.cl.
local ceil_div = require("lunacl.shapes").ceil_div
local known = require "lunacl.known"
local new_scope = require "lunacl.scope"
local sample = require "lunacl.array.sample"

--- Whole numbers, so that any order of sums gives the same. The extremes are rare, and lie anywhere.
---@param family string
---@param dice fun(count: integer): integer
---@return integer
local function draw_term(family, dice)
  local throw = dice(1 << 16)
  return (throw & 15) + (throw >> 4 & 15) + (throw >> 8 & 15) + (throw >> 12) - (family == "u" and 0 or 28)
end

--- Factors whose product stays in range, and is never zero.
---@param family string
---@param dice fun(count: integer): integer
---@return number
local function draw_factor(family, dice)
  local size = dice(1024) > 0 and 1 or 3
  return family ~= "u" and dice(2) == 0 and -size or size
end

---@param folding lunacl.Folding
---@param values number[]
---@param first integer
---@param length integer
---@return number
local function fold_in_lua(folding, values, first, length)
  local fold, place = folding.fold, 1
  local total = fold == "mean" and values[first] + 0.0 or values[first]
  for i = 2, length do
    local value = values[first + i - 1]
    if fold == "sum" or fold == "mean" or fold == "product" then
      total = fold == "product" and total * value or total + value
    elseif value ~= total and (value < total) == (fold == "min" or fold == "argmin") then
      total, place = value, i
    end
  end
  return fold:find "^arg" and place or fold == "mean" and total / length or total
end

--- Two rows, each in one part and in three, and where the kernel allows it one row with a ragged end.
---@param folding lunacl.Folding
---@param in_teams boolean
---@param launch function of the kernels
---@return fun(built: lunacl.Built, call: lunacl.Call, walk: lunacl.Walk): boolean
return function(folding, in_teams, launch)
  return function(built, call, walk)
    local scope <close> = new_scope(call.device, false)
    local team = in_teams and built.group or 1
    local span = math.max(team, 5) * walk.lanes
    local length = 2 * span + 3 * walk.lanes
    local arguments, values =
      sample(scope, call, walk, 2 * length, folding.fold == "product" and draw_factor or draw_term)
    local function scratch(dtype, count)
      return scope:scratch(dtype, count)
    end
    for _, case in ipairs { { 2, length, 1 }, { 2, length, 3 }, walk.rank == 1 and { 1, length - 1, 3 } or nil } do
      local job = { total = folding.total, length = case[2], parts = case[3], arguments = arguments }
      job.span = job.parts > 1 and ceil_div(length, 3 * walk.lanes) * walk.lanes or length
      local results, expected = scratch(folding.output, case[1]), {}
      for row = 1, #results do
        expected[row] = fold_in_lua(folding, values, (row - 1) * length + 1, job.length)
      end
      launch(built, team, scratch, results, job)
      if not known.holds(results, expected) then
        return false
      end
    end
    return true
  end
end
