--- Images and samplers: the methods and the fields that are written in Lua. meta/ describes them.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local formats = require "lunacl.images.formats"
local invalid = require("lunacl.support.errors").invalid
local pixels = require "lunacl.images.pixels"
local shapes = require "lunacl.support.shapes"

local images = { device_methods = {}, methods = {}, fields = {} }

---@type table<lunacl.Image, lunacl.ImageLayout>
local layouts = setmetatable({}, { __mode = "k" })

--- The keys of dev:info() that limit each extent.
local LIMITS = {
  image1d = { "image2d_max_width" },
  image1d_array = { "image_max_layers", "image2d_max_width" },
  image2d = { "image2d_max_height", "image2d_max_width" },
  image2d_array = { "image_max_layers", "image2d_max_height", "image2d_max_width" },
  image3d = { "image3d_max_depth", "image3d_max_height", "image3d_max_width" },
}

local TYPES = { "image1d", "image1d_array", "image2d", "image2d_array", "image3d" }
local FORMAT_OPTIONS = { "type", "order", "normalized", "channels_last" }
local ALL_OPTIONS = { "dtype", "shape", "channels", table.unpack(FORMAT_OPTIONS) }

---@param device lunacl.Device
local function check_device(device)
  check.self(device, "Device")
  if not devices.info_of(device).images then
    invalid("%s has no images or samplers; use buffers", device.name)
  end
end

--- With the `_t` of OpenCL C or without.
---@param value any
---@return string?
local function check_type(value)
  local name = check.optional(value, "type", "string")
  return name and check.choice(name:gsub("_t$", ""), "type", TYPES)
end

---@param device lunacl.Device
---@param type string
---@param shape integer[]
local function check_extents(device, type, shape)
  local most, fits = {}, #shape == #LIMITS[type]
  for axis, key in ipairs(LIMITS[type]) do
    most[axis] = devices.info_of(device)[key]
    fits = fits and shape[axis] >= 1 and shape[axis] <= most[axis]
  end
  if not fits then
    local format = "shape is %s, but an %s_t on %s has %d extents, each from 1 up to %s"
    invalid(format, shapes.show(shape), type, device.name, #most, shapes.show(most))
  end
end

--- An image with whatever its memory held.
---@param device lunacl.Device
---@param dtype lunacl.Dtype
---@param layout table a lunacl.ImageLayout but for its format
---@param options lunacl.ImageOptions
---@return lunacl.Image
local function allocate(device, dtype, layout, options)
  local type = check_type(options.type) or ("image%dd"):format(math.min(#layout.shape, 3))
  local order = check.optional(options.order, "order", "string")
  check_extents(device, type, layout.shape)
  if order and formats.channels_of(order) ~= layout.channels then
    invalid("order %s is for %d channels, but there are %d", order, formats.channels_of(order), layout.channels)
  end
  local normalized = check.optional(options.normalized, "normalized", "boolean")
  local format =
    formats.choose(device, type, { dtype = dtype, channels = layout.channels, order = order, normalized = normalized })
  local stored = table.move(layout.shape, 1, #layout.shape, 1, {})
  stored[#stored + 1], layout.format, layout.type = format.channels, format, type
  layout.order = format.channels > layout.channels and "rgb" or format.order
  local description = ("%s_t %s, %s"):format(type, shapes.show(layout.shape, formats.show_dtype(format)), layout.order)
  local image = core.image(device, type, format.codes[1], format.codes[2], dtype, stored, description)
  layouts[image] = layout
  return image
end

--- Returns the image once `fill` has given it its pixels, and frees it if that fails.
---@param image lunacl.Image
---@param fill function
---@param ... any
---@return lunacl.Image
local function filled(image, fill, ...)
  local is_filled, err = pcall(fill, image, layouts[image], ...)
  if not is_filled then
    image:free()
    error(err, 0)
  end
  return image
end

---@param options lunacl.ImageOptions
---@return "first"|"last"
local function channel_axis(options)
  return check.optional(options.channels_last, "channels_last", "boolean") and "last" or "first"
end

---@param device lunacl.Device
---@param buffer lunacl.Buffer
---@param options lunacl.ImageOptions
---@return lunacl.Image
local function from_buffer(device, buffer, options)
  local shape, type, axis = check.buffer_on(buffer, "source", device).shape, check_type(options.type), nil
  local extents = type and #LIMITS[type] or math.max(math.min(#shape, 2), #shape - 1)
  local channels, wanted_axis = 1, channel_axis(options)
  if #shape == extents + 1 then
    axis, channels = wanted_axis, table.remove(shape, wanted_axis == "first" and 1 or #shape)
  end
  if channels < 1 or channels > 4 or #shape > 3 then
    invalid(
      "source is %s, but an image has 1 to 4 channels on its %s axis, and up to 3 other extents; see the options "
        .. "channels_last and type",
      shapes.show(buffer.shape, buffer.dtype),
      wanted_axis
    )
  end
  local image = allocate(device, buffer.dtype, { shape = shape, channels = channels, channel_axis = axis }, options)
  return filled(image, pixels.move, buffer, true)
end

---@param device lunacl.Device
---@param options lunacl.ImageOptions
---@return lunacl.Image
local function from_description(device, options)
  local dtype = options.dtype == nil and "float32" or check.choice(options.dtype, "dtype", dtypes.NAMES)
  local usual = options.order ~= nil and formats.channels_of(options.order) or 1
  local channels, axis = check.integer_option(options, "channels", usual, 1, 4), channel_axis(options)
  local shape = shapes.check(options.shape, "shape")
  local layout = { shape = shape, channels = channels, channel_axis = channels > 1 and axis or nil }
  return filled(allocate(device, dtype --[[@as lunacl.Dtype]], layout, options), pixels.clear)
end

---@param device lunacl.Device
---@param source lunacl.Buffer|lunacl.ImageOptions
---@param options lunacl.ImageOptions?
---@return lunacl.Image
function images.device_methods.image(device, source, options)
  check_device(device)
  if core.class(source) == "Buffer" then
    return from_buffer(device, source --[[@as lunacl.Buffer]], check.options(options, FORMAT_OPTIONS))
  elseif type(source) ~= "table" then
    invalid("source must be a buffer, or a table with the image's shape; got %s", check.show(source))
  end
  check.no_more("the call is dev:image{shape = ...}, with all the options in that table", options)
  return from_description(device, check.options(source, ALL_OPTIONS))
end

---@param device lunacl.Device
---@param type string?
---@return lunacl.ImageFormat[]
function images.device_methods.image_formats(device, type)
  check.self(device, "Device")
  local name = check_type(type) or "image2d"
  local list = devices.info_of(device).images and formats.list(device, name) or {}
  for _, format in ipairs(list) do
    format.codes = nil
  end
  return list
end

local ADDRESSES = { "clamp_to_edge", "clamp", "repeat", "mirrored_repeat", "none" }

---@param device lunacl.Device
---@param options lunacl.SamplerOptions?
---@return lunacl.Sampler
function images.device_methods.sampler(device, options)
  check_device(device)
  options = check.options(options, { "normalized", "address", "filter" })
  local normalized = check.optional(options.normalized, "normalized", "boolean") or false
  local address = options.address == nil and ADDRESSES[1] or check.choice(options.address, "address", ADDRESSES)
  local filter = options.filter == nil and "nearest" or check.choice(options.filter, "filter", { "nearest", "linear" })
  if address:find "repeat" and not normalized then
    invalid('address "%s" needs normalized = true, and coordinates from 0 to 1', address)
  end
  local description = ("sampler (%s, %s%s)"):format(filter, address, normalized and ", normalized" or "")
  return core.sampler(device, normalized, address, filter, description)
end

---@param image lunacl.Image
---@return lunacl.ImageLayout
---@return integer[] shape of its buffers
local function check_self(image)
  check.self(image, "Image")
  if image.freed then
    invalid "the image was freed"
  end
  local layout, shape = layouts[image], image.shape
  if layout.channel_axis then
    table.insert(shape, layout.channel_axis == "first" and 1 or #shape + 1, layout.channels)
  end
  return layout, shape
end

---@param image lunacl.Image
---@return lunacl.Buffer
function images.methods.to_buffer(image)
  local layout, shape = check_self(image)
  local buffer = image.device:empty(image.dtype, shape)
  pixels.move(image, layout, buffer, false)
  return buffer
end

---@param image lunacl.Image
---@param source lunacl.Buffer
---@return lunacl.Image
function images.methods.write(image, source)
  local layout, shape = check_self(image)
  check.buffer_on(source, "source", image.device)
  if source.dtype ~= image.dtype or not shapes.equal(source.shape, shape) then
    local given = shapes.show(source.shape, source.dtype)
    invalid("source must be %s, as the image is; got %s", shapes.show(shape, image.dtype), given)
  end
  pixels.move(image, layout, source, true)
  return image
end

for _, name in ipairs { "channels", "order", "type" } do
  images.fields[name] = function(image)
    return layouts[image][name]
  end
end

---@param image lunacl.Image
---@return integer[]
function images.fields.shape(image)
  local shape = layouts[image].shape
  return table.move(shape, 1, #shape, 1, {})
end

---@param image lunacl.Image
---@return boolean
function images.fields.normalized(image)
  return layouts[image].format.normalized
end

return images
