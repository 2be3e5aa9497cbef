--- The variants of winograd.cl, for a CPU. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local launch = require "lunacl.linalg.launch"
local outer = require "lunacl.linalg.outer"
local packing = require "lunacl.linalg.packing"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"

local winograd = { wants_channels_last = outer.wants_channels_last }

--- As in winograd.cl.
local CHUNK, DIRECT_CHUNK = 64, 128

--- At least one vector, on any processor.
local LEAST_INPUTS = 16

--- With more rows of inputs than this, a tile that is summed directly would have too long a sum.
local MOST_CHUNKS = (problem.LONGEST_SUM - DIRECT_CHUNK) // 9

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return {tile: integer[], side: integer}[]
function winograd.settings(info, p)
  local tile, list = outer.tile(info, p), {}
  local applies = tile and not p.phased and p.real == "float32" and p.inputs.x == 1 and p.inputs.count >= LEAST_INPUTS
  applies = applies and p.precision ~= "direct"
  for a = 1, 2 do
    local axis = p.axes[a]
    -- In a narrower picture, some taps meet nothing but the padding, and must not add their errors.
    applies = applies and axis and axis.taps == 3 and axis.stride == 1 and axis.size > 2 * axis.dilation
  end
  applies = applies and problem.axis(p, 3).taps * ceil_div(p.inputs.count, DIRECT_CHUNK) <= MOST_CHUNKS
  for i, side in ipairs(applies and tuning.of(info).products.winograd.sides or {}) do
    list[i] = { tile = tile, side = side }
  end
  return list
end

--- So many vectors, or one more. Rows that lie an odd number apart fall into all the sets of a cache.
---@param vectors integer
---@return integer
local function odd(vectors)
  return vectors | 1
end

--- How the tiles are shared out, and the layout of each work-item's part of the workspace.
---@class lunacl.WinogradShares
---@field tiles integer
---@field block integer
---@field band integer
---@field tasks integer
---@field items integer
---@field row integer elements, as are the next two
---@field patch_step integer
---@field share integer
---@field product_step integer vectors

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param defines table<string, any>
---@return lunacl.WinogradShares
local function shares_of(info, p, defines)
  local tuned, extents, units = tuning.of(info).products.winograd, problem.extents(p), info.compute_units
  local side, lanes, width, tiles = defines.SIDE, defines.LANES, defines.VECTORS, p.images.count
  for a, axis in ipairs(p.axes) do
    tiles = tiles * (a == 3 and axis.outputs or ceil_div(axis.outputs, side * axis.dilation) * axis.dilation)
  end
  local area, row = (side + 2) * (side + 2), odd(ceil_div(extents.depth // 9, lanes))
  local fitting = tuned.block_bytes // (area * (row + width) * lanes * 4)
  local is_cached = packing.size(p, defines) * 4 / extents.stacks < tuned.cached_bytes
  local block, band, tasks = outer.share(info, defines.ROWS, {
    sheets = extents.stacks,
    pixels = tiles,
    most = math.min(math.max(fitting, tuned.least_tiles[is_cached and 1 or 2]), tuned.most_tiles),
    panels = select(2, packing.counts(p, defines)),
    waits = tuned.waits,
  })
  local patch_step, product_step, spare = odd(block * row), odd(block * width), side * side + defines.ROWS
  return {
    tiles = tiles,
    block = block,
    band = band,
    tasks = tasks,
    items = math.min(tasks, units * math.max(1, math.min(tasks // (tuned.tasks * units), tuned.items))),
    row = row * lanes,
    patch_step = patch_step * lanes,
    product_step = product_step,
    share = (area * (patch_step + product_step) + spare * (width + row)) * lanes,
  }
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param setting {tile: integer[], side: integer}
---@return lunacl.ProductVariant?
function winograd.variant(info, p, setting)
  local side, tile = setting.side, setting.tile
  local defines = outer.defines(info, p, tile, {
    SIDE = side,
    DOTS = false,
    MOST_TILES = tuning.of(info).products.winograd.most_tiles,
    X_SPACE = "global",
    SUM_SPACE = "global",
    HAS_OFFSETS = false,
    HAS_WORKSPACE = true,
    CARRY_EVERY = 0,
  })
  if not defines then
    return nil
  end
  local shares, vectors, panels = shares_of(info, p, defines), packing.counts(p, defines)
  local area, depth, band = (side + 2) ^ 2, problem.extents(p).depth // 9, shares.band
  local count, width = math.min(shares.block, shares.tiles), vectors / panels
  local tiles, products, reads = outer.steps(defines, count, width)
  local is_scattered = p.channels.y ~= 1 or p.channels.count < defines.LANES
  return {
    tiling = ("winograd %d %dx%dx%d"):format(side, tile[1], tile[2], defines.LANES),
    name = "",
    files = { "matmul/vectors", "matmul/packed", "matmul/outer_tile", "conv/winograd_points", "conv/winograd" },
    defines = defines,
    -- The first windows lie in the padding, so their tiles are summed directly.
    trial = {
      depth = CHUNK * (p.axes[3] and 27 or 9),
      channels = (tile[2] + 1) * defines.LANES - 1,
      channels_last = true,
      pad = 3,
    },
    grid = { side * p.axes[1].dilation, side * p.axes[2].dilation },
    group = 1,
    groups = function()
      return shares.tasks
    end,
    workspace = function(q)
      local own = shares_of(info, q, defines)
      return (math.floor(packing.size(q, defines)) + own.items * own.share) * 4
    end,
    add = function(plan, build, q, arrays)
      local own = shares_of(info, q, defines)
      local fields = { parts = 1, part_depth = problem.extents(q).depth, band = own.band }
      local add = launch.adder(plan, build, q, packing.add(plan, q, arrays, defines), fields)
      local workspace = plan:workspace("float32", own.items * own.share)
      local layout = { own.items, own.share, own.block, own.row, own.patch_step, own.product_step }
      add(1, own.items, 0, arrays.x, arrays.y, workspace, table.unpack(layout))
    end,
    work = {
      kind = "winograd",
      counts = {
        tile = area * band * tiles * ceil_div(depth, CHUNK),
        product = area * band * depth * products,
        read = area * band * depth * reads,
        weight = area * band * depth * width,
        load = area * count * ceil_div(depth, defines.LANES),
        apart = p.groups.count > 1 and side * side * count * ceil_div(depth, defines.LANES) or 0,
        store = area * count * band * width,
        scatter = is_scattered and side * side * count * band * width * math.min(defines.LANES, p.channels.count) or 0,
        pack = p.has_fixed_weights and 0 or packing.size(p, defines) / shares.tasks,
      },
    },
  }
end

return winograd
