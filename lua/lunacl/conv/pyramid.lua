--- Pooling by large windows, one axis after the other: planning pyramid.cl.
local boxes = require "lunacl.plan.boxes"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local gathering = require "lunacl.conv.gathering"
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"
local span_of = require("lunacl.linalg.problem").span
local terms = require "lunacl.array.terms"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local with = require("lunacl.plan.nodes").with

local FAN = 4

---@param shape integer[]
---@param axis integer
---@param extent integer
---@return lunacl.Layout
local function resized(shape, axis, extent)
  local own = { table.unpack(shape) }
  own[axis] = extent
  return layout.contiguous(own)
end

--- The extent of each level above x that a window can use, and the layout that holds them one after another.
---@param x lunacl.Layout
---@param axis integer
---@param side table
---@return integer[]
---@return lunacl.Layout
local function levels_of(x, axis, side)
  local extents, total, length, taps = {}, 0, ceil_div(side.size, side.dilation) // FAN, side.taps // FAN
  while length > 0 and taps > 1 do
    extents[#extents + 1], total = length * side.dilation, total + length * side.dilation
    length, taps = length // FAN, taps // FAN
  end
  return extents, resized(x.shape, axis, math.max(total, 1))
end

--- The walk over `extent` places of each line of the target.
---@param target lunacl.Layout
---@param x lunacl.Layout
---@param levels lunacl.Layout
---@param axis integer
---@param extent integer
---@return lunacl.Axes
local function axes_of(target, x, levels, axis, extent)
  local shape = resized(x.shape, axis, extent).shape
  return gathering.lines({ shape = shape, strides = target.strides }, axis, x, levels)
end

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param out lunacl.View
---@param x lunacl.View
---@param axis integer
---@param side table
---@param real lunacl.Dtype
local function add_launches(plan, build, out, x, axis, side, real)
  local extents, levels = levels_of(x, axis, side)
  local work, step, below, start = plan:workspace(real, levels.shape), levels.strides[axis], -1, 0
  local function add(kernel, target, first, extent, loads)
    local job = { stride = side.stride, levels_step = step, top = #extents, below = below }
    job.side = gathering.side(side, x.strides[axis])
    local launch = { kernel = kernel, job = job, axes = axes_of(target, x, levels, axis, extent), loads = loads }
    gathering.add(plan, build, launch, first, work, x)
  end
  for _, extent in ipairs(extents) do
    add(1, levels, view.moved(work, start * step), extent, FAN)
    below, start = start, start + extent
  end
  add(2, out, out, side.outputs, 2 * FAN * (#extents + 1))
end

--- Windows that reach two levels up, and past both ends, down the columns of a view.
---@param build lunacl.Build
---@param formula lunacl.Formula
---@param kind lunacl.PoolKind
---@param real lunacl.Dtype
---@param output lunacl.Dtype
---@return boolean?
local function is_right(build, formula, kind, real, output)
  local trial <close> = new_trial(build)
  local side, expected = { size = 90, outputs = 28, taps = 37, stride = 3, dilation = 1, pad = 14, margin = 14 }, {}
  local values, bound = sample.operands(trial, formula, function()
    return sample.layout({ side.size, 5 }, 1, 2)
  end, sample.small)
  ---@cast values number[]
  for at = 0, side.outputs * 5 - 1 do
    local first, total = at // 5 * side.stride - side.pad, nil
    for row = math.max(first, 0), math.min(first + side.taps, side.size) - 1 do
      local value = values[row * 5 + at % 5 + 1]
      total = kind == "max" and math.max(total or value, value) or (total or 0) + value
    end
    expected[at + 1] = kind == "max" and total or total / side.taps
  end
  local out, holds = sample.result(trial, output, layout.contiguous { side.outputs, 5 })
  add_launches(trial.plan, build, out, bound.views[1], 1, side, real)
  return holds(expected)
end

--- The pass along one axis.
---@param plan lunacl.Plan
---@param kind lunacl.PoolKind
---@param whole table that axis's side
---@param axis integer
---@param real lunacl.Dtype the arithmetic
---@return lunacl.Stage
local function stage_of(plan, kind, whole, axis, real)
  local stage = { dtype = real }
  function stage.needs(box)
    local first = box[axis].first * whole.stride - whole.pad
    local after = first + span_of(box[axis].count, whole.stride, whole.taps, whole.dilation)
    first = math.min(math.max(first, 0), whole.size - 1)
    return boxes.with(box, axis, first, math.max(math.min(after, whole.size) - first, 1))
  end
  function stage.bytes(_, input_box)
    return boxes.count(input_box) * dtypes.of[real].size // (FAN - 1)
  end
  function stage.add(out, x, box, input_box)
    local pad = whole.pad + input_box[axis].first - box[axis].first * whole.stride
    local side = with(whole, { size = x.shape[axis], outputs = out.shape[axis], pad = pad })
    local _, levels = levels_of(x, axis, side)
    local axes, reach =
      axes_of(out, x, levels, axis, side.outputs), side.size + span_of(2, side.stride, side.taps + 1, side.dilation)
    local along = { { extent = reach, out.strides[axis], x.strides[axis], levels.strides[axis], 2 } }
    local indexing = walk.indexing({ axes, along }, walk.count(axes) // side.outputs * (side.size + side.outputs))
    local variant = gathering.pooling_variant(plan.info, kind, real, indexing, "pyramid")
    variant.name, variant.kernels, variant.defines.FAN = "through a pyramid", { "pool_level", "pool_windows" }, FAN
    variant.add = add_launches
    variants.add(plan, {
      family = "pooling",
      name = ("%s pool of %s to %s"):format(kind, x.dtype, out.dtype),
      stored = out.dtype,
      formula = terms.formula {
        name = kind .. "_pool",
        root = terms.convert(terms.operand(x.dtype), real),
        operands = { x },
      },
      variants = { variant },
      is_right = function(build, formula)
        return is_right(build, formula, kind, real, out.dtype)
      end,
    }, out, x, axis, side, real)
  end
  return stage
end

---@param plan lunacl.Plan
---@param out lunacl.View with some elements
---@param x lunacl.View
---@param p lunacl.Pooling
---@param kind lunacl.PoolKind
return function(plan, out, x, p, kind)
  local rank, real = #x.shape, dtypes.of[out.dtype].is_half and "float32" or out.dtype
  boxes.chain(
    plan,
    { stage_of(plan, kind, p.sides[2], rank, real), stage_of(plan, kind, p.sides[1], rank - 1, real) },
    x,
    out
  )
end
