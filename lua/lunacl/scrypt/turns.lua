--- Callers that sleep take turns on a device. A job takes the memory that is free, so one that began
--- meanwhile would get little, and the queue runs in order anyway.
local core = require "lunacl.core"

--- If the holder has not woken during this many of another's sleeps, its coroutine was dropped.
local PATIENCE = 100

---@class lunacl.Turn
---@field device lunacl.Device
---@field wakings integer
---@field sleep fun(seconds: number) for the holder to use
local Turn = {}

---@type table<lunacl.Device, lunacl.Turn>
local holders = setmetatable({}, { __mode = "v" })

function Turn:__close()
  if holders[self.device] == self then
    holders[self.device] = nil
  end
end

---@param device lunacl.Device
---@return lunacl.Turn?
---@return integer? wakings
local function look(device)
  local holder = holders[device]
  return holder, holder and holder.wakings
end

--- Sleeps until the device is free, and holds it until the result is closed.
---@param device lunacl.Device
---@param sleep fun(seconds: number)
---@return lunacl.Turn
return function(device, sleep)
  local began, idle = core.now(), 0
  while holders[device] and idle < PATIENCE do
    local holder, wakings = look(device)
    sleep(core.pause(core.now() - began))
    local next_holder, next_wakings = look(device)
    idle = next_holder == holder and next_wakings == wakings and idle + 1 or 0
  end
  local turn = setmetatable({ device = device, wakings = 0 }, Turn)
  function turn.sleep(seconds)
    sleep(seconds)
    turn.wakings = turn.wakings + 1
  end
  holders[device] = turn
  return turn
end
