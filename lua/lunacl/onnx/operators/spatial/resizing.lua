--- Resize and Upsample. Scales and extents are worked out in float32, as ONNX Runtime does.
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local resize = require "lunacl.conv.resize"
local shapes = require "lunacl.support.shapes"
local single = require("lunacl.conv.interpolation").single
local tensor = require "lunacl.onnx.tensor"
local with = require("lunacl.plan.nodes").with

--- Lua works out the weights of each place of an axis, which takes some microseconds.
local LONGEST_PICKED, LONGEST_MIXED = 1 << 22, 1 << 20

local METHODS = { nearest = "nearest", linear = "bilinear", bilinear = "bilinear", cubic = "bicubic" }

--- ONNX Runtime interpolates these in float32, and cuts a linear result towards zero.
local IN_FLOAT32 = { uint8 = true, int8 = true, int32 = true }

--- Keeps a whole number that rounding has left just short from being cut to the one below.
local NUDGE = 1 + 2 ^ -21

--- The elements of an input, unless it is left out or empty.
---@param input lunacl.Tensor?
---@param name string
---@param count integer that it must have
---@return number[]?
local function list_of(input, name, count)
  if input and input.count > 0 and input.count ~= count then
    invalid("%s is %s, but must have %d elements", name, input:show(), count)
  end
  return input and input.count > 0 and (name == "sizes" and input:integers(name) or input:values()) or nil
end

--- The scales that give those sizes, or that come as near as one scale for all axes can.
---@param policy string
---@param extents integer[]
---@param sizes integer[]
---@return number[] scales
---@return number[] sizes
local function fitted(policy, extents, sizes)
  local scales, rounded = {}, {}
  tensor.count(sizes)
  for i, extent in ipairs(extents) do
    scales[i] = extent > 0 and single(single(sizes[i]) / single(extent))
      or sizes[i] == 0 and 1.0
      or invalid("an empty axis cannot be resized to %d", sizes[i])
  end
  if policy == "stretch" then
    return scales, sizes
  end
  local scale = (policy == "not_larger" and math.min or math.max)(table.unpack(scales))
  for i, extent in ipairs(extents) do
    scales[i], rounded[i] = scale, math.floor(single(scale * single(extent)) + 0.5)
  end
  return scales, rounded
end

---@param extents integer[]
---@param scales number[]
---@return number[] sizes
local function scaled(extents, scales)
  local sizes = {}
  for i, extent in ipairs(extents) do
    if not (scales[i] > 0 and scales[i] <= tensor.MOST_ELEMENTS) then
      invalid("scales must be above 0 and at most 2^38, but one is %s", scales[i])
    end
    sizes[i] = scales[i] == 1 and extent or math.floor(single(scales[i] * single(extent)))
  end
  return sizes
end

---@param x lunacl.Tensor
---@param entries lunacl.ResizedAxis[]
---@return lunacl.Tensor
local function interpolated(x, entries)
  local style = entries[1]
  local is_pillows = x.dtype == "uint8" and style.antialias -- which rounds after each pass, from the last axis on
  table.sort(entries, function(a, b) -- what shrinks goes first, so that no pass is larger than both x and the result
    if is_pillows or (a.scale > 1) == (b.scale > 1) then
      return a.axis > b.axis
    end
    return b.scale > 1
  end)
  if style.picks or is_pillows or not IN_FLOAT32[x.dtype] then
    return tensor.of(resize.along(x:buffer(), entries))
  end
  local y = tensor.of(resize.along(x:astype("float32"):buffer(), entries))
  return (style.method == "bilinear" and not style.antialias and y * NUDGE or y:round()):astype(x.dtype)
end

--- Puts a value at the places of y that a region has outside x.
---@param x lunacl.Tensor
---@param y lunacl.Tensor
---@param entries lunacl.ResizedAxis[]
---@param value number
---@return lunacl.Tensor
local function extrapolated(x, y, entries, value)
  for _, entry in ipairs(entries) do
    local ones = x:scalar(1, "bool"):expand { x.shape[entry.axis] }
    local is_inside = resize.along(ones:buffer(), { with(entry, { axis = 1, method = "nearest", picks = true }) })
    y = tensor.of(is_inside):along(entry.axis, #y.shape):where(y, y:scalar(value))
  end
  return y
end

---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param style table what all its entries share
---@param given {scales: number[]?, sizes: integer[]?, region: number[]?}
---@param axes integer[] that those lists are for
---@return lunacl.Tensor
local function resized(node, x, style, given, axes)
  local extents, shape, entries, region = {}, { table.unpack(x.shape) }, {}, given.region or {}
  for i, axis in ipairs(axes) do
    extents[i] = x.shape[axis]
  end
  style.method, style.picks = METHODS[node.mode], node.mode == "nearest"
  local scales, sizes, longest = given.scales, given.sizes, style.picks and LONGEST_PICKED or LONGEST_MIXED
  if (scales == nil) == (sizes == nil) then
    invalid "it needs either scales or sizes, and not both"
  elseif x.dtype == "bool" and not style.picks then
    invalid('only the mode "nearest" takes %s', x:show())
  elseif sizes then
    scales, sizes = fitted(node.keep_aspect_ratio_policy, extents, sizes)
  end
  ---@cast scales number[]
  sizes = sizes or scaled(extents, scales)
  for i, axis in ipairs(axes) do
    local from, to = region[i] or 0, region[#axes + i] or 1
    if sizes[i] ~= extents[i] or scales[i] ~= 1 and not style.antialias or from ~= 0 or to ~= 1 then
      if math.max(sizes[i], extents[i]) > longest then
        invalid("an axis of %d would be resized to %.0f, but the limit of both is %d", extents[i], sizes[i], longest)
      end
      entries[#entries + 1] = with(style, { axis = axis, outputs = sizes[i], scale = scales[i], from = from, to = to })
      shape[axis] = sizes[i]
    end
  end
  if tensor.count(shape) == 0 then
    return x:scalar(0):expand(shape)
  elseif not entries[1] or shapes.equal(shape, x.shape) and not given.region then
    return x
  end
  local y = interpolated(x, entries)
  return given.region and node.extrapolation_value ~= 0 and extrapolated(x, y, entries, node.extrapolation_value) or y
end

--- Upsample, and Resize as it was in opset 10.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param scales lunacl.Tensor?
---@return lunacl.Tensor
local function upsample(node, x, scales)
  local list = list_of(scales, "scales", #x.shape) or node.scales or invalid "it lacks scales"
  if #list ~= #x.shape then
    invalid("scales has %d entries, but x is %s", #list, x:show())
  end
  local style = { transformation = "asymmetric", rounding = "by_scale", slope = -0.75 }
  return resized(node, x, style, { scales = list }, x:all_axes())
end

define("Upsample", "x scales?", { mode = { "nearest", "linear", "bilinear" }, scales = "floats?" }, upsample)

local RESIZE = {
  antialias = 0,
  axes = "ints?",
  coordinate_transformation_mode = {
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
  },
  cubic_coeff_a = -0.75,
  exclude_outside = 0,
  extrapolation_value = 0.0,
  keep_aspect_ratio_policy = { "stretch", "not_larger", "not_smaller" },
  mode = { "nearest", "linear", "cubic" },
  nearest_mode = { "round_prefer_floor", "round_prefer_ceil", "floor", "ceil" },
}

define("Resize", "x roi? scales? sizes?", RESIZE, function(node, x, roi, scales, sizes)
  if node.opset < 11 then
    return upsample(node, x, roi)
  elseif node.cubic_coeff_a ~= node.cubic_coeff_a or math.abs(node.cubic_coeff_a) > 8 then
    invalid("cubic_coeff_a must be from -8 to 8, got %s", node.cubic_coeff_a)
  end
  local axes = node.axes and node.axes[1] and x:axes(node.axes) or x:all_axes()
  local given = { scales = list_of(scales, "scales", #axes), sizes = list_of(sizes, "sizes", #axes) }
  local style = { transformation = node.coordinate_transformation_mode, rounding = node.nearest_mode }
  style.slope, style.antialias, style.excludes_outside =
    node.cubic_coeff_a, node.antialias ~= 0 and node.mode ~= "nearest", node.exclude_outside ~= 0
  given.region = style.transformation == "tf_crop_and_resize" and list_of(roi, "roi", 2 * #axes) or nil
  return resized(node, x, style, given, axes)
end)
