--- The variants of hopper.cl, for products with channels last on NVIDIA's Hopper.
local axes = require "lunacl.linalg.hopper.axes"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local epilogues = require "lunacl.linalg.hopper.epilogues"
local estimate = require "lunacl.linalg.hopper.costs"
local job_of = require "lunacl.linalg.hopper.job"
local schedules = require "lunacl.linalg.hopper.schedule"
local tensor = require "lunacl.linalg.tensor"
local tiles = require("lunacl.runtime.tuning.hopper").tiles
local view = require "lunacl.plan.view"
local weights = require "lunacl.linalg.hopper.weights"

local hopper = {}

local FILES = {
  "matmul/tensor_formats",
  "matmul/tensor_ptx",
  "matmul/tensor_split",
  "matmul/wgmma",
  "matmul/hopper_ptx",
  "matmul/hopper_job",
  "matmul/hopper_copies",
  "matmul/hopper_sums",
  "matmul/hopper_results",
  "matmul/hopper_weights",
  "matmul/hopper",
}

--- Up to CUDA 12.5 a map's strides were set in units of 16 bytes, so there the copies would overrun their arrays.
local FIRST_DRIVER = 570

--- The kernels that gather their pixels are slower wherever this one applies, which their estimates miss: those were
--- fitted to planes. They stand behind it, unless they split the depth.
local OUTDONE = { "^mma", "^wgmma", "^tiles" }

--- Each work-group has four maps for the copy engine.
local MAP_BYTES = 4 * 128

--- Past this the totals that are carried would be too many for one plain sum.
local MOST_STEPS = 64 * 64

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return string? format
---@return string class
local function format_of(info, p)
  local format, class = tensor.format(info, p)
  local is_able = info.nvidia_architecture == 9 and (tonumber((info.driver or ""):match "^%d+") or 0) >= FIRST_DRIVER
  return is_able and not p.border and p.input == p.output and format or nil, class
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
function hopper.wants_channels_last(info, p)
  return format_of(info, p) ~= nil and not p.phased and axes.is_aligned(p, p.inputs.count | p.channels.count)
end

--- The bytes of input channels that a step may have. Short steps are of use only if they leave out much that is past
--- the inputs. Long ones save a lone team the time of its barriers.
---@param row integer the bytes of all the input channels
---@param is_alone boolean
---@return integer[]
local function steps_for(row, is_alone)
  local list = { 128 }
  for _, bytes in ipairs { 32, 64 } do
    list[#list + 1] = ceil_div(row, bytes) <= 0.85 * 2 * ceil_div(row, 2 * bytes) and bytes or nil
  end
  for _, bytes in ipairs(is_alone and { 256, 512 } or {}) do
    list[#list + 1] = 2 * row > bytes and bytes or nil
  end
  return list
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return lunacl.HopperTile[]
function hopper.settings(info, p)
  local settings, format, class = {}, format_of(info, p)
  local list = format and axes.of(p)
  if not list then
    return settings
  end
  local row, planes = p.inputs.count * dtypes.of[p.input].size, class == "split" and 2 or 1
  local can_turn = class == "half" and not p.has_fixed_weights and weights.as_given(p, list, 2) ~= nil
  for _, tile in ipairs(tiles[class == "split" and "split" or "whole"]) do
    local channels, pixels = table.unpack(tile)
    for _, bytes in ipairs(steps_for(row, planes == 1 and pixels == 64)) do
      settings[#settings + 1] = {
        channels = channels,
        pixels = pixels,
        slices = math.min(bytes, 128) // 32,
        spans = ceil_div(bytes, 128),
        planes = planes,
        is_turned = can_turn and channels % 64 == 0,
      }
    end
  end
  return settings
end

--- The layout in which the kernel reads the weights, and their count if they must be repacked for that.
---@param p lunacl.Problem
---@param tile lunacl.HopperTile
---@param list lunacl.BoxAxis[]
---@return lunacl.WeightLayout?
---@return integer
local function weights_for(p, tile, list)
  local given = tile.planes == 1 and weights.as_given(p, list, tile.is_turned and 2 or 1) or nil
  if given or tile.is_turned then
    return given, 0
  end
  return weights.packed(p, list, tile.planes)
end

--- Whole steps hide the most latency. Large tiles have no registers for two of them, and no need.
---@param tile lunacl.HopperTile
---@return integer
local function burst_of(tile)
  local is_small = tile.channels <= 128 and tile.channels * tile.pixels < 128 * 256
  return (is_small or tile.planes > 1) and tile.slices or ceil_div(tile.slices, 2)
end

--- The work of a work-group. A slice for one pixel and channel takes about as long as two multiply-adds on a lane.
---@param tile lunacl.HopperTile
---@param schedule lunacl.HopperSchedule
---@return number
local function group_work(tile, schedule)
  local slices = ceil_div(schedule.tiles, schedule.groups)
    * (schedule.steps * tile.spans + 8.0)
    * tile.slices
    * tile.planes
  return 2 * slices * tile.pixels * math.max(tile.channels, 64)
end

---@param units integer
---@param tile lunacl.HopperTile
---@return lunacl.AddProduct
local function adder(units, tile)
  return function(plan, build, p, arrays)
    local schedule = assert(schedules.of(units, p, tile))
    local layout, repacked = weights_for(p, tile, schedule.axes)
    local groups, job = schedule.groups, job_of(p, tile, schedule, assert(layout), arrays)
    local staged = arrays.epilogue and arrays.epilogue.bound.views[build.variant.defines.STAGED]
    job.has_residual = job.has_residual or staged ~= nil
    local w = repacked > 0 and weights.add(plan, build, p, schedule.axes, arrays.w, tile.planes)
      or view.moved(arrays.w, p.w_start)
    plan:launch(
      build,
      { groups = groups, work = groups * group_work(tile, schedule), job = job },
      arrays.x,
      w,
      arrays.bias or w,
      staged and view.moved(staged, job.start) or arrays.extra or w,
      arrays.y,
      plan:workspace("uint8", groups * MAP_BYTES),
      table.unpack(arrays.epilogue and arrays.epilogue.bound.arguments or {})
    )
  end
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile lunacl.HopperTile
---@return lunacl.ProductVariant?
function hopper.variant(info, p, tile)
  local schedule, format, class = schedules.of(info.compute_units, p, tile), format_of(info, p)
  if not schedule or not format or schedule.steps * tile.spans > MOST_STEPS then
    return nil
  end
  local layout, repacked = weights_for(p, tile, schedule.axes)
  local bytes = 32 * tile.slices * tile.spans
  local size, teams = dtypes.of[p.input].size, tile.pixels > 64 and 2 or 1
  local carry = tensor.carry_every(p, class, class == "split" and schedule.steps or schedule.steps * bytes // 128)
  carry = class == "split" and carry or 2 * carry // tile.spans -- these steps are quicker, and count once
  local depth = bytes // size * math.max(carry + 1, 20 // tile.spans)
  return layout
    and {
      tiling = ("hopper %dx%d/%d"):format(tile.channels, tile.pixels, bytes),
      name = (" in %s%s"):format(class == "split" and "split floats" or class, tile.is_turned and ", turned" or ""),
      files = FILES,
      has_own_job = true,
      outdoes = OUTDONE,
      kernels = { p.operation .. "_hopper", p.operation .. "_hopper_weights" },
      defines = {
        FORMAT = format,
        ARCHITECTURE = 9,
        AXES = 4, -- so that one build serves every problem
        TEAMS = teams,
        BLOCKS = tile.pixels // 64 // teams,
        TILE_C = tile.channels,
        SLICES = tile.slices,
        SPANS = tile.spans,
        BURST = burst_of(tile),
        TURNS_W = tile.is_turned == true,
        PANEL_ROW = schedule.panel_row,
        CARRY_EVERY = carry,
        MOST_PANELS = schedules.MOST_PANELS,
        ROOM = schedules.ROOM,
      },
      trial = {
        channels_last = true,
        aligned = true,
        innermost_of_w = tile.is_turned and "channels" or nil,
        channels = tile.channels + 8,
        depth = depth,
        is_coarse = class == "tf32",
      },
      group = 128 * teams + 128,
      local_memory = tensor.HOPPER_LOCAL_MEMORY + 1024, -- the driver may count what the card keeps for itself
      has_large_group = true,
      work = { kind = "hopper_" .. class, counts = {} },
      group_work = group_work(tile, schedule),
      time = estimate(info, p, tile, schedule, p.has_fixed_weights and 0 or repacked * size),
      takes = epilogues.takes,
      epilogue_defines = epilogues.defines,
      add = adder(info.compute_units, tile),
      workspace = function()
        return schedule.groups * MAP_BYTES + repacked * size
      end,
    }
end

return hopper
