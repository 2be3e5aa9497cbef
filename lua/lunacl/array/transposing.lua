--- The variants for one operand that lies across its result. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local variants = require "lunacl.array.variants"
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
---@param usual integer the length of the first side, if it is not short
---@return integer
---@return integer
local function sides_of(own, other, cells, longest, usual)
  local first = math.min(own <= 2 * math.sqrt(cells) and own or usual, longest)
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

---@param info lunacl.DeviceInfo
---@param indexing lunacl.Indexing
---@param size integer
---@param has_cells boolean
---@param cell integer
---@return table? variant
---@return function? job
local function in_tiles(info, indexing, size, has_cells, cell)
  local tuned = tuning.of(info).arrays
  local group, tile = work_size.group(info, tuned.group), math.min(tuned.tile_elements, tuned.tile_bytes // size)
  local longest = group > 1 and group or tile // 4
  local sides = longest + 2 * math.ceil(math.sqrt(tile))
  local table_bytes = 2 * sides * (indexing.INDEX == "int" and 4 or 8)
  if (group > 1 and tile + sides + group or 0) * size + table_bytes > info.local_memory or 4 * cell > longest then
    return nil
  end
  local variant = { name = "in tiles", files = { "transpose" }, indexing = indexing, group = group, is_rigid = true }
  variant.defines = { ITEMS = tuned.tile_items, CELLS = has_cells, TILE = tile, SIDES = sides }
  return variant,
    function(_, axes)
      local rest, own_cell = without_cells(axes, has_cells)
      local down, across = deal(rest, 4 * LINE_BYTES // size)
      local height, width, cells = walk.count(down), walk.count(across), tile // own_cell
      local tall = math.max(variants.power_of_two(math.floor(math.sqrt(cells))), tuned.tile_rows // own_cell)
      local rows, columns
      if width < height and width <= 2 * math.sqrt(cells) then
        columns, rows = sides_of(width, height, cells, longest // own_cell, width)
      else
        rows, columns = sides_of(height, width, cells, longest // own_cell, tall)
      end
      local job = { rows = rows, columns = columns, cell = own_cell, pitch = columns * own_cell | 1 }
      for _, name in ipairs { "rows", "columns", "cell" } do
        job[name .. "_reciprocal"] = walk.reciprocal(job[name])
      end
      job.tiles_down, job.down, job.across = ceil_div(height, rows), walk.fields(down), walk.fields(across)
      return job.tiles_down * ceil_div(width, columns), job
    end
end

--- Splits off the innermost axis of one array. The others come in the order of the other array.
---@param axes lunacl.Axes
---@param woven integer that array's slot
---@return lunacl.Axis short
---@return lunacl.Axes others
local function without_short(axes, woven)
  local others = walk.sorted(axes, woven)
  return table.remove(others, 1), walk.sorted(others, 3 - woven)
end

---@param info lunacl.DeviceInfo
---@param indexing lunacl.Indexing
---@param arrays lunacl.Layout[]
---@param axes lunacl.Axes
---@param size integer
---@param woven integer the slot of the array whose innermost axis is short
---@return table? variant
---@return function? job
local function narrow(info, indexing, arrays, axes, size, woven)
  local tuned, planar, short, others = tuning.of(info).arrays, 3 - woven, without_short(axes, woven)
  local lanes, long = math.min(tuned.most_lanes, tuned.vector_bytes // size), others[1]
  local bits = arrays[1].offset | arrays[2].offset | long.extent | short[planar]
  for i = 2, #others do
    bits = bits | others[i][1] | others[i][2]
  end
  if short[woven] ~= 1 or long[woven] ~= short.extent or long[planar] ~= 1 or bits % lanes ~= 0 then
    lanes = 1
  end
  if woven == 1 and lanes <= 4 then -- for elements this wide, the strided variant's even stores are faster
    return nil
  end
  local variant = { name = "narrow", files = { "transpose_narrow" }, indexing = indexing }
  variant.group, variant.defines =
    work_size.group(info, tuned.group), { SHORT = short.extent, WEAVES = woven == 1, LANES = lanes }
  return variant,
    function(group, own_axes)
      local own, rest = without_short(own_axes, woven)
      local vectors, steps = walk.in_vectors(rest, lanes, false), { own[1], own[2] }
      steps[woven] = steps[woven] * lanes
      return ceil_div(walk.count(vectors), group), { steps = steps, walk = walk.fields(vectors) }
    end
end

--- The same for a CPU's plain copy, if each array has an axis of neighbouring elements that fills a vector.
---@param info lunacl.DeviceInfo
---@param indexing lunacl.Indexing
---@param axes lunacl.Axes in the result's order
---@param size integer bytes of an element
---@return table? variant
---@return function? job
function transposing.in_blocks(info, indexing, axes, size)
  local tuned, down, across = tuning.of(info).arrays, axes[1], walk.sorted(axes, 2)[1]
  local lanes = math.max(4, math.min(16, info.vector_width * 4 // size))
  if
    not (tuned.block_tile and down ~= across and down[1] == 1 and across[2] == 1)
    or math.min(down.extent, across.extent) < lanes
    or walk.count(axes) < tuned.least_blocked
  then
    return nil
  end
  return {
    name = "in blocks",
    files = { "transpose_blocks" },
    indexing = indexing,
    group = 1,
    defines = { LANES = lanes },
  }, function(_, own)
    local columns, others = walk.sorted(own, 2)[1], {}
    for i = 2, #own do
      others[#others + 1] = own[i] ~= columns and own[i] or nil
    end
    local job = { rows = own[1].extent, row_step = own[1][2], columns = columns.extent, column_step = columns[1] }
    job.height = math.min(job.rows, tuned.block_tile[1])
    job.width = math.min(job.columns, math.max(tuned.block_tile[2] // job.height // lanes, 1) * lanes)
    job.walk = walk.fields(others[1] and others or { { extent = 1, 0, 0 } })
    return (job.rows // job.height) * (job.columns // job.width) * job.walk.count, job
  end
end

--- The variant, and what gives its work-groups and Job, or nil if the arrays are better walked as they are.
---@param info lunacl.DeviceInfo
---@param indexing lunacl.Indexing
---@param arrays lunacl.Layout[] the result, and then the operands
---@param axes lunacl.Axes in the result's order
---@param size integer bytes of an element
---@return table? variant
---@return function? job
function transposing.variant(info, indexing, arrays, axes, size)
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
  local down, across, area = deal(others, 4 * LINE_BYTES // size)
  if area * cell * size < 4 * LINE_BYTES then
    return nil
  end
  for woven, side in ipairs { down, across } do
    if not has_cells and #side == 1 and side[1].extent < tuned.least_side then
      return narrow(info, indexing, arrays, axes, size, woven)
    end
  end
  return in_tiles(info, indexing, size, has_cells, cell)
end

return transposing
