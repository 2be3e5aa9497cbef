--- .npy files, which stream between the disk and the device a piece at a time.
local copies = require "lunacl.array.copies"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local npy_header = require "lunacl.formats.npy_header"
local shapes = require "lunacl.support.shapes"

local npy = {}

local PIECE_BYTES = 4 << 20

---@param file lunacl.File
---@param device lunacl.Device
---@param options lunacl.LoadOptions
---@return lunacl.Buffer
function npy.load(file, device, options)
  local header, max_bytes = npy_header.read(file), options.max_bytes
  local size, rank, shape = dtypes.of[header.dtype].size, #header.shape, {}
  local bytes = shapes.count(header.shape) * size
  if bytes > (max_bytes or bytes) then
    errors.raise("io", "cannot load %s: it has %d bytes, and the limit max_bytes is %d", file.path, bytes, max_bytes)
  end
  for axis = 1, rank do
    shape[axis] = header.shape[header.fortran_order and rank + 1 - axis or axis]
  end
  local buffer = device:empty(options.dtype or header.dtype, shape)
  for done = 0, bytes - 1, PIECE_BYTES do
    local piece = file:read(math.min(PIECE_BYTES, bytes - done))
    piece = header.swapped and core.swap_bytes(piece, size) or piece
    piece = buffer.dtype ~= header.dtype and core.convert(piece, header.dtype, buffer.dtype) or piece
    buffer:write(piece, { first = done // size + 1 })
  end
  local reversed <close> = header.fortran_order and rank > 1 and buffer or nil
  return reversed and reversed:transpose() or buffer
end

---@param file lunacl.File
---@param buffer lunacl.Buffer
function npy.save(file, buffer)
  file:write(npy_header.encode(buffer.dtype, buffer.shape))
  copies.each_piece(buffer, function(bytes)
    file:write(bytes)
  end)
end

return npy
