--- Transfers beside the driver's pageable ones.
local cl = require "lunacl"
local timing = require "bench.support.timing"

local driver = require "bench.driver"
local device = cl.device()
print("transfers on " .. device.name)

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
