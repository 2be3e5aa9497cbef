--- Times jobs in PyTorch, on the same card or the same cores.
local json = require "dkjson"
local system = require "lunacl.system"

local LONGEST_SECONDS = 3600

--- Seconds of each job; empty without PyTorch, or on a card that is not NVIDIA's.
---@param device lunacl.Device
---@param jobs bench.Job[]
---@param settings "tuned"|"default"
---@return number[]
return function(device, jobs, settings)
  local place, plain, times = device.type == "cpu" and "cpu" or device:info().nvidia_architecture and "cuda", {}, {}
  for i, job in ipairs(jobs) do
    plain[i] = {}
    for _, name in ipairs { "operation", "x", "w", "options", "dtype", "precision" } do
      plain[i][name] = job[name]
    end
  end
  local path = os.tmpname()
  assert(io.open(path, "w")):write(json.encode(plain)):close()
  local python = os.getenv "PYTHON" or "python3"
  local output = place and system.run(LONGEST_SECONDS, python, "bench/peers/layers.py", path, place, settings)
  os.remove(path)
  for seconds in (output or ""):gmatch "seconds (%S+)" do
    times[#times + 1] = tonumber(seconds)
  end
  return times
end
