--- Reporting progress to a callback.
local check = require "lunacl.support.check"
local now = require("lunacl.core").now

---@class lunacl.PostProgress
---@field phase "scan"|"write"|"search"|"verify"
---@field done integer labels, with those that an earlier run wrote
---@field total integer? unknown while searching past the end
---@field rate number labels a second
---@field seconds_left number?

---@class lunacl.Meter
---@field callback fun(progress: lunacl.PostProgress)?
---@field phase string
---@field total integer?
---@field done integer
---@field added integer since the phase began
---@field began number
local Meter = {}
Meter.__index = Meter

---@param phase string
---@param total integer?
---@param done integer
function Meter:start(phase, total, done)
  self.phase, self.total, self.done, self.added, self.began = phase, total, done, 0, now()
end

---@param labels integer
function Meter:add(labels)
  self.done, self.added = self.done + labels, self.added + labels
  if self.callback then
    local rate = self.added / math.max(now() - self.began, 1e-9)
    local left = self.total and (self.total - self.done) / rate
    self.callback { phase = self.phase, done = self.done, total = self.total, rate = rate, seconds_left = left }
  end
end

---@param callback any
---@return lunacl.Meter
return function(callback)
  return setmetatable({ callback = check.optional(callback, "progress", "function") }, Meter)
end
