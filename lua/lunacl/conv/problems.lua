--- Each kind of convolution as a problem for the kernels. Pure: no device is needed.
local problem = require "lunacl.linalg.problem"
local walk = require "lunacl.array.walk"

local loop = problem.loop

local problems = {}

--- The kernels that slide a filter. A weight gradient's would be as large as the image.
---@type lunacl.Family[]
local DIRECT = {
  (require "lunacl.conv.window"),
  (require "lunacl.conv.strips"),
  (require "lunacl.conv.thin"),
  (require "lunacl.conv.shifts"),
  (require "lunacl.conv.transforms"),
  (require "lunacl.conv.lines"),
  (require "lunacl.conv.sweeps"),
  (require "lunacl.conv.channelwise"),
  (require "lunacl.conv.shallow"),
  (require "lunacl.conv.winograd"),
}

---@type lunacl.Family[]
local FOR_WEIGHT_GRADIENTS = { (require "lunacl.conv.transforms") }

--- An array's strides, counted from its last axis: first the spatial ones, then the channels and the images.
---@param array lunacl.Layout|lunacl.Buffer
---@return integer[]
local function steps_of(array)
  local strides, steps = array.strides, { 0, 0, 0, 0, 0 }
  for i, stride in ipairs(strides) do
    steps[#strides + 1 - i] = stride
  end
  return steps
end

--- The arrays of a call.
---@class lunacl.ConvLayouts
---@field x lunacl.Layout|lunacl.Buffer
---@field w lunacl.Layout|lunacl.Buffer
---@field y lunacl.Layout|lunacl.Buffer
---@field r lunacl.Layout|lunacl.Buffer|nil the residual

--- A problem with its axes, and the steps of each array.
---@param axes lunacl.FilterAxis[]
---@param dtype lunacl.Dtype
---@param arrays lunacl.ConvLayouts
---@return lunacl.Problem
---@return integer[] x
---@return integer[] w
---@return integer[] y
---@return integer[] r
local function start(axes, dtype, arrays)
  local p, residual = problem.new("conv", dtype), arrays.r or arrays.y
  local x, w, y, r = steps_of(arrays.x), steps_of(arrays.w), steps_of(arrays.y), steps_of(residual)
  for a, axis in ipairs(axes) do
    local own = { x = x[a], w = w[a], y = y[a], r = r[a] }
    for name, value in pairs(axis) do
      own[name] = value
    end
    p.axes[a] = own
  end
  p.offsets = { x = arrays.x.offset, w = arrays.w.offset, y = arrays.y.offset, r = residual.offset }
  p.has_residual = arrays.r ~= nil
  return p, x, w, y, r
end

---@param g lunacl.Geometry
---@param dtype lunacl.Dtype
---@param arrays lunacl.ConvLayouts
---@return lunacl.Problem
function problems.forward(g, dtype, arrays)
  local p, x, w, y, r = start(g.axes, dtype, arrays)
  local c, n = #g.axes + 1, #g.axes + 2
  p.images, p.inputs = loop(g.images, x[n], 0, y[n], r[n]), loop(g.inputs, x[c], w[c])
  p.channels = loop(g.channels, 0, w[n], y[c], r[c])
  p.groups = loop(g.groups, g.inputs * x[c], g.channels * w[n], g.channels * y[c], g.channels * r[c])
  p.families = DIRECT
  return p
end

--- Its weights have the input channels first.
---@param g lunacl.Geometry
---@param dtype lunacl.Dtype
---@param arrays lunacl.ConvLayouts
---@return lunacl.Problem
function problems.transposed(g, dtype, arrays)
  local p = problems.forward(g, dtype, arrays)
  p.phased, p.inputs.w, p.channels.w = true, p.channels.w, p.inputs.w
  p.groups.w = g.inputs * p.inputs.w
  return p
end

--- The transposed convolution from the output's gradient, which is `arrays.x`, back to the input.
---@param g lunacl.Geometry of the layer
---@param dtype lunacl.Dtype
---@param arrays lunacl.ConvLayouts
---@return lunacl.Problem
function problems.input_gradient(g, dtype, arrays)
  local p = problems.transposed(g, dtype, arrays)
  p.inputs.count, p.channels.count = g.channels, g.inputs
  p.groups = loop(g.groups, g.channels * p.inputs.x, g.channels * p.inputs.w, g.inputs * p.channels.y)
  for _, axis in ipairs(p.axes) do
    axis.size, axis.outputs = axis.outputs, axis.size
  end
  return p
end

--- A convolution of the input by the output's gradient, which is `arrays.w`. The images and the input
--- channels change places, and so do the taps and the outputs.
---@param g lunacl.Geometry of the layer
---@param dtype lunacl.Dtype
---@param arrays lunacl.ConvLayouts
---@return lunacl.Problem
function problems.weight_gradient(g, dtype, arrays)
  local p, x, w, y = start(g.axes, dtype, arrays)
  local c, n = #g.axes + 1, #g.axes + 2
  p.images, p.inputs = loop(g.inputs, x[c], 0, y[c]), loop(g.images, x[n], w[n])
  p.channels = loop(g.channels, 0, w[c], y[n])
  p.groups = loop(g.groups, g.inputs * x[c], g.channels * w[c], g.channels * y[n])
  for _, axis in ipairs(p.axes) do
    axis.taps, axis.outputs, axis.stride, axis.dilation = axis.outputs, axis.taps, axis.dilation, axis.stride
  end
  p.is_weight_gradient, p.families = true, FOR_WEIGHT_GRADIENTS
  return p
end

--- What a filter's plan depends on, beside the layouts of x and y.
---@class lunacl.FilterTraits
---@field input lunacl.Dtype
---@field output lunacl.Dtype
---@field real lunacl.Dtype
---@field border lunacl.Border
---@field outside number?
---@field method "direct"|"fft"|nil
---@field is_flipped boolean?
---@field is_separable boolean?
---@field is_whole boolean? whether the pixels and the taps are integers
---@field fft_rounds_well boolean? whether a transform then surely comes within a half of their sums
---@field weight_to_check number? the taps' summed magnitude, if such sums may be too large for the arithmetic
---@field taps integer[]? along each axis from the innermost, as are the next two
---@field steps integer[]? of the taps
---@field outer_sums number[]?

---@class lunacl.FilterProblem: lunacl.Problem
---@field is_whole boolean? as in its traits, as is the next
---@field fft_rounds_well boolean?

--- A filter has two axes, or three if its taps do, and the others of x count its images. As in scipy.ndimage, the
--- centre of an even filter is the tap after its middle, before any flip.
---@param x lunacl.Layout
---@param y lunacl.Layout
---@param traits lunacl.FilterTraits
---@return lunacl.FilterProblem?
---@return integer? axis the shortest of those others, if they do not run as one
function problems.filter(x, y, traits)
  local p, shape, xs, ys = problem.new("conv", traits.real), x.shape, x.strides, y.strides
  for a = 1, math.max(#traits.taps, 2) do
    local own, taps = #shape + 1 - a, traits.taps[a] or 1
    local axis = problem.pointwise_axis(problem.loop(shape[own] or 1, xs[own], 0, ys[own]))
    axis.taps, axis.w, axis.pad = taps, traits.steps[a] or 0, (taps - (traits.is_flipped and 1 or 0)) // 2
    p.axes[a] = axis
  end
  local leading, shortest = walk.joined(walk.axes(shape, { y, x }, (2 << math.max(#shape - #p.axes, 0)) - 2)), nil
  for axis = 1, #leading > 1 and #shape - #p.axes or 0 do
    shortest = shape[axis] > 1 and shape[axis] < (shape[shortest] or math.huge) and axis or shortest
  end
  if shortest then
    return nil, shortest
  end
  p.images, p.families = loop(leading[1].extent, leading[1][2], 0, leading[1][1]), DIRECT
  p.input, p.output, p.offsets.x, p.offsets.y = traits.input, traits.output, x.offset, y.offset
  p.border, p.outside, p.separable, p.outer_sums = traits.border, traits.outside, traits.is_separable, traits.outer_sums
  ---@cast p lunacl.FilterProblem
  p.is_whole, p.fft_rounds_well = traits.is_whole, traits.fft_rounds_well
  if traits.real == "int64" then
    p.output, p.outside = "int64", math.tointeger(p.outside or 0)
  end
  return p
end

return problems
