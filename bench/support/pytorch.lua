--- Times jobs in PyTorch, on the same card or the same cores.
local peer = require "bench.support.peer"

--- Seconds of each job; empty without PyTorch, or on a card that is not NVIDIA's.
---@param device lunacl.Device
---@param jobs bench.Job[]
---@param settings "tuned"|"default"
---@return number[]
return function(device, jobs, settings)
  local place = device.type == "cpu" and "cpu" or device:info().nvidia_architecture and "cuda"
  return place and peer(os.getenv "PYTHON" or "python3", "layers.py", jobs, place, settings) or {}
end
