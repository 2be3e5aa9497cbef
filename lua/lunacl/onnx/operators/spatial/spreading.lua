--- MaxUnpool and Col2Im, which put the elements of windows back into images.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local windows = require "lunacl.onnx.operators.spatial.windows"

local MOST_AXES = shapes.MOST_DIMENSIONS

--- The shape that pooling would have started from.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@return integer[]
local function unpooled(node, x)
  local own, shape = windows.declared(node, #x.shape - 2, node.kernel_shape), { table.unpack(x.shape) }
  for i, sides in ipairs(own.padding) do
    shape[2 + i] = tensor.count { x.shape[2 + i], own.stride[i] } - own.stride[i] + own.taps[i] - sides[1] - sides[2]
  end
  return shape
end

local UNPOOL = { kernel_shape = "ints", pads = "ints?", strides = "ints?" }

define("MaxUnpool", "x indices output_shape?", UNPOOL, function(node, x, indices, asked)
  local shape = unpooled(node, checks.at_least("x", x, 3))
  if not shapes.equal(indices.shape, x.shape) or indices.dtype ~= "int64" then
    invalid("indices is %s, but must be %s", indices:show(), shapes.show(x.shape, "int64"))
  elseif asked and asked.count ~= #shape then
    invalid("output_shape is %s, but must have %d elements", asked:show(), #shape)
  end
  shape = asked and { table.unpack(asked:integers "output_shape") } or shape
  local zeroes = x:scalar(0):expand { tensor.count(shape) }
  if x.count == 0 then
    return x:scalar(0):expand(shape)
  end
  local places = indices:lt(0):where(0, indices + 1):reshape { -1 } -- scatter refuses 0, but takes a negative index
  return zeroes:mapped("scatter", places:buffer(), x:reshape({ -1 }):buffer()):reshape(shape)
end)

local COLUMNS = { dilations = "ints?", pads = "ints?", strides = "ints?" }

define("Col2Im", "x image_shape block_shape", COLUMNS, function(node, x, image, block)
  if image.count < 1 or image.count > MOST_AXES - 2 or block.count ~= image.count then
    local format = "image_shape is %s and block_shape is %s, but they need one length, from 1 to %d"
    invalid(format, image:show(), block:show(), MOST_AXES - 2)
  end
  local extents, taps =
    image:integers "image_shape", windows.list(block:integers "block_shape", "block_shape", block.count, 1)
  local area, length, own = tensor.count(extents), tensor.count(taps), windows.over(node, extents, taps)
  if x:ranked("x", 3).shape[2] % length ~= 0 or x.shape[3] ~= tensor.count(own.outputs) then
    invalid("x is %s, but the image has %d blocks of %d elements", x:show(), tensor.count(own.outputs), length)
  end
  local shape, is_empty = windows.shape(x.shape[1], x.shape[2] // length, extents)
  if is_empty then
    return x:scalar(0):expand(shape)
  end
  local places, is_inside = x:scalar(0, "int64"), x:scalar(1, "bool")
  for axis, extent in ipairs(extents) do
    local along = windows.places(x.device, own, axis)
    places, is_inside = places * extent + along, is_inside & along:ge(0) & along:lt(extent)
  end
  -- Each plane has one more element, for what falls on the padding.
  local rows = x:widened():reshape { shape[1] * shape[2], -1 }
  local indices = is_inside:where(places + 1, area + 1):reshape { -1 }
  local zeroes = rows:scalar(0):expand { rows.shape[1], area + 1 }
  local sums = zeroes:mapped("scatter", indices:buffer(), rows:buffer(), { axis = 2, reduce = "add" })
  return sums:narrow(2, 0, area):astype(x.dtype):reshape(shape)
end)
