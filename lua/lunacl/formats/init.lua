--- cl.load and cl.save.
local check = require "lunacl.support.check"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local npy = require "lunacl.formats.npy"
local picture = require "lunacl.formats.picture"

local formats = {}

local EXTENSIONS = { npy = "npy", png = "png", jpg = "jpeg", jpeg = "jpeg" }

--- "npy", "png" or "jpeg".
---@param path any
---@return string
function formats.of(path)
  return EXTENSIONS[check.type(path, "path", "string"):lower():match "%.(%w+)$"]
    or errors.invalid("path must end in .npy, .png, .jpg or .jpeg, got %s", (path:gsub("%c", "?")))
end

---@class lunacl.LoadOptions
---@field device lunacl.Device|string|integer|nil
---@field dtype lunacl.Dtype? to convert to, as astype does
---@field orient boolean? true to turn a picture as its EXIF data says
---@field max_bytes integer? that the file may decode to; for a picture 1 GiB by default

--- Reads a .npy, .png or .jpg file to a device. A picture is [channels, height, width] of uint8, or
--- of uint16 if the file has 16 bits.
---@param path string
---@param options lunacl.LoadOptions?
---@return lunacl.Buffer
function formats.load(path, options)
  local reader = formats.of(path) == "npy" and npy or picture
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

--- Writes a .npy, .png or .jpg file, all at once or not at all.
---@param path string
---@param buffer lunacl.Buffer
---@param options lunacl.SaveOptions?
function formats.save(path, buffer, options)
  local format = formats.of(path)
  local quality = check.integer_option(check.options(options, { "quality" }), "quality", 90, 1, 100)
  check.buffer(buffer, "buffer")
  local file <close> = files.replace(path)
  if format == "npy" then
    npy.save(file, buffer)
  else
    picture.save(file, buffer, format --[[@as "png"]], quality)
  end
  file:commit()
end

return formats
