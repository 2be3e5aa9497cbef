--- The variants of channelwise.cl, for a CPU or a GPU.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local narrow = require "lunacl.conv.narrow"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"
local vector_defines = require("lunacl.linalg.panel").vector_defines

local channelwise = {}

--- A matrix product is quicker for groups with more input channels.
local MOST_INPUTS = 32

--- The kernel unrolls the taps of a chunk, and the places that a tile's row reads.
local LONGEST_CHUNK, MOST_COLUMNS = 11, 32

--- How the lanes of a vector get their inputs.
---@class lunacl.Spread
---@field lanes integer
---@field groups integer that they belong to
---@field inputs integer of each in one load

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param lanes integer
---@return lunacl.Spread? # nil if the counts of channels rule such vectors out
local function spread_of(info, p, lanes)
  local channels, inputs, is_cpu = p.channels.count, p.inputs.count, info.type == "cpu"
  local most = is_cpu and vector_defines(info, p).LANES or 16 // dtypes.of[p.input].size
  if channels % lanes == 0 then
    return { lanes = lanes, groups = 1, inputs = is_cpu and 1 or math.min(inputs & -inputs, most) }
  end
  local groups = lanes // channels
  local fits = lanes % channels == 0 and inputs & inputs - 1 == 0 and groups * inputs <= most
  fits = fits and (is_cpu and p.groups.count >= groups or p.groups.count % groups == 0)
  return fits and { lanes = lanes, groups = groups, inputs = inputs } or nil
end

--- The same, as far as the arrays' layouts allow it. A GPU's vectors must be aligned.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param lanes integer
---@return lunacl.Spread?
local function laid_out(info, p, lanes)
  local spread, is_cpu = spread_of(info, p, lanes), info.type == "cpu"
  if not spread or not narrow.has_vectors(p, is_cpu and 1 or lanes) then
    return nil
  end
  local alignment = narrow.alignment(p, "x") or 0
  if spread.groups == 1 then
    spread.inputs = math.max(1, math.min(spread.inputs, alignment))
    return spread
  end
  return alignment >= (is_cpu and 1 or spread.groups * spread.inputs) and spread or nil
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
local function suits(info, p)
  local is_narrow = p.groups.count > 1 and p.inputs.count <= MOST_INPUTS or p.inputs.count <= narrow.FEW_INPUTS
  is_narrow = is_narrow and (info.type ~= "cpu" or p.inputs.count == 1 or p.groups.count > 1)
  return is_narrow and not (p.phased or p.border)
end

--- The widest vectors of up to so many lanes.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param lanes integer
---@param find fun(info: lunacl.DeviceInfo, p: lunacl.Problem, lanes: integer): lunacl.Spread?
---@return lunacl.Spread?
local function widest(info, p, lanes, find)
  lanes = math.min(lanes, info.type == "cpu" and vector_defines(info, p).LANES or 32 // dtypes.of[p.real].size)
  return find(info, p, lanes) or lanes > (info.type == "cpu" and 4 or 1) and widest(info, p, lanes // 2, find) or nil
end

--- With fewer channels, vectors along a row are the longer ones.
local LEAST_CHANNELS = 16

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
function channelwise.wants_channels_last(info, p)
  local spread = suits(info, p)
    and p.groups.count * p.channels.count >= LEAST_CHANNELS
    and widest(info, p, 16, spread_of)
  return spread and spread.lanes > 1 or false
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function channelwise.settings(info, p)
  local list, tuned = {}, tuning.of(info).products.channelwise
  for _, tile in ipairs(suits(info, p) and (info.vector_width >= 16 and tuned.wide_tiles or tuned.tiles) or {}) do
    local spread = widest(info, p, tile[3] or 16, laid_out)
    local columns, rows = tile[1], p.axes[2] and tile[2] or 1
    list[#list + 1] = spread and { columns = columns, rows = rows, spread = spread }
  end
  return list
end

--- The largest divisor of a count up to a limit.
---@param count integer
---@param most integer
---@return integer
local function divisor_of(count, most)
  local divisor = math.min(count, most)
  while count % divisor ~= 0 do
    divisor = divisor - 1
  end
  return divisor
end

---@param axis lunacl.FilterAxis
---@param pixels integer of a tile
---@return integer
local function count_tiles(axis, pixels)
  return ceil_div(axis.outputs, pixels * axis.dilation) * axis.dilation
end

---@param p lunacl.Problem
---@param tile table
---@return integer vectors of channels
---@return integer rows of tiles, in all images
local function extents_of(p, tile)
  return ceil_div(p.groups.count * p.channels.count, tile.spread.lanes),
    count_tiles(problem.axis(p, 2), tile.rows) * problem.axis(p, 3).outputs * p.images.count
end

--- The vectors of a slice. A CPU's are as many as leave their weights in the cache, and work for each core. A GPU's are
--- few, but whole lines of memory if that leaves no work-item idle.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile table
---@return integer
local function band_of(info, p, tile)
  local tuned, vectors, rows = tuning.of(info).products.channelwise, extents_of(p, tile)
  if info.type == "cpu" then
    local bytes = vectors * tile.spread.lanes * problem.extents(p).depth * dtypes.of[p.real].size
    local slices = math.max(ceil_div(bytes, tuned.weight_bytes), ceil_div(4 * info.compute_units, rows))
    return ceil_div(vectors, slices)
  end
  local least = ceil_div(tuned.slice_bytes, tile.spread.lanes * dtypes.of[p.output].size)
  for band = least, vectors // 2, math.max(1, least // 4) do
    if vectors % band == 0 then
      return band
    end
  end
  return vectors
end

--- An odd number of 16 weights, which keeps their rows from crowding a few sets of a cache.
---@param p lunacl.Problem
---@return integer
local function pitch_of(p)
  return (ceil_div(p.groups.count * p.channels.count, 16) | 1) * 16
end

--- The weights in the order in which the kernel reads them.
---@param plan lunacl.Plan
---@param p lunacl.Problem
---@param w lunacl.View
---@param chunk integer taps of a row
---@return lunacl.View
local function repacked(plan, p, w, chunk)
  local across, down, layers = p.axes[1], problem.axis(p, 2), problem.axis(p, 3)
  return narrow.repacked(plan, p, w, p.real, {
    { p.channels.count, p.channels.w },
    { p.groups.count, p.groups.w, pitch = pitch_of(p) },
    { chunk, across.w },
    { p.inputs.count, p.inputs.w },
    { down.taps, down.w },
    { layers.taps, layers.w },
    { across.taps // chunk, chunk * across.w },
  })
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile table
---@return lunacl.ProductVariant?
function channelwise.variant(info, p, tile)
  local tuned, is_cpu = tuning.of(info).products.channelwise, info.type == "cpu"
  local across, down, spread, depth = p.axes[1], problem.axis(p, 2), tile.spread, problem.extents(p).depth
  local ix, iy, lanes, real_size = tile.columns, tile.rows, spread.lanes, dtypes.of[p.real].size
  local sx, sy, cx = ix > 1 and across.stride or 1, iy > 1 and down.stride or 1, divisor_of(across.taps, LONGEST_CHUNK)
  local is_whole = p.inputs.count == spread.inputs and down.taps * cx * spread.inputs <= tuned.whole_taps
  local cy, own = is_whole and down.taps or 1, laid_out(info, p, lanes)
  if not own or own.groups ~= spread.groups or own.inputs < spread.inputs then
    return nil
  elseif problem.span(ix, sx, cx, 1) > MOST_COLUMNS or problem.span(iy, sy, cy, 1) > MOST_COLUMNS then
    return nil
  end
  local loads = ((ix - 1) * math.min(sx, cx) + cx) * ((iy - 1) * math.min(sy, cy) + cy)
  local taps, bytes = cx * cy * spread.inputs, spread.groups * spread.inputs * dtypes.of[p.input].size
  local carry, word = problem.carry_every(p, depth, math.max(1, 256 // taps)), bytes == 2 and "ushort" or "uint"
  local group = is_cpu and 1 or tuned.group
  local defines = {
    LANES = lanes,
    MASK = is_cpu and vector_defines(info, p).MASK or nil,
    ITEM_X = ix,
    ITEM_Y = iy,
    CHUNK_X = cx,
    CHUNK_Y = cy,
    STRIDE_X = sx,
    STRIDE_Y = sy,
    LANE_GROUPS = spread.groups,
    INPUTS = spread.inputs,
    ELEMENTS = dtypes.of[p.input].storage
      .. (spread.groups * spread.inputs > 1 and spread.groups * spread.inputs or ""),
    WORD = word,
    WORDS = bytes > 4 and word .. bytes // 4 or word,
    IN_RUNS = is_cpu,
    CARRY_EVERY = carry,
  }

  ---@param q lunacl.Problem
  local function band(q)
    return band_of(info, q, tile)
  end
  ---@param q lunacl.Problem
  local function groups(q)
    local vectors, rows = extents_of(q, tile)
    local slices = rows * ceil_div(vectors, band(q))
    return is_cpu and slices or ceil_div(slices * band(q) * count_tiles(q.axes[1], ix), group)
  end
  local tiles = is_cpu and band(p) * count_tiles(across, ix) or 1
  local turns, width = tiles * depth // taps, is_cpu and 1 or lanes
  return {
    tiling = ("channelwise %dx%dx%d"):format(ix, iy, lanes),
    name = (" for %dx%d taps of %dx%d inputs, stride %dx%d"):format(cx, cy, spread.groups, spread.inputs, sx, sy),
    files = { is_cpu and "matmul/vectors" or "matmul/lanes", "conv/narrow", "conv/channelwise" },
    defines = defines,
    trial = {
      axes = p.axes,
      channels_last = true,
      is_small = depth > 64 or lanes > 4,
      counts = {
        groups = 2 * spread.groups + (is_cpu and spread.groups > 1 and 1 or 0),
        inputs = (spread.groups > 1 or is_whole) and spread.inputs or math.max(p.inputs.count, 2 * spread.inputs),
        channels = lanes // spread.groups,
      },
    },
    group = group,
    groups = groups,
    workspace = function(q)
      return pitch_of(q) * problem.extents(q).depth * real_size
    end,
    add = function(plan, build, q, arrays)
      narrow.add(plan, build, q, arrays, repacked(plan, q, arrays.w, cx), band(q), pitch_of(q))
    end,
    work = {
      kind = "channelwise",
      registers = 32 + (ix * iy * (carry > 0 and 2 or 1) + cx) * lanes * real_size // 4 + loads * bytes // 8,
      counts = {
        start = 1,
        tile = tiles,
        turn = turns,
        load = turns * loads,
        input = turns * loads * spread.inputs * (is_cpu and (spread.inputs > 1 and 1 or 0) or spread.groups),
        weight = turns * taps * width,
        product = turns * taps * ix * iy * width,
        store = tiles * ix * iy * width,
      },
    },
  }
end

return channelwise
