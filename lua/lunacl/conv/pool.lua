--- max_pool2d and avg_pool2d: choosing a method, and launching pool.cl.
local calls = require "lunacl.linalg.calls"
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local forms = require "lunacl.array.forms"
local gathering = require "lunacl.conv.gathering"
local geometry = require "lunacl.conv.geometry"
local graph = require "lunacl.array.graph"
local info_of = require("lunacl.runtime.devices").info_of
local layout = require "lunacl.array.layout"
local new_scope = require "lunacl.runtime.scope"
local promotion = require "lunacl.array.promotion"
local pyramid = require "lunacl.conv.pyramid"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local span_of = require("lunacl.linalg.problem").span
local walk = require "lunacl.array.walk"

local pool = {}

---@alias lunacl.PoolKind "max"|"mean"

local OPTIONS = {
  max = { "stride", "padding", "dilation", "ceil_mode" },
  mean = { "stride", "padding", "ceil_mode", "count_include_pad" },
}

--- Up to so many taps, a window has a build of its own. Past the second, one work-item should not have it all.
local SMALL_WINDOW, LARGE_WINDOW = 16, 256

--- Where an element lies in more windows than this, a pyramid is quicker than reading each window.
local MOST_OVERLAP = 64

---@param info lunacl.DeviceInfo
---@param kind lunacl.PoolKind
---@param dtype lunacl.Dtype of x
---@return lunacl.Dtype
local function result_of(info, kind, dtype)
  return promotion.of_operands({ dtype }, kind == "mean", info.float64)
end

--- The walk over the results, and one that reaches all that a window can.
---@param x lunacl.Layout
---@param p lunacl.Pooling
---@return lunacl.Axes
---@return lunacl.Axes
local function axes_of(x, p)
  local rank, strides, starts, plane = #p.shape, { table.unpack(x.strides) }, {}, {}
  for i, side in ipairs(p.sides) do
    local axis, steps = rank - 2 + i, {}
    for other = 1, rank do
      steps[other] = other == axis and side.stride or 0
    end
    starts[i] = { shape = p.shape, strides = steps }
    plane[i], strides[axis] = { extent = side.size + span_of(2, side.stride, side.taps, side.dilation), 0 }, 0
    table.move({ x.strides[axis], 2, 2 }, 1, 3, 2, plane[i])
  end
  local arrays = { layout.contiguous(p.shape), { shape = p.shape, strides = strides }, starts[1], starts[2] }
  return walk.joined(walk.axes(p.shape, arrays)), plane
end

---@param values number[] in row-major order
---@param p lunacl.Pooling
---@param kind lunacl.PoolKind
---@return number[]
local function pooled(values, p, kind)
  local down, across, results = p.sides[1], p.sides[2], {}
  for at = 0, shapes.count(p.shape) - 1 do
    local plane, line, total = at // (down.outputs * across.outputs), at // across.outputs % down.outputs, nil
    for tap = 0, down.taps * across.taps - 1 do
      local row = line * down.stride - down.pad + tap // across.taps
      local column = at % across.outputs * across.stride - across.pad + tap % across.taps
      if row >= 0 and row < down.size and column >= 0 and column < across.size then
        local value = values[(plane * down.size + row) * across.size + column + 1]
        total = kind == "max" and math.max(total or value, value) or (total or 0) + value
      end
    end
    results[at + 1] = kind == "max" and total or total / (down.taps * across.taps)
  end
  return results
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param kind lunacl.PoolKind
---@param dtype lunacl.Dtype of x
---@param window integer[] its height and width
---@param indexing lunacl.Indexing
---@return lunacl.Order
function pool.order(info, kind, dtype, window, indexing)
  local is_small = window[1] * window[2] <= SMALL_WINDOW
  local result = dtypes.of[result_of(info, kind, dtype)]
  local form = gathering.pooling_form(info, kind, result.name, indexing, "pool")
  form.name = is_small and table.concat(window, "x") or "of any size"
  form.defines.HEIGHT = is_small and window[1] or "job.down.taps"
  form.defines.WIDTH = is_small and window[2] or "job.across.taps"
  function form.launcher(built, x, p)
    local numbers = {}
    for i, side in ipairs(p.sides) do
      local own = { side.size, x.strides[#x.shape - 2 + i], side.taps, side.dilation, side.pad, side.margin }
      table.move(own, 1, #own, #numbers + 1, numbers)
    end
    return gathering.launcher(info, built[1], built.group, indexing, numbers, (axes_of(x, p)), window[1] * window[2])
  end

  local order = { family = "pooling", name = ("%s pool of %s"):format(kind, dtype), stored = result.name }
  order.forms = { form }
  order.formula = graph.formula(kind .. "_pool", graph.convert(graph.operand(dtype), result.name))
  function order.is_right(built, _, formula)
    local scope <close> = new_scope(built[1].device, false)
    local shape, size = { 2, 19, 37 }, is_small and window or { 5, 4 }
    local p = geometry.pooling(shape, size, { stride = { 2, 1 }, padding = { size[1] // 2, size[2] // 2 } })
    local values, arrays = sample.operands(scope, formula, function()
      return sample.layout(shape, 1, 2)
    end, sample.small)
    local out, holds = sample.result(scope, result.name, layout.contiguous(p.shape))
    form.launcher(built, arrays[1], p)(out, arrays[1])
    return holds(pooled(values --[[@as number[] ]], p, kind))
  end
  return order
end

--- Where no window leaves x, they are the last two axes of a view.
---@param x lunacl.Buffer
---@param p lunacl.Pooling
---@param kind lunacl.PoolKind
---@return (fun(x: lunacl.Buffer): lunacl.Buffer)?
local function plan_as_fold(x, p, kind)
  local rank, shape, strides = #p.shape, { table.unpack(p.shape) }, x.strides
  for i, side in ipairs(p.sides) do
    if side.pad > 0 or span_of(side.outputs, side.stride, side.taps, side.dilation) > side.size then
      return nil
    end
    local step = strides[rank - 2 + i]
    shape[rank + i], strides[rank + i], strides[rank - 2 + i] = side.taps, step * side.dilation, step * side.stride
  end
  return #shape <= shapes.MOST_DIMENSIONS
      and function(source)
        return source[kind](core.restride(source, source.offset, shape, strides), { -2, -1 })
      end
    or nil
end

---@param kind lunacl.PoolKind
---@return fun(x: any, size: any, options: any): lunacl.Buffer
local function function_of(kind)
  local plan_of = calls.planner(function(x, _, options, size)
    options = check.options(options, OPTIONS[kind])
    local device, p = check.buffer(x, "x").device, geometry.pooling(x.shape, size, options)
    local info, down, across = info_of(device), p.sides[1], p.sides[2]
    local area = down.taps * 1.0 * across.taps
    local overlap = area * down.outputs * across.outputs / (down.size * across.size)
    dtypes.check_supported(info, x.dtype)
    local as_fold = area > LARGE_WINDOW and overlap <= MOST_OVERLAP and plan_as_fold(x, p, kind)
    if as_fold then
      return as_fold
    end
    local result = result_of(info, kind, x.dtype)
    local make = core.maker(device, result, p.shape)
    local launch
    if #x == 0 then
      return make
    elseif area > LARGE_WINDOW or overlap > MOST_OVERLAP then
      launch = pyramid.launcher(x, p, kind, result)
    else
      local axes, plane = axes_of(x, p)
      local indexing = walk.indexing({ axes, plane }, walk.count(axes))
      launch = forms.launcher(device, info, pool.order(info, kind, x.dtype, { down.taps, across.taps }, indexing), x, p)
    end
    return function(source)
      local out = make()
      launch(out, source)
      return out
    end
  end)
  return function(x, size, options)
    return plan_of(x, false, options, size)(x)
  end
end

pool.max, pool.mean = function_of "max", function_of "mean"

return pool
