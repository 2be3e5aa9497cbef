--- Repacking a product's weights into the panels of kernels/matmul/packed.cl. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local flags_of = require("lunacl.array.variants").flags
local job = require "lunacl.plan.job"
local job_of = require "lunacl.linalg.job"
local known = require "lunacl.runtime.known"
local launch = require "lunacl.linalg.launch"
local new_trial = require "lunacl.plan.trial"
local problem = require "lunacl.linalg.problem"
local vector_defines = require("lunacl.linalg.panel").vector_defines

local packing = {}

---@param p lunacl.Problem
---@param lanes integer
---@param width integer the most vectors of a panel
---@return integer vectors of channels
---@return integer panels
function packing.counts(p, lanes, width)
  local vectors = ceil_div(p.channels.count, lanes)
  return vectors, ceil_div(vectors, width)
end

--- The elements of the repacked weights.
---@param p lunacl.Problem
---@param lanes integer
---@return number
function packing.size(p, lanes)
  local extents = problem.extents(p)
  return (extents.depth + 1.0) * extents.stacks * extents.phases * ceil_div(extents.channels, lanes) * lanes
end

--- The problem without what makes no difference to its repacked weights, such as the size of a picture.
---@param p lunacl.Problem
---@return lunacl.Problem
local function weights_of(p)
  local own = problem.new("conv", p.weight)
  for _, name in ipairs { "batches", "groups", "inputs", "channels" } do
    own[name] = problem.loop(p[name].count, 0, p[name].w)
  end
  for a = 1, 3 do
    local axis, bare = p.axes[a], problem.pointwise_axis(problem.loop(1))
    if axis and p.phased then
      bare.stride, bare.dilation, bare.pad = axis.stride, axis.dilation, axis.pad
      bare.outputs = math.min(axis.outputs, axis.stride)
    end
    own.axes[a], bare.taps, bare.w = bare, axis and axis.taps or 1, axis and axis.w or 0
  end
  own.phased, own.w_start, own.output = p.phased, p.w_start, p.real
  return own
end

---@param p lunacl.Problem
---@param width integer
---@return table
local function fields_of(p, width)
  return job_of(p, { parts = 1, part_depth = problem.extents(p).depth, band = width })
end

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Problem
---@param width integer
---@param w lunacl.View
---@param out lunacl.View
local function add_launch(plan, build, p, width, w, out)
  local extents = problem.extents(p)
  local groups = extents.stacks * extents.phases * select(2, packing.counts(p, build.variant.defines.LANES, width))
  plan:launch(build, { groups = groups, work = 0, job = fields_of(p, width) }, w, w, w, w, out)
end

--- One panel of two vectors. The tests of the kernels that read panels go through this one too, with every layout.
---@param build lunacl.Build
---@param model lunacl.Problem
---@return boolean
local function is_right(build, model)
  local trial <close> = new_trial(build)
  local p, lanes, values, expected = problem.new("conv", model.weight), build.variant.defines.LANES, {}, {}
  p.inputs, p.channels = problem.loop(3, 0, 1), problem.loop(2 * lanes, 0, 3)
  for i = 0, 8 * lanes - 1 do
    local row, channel = i // (2 * lanes), i % (2 * lanes)
    values[i + 1], expected[i + 1] = i + 1, row > 0 and 3 * channel + row or 0
  end
  local out = trial:given(p.real, values)
  add_launch(trial.plan, build, weights_of(p), 2, trial:given(p.weight, values), out)
  return known.match(trial:read(out), expected, p.real)
end

--- The repacked weights.
---@param plan lunacl.Plan
---@param whole lunacl.Problem
---@param w lunacl.View
---@param lanes integer
---@param width integer
---@return lunacl.View
function packing.add(plan, whole, w, lanes, width)
  local p = weights_of(whole)
  local defines = launch.defines(p)
  defines.LANES, defines.MASK, defines.CARRY_EVERY = lanes, vector_defines(plan.info, p).MASK, 0
  local variant = {
    name = ("repacking of %s in vectors of %d%s"):format(p.weight, lanes, p.phased and ", transposed" or ""),
    files = { "common/macros", "common/halves", "matmul/product", "matmul/vectors", "matmul/packed", "matmul/pack" },
    defines = defines,
    flags = flags_of(plan.info),
    kernels = { "conv_pack" },
    group = 1,
    has_job = true,
    is_right = function(build)
      return is_right(build, p)
    end,
  }
  local name = variant.name .. job.pack(variant.files, defines, fields_of(p, width))
  return plan:derived(name, w, p.real, packing.size(p, lanes) // 1 | 0, function(own, source, out)
    add_launch(own, own:choose("repacking", { variant }), p, width, source, out)
  end)
end

return packing
