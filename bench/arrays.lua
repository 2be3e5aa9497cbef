--- Array operations beside the copy speed, and transfers beside the driver's pageable ones.
local ceilings = require "bench.support.ceilings"
local cl = require "lunacl"
local timing = require "bench.support.timing"

local driver = require "bench.driver"
local device = cl.device()
local on_cpu = device.type == "cpu"
local bandwidth = ceilings.copy(device)
print(("arrays on %s: copy %.0f GB/s"):format(device.name, bandwidth / 1e9))

do
  local rows = math.min(on_cpu and 1 << 14 or 1 << 18, device:memory().limit >> 17)
  local x <close> = device:random({ rows, 4096 }, { seed = 1 })
  local y <close> = device:random({ rows, 4096 }, { seed = 2 })
  print(("x and y are %d MiB each"):format(x.bytes >> 20))
  local row, axpy = y[1]:copy(), cl.elementwise("a, x, y", "a * x + y")
  assert(math.abs((x + y):sum() - x:sum() - y:sum()) < 1e-6 * #x and math.abs(x:mean() - 0.5) < 1e-3)
  for _, case in ipairs {
    { "x * 2", 2, getmetatable(x).__mul, x, 2 },
    { "x + y", 3, getmetatable(x).__add, x, y },
    { "x + row", 2, getmetatable(x).__add, x, row },
    { "x:exp()", 2, x.exp, x },
    { "a * x + y, fused", 3, axpy, 2, x, y },
    { "x:sum()", 1, x.sum, x },
    { "the sum of a quarter", 0.25, x.sum, x:slice(1, rows // 4) },
    { "x:max()", 1, x.max, x },
    { "x:dot(y)", 2, x.dot, x, y },
    { "x:transpose()", 2, x.transpose, x },
  } do
    local speed = case[2]
      * x.bytes
      / timing.per_call(device, 5, on_cpu and 1 or 10, function()
        local result = case[3](table.unpack(case, 4))
        local _ <close> = type(result) ~= "number" and result or nil
      end)
    print(("%-20s %7.0f GB/s, %3.0f%% of the copy"):format(case[1], speed / 1e9, 100 * speed / bandwidth))
  end
end

do
  device:reset()
  local x, steps, start, halfway = device:buffer("float32", 100000000), on_cpu and 100 or 1000, cl.now(), 0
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

for _, bytes in ipairs { 16 << 20, 256 << 20 } do
  local data = require("lunacl.system").random(1 << 16):rep(bytes >> 16)
  local ours <close> = device:empty("uint8", bytes)
  local theirs <close> = device:empty("uint8", bytes)
  driver.write(device, theirs, data)
  assert(ours:write(data):read() == data and driver.read(device, theirs) == data)
  local function speed(work, ...)
    local arguments = { ... }
    return bytes
      / 1e9
      / timing.per_call(device, 7, 1, function()
        work(table.unpack(arguments))
        collectgarbage()
      end)
  end
  print(
    ("%3d MiB from a string: %5.1f GB/s, pageable %5.1f;  to a string: %5.2f GB/s, pageable %5.2f"):format(
      bytes >> 20,
      speed(ours.write, ours, data),
      speed(driver.write, device, theirs, data),
      speed(ours.read, ours),
      speed(driver.read, device, theirs)
    )
  )
end
