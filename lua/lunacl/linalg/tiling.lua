--- What the variants of tiles.cl and tensor.cl share: how they fetch, and how they split the depth.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local problem = require "lunacl.linalg.problem"

local tiling = {}

--- A mask has a bit for each tap of each axis, and one more.
local MOST_MASKED_TAPS = 31

--- tiling.cl's PIXELS, for a kernel that fetches single elements.
---@param p lunacl.Problem
---@return string
function tiling.pixels(p)
  if access.is_pointwise(p) then
    return "SINGLY"
  end
  local taps = 0
  for a = 1, #p.axes do
    taps = taps + problem.axis(p, a).taps
  end
  return taps <= MOST_MASKED_TAPS and "MASKED" or "BOUNDED"
end

--- tiling.cl's WEIGHTS.
---@param p lunacl.Problem
---@param lanes integer of a vector
---@return string
function tiling.weights(p, lanes)
  local run, aligned = access.run(p, "w", lanes)
  if aligned then
    return run == problem.extents(p).depth and "DENSE" or "IN_RUNS"
  end
  return p.channels.count > 1 and math.abs(p.channels.w) < access.shortest_step(p, "w") and "ACROSS" or "SINGLY"
end

local PARTS = { 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256 }

--- More sums than this in a workspace would be slower than few work-groups are.
local MOST_PARTIAL_SUMS = 1 << 24

--- The most parts that a workspace has room for; 1 needs none.
---@param p lunacl.Problem
---@return integer
function tiling.most_parts(p)
  local extents = problem.extents(p)
  local outputs = extents.stacks * 1.0 * extents.phases * extents.channels * (extents.pixels + 3)
  return math.max(1, math.floor(MOST_PARTIAL_SUMS / outputs))
end

--- The numbers of parts that are worth weighing: 1, and those that the device has room for.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param groups integer with one part
---@param steps integer of the whole depth
---@return integer[]
function tiling.parts(info, p, groups, steps)
  local most, list = tiling.most_parts(p), { 1 }
  for _, wanted in ipairs(groups < 2 * info.compute_units and PARTS or {}) do
    local parts = ceil_div(steps, ceil_div(steps, wanted))
    local is_useful = parts > list[#list] and 2 * parts <= steps and groups * parts <= 6 * info.compute_units
    list[#list + 1] = is_useful and parts <= most and parts or nil
  end
  return list
end

---@param p lunacl.Problem
---@param pixels integer of a tile, as is the next
---@param channels integer
---@return integer
function tiling.tiles(p, pixels, channels)
  local extents = problem.extents(p)
  return extents.stacks * extents.phases * ceil_div(extents.pixels, pixels) * ceil_div(extents.channels, channels)
end

--- So many tiles of channels side by side make about a square of the tiles that run together.
local WIDEST_BAND = 16

--- The parts of a variant that follow from its tile.
---@param p lunacl.Problem
---@param tile {pixels: integer, channels: integer, step: integer, parts: integer}
---@param pixels string
---@param weights string
---@param run integer? tiling.cl's INPUT_RUN
---@return lunacl.ProductVariant variant to be completed
---@return integer steps of one part
function tiling.variant(p, tile, pixels, weights, run)
  local steps = ceil_div(ceil_div(problem.extents(p).depth, tile.step), tile.parts)
  local is_deep, is_turned = pixels == "DENSE" or (run or 1) > 1, p.channels.y == 1 and access.shortest_step(p, "y") > 4
  -- Neighbouring work-items fetch neighbouring pixels, which is slow where those lie far apart.
  local is_scattered = access.shortest_step(p, "x") > 8 and not is_deep
  local fetched = steps * tile.pixels / 64
  local name = (" with pixels %s%s and weights %s"):format(pixels, (run or 1) > 1 and " by " .. run or "", weights)
  local is_in_fours = tile.parts > 1 or access.is_in_fours(p) or is_turned and access.has_channels_in_fours(p)
  return {
    name = name:lower():gsub("_", " ") .. (is_turned and " to channels last" or ""),
    defines = {
      TILE_P = tile.pixels,
      TILE_C = tile.channels,
      STEP = tile.step,
      PIXELS = pixels,
      WEIGHTS = weights,
      INPUT_RUN = run or 1,
      TURNED = is_turned,
    },
    trial = {
      pointwise = pixels ~= "MASKED" and pixels ~= "BOUNDED",
      is_turned = is_deep,
      turns_results = is_turned,
      innermost_of_w = weights == "ALONG" and "channels" or weights == "IN_RUNS" and (run or 1) > 1 and "inputs" or nil,
      aligned = pixels == "IN_RUNS" or is_deep or weights == "DENSE" or weights == "IN_RUNS",
      channels = tile.channels + (is_turned and 4 or 3),
      counts = weights == "ALONG" and { channels = tile.channels + 4 } or nil,
    },
    suits_channels_last = is_turned,
    parts = tile.parts,
    step = tile.step,
    groups = function(q, parts)
      return tiling.tiles(q, tile.pixels, tile.channels) * parts
    end,
    band = function(q)
      local count = ceil_div(q.channels.count, tile.channels)
      for band = math.min(count, WIDEST_BAND), WIDEST_BAND // 4, -1 do
        if count % band == 0 then
          return band
        end
      end
      return count
    end,
    work = {
      counts = {
        start = 1,
        step = steps,
        product = steps * tile.pixels * tile.channels / 8192,
        ["pixels_" .. pixels:lower()] = fetched,
        scattered = is_scattered and fetched or 0,
        strided = not is_deep and not is_scattered and not p.phased and p.axes[1].stride * p.axes[1].x > 1 and fetched
          or 0,
        ["weights_" .. weights:lower()] = steps * math.min(tile.channels, p.channels.count) / 64,
        [is_in_fours and "store_fours" or "store_singly"] = tile.pixels
          * math.min(tile.channels, p.channels.count)
          / 8192,
      },
    },
  },
    steps
end

return tiling
