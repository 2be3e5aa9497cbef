--- The known-answer test of scan.cl.
local dtypes = require "lunacl.support.dtypes"
local known = require "lunacl.runtime.known"
local layout = require "lunacl.array.layout"
local new_scope = require "lunacl.runtime.scope"
local sample = require "lunacl.array.trials.sample"

local trials = {}

--- Rows that lie side by side in several parts and rounds, and rows that lie across each other.
---@param output lunacl.Dtype
---@return fun(built: lunacl.Built, form: lunacl.Form, formula: lunacl.Formula): boolean
function trials.sums(output)
  return function(built, form, formula)
    local scope <close> = new_scope(built[1].device, false)
    for axis, shape in ipairs { { 45, 7 }, { 2, 333 } } do
      local values, arrays = sample.operands(scope, formula, function()
        return sample.layout(shape, 1, 1)
      end, sample.small)
      ---@cast values number[]
      local apart = axis == 1 and shape[2] or 1
      for i = apart + 1, #values do
        values[i] = values[i] + ((axis == 1 or i % shape[2] ~= 1) and values[i - apart] or 0)
      end
      local out, holds = sample.result(scope, output, layout.contiguous(shape))
      local job = { shape = shape, mask = 1 << axis, parts = 3, team = math.min(built.group, 4 * axis) }
      form.launcher(built, { out, arrays[1] }, job, scope:maker())(out, out, arrays[1])
      if not holds(values) then
        return false
      end
    end
    return true
  end
end

--- Packs the elements of a view that a mask picks, or unpacks others into it.
---@param dtype lunacl.Dtype
---@param packs boolean
---@return fun(built: lunacl.Built, form: lunacl.Form, formula: lunacl.Formula): boolean
function trials.masking(dtype, packs)
  return function(built, form, formula)
    local scope <close> = new_scope(built[1].device, false)
    local shape, dice, places = sample.shape(form.indexing, 3, 111), known.dice(), {}
    local function fill()
      return dice(1 << 8 * math.min(dtypes.of[dtype].size, 4))
    end
    local picks, arrays = sample.operands(scope, formula, function()
      return sample.layout(shape, 1, 1)
    end, sample.small)
    for place, pick in ipairs(picks or {}) do
      places[#places + 1] = pick == 1 and place or nil
    end
    local x, elements, read_x = sample.view(scope, dtype, sample.layout(shape, 1, 2), fill)
    local packed, picked, read_packed = sample.view(scope, dtype, sample.layout({ #places }, 1, 2), fill)
    local job = { shape = shape, mask = -1, parts = 3, team = math.min(built.group, 8), packed = packed }
    form.launcher(built, { x, arrays[1] }, job, scope:maker())(x, packed, arrays[1])
    for i, place in ipairs(places) do
      local moved = packs and elements[place] or picked[i]
      elements[place], picked[i] = moved, moved
    end
    return known.match(read_x(), elements, dtype) and known.match(read_packed(), picked, dtype)
  end
end

return trials
