--- Repacking a product's weights into the panels of kernels/matmul/packed.cl, and transforming them for Winograd's
--- method. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local flags_of = require("lunacl.array.variants").flags
local job_of = require "lunacl.linalg.job"
local known = require "lunacl.runtime.known"
local launch = require "lunacl.linalg.launch"
local new_trial = require "lunacl.plan.trial"
local problem = require "lunacl.linalg.problem"
local with = require("lunacl.plan.nodes").with

local packing = {}

--- The macros of the kernel that reads the weights. With a SIDE they are transformed too.
---@alias lunacl.Packing {LANES: integer, MASK: string, VECTORS: integer, DOTS: boolean, SIDE: integer?}

---@param p lunacl.Problem
---@param form lunacl.Packing
---@return integer vectors of channels
---@return integer panels
function packing.counts(p, form)
  local vectors = ceil_div(p.channels.count, form.DOTS and 1 or form.LANES)
  return vectors, ceil_div(vectors, form.VECTORS)
end

--- The elements of the repacked weights.
---@param p lunacl.Problem
---@param form lunacl.Packing
---@return number # a float, which cannot wrap
function packing.size(p, form)
  local extents, side = problem.extents(p), form.SIDE
  local rows = extents.depth + 1.0 + (side and (side + 2) ^ 2 * (extents.depth // 9) or 0)
  local zeroes = side and ceil_div(p.inputs.count, form.LANES) + form.VECTORS or 0
  return (rows * extents.stacks * extents.phases * packing.counts(p, form) + zeroes) * form.LANES
end

--- The problem without what makes no difference to its repacked weights, so that few programs serve all.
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

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Problem from weights_of
---@param form lunacl.Packing
---@param w lunacl.View
---@param out lunacl.View
local function add_launch(plan, build, p, form, w, out)
  local extents = problem.extents(p)
  local groups = extents.stacks * extents.phases * select(2, packing.counts(p, form))
  local job = job_of(p, { parts = 1, part_depth = extents.depth, band = form.VECTORS })
  plan:launch(build, { groups = groups, work = 0, job = job }, w, w, w, w, out)
end

--- One panel of two vectors, with the last tap alone. The last of Winograd's points is that tap again. The other
--- points and layouts are left to the tests of the kernels that read panels, which go through this one.
---@param build lunacl.Build
---@param model lunacl.Problem
---@param form lunacl.Packing
---@return boolean
local function is_right(build, model, form)
  local trial <close> = new_trial(build)
  local p, channels, values, expected = problem.new("conv", model.weight), 2 * form.LANES, {}, {}
  for a = 1, 2 do
    p.axes[a] = with(problem.pointwise_axis(problem.loop(1)), { taps = 3 })
  end
  p.channels, form = problem.loop(channels), with(form, { VECTORS = 2 })
  for i = 1, problem.lay_out(p, "w") do
    values[i] = i % 9 == (model.phased and 1 or 0) and ceil_div(i, 9) or 0 -- the taps of a phase run backwards
  end
  if form.DOTS then
    p.channels, p.inputs = problem.loop(2, 0, 9 * form.LANES), problem.loop(1, 0, 9 * form.LANES)
  end
  local rows = form.SIDE and 10 + (form.SIDE + 2) ^ 2 or 10
  for i = 0, math.floor(packing.size(p, form)) - 1 do
    expected[i + 1] = (i // channels == 9 or i // channels == rows - 1) and i % channels + 1 or 0
  end
  local out, buffer = trial:given(p.real, #expected)
  buffer:write(("c"):rep(#expected * dtypes.of[p.real].size))
  add_launch(trial.plan, build, weights_of(p), form, trial:given(p.weight, values), out)
  local actual = trial:read(out)
  table.move(actual, 10 * channels + 1, (rows - 1) * channels, 10 * channels + 1, expected)
  return known.match(actual, expected, p.real)
end

--- The arrays with the repacked weights for w.
---@param plan lunacl.Plan
---@param whole lunacl.Problem
---@param arrays lunacl.ProductArrays
---@param form lunacl.Packing
---@return lunacl.ProductArrays
function packing.add(plan, whole, arrays, form)
  local p, side = weights_of(whole), form.SIDE
  local files = { "common/macros", "common/halves", "matmul/product", "matmul/vectors", "matmul/packed" }
  table.move(side and { "conv/winograd_points", "matmul/pack" } or { "matmul/pack" }, 1, 2, #files + 1, files)
  local variant = {
    name = ("repacking of %s in vectors of %d %s%s"):format(
      p.weight,
      form.LANES,
      form.DOTS and "inputs" or "channels",
      side and (" for winograd %d"):format(side) or p.phased and ", transposed" or ""
    ),
    files = files,
    defines = with(
      launch.defines(p),
      { LANES = form.LANES, MASK = form.MASK, DOTS = form.DOTS, SIDE = side, CARRY_EVERY = 0 }
    ),
    flags = flags_of(plan.info),
    kernels = { "conv_pack" },
    group = 1,
    has_job = true,
    is_right = function(build)
      return is_right(build, p, form)
    end,
  }
  local name, size = ("%s, by %d"):format(variant.name, form.VECTORS), math.floor(packing.size(p, form))
  local w = plan:derived(name, arrays.w, p.real, size, function(own, source, out)
    add_launch(own, own:choose("repacking", { variant }), p, form, source, out)
  end)
  return with(arrays, { w = w, bias = arrays.bias or arrays.x, extra = arrays.extra or arrays.x })
end

return packing
