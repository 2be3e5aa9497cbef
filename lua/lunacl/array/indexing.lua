--- Elements and regions of a buffer. A region is a view; what a mask or a buffer of indices picks is a copy.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local masks = require "lunacl.array.masks"
local shapes = require "lunacl.support.shapes"

local indexing = {}

--- An end of a range. It may lie just outside the axis, on the side that makes the range empty.
---@param value any
---@param extent integer
---@param beyond integer that one place
---@param name string
---@return integer
local function end_of(value, extent, beyond, name)
  return layout.place(value, extent) or value == beyond and beyond or layout.refuse_place(value, extent, name)
end

---@param first any
---@param last any
---@param step any
---@param extent integer
---@param owner string of the three, for errors
---@return integer skipped
---@return integer count
---@return integer step
local function range_of(first, last, step, extent, owner)
  step = step == nil and 1 or check.integer(step, "step" .. owner)
  if step == 0 then
    invalid("step%s must not be 0", owner)
  end
  local start, stop = step > 0 and 1 or extent, step > 0 and extent or 1
  local before, after = step > 0 and 0 or extent + 1, step > 0 and extent + 1 or 0
  first = first == nil and start or end_of(first, extent, after, "first" .. owner)
  last = last == nil and stop or end_of(last, extent, before, "last" .. owner)
  local count = math.max(0, (last - first) // step + 1)
  return first - 1, count, count > 1 and step or 1
end

---@param range table
---@param owner string
local function check_range(range, owner)
  for key in pairs(range) do
    if key ~= 1 and key ~= 2 and key ~= 3 then
      invalid("%s must be {} or {first, last, step}, but it has the key %s", owner, check.show(key))
    end
  end
  -- In Torch7 that is one place, and in a slice of NumPy's all from there on.
  if range[1] ~= nil and range[2] == nil and range[3] == nil then
    local message = "%s is {%d}, which has no end: write {%d, %d} for that place alone, or {%d, -1} for all from there"
    local first = check.integer(range[1], "first in " .. owner)
    invalid(message, owner, first, first, first, first)
  end
end

--- The view that the indices name, and whether that is one element.
---@param self lunacl.Buffer
---@param indices table a packed list, or one that holds a list
---@return lunacl.Buffer
---@return boolean
local function locate(self, indices)
  local own, own_strides, count = check.buffer(self, "self").shape, self.strides, indices.n
  if count == 1 and type(indices[1]) == "table" then
    indices, count = indices[1], check.length(indices[1], "indices")
  end
  if count < 1 or count > #own then
    invalid("%s takes 1 to %d indices, got %d", shapes.show(own, self.dtype), #own, count)
  end
  local function name_of(axis)
    return ("index %d of %s"):format(axis, shapes.show(own, self.dtype))
  end
  local offset, shape, strides = self.offset, {}, {}
  for axis, extent in ipairs(own) do
    local index, stride = indices[axis], own_strides[axis]
    if axis > count then
      shape[#shape + 1], strides[#shape + 1] = extent, stride
    elseif type(index) == "table" then
      local name = name_of(axis)
      check_range(index, name)
      local skipped, length, step = range_of(index[1], index[2], index[3], extent, " in " .. name)
      offset, shape[#shape + 1], strides[#shape + 1] = offset + skipped * stride, length, stride * step
    elseif core.class(index) == "Buffer" then
      invalid("%s is a buffer, which must be the only index; x:take(indices, axis) picks along any axis", name_of(axis))
    else
      offset = offset
        + ((layout.place(index, extent) or layout.refuse_place(index, extent, name_of(axis))) - 1) * stride
    end
  end
  return core.restride(self, offset, shape[1] and shape or 1, shape[1] and strides or { 1 }), #shape == 0
end

---@param self lunacl.Buffer
---@param ... any
---@return any
function indexing.get(self, ...)
  check.self(self, "Buffer")
  local indices = table.pack(...)
  if indices.n == 1 and core.class(...) == "Buffer" then
    return indices[1].dtype == "bool" and masks.select(self, ...) or self:take(..., 1)
  end
  local view, is_element = locate(self, indices)
  if is_element then
    return view:totable()[1]
  end
  return view
end

---@param self lunacl.Buffer
---@param ... any the indices, and then the value
---@return lunacl.Buffer
function indexing.set(self, ...)
  check.self(self, "Buffer")
  local indices = table.pack(...)
  indices.n = indices.n - 1
  if indices.n == 1 and core.class((...)) == "Buffer" then
    masks.assign(self, ...)
  else
    locate(self, indices):assign(indices[indices.n + 1])
  end
  return self
end

---@param self lunacl.Buffer
---@param first integer
---@param last integer?
---@param step integer?
---@return lunacl.Buffer
function indexing.slice(self, first, last, step)
  check.self(self, "Buffer")
  local shape, strides = check.buffer(self, "self").shape, self.strides
  local skipped, count, stride = range_of(first, last, step, shape[1], "")
  local offset = self.offset + skipped * strides[1]
  shape[1], strides[1] = count, strides[1] * stride
  return core.restride(self, offset, shape, strides)
end

return indexing
