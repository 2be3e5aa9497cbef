--- A separable filter as a pass along its outermost axis, and then a filter of the others.
---
--- That pass reads from the whole input, so the work goes in slabs of any thickness with nothing done twice. What
--- lies between the two is one slab.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local parts = require "lunacl.conv.parts"
local problem = require "lunacl.linalg.problem"
local view = require "lunacl.plan.view"

local passes = {}

--- An axis that a pass only copies, as far as it has input.
---@param axis lunacl.FilterAxis
---@param y integer
---@return lunacl.FilterAxis
local function copied(axis, y)
  return problem.pointwise_axis(problem.loop(axis.size, axis.x, 0, y))
end

--- The elements of the thinnest slab. What is left of a volume has its planes as groups, and a slab cuts them all.
---@param p lunacl.Problem
---@return integer
local function layer_of(p)
  return p.axes[1].size * (p.axes[3] and p.axes[2].size or p.groups.count)
end

--- The problems that write a slab and read it.
---@param p lunacl.Problem
---@return lunacl.Problem first
---@return lunacl.Problem rest
local function split(p)
  local first, rest, layer, width = problem.copy(p), problem.copy(p), layer_of(p), p.axes[1].size
  local outer, is_deep = first.axes[#p.axes], #p.axes == 3
  local slab = problem.loop(outer.outputs, layer, 0, outer.y)
  first.axes, first.separable, first.output, first.offsets.y = { copied(p.axes[1], 1), outer }, false, p.real, 0
  outer.y, outer.r, first.images.y, first.images.r = layer, layer, layer * outer.outputs, layer * outer.outputs
  if is_deep and p.axes[2].x == width * p.axes[1].x then
    first.axes[1].size, first.axes[1].outputs = layer, layer
  elseif is_deep then
    first.groups = problem.loop(p.axes[2].size, p.axes[2].x, 0, width)
  end

  rest.input, rest.offsets.x, rest.separable, rest.images.x, rest.axes[1].x = p.real, 0, is_deep, first.images.y, 1
  rest.outside = p.outside and p.outside * (p.outer_sums and p.outer_sums[#p.axes] or 1)
  if is_deep then
    rest.groups, rest.axes[2].x, rest.axes[3] = slab, width, nil
  else
    first.groups.y, first.groups.r, outer.y, outer.r = width * outer.outputs, width * outer.outputs, width, width
    rest.groups.x, slab.x = first.groups.y, width
    rest.axes[2] = problem.pointwise_axis(slab)
  end
  return first, rest
end

---@param whole lunacl.Problem
---@param best_of fun(p: lunacl.Problem): lunacl.FilterVariant
---@return lunacl.FilterVariant
function passes.variant(whole, best_of)
  local whole_first, whole_rest = split(whole)
  local first, rest, size, a = best_of(whole_first), best_of(whole_rest), dtypes.of[whole.real].size, #whole.axes
  local variant = { time = first.time + rest.time }
  function variant.least(p)
    return layer_of(p) * size + rest.least(select(2, split(p)))
  end
  function variant.add(plan, p, arrays, budget)
    local images, outputs, share = p.images.count, p.axes[a].outputs, rest.least(whole_rest) > 0 and 2 or 1
    local layers = math.max(1, budget // share // (layer_of(p) * size))
    local at_once = ceil_div(images, ceil_div(images, math.max(1, layers // outputs)))
    local thickness = ceil_div(outputs, ceil_div(outputs, layers))
    local between, others =
      plan:workspace(p.real, at_once * thickness * layer_of(p)), { table.unpack(arrays.taps, 1, a - 1) }
    for image = 0, images - 1, at_once do
      for start = 0, outputs - 1, thickness do
        local part, x_start, y_start = parts.of(p, {
          images = { first = image, count = math.min(at_once, images - image) },
          [a] = { first = start, count = math.min(thickness, outputs - start) },
        })
        local of_first, of_rest = split(part)
        first.add(plan, of_first, { x = view.moved(arrays.x, x_start), taps = { arrays.taps[a] }, y = between }, 0)
        rest.add(
          plan,
          of_rest,
          { x = between, taps = others, y = view.moved(arrays.y, y_start) },
          budget - view.bytes(between)
        )
      end
    end
    return true
  end
  return variant
end

return passes
