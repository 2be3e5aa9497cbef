--- The variants of a filter, from the quickest by estimate, and planning the first that has room.
local blocks = require "lunacl.conv.blocks"
local dtypes = require "lunacl.support.dtypes"
local fft = require "lunacl.conv.fft"
local passes = require "lunacl.conv.passes"
local product = require "lunacl.linalg.product"
local simplify = require "lunacl.linalg.simplify"
local tuning = require "lunacl.runtime.tuning"

local filter_variants = {}

--- `taps` is the filter, or a separable one's factors from the innermost.
---@alias lunacl.FilterArrays {x: lunacl.View, taps: lunacl.View[], y: lunacl.View}

--- It was chosen for a whole problem, and gives the same bits for any part of that.
---@class lunacl.FilterVariant
---@field time number estimated
---@field least fun(p: lunacl.Problem): integer bytes of workspace
---@field add fun(plan: lunacl.Plan, p: lunacl.Problem, arrays: lunacl.FilterArrays, budget: integer): boolean adds its
--- steps, with a workspace of at most so many bytes or else its least; false if its kernel is refused
---@field grid integer[]? along each axis, what a part must start at a multiple of

--- One launch of a kernel that slides the filter.
---@param plan lunacl.Plan
---@param whole lunacl.Problem
---@return lunacl.FilterVariant
local function direct(plan, whole)
  local variant = { time = product.candidates(plan, simplify(whole))[1].time }
  function variant.least()
    return 0
  end
  function variant.add(own, p, arrays)
    local factors = { x = arrays.x, w = arrays.taps[1], y = arrays.y, extra = arrays.taps[2] }
    if p == whole then
      product.add(own, p, factors)
    else
      product.add_part(own, whole, p, factors)
    end
    return true
  end
  return variant
end

--- A transform is off by several units in the last place of the largest results. That must not change a rounded one.
---@param p lunacl.FilterProblem
---@return boolean
local function is_fine_for_fft(p)
  local output = dtypes.of[p.output]
  if p.is_whole then
    return p.fft_rounds_well == true
  end
  return output.family == "f" or 8 * output.size + 8 <= dtypes.of[p.real].digits
end

--- With no more taps than this, a transform cannot win, and planning one would take longer than the filter.
local FEW_TAPS = 64

--- The last is never refused.
---@param plan lunacl.Plan
---@param p lunacl.Problem
---@param wanted "direct"|"fft"|nil
---@return lunacl.FilterVariant[]
function filter_variants.list(plan, p, wanted)
  local list, taps = { not (p.separable and p.axes[3]) and direct(plan, p) or nil }, 1
  for _, axis in ipairs(p.axes) do
    taps = taps * axis.taps
  end
  local suits_fft = taps > FEW_TAPS and is_fine_for_fft(p --[[@as lunacl.FilterProblem]])
  if p.separable then
    local in_passes = passes.variant(p, function(part)
      return filter_variants.list(plan, part, "direct")[1]
    end)
    if not list[1] or in_passes.time < list[1].time then
      table.insert(list, 1, in_passes)
    end
  elseif dtypes.of[p.real].family == "f" and (wanted == "fft" or not wanted and suits_fft) then
    local last = list[1] --[[@as lunacl.FilterVariant]]
    for _, b in ipairs(blocks.candidates(plan.info, p)) do
      if wanted or b.time < last.time then
        table.insert(list, #list, fft.variant(p, b, last))
      end
    end
  end
  return list
end

--- Adds the steps of the first variant that has room and is not refused, or else of the last.
---@param plan lunacl.Plan
---@param list lunacl.FilterVariant[]
---@param p lunacl.Problem
---@param arrays lunacl.FilterArrays
---@param is_bound boolean? whether the first is taken with whatever room there is
function filter_variants.add(plan, list, p, arrays, is_bound)
  local budget = math.floor(math.min(plan.room, tuning.of(plan.info).products.workspace_bytes))
  for i, variant in ipairs(list) do
    if (i == #list or is_bound or variant.least(p) <= plan.room) and variant.add(plan, p, arrays, budget) then
      return
    end
  end
end

return filter_variants
