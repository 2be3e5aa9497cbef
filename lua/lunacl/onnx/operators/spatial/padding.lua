--- Pad and CenterCropPad.
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"

local padding = {}

local BORDERS = { reflect = "mirror", edge = "nearest", wrap = "wrap" }

--- Pads by joining, which keeps on the host what is there, and reads no value from the device.
---@param x lunacl.Tensor
---@param widths integer[][]
---@param value lunacl.Tensor
---@return lunacl.Tensor
local function surrounded(x, widths, value)
  for axis, sides in ipairs(widths) do
    local before, after = { table.unpack(x.shape) }, { table.unpack(x.shape) }
    before[axis], after[axis] = sides[1], sides[2]
    x = views.concat({ value:expand(before), x, value:expand(after) }, axis)
  end
  return x
end

--- A negative width takes places off, and does so before any are added.
---@param x lunacl.Tensor
---@param given table<integer, integer[]> before and after, for some axes
---@param fill lunacl.Tensor|lunacl.Border one element of x's dtype with no axes, or how to go on from the edge
---@return lunacl.Tensor
function padding.padded(x, given, fill)
  local whole, shape, widths, grows = x, {}, {}, false
  for axis, extent in ipairs(whole.shape) do
    local before, after = table.unpack(given[axis] or { 0, 0 })
    if math.max(before, after) > tensor.MOST_ELEMENTS or math.min(before, after) < -tensor.MOST_ELEMENTS then
      invalid("the pads %d and %d are past the limit of 2^38", before, after)
    elseif before + extent + after < 0 then
      invalid("the pads %d and %d take more than all of the axis %d of %s", before, after, axis - 1, whole:show())
    end
    shape[axis], widths[axis] = before + extent + after, { math.max(before, 0), math.max(after, 0) }
    grows = grows or before > 0 or after > 0
    if before < 0 or after < 0 then
      x = x:narrow(axis, math.max(-before, 0), math.max(extent + math.min(before, 0) + math.min(after, 0), 0))
    end
  end
  local count = tensor.count(shape)
  if count == 0 then
    return x:scalar(0):expand(shape)
  elseif not grows then
    return x
  elseif type(fill) == "string" then
    return x.count > 0 and tensor.of(x:buffer():pad(widths, { border = fill }))
      or invalid("nothing is left of %s to repeat", whole:show())
  elseif x.count == 0 then
    return fill:expand(shape)
  elseif x.is_host and count <= tensor.MOST_ON_HOST or not fill.list or x.dtype == "uint64" then
    return surrounded(x, widths, fill)
  end
  return tensor.of(x:buffer():pad(widths, { cval = x.dtype == "bool" and fill.list[1] ~= 0 or fill.list[1] }))
end

local PAD = { mode = { "constant", "reflect", "edge", "wrap" }, pads = "ints?", value = 0.0 }

define("Pad", "x pads? value? axes?", PAD, function(node, x, pads, value, named)
  local list = pads and pads:integers "pads" or node.pads or invalid "it lacks pads"
  local axes, widths = named and x:axes(named:integers "axes") or x:all_axes(), {}
  if #list ~= 2 * #axes then
    invalid("pads has %d entries, but needs two for each of %d axes", #list, #axes)
  elseif value and value.count > 1 then
    invalid("value must be one number, but is %s", value:show())
  end
  for i, axis in ipairs(axes) do
    widths[axis] = { list[i], list[#axes + i] }
  end
  local constant = value and value.count == 1 and value:reshape({}):astype(x.dtype) or x:scalar(node.value)
  return padding.padded(x, widths, BORDERS[node.mode] or constant)
end)

define("CenterCropPad", "x shape", { axes = "ints?" }, function(node, x, shape)
  local axes, extents, widths = node.axes and x:axes(node.axes) or x:all_axes(), shape:integers "shape", {}
  if #extents ~= #axes then
    invalid("shape has %d entries, but needs %d", #extents, #axes)
  end
  tensor.count(extents)
  for i, axis in ipairs(axes) do
    local more = extents[i] - x.shape[axis]
    local before = more < 0 and -(-more // 2) or more // 2
    widths[axis] = { before, more - before }
  end
  return padding.padded(x, widths, x:scalar(0))
end)

return padding
