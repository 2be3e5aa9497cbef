--- conv.conv2d on the listed shapes, beside CLBlast, float32 cuDNN and the floor that the device's ceilings set.
local ceilings = require "bench.support.ceilings"
local cl = require "lunacl"
local jobs = require("bench.support.jobs").listed()
local new_case = require "bench.support.conv_case"
local pytorch = require "bench.support.pytorch"
local shapes = require "bench.support.conv_shapes"
local timing = require "bench.support.timing"

local clblast = require "bench.clblast"
local device = cl.device()
local on_cpu = device.type == "cpu"

---@param shape bench.ConvShape
---@return integer[]
local function numbers_of(shape)
  return { shape.x[1], shape.x[2], shape.x[3], shape.w[1], shape.w[3], shape.stride, shape.padding, shape.groups }
end

---@param case bench.Case
---@param runs integer
---@param calls integer
---@param work fun()
---@return number seconds
---@return number error
local function measure(case, runs, calls, work)
  local relative = case:error_of(work)
  assert(relative < 1e-5, "a wrong result")
  return timing.per_call(device, runs, calls, work), relative
end

local function cell(format, value)
  return value and format:format(value) or "-"
end

local cudnn = pytorch(device, jobs, 0)
local bandwidth, peak = ceilings.copy(device), ceilings.multiply_add(device)
local LAYOUT = "%-17s %9s %9s %9s %9s %8s %9s %8s %8s"
print(("conv2d on %s: copy %.0f GB/s, multiply-add %.0f GFLOP/s"):format(device.name, bandwidth / 1e9, peak / 1e9))
print(LAYOUT:format("shape", "lunacl ms", "cuDNN", "CLBlast", "floor", "x cuDNN", "x CLBlast", "of peak", "error"))

local all, cnn, cnn_clblast, cnn_peak = {}, {}, {}, {}
for i, shape in ipairs(shapes) do
  shape.x[1] = on_cpu and math.min(shape.x[1], 2) or shape.x[1]
  local case <close> = new_case(device, jobs[i])
  local ours, relative = measure(case, 5, on_cpu and 3 or 20, case.work)
  -- On a CPU, CLBlast takes minutes over the large filters.
  local theirs = shape.groups == 1
    and not (on_cpu and shape.group == "image")
    and measure(case, on_cpu and 1 or 3, on_cpu and 1 or 5, function()
      clblast(device, case.a, case.b, case.y, table.unpack(numbers_of(shape)))
    end)
  local ratio, share = cudnn[i] and cudnn[i] / ours, case.flops / ours / peak
  print(
    LAYOUT:format(
      shape.name,
      cell("%.4f", ours * 1e3),
      cell("%.4f", cudnn[i] and cudnn[i] * 1e3),
      cell("%.4f", theirs and theirs * 1e3),
      cell("%.4f", math.max(case.flops / peak, (case.a.bytes + case.b.bytes + case.y.bytes) / bandwidth) * 1e3),
      cell("%.2f", ratio),
      cell("%.1f", theirs and theirs / ours),
      cell("%.0f%%", 100 * share),
      cell("%.0e", relative)
    )
  )
  all[#all + 1] = ratio
  if shape.group == "cnn" then
    cnn[#cnn + 1], cnn_clblast[#cnn_clblast + 1], cnn_peak[#cnn_peak + 1] = ratio, theirs / ours, share
  end
end

local mean = timing.geometric_mean
print(
  ("geometric means of the cnn group: %.1f x CLBlast, %.0f%% of the peak"):format(
    mean(cnn_clblast),
    100 * mean(cnn_peak)
  )
)
if #all > 0 then
  print(
    ("against cuDNN: all %.2f x, cnn %.2f x, worst %.2f x"):format(mean(all), mean(cnn), math.min(table.unpack(all)))
  )
end
