--- Moving pixels between an image and a buffer, whose channels may be planes.
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"

local pixels = {}

--- How the buffers that go with an image are arranged.
---@class lunacl.ImageLayout
---@field format lunacl.DriverFormat which may have a channel more
---@field shape integer[] without the channels
---@field type lunacl.ImageType
---@field order string
---@field channels integer
---@field channel_axis "first"|"last"|nil

--- The most that is rearranged at a time.
local BAND_BYTES = 16 << 20

--- What a channel holds where a kernel reads 1.
---@param format lunacl.ImageFormat
---@return integer
local function one(format)
  local info = dtypes.of[format.dtype]
  return format.normalized and (1 << 8 * info.size - (info.family == "i" and 1 or 0)) - 1 or 1
end

--- A view with the channels last.
---@param buffer lunacl.Buffer
---@param layout lunacl.ImageLayout
---@return lunacl.Buffer
local function interleaved(buffer, layout)
  if not layout.channel_axis then
    return buffer:unsqueeze(-1)
  end
  local axes, rank = {}, #layout.shape + 1
  for axis = 1, rank do
    axes[axis] = layout.channel_axis == "first" and axis % rank + 1 or axis
  end
  return buffer:permute(axes)
end

--- NVIDIA's driver copies only the first layer between such an image and a buffer, so these go by way of the host.
local BY_HOST = "image1d_array"

---@param image lunacl.Image
---@param skipped integer of its first axis
---@param band lunacl.Buffer
---@param to_image boolean
local function copy_band(image, skipped, band, to_image)
  local pinned <close> = image.type == BY_HOST and image.device:host(band.dtype, #band) or nil
  if pinned and to_image then
    band:read { into = pinned }
  end
  core.copy_image(image, skipped, pinned or band, to_image)
  if pinned and not to_image then
    band:write(pinned)
  end
end

--- Copies a band of the first axis at a time, through a buffer that is laid out as the image is.
---@param image lunacl.Image
---@param layout lunacl.ImageLayout
---@param view lunacl.Buffer with the channels last
---@param to_image boolean
local function move_in_bands(image, layout, view, to_image)
  local extent, memory, shape, own = layout.shape[1], image.device:memory(), view.shape, {}
  local room = math.min(BAND_BYTES, (memory.limit - memory.used) // (layout.type == BY_HOST and 2 or 1))
  local rows = math.max(1, math.min(extent, room // (image.bytes // extent)))
  shape[1], shape[#shape] = rows, layout.format.channels
  local band <close> = image.device:empty(image.dtype, shape)
  if to_image and layout.format.channels > layout.channels then
    band:fill(one(layout.format))
  end
  for axis = 1, #shape do
    own[axis] = axis == #shape and { 1, layout.channels } or {}
  end
  for first = 1, extent, rows do
    local last = math.min(first + rows - 1, extent)
    local stored, theirs = band:slice(1, last - first + 1), view:slice(first, last)
    if to_image then
      stored[own]:assign(theirs)
    end
    copy_band(image, first - 1, stored, to_image)
    if not to_image then
      theirs:assign(stored[own])
    end
  end
end

---@param image lunacl.Image
---@param layout lunacl.ImageLayout
---@param buffer lunacl.Buffer of the image's dtype, shape and channels
---@param to_image boolean
function pixels.move(image, layout, buffer, to_image)
  local view = interleaved(buffer, layout)
  if view.bytes < image.bytes or layout.type == BY_HOST or not core.copy_image(image, 0, view, to_image) then
    move_in_bands(image, layout, view, to_image)
  end
end

--- Makes it all zeroes, but for a fourth channel that was added, which is opaque.
---@param image lunacl.Image
---@param layout lunacl.ImageLayout
function pixels.clear(image, layout)
  local format = layout.format
  local is_float = format.normalized or dtypes.of[format.dtype].family == "f"
  local alpha = format.channels > layout.channels and 1 or 0
  if not core.fill_image(image, string.pack(is_float and "ffff" or "i4i4i4i4", 0, 0, 0, alpha)) then
    local zero <close> = image.device:buffer(image.dtype, layout.channels)
    local shape = { table.unpack(layout.shape) }
    shape[#shape + 1] = layout.channels
    move_in_bands(image, layout, zero:expand(shape), true)
  end
end

return pixels
