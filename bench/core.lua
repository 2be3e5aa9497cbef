--- Launches, the block cache and early collection, beside the driver alone.
local cl = require "lunacl"
local timing = require "bench.support.timing"

local driver = require "bench.driver"
local device = cl.device()
print("the core on " .. device.name)

--- The medians of two workloads that take turns, in microseconds for each of `count` operations.
---@param count integer
---@param ours fun()
---@param theirs fun()
---@return number
---@return number
local function compare(count, ours, theirs)
  local our_times, their_times = {}, {}
  for run = 1, 9 do
    our_times[run], their_times[run] = timing.per_call(device, 1, 1, ours), timing.per_call(device, 1, 1, theirs)
  end
  return timing.median(our_times) / count * 1e6, timing.median(their_times) / count * 1e6
end

do
  local SOURCE = "kernel void add(global float *x, global const float *y, float z) { x[get_global_id(0)] += y[0] + z; }"
  local add, plain_add, count = device:kernel(SOURCE), driver.kernel(device, SOURCE, "add"), 10000
  local x, y = device:buffer("float32", 64), device:buffer("float32", 64)
  local ours, theirs = compare(count, function()
    for _ = 1, count do
      add(64, x, y, 1)
    end
  end, function()
    driver.launch(device, plain_add, x, y, count)
  end)
  assert(x[64] == 9 * 4 * count)
  print(("launch with three arguments: %.2f us, from C %.2f us (%.2f x the time)"):format(ours, theirs, ours / theirs))
end

for _, bytes in ipairs { 1 << 12, 1 << 20, 1 << 24 } do
  local count = 200
  local ours, theirs = compare(count, function()
    for _ = 1, count do
      device:buffer("uint8", bytes):free()
    end
  end, function()
    driver.churn(device, bytes, count)
  end)
  print(
    ("make and drop %5d KiB of zeroes: %.1f us, the driver %.1f us (%.1f x faster)"):format(
      bytes >> 10,
      ours,
      theirs,
      theirs / ours
    )
  )
end

---@param name string
---@param count integer
local function churn(name, count)
  device:reset()
  local before, start = device:memory(), cl.now()
  for _ = 1, count do
    device:buffer("uint8", 128 << 20)
  end
  device:finish()
  local after = device:memory()
  print(
    ("%d dropped buffers of 128 MiB, %s: peak %d MiB, %d collections, %d after a shortage, %.0f%% of the time"):format(
      count,
      name,
      after.peak >> 20,
      after.collections - before.collections,
      after.retries - before.retries,
      100 * (after.collection_time - before.collection_time) / (cl.now() - start)
    )
  )
end

for _, mode in ipairs { "generational", "incremental" } do
  collectgarbage(mode)
  churn(mode, 100)
end

do
  device:reset()
  local x, steps, start, halfway =
    device:buffer("float32", 100000000), device.type == "cpu" and 100 or 1000, cl.now(), 0
  for step = 1, steps do
    x = x * 2 + 1
    halfway = step == steps // 2 and device:memory().peak or halfway
  end
  assert(x[1] > 2 ^ 99)
  print(
    ("x = x * 2 + 1 on 400 MB, %d times with no free: peak %d MiB halfway and %d MiB at the end, %.2f s"):format(
      steps,
      halfway >> 20,
      device:memory().peak >> 20,
      cl.now() - start
    )
  )
end

local heap = {}
for i = 1, 2000000 do
  heap[i] = { i }
end
device:collect()
churn(("%d live tables"):format(#heap), device.type == "cpu" and 300 or 3000)
