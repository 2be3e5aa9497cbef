--- Times jobs in PyTorch at its best, on the same card.
local peer = require "bench.support.peer"

--- Seconds of each job that takes at least so many; empty without PyTorch, or on a device that is not NVIDIA's.
---@param device lunacl.Device
---@param jobs bench.Job[]
---@param least number
---@return table<integer, number>
return function(device, jobs, least)
  local python, times = os.getenv "PYTHON" or "python3", {}
  local all = device:info().nvidia_architecture and peer(python, "layers.py", jobs, tostring(least)) or {}
  for i, seconds in ipairs(all) do
    times[i] = seconds > 0 and seconds or nil
  end
  return times
end
