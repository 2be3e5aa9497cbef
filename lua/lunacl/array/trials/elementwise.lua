--- The known-answer test of the kernels that compute a formula for each element.
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"

--- More than a tile each way, with the operand's axes in reverse.
---@param has_cells boolean
---@return lunacl.Layout out
---@return fun(): lunacl.Layout
local function transposed(has_cells)
  local shape = has_cells and { 37, 2, 21, 3 } or { 67, 2, 45 }
  local reversed = layout.strides_of { shape[3], 2, shape[1], shape[4] }
  return layout.contiguous(shape),
    function()
      return { shape = shape, strides = { reversed[3], reversed[2], reversed[1], reversed[4] }, offset = 1 }
    end
end

--- Two images, as planes and as pixels.
---@param defines table of transpose_narrow.cl
---@return lunacl.Layout out
---@return fun(): lunacl.Layout
local function woven(defines)
  local short, lanes = defines.SHORT, defines.LANES
  local shape = { 2, short, 19 * lanes }
  local planes, pixels =
    sample.layout(shape, lanes, 1), { shape = shape, strides = { 20 * lanes * short, 1, short }, offset = lanes }
  return defines.WEAVES and pixels or planes, function()
    return defines.WEAVES and planes or pixels
  end
end

--- Rows with gaps. Vectors are broadcast as the kernel was built for. Single elements are in every other operand,
--- and the rest skip elements.
---@param shape integer[]
---@param variant lunacl.ArrayVariant
---@return lunacl.Layout out
---@return fun(slot: integer): lunacl.Layout
local function in_rows(shape, variant)
  local lanes = variant.defines.LANES or 1
  return sample.layout(shape, lanes, 1),
    function(slot)
      return sample.layout(shape, lanes, lanes == 1 and #shape > 1 and slot % 2 * 2 or sample.step(variant, slot))
    end
end

---@param build lunacl.ArrayBuild
---@param formula lunacl.Formula
---@param out_layout lunacl.Layout
---@param layout_of fun(slot: integer): lunacl.Layout
---@return boolean?
local function passes(build, formula, out_layout, layout_of)
  local trial <close> = new_trial(build)
  local values, bound = sample.operands(trial, formula, layout_of, sample.small)
  if not values then
    return nil
  end
  local out, holds = sample.result(trial, formula.dtype, out_layout)
  build.variant.add(trial.plan, build, out, bound, 0)
  return holds(values)
end

--- Short rows, and one of more than a work-group whose last vector is not full.
---@param build lunacl.ArrayBuild
---@param formula lunacl.Formula
---@return boolean? verdict nil if the formula has no known answer
return function(build, formula)
  local variant = build.variant
  if variant.defines.SIDES then
    return passes(build, formula, transposed(variant.defines.CELLS == true))
  elseif variant.name:find "in blocks" then
    local shape = { 2, 37, 43 }
    return passes(build, formula, sample.layout(shape, 1, 1), function()
      return { shape = shape, strides = { 1700, 1, 39 }, offset = 1 }
    end)
  elseif variant.defines.WIDE then
    local shape = { 2, 3 * variant.defines.WIDE, 6 * variant.defines.LANES }
    return passes(build, formula, sample.layout(shape, variant.defines.LANES, 1), function()
      return { shape = shape, strides = { 4096, 1, 32 }, offset = 16 }
    end)
  elseif variant.defines.SHORT then
    return passes(build, formula, woven(variant.defines))
  end
  local lanes = variant.defines.LANES or 1
  local length = (build.group * (variant.defines.ITEMS or 1) + 75) * lanes + lanes // 2
  return passes(build, formula, in_rows(sample.shape(variant.indexing, 2, 3, 5 * lanes), variant))
    and passes(build, formula, in_rows({ length }, variant))
end
