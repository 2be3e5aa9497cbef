--- Other orders and shapes of a buffer's elements, in the same memory.
local check = require "lunacl.support.check"
local copies = require "lunacl.array.copies"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local shapes = require "lunacl.support.shapes"

local views = {}

---@param self lunacl.Buffer
---@return integer[] shape
---@return integer[] strides
local function axes_of(self)
  check.self(self, "Buffer")
  return check.buffer(self, "self").shape, self.strides
end

---@param self lunacl.Buffer
---@param ... integer|integer[]
---@return lunacl.Buffer
function views.permute(self, ...)
  local own, own_strides = axes_of(self)
  local order, shape, strides, seen = check.integer_arguments("axes", nil, nil, ...), {}, {}, {}
  for place = 1, #own do
    local axis = ... == nil and #own + 1 - place or layout.place(order[place], #own)
    if not axis or seen[axis] or #order > #own then
      invalid("axes must name each of the %d axes of %s once, got %s", #own, shapes.show(own), shapes.show(order))
    end
    ---@cast axis integer
    shape[place], strides[place], seen[axis] = own[axis], own_strides[axis], true
  end
  return core.restride(self, self.offset, shape, strides)
end

---@param self lunacl.Buffer
---@param axis integer|integer[]|nil
---@return lunacl.Buffer
function views.flip(self, axis)
  local shape, strides = axes_of(self)
  local mask, offset = layout.axes(axis, shape), self.offset
  for place, extent in ipairs(shape) do
    if mask >> place & 1 == 1 then
      offset, strides[place] = offset + (extent - 1) * strides[place], -strides[place]
    end
  end
  return core.restride(self, offset, shape, strides)
end

---@param self lunacl.Buffer
---@param ... integer|integer[]
---@return lunacl.Buffer
function views.expand(self, ...)
  local own, shape = axes_of(self), check.integer_arguments("shape", -1, nil, ...)
  local asked = shapes.show(shape)
  for axis, extent in ipairs(shape) do
    shape[axis] = extent == -1 and own[axis - #shape + #own] or extent
  end
  if #shape < #own or not layout.stretches(own, shape) or math.min(table.unpack(shape)) < 0 then
    invalid("%s does not expand to %s: only extents of 1 stretch, and new axes go in front", shapes.show(own), asked)
  end
  return core.restride(self, self.offset, shape, layout.stretched(self, shape))
end

---@param self lunacl.Buffer
---@param axis integer|integer[]|nil
---@return lunacl.Buffer
function views.squeeze(self, axis)
  local own, own_strides = axes_of(self)
  local mask, shape, strides = layout.axes(axis, own), {}, {}
  for place, extent in ipairs(own) do
    if mask >> place & 1 == 1 and extent ~= 1 and axis ~= nil then
      invalid("axis %d of %s has %d elements, and squeeze drops only axes of 1", place, shapes.show(own), extent)
    elseif mask >> place & 1 == 0 or extent ~= 1 then
      shape[#shape + 1], strides[#shape + 1] = extent, own_strides[place]
    end
  end
  return core.restride(self, self.offset, shape[1] and shape or 1, strides[1] and strides or { 1 })
end

---@param self lunacl.Buffer
---@param axis integer
---@return lunacl.Buffer
function views.unsqueeze(self, axis)
  local shape, strides = axes_of(self)
  axis = layout.axis(axis, shape, "axis", 1)
  table.insert(shape, axis, 1)
  table.insert(strides, axis, 1)
  return core.restride(self, self.offset, shape, strides)
end

---@param self lunacl.Buffer
---@param ... integer|integer[]
---@return lunacl.Buffer
function views.reshape(self, ...)
  local own, shape, open = axes_of(self), check.integer_arguments("shape", nil, nil, ...), nil
  for axis, extent in ipairs(shape) do
    if extent == -1 and not open then
      open, shape[axis] = axis, 1
    end
  end
  local count = shapes.count(shapes.check(shape, "shape"))
  if open and count > 0 and #self % count == 0 then
    shape[open] = #self // count
  elseif open or count ~= #self then
    shape[open or 0] = open and -1
    invalid("shape %s does not fit the %d elements of %s", shapes.show(shape), #self, shapes.show(own, self.dtype))
  end
  if self.is_contiguous then
    return self:view(1, shape)
  end
  local strides = layout.reshaped(self, shape)
  return strides and core.restride(self, self.offset, shape, strides) or copies.reshaped(self, shape)
end

---@param self lunacl.Buffer
---@param dtype lunacl.Dtype
---@return lunacl.Buffer
function views.bitcast(self, dtype)
  local shape, strides = axes_of(self)
  local from, to = dtypes.of[self.dtype].size, dtypes.of[dtypes.check(dtype, "dtype")].size
  if from == to then
    return core.restride(self, self.offset, shape, strides, dtype)
  end
  local last, shown, places = #shape, shapes.show(shape, self.dtype), self.offset * from
  for axis = 1, last - 1 do
    places, strides[axis] =
      places | (shape[axis] > 1 and #self > 0 and strides[axis] * from or 0), strides[axis] * from // to
  end
  if shape[last] * from % to ~= 0 then
    invalid("the last axis of %s has %d bytes, which is not a whole number of %s", shown, shape[last] * from, dtype)
  elseif strides[last] ~= 1 or places % to ~= 0 then
    invalid("this view of %s has gaps in its last axis, or is not aligned for %s; bitcast its copy()", shown, dtype)
  end
  shape[last] = shape[last] * from // to
  return core.restride(self, self.offset * from // to, shape, strides, dtype)
end

---@param self lunacl.Buffer
---@return lunacl.Buffer
function views.contiguous(self)
  local shape = axes_of(self)
  return self.is_contiguous and self:view(1, shape) or self:copy()
end

---@param self lunacl.Buffer
---@param sizes integer|integer[]
---@param axis integer?
---@return lunacl.Buffer[]
function views.split(self, sizes, axis)
  local shape, strides = axes_of(self)
  axis = axis == nil and 1 or layout.axis(axis, shape)
  local extent, parts, done = shape[axis], {}, 0
  local list = type(sizes) == "table" and check.integers(sizes, "sizes", 0, shapes.MOST_ELEMENTS)
  local size = not list and check.integer(sizes, "sizes", 1)
  local total = 0.0
  for _, own in ipairs(list or {}) do
    total = total + own
  end
  if list and total ~= extent then
    invalid("sizes add up to %.0f, but axis %d of %s has %d elements", total, axis, shapes.show(shape), extent)
  end
  for i = 1, list and #list or math.max(shapes.ceil_div(extent, size --[[@as integer]]), 1) do
    shape[axis] = list and list[i] or math.min(size --[[@as integer]], extent - done)
    parts[i], done = core.restride(self, self.offset + done * strides[axis], shape, strides), done + shape[axis]
  end
  return parts
end

return views
