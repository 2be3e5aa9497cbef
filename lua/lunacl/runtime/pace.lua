--- Finding how much work a kernel does in a launch of watchdog.SECONDS, by timing launches that start small.
--- Work is in any unit that is in proportion to the time.
local watchdog = require "lunacl.runtime.watchdog"

---@class lunacl.Pace
---@field work number that a launch may hold
---@field most number that it may ever hold
---@field seconds number that a launch should take
---@field is_settled boolean whether `work` is near enough to the truth that nothing need wait for a time
---@field timed {event: lunacl.Event, work: number, is_least: boolean}? a launch whose time has not been read
local Pace = {}
Pace.__index = Pace

--- A short time says little of a long one, so a launch is at most so many times the last that was timed.
local MOST_GROWTH = 64

--- Where the least launch is long, most of the device may have been idle. Then launches may take so many times as
--- long as it did, and as watchdog.SECONDS.
local MOST_STRETCH = 3

--- The work that the next launch may hold. Until the pace has settled, this waits for the last.
---@param wait fun(event: lunacl.Event)?
---@return number
function Pace:allowed(wait)
  local timed = self.timed
  if timed and (not self.is_settled or timed.event:done()) then
    local event <close> = timed.event
    self.timed = nil
    if wait then
      wait(event)
    end
    local seconds = math.max(event:time(), 0)
    if timed.is_least then
      self.seconds = math.max(watchdog.SECONDS, MOST_STRETCH * math.min(seconds, watchdog.SECONDS))
    end
    self.work = math.min(timed.work * math.min(self.seconds / seconds, MOST_GROWTH), self.most)
    self.is_settled = self.work <= 2 * timed.work or self.work == self.most
  end
  return self.work
end

--- Launches about as much as is allowed, and times it unless another is being timed.
---@param work number
---@param is_least boolean whether it is one work-group
---@param kernel lunacl.Kernel
---@param ... any the work size and the arguments
function Pace:launch(work, is_least, kernel, ...)
  if self.timed then
    kernel(...)
  else
    self.timed = { event = kernel:start(...), work = work, is_least = is_least }
  end
end

---@param first number work that is safe on any device
---@param most number
---@return lunacl.Pace
return function(first, most)
  return setmetatable({ work = first, most = most, seconds = watchdog.SECONDS, is_settled = first >= most }, Pace)
end
