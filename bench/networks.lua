--- Four networks in Lua, plain and under cl.compile: time, launches, memory, and the cost of running the function.
--- bench/models.lua compares networks with other libraries.
---
---   lua5.4 bench/networks.lua [float32|tf32|float16 [PATTERN]]
local cl = require "lunacl"
local core = require "lunacl.core"
local networks = require "bench.support.networks"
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

print(("networks in %s on %s"):format(kind, device.name))
print(("%-26s %9s %9s %9s %9s %9s"):format("", "ms", "plain", "launches", "peak MiB", "tracing"))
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
    local figures = { own * 1e3, plain * 1e3, launches_of(net, x), peak / 2 ^ 20, tracing_cost(work, x) }
    print(("%-26s %9.3f %9.3f %9d %9.1f %9.2f"):format(name, table.unpack(figures)))
  end
end
