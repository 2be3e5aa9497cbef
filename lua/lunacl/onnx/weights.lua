--- Loading the tensors of a model's file. They stream to the device a piece at a time.
local attributes = require "lunacl.onnx.attributes"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local elements = require "lunacl.formats.elements"
local errors = require "lunacl.support.errors"
local external = require "lunacl.onnx.external"
local optional = require "lunacl.formats.optional"
local shapes = require "lunacl.support.shapes"
local system = require "lunacl.system"
local tensor = require "lunacl.onnx.tensor"
local types = require "lunacl.onnx.types"

local invalid = errors.invalid

local weights = {}

--- So few floats may be a node's settings, which the host computes with. What follows from more is a constant of the
--- compiled function, and so is computed once.
local MOST_SETTINGS = 6

--- Where a tensor's elements lie.
---@class lunacl.OnnxStored
---@field type lunacl.OnnxType
---@field shape integer[]
---@field count integer
---@field file lunacl.File
---@field spans integer[] the offset and the length of each part
---@field is_varints boolean whether each element is an integer of 1 to 10 bytes

--- Checks the shape against the bytes that are there, before any memory is taken for it.
---@param raw table
---@param sources lunacl.OnnxSources
---@return lunacl.OnnxStored
local function stored_of(raw, sources)
  local own, shape = types.stored(raw.data_type), raw.dims or {}
  local stored = { type = own, shape = shape, count = tensor.count(shape), file = sources.model }
  local bits = own.bits or (8 * dtypes.of[own.dtype].size)
  local needed, length = (stored.count * bits + 7) // 8, 0
  if raw.segment then
    invalid "it is stored in segments, which lunacl does not read"
  elseif raw.data_location == 1 then
    stored.file, stored.spans = external.find(sources, raw.external_data or {}, needed)
  elseif raw.raw_data then -- as for any field that is not repeated, the last one counts
    stored.spans = { table.unpack(raw.raw_data, #raw.raw_data - 1) }
  else
    stored.spans, stored.is_varints = raw[own.field] or {}, own.field:find "int" ~= nil
  end
  for i = 2, #stored.spans, 2 do
    length = length + stored.spans[i]
  end
  local units = own.bits and needed or stored.count
  if stored.is_varints and (length < units or length > 10 * units) or not stored.is_varints and length ~= needed then
    invalid("its shape says %s, which takes %d bytes, but it has %d", shapes.show(shape, own.name), needed, length)
  end
  return stored
end

--- Calls `use` with each piece of the elements, in their dtype, and the count of those before it. It stops, and gives
--- false, if that does.
---@param stored lunacl.OnnxStored
---@param use fun(piece: string, done: integer): boolean?
---@return boolean
local function each_piece(stored, use)
  local own, spans, rest, done = stored.type, stored.spans, "", 0
  local size, values = dtypes.of[own.dtype].size, own.values and core.convert(own.values, "float64", own.dtype)
  local most = elements.PIECE_BYTES // ((stored.is_varints or values) and 8 or 1)
  for i = 1, #spans, 2 do
    for first = 0, spans[i + 1] - 1, most do
      local bytes = rest .. stored.file:seek(spans[i] + first):read(math.min(most, spans[i + 1] - first))
      local piece, taken = bytes, values and #bytes or #bytes - #bytes % size
      if stored.is_varints then
        piece, taken = optional.load("cannot load a model", "lunacl.protobuf").integers(bytes)
        piece = core.convert(piece, "int64", values and "uint8" or dtypes.bits(own.dtype))
      elseif taken < #bytes then
        piece = bytes:sub(1, taken)
      end
      rest, piece = bytes:sub(taken + 1), values and system.translate(piece, values) or piece
      piece = own.dtype == "bool" and core.convert(piece, "uint8", "bool") or piece
      local spare = done + #piece // size - stored.count
      if #rest >= 10 or spare > 0 and spare * (own.bits or 8) >= 8 then
        invalid("it is damaged, or has more elements than its shape %s", shapes.show(stored.shape))
      elseif use(spare > 0 and piece:sub(1, -spare * size - 1) or piece, done) == false then
        return false
      end
      done = done + #piece // size
    end
  end
  if done < stored.count or rest ~= "" then
    invalid("its shape says %s, but it has %d elements", shapes.show(stored.shape), done)
  end
  return true
end

--- Whether some element of these float16 is infinite.
---@param halves string
---@return boolean
local function has_infinity(halves)
  for _, bits in ipairs { "\0\x7c", "\0\xfc" } do
    local at = 0 ---@type integer?
    repeat
      at = halves:find(bits, at + 1, true)
    until not at or at % 2 == 1
    if at then
      return true
    end
  end
  return false
end

--- Whether all these float16 are below 2^-10. A tensor that has only those would keep too few of its digits.
---@param halves string
---@return boolean
local function is_faint(halves)
  for at = 2, #halves, 2 do
    if halves:byte(at) & 0x7F >= 0x14 then
      return false
    end
  end
  return true
end

--- A buffer of the elements; or nil, if float16 is asked for and cannot hold them.
---@param stored lunacl.OnnxStored
---@param device lunacl.Device
---@param dtype lunacl.Dtype
---@return lunacl.Buffer?
local function uploaded(stored, device, dtype)
  local buffer, narrows, all_faint = device:empty(dtype, stored.shape), dtype ~= stored.type.dtype, true
  local ok, fits = pcall(each_piece, stored, function(piece, done)
    piece = narrows and core.convert(piece, stored.type.dtype, dtype) or piece
    all_faint = narrows and all_faint and is_faint(piece)
    buffer:write(piece, { first = done + 1 })
    return not (narrows and has_infinity(piece))
  end)
  if ok and fits and not all_faint then
    return buffer
  end
  buffer:free()
  return not ok and error(fits, 0) or nil
end

---@class lunacl.OnnxLoading
---@field device lunacl.Device
---@field halves boolean? whether matrices and filters of float32 become float16 where that holds them
---@field is_dry boolean? whether a large weight is only a stand-in, which takes no memory

---@param raw table
---@param sources lunacl.OnnxSources
---@param how lunacl.OnnxLoading
---@return lunacl.Tensor
function weights.load(raw, sources, how)
  if raw.listed then
    return tensor.listed(how.device, raw.listed, types.dtype(raw.data_type), raw.dims or {})
  end
  local stored = stored_of(raw, sources)
  local shape, dtype = stored.shape, stored.type.dtype --[[@as lunacl.Dtype]]
  local narrows = how.halves and dtype == "float32" and stored.count > math.max(0, table.unpack(shape))
  local own
  if stored.count <= tensor.MOST_ON_HOST then
    local pieces = {}
    each_piece(stored, function(piece)
      pieces[#pieces + 1] = piece
    end)
    local bytes = table.concat(pieces)
    own = tensor.listed(how.device, dtypes.unpacked(bytes, dtype), dtype, shape)
    if own:is_float() and own.count > MOST_SETTINGS then
      own.held, own.is_host = how.device:empty(dtype, shape):write(bytes), nil
    end
  elseif how.is_dry then
    own = tensor.of(how.device:empty(narrows and "float16" or dtype, 1):expand(shape))
  else
    own = tensor.of(
      narrows and uploaded(stored, how.device, "float16") or uploaded(stored, how.device, dtype) --[[@as lunacl.Buffer]]
    )
  end
  own.is_weight, own.stored_as = true, stored.type.bits and stored.type or nil
  return own
end

--- Loads the weights that a program uses. After an error it holds none.
---@param program lunacl.OnnxProgram
---@param file lunacl.File
---@param how lunacl.OnnxLoading
---@return lunacl.Tensor[]
function weights.load_all(program, file, how)
  local sources <close> = external.sources(file)
  local list, loaded = {}, {}
  for _, weight in ipairs(program.weights) do
    local raw = weight.raw -- a function's are the same in each of its calls
    if not weight.is_unused and not loaded[raw] then
      local ok, result = pcall(weights.load, raw, sources, how)
      if not ok then
        weights.free(list)
        local kind, name = errors.kind(result), attributes.quoted(raw.name)
        if kind == "invalid" or kind == "io" then
          errors.raise("io", "cannot load %s: its tensor %s: %s", file.path, name, errors.message(result))
        end
        error(result, 0)
      end
      loaded[raw], list[#list + 1] = result, result
    end
    weight.holder[weight.key] = loaded[raw]
  end
  program.weights = nil
  return list
end

---@param list lunacl.Tensor[]
function weights.free(list)
  for _, weight in ipairs(list) do
    local _ <close> = weight.held
  end
end

return weights
