--- Four networks under cl.compile, beside PyTorch: time, launches and memory.
---
---   lua5.4 bench/networks.lua [float32|tf32|float16 [PATTERN]]
local cl = require "lunacl"
local core = require "lunacl.core"
local networks = require "bench.support.networks"
local system = require "lunacl.system"
local tapes = require "lunacl.compile.tapes"
local timing = require "bench.support.timing"
local traced = require "lunacl.compile.traced"

local device, kind = cl.device(), arg[1] or "float32"
local on_cpu, dtype = device.type == "cpu", kind == "tf32" and "float32" or kind

--- A network, and the batch, height and width of its input. The largest come last.
local CASES = {
  { "mobilenet", 1, 224, 224 },
  { "resnet50", 1, 224, 224 },
  { "mobilenet", on_cpu and 8 or 64, 224, 224 },
  { "resnet50", on_cpu and 8 or 64, 224, 224 },
  on_cpu and { "upscaler", 1, 180, 320 } or { "upscaler", 1, 720, 1280 },
  on_cpu and { "unet", 1, 272, 480 } or { "unet", 1, 1080, 1920 },
}

---@param case table
---@return {eager: number?, best: number?, peak: number?} empty without PyTorch, or on a card that is not NVIDIA's
local function pytorch(case)
  local place, figures = on_cpu and "cpu" or device:info().nvidia_architecture and "cuda", {}
  local python, shape = os.getenv "PYTHON" or "python3", table.concat(case, ",", 2)
  local output = place and system.run(600, python, "-B", "bench/peers/networks.py", place, kind, case[1], shape)
  for name, value in (output or ""):gmatch "(%l+) is (%S+)" do
    figures[name] = tonumber(value)
  end
  return figures
end

---@param net function|lunacl.Compiled
---@param x lunacl.Buffer
---@return integer
local function launches_of(net, x)
  local count = 0
  for _, row in
    ipairs(device:profile(function()
      net(x):free()
    end, { quiet = true }))
  do
    count = count + (row.kind == "kernel" and row.calls or 0)
  end
  return count
end

--- What running the function on stand-ins costs for each operation, in bare launches.
---@param work function
---@param x lunacl.Buffer
---@return number
local function tracing_cost(work, x)
  local tracer, operations, y = traced()(), 0, device:empty("float32", 1000)
  local mark <close> = device:kernel "kernel void mark(global float *y) { y[get_global_id(0)] = 1; }"
  local function trace()
    core.trace(tracer, work, x)
    return (core.open_tape(tracer, true))
  end
  tapes.finish(tracer, core.trace(tracer, work, x))
  local step = trace()
  while step.previous do
    operations, step = operations + 1, step.previous
  end
  local tracing, bare = timing.in_turns(device, 31, 200, trace, function()
    mark(1000, y)
  end)
  return tracing / operations / bare
end

---@param format string
---@param value number?
---@param unit number
---@return string
local function cell(format, value, unit)
  return value and format:format(value / unit) or "-"
end

local LAYOUT = "%-26s %9s %9s %9s %9s %9s %9s %9s %9s"
print(("networks in %s on %s"):format(kind, device.name))
print(LAYOUT:format("", "ms", "plain", "PyTorch", "its best", "launches", "peak MiB", "PyTorch's", "tracing"))
for _, case in ipairs(CASES) do
  local name = ("%s %s"):format(case[1], table.concat(case, " x ", 2))
  if name:find(arg[2] or "") then
    device:reset() -- which forgets the peak
    local work = networks[case[1]](device, dtype, kind == "tf32" and kind or nil)
    local net, weights = cl.compile(work), device:memory().used
    local x = device:normal({ case[2], 3, case[3], case[4] }, { seed = 1, dtype = dtype })
    net(x):free()
    local y = net(x)
    local peak, expected = device:memory().peak - weights, work(x)
    local error = (y - expected):abs():max() / expected:abs():max()
    assert(error < (kind == "float32" and 1e-4 or 3e-2), "a wrong result")
    local calls = math.ceil(math.min(20, 0.01 / timing.per_call(device, 1, 1, function()
      net(x):free()
    end)))
    local own, plain = timing.in_turns(device, on_cpu and 5 or 21, calls, function()
      net(x):free()
    end, function()
      work(x):free()
    end)
    local launches, tracing = launches_of(net, x), tracing_cost(work, x)
    device:reset()
    local peer = pytorch(case)
    local times = { own, plain, peer.eager, peer.best }
    for i = 1, 4 do
      times[i] = cell("%.3f", times[i], 1e-3)
    end
    local peaks = { cell("%.1f", peak, 1 << 20), cell("%.1f", peer.peak, 1 << 20) }
    times[5], times[6], times[7], times[8] = launches, peaks[1], peaks[2], cell("%.2f", tracing, 1)
    print(LAYOUT:format(name, table.unpack(times)))
  end
end
