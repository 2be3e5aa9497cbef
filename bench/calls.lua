--- What a call costs beside its kernel: small operations, results that are dropped, and fusion.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local peers_of = require "bench.support.array_peers"
local timing = require "bench.support.timing"

local device = cl.device()
local on_cpu = device.type == "cpu"
print("calls on " .. device.name)

local one = cl.fuse(function(x, y)
  return x + y
end)
local five = cl.fuse(function(x, y)
  return ((x * 2 + 1) * y - 3):abs()
end)

do
  local CALLS = 10000
  local peer = peers_of(device, { { "add", { 1000 }, calls = CALLS } })[1]
  local add = device:kernel [[
    kernel void add(global float *sum, global const float *x, global const float *y) {
      sum[get_global_id(0)] = x[get_global_id(0)] + y[get_global_id(0)];
    }]]
  local a, sum = device:arange(1000), device:empty("float32", 1000)
  add(1000, sum, a, a)
  assert((a + a):read() == sum:read() and sum[1000] == 1998)
  assert(five(a, a)[1000] == 1999 * 999 - 3)
  local ours, fused, bare = timing.in_turns(device, 31, CALLS, function()
    local _ = a + a
  end, function()
    five(a, a)
  end, function()
    add(1000, sum, a, a)
  end)
  print(("a + a on 1,000 elements, dropped: %.2f us, %.2f x a bare launch"):format(ours * 1e6, ours / bare))
  if peer then
    print(("  PyTorch %.2f us, CuPy %.2f us"):format(peer.torch * 1e6, peer.cupy * 1e6))
  end
  print(("five fused operators on as many, dropped: %.2f us, %.2f x a bare launch"):format(fused * 1e6, fused / bare))
end

do
  local x = device:arange(1000)
  -- Each has a method, the last element of its result, and its arguments.
  for _, case in ipairs {
    { "cumsum", 499500 },
    { "take", 2, device:array({ 9, 3 }, "int32") },
    { "histogram", 250, 4, { low = 0, high = 1000 } },
    { "get", 499, x:lt(500) },
  } do
    local function call()
      return x[case[1]](x, table.unpack(case, 3))
    end
    assert(call()[-1] == case[2])
    local name = case[1] == "get" and "x[mask]" or case[1]
    print(("%s on 1,000 elements: %.1f us"):format(name, timing.per_call(device, 9, 500, call) * 1e6))
  end
end

--- Enough calls for a run to take some tens of milliseconds, and to pass through many collections.
---@param bytes integer
---@return integer
local function calls_for(bytes)
  return math.max(on_cpu and 4 or 20, math.min(4000, (on_cpu and 1 << 28 or 1 << 35) // bytes))
end

print(("%10s %12s %18s %22s"):format("elements", "x + y, us", "dropped, x out's", "five fused, x one's"))
for power = 4, on_cpu and 26 or 28, 2 do
  local x <close> = device:random(1 << power, { seed = 1 })
  local y <close> = device:random(1 << power, { seed = 2 })
  local options = { out = device:empty("float32", #x) }
  assert(one(x, y, options):eq(x + y):all() and five(x, y):eq(((x * 2 + 1) * y - 3):abs()):all())
  local dropped, kept, fused = timing.in_turns(device, 9, calls_for(x.bytes), function()
    local _ = x + y
  end, function()
    one(x, y, options)
  end, function()
    five(x, y)
  end)
  print(("%10d %12.1f %18.2f %22.2f"):format(#x, dropped * 1e6, dropped / kept, fused / dropped))
  options.out:free()
  device:collect()
  device:trim()
end

for _, side in ipairs { 16, 64, 256, 1024 } do
  local x, w = device:random({ 1, 16, side, side }, { seed = 1 }), device:random({ 16, 1, 3, 3 }, { seed = 2 })
  local plain = { padding = 1, groups = 16 }
  local with_out = { padding = 1, groups = 16, out = device:empty("float32", x.shape) }
  assert(conv.conv2d(x, w, with_out):eq(conv.conv2d(x, w, plain)):all())
  local dropped, kept = timing.in_turns(device, 9, calls_for(4 * x.bytes), function()
    conv.conv2d(x, w, plain)
  end, function()
    conv.conv2d(x, w, with_out)
  end)
  print(
    ("depthwise conv2d of 16 x %d x %d: %.1f us dropped, %.2f x out's"):format(
      side,
      side,
      dropped * 1e6,
      dropped / kept
    )
  )
end
