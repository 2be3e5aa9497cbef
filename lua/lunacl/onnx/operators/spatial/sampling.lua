--- GridSample, AffineGrid and DeformConv.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local layers = require "lunacl.onnx.operators.spatial.layers"
local sample = require "lunacl.onnx.operators.spatial.kernels.sample"
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"
local windows = require "lunacl.onnx.operators.spatial.windows"

local METHODS = { linear = "bilinear", cubic = "bicubic" }

local GRID = { align_corners = 0, mode = { "linear", "nearest", "cubic", "bilinear", "bicubic" } }
GRID.padding_mode = { "zeros", "border", "reflection" }

define("GridSample", "x grid", GRID, function(node, x, grid)
  windows.check_floats(x:ranked("x", 3, 5))
  local rank, sizes, is_aligned = #x.shape, {}, node.align_corners ~= 0
  if grid:ranked("grid", rank).shape[1] ~= x.shape[1] or grid.shape[rank] ~= rank - 2 or not grid:is_float() then
    invalid("grid is %s, but needs %d floats for each point of each image of %s", grid:show(), rank - 2, x:show())
  end
  local shape, is_empty = windows.shape(x.shape[1], x.shape[2], { table.unpack(grid.shape, 2, rank - 1) })
  if is_empty then
    return x:scalar(0):expand(shape)
  elseif x.count == 0 then
    invalid("x is %s, which is empty, but grid has points", x:show())
  end
  for i = 1, rank - 2 do
    sizes[i] = x.shape[rank + 1 - i] - (is_aligned and 1 or 0)
  end
  local wide, borders =
    x:widened(), { zeros = "constant", border = "nearest", reflection = is_aligned and "mirror" or "reflect" }
  local scaled = (grid:astype(wide.dtype) + 1) * tensor.listed(x.device, sizes, wide.dtype)
  local points = ((is_aligned and scaled or scaled - 1) * 0.5):reshape { x.shape[1], -1, rank - 2 }
  local y = sample(wide:buffer(), points:buffer(), METHODS[node.mode] or node.mode, borders[node.padding_mode])
  return tensor.of(y):astype(x.dtype):reshape(shape)
end)

define("AffineGrid", "theta size", { align_corners = 0 }, function(node, theta, size)
  local count = size.count - 2
  if count ~= 2 and count ~= 3 then
    invalid("size is %s, but must have 4 or 5 elements", size:show())
  end
  local extents, rank = size:integers "size", count + 2
  if not theta:is_float() or not shapes.equal(theta.shape, { extents[1], count, count + 1 }) then
    invalid("theta is %s, but size needs floats of [%d, %d, %d]", theta:show(), extents[1], count, count + 1)
  end
  local shape, of_column = { extents[1], table.unpack(extents, 3) }, { extents[1], 1, 1, 1 }
  shape[rank], of_column[rank] = count, count
  if tensor.count(shape) == 0 then
    return theta:scalar(0):expand(shape)
  end
  local wide = theta:widened()
  local grid = wide:select(3, count):reshape(of_column)
  for axis = 2, rank - 1 do
    local extent, twice = shape[axis], views.counting(theta.device, shape[axis]):astype(wide.dtype) * 2
    local aligned = extent > 1 and twice / (extent - 1) or twice + 2 -- in ONNX Runtime, a lone place is at the end
    local coordinates = (node.align_corners ~= 0 and aligned or (twice + 1) / extent) - 1
    grid = grid + wide:select(3, rank - 1 - axis):reshape(of_column) * coordinates:along(axis, rank)
  end
  return grid:astype(theta.dtype)
end)

--- What lies under each tap of each window, as [images * offset groups, channels of one, taps * windows].
---@param x lunacl.Tensor
---@param offset lunacl.Tensor [images * offset groups, taps, axes, windows]
---@param own lunacl.OnnxWindows
---@return lunacl.Tensor
local function deformed(x, offset, own)
  local count, coordinates = #own.taps, {}
  for axis = 1, count do
    coordinates[count + 1 - axis] = offset:select(3, axis - 1) + windows.places(x.device, own, axis):astype(x.dtype)
  end
  local planes = x:reshape { offset.shape[1], -1, table.unpack(x.shape, 3) }
  local points = views.stack(coordinates, 2):reshape({ offset.shape[1], count, -1 }):moved(2, 3)
  return tensor.of(sample(planes:buffer(), points:buffer(), "bilinear", "constant"))
end

local DEFORM = windows.attributes { group = 1, offset_group = 1 }

define("DeformConv", "x w offset bias? mask?", DEFORM, function(node, x, w, offset, bias, mask)
  local channels, own = layers.channels(node, x, w, bias), windows.over(node, windows.extents(x), windows.extents(w))
  local images, groups, count = x.shape[1], windows.list({ node.offset_group }, "offset_group", 1, 1)[1], #own.taps
  local taps, places, shape, is_empty =
    tensor.count(own.taps), tensor.count(own.outputs), windows.shape(images, channels, own.outputs)
  windows.check_floats(x, { offset = offset, mask = mask })
  local wanted = windows.shape(images, tensor.count { groups, taps, count }, own.outputs)
  if x.shape[2] % groups ~= 0 then
    invalid("offset_group = %d does not divide the channels of %s", groups, x:show())
  end
  checks.shaped("offset", offset, wanted)
  wanted[2] = groups * taps
  mask = mask and checks.shaped("mask", mask, wanted)
  if is_empty or x.count == 0 then
    return layers.of_nothing(x, bias, shape)
  end
  tensor.count { images, x.shape[2], taps, places }
  local columns = deformed(x:widened(), offset:widened():reshape { images * groups, taps, count, places }, own)
  columns = mask and columns * mask:reshape { images * groups, 1, -1 } or columns
  local filters = w:widened():reshape { node.group, channels // node.group, -1 }
  local y = filters:matmul(columns:reshape { images, node.group, -1, places }, node.precision):reshape(shape)
  return (bias and y + bias:along(2, #shape) or y):astype(x.dtype)
end)
