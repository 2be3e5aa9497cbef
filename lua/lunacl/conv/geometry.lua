--- From a layer's shapes and options to its axes. Pure: no device is needed.
local check = require "lunacl.support.check"
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"
local span = require("lunacl.linalg.problem").span

local geometry = {}

--- A convolution from an input to an output, whichever of them a call has.
---@class lunacl.Geometry
---@field images integer
---@field groups integer
---@field inputs integer channels of one group, as is the next
---@field channels integer
---@field axes lunacl.FilterAxis[] the innermost first, with no steps yet
---@field shape integer[] of the output

--- Keeps every product of a step and an extent within 64 bits.
local LARGEST_STEP = (1 << 31) - 1

local LISTS = { "{n}", "{h, w}", "{d, h, w}" }
local SIDES = { "{left, right}", "{h, w}, {top, left, bottom, right}", "{d, h, w}, a list of 6" }
local LETTERS = { "L", "H, W", "D, H, W" }

--- An option with a number for each axis.
---@param options table
---@param name string
---@param axes integer
---@param least integer which is the default too
---@return integer[]
local function per_axis(options, name, axes, least)
  local value = options[name]
  if type(value) ~= "table" then
    local all = check.integer_option(options, name, least, least, LARGEST_STEP)
    return { all, all, all }
  end
  local list = check.integers(value, name, least, LARGEST_STEP)
  if #list ~= axes then
    invalid("%s must be an integer or %s, got a list of %d", name, LISTS[axes], #list)
  end
  return list
end

--- From a pair for each axis to the padding before each axis and then after each. Nil for any other form.
---@param value any
---@param axes integer
---@return integer[]?
local function paired(value, axes)
  if type(value) ~= "table" or type(value[1]) ~= "table" then
    return nil
  elseif check.length(value, "padding") ~= axes then
    invalid("padding has %d entries, but needs {before, after} for each of %d axes", #value, axes)
  end
  local sides = {}
  for i, pair in ipairs(value) do
    local name = ("padding[%d]"):format(i)
    local own = type(pair) == "table" and check.integers(pair, name, 0, LARGEST_STEP) or {}
    if #own ~= 2 then
      invalid(
        "%s must be {before, after}, got %s",
        name,
        type(pair) == "table" and "a list of " .. #own or check.show(pair)
      )
    end
    sides[i], sides[axes + i] = own[1], own[2]
  end
  return sides
end

--- The padding before each axis and then after each, or nil for "same".
---@param value any
---@param axes integer
---@return integer[]?
local function check_padding(value, axes)
  if value == "same" then
    return nil
  elseif value == nil or value == "valid" or type(value) == "number" then
    local all = type(value) == "number" and check.integer(value, "padding", 0, LARGEST_STEP) or 0
    return { all, all, all, all, all, all }
  end
  local sides = paired(value, axes)
    or type(value) == "table" and check.integers(value, "padding", 0, LARGEST_STEP)
    or {}
  if #sides ~= axes and #sides ~= 2 * axes then
    local given = type(value) == "table" and ("a list of %d"):format(#sides) or check.show(value)
    invalid('padding must be an integer, %s, "same" or "valid"; got %s', SIDES[axes], given)
  end
  return table.move(sides, 1, 2 * axes - #sides, axes + 1, { table.unpack(sides) })
end

--- Checks the shapes' ranks and channels.
---@param x integer[]
---@param w integer[]
---@param options table
---@param axes integer
---@param is_transposed boolean
---@return lunacl.Geometry geometry with no axes yet
---@return fun(format: string, ...) refuse raises, and shows both shapes
local function start(x, w, options, axes, is_transposed)
  local function refuse(format, ...)
    invalid("x is %s and w is %s: %s", shapes.show(x), shapes.show(w), format:format(...))
  end
  local groups, first = check.integer_option(options, "groups", 1, 1), #x - axes
  if #w ~= axes + 2 or (first ~= 1 and first ~= 2) then
    local filter = is_transposed and "C, O / groups" or "O, C / groups"
    refuse("they must be [N, C, %s] and [%s, %s]; N may be left out", LETTERS[axes], filter, LETTERS[axes])
  elseif shapes.count(x, first) == 0 or shapes.count(w) == 0 then
    refuse "only the batch may be empty"
  elseif x[first] % groups ~= 0 then
    refuse("groups = %d does not divide the %d channels of x", groups, x[first])
  elseif is_transposed and x[first] ~= w[1] then
    refuse("x has %d channels, but w takes %d", x[first], w[1])
  elseif w[1] % groups ~= 0 then
    refuse("groups = %d does not divide the %d output channels of w", groups, w[1])
  elseif not is_transposed and x[first] // groups ~= w[2] then
    refuse("x has %d channels, but with groups = %d, w takes %d", x[first], groups, w[2] * groups)
  end
  local channels, shape = is_transposed and w[2] or w[1] // groups, { table.unpack(x) }
  shape[first] = groups * channels
  local g = { images = first == 2 and x[1] or 1, groups = groups, inputs = x[first] // groups, channels = channels }
  g.axes, g.shape = {}, shape
  return g, refuse
end

--- Each axis from the outermost, with its padding after it; both are nil for "same".
---@param x integer[]
---@param w integer[]
---@param options table
---@param refuse fun(format: string, ...)
---@return table[]
local function axes_of(x, w, options, refuse)
  local count, axes = #w - 2, {}
  local strides, dilations = per_axis(options, "stride", count, 1), per_axis(options, "dilation", count, 1)
  local sides = check_padding(options.padding, count) or {}
  for i = 1, count do
    axes[i] = { size = x[#x - count + i], taps = w[2 + i], stride = strides[i], dilation = dilations[i] }
    axes[i].pad, axes[i].after = sides[i], sides[count + i]
    if w[2 + i] * 1.0 * dilations[i] > shapes.MOST_ELEMENTS then
      refuse "the dilated filter's size overflows"
    end
  end
  return axes
end

---@param g lunacl.Geometry
---@param axes table[] from the outermost
---@return lunacl.Geometry
local function finish(g, axes)
  for i, axis in ipairs(axes) do
    g.axes[#axes + 1 - i], g.shape[#g.shape - #axes + i], axis.after = axis, axis.outputs, nil
  end
  g.shape = shapes.check(g.shape, "the result's shape")
  return g
end

--- The spatial axes of a layer, for a call that takes any number of them.
---@param w integer[]
---@return integer
function geometry.count_axes(w)
  if #w < 3 or #w > 5 then
    invalid("w is %s, but must be [O, C / groups] and 1 to 3 more axes", shapes.show(w))
  end
  return #w - 2
end

--- With "same", as in ONNX's SAME_UPPER: ceil(size / stride) outputs, and the odd one of the padding at the end.
---@param x integer[]
---@param w integer[]
---@param options table
---@param count integer of axes
---@return lunacl.Geometry
function geometry.forward(x, w, options, count)
  local g, refuse = start(x, w, options, count, false)
  local axes, reaches, sizes, fits = axes_of(x, w, options, refuse), {}, {}, true
  for i, axis in ipairs(axes) do
    reaches[i] = span(1, 1, axis.taps, axis.dilation)
    local same = span(shapes.ceil_div(axis.size, axis.stride), axis.stride, axis.taps, axis.dilation)
    sizes[i] = axis.pad and axis.pad + axis.size + axis.after or math.max(same, axis.size)
    axis.pad, axis.outputs = axis.pad or (sizes[i] - axis.size) // 2, (sizes[i] - reaches[i]) // axis.stride + 1
    fits = fits and reaches[i] <= sizes[i]
  end
  if not fits then
    local format = "the filter spans %s, which is larger than the padded input's %s"
    refuse(format, table.concat(reaches, " x "), table.concat(sizes, " x "))
  end
  return finish(g, axes)
end

--- With "same", as in ONNX: size * stride outputs, before any output_padding.
---@param x integer[]
---@param w integer[]
---@param options table
---@param count integer of axes
---@return lunacl.Geometry
function geometry.transposed(x, w, options, count)
  local g, refuse = start(x, w, options, count, true)
  local axes, more = axes_of(x, w, options, refuse), per_axis(options, "output_padding", count, 0)
  for i, axis in ipairs(axes) do
    if more[i] >= math.max(axis.stride, axis.dilation) then
      local format = "output_padding must be less than the stride (%d) or the dilation (%d), got %d"
      invalid(format, axis.stride, axis.dilation, more[i])
    elseif axis.size * 1.0 * axis.stride > shapes.MOST_ELEMENTS then
      refuse "the result's size overflows"
    end
    local whole = span(axis.size, axis.stride, axis.taps, axis.dilation)
    axis.outputs = (axis.pad and whole - axis.pad - axis.after or axis.size * axis.stride) + more[i]
    axis.pad = axis.pad or math.max(whole - axis.size * axis.stride, 0) // 2
    if axis.outputs < 1 then
      refuse("the padding takes %d outputs off an axis that has %d", axis.pad + axis.after, whole + more[i])
    end
  end
  return finish(g, axes)
end

--- The windows of a pooling layer. A mean counts `margin` places of the padding before an axis, and `margin_after`
--- of that after it.
---@class lunacl.Pooling
---@field sides (lunacl.FilterAxis|{margin: integer, margin_after: integer})[] down and across, with no steps
---@field shape integer[] of the output

---@param x integer[]
---@param size any
---@param options table
---@return lunacl.Pooling
function geometry.pooling(x, size, options)
  if #x < 2 or shapes.count(x, #x - 1) == 0 then
    invalid("x is %s, but must end in a height and a width of at least 1", shapes.show(x))
  end
  local taps = per_axis({ size = size or false }, "size", 2, 1)
  local strides = options.stride == nil and taps or per_axis(options, "stride", 2, 1)
  local unequal = paired(options.padding, 2)
  local pads, dilations = unequal or per_axis(options, "padding", 2, 0), per_axis(options, "dilation", 2, 1)
  local rounds_up = check.optional(options.ceil_mode, "ceil_mode", "boolean")
  local counts_padding = check.optional(options.count_include_pad, "count_include_pad", "boolean") ~= false
  local p = { sides = {}, shape = { table.unpack(x) } }
  for i, name in ipairs { "height", "width" } do
    local side = { size = x[#x - 2 + i], taps = taps[i], stride = strides[i], dilation = dilations[i], pad = pads[i] }
    local reach, after = span(1, 1, side.taps, side.dilation), unequal and unequal[2 + i] or side.pad
    local room = side.pad + side.size + after - reach + (rounds_up and side.stride - 1 or 0)
    if unequal and math.max(side.pad, after) >= reach then
      invalid(
        "padding is {%d, %d}, but both must be less than the window's %s, which is %d",
        side.pad,
        after,
        name,
        reach
      )
    elseif not unequal and 2 * side.pad > reach then
      invalid("padding is %d, but may be at most half of the window's %s, which is %d", side.pad, name, reach)
    elseif room < 0 then
      local format = "x is %s: the window's %s is %d, which is larger than the padded input's %d"
      invalid(format, shapes.show(x), name, reach, side.pad + side.size + after)
    end
    -- As in PyTorch, no window starts in the padding at the end.
    side.outputs = room // side.stride + 1
    if rounds_up and (side.outputs - 1) * side.stride >= side.size + side.pad then
      side.outputs = side.outputs - 1
    end
    side.margin, side.margin_after = counts_padding and side.pad or 0, counts_padding and after or 0
    p.sides[i], p.shape[#x - 2 + i] = side, side.outputs
  end
  return p
end

return geometry
