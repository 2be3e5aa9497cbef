--- Cutting a convolution into tiles of its output, each with the halo of input that it needs.
--- Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local problem = require "lunacl.conv.problem"

local fold = problem.fold

local tiles = {}

--- `count` places of an axis from `first` on, counted from 0.
---@class lunacl.Run
---@field first integer
---@field count integer

--- A tile has every channel of its images.
---@class lunacl.Tile
---@field problem lunacl.ConvProblem
---@field images lunacl.Run
---@field rows lunacl.Run[] of the input
---@field columns lunacl.Run[] of the input
---@field out_rows lunacl.Run
---@field out_columns lunacl.Run

---@class lunacl.TileSize
---@field images integer
---@field rows integer of output
---@field columns integer of output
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

---@param p lunacl.ConvProblem
---@param rows integer of output
---@param columns integer of output
---@return integer rows of input
---@return integer columns of input
local function spans(p, rows, columns)
  return problem.span(rows, p.stride_y, p.filter_height, p.dilation_y),
    problem.span(columns, p.stride_x, p.filter_width, p.dilation_x)
end

---@param p lunacl.ConvProblem
---@param images integer
---@param rows integer
---@param columns integer
---@return lunacl.TileSize
function tiles.size(p, images, rows, columns)
  local height, width = spans(p, rows, columns)
  local spelt_out = p.border and p.border ~= "constant"
  height = rows == p.out_height and p.height or spelt_out and height or math.min(height, p.height)
  width = columns == p.out_width and p.width or spelt_out and width or math.min(width, p.width)
  local input, output =
    images * p.groups * p.in_channels * height * width, images * p.groups * p.out_channels * rows * columns
  -- Two tiles are on the device, and two results are on their way back.
  local bytes = 2 * input * dtypes.of[p.input].size + 4 * output * dtypes.of[p.output].size
  return { images = images, rows = rows, columns = columns, input = input, output = output, bytes = bytes }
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

--- The largest tile within `budget` bytes: whole images, else whole rows, else parts of rows.
---@param p lunacl.ConvProblem
---@param budget integer
---@return lunacl.TileSize?
function tiles.choose(p, budget)
  local function fits(images, rows, columns)
    return tiles.size(p, images, rows, columns).bytes <= budget
  end
  local images = largest(p.images, function(count)
    return fits(count, p.out_height, p.out_width)
  end)
  if images then
    return tiles.size(p, images, p.out_height, p.out_width)
  end
  local rows = largest(p.out_height, function(count)
    return fits(1, count, p.out_width)
  end)
  -- A strip much thinner than its halo would read the input many times over.
  local halo_rows = math.min(p.out_height, ceil_div((spans(p, 1, 1)), p.stride_y))
  if rows and 4 * rows >= halo_rows then
    return tiles.size(p, 1, rows, p.out_width)
  end
  for _, height in ipairs { halo_rows, 1 } do
    local columns = largest(p.out_width, function(count)
      return fits(1, height, count)
    end)
    if columns then
      return tiles.size(p, 1, height, columns)
    end
  end
  return nil
end

---@param p lunacl.ConvProblem
---@param size lunacl.TileSize
---@return integer
function tiles.count(p, size)
  return ceil_div(p.images, size.images) * ceil_div(p.out_height, size.rows) * ceil_div(p.out_width, size.columns)
end

---@param p lunacl.ConvProblem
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
  local columns = take(size.columns, p.out_width)
  local rows = take(size.rows, p.out_height)
  local own = {}
  for key, value in pairs(p) do
    own[key] = value
  end
  local tile = { problem = own, images = take(size.images, p.images), out_rows = rows, out_columns = columns }
  local height, width = spans(p, rows.count, columns.count)
  own.images, own.out_height, own.out_width = tile.images.count, rows.count, columns.count
  tile.rows, own.height, own.top =
    halo(rows.first * p.stride_y - p.top, height, p.height, p.border, rows.count == p.out_height)
  tile.columns, own.width, own.left =
    halo(columns.first * p.stride_x - p.left, width, p.width, p.border, columns.count == p.out_width)
  return tile
end

--- Visits the stretches of adjacent elements that make up a box of an array, in order.
---@param planes lunacl.Run
---@param rows lunacl.Run[]
---@param columns lunacl.Run[]
---@param height integer
---@param width integer
---@param visit fun(first: integer, count: integer)
function tiles.each_stretch(planes, rows, columns, height, width, visit)
  local whole_rows = #columns == 1 and columns[1].count == width
  if whole_rows and #rows == 1 and rows[1].count == height then
    return visit(planes.first * height * width, planes.count * height * width)
  end
  for plane = planes.first, planes.first + planes.count - 1 do
    for _, run in ipairs(rows) do
      local start = (plane * height + run.first) * width
      if whole_rows then
        visit(start, run.count * width)
      else
        for row = 0, run.count - 1 do
          for _, part in ipairs(columns) do
            visit(start + row * width + part.first, part.count)
          end
        end
      end
    end
  end
end

return tiles
