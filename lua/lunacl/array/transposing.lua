--- The tiles of transpose.cl. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local forms = require "lunacl.array.forms"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local transposing = {}

--- Memory is fetched in lines of up to this many bytes. A stretch of a few of them is as good as any.
local LINE_BYTES = 128

--- Deals the axes out to the result's side of a tile and the operand's, each in its own order.
---@param axes lunacl.Axes without the cell's
---@param enough integer elements of a side
---@return lunacl.Axes down
---@return lunacl.Axes across
---@return integer area of the axes that lie together in both arrays
local function deal(axes, enough)
  local orders, sides, taken = { axes, walk.sorted(axes, 2) }, { {}, {} }, {}
  local function extend(side)
    local axis = orders[side][#sides[side] + 1]
    if axis and not taken[axis] and walk.count(sides[side]) < enough then
      taken[axis], sides[side][#sides[side] + 1] = true, axis
      return true
    end
    return false
  end
  repeat
    local shorter = walk.count(sides[1]) <= walk.count(sides[2]) and 1 or 2
  until not (extend(shorter) or extend(3 - shorter))
  local down, across = walk.count(sides[1]), walk.count(sides[2])
  local longer = down >= across and 1 or 2
  for _, axis in ipairs(orders[longer]) do
    sides[longer][#sides[longer] + 1] = not taken[axis] and axis or nil
  end
  return sides[1], sides[2], down * across
end

--- A short side goes into a tile whole. The other takes the rest, in whole lines where it can.
---@param own integer elements of one side
---@param other integer
---@param cells integer of a tile
---@param longest integer
---@return integer
---@return integer
local function sides_of(own, other, cells, longest)
  local square = forms.power_of_two(math.floor(math.sqrt(cells)))
  local first = own <= 2 * square and own <= cells // 2 and own or square
  local second = math.min(cells // first, longest)
  second = second - second % (second >= 64 and 32 or second >= 16 and 8 or 1)
  return first, math.min(second, other)
end

---@param axes lunacl.Axes
---@param has_cells boolean
---@return lunacl.Axes others
---@return integer cell
local function without_cells(axes, has_cells)
  return { table.unpack(axes, has_cells and 2 or 1) }, has_cells and axes[1].extent or 1
end

--- The form for one operand that lies across its result, and what gives its work-groups and Job; else nil.
---@param info lunacl.DeviceInfo
---@param indexing lunacl.Indexing
---@param axes lunacl.Axes in the result's order
---@param size integer bytes of an element
---@return table? form
---@return function? job
function transposing.form(info, indexing, axes, size)
  local tuned, inner = tuning.of(info).arrays, axes[1]
  local has_cells = inner[1] == 1 and inner[2] == 1 and inner.extent * size < LINE_BYTES
  local others, cell = without_cells(axes, has_cells)
  if
    #inner ~= 2
    or #others < 2
    or walk.count(axes) < tuned.least_transposed
    or walk.sorted(others, 2)[1] == others[1]
  then
    return nil
  end
  local group, items = work_size.group(info, tuned.group), math.min(tuned.tile_items, tuned.tile_bytes // size)
  local longest = math.max(2, group * items // 4)
  local sides = longest + 2 * math.ceil(math.sqrt(group * items))
  local local_bytes = (group > 1 and group * items + sides or 0) * size
    + 2 * sides * (indexing.INDEX == "int" and 4 or 8)
  local area = select(3, deal(others, 4 * LINE_BYTES // size))
  if local_bytes > info.local_memory or area * cell * size < 4 * LINE_BYTES or 4 * cell > items * group then
    return nil
  end

  local form = { name = "in tiles", files = { "transpose" }, indexing = indexing, group = group, is_rigid = true }
  form.defines = { ITEMS = items, CELLS = has_cells, SIDES = sides }
  return form,
    function(_, own_axes)
      local rest, own_cell = without_cells(own_axes, has_cells)
      local down, across = deal(rest, 4 * LINE_BYTES // size)
      local height, width = walk.count(down), walk.count(across)
      local rows, columns
      if height < width then
        rows, columns = sides_of(height, width, group * items // own_cell, longest)
      else
        columns, rows = sides_of(width, height, group * items // own_cell, longest)
      end
      local has_gap = columns * own_cell % 2 == 0 and columns * own_cell >= 4
      local numbers = { rows, columns, own_cell, 0, 0, 0, has_gap, ceil_div(width, columns) }
      for i = 1, 3 do
        numbers[3 + i] = ceil_div(1 << 32, numbers[i])
      end
      return ceil_div(height, rows) * numbers[8], walk.pack(indexing, numbers, down, across)
    end
end

return transposing
