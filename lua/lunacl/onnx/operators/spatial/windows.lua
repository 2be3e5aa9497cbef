--- From a node's attributes to the windows that slide over the axes after the batch and the channels.
local checks = require "lunacl.onnx.operators.checks"
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"
local span = require("lunacl.linalg.problem").span
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"

local windows = {}

--- Keeps every product of two of them within 64 bits.
local LARGEST = (1 << 31) - 1

--- A kernel may step through all the rows between two taps.
local MOST_DILATION = 1 << 20

--- Each list has an entry for each of those axes.
---@class lunacl.OnnxWindows
---@field taps integer[]
---@field stride integer[]
---@field dilation integer[]
---@field padding integer[][] before and after
---@field outputs integer[]

--- The attributes that all windows have, with an operator's own.
---@param own lunacl.OnnxAttributes
---@return lunacl.OnnxAttributes
function windows.attributes(own)
  own.auto_pad = { "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", "" }
  own.strides, own.dilations, own.pads, own.kernel_shape = "ints?", "ints?", "ints?", own.kernel_shape or "ints?"
  return own
end

--- Checks a list of sizes or steps. One that is missing or empty holds the least that it may.
---@param given integer[]?
---@param name string
---@param count integer
---@param least integer
---@return integer[]
function windows.list(given, name, count, least)
  local list = {}
  if given and given[1] and #given ~= count then
    invalid("%s has %d entries, but needs %d", name, #given, count)
  end
  for i = 1, count do
    list[i] = given and given[i] or least
    if list[i] < least or list[i] > LARGEST then
      invalid("%s must hold integers from %d to %d, but has %d", name, least, LARGEST, list[i])
    end
  end
  return list
end

--- The windows as the attributes give them, with no outputs yet.
---@param node lunacl.OnnxNode
---@param count integer of axes
---@param taps integer[]
---@return lunacl.OnnxWindows
function windows.declared(node, count, taps)
  local own = { taps = windows.list(taps[1] and taps or { 0 }, "kernel_shape", count, 1), padding = {}, outputs = {} }
  if node.kernel_shape and node.kernel_shape[1] and not shapes.equal(node.kernel_shape, taps) then
    invalid("kernel_shape does not fit the weights, whose filters are %s", shapes.show(taps))
  end
  own.stride = windows.list(node.strides, "strides", count, 1)
  own.dilation = windows.list(node.dilations, "dilations", count, 1)
  local pads = windows.list(node.auto_pad ~= "VALID" and node.pads or nil, "pads", 2 * count, 0)
  for i = 1, count do
    own.padding[i] = { pads[i], pads[count + i] }
    if own.dilation[i] > MOST_DILATION then
      invalid("dilations has %d, and the limit is 2^20", own.dilation[i])
    elseif span(1, 1, taps[i], own.dilation[i]) > LARGEST then
      invalid("a window of %d with a dilation of %d spans more than %d places", taps[i], own.dilation[i], LARGEST)
    end
  end
  return own
end

---@param node lunacl.OnnxNode
---@return boolean
function windows.is_same(node)
  return node.auto_pad == "SAME_UPPER" or node.auto_pad == "SAME_LOWER"
end

--- Shares padding out between the two ends. The odd place goes first, unless auto_pad says otherwise.
---@param node lunacl.OnnxNode
---@param total integer
---@return integer[]
function windows.shared(node, total)
  total = math.max(total, 0)
  local before = node.auto_pad == "SAME_UPPER" and total // 2 or total - total // 2
  return { before, total - before }
end

--- The windows over axes of those extents.
---@param node lunacl.OnnxNode
---@param extents integer[]
---@param taps integer[]
---@return lunacl.OnnxWindows
function windows.over(node, extents, taps)
  local own, is_same = windows.declared(node, #extents, taps), windows.is_same(node)
  local rounds_up = not is_same and (node.ceil_mode or 0) ~= 0
  for i, size in ipairs(extents) do
    local stride, reach = own.stride[i], span(1, 1, taps[i], own.dilation[i])
    if is_same then
      own.padding[i] = windows.shared(node, (shapes.ceil_div(size, stride) - 1) * stride + reach - size)
    end
    local before, after = table.unpack(own.padding[i])
    local outputs = (before + size + after - reach + (rounds_up and stride - 1 or 0)) // stride + 1
    if outputs < 1 and size > 0 then
      invalid("a window spans %d places, which is more than the padded input's %d", reach, before + size + after)
    end
    own.outputs[i] = math.max(rounds_up and (outputs - 1) * stride >= before + size and outputs - 1 or outputs, 0)
  end
  return own
end

--- The padding that the windows reach, which after an axis may be more or less than was asked for.
---@param own lunacl.OnnxWindows
---@param extents integer[]
---@return integer[][]
function windows.reached(own, extents)
  local padding = {}
  for i, size in ipairs(extents) do
    local before = own.padding[i][1]
    padding[i] =
      { before, math.max(span(own.outputs[i], own.stride[i], own.taps[i], own.dilation[i]) - before - size, 0) }
  end
  return padding
end

--- Where each tap of each window lies along one axis, as int64[taps, windows].
---@param device lunacl.Device
---@param own lunacl.OnnxWindows
---@param axis integer among the windows'
---@return lunacl.Tensor
function windows.places(device, own, axis)
  local function numbers(extents)
    return views.counting(device, tensor.count(extents)) // shapes.count(extents, axis + 1) % extents[axis]
  end
  local taps = numbers(own.taps) * own.dilation[axis] - own.padding[axis][1]
  return taps:along(1, 2) + numbers(own.outputs) * own.stride[axis]
end

--- The extents after the batch and the channels.
---@param x lunacl.Tensor
---@return integer[]
function windows.extents(x)
  return { table.unpack(x.shape, 3) }
end

--- A result's shape, which is within the limits.
---@param images integer
---@param channels integer
---@param extents integer[]
---@return integer[]
---@return boolean is_empty
function windows.shape(images, channels, extents)
  local shape = { images, channels, table.unpack(extents) }
  return shape, tensor.count(shape) == 0
end

--- Raises unless x is of floats, and the others, which may be nil, have its dtype.
---@param x lunacl.Tensor
---@param others table<string, lunacl.Tensor?>?
function windows.check_floats(x, others)
  checks.floats("x", x)
  for name, other in pairs(others or {}) do
    if other.dtype ~= x.dtype then
      invalid("x is %s and %s is %s, but they must have one dtype", x:show(), name, other:show())
    end
  end
end

return windows
