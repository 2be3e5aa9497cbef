--- MaxPool, AveragePool, LpPool and LRN.
local checks = require "lunacl.onnx.operators.checks"
local conv = require "lunacl.conv.layers"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local padded = require("lunacl.onnx.operators.spatial.padding").padded
local pool = require "lunacl.conv.pool"
local shapes = require "lunacl.support.shapes"
local span = require("lunacl.linalg.problem").span
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"
local windows = require "lunacl.onnx.operators.spatial.windows"

--- The windows of a node, and the shape of its result if that is empty.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@return lunacl.OnnxWindows
---@return integer[]?
local function windows_of(node, x)
  local own = windows.over(node, windows.extents(x:ranked("x", 3, 5)), node.kernel_shape)
  local shape, is_empty = windows.shape(x.shape[1], x.shape[2], own.outputs)
  for i, sides in ipairs(is_empty and {} or own.padding) do
    if x.count == 0 or math.max(sides[1], sides[2]) >= span(1, 1, own.taps[i], own.dilation[i]) then
      invalid("with the pads %d and %d, a window would hold nothing of %s", sides[1], sides[2], x:show())
    end
  end
  return own, is_empty and shape or nil
end

--- Pools the last two axes, by the windows of those two of the node's axes. A missing one is left as it is.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param own lunacl.OnnxWindows
---@param down integer
---@param across integer
---@return lunacl.Tensor
local function plane_pooled(node, x, own, down, across)
  local function pair(list, default)
    return { list[down] or default, list[across] or default }
  end
  local options = { stride = pair(own.stride, 1), padding = pair(own.padding, { 0, 0 }) }
  options.ceil_mode = node.ceil_mode ~= 0 and not windows.is_same(node)
  if node.count_include_pad then
    options.count_include_pad = node.count_include_pad ~= 0
  else
    options.dilation = pair(own.dilation, 1)
  end
  return tensor.of(pool[node.count_include_pad and "mean" or "max"](x:buffer(), pair(own.taps, 1), options))
end

--- The greatest or the mean of each window. A volume is pooled in its planes, and then through them.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param own lunacl.OnnxWindows
---@return lunacl.Tensor
local function pooled(node, x, own)
  local count = #own.taps
  local y = plane_pooled(node, x, own, count - 1, count)
  return count < 3 and y or plane_pooled(node, y:moved(3, 4), own, 1, 0):moved(4, 3)
end

--- The view [planes, outputs..., taps...] of planes that have their padding.
---@param planes lunacl.Tensor
---@param own lunacl.OnnxWindows
---@return lunacl.Tensor
local function unfolded(planes, own)
  local layout, count = planes:layout(), #own.taps
  for i = 1, count do
    local step = layout.strides[1 + i]
    layout.shape[1 + i], layout.strides[1 + i] = own.outputs[i], own.outputs[i] > 1 and step * own.stride[i] or 0
    layout.shape[1 + count + i], layout.strides[1 + count + i] =
      own.taps[i], own.taps[i] > 1 and step * own.dilation[i] or 0
  end
  return planes:restrided(layout)
end

--- Where in x the first of each window's greatest elements lies, or -1 if a dilated window steps over all of x.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param y lunacl.Tensor
---@param own lunacl.OnnxWindows
---@return lunacl.Tensor
local function indices_of(node, x, y, own)
  local extents, planes, count = windows.extents(x), x.shape[1] * x.shape[2], #own.taps
  local widths, area = { { 0, 0 }, table.unpack(windows.reached(own, extents)) }, shapes.count(extents)
  local values = unfolded(padded(x:reshape { planes, table.unpack(extents) }, widths, x:scalar(0)), own)
  local places = views.counting(x.device, area):reshape { 1, table.unpack(extents) }
  local greatest = y:reshape(table.move({ 1, 1, 1 }, 1, count, count + 2, { planes, table.unpack(own.outputs) }))
  local first = (values:eq(greatest) | values:ne(values))
    :where(unfolded(padded(places, widths, places:scalar(area)), own), area)
    :fold("min", values:all_axes(count + 2))
  local place = first
  if node.storage_order ~= 0 then
    place = first:scalar(0)
    for i, extent in ipairs(extents) do
      place = place + first // shapes.count(extents, i + 1) % extent * shapes.count(extents, 1, i - 1)
    end
  end
  return first:lt(area):where(place + views.counting(x.device, planes):along(1, count + 1) * area, -1):reshape(y.shape)
end

local MAX = windows.attributes { kernel_shape = "ints", ceil_mode = 0, storage_order = 0 }

define("MaxPool", "x", MAX, function(node, x)
  local own, empty = windows_of(node, x)
  if empty then
    return x:scalar(0):expand(empty), x:scalar(0, "int64"):expand(empty)
  end
  local y = pooled(node, x, own)
  return y, node.wanted[2] and indices_of(node, x, y, own) or nil
end)

--- The sum of each window, with zeroes wherever it leaves x.
---@param x lunacl.Tensor
---@param own lunacl.OnnxWindows
---@param padding integer[][]
---@return lunacl.Tensor
local function sums(x, own, padding)
  tensor.count { shapes.count(own.outputs), table.unpack(own.taps) }
  local ones = x:scalar(1):expand { x.shape[2], 1, table.unpack(own.taps) }
  local options = { stride = own.stride, dilation = own.dilation, padding = padding, groups = x.shape[2] }
  return tensor.of(conv.forward[#own.taps](x:buffer(), ones:buffer(), options))
end

--- The means of dilated windows. Their counts are the sums of an image of ones.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param own lunacl.OnnxWindows
---@return lunacl.Tensor
local function dilated_means(node, x, own)
  local wide, extents = x:widened(), windows.extents(x)
  local totals, padding = sums(wide, own, windows.reached(own, extents)), windows.reached(own, extents)
  for i, sides in ipairs(node.count_include_pad ~= 0 and own.padding or {}) do
    extents[i], padding[i] = sides[1] + extents[i] + sides[2], { 0, math.max(padding[i][2] - sides[2], 0) }
  end
  local counts = sums(wide:scalar(1):expand { 1, 1, table.unpack(extents) }, own, padding)
  return (totals / counts:maximum(1)):astype(x.dtype)
end

local AVERAGE = windows.attributes { kernel_shape = "ints", ceil_mode = 0, count_include_pad = 0 }

define("AveragePool", "x", AVERAGE, function(node, x)
  windows.check_floats(x)
  local own, empty = windows_of(node, x)
  if empty then
    return x:scalar(0):expand(empty)
  end
  return (math.max(table.unpack(own.dilation)) > 1 and dilated_means or pooled)(node, x, own)
end)

define("LpPool", "x", windows.attributes { kernel_shape = "ints", ceil_mode = 0, p = 2 }, function(node, x)
  windows.check_floats(x)
  local p, own, empty = windows.list({ node.p }, "p", 1, 1)[1], windows_of(node, x)
  if empty then
    return x:scalar(0):expand(empty)
  end
  return (sums(x:widened():abs() ^ p, own, windows.reached(own, windows.extents(x))) ^ (1 / p)):astype(x.dtype)
end)

define("LRN", "x", { alpha = 1e-4, beta = 0.75, bias = 1.0, size = "int" }, function(node, x)
  windows.check_floats(checks.at_least("x", x, 2))
  local size, rank, wide = windows.list({ node.size }, "size", 1, 1)[1], #x.shape, x:widened()
  if x.count == 0 then
    return x
  end
  local before, after = math.min((size - 1) // 2, x.shape[2]), math.min(size // 2, x.shape[2])
  local down, taps = math.max(rank - 1, 2), before + 1 + after
  local window, padding = { taps, 1 }, { { before, after }, { 0, 0 } }
  local squares = (rank > 2 and wide * wide or (wide * wide):unsqueeze(3)):moved(2, down)
  local means = tensor.of(pool.mean(squares:buffer(), window, { stride = 1, padding = padding })):moved(down, 2)
  return (wide * (means:reshape(x.shape) * (node.alpha * taps / size) + node.bias) ^ -node.beta):astype(x.dtype)
end)
