--- max_pool2d and avg_pool2d: choosing a variant, and planning pool.cl.
local add_pyramids = require "lunacl.conv.pyramid"
local check = require "lunacl.support.check"
local dtypes = require "lunacl.support.dtypes"
local folds = require "lunacl.array.folds"
local gathering = require "lunacl.conv.gathering"
local geometry = require "lunacl.conv.geometry"
local halos = require "lunacl.conv.halos"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local promotion = require "lunacl.array.promotion"
local records = require "lunacl.array.fold_records"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local span_of = require("lunacl.linalg.problem").span
local terms = require "lunacl.array.terms"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"

local pool = {}

---@alias lunacl.PoolKind "max"|"mean"

local OPTIONS = {
  max = { "stride", "padding", "dilation", "ceil_mode" },
  mean = { "stride", "padding", "ceil_mode", "count_include_pad" },
}

--- Up to so many taps, a window has a build of its own. Past the second, one work-item should not have it all.
local SMALL_WINDOW, LARGE_WINDOW = 25, 256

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
---@param out lunacl.View
---@param x lunacl.View
---@param p lunacl.Pooling
---@return lunacl.Axes
---@return lunacl.Axes
local function axes_of(out, x, p)
  local steps, plane = {}, {}
  for i, side in ipairs(p.sides) do
    local axis, extent = #out.shape - 2 + i, side.size + span_of(2, side.stride, side.taps, side.dilation)
    steps[i], plane[i] = { axis, side.stride }, { extent = extent, 0, x.strides[axis], 2, 2 }
  end
  return gathering.planes(out, x, steps), plane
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

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param out lunacl.View
---@param x lunacl.View
---@param p lunacl.Pooling
local function add_launch(plan, build, out, x, p)
  local down, across, rank = p.sides[1], p.sides[2], #x.shape
  local job = { down = gathering.side(down, x.strides[rank - 1]), across = gathering.side(across, x.strides[rank]) }
  gathering.add(plan, build, { job = job, axes = (axes_of(out, x, p)), loads = down.taps * across.taps }, out, x)
end

--- Whether each window has all the places between its ends, and one of them in x.
---@param p lunacl.Pooling
---@return boolean
local function is_solid(p)
  for _, side in ipairs(p.sides) do
    if side.dilation > 1 or side.pad >= side.taps or (side.outputs - 1) * side.stride - side.pad >= side.size then
      return false
    end
  end
  return true
end

--- Adds the launch that reads each window.
---@param plan lunacl.Plan
---@param out lunacl.View
---@param x lunacl.View
---@param p lunacl.Pooling
---@param kind lunacl.PoolKind
local function add_windows(plan, out, x, p, kind)
  local window, axes, plane = { p.sides[1].taps, p.sides[2].taps }, axes_of(out, x, p)
  local is_small = window[1] * window[2] <= SMALL_WINDOW
  local variant = gathering.pooling_variant(plan.info, kind, out.dtype, nil, "pool")
  variant.name, variant.add = is_small and table.concat(window, "x") or "of any size", add_launch
  variant.defines.IS_SOLID = kind == "max" and dtypes.of[x.dtype].family == "f" and is_solid(p)
  variant.defines.IS_SMALL_WINDOW = is_small
  variant.defines.HEIGHT = is_small and window[1] or "job.down.taps"
  variant.defines.WIDTH = is_small and window[2] or "job.across.taps"
  local family = { family = "pooling", name = ("%s pool of %s"):format(kind, x.dtype), stored = out.dtype }
  local root = terms.convert(terms.operand(x.dtype), out.dtype)
  family.formula = terms.formula { name = kind .. "_pool", root = root, operands = { x } }
  family.variants = gathering.in_cells(plan.info, variant, family.formula, out, axes, plane)
  function family.is_right(build, formula)
    local trial <close> = new_trial(build)
    local given, size = gathering.sample(build.variant, 17, 18), is_small and window or { 5, 4 }
    local own = geometry.pooling(given.shape, size, { stride = { 2, 1 }, padding = { size[1] // 2, size[2] // 2 } })
    local values, bound = sample.operands(trial, formula, function()
      return given
    end, sample.small)
    local results, holds = sample.result(trial, out.dtype, gathering.sample(build.variant, own.shape[3], own.shape[4]))
    add_launch(trial.plan, build, results, bound.views[1], own)
    return holds(pooled(values --[[@as number[] ]], own, kind))
  end
  variants.add(plan, family, out, x, p)
end

---@type lunacl.Operation
local POOL = {
  plan = function(plan, node)
    if view.count(node.outputs[1]) > 0 then
      node.add(plan, node.outputs[1], node.operands[1], node.pooling, node.kind)
    end
  end,
  follows = gathering.follows,
  reach = function(node, axis)
    local side = node.pooling.sides[axis + 2 - #node.outputs[1].shape]
    return { axis, run = side and halos.run(side) }
  end,
  part = function(node, phases)
    local sides, shape = {}, node.outputs[1].shape
    for i, side in ipairs(node.pooling.sides) do
      sides[i] = halos.part(side, node, #shape - 2 + i, phases)
    end
    return { pooling = { sides = sides, shape = shape } }
  end,
  writes_any_view = true,
  suits_any_order = true,
  wants_channels_last = gathering.wants_channels_last,
}

--- Where no window leaves x, they are the last two axes of a view.
---@param x lunacl.View
---@param p lunacl.Pooling
---@return lunacl.View?
local function windows_of(x, p)
  local rank, shape, strides = #p.shape, { table.unpack(p.shape) }, { table.unpack(x.strides) }
  for i, side in ipairs(p.sides) do
    if side.pad > 0 or span_of(side.outputs, side.stride, side.taps, side.dilation) > side.size then
      return nil
    end
    local step = strides[rank - 2 + i]
    shape[rank + i], strides[rank + i], strides[rank - 2 + i] = side.taps, step * side.dilation, step * side.stride
  end
  return #shape <= shapes.MOST_DIMENSIONS and view.restrided(x, x.offset, shape, strides) or nil
end

for _, kind in ipairs { "max", "mean" } do
  local apply = operation.define(function(call, given, size, options)
    options = check.options(options, OPTIONS[kind])
    local x = call:view(check.buffer(given, "x"))
    local p = geometry.pooling(x.shape, size, options)
    local down, across = p.sides[1], p.sides[2]
    local area = down.taps * 1.0 * across.taps
    local overlap = area * down.outputs * across.outputs / (down.size * across.size)
    dtypes.check_supported(call.info, x.dtype)
    local is_long = area > LARGE_WINDOW or area > SMALL_WINDOW and down.outputs * across.outputs == 1
    local windows = is_long and overlap <= MOST_OVERLAP and windows_of(x, p)
    if windows then
      local calculation = { name = kind, root = terms.operand(x.dtype), operands = { windows } }
      return folds.add(call, calculation, windows.shape, { fold = records.of[kind], mask = 3 << #x.shape + 1 })
    end
    local node = { name = kind .. "_pool", operands = { x }, pooling = p, kind = kind, channel_axis = #x.shape - 2 }
    node.outputs = { call:new(result_of(call.info, kind, x.dtype), p.shape) }
    node.add = (area > LARGE_WINDOW or overlap > MOST_OVERLAP) and add_pyramids or add_windows
    return call:add(POOL, node)
  end)
  pool[kind] = function(x, size, options)
    return (apply(x, size, options))
  end
end

return pool
