--- The variants of tensor.cl, for NVIDIA's cards from Ampere on.
local access = require "lunacl.linalg.access"
local ceil_div = require("lunacl.support.shapes").ceil_div
local families = require "lunacl.runtime.tuning.families"
local problem = require "lunacl.linalg.problem"
local tiling = require "lunacl.linalg.tiling"
local tuning = require "lunacl.runtime.tuning"

local tensor = {}

--- Hopper reports 48 KiB, and runs kernels with up to this much. No specification promises it.
tensor.HOPPER_LOCAL_MEMORY = 227 * 1024

--- More steps of copies in flight were no faster, and leave room for fewer work-groups.
local AHEAD = 2

--- A product of split floats takes as long as so many in TF32.
local SPLIT_PRODUCTS = 2

local HALF_FORMATS = { float16 = "FLOAT16", bfloat16 = "BFLOAT16" }

--- Long filters on one signal, as in a spectrogram, give sums that nearly cancel, whose logarithm a model then takes.
--- Those need the last bits of each product, which split floats lack.
local LONG_FILTER = 128

---@param p lunacl.Problem
---@return boolean
local function is_filter_bank(p)
  return p.operation == "conv" and p.inputs.count == 1 and problem.extents(p).depth >= LONG_FILTER
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return string? format tensor.cl's FORMAT, if the tensor cores gain on the problem
---@return "split"|"tf32"|"half" class
---@return integer step
function tensor.format(info, p)
  local class = HALF_FORMATS[p.input] and "half" or p.precision == "tf32" and "tf32" or "split"
  local format = HALF_FORMATS[p.input] or p.input == "float32" and not p.border and class:upper()
  local gains = families.of(info).tf32 >= (class == "split" and SPLIT_PRODUCTS or 1)
  return gains and not (class == "split" and is_filter_bank(p)) and format or nil, class, class == "half" and 64 or 32
end

--- A kernel's CARRY_EVERY. The split leaves half of the error bound to the additions; other formats are far coarser.
---@param p lunacl.Problem
---@param class string
---@param steps integer
---@return integer
function tensor.carry_every(p, class, steps)
  return problem.carry_every(p, class == "split" and 2 * steps or class == "tf32" and steps or 16 * steps, 64)
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function tensor.settings(info, p)
  local list, format, class, step = {}, tensor.format(info, p)
  for _, engine in ipairs(format and { "mma", info.nvidia_architecture == 9 and "wgmma" or nil } or {}) do
    for _, tile in ipairs(tuning.of(info).products[engine][class]) do
      local channels, pixels, group = table.unpack(tile)
      local groups, steps = tiling.tiles(p, pixels, channels), ceil_div(problem.extents(p).depth, step)
      for _, parts in ipairs(tiling.parts(info, p, groups, steps)) do
        list[#list + 1] =
          { engine = engine, pixels = pixels, channels = channels, group = group, step = step, parts = parts }
      end
    end
  end
  return list
end

--- tiling.cl's PIXELS, if they can be copied in vectors, and tensor.cl's LANES.
---@param p lunacl.Problem
---@param per_chunk integer elements in 16 bytes
---@return string?
---@return integer?
local function copied_pixels(p, per_chunk)
  for lanes = per_chunk, access.is_pointwise(p) and 4 or math.huge, -4 do
    if select(2, access.run(p, "x", lanes)) then
      return "IN_RUNS", lanes
    end
  end
  return access.is_pointwise(p) and access.has_dense_inputs(p, per_chunk) and "DENSE" or nil
end

--- What a work-group needs, as tensor.cl lays it out.
---@param tile table
---@param class string
---@param copies_pixels boolean
---@param copies_weights boolean
---@return integer bytes of local memory
---@return integer registers of a work-item, roughly
local function needs_of(tile, class, copies_pixels, copies_weights)
  local blocks, products = 2 * tile.pixels // tile.group, class == "split" and 2 or 1
  local slots = (tile.group > 128 and 2 or 1) + (copies_weights and AHEAD or 1)
  local rows = slots * products * tile.channels + (copies_pixels and (AHEAD + 1) * (tile.pixels + 8) or 0)
  local sums = blocks * tile.channels // 2 * (tile.engine == "wgmma" and products or 1)
  local operands = 16 * blocks * (products + (copies_pixels and 0 or class == "half" and 2 or 1))
  return math.max(128 * rows, 4 * tile.channels * (tile.pixels + 4)) + (copies_pixels and 0 or 40 * tile.group),
    sums + operands + (copies_weights and 0 or 32 * tile.channels // tile.group) + 38 + 4 * blocks
end

--- Past this the compiler spills too many.
local MOST_REGISTERS = 272

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile table
---@return lunacl.ProductVariant?
function tensor.variant(info, p, tile)
  local format, class = tensor.format(info, p)
  local allowed = tile.engine == "wgmma" and tensor.HOPPER_LOCAL_MEMORY or info.local_memory
  local weights, pixels, lanes = tiling.weights(p, tile.step // 8), copied_pixels(p, tile.step // 8)
  local copies_weights = weights == "DENSE" and class ~= "split"
  if not pixels or needs_of(tile, class, true, copies_weights) > allowed - 1024 then
    pixels, lanes = tiling.pixels(p), nil
  end
  local local_bytes, registers = needs_of(tile, class, pixels == "IN_RUNS" or pixels == "DENSE", copies_weights)
  if local_bytes > allowed - 1024 or registers > MOST_REGISTERS then
    return nil
  end

  local variant, steps = tiling.variant(p, tile, pixels, weights)
  local carry = tensor.carry_every(p, class, steps)
  variant.tiling = ("%s %dx%d/%d"):format(tile.engine, tile.channels, tile.pixels, tile.group)
  variant.name = (" in %s%s"):format(
    class == "split" and "split floats" or class,
    variant.name .. (lanes == 8 and " of 8" or "")
  )
  variant.files = {
    "matmul/parts",
    "matmul/tiling",
    "matmul/tensor_formats",
    "matmul/tensor_ptx",
    "matmul/tensor_" .. tile.engine,
    "matmul/tensor_split",
    "matmul/tensor",
  }
  variant.group, variant.local_memory = tile.group, allowed
  variant.suits_channels_last = variant.suits_channels_last and pixels == "DENSE"
  local defines = variant.defines
  if tile.engine == "wgmma" then
    table.insert(variant.files, #variant.files - 2, "matmul/wgmma")
    defines.TURNS_W = false
  end
  defines.FORMAT, defines.BLOCKS, defines.CARRY_EVERY = format, 2 * tile.pixels // tile.group, carry
  defines.AHEAD, defines.LANES, defines.ARCHITECTURE = AHEAD, lanes or 4, info.nvidia_architecture
  variant.trial.depth = tile.step * math.max(carry + 1, 2 * tile.group // tile.step + AHEAD + 2)
  variant.trial.is_coarse = class == "tf32"
  variant.work.kind, variant.work.registers, variant.work.local_bytes =
    tile.engine .. "_" .. class, registers, local_bytes
  variant.work.tensor = {
    unit = class == "half" and "half" or "tf32",
    products = 1.0 * steps * tile.step * tile.pixels * tile.channels * (class == "split" and SPLIT_PRODUCTS or 1),
  }
  variant.work.counts.narrow = class == "half" and lanes == 4 and steps * tile.pixels / 64 or 0
  variant.work.counts.warps = tile.group / 128
  variant.work.counts.turns = tile.group > 128 and steps or 0
  variant.work.counts.spills = steps * math.max(0, registers - 240) / 16
  return variant
end

return tensor
