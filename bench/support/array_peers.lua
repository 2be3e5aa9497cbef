--- The seconds that PyTorch and CuPy take for some cases, in this run and on the same NVIDIA card.
local system = require "lunacl.system"

--- An operation of bench/peers/arrays.py, on random numbers.
---@class bench.ArrayCase
---@field [1] string its name
---@field [2] integer[] shape
---@field [3] integer[]? axes, from 1
---@field dtype lunacl.Dtype? "float32" by default
---@field calls integer? in a run

---@param device lunacl.Device
---@param cases bench.ArrayCase[]
---@return {torch: number?, cupy: number?}[] empty without those
return function(device, cases)
  local arguments, times = {}, {}
  for i, case in ipairs(cases) do
    local shape, axes = table.concat(case[2], ","), table.concat(case[3] or {}, ",")
    arguments[i] = table.concat({ case[1], case.dtype or "float32", shape, axes, case.calls or 40 }, ":")
  end
  local output = device:info().nvidia_architecture
    and system.run(500, "python3", "-B", "bench/peers/arrays.py", table.concat(arguments, " "))
  assert(not (output or ""):find "seconds" or select(2, output:gsub("seconds %S+ %S+\n", "")) == #cases, output)
  for torch, cupy in (output or ""):gmatch "seconds (%S+) (%S+)" do
    times[#times + 1] = { torch = tonumber(torch), cupy = tonumber(cupy) }
  end
  return times
end
