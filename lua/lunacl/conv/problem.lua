--- From a call's shapes and options to the one form of convolution that the kernels know.
--- Pure: no device is needed.
local check = require "lunacl.support.check"
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"

local problem = {}

---@class lunacl.ConvProblem
---@field images integer
---@field groups integer
---@field in_channels integer of one group
---@field out_channels integer of one group
---@field height integer
---@field width integer
---@field out_height integer
---@field out_width integer
---@field filter_height integer
---@field filter_width integer
---@field stride_y integer
---@field stride_x integer
---@field dilation_y integer
---@field dilation_x integer
---@field top integer padding
---@field left integer padding
---@field padded boolean on any side
---@field real "float32"|"float64" the weights and the arithmetic
---@field input lunacl.Dtype
---@field output lunacl.Dtype
---@field border lunacl.Border? only an image filter has one
---@field flip boolean?
---@field separable boolean?
---@field outside number? what a constant border holds
---@field strides integer[]? four of x and four of y, unless both are contiguous and y is aligned for vectors
---@field unaligned boolean? whether w does not start at a multiple of 4 elements
---@field relu boolean?
---@field largest integer? input that the arithmetic holds exactly, if a larger one would spoil an integer result

--- Keeps every product of a step and an extent within 64 bits.
local LARGEST_STEP = (1 << 31) - 1

--- The places of the input that so many neighbouring outputs reach over, along one axis.
---@param outputs integer
---@param stride integer
---@param taps integer
---@param dilation integer
---@return integer
function problem.span(outputs, stride, taps, dilation)
  return (outputs - 1) * stride + (taps - 1) * dilation + 1
end

--- What the border repeats at place i of `count`, as fold() in conv_common.cl has it.
---@param i integer
---@param count integer
---@param border lunacl.Border other than "constant"
---@return integer
function problem.fold(i, count, border)
  if border == "nearest" or count == 1 then
    return math.max(0, math.min(i, count - 1))
  end
  local period = border == "wrap" and count or border == "reflect" and 2 * count or 2 * count - 2
  local phase = i % period
  return phase < count and phase or period - phase - (border == "reflect" and 1 or 0)
end

--- Each of n additions to a float32 may be off by 2^-24 of the sum so far, and on flat data all are off
--- the same way: n / 2^25 in all. So many in a row stay under the promised error of 1e-5.
problem.LONGEST_SUM = 300

--- A kernel's CARRY_EVERY.
---@param p lunacl.ConvProblem
---@param additions integer in a row, if the kernel never carried
---@param steps integer between two carries, if it must
---@return integer
function problem.carry_every(p, additions, steps)
  return p.real == "float32" and additions > problem.LONGEST_SUM and steps or 0
end

--- A stride or a dilation, for rows and for columns.
---@param value any
---@param name string
---@param axes integer 1 or 2
---@return integer y
---@return integer x
local function check_steps(value, name, axes)
  if value == nil then
    return 1, 1
  elseif type(value) ~= "table" then
    local step = check.integer(value, name, 1, LARGEST_STEP)
    return axes == 2 and step or 1, step
  end
  local steps = check.integers(value, name, 1, LARGEST_STEP)
  if #steps ~= axes then
    invalid("%s must be an integer or %s, got a list of %d", name, axes == 2 and "{h, w}" or "{n}", #steps)
  end
  return steps[axes - 1] or 1, steps[axes]
end

--- As in ONNX's SAME_UPPER: ceil(size / stride) outputs, and the odd one of the padding at the end.
---@param size integer
---@param stride integer
---@param span integer
---@return integer before
---@return integer after
local function same(size, stride, span)
  local total = math.max((shapes.ceil_div(size, stride) - 1) * stride + span - size, 0)
  return total // 2, total - total // 2
end

---@param value any
---@param axes integer
---@return integer top
---@return integer left
---@return integer bottom
---@return integer right
local function check_padding(value, axes)
  local forms = axes == 2 and "{h, w}, {top, left, bottom, right}" or "{left, right}"
  if value == nil or value == "valid" then
    return 0, 0, 0, 0
  elseif type(value) == "number" then
    local all = check.integer(value, "padding", 0, LARGEST_STEP)
    return (axes - 1) * all, all, (axes - 1) * all, all
  end
  local sides = type(value) == "table" and check.integers(value, "padding", 0, LARGEST_STEP)
  if not sides or (#sides ~= axes and #sides ~= 2 * axes) then
    local given = sides and ("a list of %d"):format(#sides) or check.show(value)
    invalid('padding must be an integer, %s, "same" or "valid"; got %s', forms, given)
  end
  ---@cast sides integer[]
  if axes == 1 then
    return 0, sides[1], 0, sides[#sides]
  end
  return sides[1], sides[2], sides[#sides - 1], sides[#sides]
end

---@param x integer[]
---@param w integer[]
---@param groups integer
---@param axes integer
local function check_shapes(x, w, groups, axes)
  local fault
  if #x ~= axes + 2 or #w ~= axes + 2 then
    fault = axes == 2 and "they must be [N, C, H, W] and [O, C / groups, H, W]"
      or "they must be [N, C, L] and [O, C / groups, L]"
  elseif shapes.count(x, 2) == 0 or shapes.count(w) == 0 then
    fault = "only the batch may be empty"
  elseif x[2] % groups ~= 0 then
    fault = ("groups = %d does not divide the %d channels of x"):format(groups, x[2])
  elseif w[1] % groups ~= 0 then
    fault = ("groups = %d does not divide the %d output channels of w"):format(groups, w[1])
  elseif x[2] // groups ~= w[2] then
    fault = ("x has %d channels, but with groups = %d, w takes %d"):format(x[2], groups, w[2] * groups)
  end
  if fault then
    invalid("x is %s and w is %s: %s", shapes.show(x), shapes.show(w), fault)
  end
end

--- conv1d's or conv2d's problem, and the shape of its result.
---@param x integer[]
---@param w integer[]
---@param real "float32"|"float64"
---@param options lunacl.ConvOptions
---@param axes integer 1 or 2
---@return lunacl.ConvProblem
---@return integer[] shape
function problem.of_layer(x, w, real, options, axes)
  local groups = check.integer_option(options, "groups", 1, 1)
  check_shapes(x, w, groups, axes)
  local height, width = axes == 2 and x[3] or 1, x[#x]
  local filter_height, filter_width = axes == 2 and w[3] or 1, w[#w]
  local stride_y, stride_x = check_steps(options.stride, "stride", axes)
  local dilation_y, dilation_x = check_steps(options.dilation, "dilation", axes)
  local span_y, span_x =
    problem.span(1, stride_y, filter_height, dilation_y), problem.span(1, stride_x, filter_width, dilation_x)
  if math.max(filter_height * 1.0 * dilation_y, filter_width * 1.0 * dilation_x) > shapes.MOST_ELEMENTS then
    invalid("x is %s and w is %s: the dilated filter's size overflows", shapes.show(x), shapes.show(w))
  end

  local top, left, bottom, right
  if options.padding == "same" then
    top, bottom = same(height, stride_y, span_y)
    left, right = same(width, stride_x, span_x)
  else
    top, left, bottom, right = check_padding(options.padding, axes)
  end
  local padded_height, padded_width = height + top + bottom, width + left + right
  if span_y > padded_height or span_x > padded_width then
    local sizes = axes == 2 and "%d x %d" or "%.0s%d"
    invalid(
      "x is %s and w is %s: the filter spans %s, which is larger than the padded input's %s",
      shapes.show(x),
      shapes.show(w),
      sizes:format(span_y, span_x),
      sizes:format(padded_height, padded_width)
    )
  end

  local out_height, out_width = (padded_height - span_y) // stride_y + 1, (padded_width - span_x) // stride_x + 1
  return {
    images = x[1],
    groups = groups,
    in_channels = w[2],
    out_channels = w[1] // groups,
    height = height,
    width = width,
    out_height = out_height,
    out_width = out_width,
    filter_height = filter_height,
    filter_width = filter_width,
    stride_y = stride_y,
    stride_x = stride_x,
    dilation_y = dilation_y,
    dilation_x = dilation_x,
    top = top,
    left = left,
    padded = top + left + bottom + right > 0,
    real = real,
    input = real,
    output = real,
    relu = check.optional(options.relu, "relu", "boolean"),
  },
    axes == 2 and { x[1], w[1], out_height, out_width } or { x[1], w[1], out_width }
end

--- The strides between an array's images, channels, rows and columns.
---@param p lunacl.ConvProblem
---@param array lunacl.Buffer
---@return integer[]
local function four_strides(p, array)
  local own = array.strides
  if p.border then
    return { own[#own - 2] or 0, 0, own[#own - 1], own[#own] }
  end
  return { own[1], own[2], #own == 4 and own[3] or 0, own[#own] }
end

--- The problem for these very buffers, if they are not laid out as new ones are; else nil.
---@param p lunacl.ConvProblem
---@param x lunacl.Buffer
---@param w lunacl.Buffer
---@param y lunacl.Buffer
---@return lunacl.ConvProblem?
function problem.of_views(p, x, w, y)
  local is_strided, is_unaligned = not (x.is_contiguous and y.is_contiguous and y.offset % 4 == 0), w.offset % 4 ~= 0
  if not is_strided and not is_unaligned then
    return nil
  end
  local strides = is_strided and table.move(four_strides(p, y), 1, 4, 5, four_strides(p, x)) or nil
  return setmetatable({ strides = strides, unaligned = is_unaligned }, { __index = p })
end

--- filter2d's problem: each channel is an image of its own. As in scipy.ndimage, the centre of an
--- even filter is the tap after its middle.
---@param image integer[] HW or CHW
---@param taps integer[] HW
---@param flip boolean?
---@return lunacl.ConvProblem problem without its dtypes and border
function problem.of_filter(image, taps, flip)
  local height, width, shift = image[#image - 1], image[#image], flip and 1 or 0
  local one_layer = problem.of_layer(
    { image[#image - 2] or 1, 1, height, width },
    { 1, 1, taps[1], taps[2] },
    "float32",
    { padding = "same" },
    2
  )
  one_layer.top, one_layer.left, one_layer.flip = (taps[1] - shift) // 2, (taps[2] - shift) // 2, flip
  return one_layer
end

return problem
