--- Each kind of convolution as a problem for the kernels. Pure: no device is needed.
local problem = require "lunacl.linalg.problem"

local loop = problem.loop

local problems = {}

--- The kernels that slide a filter. A weight gradient's would be as large as the image.
---@type lunacl.Family[]
local DIRECT = {
  (require "lunacl.conv.window"),
  (require "lunacl.conv.strips"),
  (require "lunacl.conv.lines"),
  (require "lunacl.conv.sweeps"),
}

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
  return p
end

--- filter2d's problem, without its dtypes and border. Each channel is an image of its own. As in
--- scipy.ndimage, the centre of an even filter is the tap after its middle, before any flip.
---@param image integer[] HW or CHW
---@param taps integer[] HW
---@param is_flipped boolean?
---@param arrays lunacl.ConvLayouts
---@return lunacl.Problem
function problems.filter(image, taps, is_flipped, arrays)
  local axes = {}
  for a = 1, 2 do
    local size, count = image[#image + 1 - a], taps[3 - a]
    local pad = (count - (is_flipped and 1 or 0)) // 2
    axes[a] = { size = size, outputs = size, taps = count, stride = 1, dilation = 1, pad = pad }
  end
  local p, x, _, y = start(axes, "float32", arrays)
  p.images, p.families = loop(image[#image - 2] or 1, x[3], 0, y[3]), DIRECT
  return p
end

return problems
