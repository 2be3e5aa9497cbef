--- The fewest axes over which arrays can be walked together, as walk.cl takes them. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local layout = require "lunacl.support.layout"

local walk = {}

--- An extent, and a stride for each array. The result's comes first.
---@alias lunacl.Axis {extent: integer, [integer]: integer}

--- From the innermost.
---@alias lunacl.Axes lunacl.Axis[]

--- The axes of a shape that a mask has, by default all, for arrays that stretch to it.
---@param shape integer[]
---@param arrays lunacl.Layout[]
---@param mask integer? with bit `axis` set for each
---@return lunacl.Axes
function walk.axes(shape, arrays, mask)
  local strides, axes = {}, {}
  for slot, array in ipairs(arrays) do
    strides[slot] = layout.stretched(array, shape)
  end
  for place = #shape, 1, -1 do
    if (mask or -1) >> place & 1 == 1 and shape[place] > 1 then
      local axis = { extent = shape[place] }
      for slot, own in ipairs(strides) do
        axis[slot] = own[place]
      end
      axes[#axes + 1] = axis
    end
  end
  if #axes == 0 then
    axes[1] = { extent = 1 }
    for slot = 1, #arrays do
      axes[1][slot] = slot == 1 and 1 or 0
    end
  end
  return axes
end

--- How far apart an array's elements lie along an axis. Those that it only repeats count as furthest.
---@param axis lunacl.Axis
---@param slot integer
---@return number
function walk.distance(axis, slot)
  return axis[slot] ~= 0 and math.abs(axis[slot]) or math.huge
end

--- In the order in which one array lies in memory.
---@param axes lunacl.Axes
---@param slot integer
---@return lunacl.Axes
function walk.sorted(axes, slot)
  local sorted = {}
  for place, axis in ipairs(axes) do
    local i = place
    while i > 1 and walk.distance(sorted[i - 1], slot) > walk.distance(axis, slot) do
      sorted[i], i = sorted[i - 1], i - 1
    end
    sorted[i] = axis
  end
  return sorted
end

--- Joins neighbours that every array runs through evenly.
---@param axes lunacl.Axes
---@return lunacl.Axes
function walk.joined(axes)
  local joined = {}
  for _, axis in ipairs(axes) do
    local last = joined[#joined]
    local joins = last ~= nil
    for slot, stride in ipairs(axis) do
      joins = joins and stride == last[slot] * last.extent
    end
    if joins then
      last.extent = last.extent * axis.extent
    else
      joined[#joined + 1] = { extent = axis.extent, table.unpack(axis) }
    end
  end
  return joined
end

---@param axes lunacl.Axes
---@return integer
function walk.count(axes)
  local count = 1
  for _, axis in ipairs(axes) do
    count = count * axis.extent
  end
  return count
end

--- The same walk in vectors along its innermost axis, with a last one that is not full or without.
---@param axes lunacl.Axes
---@param lanes integer
---@param ragged boolean
---@return lunacl.Axes
function walk.in_vectors(axes, lanes, ragged)
  local inner = { extent = ragged and ceil_div(axes[1].extent, lanes) or axes[1].extent // lanes }
  for slot, stride in ipairs(axes[1]) do
    inner[slot] = inner.extent > 1 and stride * lanes or 0
  end
  return { inner, table.unpack(axes, 2) }
end

--- If the arrays from `first_slot` on can be loaded in aligned vectors along the innermost axis, walk.cl's SPLATS.
---@param axes lunacl.Axes
---@param others lunacl.Axes that are walked too
---@param arrays lunacl.Layout[]
---@param lanes integer
---@param first_slot integer
---@return integer?
function walk.splats(axes, others, arrays, lanes, first_slot)
  if #arrays > 31 then -- SPLATS is an int
    return nil
  end
  local splats = 0
  for slot = first_slot, #arrays do
    local step, bits = axes[1][slot], arrays[slot].offset
    for i = 2, #axes + #others do
      local axis = axes[i] or others[i - #axes]
      bits = bits | (axis.extent > 1 and axis[slot] or 0)
    end
    if step ~= 0 and (step ~= 1 or bits % lanes ~= 0) then
      return nil
    end
    splats = splats | (step == 0 and axes[1].extent > 1 and 1 << slot - 1 or 0)
  end
  return splats
end

--- What SMALL_QUOTIENT takes in place of a divisor.
---@param divisor integer
---@return integer
function walk.reciprocal(divisor)
  return ceil_div(1 << 24, divisor)
end

--- walk.cl's macros, which are all that a build needs to know of the walks.
---@alias lunacl.Indexing {INDEX: "int"|"long", RANK: integer, ARRAYS: integer}

--- Leaves room to count past the end by a tile, or to twice the length of a sorted run.
local LONGEST_SHORT_WALK = 1 << 30

--- For walks that are within each other, unless a count of elements is given.
---@param walks lunacl.Axes[]
---@param count integer? that no walk passes
---@return lunacl.Indexing
function walk.indexing(walks, count)
  local product, rank, reaches, farthest = 1.0, 4, {}, 0
  for _, axes in ipairs(walks) do
    product = product * walk.count(axes)
    while rank < #axes do
      rank = 2 * rank
    end
    for _, axis in ipairs(axes) do
      for slot, stride in ipairs(axis) do
        reaches[slot] = (reaches[slot] or 0) + math.abs(stride) * (axis.extent - 1)
        farthest = math.max(farthest, reaches[slot])
      end
    end
  end
  local is_long = (count or product) > LONGEST_SHORT_WALK or farthest >= 1 << 31
  return { INDEX = is_long and "long" or "int", RANK = rank, ARRAYS = #reaches }
end

--- The most bytes that a kernel's arguments take: a part that every kernel has, and more for each array and number.
---@param indexing lunacl.Indexing
---@return {fixed: integer, array: integer, number: integer}
function walk.argument_bytes(indexing)
  local field, rank = indexing.INDEX == "int" and 4 or 8, indexing.RANK
  local array = 2 * 8 + field * (1 + rank) -- its pointer, its first element, its step and its strides
  -- The largest Job is a transposing one, with eight numbers and two walks of two arrays.
  return { fixed = array + field * (8 + 2 * (2 + 3 * rank) + 2 * rank), array = array, number = 8 }
end

--- A Walk of walk.cl, for a Job.
---@param axes lunacl.Axes
---@return table
function walk.fields(axes)
  local fields = { count = walk.count(axes), rank = #axes, extent = {}, magic = {}, shift = {}, stride = {} }
  for i, axis in ipairs(axes) do
    local extent, shift = math.max(axis.extent, 1), 0
    while 1 << shift < extent do
      shift = shift + 1
    end
    fields.extent[i], fields.shift[i] = extent, shift
    fields.magic[i] = shift < 32 and ((1 << shift) - extent << 32) // extent + 1 or 0
    for slot, stride in ipairs(axis) do
      fields.stride[slot] = fields.stride[slot] or {}
      fields.stride[slot][i] = stride
    end
  end
  return fields
end

return walk
