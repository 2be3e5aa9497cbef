--- Interpolating at points: planning sample.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local interpolation = require "lunacl.conv.interpolation"
local known = require "lunacl.runtime.known"
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local sample = require "lunacl.array.trials.sample"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local TAPS = { nearest = 1, bilinear = 2, bicubic = 4 }
local BORDERS = { constant = 0, nearest = 1, reflect = 2, mirror = 3 }

--- The channels that share the work of finding a point's neighbours.
local RUN = 8

--- The walk over the work-items, and one over all that each of them reaches.
---@param out lunacl.View
---@param x lunacl.View
---@param points lunacl.View
---@return lunacl.Axes
---@return lunacl.Axes
local function axes_of(out, x, points)
  local shape, arrays = { out.shape[1], ceil_div(out.shape[2], RUN), out.shape[3] }, {}
  for slot, strides in ipairs {
    { out.strides[1], RUN * out.strides[2], out.strides[3] },
    { x.strides[1], RUN * x.strides[2], 0 },
    { points.strides[1], 0, points.strides[2] },
    { 0, RUN, 0 },
  } do
    arrays[slot] = { shape = shape, strides = strides }
  end
  local reach = { { extent = RUN, out.strides[2], x.strides[2], points.strides[3], 1 } }
  for axis = 3, #x.shape do
    reach[#reach + 1] = { extent = x.shape[axis], 0, x.strides[axis], 0, 1 }
  end
  return walk.joined(walk.axes(shape, arrays)), reach
end

---@param plan lunacl.Plan
---@param build lunacl.ArrayBuild
---@param out lunacl.View
---@param x lunacl.View
---@param points lunacl.View
---@param border string
local function add_launch(plan, build, out, x, points, border)
  local axes, defines = axes_of(out, x, points), build.variant.defines
  local job = { channels = x.shape[2], run = RUN, border = BORDERS[border], size = {}, step = {} }
  job.results_step, job.x_step, job.points_step, job.walk =
    out.strides[2], x.strides[2], points.strides[3], walk.fields(axes)
  for i = 1, defines.AXES do
    job.size[i], job.step[i] = x.shape[#x.shape + 1 - i], x.strides[#x.shape + 1 - i]
  end
  local work = view.count(out) * defines.TAPS ^ defines.AXES * effort.moving(x.dtype)
  plan:launch(build, { groups = ceil_div(walk.count(axes), build.group), work = work, job = job }, out, x, points)
end

--- Points in and around planes of 3 places along each axis, whose edges repeat.
---@param build lunacl.ArrayBuild
---@param dtype lunacl.Dtype
---@param method string
---@return boolean?
local function is_right(build, dtype, method)
  local trial <close> = new_trial(build)
  local count, dice, expected = build.variant.defines.AXES, known.dice(), {}
  local x, elements = sample.view(
    trial,
    dtype,
    sample.layout({ 2, RUN + 1, table.unpack({ 3, 3, 3 }, 1, count) }, 1, 2),
    function()
      return dice(9) / 4
    end
  )
  local points, coordinates = sample.view(trial, dtype, sample.layout({ 2, 7, count }, 1, 1), function()
    return dice(9) / 2 - 1.25
  end)
  local entry =
    { method = method, transformation = "asymmetric", scale = 4, rounding = "round_prefer_ceil", slope = -0.75 }
  local interpolator = interpolation.described(3, entry --[[@as lunacl.ResizedAxis]])
  local function value_at(place, point, axis)
    if axis == 0 then
      return elements[place + 1]
    end
    local total, first, weights = 0, interpolator(math.floor(4 * coordinates[point * count + axis]))
    for i, weight in ipairs(weights) do
      total = total + weight * value_at(3 * place + first + i - 1, point, axis - 1)
    end
    return total
  end
  for at = 0, 2 * (RUN + 1) * 7 - 1 do
    expected[at + 1] = value_at(at // 7, at // 7 // (RUN + 1) * 7 + at % 7, count)
  end
  local out, holds = sample.result(trial, dtype, layout.contiguous { 2, RUN + 1, 7 })
  add_launch(trial.plan, build, out, x, points, "nearest")
  return holds(expected)
end

local SAMPLE = { writes_any_view = true }

function SAMPLE.plan(plan, node)
  local out, x, points = node.outputs[1], table.unpack(node.operands --[[@as lunacl.View[] ]], 1, 2)
  local variant = { name = ("%s on %d axes"):format(node.method, points.shape[3]), add = add_launch }
  variant.files, variant.kernels = { "onnx/sample" }, { "onnx_sample" }
  variant.indexing = walk.indexing({ axes_of(out, x, points) }, view.count(out))
  variant.defines = { REAL = dtypes.of[x.dtype].compute, AXES = points.shape[3], TAPS = TAPS[node.method] }
  variant.group = work_size.group(plan.info, tuning.of(plan.info).arrays.group)
  local family = { family = "sampling", name = "sampling of " .. x.dtype, stored = x.dtype, variants = { variant } }
  function family.is_right(build)
    return is_right(build, x.dtype, node.method)
  end
  variants.add(plan, family, out, x, points, node.border)
end

--- From x, which is [images, channels] and 1 to 3 more axes, and [images, points, axes], to [images, channels, points].
--- Both are float32 or both float64, and neither is empty. The border "constant" is zeroes.
---@type fun(x: lunacl.Buffer, points: lunacl.Buffer, method: string, border: lunacl.Border): lunacl.Buffer
return operation.define(function(call, x, points, method, border)
  local node = { name = "sample", operands = { call:view(x), call:view(points) }, method = method, border = border }
  dtypes.check_supported(call.info, x.dtype)
  node.outputs = { call:new(x.dtype, { x.shape[1], x.shape[2], points.shape[2] }) }
  return call:add(SAMPLE, node)
end)
