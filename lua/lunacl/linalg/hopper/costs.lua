--- Estimating the time of hopper.cl. Its units work side by side, so the slowest sets the pace.
--- Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local cost = require("lunacl.runtime.tuning.hopper").costs
local dtypes = require "lunacl.support.dtypes"
local tuning = require "lunacl.runtime.tuning"

---@param ... number
---@return number # a little over the largest, and more if another comes close
local function overlapped(...)
  local sum = 0
  for _, time in ipairs { ... } do
    sum = sum + time ^ 4
  end
  return sum ^ 0.25
end

---@param tile lunacl.HopperTile
---@param schedule lunacl.HopperSchedule
---@param busy number the share of the compute units that work
---@return number
local function step_time(tile, schedule, busy)
  local box, bytes, slots = schedule.box, schedule.bytes, schedule.slots
  local slices, columns = tile.spans * tile.slices * tile.pixels / 64, tile.channels * tile.planes
  local loaded = bytes.patches / box.patch_taps + (schedule.keeps_weights and 0 or bytes.weights)
  local rows = tile.spans * box.rows / box.patch_taps * math.max(schedule.axes[1].stride, 1) -- with those it skips
  return overlapped(
    slices * columns * cost.product,
    slices * (cost.fetch + columns * cost.column),
    cost.step + slices * (columns * cost.chain + (tile.planes - 1) * cost.split) / (tile.pixels > 64 and 2 or 1),
    loaded * math.max(cost.byte, cost.shared_byte * busy),
    rows * cost.row,
    schedule.keeps_weights and 0 or cost.latency / slots.weights,
    cost.latency / slots.patches / box.patch_taps
  )
end

--- Microseconds, as linalg/costs.lua gives them.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile lunacl.HopperTile
---@param schedule lunacl.HopperSchedule
---@param repacked integer bytes of weights that each call writes first
---@return number
return function(info, p, tile, schedule, repacked)
  local unit, size, resident =
    tuning.of(info).products, dtypes.of[p.input].size, math.min(schedule.groups, info.compute_units)
  local inputs, outputs = p.inputs.count * 1.0, p.channels.count * (p.has_residual and 2.0 or 1.0)
  for _, axis in ipairs(schedule.axes) do
    inputs, outputs = inputs * math.min(axis.size, axis.outputs * axis.taps), outputs * axis.outputs
  end
  local weights = schedule.steps * schedule.bytes.weights * p.channels.count / tile.channels
  local megabytes = ((inputs + outputs) * size + weights) / 1e6
  local memory = megabytes * cost.megabyte + math.max(0, megabytes - unit.cache_megabytes) * cost.spilt
  local results = tile.pixels * tile.channels * (cost.result + size * cost.result_byte)
  local each = cost.tile + results + schedule.steps * step_time(tile, schedule, resident / info.compute_units)
  local device = cost.start + results * cost.last + overlapped(ceil_div(schedule.tiles, resident) * each, memory)
  local host = unit.costs.common.call
  if repacked > 0 then
    device, host =
      device + cost.repack + repacked / 1e6 * cost.repacked_megabyte, host + unit.costs.common.second_launch
  end
  return (device ^ 6 + host ^ 6) ^ (1 / 6)
end
