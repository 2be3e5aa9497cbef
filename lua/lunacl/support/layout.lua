--- Shapes and strides: broadcasting, reshaping and naming axes. Pure: no device is needed.
local check = require "lunacl.support.check"
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"

local layout = {}

--- What a planner needs to know of an array. A buffer or a view serves as one.
---@alias lunacl.Layout {shape: integer[], strides: integer[], offset: integer}|lunacl.Buffer|lunacl.View

--- The strides of a contiguous array.
---@param shape integer[]
---@return integer[]
function layout.strides_of(shape)
  local strides, stride = {}, 1
  for axis = #shape, 1, -1 do
    strides[axis], stride = stride, stride * math.max(shape[axis], 1)
  end
  return strides
end

---@param shape integer[]
---@return lunacl.Layout
function layout.contiguous(shape)
  return { shape = shape, strides = layout.strides_of(shape), offset = 0 }
end

--- The layout with no gaps whose axes lie in memory in the order of an array's.
---@param array lunacl.Layout
---@return lunacl.Layout
function layout.packed(array)
  local shape, own, strides = array.shape, array.strides, layout.strides_of(array.shape)
  for axis, extent in ipairs(shape) do
    local stride = 1
    for other, count in ipairs(shape) do
      local ahead = math.abs(own[axis]) - math.abs(own[other])
      stride = (ahead > 0 or ahead == 0 and other > axis) and stride * count or stride
    end
    strides[axis] = extent > 1 and stride or strides[axis]
  end
  return { shape = shape, strides = strides, offset = 0 }
end

--- Shapes are aligned at their last axes, and an extent of 1 stretches.
---@param a integer[]
---@param b integer[]
---@return integer[]
function layout.broadcast(a, b)
  local rank, shape = math.max(#a, #b), {}
  for axis = 1, rank do
    local left, right = a[axis - rank + #a] or 1, b[axis - rank + #b] or 1
    if left ~= right and left ~= 1 and right ~= 1 then
      invalid("shapes %s and %s do not broadcast: %d meets %d", shapes.show(a), shapes.show(b), left, right)
    end
    shape[axis] = left == 1 and right or left
  end
  return shape
end

--- Whether an array can fill a shape. As in an assignment in NumPy, leading axes of 1 do not count.
---@param own integer[]
---@param shape integer[]
---@return boolean
function layout.stretches(own, shape)
  for axis, extent in ipairs(own) do
    if extent ~= 1 and extent ~= shape[axis - #own + #shape] then
      return false
    end
  end
  return true
end

--- An array's strides once it is stretched to a shape.
---@param array lunacl.Layout
---@param shape integer[]
---@return integer[]
function layout.stretched(array, shape)
  local own, own_strides, strides = array.shape, array.strides, {}
  for axis = 1, #shape do
    local from = axis - #shape + #own
    strides[axis] = (own[from] or 1) ~= 1 and own_strides[from] or 0
  end
  return strides
end

--- The strides that give the same elements in another shape, or nil if there are none.
---@param array lunacl.Layout with some elements
---@param shape integer[]
---@return integer[]?
function layout.reshaped(array, shape)
  local own, own_strides, strides = array.shape, array.strides, {}
  -- A stretch is elements an even stride apart, and `left` of them are not yet given to an axis.
  local from, left, stride = #own, 1, 1
  for axis = #shape, 1, -1 do
    while left % shape[axis] ~= 0 do
      if left == 1 then
        stride = own_strides[from]
      elseif own[from] > 1 and own_strides[from] ~= stride * left then
        return nil
      end
      from, left = from - 1, left * own[from]
    end
    strides[axis], stride, left = stride, stride * shape[axis], left // shape[axis]
  end
  return strides
end

--- One of `count` places, from 1 or, if it is negative, from the end; nil if there is no such place.
---@param value any
---@param count integer
---@return integer?
function layout.place(value, count)
  local place = math.type(value) and math.tointeger(value)
  place = place and place < 0 and place + count + 1 or place
  return place and place >= 1 and place <= count and place or nil
end

--- Raises for a value that layout.place refuses.
---@param value any
---@param count integer
---@param name string
---@param owner string? what the places are of
---@return any # never
function layout.refuse_place(value, count, name, owner)
  if count == 0 then
    invalid("%s is %s, but that axis is empty", name, check.show(value))
  end
  local message = "%s must be an integer from 1 to %d, got %s; -1 to -%d count from the end%s"
  return invalid(message, name, count, check.show(value), count, owner and " of " .. owner or "")
end

---@param value any
---@param shape integer[]
---@param name string? "axis" by default
---@param more integer? places beyond the shape's axes
---@return integer
function layout.axis(value, shape, name, more)
  local count = #shape + (more or 0)
  return layout.place(value, count) or layout.refuse_place(value, count, name or "axis", shapes.show(shape))
end

--- One axis, a list of them, or nil for all.
---@param value any
---@param shape integer[]
---@return integer mask with bit `axis` set for each
function layout.axes(value, shape)
  if type(value) ~= "table" then
    return value == nil and (2 << #shape) - 2 or 1 << layout.axis(value, shape)
  end
  local mask = 0
  for i = 1, check.length(value, "axis") do
    local axis = layout.axis(value[i], shape, ("axis[%d]"):format(i))
    if mask >> axis & 1 == 1 then
      invalid("axis names axis %d of %s twice", axis, shapes.show(shape))
    end
    mask = mask | 1 << axis
  end
  return mask
end

return layout
