--- The network of examples/classify.lua beside eager PyTorch. An argument names its weights.
local cl = require "lunacl"
local system = require "lunacl.system"
local timing = require "bench.support.timing"

local WEIGHTS = arg[1] or "build/weights"

local device = cl.device()
local on_cpu = device.type == "cpu"

--- Small batches are bound by the host, whose speed swings, so the cases take turns over several seconds.
local RUNS, CALLS = on_cpu and 7 or 41, on_cpu and 2 or 20

--- A batch and a precision.
local CASES = on_cpu and { { 1, "float32" }, { 8, "float32" } }
  or { { 1, "float32" }, { 1, "tf32" }, { 8, "float32" }, { 8, "tf32" }, { 32, "float32" }, { 32, "tf32" } }

---@param settings "default"|"tuned"
---@return number[] seconds empty without PyTorch and torchvision, or on a card that is not NVIDIA's
local function pytorch(settings)
  local place, times = on_cpu and "cpu" or device:info().nvidia_architecture and "cuda", {}
  local words = { place, settings, tostring(RUNS), tostring(CALLS) }
  for i, case in ipairs(CASES) do
    words[4 + i] = table.concat(case, ":")
  end
  local python = os.getenv "PYTHON" or "python3"
  local output = place and system.run(600, python, "-B", "bench/peers/network.py", table.unpack(words))
  for seconds in (output or ""):gmatch "seconds (%S+)" do
    times[#times + 1] = tonumber(seconds)
  end
  return times
end

local settings = setmetatable({ arg = { "docs/julia.png", WEIGHTS }, print = function() end }, { __index = _G })
local resnet18, logits = assert(loadfile("examples/classify.lua", "t", settings))()
assert(logits:argmax() == 108, "a wrong result") -- spec/pytorch/ compares all the logits

local works = {}
for i, case in ipairs(CASES) do
  local x = device:normal({ case[1], 3, 224, 224 }, { seed = 1 })
  works[i] = function()
    settings.arg[3] = case[2]
    return resnet18(x)
  end
  settings.arg[3] = nil
  local alone = resnet18(x:slice(-1))
  assert((works[i]()[-1] - alone[1]):abs():max() < (case[2] == "tf32" and 5e-2 or 1e-3), "a wrong result")
end

local own = { timing.in_turns(device, RUNS, CALLS, table.unpack(works)) }
local default, tuned = pytorch "default", pytorch "tuned"
local LAYOUT = "%-20s %10s %10s %7s %10s %7s"
print("ResNet-18 on " .. device.name)
print(LAYOUT:format("batch", "lunacl ms", "PyTorch", "ratio", "tuned", "ratio"))
for i, case in ipairs(CASES) do
  local cells = {}
  for _, peer in ipairs { default, tuned } do
    cells[#cells + 1] = peer[i] and ("%.3f"):format(peer[i] * 1e3) or "-"
    cells[#cells + 1] = peer[i] and ("%.2f"):format(peer[i] / own[i]) or "-"
  end
  print(LAYOUT:format(table.concat(case, " "), ("%.3f"):format(own[i] * 1e3), table.unpack(cells)))
end
