--- The methods of tensors that move elements. Most only make a view.
local core = require "lunacl.core"
local invalid = require("lunacl.support.errors").invalid
local joins = require "lunacl.array.joins"
local layout = require "lunacl.support.layout"
local shapes = require "lunacl.support.shapes"
local taking = require "lunacl.array.take"
local tensor = require "lunacl.onnx.tensor"

local views = {}

--- One operation joins so many tensors.
local MOST_PARTS = 64

---@class lunacl.Tensor
local Tensor = tensor.Tensor

--- Where its elements lie, in lists that the caller may change.
---@return lunacl.Layout
function Tensor:layout()
  local shape, buffer = { table.unpack(self.shape) }, self.held
  if buffer then
    return { shape = shape, strides = shape[1] and buffer.strides or {}, offset = buffer.offset }
  end
  return { shape = shape, strides = layout.strides_of(shape), offset = 0 }
end

--- The view with another layout, which must lie within this one's.
---@param own lunacl.Layout
---@return lunacl.Tensor
function Tensor:restrided(own)
  local shape, strides, count = own.shape, own.strides, tensor.count(own.shape)
  if not self.is_host or count > tensor.MOST_ON_HOST then
    local buffer = self:buffer()
    local offset = count > 0 and own.offset or buffer.offset
    return tensor.of(core.restride(buffer, offset, tensor.with_axes(shape), shape[1] and strides or { 1 }), shape)
  end
  local list = {}
  for i = 1, count do
    local place, rest = own.offset, i - 1
    for axis = #shape, 1, -1 do
      place, rest = place + rest % shape[axis] * strides[axis], rest // shape[axis]
    end
    list[i] = self.list[place + 1]
  end
  return tensor.on_host(self.device, list, self.dtype, shape)
end

--- One extent may be -1, for whatever is left.
---@param given integer[]
---@return lunacl.Tensor
function Tensor:reshape(given)
  local shape, open = table.move(given, 1, math.min(#given, shapes.MOST_DIMENSIONS + 1), 1, {}), nil
  for axis, extent in ipairs(shape) do
    if extent == -1 and not open then
      open, shape[axis] = axis, 1
    end
  end
  local count = tensor.count(shape)
  if open and count > 0 and self.count % count == 0 then
    shape[open] = self.count // count
  elseif open or count ~= self.count then
    invalid("the shape %s does not fit the %d elements of %s", shapes.show(given), self.count, self:show())
  end
  if shapes.equal(shape, self.shape) then
    return self
  elseif self.is_host then
    return tensor.on_host(self.device, self.list, self.dtype, shape)
  end
  return tensor.of(self.held:reshape(tensor.with_axes(shape)), shape)
end

--- With a new axis of extent 1, at that place of the result.
---@param axis integer
---@return lunacl.Tensor
function Tensor:unsqueeze(axis)
  local shape = { table.unpack(self.shape) }
  table.insert(shape, axis, 1)
  return self:reshape(shape)
end

--- With the elements of one axis on that axis of so many, so that they broadcast along the others.
---@param axis integer
---@param rank integer
---@return lunacl.Tensor
function Tensor:along(axis, rank)
  local shape = {}
  for own = 1, rank do
    shape[own] = own == axis and self.count or 1
  end
  return self:reshape(shape)
end

---@param order integer[] each axis once
---@return lunacl.Tensor
function Tensor:permute(order)
  local own, shape, strides = self:layout(), {}, {}
  for place, axis in ipairs(order) do
    shape[place], strides[place] = own.shape[axis], own.strides[axis]
  end
  return self:restrided { shape = shape, strides = strides, offset = own.offset }
end

--- With one axis moved to another place.
---@param from integer
---@param to integer
---@return lunacl.Tensor
function Tensor:moved(from, to)
  local own = self:layout()
  table.insert(own.shape, to, table.remove(own.shape, from))
  table.insert(own.strides, to, table.remove(own.strides, from))
  return self:restrided(own)
end

--- So many places of an axis, from `first` on. They must be there.
---@param axis integer
---@param first integer
---@param count integer
---@param step integer? 1 by default
---@return lunacl.Tensor
function Tensor:narrow(axis, first, count, step)
  local own, last = self:layout(), first + (count - 1) * (step or 1)
  if count > 0 and (math.min(first, last) < 0 or math.max(first, last) >= own.shape[axis]) then
    invalid("the axis %d of %s has no places from %d to %d", axis - 1, self:show(), first, last)
  end
  own.offset, own.shape[axis] = own.offset + first * own.strides[axis], count
  own.strides[axis] = own.strides[axis] * (count > 1 and step or 1)
  return self:restrided(own)
end

---@param axis integer
---@return lunacl.Tensor
function Tensor:flipped(axis)
  return self:narrow(axis, self.shape[axis] - 1, self.shape[axis], -1)
end

--- One place of an axis, without that axis.
---@param axis integer
---@param place integer
---@return lunacl.Tensor
function Tensor:select(axis, place)
  local shape = { table.unpack(self.shape) }
  table.remove(shape, axis)
  return self:narrow(axis, place, 1):reshape(shape)
end

---@param shape integer[] to which it broadcasts
---@return lunacl.Tensor
function Tensor:expand(shape)
  if shapes.equal(shape, self.shape) then
    return self
  elseif #shape < #self.shape or not layout.stretches(self.shape, shape) then
    invalid("%s does not broadcast to %s", self:show(), shapes.show(shape))
  end
  local own = self:layout()
  return self:restrided { shape = shape, strides = layout.stretched(own, shape), offset = own.offset }
end

--- Raises for an index that names none of so many places.
---@param list integer[]
---@param extent integer
---@return integer[] places from 0
local function places_of(list, extent)
  local places = {}
  for i, index in ipairs(list) do
    places[i] = index >= -extent and index < extent and index % extent
      or invalid("the index %d is out of range for an axis of %d", index, extent)
  end
  return places
end

--- The step between places, if it is even.
---@param places integer[]
---@return integer?
local function step_of(places)
  local step = places[2] and places[2] - places[1] or 1
  for i = 3, #places do
    if places[i] - places[i - 1] ~= step then
      return nil
    end
  end
  return places[1] and step
end

---@return lunacl.Tensor
function Tensor:check_indices()
  return (self:is_float() or self.dtype == "bool") and invalid("indices must be integers, but are %s", self:show())
    or self
end

--- Indices as ONNX has them, from 0 or from the end, for buffer:scatter. That raises for one that is out of range.
---@return lunacl.Buffer
function Tensor:as_indices()
  local wide = self:check_indices():astype "int64"
  return (wide + wide:ge(0):astype "int64"):buffer()
end

--- The places of an axis that indices name. Their shape takes the place of that axis.
---@param axis integer
---@param indices lunacl.Tensor
---@return lunacl.Tensor
function Tensor:take(axis, indices)
  local shape = table.move(indices.shape, 1, #indices.shape, axis, { table.unpack(self.shape, 1, axis - 1) })
  table.move(self.shape, axis + 1, #self.shape, #shape + 1, shape)
  local count, places = tensor.count(shape), indices.is_host and places_of(indices:integers "indices", self.shape[axis])
  local step = places and step_of(places)
  if places and step then
    return self:narrow(axis, places[1], #places, step):reshape(shape)
  elseif places and places[1] and self.is_host and count <= tensor.MOST_ON_HOST then
    local parts = {}
    for i, place in ipairs(places) do
      parts[i] = self:narrow(axis, place, 1)
    end
    return views.concat(parts, axis):reshape(shape)
  end
  return tensor.of(
    taking.from_zero(self:buffer(), indices:check_indices():buffer(), axis):reshape(tensor.with_axes(shape)),
    shape
  )
end

---@param list lunacl.Tensor[] of one dtype, at least one
---@param axis integer
---@return lunacl.Tensor
function views.concat(list, axis)
  local first, parts, length, is_host = list[1], {}, 0, true
  local shape = { table.unpack(first.shape) }
  for _, part in ipairs(list) do
    shape[axis] = part.shape[axis] or 0
    if part.dtype ~= first.dtype or not shapes.equal(shape, part.shape) then
      invalid("%s and %s cannot be joined along the axis %d", first:show(), part:show(), axis - 1)
    end
    length, is_host, parts[#parts + 1] =
      length + shape[axis], is_host and part.is_host == true, shape[axis] > 0 and part or nil
  end
  shape[axis] = length
  if not parts[2] then
    return parts[1] or first
  elseif tensor.count(shape) > 0 and not is_host and #parts > MOST_PARTS then
    local groups = {}
    for first_part = 1, #parts, MOST_PARTS do
      local last = math.min(first_part + MOST_PARTS - 1, #parts)
      groups[#groups + 1] = views.concat({ table.unpack(parts, first_part, last) }, axis)
    end
    return views.concat(groups, axis)
  elseif tensor.count(shape) > 0 and not is_host then
    local buffers = {}
    for i, part in ipairs(parts) do
      buffers[i] = part:buffer()
    end
    return tensor.of(joins.concat(buffers, axis))
  end
  local values, rows = {}, shapes.count(shape) > 0 and shapes.count(shape, 1, axis - 1) or 0
  for row = 0, rows - 1 do
    for _, part in ipairs(parts) do
      local run = part.count // rows
      table.move(part.list, row * run + 1, (row + 1) * run, #values + 1, values)
    end
  end
  return tensor.listed(first.device, values, first.dtype, shape)
end

--- Joins tensors of one shape along a new axis.
---@param list lunacl.Tensor[]
---@param axis integer
---@return lunacl.Tensor
function views.stack(list, axis)
  local layers = {}
  for i, part in ipairs(list) do
    layers[i] = #part.shape == #list[1].shape and part:unsqueeze(axis)
      or invalid("%s and %s cannot be stacked", list[1]:show(), part:show())
  end
  return views.concat(layers, axis)
end

--- The int64 from 0 up to a count, and without that.
---@param device lunacl.Device
---@param count integer
---@return lunacl.Tensor
function views.counting(device, count)
  if tensor.count { count } > tensor.MOST_ON_HOST then
    return tensor.of(device:arange(0, count, 1, "int64"))
  end
  local list = {}
  for i = 1, count do
    list[i] = i - 1
  end
  return tensor.on_host(device, list, "int64", { #list })
end

return views
