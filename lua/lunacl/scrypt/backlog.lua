--- The items of a job that no device has taken yet. Pure: no device is needed.
local backlog = {}

---@class lunacl.Backlog
---@field runs {first: integer, count: integer}[] in ascending order, with gaps between them
---@field horizon integer items from this one on are held back
local Backlog = {}
Backlog.__index = Backlog

---@param first integer
---@param count integer may be 0
---@return lunacl.Backlog
function backlog.new(first, count)
  local self = setmetatable({ runs = {}, horizon = math.maxinteger }, Backlog)
  self:put(first, count)
  return self
end

---@param first integer
---@param count integer
function Backlog:put(first, count)
  local runs, place = self.runs, #self.runs + 1
  while place > 1 and runs[place - 1].first > first do
    place = place - 1
  end
  if runs[place] and runs[place].first == first + count then
    count = count + table.remove(runs, place).count
  end
  local before = runs[place - 1]
  if before and before.first + before.count == first then
    before.count = before.count + count
  elseif count > 0 then
    table.insert(runs, place, { first = first, count = count })
  end
end

---@return lunacl.Backlog
function Backlog:copy()
  local copy = backlog.new(0, 0)
  for _, run in ipairs(self.runs) do
    copy:put(run.first, run.count)
  end
  return copy
end

--- Whether `take` would give nothing.
---@return boolean
function Backlog:is_empty()
  return self.runs[1] == nil or self.runs[1].first >= self.horizon
end

--- The lowest items, at most `most` of them, with no gap among them.
---@param most integer
---@return integer? first
---@return integer count
function Backlog:take(most)
  if self:is_empty() then
    return nil, 0
  end
  local run = self.runs[1]
  local first, count = run.first, math.min(most, run.count)
  run.first, run.count = first + count, run.count - count
  if run.count == 0 then
    table.remove(self.runs, 1)
  end
  return first, count
end

return backlog
