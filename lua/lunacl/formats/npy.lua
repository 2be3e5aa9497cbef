--- .npy files: a header, and the elements.
local elements = require "lunacl.formats.elements"
local npy_header = require "lunacl.formats.npy_header"

local npy = {}

---@param file lunacl.File
---@param device lunacl.Device
---@param options lunacl.LoadOptions
---@return lunacl.Buffer
function npy.load(file, device, options)
  local header = npy_header.read(file)
  elements.check_limit(file.path, elements.bytes(header), options)
  return elements.load(file, header, device, options.dtype)
end

---@param file lunacl.File
---@param buffer lunacl.Buffer
function npy.save(file, buffer)
  file:write(npy_header.encode(buffer.dtype, buffer.shape))
  elements.save(file, buffer)
end

return npy
