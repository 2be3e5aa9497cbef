--- PNG and JPEG files, through the C module lunacl.image.
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local optional = require "lunacl.formats.optional"
local orientation_of = require "lunacl.formats.exif"
local shapes = require "lunacl.support.shapes"

local picture = {}

local MAX_BYTES = 1 << 30

--- What tells a viewer which colours the samples stand for.
---@class lunacl.Colours
---@field profile string? an ICC profile
---@field chunks string[]? of a PNG, which say it in other ways: each is its name and its data

--- The profile, if it is one for those channels. That of a CMYK file is not, since its inks load as RGB.
---@param profile string?
---@param channels integer
---@return string?
local function fitting(profile, channels)
  if not profile or profile:sub(37, 40) ~= "acsp" or profile:sub(17, 20) ~= (channels < 3 and "GRAY" or "RGB ") then
    return nil
  end
  local length = string.unpack(">I4", profile)
  return length <= #profile and profile:sub(1, length) or nil
end

---@param failure string how a message starts
---@param name string of a function of the C module
---@param ... any
---@return any ...
local function call(failure, name, ...)
  return optional.call(failure, optional.load(failure, "lunacl.image")[name], ...)
end

--- The contents tell the format, whatever the extension says.
---@param file lunacl.File
---@param device lunacl.Device
---@param options lunacl.LoadOptions
---@return lunacl.Buffer
---@return lunacl.Colours
function picture.load(file, device, options)
  local start, failure = file:read(math.min(file.size, 4)), "cannot load " .. file.path
  local decoder = start == "\137PNG" and "decode_png" or start:find "^\255\216\255" and "decode_jpeg"
  decoder = decoder
    or errors.raise("io", "%s: it is %s", failure, #start < 4 and "truncated" or "neither a PNG nor a JPEG")
  local buffer, stored
  local function allocate(channels, height, width, size, exif)
    local orientation = options.orient and orientation_of(exif) or 1
    stored = size == 2 and "uint16" or "uint8"
    buffer = device:empty(
      options.dtype or stored,
      orientation < 5 and { channels, height, width } or { channels, width, height }
    )
    return orientation
  end
  local decoded, planes, profile, chunks =
    pcall(call, failure, decoder, file:seek(0).handle, file.size, options.max_bytes or MAX_BYTES, allocate)
  if not decoded then
    local _ <close> = buffer
    error(planes, 0)
  end
  buffer:write(buffer.dtype == stored and planes or core.convert(planes, stored, buffer.dtype))
  return buffer, { profile = fitting(profile, buffer.shape[1]), chunks = chunks }
end

---@param planes string of uint8
---@param channels integer
---@param height integer
---@param width integer
---@return string
function picture.encode_png(planes, channels, height, width)
  return call("cannot make a PNG", "encode_png", planes, channels, height, width, 1)
end

--- Raises unless the buffer is a picture that the format holds. Returns its channels, height and width.
---@param buffer lunacl.Buffer
---@param format "png"|"jpeg"
---@return integer
---@return integer
---@return integer
local function extents_of(buffer, format)
  local shape, is_png = buffer.shape, format == "png"
  local channels = shape[#shape - 2] or 1
  local fault
  if #buffer == 0 then
    fault = "have a pixel"
  elseif #shape < 2 or #shape > 3 or channels > 4 or (not is_png and channels % 2 == 0) then
    fault = ("be [H, W], or [C, H, W] with %s channels"):format(is_png and "1 to 4" or "1 or 3")
  elseif buffer.dtype ~= "uint8" and not (is_png and buffer.dtype == "uint16") then
    fault = ('be %s; try buffer:round():astype "uint8"'):format(is_png and "uint8 or uint16" or "uint8")
  end
  if fault then
    errors.invalid("buffer is %s, but for a %s it must %s", shapes.show(shape, buffer.dtype), format:upper(), fault)
  end
  return channels, shape[#shape - 1], shape[#shape]
end

---@param file lunacl.File
---@param buffer lunacl.Buffer
---@param format "png"|"jpeg"
---@param quality integer
---@param colours lunacl.Colours?
function picture.save(file, buffer, format, quality, colours)
  local channels, height, width = extents_of(buffer, format)
  local setting, profile = format == "png" and buffer.bytes // #buffer or quality, colours and colours.profile
  local failure, chunks = "cannot save " .. file.path, colours and colours.chunks
  file:write(call(failure, "encode_" .. format, buffer:read(), channels, height, width, setting, profile, chunks))
end

return picture
