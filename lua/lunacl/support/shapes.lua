--- Shapes: lists of extents, outermost first.
local check = require "lunacl.support.check"
local invalid = require("lunacl.support.errors").invalid

local shapes = {}

--- So many elements fit a 63-bit count of bytes, whatever their type.
shapes.MOST_ELEMENTS = 1 << 59

shapes.MOST_DIMENSIONS = 16

---@alias lunacl.Border "constant"|"nearest"|"reflect"|"mirror"|"wrap"

--- What may lie beyond an array's edges, by scipy.ndimage's names and in the order of product.cl's enum.
---@type lunacl.Border[]
shapes.BORDERS = { "constant", "nearest", "reflect", "mirror", "wrap" }

---@param a integer
---@param b integer
---@return integer
function shapes.ceil_div(a, b)
  return (a - 1) // b + 1
end

---@param a integer
---@param b integer
---@return integer
function shapes.gcd(a, b)
  return b == 0 and a or shapes.gcd(b, a % b)
end

--- The product of the extents from `first` to `last`; by default of all.
---@param shape integer[]
---@param first integer?
---@param last integer?
---@return integer
function shapes.count(shape, first, last)
  local count = 1
  for axis = first or 1, last or #shape do
    count = count * shape[axis]
  end
  return count
end

--- "[2, 3]", or "float32[2, 3]".
---@param shape (integer|string)[]
---@param dtype string?
---@return string
function shapes.show(shape, dtype)
  return ("%s[%s]"):format(dtype or "", table.concat(shape, ", "))
end

---@param a integer[]
---@param b integer[]
---@return boolean
function shapes.equal(a, b)
  for axis = 1, math.max(#a, #b) do
    if a[axis] ~= b[axis] then
      return false
    end
  end
  return true
end

--- A copy of a shape that was given as a list or as one integer.
---@param value any
---@param name string
---@return integer[]
function shapes.check(value, name)
  if type(value) ~= "table" then
    return { check.integer(value, name, 0, shapes.MOST_ELEMENTS) }
  elseif check.length(value, name) == 0 or #value > shapes.MOST_DIMENSIONS then
    invalid("%s has %d dimensions; it needs 1 to %d", name, #value, shapes.MOST_DIMENSIONS)
  end
  local shape, count = {}, 1.0
  for axis = 1, #value do
    shape[axis] = check.integer(value[axis], ("%s[%d]"):format(name, axis), 0)
    count = count * math.max(shape[axis], 1)
  end
  if count > shapes.MOST_ELEMENTS then
    invalid("%s overflows: %s has more bytes than an address can count", name, shapes.show(shape))
  end
  return shape
end

return shapes
