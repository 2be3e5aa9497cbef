--- What pooling and resizing share. Their kernels walk over the results, and gather some elements for each.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local render = require "lunacl.array.render"
local render_lanes = require "lunacl.array.render_lanes"
local sample = require "lunacl.array.trials.sample"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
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
  return walk.joined(walk.sorted(walk.axes(shape, arrays), 1))
end

--- The same for a kernel that works on two axes at once. Its next slots are the plane of x, and a multiple of the place
--- on each of those.
---@param results lunacl.Layout
---@param x lunacl.Layout
---@param sides integer[][] one or two: an axis, and its factor
---@return lunacl.Axes
function gathering.planes(results, x, sides)
  local shape, strides, places = results.shape, { table.unpack(x.strides) }, {}
  for i = 1, 2 do
    local axis, factor = table.unpack(sides[i] or {})
    places[i] = { shape = shape, strides = {} }
    for other in ipairs(shape) do
      places[i].strides[other], strides[other] = other == axis and factor or 0, other == axis and 0 or strides[other]
    end
  end
  local arrays = { results, { shape = shape, strides = strides }, places[1], places[2] }
  return walk.joined(walk.sorted(walk.axes(shape, arrays), 1))
end

--- The lanes of a cell of cells.cl.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula that converts x to the arithmetic
---@param out lunacl.View
---@param axes lunacl.Axes from `planes`
---@param plane lunacl.Axes that reach all of a plane of x
---@return integer
local function lanes_of(info, formula, out, axes, plane)
  local tuned, x, inner, own = tuning.of(info).arrays, formula.views[1], axes[1], dtypes.of[out.dtype]
  local is_direct = x.dtype == out.dtype and own.family ~= "b" and dtypes.of[formula.dtype].compute == own.compute
  if not is_direct or inner[1] ~= 1 or inner[2] ~= 1 or inner[3] ~= 0 or inner[4] ~= 0 then
    return 1
  elseif tuned.in_runs then
    local lanes = math.min(render_lanes.width(info, formula) or 1, variants.power_of_two(inner.extent))
    return lanes >= 4 and lanes or 1
  end
  local bits = math.min(tuned.most_lanes, tuned.vector_bytes // own.size) | inner.extent | out.offset | x.offset
  for i = 2, #axes + #plane do
    local axis = axes[i] or plane[i - #axes]
    bits = bits | (axis.extent > 1 and axis[1] | axis[2] or 0)
  end
  return bits & -bits
end

--- The variants of a kernel that works on cells: with vectors if the layouts allow those, and then without.
---@param info lunacl.DeviceInfo
---@param variant table without a group
---@param formula lunacl.Formula
---@param out lunacl.View
---@param axes lunacl.Axes
---@param plane lunacl.Axes
---@return lunacl.ArrayVariant[]
function gathering.in_cells(info, variant, formula, out, axes, plane)
  local tuned, lanes = tuning.of(info).arrays, lanes_of(info, formula, out, axes, plane)
  variant.group, variant.indexing = work_size.group(info, tuned.group), walk.indexing({ axes, plane }, walk.count(axes))
  local defines = { LANES = lanes, IN_RUNS = tuned.in_runs, HALVES = dtypes.of[out.dtype].is_half and out.dtype or nil }
  local wide = with(variant, { name = variant.name .. " in vectors", defines = with(variant.defines, defines) })
  return lanes > 1 and { wide, variant } or { variant }
end

--- A layout of two images for the known-answer test of such a variant.
---@param variant lunacl.ArrayVariant
---@param height integer
---@param width integer
---@return lunacl.Layout
function gathering.sample(variant, height, width)
  local lanes = variant.defines.LANES or 1
  local channels = lanes == 1 and 1 or variant.defines.IN_RUNS and lanes + 3 or 2 * lanes
  local own = sample.layout({ 2, height, width, channels }, lanes, 1)
  table.insert(own.shape, 2, table.remove(own.shape))
  table.insert(own.strides, 2, table.remove(own.strides))
  return own
end

--- Adds a launch. Its job gets a work-item's span, and the walk in cells.
---@param plan lunacl.Plan
---@param build lunacl.Build
---@param launch {kernel: integer?, job: table, axes: lunacl.Axes, loads: integer} the last is for each result
---@param ... lunacl.View
function gathering.add(plan, build, launch, ...)
  local defines, axes, count = build.variant.defines, launch.axes, walk.count(launch.axes)
  local lanes, channels = defines.LANES, defines.IN_RUNS and axes[1].extent or 1
  axes = walk.in_vectors(axes, defines.IN_RUNS and channels or lanes, false)
  axes = defines.IN_RUNS and axes[2] and { table.unpack(axes, 2) } or axes
  local span =
    ceil_div(tuning.of(plan.info).arrays.gathered_span, launch.loads * math.max(channels // 4, lanes // 2, 1))
  local job = with(launch.job, { span = span, channels = channels, walk = walk.fields(axes) })
  local work = watchdog.work(LOAD_OPERATIONS, LOAD_BYTES) * launch.loads * count
  plan:launch(
    build,
    { kernel = launch.kernel, groups = ceil_div(walk.count(axes), span * build.group), work = work, job = job },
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

--- Fewer channels make vectors that are not worth a layout.
local LEAST_CHANNELS = 8

--- Its `wants_channels_last`: a result should lie as x does. That leaves the layout to other nodes unless it is given.
---@param _ lunacl.DeviceInfo
---@param node lunacl.Node
---@return true?
function gathering.wants_channels_last(_, node)
  local x = node.operands[1] --[[@as lunacl.View]]
  return x.strides[node.channel_axis] == 1 and x.shape[node.channel_axis] >= LEAST_CHANNELS or nil
end

--- The start of a variant whose kernel is in that file, after merging.cl.
---@param info lunacl.DeviceInfo
---@param kind lunacl.PoolKind
---@param dtype lunacl.Dtype in which it merges
---@param indexing lunacl.Indexing?
---@param file string
---@return table
function gathering.pooling_variant(info, kind, dtype, indexing, file)
  local real = dtypes.of[dtype]
  local lowest = real.family == "f" and -math.huge or dtypes.range(real)
  return {
    files = { "conv/cells", "conv/merging", "conv/" .. file },
    indexing = indexing,
    group = work_size.group(info, tuning.of(info).arrays.group),
    defines = { REAL = real.compute, LOWEST = kind == "max" and render.constant(lowest, real) or nil },
  }
end

return gathering
