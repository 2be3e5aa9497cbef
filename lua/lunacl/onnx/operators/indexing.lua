--- The operators that pick and place elements by indices.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"

--- As buffer:scatter calls them.
local REDUCTIONS = { add = "add", mul = "multiply", max = "maximum", min = "minimum", mean = "add" }
local REDUCTION = { "none", "add", "mul", "max", "min", "mean" }

define("Gather", "x indices", { axis = 0 }, function(node, x, indices)
  return x:take(x:axis(node.axis), indices)
end)

--- The place among the elements of one more axis, of `extent`. It is -1 from the first index that is out of range.
local within = tensor.function_of {
  name = "within",
  variables = { "place", "index", "extent" },
  text = "place < 0 || index < -extent || index >= extent ? -1"
    .. " : (T)(WRAPPING(place) * WRAPPING(extent) + WRAPPING(index) + WRAPPING(index < 0 ? extent : 0))",
  answer = function(place, index, extent)
    local is_outside = place < 0 or index < -extent or index >= extent
    return is_outside and -1 or place * extent + index + (index < 0 and extent or 0)
  end,
}

--- The places among all elements of some axes, from the indices for each. Where one of those is out of range, the
--- place is too.
---@param indices lunacl.Tensor[] that broadcast
---@param extents integer[]
---@return lunacl.Tensor
local function flat_places(indices, extents)
  local places = 0 ---@type any
  for axis, extent in ipairs(extents) do
    places = within(places, checks.integers("indices", indices[axis]), extent)
  end
  return places:lt(0):where(shapes.count(extents), places)
end

define("GatherElements", "x indices", { axis = 0 }, function(node, x, indices)
  local along, rank, each = x:axis(node.axis), #x.shape, {}
  for axis, extent in ipairs(indices:ranked("indices", rank).shape) do
    each[axis] = axis == along and indices or views.counting(node.device, extent):along(axis, rank)
  end
  return x:reshape({ x.count }):take(1, flat_places(each, x.shape))
end)

--- x with the axes that the rows of indices name as its first, and the places along that.
---@param x lunacl.Tensor
---@param indices lunacl.Tensor
---@param shared integer the first axes, which both have
---@return lunacl.Tensor
---@return lunacl.Tensor
local function flattened(x, indices, shared)
  local rank, each = #checks.at_least("indices", indices, 1).shape, {}
  local named = shared + indices.shape[rank]
  if shared < 0 or shared >= rank or named > #x.shape or named == shared then
    invalid("indices of %s, with %d axes of batches, do not suit %s", indices:show(), shared, x:show())
  end
  for axis = 1, named do
    each[axis] = axis > shared and indices:select(rank, axis - shared - 1)
      or views.counting(x.device, indices.shape[axis]):along(axis, rank - 1)
  end
  local places = flat_places(each, { table.unpack(x.shape, 1, named) })
  return x:reshape { shapes.count(x.shape, 1, named), table.unpack(x.shape, named + 1) }, places
end

define("GatherND", "x indices", { batch_dims = 0 }, function(node, x, indices)
  local rows, places = flattened(x, indices, node.batch_dims)
  return rows:take(1, places)
end)

---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param axis integer
---@param indices lunacl.Tensor
---@param updates lunacl.Tensor
---@return lunacl.Tensor
local function scattered(node, x, axis, indices, updates)
  local places, options = indices:as_indices(), { axis = axis, reduce = REDUCTIONS[node.reduction] }
  if node.reduction ~= "mean" then
    return x:mapped("scatter", places, updates:buffer(), options)
  end
  local wide = x:is_float() and x:widened() or x:astype(x.dtype == "uint64" and "uint64" or "int64")
  local sums = wide:mapped("scatter", places, updates:buffer(), options)
  local counts = wide:scalar(1):expand(x.shape):mapped("scatter", places, 1, options)
  return (x:is_float() and sums / counts or sums // counts):astype(x.dtype)
end

for _, name in ipairs { "Scatter", "ScatterElements" } do
  define(name, "x indices updates", { axis = 0, reduction = REDUCTION }, function(node, x, indices, updates)
    if not shapes.equal(indices:ranked("indices", #x.shape).shape, updates.shape) then
      invalid("indices is %s and updates is %s, but they need one shape", indices:show(), updates:show())
    end
    return scattered(node, x, x:axis(node.axis), indices, updates)
  end)
end

define("ScatterND", "x indices updates", { reduction = REDUCTION }, function(node, x, indices, updates)
  local rows, places = flattened(x, indices, 0)
  updates = updates:reshape { places.count, table.unpack(rows.shape, 2) }
  return scattered(node, rows, 1, places:reshape { places.count }, updates):reshape(x.shape)
end)

define("OneHot", "indices depth values", { axis = -1 }, function(node, indices, depth, values)
  local axis, count = indices:axis(node.axis, 1), depth:astype("int64"):integer "depth"
  indices, values = indices:astype("int64"):unsqueeze(axis), values:reshape { 2 }
  local classes = views.counting(node.device, count):along(axis, #indices.shape)
  return (indices:eq(classes) | (indices + count):eq(classes)):where(values:select(1, 1), values:select(1, 0))
end)

--- The places of the elements that are not zero, in a row for each axis.
---@param x lunacl.Tensor
---@return lunacl.Tensor
local function nonzero(x)
  if not x.is_host then
    return (tensor.of(x:known():nonzero()) - 1):permute { 2, 1 }
  end
  local shape, places = tensor.with_axes(x.shape), {}
  for axis, stride in ipairs(layout.strides_of(shape)) do
    for at, value in ipairs(x.list) do
      places[#places + 1] = value ~= 0 and (at - 1) // stride % shape[axis] or nil
    end
  end
  return tensor.listed(x.device, places, "int64", { #shape, #places // #shape })
end

define("NonZero", "x", {}, function(_, x)
  return nonzero(x)
end)

define("Compress", "x condition", { axis = "int?" }, function(node, x, condition)
  x = node.axis and x or x:reshape { x.count }
  return x:take(x:axis(node.axis or 0), nonzero(condition:ranked("condition", 1)):select(1, 0))
end)

define("TopK", "x k?", { axis = -1, largest = 1, sorted = 1, k = "int?" }, function(node, x, k)
  local axis, count = x:axis(node.axis), k and k:integer "k" or node.k or invalid "it lacks its input k"
  local first = x:narrow(axis, 0, count)
  if first.count == 0 then
    return first, first:astype "int64"
  end
  local values, places = x:buffer():topk(count, { axis = axis, largest = node.largest ~= 0 })
  return tensor.of(values), tensor.of(places) - 1
end)
