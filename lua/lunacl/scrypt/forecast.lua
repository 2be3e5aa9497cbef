--- Corrects an engine's estimates by the times that it has really taken. Pure.
---
--- Estimates are off by different factors for short and long jobs, so each power of two has its own.
--- It is the lower of the last two, since a job that met a compiler or a busy spell says little.

---@class lunacl.Forecast
---@field factors table<integer, number[]> by the estimate's power of two
local Forecast = {}
Forecast.__index = Forecast

--- A shorter job mostly measures the calls around it.
local SHORTEST_SECONDS = 0.002

---@param estimate number
---@return integer
local function class_of(estimate)
  return math.floor(math.log(math.max(estimate, SHORTEST_SECONDS), 2))
end

--- That of the nearest class that has one.
---@param class integer
---@return number
function Forecast:factor(class)
  local nearest
  for other in pairs(self.factors) do
    -- The quarter settles ties, whatever the order is.
    nearest = (not nearest or math.abs(other - class - 0.25) < math.abs(nearest - class - 0.25)) and other or nearest
  end
  return nearest and math.min(table.unpack(self.factors[nearest])) or 1
end

---@param estimate number
---@return number
function Forecast:seconds(estimate)
  return estimate * self:factor(class_of(estimate))
end

---@param estimate number
---@param seconds number
function Forecast:record(estimate, seconds)
  if estimate >= SHORTEST_SECONDS then
    local class = class_of(estimate)
    self.factors[class] = { seconds / estimate, self.factors[class] and self.factors[class][1] or self:factor(class) }
  end
end

---@return lunacl.Forecast
return function()
  return setmetatable({ factors = {} }, Forecast)
end
