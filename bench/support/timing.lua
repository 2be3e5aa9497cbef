--- Wall-clock timing from Lua, with the device drained at both ends.
local cl = require "lunacl"

local timing = {}

---@param values number[]
---@return number
function timing.median(values)
  table.sort(values)
  return values[(#values + 1) // 2]
end

---@param values number[]
---@return number
function timing.geometric_mean(values)
  local sum = 0
  for _, value in ipairs(values) do
    sum = sum + math.log(value)
  end
  return math.exp(sum / #values)
end

--- Seconds a call: the median of `runs` runs of `calls` calls, after one call to warm up.
---@param device lunacl.Device
---@param runs integer
---@param calls integer
---@param work fun()
---@return number
function timing.per_call(device, runs, calls, work)
  work()
  local times = {}
  for run = 1, runs do
    device:finish()
    local start = cl.now()
    for _ = 1, calls do
      work()
    end
    device:finish()
    times[run] = (cl.now() - start) / calls
  end
  return timing.median(times)
end

--- Seconds a call, from runs of as many calls as take about 2 ms, but 2 to 20. bench/peers/layers.py does the same.
---@param device lunacl.Device
---@param runs integer
---@param work fun()
---@return number
function timing.briefly(device, runs, work)
  local calls = math.floor(0.002 / timing.per_call(device, 1, 1, work))
  return timing.per_call(device, runs, math.max(2, math.min(20, calls)), work)
end

--- Seconds a call of each of several workloads, which take turns so that a busy spell hits all alike.
---@param device lunacl.Device
---@param runs integer
---@param calls integer
---@param ... fun()
---@return number ...
function timing.in_turns(device, runs, calls, ...)
  local works, times = { ... }, {}
  for run = 1, runs do
    for i, work in ipairs(works) do
      times[i] = times[i] or {}
      times[i][run] = timing.per_call(device, 1, calls, work)
    end
  end
  for i = 1, #works do
    times[i] = timing.median(times[i])
  end
  return table.unpack(times)
end

return timing
