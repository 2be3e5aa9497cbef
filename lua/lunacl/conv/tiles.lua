--- Cutting a convolution into tiles of its output, each with the halo of input that it needs.
--- Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local problem = require "lunacl.linalg.problem"

local fold = problem.fold

local tiles = {}

--- A tile has every channel of its images.
---@class lunacl.Tile
---@field problem lunacl.Problem
---@field images lunacl.Run
---@field inputs lunacl.Run[][] along each axis, as is the next
---@field outputs lunacl.Run[][]
---@field input integer elements, as is the next
---@field output integer

---@class lunacl.TileSize
---@field images integer
---@field outputs integer[] along each axis
---@field input integer elements at most
---@field output integer elements at most
---@field bytes integer of device memory for the tiles in flight

--- The input that a span of one axis needs. The kernel supplies a constant border itself, and any
--- other if it has the whole axis; else the runs spell the border out.
---@param first integer may lie outside
---@param span integer
---@param size integer
---@param border lunacl.Border?
---@param whole boolean whether the span serves every output of the axis
---@return lunacl.Run[] runs
---@return integer length
---@return integer padding
local function halo(first, span, size, border, whole)
  if whole then
    return { { first = 0, count = size } }, size, -first
  elseif not border or border == "constant" then
    local low, high = fold(first, size, "nearest"), fold(first + span - 1, size, "nearest")
    return { { first = low, count = high - low + 1 } }, high - low + 1, low - first
  end
  local runs, place = {}, first
  while place < first + span do
    local source = fold(place, size, border)
    local count = source == place and math.min(size, first + span) - place or 1
    runs[#runs + 1], place = { first = source, count = count }, place + count
  end
  return runs, span, 0
end

---@param axis lunacl.FilterAxis
---@param outputs integer
---@return integer
local function span_of(axis, outputs)
  return problem.span(outputs, axis.stride, axis.taps, axis.dilation)
end

---@param p lunacl.Problem
---@param images integer
---@param outputs integer[] along each axis; 1 where it has none
---@return lunacl.TileSize
function tiles.size(p, images, outputs)
  local spelt_out, own = p.border and p.border ~= "constant", {}
  local input, output = images * p.groups.count * p.inputs.count, images * p.groups.count * p.channels.count
  for a, axis in ipairs(p.axes) do
    own[a] = math.min(outputs[a] or 1, axis.outputs)
    local span = span_of(axis, own[a])
    input = input * (own[a] == axis.outputs and axis.size or spelt_out and span or math.min(span, axis.size))
    output = output * own[a]
  end
  -- Two tiles are on the device, and two results are on their way back.
  local bytes = 2 * input * dtypes.of[p.input].size + 4 * output * dtypes.of[p.output].size
  return { images = images, outputs = own, input = input, output = output, bytes = bytes }
end

--- The largest count from 1 to `most` that `fits`, evened out over the parts; or nil.
---@param most integer
---@param fits fun(count: integer): boolean
---@return integer?
local function largest(most, fits)
  local low, high = 0, most
  while low < high do
    local middle = high - (high - low) // 2
    if fits(middle) then
      low = middle
    else
      high = middle - 1
    end
  end
  return low > 0 and ceil_div(most, ceil_div(most, low)) or nil
end

--- The largest tile within `budget` bytes: whole images, else whole planes or rows, else parts of rows.
---@param p lunacl.Problem
---@param budget integer
---@param grid integer[]? along each axis, what a tile must start at a multiple of
---@return lunacl.TileSize?
function tiles.choose(p, budget, grid)
  -- A slab much thinner than its halo would read the input many times over, so that is the last resort.
  for _, is_thick in ipairs { true, false } do
    local outputs = {}
    for a, axis in ipairs(p.axes) do
      outputs[a] = axis.outputs
    end
    local images = largest(p.images.count, function(count)
      return tiles.size(p, count, outputs).bytes <= budget
    end)
    for a = images and 0 or #p.axes, 1, -1 do
      local axis, unit = p.axes[a], grid and grid[a] or 1
      local thickness = is_thick and a > 1 and math.min(axis.outputs, ceil_div(span_of(axis, 1), axis.stride)) or 1
      local count = largest(ceil_div(axis.outputs, unit), function(count)
        outputs[a] = count * unit
        return tiles.size(p, 1, outputs).bytes <= budget
      end)
      images = count and 4 * count * unit >= thickness and 1 or nil
      outputs[a] = (images and count or ceil_div(thickness, unit)) * unit
      if images then
        break
      end
    end
    if images then
      return tiles.size(p, images, outputs)
    end
  end
  return nil
end

---@param p lunacl.Problem
---@param size lunacl.TileSize
---@return integer
function tiles.count(p, size)
  local count = ceil_div(p.images.count, size.images)
  for a, axis in ipairs(p.axes) do
    count = count * ceil_div(axis.outputs, size.outputs[a])
  end
  return count
end

---@param p lunacl.Problem
---@param size lunacl.TileSize
---@param number integer from 1
---@return lunacl.Tile
function tiles.at(p, size, number)
  local rest = number - 1
  local function take(step, total)
    local first = rest % ceil_div(total, step) * step
    rest = rest // ceil_div(total, step)
    return { first = first, count = math.min(step, total - first) }
  end
  local own = problem.copy(p)
  local tile = { problem = own, inputs = {}, outputs = {} }
  for a, axis in ipairs(own.axes) do
    local run = take(size.outputs[a], axis.outputs)
    local first, is_whole = run.first * axis.stride - axis.pad, run.count == axis.outputs
    tile.inputs[a], axis.size, axis.pad = halo(first, span_of(axis, run.count), axis.size, p.border, is_whole)
    tile.outputs[a], axis.outputs = { run }, run.count
  end
  tile.images = take(size.images, p.images.count)
  own.images.count = tile.images.count
  tile.input, tile.output = problem.lay_out(own, "x"), problem.lay_out(own, "y")
  problem.lay_out(own, "r")
  return tile
end

--- Visits the stretches of adjacent elements that make up a box of an array, in order.
---@param box lunacl.Run[][] the runs along each axis, from the innermost
---@param extents integer[] of the array, likewise; the outermost is not needed
---@param visit fun(first: integer, count: integer)
function tiles.each_stretch(box, extents, visit)
  local lowest, unit = 1, 1
  while lowest < #box and #box[lowest] == 1 and box[lowest][1].count == extents[lowest] do
    lowest, unit = lowest + 1, unit * extents[lowest]
  end
  local function walk(axis, start)
    for _, run in ipairs(box[axis]) do
      if axis == lowest then
        visit((start + run.first) * unit, run.count * unit)
      end
      for i = run.first, axis > lowest and run.first + run.count - 1 or -1 do
        walk(axis - 1, (start + i) * extents[axis - 1])
      end
    end
  end
  walk(#box, 0)
end

return tiles
