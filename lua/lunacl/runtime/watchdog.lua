--- How much work a launch may hold. Windows resets a card that is busy with one for 2 s, and Linux's drivers have
--- such limits too. Pure: no device is needed.
---
--- Work is counted in operations, each of which takes one lane one cycle, as a float32 multiply-add does.
local families = require "lunacl.runtime.tuning.families"

local watchdog = {}

--- What a launch should take at most. It may take 20 times as long before a card is reset.
watchdog.SECONDS = 0.1

--- So much work is safe on any card, with any kernel: it is a hundredth of a second on the smallest.
watchdog.SAFE_WORK = 2 ^ 28

--- Cards do 10 to 30 multiply-adds in the time that their memory takes for a byte.
local BYTE_WORK = 16

--- The share of a card's peak that a good kernel reaches.
local EFFICIENCY = 0.5

--- Some drivers report no clock, or that of an idle card.
local LEAST_MHZ = 500

--- A work-group has this share of a launch's time, so that a launch holds several rounds of them.
local GROUP_SHARE = 1 / 4

--- The cycles that a work-item waits for a load from memory.
local LOAD_CYCLES = 500

---@param operations number
---@param bytes number read or written. A load that uses little of its cache line counts as 64.
---@return number
function watchdog.work(operations, bytes)
  return operations + bytes * 1.0 * BYTE_WORK
end

--- Those of one launch, or infinity on a CPU, which has no watchdog.
---@param info lunacl.DeviceInfo
---@return number
local function cycles(info)
  return info.type == "cpu" and math.huge or math.max(info.clock_mhz, LEAST_MHZ) * 1e6 * watchdog.SECONDS
end

--- The most work of a launch that fills the device.
---@param info lunacl.DeviceInfo
---@return number
function watchdog.launch_work(info)
  return math.max(cycles(info) * EFFICIENCY * families.of(info).lanes * info.compute_units, watchdog.SAFE_WORK)
end

--- The work that one work-group can do in a cycle.
---@param family lunacl.CardFamily
---@return number
function watchdog.group_rate(family)
  return EFFICIENCY * family.lanes * family.units_per_group
end

--- The most work of one work-group, which no cut of a launch can shorten.
---@param info lunacl.DeviceInfo
---@return number
function watchdog.group_work(info)
  return cycles(info) * GROUP_SHARE * watchdog.group_rate(families.of(info))
end

--- The most turns of a work-item's loop, if each waits for memory.
---@param info lunacl.DeviceInfo
---@return number
function watchdog.item_steps(info)
  return cycles(info) * GROUP_SHARE / LOAD_CYCLES
end

return watchdog
