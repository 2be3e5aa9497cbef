--- Copies of a buffer in another order, dtype or device, or into another buffer.
local broadcast = require "lunacl.array.broadcast"
local check = require "lunacl.check"
local devices = require "lunacl.devices"
local dtypes = require "lunacl.dtypes"
local elementwise = require "lunacl.array.elementwise"
local invalid = require("lunacl.errors").invalid
local operands = require "lunacl.array.operands"
local shapes = require "lunacl.shapes"

local copies = {}

local PIECE_BYTES = 16 << 20

--- C leaves a float outside an integer type's range undefined; here it saturates, and NaN is 0.
---@param source lunacl.Buffer
---@param dtype lunacl.Dtype
---@param name string
---@return lunacl.Call
local function conversion(source, dtype, name)
  local target = dtypes.of[dtype]
  local text = target.family == "f" and "x" or ("x != x ? 0 : convert_%s_sat(x)"):format(target.c)
  return operands.check({ name = name, variables = { "x" }, text = text, integer_text = "x", dtype = dtype }, source)
end

---@param self lunacl.Buffer
---@param dtype lunacl.Dtype
---@return lunacl.Buffer
function copies.astype(self, dtype)
  check.self(self, "Buffer")
  if dtypes.check(dtype, "dtype") == self.dtype then
    return self:copy()
  end
  return elementwise.into(conversion(self, dtype, "astype"), self.device:empty(dtype, self.shape))
end

---@param self lunacl.Buffer
---@param ... integer|integer[]
---@return lunacl.Buffer
function copies.transpose(self, ...)
  check.self(self, "Buffer")
  local own = self.shape
  local order, shape, seen = check.integer_arguments("axes", 1, #own, ...), {}, {}
  for place = 1, #own do
    local axis = ... == nil and #own + 1 - place or order[place]
    if not axis or seen[axis] or #order > #own then
      invalid("axes must name each of the %d axes of %s once", #own, shapes.show(own))
    end
    order[place], shape[place], seen[axis] = axis, own[axis], true
  end
  return elementwise.into(conversion(self, self.dtype, "transpose"), self.device:empty(self.dtype, shape), order)
end

--- Hands a buffer's bytes to `visit`, a piece at a time.
---@param buffer lunacl.Buffer
---@param visit fun(bytes: string, first: integer)
function copies.each_piece(buffer, visit)
  local step = PIECE_BYTES // dtypes.of[buffer.dtype].size
  for first = 1, #buffer, step do
    visit(buffer:read { first = first, count = math.min(step, #buffer - first + 1) }, first)
  end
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
  local call = conversion(copy or value, self.dtype, "assign")
  call.shape = shape
  return elementwise.into(call, self)
end

return copies
