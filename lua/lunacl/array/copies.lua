--- Copies of a buffer in another order, dtype or device, or into another buffer.
local broadcast = require "lunacl.array.broadcast"
local check = require "lunacl.check"
local core = require "lunacl.core"
local devices = require "lunacl.devices"
local dtypes = require "lunacl.dtypes"
local elementwise = require "lunacl.array.elementwise"
local invalid = require("lunacl.errors").invalid
local kernel_files = require "lunacl.kernel_files"
local operands = require "lunacl.array.operands"
local operations = require "lunacl.array.operations"
local shapes = require "lunacl.shapes"

local copies = {}

local PIECE_BYTES = 16 << 20

--- Hands a buffer's bytes to `visit`, a piece at a time.
---@param buffer lunacl.Buffer
---@param visit fun(bytes: string, first: integer)
function copies.each_piece(buffer, visit)
  local step = PIECE_BYTES // dtypes.of[buffer.dtype].size
  for first = 1, #buffer, step do
    visit(buffer:read { first = first, count = math.min(step, #buffer - first + 1) }, first)
  end
end

--- Whether the buffer's device has no arithmetic for one of the dtypes.
---@param buffer lunacl.Buffer
---@param dtype lunacl.Dtype
---@return boolean
local function is_foreign(buffer, dtype)
  return (buffer.dtype == "float64" or dtype == "float64") and not kernel_files.info_of(buffer.device).float64
end

--- Fills `out` from a source that does not overlap it. A device without float64 has the host convert
--- that, and moves its bits as integers.
---@param source lunacl.Buffer
---@param out lunacl.Buffer
---@param name string
---@param order integer[]? of the source's axes; by default it is broadcast
---@return lunacl.Buffer out
local function convert(source, out, name, order)
  local target = out
  local converted <close> = is_foreign(source, out.dtype) and source.dtype ~= out.dtype and source:astype(out.dtype)
    or nil
  source = converted or source
  if is_foreign(source, out.dtype) then
    source, target = core.retype(source, "uint64"), core.retype(out, "uint64")
  end
  local call = operands.check(operands.variation(operations.same, { name = name, dtype = target.dtype }), source)
  call.shape = order and call.shape or out.shape
  elementwise.into(call, target, order)
  return out
end

---@param self lunacl.Buffer
---@param dtype lunacl.Dtype
---@return lunacl.Buffer
function copies.astype(self, dtype)
  check.self(self, "Buffer")
  if dtypes.check(dtype, "dtype") == check.buffer(self, "self").dtype then
    return self:copy()
  end
  local out = self.device:empty(dtype, self.shape)
  if not is_foreign(self, dtype) then
    return convert(self, out, "astype")
  end
  copies.each_piece(self, function(bytes, first)
    out:write(core.convert(bytes, self.dtype, dtype), { first = first })
  end)
  return out
end

---@param self lunacl.Buffer
---@param ... integer|integer[]
---@return lunacl.Buffer
function copies.transpose(self, ...)
  check.self(self, "Buffer")
  local own = self.shape
  local order, shape, seen = check.integer_arguments("axes", 1, #own, ...), {}, {}
  local reverses = ... == nil
  for place = 1, #own do
    local axis = reverses and #own + 1 - place or order[place]
    if not axis or seen[axis] or #order > #own then
      invalid("axes must name each of the %d axes of %s once", #own, shapes.show(own))
    end
    order[place], shape[place], seen[axis] = axis, own[axis], true
  end
  return convert(self, self.device:empty(self.dtype, shape), "transpose", order)
end

---@param self lunacl.Buffer
---@param device lunacl.Device|string|integer
---@return lunacl.Buffer
function copies.to(self, device)
  check.self(self, "Buffer")
  if device == nil then
    invalid "device is missing; the call is buffer:to(device)"
  end
  local target = devices.find(device)
  if target == check.buffer(self, "self").device then
    return self:copy()
  end
  local copy = target:empty(self.dtype, self.shape)
  copies.each_piece(self, function(bytes, first)
    copy:write(bytes, { first = first })
  end)
  return copy
end

---@param self lunacl.Buffer
---@param value number|table|lunacl.Buffer
---@return lunacl.Buffer
function copies.assign(self, value)
  check.self(self, "Buffer")
  if type(value) == "number" then
    return self:fill(value)
  elseif type(value) == "table" then
    return self:write(value)
  end
  local shape = check.buffer(self, "self").shape
  if not shapes.equal(broadcast.shape(check.buffer_on(value, "value", self.device).shape, shape), shape) then
    invalid("value is %s, which does not broadcast to %s", shapes.show(value.shape), shapes.show(shape))
  end
  local copy <close> = value:overlaps(self) and value:copy() or nil
  return convert(copy or value, self, "assign")
end

return copies
