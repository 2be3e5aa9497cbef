--- The values of a model. A tensor is a buffer that may have no axes, or else a short list on the host. Shapes are
--- computed on those, with no launch. No tensor ever changes.
---
--- views.lua and arithmetic.lua add the methods. In all of them axes count from 1, and places from 0 as in ONNX.
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local invalid = require("lunacl.support.errors").invalid
local memo = require "lunacl.support.memo"
local recordings = require "lunacl.compile.recordings"
local shapes = require "lunacl.support.shapes"

local tensor = {}

--- The host computes what has no more elements than this, if it has all that those depend on.
tensor.MOST_ON_HOST = 64

--- A view that repeats one element takes no memory, so only this keeps a model from asking for years of work.
tensor.MOST_ELEMENTS = 1 << 38

--- Lua reads no longer tensor as a list.
local MOST_VALUES = 1 << 24

local ONE = { 1 }

---@class lunacl.Tensor
---@field device lunacl.Device
---@field dtype lunacl.Dtype
---@field shape integer[] empty for one element with no axes
---@field count integer
---@field is_host boolean?
---@field is_weight boolean? whether it is from the model's file
---@field stored_as lunacl.OnnxType? of a weight whose type is narrower than its dtype
---@field list number[]? its elements, once the host has them. A bool is 0 or 1.
---@field text string? its signature, once that has been asked for
---@field centred {zero: lunacl.Tensor, steps: lunacl.Tensor}? of quantized bytes: those less a zero point, in float32
---@field held lunacl.Buffer? unless it is on the host
---@operator add(lunacl.Tensor|number): lunacl.Tensor
---@operator sub(lunacl.Tensor|number): lunacl.Tensor
---@operator mul(lunacl.Tensor|number): lunacl.Tensor
---@operator div(lunacl.Tensor|number): lunacl.Tensor
---@operator idiv(lunacl.Tensor|number): lunacl.Tensor
---@operator mod(lunacl.Tensor|number): lunacl.Tensor
---@operator pow(lunacl.Tensor|number): lunacl.Tensor
---@operator band(lunacl.Tensor|number): lunacl.Tensor
---@operator bor(lunacl.Tensor|number): lunacl.Tensor
---@operator bxor(lunacl.Tensor|number): lunacl.Tensor
---@operator shl(lunacl.Tensor|number): lunacl.Tensor
---@operator shr(lunacl.Tensor|number): lunacl.Tensor
---@operator unm: lunacl.Tensor
---@operator bnot: lunacl.Tensor
---@field [string] fun(self: lunacl.Tensor, ...): lunacl.Tensor each method of array/operators.lua
local Tensor = {}
Tensor.__index = Tensor
tensor.Tensor = Tensor

--- Raised where a model that is only being measured needs the elements of what it computes.
tensor.NEEDS_VALUES = "it depends on the values of the inputs"

--- Whether one is.
tensor.is_dry = false

---@param value any
---@return boolean
function tensor.is(value)
  return getmetatable(value) == Tensor
end

--- The count of elements of a shape that a model has given or computed.
---@param shape integer[]
---@return integer
function tensor.count(shape)
  local room = 1.0
  if #shape > shapes.MOST_DIMENSIONS then
    invalid("a tensor has %d axes, and the limit is %d", #shape, shapes.MOST_DIMENSIONS)
  end
  for _, extent in ipairs(shape) do
    room = room * math.max(extent, 1)
    if extent < 0 or room > tensor.MOST_ELEMENTS then
      local cause = extent < 0 and "a negative extent" or "more than 2^38 elements, which is the limit"
      invalid("the shape %s has %s", shapes.show(shape), cause)
    end
  end
  return shapes.count(shape)
end

--- The shape that a buffer has for a tensor's.
---@param shape integer[]
---@return integer[]
function tensor.with_axes(shape)
  return shape[1] and shape or ONE
end

---@param buffer lunacl.Buffer
---@param shape integer[]? the buffer's by default; {} for its one element with no axes
---@return lunacl.Tensor
function tensor.of(buffer, shape)
  shape = shape or buffer.shape
  local own =
    { device = buffer.device, dtype = buffer.dtype, shape = shape, count = tensor.count(shape), held = buffer }
  return setmetatable(own, Tensor)
end

--- Lua numbers as elements, which are rounded as by astype.
---@param list number[]
---@param dtype lunacl.Dtype
---@return string
local function pack(list, dtype)
  local wide, parts = "int64", {}
  for _, value in ipairs(list) do
    wide = math.type(value) == "float" and "float64" or wide
  end
  for i, value in ipairs(list) do
    parts[i] = dtypes.of[wide].format:pack(value)
  end
  return core.convert(table.concat(parts), wide, dtype)
end

--- A tensor of a short list whose numbers are elements of the dtype already.
---@param device lunacl.Device
---@param list number[]
---@param dtype lunacl.Dtype
---@param shape integer[]
---@return lunacl.Tensor
function tensor.on_host(device, list, dtype, shape)
  local own =
    { device = device, dtype = dtype, shape = shape, count = tensor.count(shape), list = list, is_host = true }
  return setmetatable(own, Tensor)
end

--- A tensor of Lua numbers, in row-major order. A long one goes to the device at once.
---@param device lunacl.Device
---@param list number[]
---@param dtype lunacl.Dtype
---@param shape integer[]? one axis by default
---@return lunacl.Tensor
function tensor.listed(device, list, dtype, shape)
  local own = tensor.on_host(device, list, dtype, shape or { #list })
  if #list > tensor.MOST_ON_HOST then
    return tensor.of(own:buffer(), own.shape)
  end
  own.list = dtypes.unpacked(pack(list, dtype), dtype)
  return own
end

--- What the host has sent, by its contents, so that the next run finds it there.
local sent, remember = memo.bounded()

---@type table<lunacl.Buffer, boolean>
local is_sent = setmetatable({}, { __mode = "k" })

--- Whether a buffer is one of those, which never change.
---@param buffer lunacl.Buffer
---@return boolean
function tensor.was_sent(buffer)
  return is_sent[buffer] == true
end

--- Its dtype, its shape and its elements as a string, for one whose elements the host has.
---@return string
function Tensor:signature()
  self.text = self.text or ("%s %s:"):format(self.dtype, table.concat(self.shape, " ")) .. pack(self.list, self.dtype)
  return self.text
end

--- Its elements on the device. One with no axes has the shape {1} there.
---@return lunacl.Buffer
function Tensor:buffer()
  if self.held then
    return self.held
  end
  local device, text = self.device, self:signature()
  local key = ("%d %d "):format(device.index, device.generation) .. text
  local entry = sent[key]
  if not entry then
    entry = { device:empty(self.dtype, tensor.with_axes(self.shape)) }
    core.fix(entry[1]:write(text:sub(text:find ":" + 1)))
    is_sent[entry[1]] = true
    remember(key, entry, 2 * #text)
  end
  return entry[1]
end

--- The same, for an operation that looks at them at once.
---@return lunacl.Buffer
function Tensor:known()
  if not self.is_weight then
    recordings.forbid()
  end
  return not tensor.is_dry and self:buffer() or error(tensor.NEEDS_VALUES, 0)
end

--- Its elements on the host, which must not be changed. For a tensor on the device, this runs all the work so far.
---@return number[]
function Tensor:values()
  if not self.list then
    if self.count > MOST_VALUES then
      invalid("%s is too long to be read as a list: the limit is 2^24 elements", self:show())
    end
    self.list = dtypes.unpacked(self:known():read(), self.dtype)
  end
  return self.list
end

--- The same, for a tensor that must be of integers.
---@param name string of the input, for the error
---@return integer[]
function Tensor:integers(name)
  if self:is_float() then
    invalid("%s must be integers, but is %s", name, self:show())
  end
  return self:values()
end

--- The one element of a tensor that must have no more.
---@param name string
---@return number
function Tensor:number(name)
  return self.count == 1 and self:values()[1] or invalid("%s must be one number, but is %s", name, self:show())
end

---@param name string
---@return integer
function Tensor:integer(name)
  self:number(name)
  return self:integers(name)[1]
end

---@return boolean
function Tensor:is_float()
  return dtypes.of[self.dtype].family == "f"
end

---@return string
function Tensor:show()
  return shapes.show(self.shape, self.dtype)
end

--- Raises unless it has from `least` to `most` axes.
---@param name string
---@param least integer
---@param most integer? `least` by default
---@return lunacl.Tensor
function Tensor:ranked(name, least, most)
  most = most or least
  if #self.shape < least or #self.shape > most then
    local wanted = least == most and least or most >= shapes.MOST_DIMENSIONS and "at least " .. least
    invalid("%s is %s, but must have %s axes", name, self:show(), wanted or least .. " to " .. most)
  end
  return self
end

--- An axis as ONNX gives it, from 0 or from the end, as one from 1.
---@param axis integer
---@param more integer? axes that the result has beyond this tensor's
---@return integer
function Tensor:axis(axis, more)
  local rank = #self.shape + (more or 0)
  if axis < -rank or axis >= rank then
    invalid("the axis %d is out of range for %s", axis, self:show())
  end
  return axis % rank + 1
end

--- The same for a list, in which none may come twice.
---@param list integer[]
---@param more integer?
---@return integer[] axes
---@return table<integer, boolean> is_listed
function Tensor:axes(list, more)
  local axes, is_listed = {}, {}
  for i, axis in ipairs(list) do
    axes[i] = self:axis(axis, more)
    is_listed[axes[i]] = not is_listed[axes[i]] or invalid("the axis %d is named twice", axis)
  end
  return axes, is_listed
end

--- Its axes, from the first or from another.
---@param first integer?
---@return integer[]
function Tensor:all_axes(first)
  local axes = {}
  for axis = first or 1, #self.shape do
    axes[#axes + 1] = axis
  end
  return axes
end

--- A tensor with no axes, and this one's dtype unless another is given.
---@param value number
---@param dtype lunacl.Dtype?
---@return lunacl.Tensor
function Tensor:scalar(value, dtype)
  return tensor.listed(self.device, { value }, dtype or self.dtype, {})
end

return tensor
