--- NumPy's broadcasting, and the fewest axes over which operands can be walked.
--- Pure: no device is needed.
local invalid = require("lunacl.errors").invalid
local shapes = require "lunacl.shapes"

local broadcast = {}

--- Shapes are aligned at their last axes, and an extent of 1 stretches.
---@param a integer[]
---@param b integer[]
---@return integer[]
function broadcast.shape(a, b)
  local rank, shape = math.max(#a, #b), {}
  for axis = 1, rank do
    local left, right = a[axis - rank + #a] or 1, b[axis - rank + #b] or 1
    if left ~= right and left ~= 1 and right ~= 1 then
      invalid("shapes %s and %s do not broadcast: %d meets %d", shapes.show(a), shapes.show(b), left, right)
    end
    shape[axis] = math.max(left, right)
  end
  return shape
end

--- How many elements an operand moves on for a step along each axis of `shape`.
---@param own integer[] the operand's shape
---@param shape integer[]
---@return integer[]
function broadcast.strides(own, shape)
  local strides, stride = {}, 1
  for axis = #shape, 1, -1 do
    local extent = own[axis - #shape + #own] or 1
    strides[axis], stride = extent > 1 and stride or 0, stride * extent
  end
  return strides
end

--- Walks the axes in `order`, from the outermost. Drops those of extent 1, and joins neighbours that
--- every operand runs through evenly. The results list axes from the innermost.
---@param shape integer[]
---@param strides table<integer, integer[]> of each operand that is a buffer
---@param order integer[]?
---@return integer[] extents
---@return table<integer, integer[]> strides
function broadcast.collapse(shape, strides, order)
  local extents, kept = {}, {}
  for operand in pairs(strides) do
    kept[operand] = {}
  end
  for place = #shape, 1, -1 do
    local axis, rank = order and order[place] or place, #extents
    local joins = rank > 0
    for operand, own in pairs(strides) do
      joins = joins and own[axis] == kept[operand][rank] * extents[rank]
    end
    if joins then
      extents[rank] = extents[rank] * shape[axis]
    elseif shape[axis] > 1 or (place == 1 and rank == 0) then
      extents[rank + 1] = shape[axis]
      for operand, own in pairs(strides) do
        kept[operand][rank + 1] = own[axis]
      end
    end
  end
  return extents, kept
end

return broadcast
