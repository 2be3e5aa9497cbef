--- The operators that tell shapes, give other ones, and make tensors from them.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local types = require "lunacl.onnx.types"
local views = require "lunacl.onnx.views"

local MOST_AXES = shapes.MOST_DIMENSIONS

--- A list that has at most an entry for each axis, and may be changed.
---@param x lunacl.Tensor
---@param name string
---@return integer[]
local function for_axes(x, name)
  if x.count > MOST_AXES then
    invalid("%s has %d entries, and a tensor at most %d axes", name, x.count, MOST_AXES)
  end
  return { table.unpack(x:integers(name)) }
end

--- The same tensor for the same extents, so that what follows from them is remembered.
---@param node lunacl.OnnxNode
---@param list integer[]
---@param shape integer[]?
---@return lunacl.Tensor
local function told(node, list, shape)
  if not node.told or not shapes.equal(node.told.list, list) then
    node.told = tensor.listed(node.device, list, "int64", shape)
  end
  return node.told
end

--- A bound of a slice, which may count from the end, and is kept within the axis.
---@param place integer
---@param extent integer
---@param low integer
---@param high integer
---@return integer
local function bounded(place, extent, low, high)
  return math.max(low, math.min(place < 0 and place + extent or place, high))
end

define("Identity", "x", {}, function(_, x)
  return x
end).takes_any = true

define("Shape", "x", { start = 0, ["end"] = MOST_AXES }, function(node, x)
  local rank = #x.shape
  return told(
    node,
    { table.unpack(x.shape, bounded(node.start, rank, 0, rank) + 1, bounded(node["end"], rank, 0, rank)) }
  )
end)

define("Size", "x", {}, function(node, x)
  return told(node, { x.count }, {})
end)

define("Reshape", "x shape", { allowzero = 0 }, function(node, x, given)
  local shape = for_axes(given, "shape")
  for axis, extent in ipairs(shape) do
    if extent == 0 and node.allowzero == 0 then
      shape[axis] = x.shape[axis] or invalid("the shape keeps the axis %d, which %s lacks", axis - 1, x:show())
    end
  end
  return x:reshape(shape)
end)

define("Flatten", "x", { axis = 1 }, function(node, x)
  local before = node.axis == #x.shape and #x.shape or x:axis(node.axis) - 1
  return x:reshape { shapes.count(x.shape, 1, before), shapes.count(x.shape, before + 1) }
end)

define("Squeeze", "x axes?", { axes = "ints?" }, function(node, x, given)
  local list, shape = given and for_axes(given, "axes") or node.axes or {}, {}
  local _, is_listed = x:axes(list)
  for axis, extent in ipairs(x.shape) do
    if is_listed[axis] and extent ~= 1 then
      invalid("the axis %d of %s is not of extent 1", axis - 1, x:show())
    end
    shape[#shape + 1] = (extent ~= 1 or list[1] and not is_listed[axis]) and extent or nil
  end
  return x:reshape(shape)
end)

define("Unsqueeze", "x axes?", { axes = "ints?" }, function(node, x, given)
  local list, shape, done = given and for_axes(given, "axes") or node.axes or invalid "it lacks its axes", {}, 0
  local _, is_listed = x:axes(list, #list)
  for axis = 1, #x.shape + #list do
    done = done + (is_listed[axis] and 0 or 1)
    shape[axis] = is_listed[axis] and 1 or x.shape[done]
  end
  return x:reshape(shape)
end)

define("Transpose", "x", { perm = "ints?" }, function(node, x)
  local order = node.perm and x:axes(node.perm) or {}
  for place = 1, node.perm and 0 or #x.shape do
    order[place] = #x.shape + 1 - place
  end
  return #order == #x.shape and x:permute(order) or invalid("perm has %d axes, but x is %s", #order, x:show())
end)

define("Concat", "x ...", { axis = "int" }, function(node, x, ...)
  return views.concat({ x, ... }, x:axis(node.axis))
end)

define("Split", "x split?", { axis = 0, split = "ints?", num_outputs = "int?" }, function(node, x, given)
  local axis, count, parts, done = x:axis(node.axis), #node.targets, {}, 0
  local extent, sizes = x.shape[axis], given and given:integers "split" or node.split
  if sizes and #sizes ~= count or (node.num_outputs or count) ~= count then
    invalid("it has %d outputs, but is asked for %d", count, sizes and #sizes or node.num_outputs)
  elseif not sizes and not node.num_outputs and extent % count ~= 0 then
    invalid("the axis %d of %s does not part evenly in %d", axis - 1, x:show(), count)
  end
  for i = 1, count do
    local size = sizes and sizes[i] or math.min(shapes.ceil_div(extent, count), extent - done)
    parts[i], done = x:narrow(axis, done, size), done + size
  end
  if done ~= extent then
    invalid("its sizes add up to %d, but the axis %d of %s has %d", done, axis - 1, x:show(), extent)
  end
  return table.unpack(parts)
end)

local SLICE = { starts = "ints?", ends = "ints?", axes = "ints?" }

define("Slice", "x starts? ends? axes? steps?", SLICE, function(node, x, ...)
  local lists, counting = {}, {}
  for i, name in ipairs { "starts", "ends", "axes", "steps" } do
    local given = select(i, ...)
    lists[name] = given and for_axes(given, name) or node[name] or i <= 2 and invalid("it lacks its %s", name) or nil
    if lists[name] and #lists[name] ~= #lists.starts then
      invalid("it has %d starts and %d %s", #lists.starts, #lists[name], name)
    end
  end
  for i in ipairs(lists.starts) do
    counting[i] = i - 1
  end
  for i, axis in ipairs((x:axes(lists.axes or counting))) do
    local extent, step = x.shape[axis], lists.steps and lists.steps[i] or 1
    local back = step < 0 and 1 or step > 0 and 0 or invalid "a step is 0"
    local first = bounded(lists.starts[i], extent, 0, extent - back)
    local length = (bounded(lists.ends[i], extent, -back, extent - back) - first) * (1 - 2 * back)
    step = math.max(-extent - 1, math.min(step, extent + 1))
    x = x:narrow(axis, first, extent > 0 and length > 0 and shapes.ceil_div(length, math.abs(step)) or 0, step)
  end
  return x
end)

define("Expand", "x shape", {}, function(_, x, shape)
  return x:expand(layout.broadcast(x.shape, for_axes(shape, "shape")))
end)

define("Tile", "x repeats", {}, function(_, x, repeats)
  local counts, shape = for_axes(repeats, "repeats"), {}
  if #counts ~= #x.shape then
    invalid("repeats has %d entries, but x is %s", #counts, x:show())
  end
  tensor.count(counts)
  for axis, extent in ipairs(x.shape) do
    shape[axis] = extent * 1.0 * counts[axis] <= tensor.MOST_ELEMENTS and extent * counts[axis] or math.maxinteger
  end
  if tensor.count(shape) == x.count and x.count > 0 then
    return x
  elseif x.is_host and #shape == 1 then
    return x:expand({ counts[1], x.count }):reshape(shape)
  end
  return tensor.of(x:buffer():tile(counts))
end)

define("ConstantOfShape", "shape", { value = "tensor?" }, function(node, shape)
  local value = node.value or shape:scalar(0, "float32")
  return value:scalar(value:number "value"):expand(for_axes(shape, "shape"))
end)

define("Range", "start limit delta", { stash_type = 1 }, function(node, start, limit, delta)
  local first, step = start:number "start", delta:number "delta"
  local count = math.ceil((limit:number "limit" * 1.0 - first) / step)
  if step == 0 or count ~= count or count > tensor.MOST_ELEMENTS then
    invalid("there is no range from %s to %s by %s of at most 2^38 elements", first, limit:number "limit", step)
  end
  local wide = not start:is_float() and "int64" or start.dtype == "float64" and "float64" or "float32"
  return (views.counting(node.device, math.max(count, 0)):astype(wide) * step + first):astype(start.dtype)
end)

--- How far each element of a matrix lies above the main diagonal.
---@param x lunacl.Tensor whose last two axes are those of the matrix
---@return lunacl.Tensor
local function diagonals(x)
  local rank = #x.shape
  return views.counting(x.device, x.shape[rank]) - views.counting(x.device, x.shape[rank - 1]):unsqueeze(2)
end

define("EyeLike", "x", { dtype = "int?", k = 0 }, function(node, x)
  return diagonals(x:ranked("x", 2)):eq(node.k):astype(node.dtype and types.dtype(node.dtype) or x.dtype)
end)

define("Trilu", "x k?", { upper = 1 }, function(node, x, k)
  local most = tensor.MOST_ELEMENTS
  local diagonal = k and math.max(-most, math.min(k:integer "k", most)) or 0
  return checks.at_least("x", x, 2):mapped(node.upper ~= 0 and "triu" or "tril", diagonal)
end)

local BLOCKS = { blocksize = "int", mode = { "DCR", "CRD" } }

--- The side of a block, and the extents of x.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@return integer ...
local function blocks_of(node, x)
  if node.blocksize < 1 or node.blocksize > 1 << 19 then
    invalid("blocksize must be from 1 to 2^19, got %d", node.blocksize)
  end
  return node.blocksize, table.unpack(x:ranked("x", 4).shape)
end

define("DepthToSpace", "x", BLOCKS, function(node, x)
  local side, images, depth, height, width = blocks_of(node, x)
  local channels = depth // (side * side)
  if node.mode == "DCR" then
    x = x:reshape({ images, side, side, channels, height, width }):permute { 1, 4, 5, 2, 6, 3 }
  else
    x = x:reshape({ images, channels, side, side, height, width }):permute { 1, 2, 5, 3, 6, 4 }
  end
  return x:reshape { images, channels, height * side, width * side }
end)

define("SpaceToDepth", "x", BLOCKS, function(node, x)
  local side, images, channels, height, width = blocks_of(node, x)
  x = x:reshape { images, channels, height // side, side, width // side, side }
  x = x:permute(node.mode == "DCR" and { 1, 4, 6, 2, 3, 5 } or { 1, 2, 4, 6, 3, 5 })
  return x:reshape { images, channels * side * side, height // side, width // side }
end)
