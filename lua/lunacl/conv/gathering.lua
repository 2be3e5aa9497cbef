--- What pooling and resizing share. Their kernels walk over the results, and gather some elements for each.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local render = require "lunacl.array.render"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local watchdog = require "lunacl.runtime.watchdog"
local with = require("lunacl.plan.nodes").with
local work_size = require "lunacl.runtime.work_size"

local gathering = {}

--- For the watchdog: a load with its index, and the bytes that it may move.
local LOAD_OPERATIONS, LOAD_BYTES = 10, 8

--- The walk over the results. Its next slots are the line along `axis` of each source, and the last is the place on it.
---@param results lunacl.Layout
---@param axis integer
---@param ... lunacl.Layout the sources
---@return lunacl.Axes
function gathering.lines(results, axis, ...)
  local shape, arrays, places = results.shape, { results }, {}
  for _, source in ipairs { ... } do
    arrays[#arrays + 1] = { shape = shape, strides = { table.unpack(source.strides) } }
    arrays[#arrays].strides[axis] = 0
  end
  for a in ipairs(shape) do
    places[a] = a == axis and 1 or 0
  end
  arrays[#arrays + 1] = { shape = shape, strides = places }
  return walk.joined(walk.axes(shape, arrays))
end

--- Adds a launch. Its job gets a work-item's span, and the walk.
---@param plan lunacl.Plan
---@param build lunacl.Build
---@param launch {kernel: integer?, job: table, axes: lunacl.Axes, loads: integer} the last is for each result
---@param ... lunacl.View
function gathering.add(plan, build, launch, ...)
  local span, count = ceil_div(tuning.of(plan.info).arrays.gathered_span, launch.loads), walk.count(launch.axes)
  local job = with(launch.job, { span = span, walk = walk.fields(launch.axes) })
  local work = watchdog.work(LOAD_OPERATIONS, LOAD_BYTES) * launch.loads * count
  plan:launch(
    build,
    { kernel = launch.kernel, groups = ceil_div(count, span * build.group), work = work, job = job },
    ...
  )
end

--- A Side of merging.cl. A mean counts as much padding after the axis as before it, unless `margin_after` is given.
---@param side table of a lunacl.Pooling
---@param step integer of x along it
---@return table
function gathering.side(side, step)
  return with(side, { step = step, margin_after = side.margin_after or side.margin })
end

--- An operation's `follows`, for one that works on the last two axes.
---@param node lunacl.Node
---@param axis integer
---@return integer[]?
function gathering.follows(node, axis)
  return axis <= #node.outputs[1].shape - (node.has_alpha and 3 or 2) and { axis } or nil
end

--- The start of a variant whose kernel is in that file, after merging.cl.
---@param info lunacl.DeviceInfo
---@param kind lunacl.PoolKind
---@param dtype lunacl.Dtype in which it merges
---@param indexing lunacl.Indexing
---@param file string
---@return table
function gathering.pooling_variant(info, kind, dtype, indexing, file)
  local real = dtypes.of[dtype]
  local lowest = real.family == "f" and -math.huge or dtypes.range(real)
  return {
    files = { "conv/merging", "conv/" .. file },
    indexing = indexing,
    group = work_size.group(info, tuning.of(info).arrays.group),
    defines = { REAL = real.compute, LOWEST = kind == "max" and render.constant(lowest, real) or nil },
  }
end

return gathering
