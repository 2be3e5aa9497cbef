--- Prints the seconds that one model takes in this process, which bench/models.lua starts afresh for it.
---
---   model_run.lua float32|tf32|float16 FOLDER/NAME check|time
---
--- "first" is from opening the device to the first answer. Each of the folder's inputs is then checked, or timed warm.
--- Each gets a model of its own, as it gets a graph of its own in PyTorch.
--- Otherwise the second would mostly keep the programs that were chosen for the first.
local agreement = require "spec.models.agreement"
local cl = require "lunacl"
local onnx = require "lunacl.onnx"
local system = require "lunacl.system"
local timing = require "bench.support.timing"

local kind, folder, task = table.unpack(arg)
local OPTIONS = { float32 = {}, tf32 = { precision = "tf32" }, float16 = { dtype = "float16" } }

local start = cl.now()
local device = cl.device()
for _, case in ipairs { "inputs", system.status(folder .. "/inputs2.npz") and "inputs2" or nil } do
  local model <close> = onnx.load(folder .. "/model.onnx", OPTIONS[kind])
  local inputs = cl.load(("%s/%s.npz"):format(folder, case))
  model:run(inputs)
  device:finish()
  if case == "inputs" then
    print("first is " .. cl.now() - start)
  end
  local function work()
    for _, output in pairs(model:run(inputs)) do
      output:free()
    end
  end
  if task == "check" then
    local references = cl.load(("%s/%s.npz"):format(folder, (case:gsub("^in", "out"))))
    agreement.check(folder:match "[^/]*$", inputs, model:run(inputs), references, kind == "float32" and 1e-4 or 3e-2)
  else -- as in bench/peers/timing.py
    local calls = timing.per_call(device, 1, 1, work) > 0.005 and 1 or 20
    print(("%s is %g"):format(case, timing.per_call(device, 5, calls, work)))
  end
end
