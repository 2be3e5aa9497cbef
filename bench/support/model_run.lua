--- Prints the seconds that one model takes in this process, which bench/models.lua starts afresh for it.
---
---   model_run.lua float32|tf32|float16 FOLDER NAME [INPUTS...]
---
--- "first" is from opening the device to the first answer. Each of the inputs named is then checked, and timed warm.
local agreement = require "spec.models.agreement"
local cl = require "lunacl"
local onnx = require "lunacl.onnx"
local timing = require "bench.support.timing"

local kind, name = arg[1], arg[3]
local folder = arg[2] .. "/" .. name
local OPTIONS = { float32 = {}, tf32 = { precision = "tf32" }, float16 = { dtype = "float16" } }

local start = cl.now()
local device, model = cl.device(), onnx.load(folder .. "/model.onnx", OPTIONS[kind])
model:run(cl.load(folder .. "/inputs.npz"))
device:finish()
print("first is " .. cl.now() - start)

for _, case in ipairs { table.unpack(arg, 4) } do
  local inputs = cl.load(("%s/%s.npz"):format(folder, case))
  local references = cl.load(("%s/%s.npz"):format(folder, (case:gsub("^in", "out"))))
  agreement.check(name, inputs, model:run(inputs), references, kind == "float32" and 1e-4 or 3e-2)
  collectgarbage()
  local function work()
    for _, output in pairs(model:run(inputs)) do
      output:free()
    end
  end
  -- As in bench/peers/timing.py.
  local calls = timing.per_call(device, 1, 1, work) > 0.005 and 1 or 20
  print(("%s is %g"):format(case, timing.per_call(device, 5, calls, work)))
end
