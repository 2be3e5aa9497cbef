--- Times jobs in PyTorch at its best, on the same card.
local peer = require "bench.support.peer"

--- Seconds of each job that takes at least so many; empty without PyTorch, or on a device that is not NVIDIA's.
---@param device lunacl.Device
---@param jobs bench.Job[]
---@param least number
---@param seconds number? after which it starts no more jobs
---@return table<integer, number>
return function(device, jobs, least, seconds)
  local python, times = os.getenv "PYTHON" or "python3", {}
  local all = device:info().nvidia_architecture
    and peer(python, "layers.py", jobs, tostring(least), tostring(seconds or 1e6))
  for i, own in ipairs(all or {}) do
    times[i] = own > 0 and own or nil
  end
  return times
end
