--- Pooling the bins of regions: planning regions.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local sample = require "lunacl.array.trials.sample"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local with = require("lunacl.plan.nodes").with
local work_size = require "lunacl.runtime.work_size"

---@class lunacl.RegionPooling
---@field bins integer[] down and across
---@field scale number from a region's coordinates to those of x
---@field is_aligned boolean whether bins are sampled between elements
---@field is_greatest boolean
---@field is_centred boolean whether an element lies half a place past its whole coordinates
---@field ratio integer the samples along each side of a bin, or 0 for about one for each element

--- A small group leaves each work-item more steps in a launch.
local GROUP = 64

--- Of finding a sample and weighing its four neighbours.
local SAMPLE_OPERATIONS = 60

--- Samples are more than half a place apart. So a side of x has fewer than two for each element, and so many more at
--- its ends.
local SPARE_SAMPLES = 8

--- The walk over the results, and one over all that each of them may reach.
---@param out lunacl.Layout
---@param x lunacl.Layout
---@param regions lunacl.Layout
---@return lunacl.Axes
---@return lunacl.Axes
local function axes_of(out, x, regions)
  local arrays, reach = { out }, { { extent = 5, 0, 0, regions.strides[2] } }
  local channel, region = { 0, x.strides[2], 0, 0 }, { regions.strides[1], 0, 0, 0 }
  for i, strides in ipairs { channel, region, { 0, 0, 0, 1 }, { 0, 0, 1, 0 } } do
    arrays[1 + i] = { shape = out.shape, strides = strides }
  end
  for _, axis in ipairs { 1, 3, 4 } do
    reach[#reach + 1] = { extent = x.shape[axis], 0, x.strides[axis] }
  end
  return walk.joined(walk.axes(out.shape, arrays)), reach
end

---@param plan lunacl.Plan
---@param build lunacl.ArrayBuild
---@param arrays lunacl.View[] the kernel's
---@param how lunacl.RegionPooling
---@param most_steps integer? of a work-item in one launch
local function add_launches(plan, build, arrays, how, most_steps)
  local out, x, regions = table.unpack(arrays)
  local job = { images = x.shape[1], image_step = x.strides[1], regions_step = regions.strides[2] }
  job.size, job.step, job.bins, job.most = {}, {}, {}, {}
  job.ratio, job.is_centred, job.scale, job.walk =
    how.ratio, how.is_centred, how.scale, walk.fields((axes_of(out, x, regions)))
  local work = effort.computing(plan.info, SAMPLE_OPERATIONS, x.dtype) + 4 * effort.moving(x.dtype, 1)
  local samples = view.count(out) * 1.0 -- at most: the bins of a region share its image between them
  for a, axis in ipairs { 4, 3 } do
    job.size[a], job.step[a], job.bins[a] = x.shape[axis], x.strides[axis], out.shape[axis]
    job.most[a] = how.ratio > 0 and how.ratio or 2 * job.size[a] + SPARE_SAMPLES
    samples = samples * (how.ratio > 0 and how.ratio or 2 * job.size[a] / job.bins[a] + 2)
  end
  most_steps = most_steps or effort.most_steps(plan.info, build.group, work)
  job.rows = math.max(1, math.min(most_steps // job.most[1], job.most[2]))
  local launch = { groups = ceil_div(view.count(out), build.group), job = job }
  launch.work = work * math.min(samples, view.count(out) * 1.0 * job.rows * job.most[1])
  for first_row = 0, job.most[2] - 1, job.rows do
    job.first_row = first_row
    plan:launch(build, launch, table.unpack(arrays))
  end
end

--- A slope, in bins of 2 by 3 places, with a launch for each row. Their samples lie midway between four elements.
---@param build lunacl.ArrayBuild
---@param dtype lunacl.Dtype
---@param how lunacl.RegionPooling
---@return boolean?
local function is_right(build, dtype, how)
  local trial <close> = new_trial(build)
  local slope, expected, last = {}, {}, how.is_aligned and 0 or -1
  for i = 1, 2 * 3 * 7 * 9 do
    slope[i] = i - 1
  end
  for at = 0, 2 * 3 * 4 - 1 do
    local corner = ((1 - at // 12) * 3 + at // 4 % 3) * 63 + (1 + at // 2 % 2 * 2) * 9 + 2 + at % 2 * 3
    expected[at + 1] = not how.is_greatest and corner + 9 + 1.5 or how.is_aligned and (corner + 21) / 4 or corner + 11
  end
  local out, holds = sample.result(trial, dtype, layout.contiguous { 2, 3, 2, 2 })
  local regions = trial:given(dtype, { 1, 2, 1, 8 + last, 5 + last, 0, 2, 1, 8 + last, 5 + last })
  local x, fault = view.reshaped(trial:given(dtype, slope), { 2, 3, 7, 9 }), trial:given("uint32", 1)
  local own = with(how, { scale = 1, is_centred = false, ratio = 0 })
  add_launches(trial.plan, build, { out, x, view.reshaped(regions, { 2, 5 }), fault }, own, 1)
  return holds(expected) and trial:read(fault)[1] == 0
end

---@param fault lunacl.Buffer
---@param images integer
local function check_fault(fault, images)
  if fault:totable()[1] ~= 0 then
    invalid("the batch index of a region is out of range for x, which has %d images", images)
  end
end

local REGIONS = { can_fail = true, writes_any_view = true }

function REGIONS.plan(plan, node)
  local out, x, regions = node.outputs[1], table.unpack(node.operands --[[@as lunacl.View[] ]], 1, 2)
  local how, fault = node.how, plan:workspace("uint32", 1)
  local variant = { files = { "onnx/regions" }, kernels = { "onnx_regions" }, add = add_launches }
  variant.name = ("%s %s"):format(how.is_greatest and "greatest" or "mean", how.is_aligned and "sample" or "element")
  variant.indexing = walk.indexing({ axes_of(out, x, regions) }, view.count(out))
  variant.defines = { REAL = dtypes.of[x.dtype].compute, ALIGNED = how.is_aligned, GREATEST = how.is_greatest }
  variant.group = work_size.group(plan.info, GROUP)
  local family = { family = "regions", name = "regions of " .. x.dtype, stored = x.dtype, variants = { variant } }
  function family.is_right(build)
    return is_right(build, x.dtype, how)
  end
  plan:host("fill", nil, fault, 0)
  variants.add(plan, family, { out, x, regions, fault }, how)
  plan:host("check the batch indices", check_fault, fault, x.shape[1])
end

--- From NCHW and [regions, 5] to [regions, C, bins down, bins across]. Both are float32 or both float64, and neither is
--- empty. float32 must hold the extents of x.
---@type fun(x: lunacl.Buffer, regions: lunacl.Buffer, how: lunacl.RegionPooling): lunacl.Buffer
return operation.define(function(call, x, regions, how)
  local node = { name = "regions", operands = { call:view(x), call:view(regions) }, how = with(how, {}) }
  dtypes.check_supported(call.info, x.dtype)
  node.outputs = { call:new(x.dtype, { regions.shape[1], x.shape[2], table.unpack(how.bins) }) }
  return call:add(REGIONS, node)
end)
