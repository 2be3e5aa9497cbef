--- The variants of outer.cl, for a CPU. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local launch = require "lunacl.linalg.launch"
local packing = require "lunacl.linalg.packing"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"
local vector_defines = require("lunacl.linalg.panel").vector_defines
local with = require("lunacl.plan.nodes").with

local outer = {}

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return integer[][]
function outer.settings(info, p)
  local applies = not p.border and dtypes.of[p.real].family == "f" and info.type == "cpu" and info.vector_width > 1
  local tuned = tuning.of(info).products.outer
  return applies and (info.vector_width == 8 and tuned.tiles_in_16 or tuned.tiles_in_32) or {}
end

--- Fewer channels leave too many lanes empty.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
function outer.wants_channels_last(info, p)
  return #outer.settings(info, p) > 0 and p.channels.count > vector_defines(info, p).LANES // 2
end

--- The pixels and the panels of a work-item.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param rows integer
---@param panels integer
---@return integer block
---@return integer band
---@return integer groups
local function shares(info, p, rows, panels)
  local tuned, extents, units = tuning.of(info).products.outer, problem.extents(p), info.compute_units
  local tiles, sheets = ceil_div(extents.pixels, rows), extents.stacks * extents.phases
  local fitting = tuned.block_bytes // (p.inputs.count * dtypes.of[p.input].size)
  local blocks = ceil_div(tiles, math.min(math.max(fitting, tuned.least_pixels), tuned.most_pixels) // rows)
  local best
  for more = blocks, math.min(tiles, blocks + 2 * units), 1 do
    local block = ceil_div(tiles, more)
    for bands = 1, math.min(panels, 4 * units) do
      local band = ceil_div(panels, bands)
      local groups = sheets * ceil_div(tiles, block) * ceil_div(panels, band)
      -- A work-item waits for the weights of each panel, and for the inputs of each tile, as for so many tiles.
      local time = ceil_div(groups, units) * (block * band + 1.0 * band + 0.25 * block)
      best = best and best.time <= time and best or { block * rows, band, groups, time = time }
    end
  end
  return table.unpack(best)
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile integer[] rows and vectors
---@return lunacl.ProductVariant?
function outer.variant(info, p, tile)
  local tuned, defines, extents = tuning.of(info).products.outer, vector_defines(info, p), problem.extents(p)
  local rows, width, lanes, depth = tile[1], tile[2], defines.LANES, extents.depth
  local size, is_half = dtypes.of[p.real].size, dtypes.of[p.input].is_half
  local packed, vectors, panels = packing.size(p, lanes), packing.counts(p, lanes, width)
  if packed * size > (p.has_fixed_weights and info.max_allocation or tuned.workspace_bytes) then
    return nil
  end
  local chunks = ceil_div(depth, tuned.depths)
  defines.ROWS, defines.VECTORS, defines.MOST_PIXELS, defines.MOST_DEPTHS = rows, width, tuned.most_pixels, tuned.depths
  defines.X_SPACE, defines.SUM_SPACE, defines.HAS_OFFSETS = is_half and "private" or "global", "private", not is_half
  defines.CARRY_EVERY = problem.carry_every(p, ceil_div(depth, chunks) + chunks, 2)

  local block, band, groups = shares(info, p, rows, panels)
  local own = vectors / panels
  local tiles = block / rows
  if extents.pixels <= block then
    local left = extents.pixels % rows
    tiles = extents.pixels // rows + (3 * left > 2 * rows and 1 or ceil_div(left, 2) * 2 / rows * width / own)
  end
  local steps, stores = tiles * band * depth, math.min(block, extents.pixels) * band * vectors / panels
  local is_scattered = p.channels.y ~= 1 or p.channels.count < lanes
  return {
    tiling = ("outer %dx%dx%d"):format(rows, width, lanes),
    name = "",
    files = { "matmul/vectors", "matmul/packed", "matmul/outer_tile", "matmul/outer" },
    defines = defines,
    trial = {
      depth = (defines.CARRY_EVERY + 1) * tuned.depths,
      channels = (2 * width - 1) * lanes - 1,
      channels_last = true,
    },
    group = 1,
    groups = function()
      return groups
    end,
    workspace = function(q)
      return packing.size(q, lanes) * size // 1 | 0
    end,
    add = function(plan, build, q, arrays)
      local own_depth = problem.extents(q).depth
      local own_block, own_band, count = shares(info, q, rows, select(2, packing.counts(q, lanes, width)))
      local w = packing.add(plan, q, arrays.w, lanes, width)
      local fields = { parts = 1, part_depth = own_depth, band = own_band }
      local chunk = ceil_div(own_depth, ceil_div(own_depth, tuned.depths))
      local bands_first = problem.extents(q).pixels > q.channels.count and 1 or 0
      local add = launch.adder(
        plan,
        build,
        q,
        with(arrays, { w = w, bias = arrays.bias or arrays.x, extra = arrays.extra or arrays.x }),
        fields
      )
      add(1, count, 0, arrays.x, arrays.y, own_block, chunk, bands_first)
    end,
    work = {
      kind = "outer",
      counts = {
        tile = tiles * band * chunks,
        product = steps * rows * own,
        read = steps * (rows + own),
        far = p.inputs.x ~= 1 and p.inputs.count > 4 and steps or 0,
        stage = is_half and steps * rows / (p.inputs.x == 1 and lanes or 1) or 0,
        [is_scattered and "scatter" or "store"] = stores * (is_scattered and math.min(lanes, p.channels.count) or 1),
        [p.channels.w == 1 and "copy" or "pack"] = p.has_fixed_weights and 0 or packed / groups,
      },
    },
  }
end

return outer
