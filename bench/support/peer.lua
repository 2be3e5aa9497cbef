--- Times jobs in one of the Python scripts of bench/peers/.
local json = require "dkjson"
local system = require "lunacl.system"

local LONGEST_SECONDS = 3600

--- Seconds of each job; empty if the script does not run.
---@param python string
---@param script string
---@param jobs bench.Job[]
---@param ... string the script's arguments, after the file of jobs
---@return number[]
return function(python, script, jobs, ...)
  local plain, times = {}, {}
  for i, job in ipairs(jobs) do
    plain[i] = {}
    for _, name in ipairs { "operation", "x", "w", "options", "dtype", "precision" } do
      plain[i][name] = job[name]
    end
  end
  local path = os.tmpname()
  assert(io.open(path, "w")):write(json.encode(plain)):close()
  local output, _, code = system.run(LONGEST_SECONDS, python, "bench/peers/" .. script, path, ...)
  os.remove(path)
  for seconds in (output or ""):gmatch "seconds (%S+)" do
    times[#times + 1] = tonumber(seconds)
  end
  if code ~= 0 then
    io.stderr:write(("%s has failed: %s\n"):format(script, (output or ""):gsub("seconds %S+\n", ""):sub(-1000)))
  end
  return times
end
