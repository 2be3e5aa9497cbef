--- Pooling by large windows, one axis after the other: launching pyramid.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local forms = require "lunacl.array.forms"
local gathering = require "lunacl.conv.gathering"
local graph = require "lunacl.array.graph"
local info_of = require("lunacl.runtime.devices").info_of
local layout = require "lunacl.array.layout"
local new_scope = require "lunacl.runtime.scope"
local parts = require "lunacl.conv.parts"
local sample = require "lunacl.array.trials.sample"
local span_of = require("lunacl.linalg.problem").span
local walk = require "lunacl.array.walk"

local pyramid = {}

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

---@param info lunacl.DeviceInfo
---@param built lunacl.Built
---@param form lunacl.Form
---@param x lunacl.Layout
---@param axis integer
---@param side table
---@return fun(out: lunacl.Buffer, x: lunacl.Buffer, allocate: fun(shape: integer[]): lunacl.Buffer)
local function launcher_of(info, built, form, x, axis, side)
  local extents, levels = levels_of(x, axis, side)
  local step, steps, below, start = levels.strides[axis], {}, -1, 0
  local function add(kernel, target, extent, loads)
    local numbers = { side.stride, step, #extents, below, side.size, x.strides[axis] }
    table.move({ side.taps, side.dilation, side.pad, side.margin }, 1, 4, #numbers + 1, numbers)
    local axes = axes_of(target, x, levels, axis, extent)
    steps[#steps + 1] = { gathering.launcher(info, kernel, built.group, form.indexing, numbers, axes, loads), start }
  end
  for _, extent in ipairs(extents) do
    add(built[1], levels, extent, FAN)
    below, start = start, start + extent
  end
  add(built[2], resized(x.shape, axis, side.outputs), side.outputs, 2 * FAN * (#extents + 1))
  return function(out, source, allocate)
    local work = allocate(levels.shape)
    for i, own in ipairs(steps) do
      own[1](i < #steps and parts.from(work, own[2] * step) or out, work, source)
    end
  end
end

--- Windows that reach two levels up, and past both ends, down the columns of a view.
---@param built lunacl.Built
---@param form lunacl.Form
---@param formula lunacl.Formula
---@param kind lunacl.PoolKind
---@param real lunacl.Dtype
---@param output lunacl.Dtype
---@return boolean
local function is_right(built, form, formula, kind, real, output)
  local scope <close> = new_scope(built[1].device, false)
  local side, expected = { size = 90, outputs = 28, taps = 37, stride = 3, dilation = 1, pad = 14, margin = 14 }, {}
  local values, arrays = sample.operands(scope, formula, function()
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
  local out, holds = sample.result(scope, output, layout.contiguous { side.outputs, 5 })
  form.launcher(built, arrays[1], 1, side)(out, arrays[1], function(shape)
    return scope:scratch(real, shape[1] * shape[2])
  end)
  return holds(expected)
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param kind lunacl.PoolKind
---@param input lunacl.Dtype
---@param real lunacl.Dtype the arithmetic
---@param output lunacl.Dtype
---@param indexing lunacl.Indexing
---@return lunacl.Order
function pyramid.order(info, kind, input, real, output, indexing)
  local form = gathering.pooling_form(info, kind, real, indexing, "pyramid")
  form.name, form.kernels, form.defines.FAN = "through a pyramid", { "pool_level", "pool_windows" }, FAN
  function form.launcher(built, x, axis, side)
    return launcher_of(info, built, form, x, axis, side)
  end
  return {
    family = "pooling",
    name = ("%s pool of %s to %s"):format(kind, input, output),
    stored = output,
    formula = graph.formula(kind .. "_pool", graph.convert(graph.operand(input), real)),
    forms = { form },
    is_right = function(built, _, formula)
      return is_right(built, form, formula, kind, real, output)
    end,
  }
end

---@param x lunacl.Buffer which is not empty
---@param p lunacl.Pooling
---@param kind lunacl.PoolKind
---@param result lunacl.Dtype
---@return fun(out: lunacl.Buffer, x: lunacl.Buffer)
function pyramid.launcher(x, p, kind, result)
  local device, rank, own = x.device, #p.shape, dtypes.of[result]
  local real = own.is_half and "float32" or result
  local function pass(from, input, axis, output)
    local info, side = info_of(device), p.sides[axis - rank + 2]
    local to, _, levels = resized(from.shape, axis, side.outputs), levels_of(from, axis, side)
    local axes = axes_of(to, from, levels, axis, side.outputs)
    local reach = side.size + span_of(2, side.stride, side.taps + 1, side.dilation)
    local along = { { extent = reach, to.strides[axis], from.strides[axis], levels.strides[axis], 2 } }
    local indexing = walk.indexing({ axes, along }, walk.count(axes) // side.outputs * (side.size + side.outputs))
    local order = pyramid.order(info, kind, input, real, output, indexing)
    return forms.launcher(device, info, order, from, axis, side), to
  end
  local across, between = pass(x, x.dtype, rank, real)
  local down = pass(between, real, rank - 1, result)
  return function(out, source)
    local scope <close> = new_scope(device, false)
    local function allocate(shape)
      return scope:empty(real, shape)
    end
    local rows = allocate(between.shape)
    across(rows, source, allocate)
    down(out, rows, allocate)
  end
end

return pyramid
