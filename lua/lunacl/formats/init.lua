--- cl.load and cl.save.
local check = require "lunacl.support.check"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local npy = require "lunacl.formats.npy"
local npz = require "lunacl.formats.npz"
local picture = require "lunacl.formats.picture"
local safetensors = require "lunacl.formats.safetensors"

local formats = {}

local EXTENSIONS = { npy = "npy", npz = "npz", safetensors = "safetensors", png = "png", jpg = "jpeg", jpeg = "jpeg" }

--- The formats that hold a table of arrays by name.
formats.COLLECTIONS = { npz = npz, safetensors = safetensors }

---@param path any
---@return "npy"|"npz"|"safetensors"|"png"|"jpeg"
function formats.of(path)
  return EXTENSIONS[check.type(path, "path", "string"):lower():match "%.(%w+)$"]
    or errors.invalid("path must end in .npy, .npz, .safetensors, .png, .jpg or .jpeg, got %s", (path:gsub("%c", "?")))
end

---@class lunacl.LoadOptions
---@field device lunacl.Device|string|integer|nil
---@field dtype lunacl.Dtype? to convert to, as astype does
---@field orient boolean? true to turn a picture as its EXIF data says
---@field max_bytes integer? that the file may decode to; for a picture 1 GiB by default

--- Reads a .npy, .png or .jpg file to a buffer, or a .npz or .safetensors file to a table of them by name.
--- A picture is [channels, height, width] of uint8, or of uint16 if the file has 16 bits.
---@param path string
---@param options lunacl.LoadOptions?
---@return lunacl.Buffer|table<string, lunacl.Buffer>
function formats.load(path, options)
  local format = formats.of(path)
  local reader = formats.COLLECTIONS[format] or format == "npy" and npy or picture
  options = check.options(options, { "device", "dtype", "orient", "max_bytes" })
  local checked = {
    dtype = options.dtype ~= nil and dtypes.check(options.dtype, "dtype") or nil,
    orient = check.optional(options.orient, "orient", "boolean"),
    max_bytes = options.max_bytes ~= nil and check.integer(options.max_bytes, "max_bytes", 1) or nil,
  }
  local file <close> = files.open(path)
  return reader.load(file, devices.find(options.device), checked)
end

---@class lunacl.SaveOptions
---@field quality integer? of a JPEG, from 1 to 100; 90 by default
---@field compress boolean? true to deflate a .npz file
---@field metadata table<string, string>? for the header of a .safetensors file

--- Writes a .npy, .png, .jpg, .npz or .safetensors file, all at once or not at all.
---@param path string
---@param buffer lunacl.Buffer|table<string, lunacl.Buffer> for the last two formats, a table of them by name
---@param options lunacl.SaveOptions?
function formats.save(path, buffer, options)
  local format = formats.of(path)
  options = check.options(options, { "quality", "compress", "metadata" })
  local quality, collection = check.integer_option(options, "quality", 90, 1, 100), formats.COLLECTIONS[format]
  check.optional(options.compress, "compress", "boolean")
  if check.optional(options.metadata, "metadata", "table") and format ~= "safetensors" then
    errors.invalid("metadata needs a .safetensors file, and would be lost in %s", check.show(path))
  elseif not collection then
    check.buffer(buffer, "buffer")
  end
  local file <close> = files.replace(path)
  if collection then
    collection.save(file, buffer, options)
  elseif format == "npy" then
    npy.save(file, buffer)
  else
    picture.save(file, buffer, format --[[@as "png"]], quality)
  end
  file:commit()
end

return formats
