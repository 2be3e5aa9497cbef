--- What pooling and resizing share. Their kernels walk over the results, and gather some elements for each.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local pieces = require "lunacl.runtime.pieces"
local render = require "lunacl.array.render"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local watchdog = require "lunacl.runtime.watchdog"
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

--- A function of the kernel's buffers. Its job has a work-item's span, then the numbers, and then the walk.
---@param info lunacl.DeviceInfo
---@param kernel lunacl.Kernel
---@param group integer
---@param indexing lunacl.Indexing
---@param numbers integer[]
---@param axes lunacl.Axes
---@param loads integer for each result
---@return fun(...: lunacl.Buffer)
function gathering.launcher(info, kernel, group, indexing, numbers, axes, loads)
  local span, count = ceil_div(tuning.of(info).arrays.gathered_span, loads), walk.count(axes)
  local job = walk.pack(indexing, { span, table.unpack(numbers) }, axes)
  local work = watchdog.work(LOAD_OPERATIONS, LOAD_BYTES) * loads * count
  local launch = pieces.launcher(kernel, ceil_div(count, span * group), group, work)
  return function(...)
    launch(job, ...)
  end
end

--- The start of a form whose kernel is in that file, after merging.cl.
---@param info lunacl.DeviceInfo
---@param kind lunacl.PoolKind
---@param dtype lunacl.Dtype in which it merges
---@param indexing lunacl.Indexing
---@param file string
---@return table
function gathering.pooling_form(info, kind, dtype, indexing, file)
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
