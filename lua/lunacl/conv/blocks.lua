--- Choosing the blocks of a filter that goes through Fourier transforms. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local power_of_two = require("lunacl.array.variants").power_of_two
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"
local vector_defines = require("lunacl.linalg.panel").vector_defines

local blocks = {}

--- As blocks.cl has them. The lists go along each of three axes, from the innermost.
---@class lunacl.Blocks
---@field size integer[] cells
---@field step integer[] outputs
---@field skew integer 0, unless the filter has one axis
---@field lanes integer
---@field longest integer cells of a line that the build has room for
---@field bytes integer of a pair with its marks; the spectrum takes as many
---@field most_tiles integer of faint outputs in a pair, for which patch.cl is quicker than another round
---@field time number estimated

--- The first two axes are cut into squares of up to 16, so they have only the multiples of that.
local LENGTHS =
  { 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096 }

local MOST_CELLS = 1 << 25

--- For each 32 rows of a pair, faint.cl keeps two rows of marks of three kinds for each block.
local MARK_ROWS = 12

--- patch.cl adds up a row of taps, and then the rows. That is exact enough while the two counts add up to no more.
blocks.PATCHED_SIDES, blocks.TILE_ROWS = 192, 8

--- A round costs a CPU as much for each cell as so many steps of a lane of patch.cl. A GPU always takes another
--- round, since a whole launch would wait for a few work-items' long sums.
local PATCH_STEPS = 48

--- Of local memory. NVIDIA's driver adds a few to what a kernel declares.
local DRIVERS_BYTES = 64

--- The lanes for lines of some length, and the longest that those have room for.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param length integer
---@return integer
---@return integer
local function lanes_for(info, p, length)
  local tuned, cell = tuning.of(info).products.fft, 2 * dtypes.of[p.real].size
  local bytes = tuned.in_vectors and tuned.line_bytes or math.min(tuned.line_bytes, info.local_memory - DRIVERS_BYTES)
  local cells = power_of_two(bytes // cell)
  local lanes = tuned.in_vectors and vector_defines(info, p).LANES or power_of_two(math.min(16, cells // length))
  return lanes, cells // lanes
end

--- The outputs of a pair along an axis.
---@param b lunacl.Blocks
---@param a integer
---@return integer
function blocks.reach(b, a)
  return b.step[a] * (a == 1 and 2 or 1)
end

---@param b lunacl.Blocks
---@param p lunacl.Problem
---@return integer pairs of one image
function blocks.count(b, p)
  local count = 1
  for a, axis in ipairs(p.axes) do
    count = count * ceil_div(axis.outputs, blocks.reach(b, a))
  end
  return count
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param b lunacl.Blocks
---@return integer
local function most_tiles(info, p, b)
  local width, height, cells = p.axes[1].taps, p.axes[2].taps, b.size[1] * b.size[2]
  local has_patch = tuning.of(info).products.fft.in_vectors and not p.axes[3] and b.skew == 0
  if not has_patch or width + height > blocks.PATCHED_SIDES then
    return 0
  end
  return cells * PATCH_STEPS // (width * (height + blocks.TILE_ROWS - 1) * b.lanes)
end

--- Blocks of that size, or nil if they cannot hold the filter or the device cannot hold them.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param size integer[]
---@param is_skewed boolean?
---@return lunacl.Blocks?
function blocks.of(info, p, size, is_skewed)
  local b, cells = { size = size, step = {}, skew = is_skewed and size[1] // 2 or 0 }, size[1] * size[2] * size[3]
  for a = 1, 3 do
    b.step[a] = size[a] - problem.axis(p, a).taps + 1
  end
  if is_skewed then
    b.step[1], b.step[2] = b.skew * (size[2] - ceil_div(p.axes[1].taps, b.skew) + 1), 1
  end
  local length = math.max(table.unpack(size))
  b.lanes, b.longest = lanes_for(info, p, length)
  if math.min(table.unpack(b.step)) < 1 or length > b.longest or cells > MOST_CELLS then
    return nil
  end
  b.bytes = (2 * cells + MARK_ROWS * ceil_div(size[2], 32) * size[1] * size[3]) * dtypes.of[p.real].size
  b.most_tiles = most_tiles(info, p, b)

  local tuned, count = tuning.of(info).products, blocks.count(b, p) * p.images.count
  local costs, stages = tuned.fft.costs, size[3] > 1 and 5 or 3
  local starts = (2 / size[2] + 1 / size[1] + (stages - 3) / size[3]) / b.lanes
  local cell = (stages * costs.stage + math.log(cells, 2) * costs.level) / b.lanes ^ costs.width + starts * costs.start
  local spilt = b.bytes > tuned.fft.cache_bytes and costs.spilt or 1
  local batches = ceil_div(count, math.max(1, tuned.fft.cache_bytes // b.bytes))
  -- The filter's own spectrum goes one way only: through three stages of five, and half of the arithmetic.
  local launches, pairs_done = (batches + 0.6) * stages, count + 0.5
  b.time = costs.call + launches * costs.launch + pairs_done * cells * cell * spilt / info.compute_units
  return b
end

--- The lengths worth trying along an axis: up to the first that takes all its outputs at once.
---@param taps integer
---@param outputs integer
---@param unit integer
---@return integer[]
local function lengths_for(taps, outputs, unit)
  local lengths = {}
  for _, length in ipairs(LENGTHS) do
    if length % unit == 0 and length >= taps and (lengths[#lengths] or 0) < outputs + taps - 1 then
      lengths[#lengths + 1] = length
    end
  end
  return lengths
end

--- From the quickest by estimate. Each needs less memory than those before it.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return lunacl.Blocks[]
function blocks.candidates(info, p)
  local across, down, deep, all, best = p.axes[1], p.axes[2], p.axes[3], {}, {}
  for _, depth in ipairs(deep and lengths_for(deep.taps, deep.outputs, 1) or { 1 }) do
    for _, height in ipairs(lengths_for(down.taps, down.outputs, 16)) do
      for _, width in ipairs(lengths_for(across.taps, across.outputs, 16)) do
        all[#all + 1] = blocks.of(info, p, { width, height, depth })
      end
    end
  end
  local every = not deep and down.taps == 1 and lengths_for(1, across.outputs + across.taps, 16) or {}
  for _, height in ipairs(every) do
    for _, width in ipairs(every) do
      all[#all + 1] = width % 32 == 0 and blocks.of(info, p, { width, height, 1 }, true) or nil
    end
  end
  table.sort(all, function(a, b)
    return a.time < b.time
      or a.time == b.time and table.concat(a.size, " ") .. a.skew < table.concat(b.size, " ") .. b.skew
  end)
  for _, b in ipairs(all) do
    best[#best + 1] = (not best[1] or 2 * b.bytes <= best[#best].bytes) and b or nil
  end
  return best
end

return blocks
