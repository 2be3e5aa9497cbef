--- The variants of the kernels of channelwise.cl, for a CPU or a GPU.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local narrow = require "lunacl.conv.narrow"
local problem = require "lunacl.linalg.problem"
local spreads = require "lunacl.conv.spreads"
local tuning = require "lunacl.runtime.tuning"
local vector_defines = require("lunacl.linalg.panel").vector_defines

local span = problem.span

local channelwise = {}

--- A matrix product is quicker for groups with more input channels.
local MOST_INPUTS = 32

--- With fewer channels, vectors along a row are the longer ones.
local LEAST_CHANNELS = 16

--- The kernels unroll the taps of a chunk's row, and the places that a tile reads along an axis.
local LONGEST_CHUNK, MOST_PLACES = 11, 32

--- Pixels whose places a CPU keeps for a tile, on its stack.
local MOST_LISTED = 4096

--- Past this a GPU's compiler spills.
local MOST_REGISTERS = 240

---@class lunacl.ChannelwiseTile
---@field kernel "cpu"|"gpu"|"strips"
---@field columns integer
---@field rows integer
---@field ahead integer? of a strip
---@field spread lunacl.Spread

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
local function suits(info, p)
  local most = p.groups.count > 1 and MOST_INPUTS or info.type == "cpu" and 0 or narrow.FEW_INPUTS
  return p.inputs.count <= most and not (p.phased or p.border)
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
function channelwise.wants_channels_last(info, p)
  local has_enough = suits(info, p) and p.groups.count * p.channels.count >= LEAST_CHANNELS
  local spread = has_enough and spreads.widest(info, p, 16, spreads.by_counts)
  return spread and spread.lanes > 1 or false
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return lunacl.ChannelwiseTile[]
function channelwise.settings(info, p)
  local list, tuned = {}, tuning.of(info).products.channelwise
  local function add(tile, lanes)
    tile.spread = suits(info, p) and spreads.widest(info, p, lanes, spreads.by_layouts)
    list[#list + 1] = tile.spread and tile or nil
  end
  for _, tile in ipairs(info.vector_width >= 16 and tuned.wide_tiles or tuned.tiles) do
    local kernel = info.type == "cpu" and "cpu" or "gpu"
    add({ kernel = kernel, columns = tile[1], rows = p.axes[2] and tile[2] or 1 }, tile[3] or 16)
  end
  for _, strip in ipairs(#p.axes == 2 and tuned.strips or {}) do
    if problem.extents(p).depth <= strip.depth then
      add({ kernel = "strips", columns = strip[1], rows = 1, ahead = strip[3] }, strip[2])
      break
    end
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

--- How a launch shares a layer out.
---@class lunacl.ChannelwiseCut
---@field band integer vectors of a slice
---@field height integer rows of a work-item
---@field items integer

--- A CPU's slices are as wide as leave their weights in the cache, and work for each core. A GPU has one.
--- Its strips are as tall as still fill the card.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile lunacl.ChannelwiseTile
---@return lunacl.ChannelwiseCut
local function cut_of(info, p, tile)
  local tuned, down, lanes = tuning.of(info).products.channelwise, problem.axis(p, 2), tile.spread.lanes
  local vectors, planes =
    ceil_div(p.groups.count * p.channels.count, lanes), problem.axis(p, 3).outputs * p.images.count
  local cut = { band = vectors, height = tile.rows }
  if tile.kernel == "cpu" then
    local rows = count_tiles(down, tile.rows) * planes
    local bytes = vectors * lanes * problem.extents(p).depth * dtypes.of[p.real].size
    cut.band = ceil_div(vectors, math.max(ceil_div(bytes, tuned.weight_bytes), ceil_div(4 * info.compute_units, rows)))
    cut.items = rows * ceil_div(vectors, cut.band)
    return cut
  end
  local columns = vectors * count_tiles(p.axes[1], tile.columns) * planes
  if tile.kernel == "strips" then
    local rows, wanted = ceil_div(down.outputs, down.dilation), tuned.strip_items * info.compute_units
    local count = math.max(ceil_div(rows, tuned.tallest), ceil_div(wanted, columns * down.dilation))
    cut.height = ceil_div(rows, count)
  end
  cut.items = columns * count_tiles(down, cut.height)
  return cut
end

--- An odd number of 16 weights, which keeps their rows from crowding a few sets of a cache.
---@param p lunacl.Problem
---@return integer
local function pitch_of(p)
  return (ceil_div(p.groups.count * p.channels.count, 16) | 1) * 16
end

--- The macros of a tile's kernel, if that can do the layer.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile lunacl.ChannelwiseTile
---@return table<string, any>?
local function defines_of(info, p, tile)
  local across, down, spread, is_strip = p.axes[1], problem.axis(p, 2), tile.spread, tile.kernel == "strips"
  local own = spreads.by_layouts(info, p, spread.lanes)
  local d = { LANES = spread.lanes, LANE_GROUPS = spread.groups, INPUTS = spread.inputs, AHEAD = tile.ahead }
  d.ITEM_X, d.STRIDE_X = tile.columns, tile.columns > 1 and across.stride or 1
  d.ITEM_Y, d.STRIDE_Y = tile.rows, (tile.rows > 1 or is_strip) and down.stride or 1
  d.CHUNK_X = divisor_of(across.taps, LONGEST_CHUNK)
  local taps, depth = down.taps * d.CHUNK_X * d.INPUTS, problem.extents(p).depth
  local most = is_strip and problem.LONGEST_SUM or tuning.of(info).products.channelwise.whole_taps
  d.CHUNK_Y = p.inputs.count == d.INPUTS and taps <= most and down.taps or 1
  d.CARRY_EVERY = problem.carry_every(p, depth, math.max(1, 256 // (d.CHUNK_Y * d.CHUNK_X * d.INPUTS)))
  local fits = own and own.groups == spread.groups and own.inputs >= spread.inputs
  fits = fits
    and math.max(span(d.ITEM_X, d.STRIDE_X, d.CHUNK_X, 1), span(d.ITEM_Y, d.STRIDE_Y, d.CHUNK_Y, 1)) <= MOST_PLACES
  if tile.kernel == "cpu" then
    d.MASK, d.TAPS_X, d.TAPS_Y, d.TAPS_Z = vector_defines(info, p).MASK, across.taps, down.taps, problem.axis(p, 3).taps
    local listed = span(d.ITEM_X, d.STRIDE_X, d.TAPS_X, 1) * 1.0 * span(d.ITEM_Y, d.STRIDE_Y, d.TAPS_Y, 1) * d.TAPS_Z
    return fits and listed <= MOST_LISTED and d or nil
  end
  local input, count = dtypes.of[p.input], spread.groups * spread.inputs
  d.ELEMENTS, d.WORD = input.storage .. (count > 1 and count or ""), count * input.size == 2 and "ushort" or "uint"
  d.WORDS = d.WORD .. (count * input.size > 4 and count * input.size // 4 or "")
  return fits and (not is_strip or d.CHUNK_Y * d.CHUNK_X * d.INPUTS == depth and d.STRIDE_Y <= d.CHUNK_Y) and d or nil
end

--- What a work-group does.
---@param p lunacl.Problem
---@param tile lunacl.ChannelwiseTile
---@param d table<string, any> its macros
---@param cut lunacl.ChannelwiseCut
---@return lunacl.Work
local function work_of(p, tile, d, cut)
  local columns = (d.ITEM_X - 1) * math.min(d.STRIDE_X, d.CHUNK_X) + d.CHUNK_X
  local rows = (d.ITEM_Y - 1) * math.min(d.STRIDE_Y, d.CHUNK_Y) + d.CHUNK_Y
  local taps, pixels = d.CHUNK_X * d.CHUNK_Y * d.INPUTS, d.ITEM_X * d.ITEM_Y
  local turns = problem.extents(p).depth // taps
  if tile.kernel == "cpu" then
    local tiles = cut.band * count_tiles(p.axes[1], d.ITEM_X)
    local counts =
      { start = 1, listed = math.min(tiles / cut.band, 3) * turns * rows * columns, store = tiles * pixels }
    counts.load, counts.product = tiles * turns * rows * columns * d.INPUTS, tiles * turns * taps * pixels
    return { kind = "channelwise", counts = counts }
  end
  local words, loaded = d.LANES * dtypes.of[p.real].size // 4, d.LANE_GROUPS * d.INPUTS * dtypes.of[p.input].size / 4
  local work = { kind = "channelwise", registers = 32 + (pixels * (d.CARRY_EVERY > 0 and 2 or 1) + d.CHUNK_X) * words }
  local weights, held = turns * taps, rows * columns / 2
  if tile.kernel == "strips" then
    local later = (d.CHUNK_Y - 1) // d.STRIDE_Y
    rows, turns = d.STRIDE_Y, ceil_div(cut.height + later, d.AHEAD) * d.AHEAD
    work.kind, work.registers, held =
      "channel_strips", 40 + (taps + (later + 1) * pixels) * words, d.AHEAD * rows * columns
  end
  work.registers = work.registers + math.ceil(held * loaded)
  work.counts = { start = 1, turn = turns, load = turns * rows * columns, weight = weights * words }
  work.counts.word, work.counts.product = work.counts.load * loaded, turns * taps * pixels * d.LANES
  work.counts.store = cut.height * d.ITEM_X * d.LANES
  return work
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile lunacl.ChannelwiseTile
---@return lunacl.ProductVariant?
function channelwise.variant(info, p, tile)
  local d, is_cpu = defines_of(info, p, tile), tile.kernel == "cpu"
  local work = d and work_of(p, tile, d, cut_of(info, p, tile))
  if not d or not work or (work.registers or 0) > MOST_REGISTERS then
    return nil
  end
  local group = is_cpu and 1 or tuning.of(info).products.channelwise.group
  local files = { is_cpu and "matmul/vectors" or "matmul/lanes", "conv/narrow", "conv/channelwise" }
  files[#files + 1] = not is_cpu and "conv/channelwise_loads" or nil
  files[#files + 1] = "conv/channelwise_" .. tile.kernel
  local has_all = d.LANE_GROUPS > 1 or d.CHUNK_Y > 1 or d.AHEAD
  return {
    tiling = ("channelwise %dx%sx%d"):format(d.ITEM_X, d.AHEAD and "strip" .. d.AHEAD or d.ITEM_Y, d.LANES),
    name = (" for %dx%d taps of %dx%d inputs, stride %dx%d"):format(
      d.CHUNK_X,
      d.CHUNK_Y,
      d.LANE_GROUPS,
      d.INPUTS,
      d.STRIDE_X,
      d.STRIDE_Y
    ),
    files = files,
    kernels = { "conv_channelwise" },
    defines = d,
    trial = {
      axes = p.axes,
      channels_last = true,
      is_small = problem.extents(p).depth > 64 or is_cpu,
      counts = {
        groups = 2 * d.LANE_GROUPS + (is_cpu and 1 or 0),
        inputs = has_all and d.INPUTS or math.max(p.inputs.count, 2 * d.INPUTS),
        channels = d.LANES // d.LANE_GROUPS,
      },
    },
    group = group,
    groups = function(q)
      return ceil_div(cut_of(info, q, tile).items, group)
    end,
    workspace = function(q)
      return (pitch_of(q) * problem.extents(q).depth + q.groups.count * q.inputs.count) * dtypes.of[q.real].size
    end,
    add = function(plan, build, q, arrays)
      local across, down, layers, cut, pitch =
        q.axes[1], problem.axis(q, 2), problem.axis(q, 3), cut_of(info, q, tile), pitch_of(q)
      local w = narrow.repacked(plan, q, arrays.w, q.real, {
        { q.channels.count, q.channels.w },
        { q.groups.count, q.groups.w, pitch = pitch },
        { d.CHUNK_X, across.w },
        { q.inputs.count, q.inputs.w },
        { down.taps, down.w },
        { layers.taps, layers.w },
        { across.taps // d.CHUNK_X, d.CHUNK_X * across.w },
        zeroes = is_cpu and q.groups.count * q.inputs.count or 0,
      })
      local own = is_cpu and pitch * problem.extents(q).depth or d.AHEAD and cut.height or nil
      narrow.add(plan, build, q, arrays, w, cut.band, pitch, own)
    end,
    work = work,
  }
end

return channelwise
