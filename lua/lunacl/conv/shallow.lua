--- The variants of shallow.cl, for NVIDIA's cards from Ampere on.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local families = require "lunacl.runtime.tuning.families"
local narrow = require "lunacl.conv.narrow"
local problem = require "lunacl.linalg.problem"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"

local shallow = {}

--- Registers of a work-item for its weights, and for where their taps lie in the patch.
local MOST_KEPT = 168

--- The kernel divides only numbers under this.
local MOST_PIXELS = 1 << 12

--- A warp's share of a layer, in the terms of the kernel's macros.
---@class lunacl.ShallowBlock
---@field eights integer
---@field steps integer
---@field units integer of a pixel
---@field is_grouped boolean

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return string? # tensor_formats.cl's name for it, if the card's tensor cores take the layer
local function format_of(info, p)
  local is_half = dtypes.of[p.input].is_half
  local has_cores = families.of(info).tf32 > 0 and (is_half or p.input == "float32" and p.precision == "tf32")
  local suits = has_cores and not (p.phased or p.border) and #p.axes <= 2
  return suits and (is_half and p.input:upper() or "TF32") or nil
end

--- The widest block that the counts of channels allow.
---@param p lunacl.Problem
---@return lunacl.ShallowBlock?
local function block_of(p)
  local inputs, channels, unit = p.inputs.count, p.channels.count, 8 // dtypes.of[p.input].size
  local is_grouped, taps = p.groups.count > 1, problem.extents(p).depth // inputs
  for eights = 4, 1, -1 do
    local width = 8 * eights
    local units = ceil_div(is_grouped and width or inputs, unit)
    local steps = ceil_div(taps * units, 4)
    local fits = is_grouped and channels == inputs and inputs % unit == 0 and width == math.max(inputs, 4 * unit)
      or not is_grouped and inputs <= narrow.FEW_INPUTS
    fits = fits and (not is_grouped or width % inputs == 0) and p.groups.count * channels % width == 0
    if fits and steps * (2 * eights + 1) <= MOST_KEPT then
      return { eights = eights, steps = steps, units = units, is_grouped = is_grouped }
    end
  end
  return nil
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
function shallow.wants_channels_last(info, p)
  return format_of(info, p) ~= nil and block_of(p) ~= nil
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function shallow.settings(info, p)
  local list, tuned = {}, tuning.of(info).products.shallow
  local block = format_of(info, p) and block_of(p)
  if block then
    local count = p.groups.count * p.channels.count // (8 * block.eights)
    local blocks = block.is_grouped and (count > 2 and block.units <= 6 and 4 or 2)
      or ceil_div(count, ceil_div(count, 4))
    list[1] = { block = block, blocks = blocks, teams = 4 // blocks, patch = tuned.patch_bytes // 8 }
    list[1].sides = block.is_grouped and 2 or 4 -- first layers leave room for few warps, which need more to do at once
  end
  return list
end

---@param axis lunacl.FilterAxis
---@param outputs integer
---@return integer
local function span_of(axis, outputs)
  return problem.span(outputs, axis.stride, axis.taps, axis.dilation)
end

--- How a launch shares the pixels out.
---@class lunacl.ShallowCut
---@field width integer of a tile, as is the next
---@field height integer
---@field pixels integer of its patch
---@field rounds integer of 16 pixels for each warp
---@field band integer
---@field groups integer

--- A tile's start takes as long as so many rounds, and so do these pixels of its patch for one.
local TILE_ROUNDS, ROUND_PIXELS = 1.5, 96

--- The equal tiles that take the least time, or nil if no patch fits.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param setting table
---@param room integer pixels of a patch
---@return lunacl.ShallowCut?
local function cut_of(info, p, setting, room)
  local across, down, tuned = p.axes[1], problem.axis(p, 2), tuning.of(info).products.shallow
  local slices = ceil_div(p.groups.count * p.channels.count, 8 * setting.block.eights * setting.blocks)
  local slots, best, least = tuned.groups_per_unit * info.compute_units, nil, math.huge
  for widest = 0, 11 do
    for tallest = 0, 6 do
      local columns = ceil_div(across.outputs, 1 << widest)
      local width = ceil_div(across.outputs, columns)
      local fitting = (room // span_of(across, width) - span_of(down, 1)) // down.stride + 1
      local rows = fitting > 0 and ceil_div(down.outputs, math.min(fitting, 1 << tallest))
      if rows then
        local height, tiles = ceil_div(down.outputs, rows), columns * rows * p.images.count
        local cut = { width = width, height = height, pixels = span_of(across, width) * span_of(down, height) }
        cut.rounds = ceil_div(width * height, 8 * setting.sides * setting.teams) * setting.sides // 2
        cut.band = math.max(1, math.min(tuned.most_tiles, tiles * slices // (2 * slots)))
        cut.groups = ceil_div(tiles, cut.band) * slices
        local time = math.max(tiles * slices, slots) * (TILE_ROUNDS + cut.rounds + cut.pixels / ROUND_PIXELS)
        if time < least then
          best, least = cut, time
        end
      end
    end
  end
  return best
end

--- Units from one pixel of the patch to the next. Half a warp reads four units of each of four pixels, and the banks
--- hold 16.
---@param setting table
---@param stride integer
---@return integer
local function pitch_of(setting, stride)
  if not setting.block.is_grouped then
    return setting.block.units
  end
  local units, apart = setting.blocks * setting.block.units, stride % 2 == 1 and 4 or 2
  return units + (apart - units) % (2 * apart)
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param setting table
---@return lunacl.ProductVariant?
function shallow.variant(info, p, setting)
  local block, unit, pitch = setting.block, 8 // dtypes.of[p.input].size, pitch_of(setting, p.axes[1].stride)
  local lanes, room =
    math.min(2 * (block.eights & -block.eights), 2 * unit), math.min(setting.patch // pitch, MOST_PIXELS - 1)
  local is_aligned = narrow.has_vectors(p, lanes)
    and (not block.is_grouped or (narrow.alignment(p, "x") or 0) >= 2 * unit)
  local cut = is_aligned and 8 * setting.patch <= info.local_memory and cut_of(info, p, setting, room)
  if not cut then
    return nil
  end
  local inputs, format, group = p.inputs.count, format_of(info, p), 32 * setting.blocks * setting.teams
  local filled, rounds = ceil_div(inputs, unit) * unit, cut.band * cut.rounds
  ---@param q lunacl.Problem
  local function own_cut(q)
    return q == p and cut or cut_of(info, q, setting, room) --[[@as lunacl.ShallowCut]]
  end
  return {
    tiling = ("shallow %dx%d/%d"):format(setting.blocks, 8 * block.eights, setting.patch),
    name = (" for %s%d inputs in %d steps"):format(block.is_grouped and "groups of " or "", inputs, block.steps),
    files = { "matmul/tensor_formats", "matmul/tensor_ptx", "matmul/lanes", "conv/narrow", "conv/shallow" },
    defines = {
      FORMAT = format,
      ARCHITECTURE = info.nvidia_architecture,
      LANES = lanes,
      INPUTS = inputs,
      GROUPED = block.is_grouped,
      EIGHTS = block.eights,
      BLOCKS = setting.blocks,
      STEPS = block.steps,
      PATCH = setting.patch,
      PITCH = pitch,
      SIDES = setting.sides,
      CARRY_EVERY = 0,
    },
    trial = {
      axes = p.axes,
      channels_last = true,
      is_coarse = format == "TF32",
      counts = {
        groups = block.is_grouped and 24 * block.eights // inputs or 1,
        inputs = inputs,
        channels = block.is_grouped and inputs or 24 * block.eights,
      },
    },
    group = group,
    groups = function(q)
      return own_cut(q).groups
    end,
    workspace = function(q)
      return problem.extents(q).depth // inputs * filled * q.groups.count * q.channels.count * 8 // unit
    end,
    add = function(plan, build, q, arrays)
      local across, down, own = q.axes[1], problem.axis(q, 2), own_cut(q)
      local w = narrow.repacked(plan, q, arrays.w, q.weight, {
        { inputs, q.inputs.w, pitch = filled },
        { q.channels.count, q.channels.w },
        { q.groups.count, q.groups.w },
        { across.taps, across.w },
        { down.taps, down.w },
      })
      local width, height = span_of(across, own.width), span_of(down, own.height)
      local sizes = { own.width, own.height, walk.reciprocal(own.width), width, height, walk.reciprocal(width) }
      sizes[#sizes + 1] = walk.reciprocal(across.taps)
      narrow.add(plan, build, q, arrays, w, own.band, table.unpack(sizes))
    end,
    work = {
      kind = "shallow",
      registers = 48 + block.steps * (2 * block.eights + 1) + 6 * block.eights,
      local_bytes = 8 * setting.patch,
      tensor = {
        unit = unit == 4 and "half" or "tf32",
        products = 16.0 * group * rounds * block.steps * block.eights * unit,
      },
      counts = {
        weight = block.steps * block.eights,
        tile = cut.band,
        fetch = cut.band * cut.pixels * (block.is_grouped and setting.blocks * block.units / 2 or inputs) / group,
        step = rounds * block.steps,
        product = rounds * block.steps * block.eights,
        store = rounds * block.eights,
      },
    },
  }
end

return shallow
