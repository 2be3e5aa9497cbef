--- Transfers, beside the driver's own with pageable memory, and on an NVIDIA card beside PyTorch's.
local cl = require "lunacl"
local system = require "lunacl.system"
local timing = require "bench.support.timing"

local driver = require "bench.driver"
local device = cl.device()
print(("transfers on %s, from %s, in GB/s"):format(device.name, _VERSION))

local SIZES = { 1 << 16, 1 << 20, 5000003, 16 << 20, 64 << 20, 256 << 20 }

local peers = device:info().nvidia_architecture
  and system.run(300, "python3", "-B", "bench/peers/transfers.py", table.unpack(SIZES))

local ROW = "%9s  %11s %7s  %9s %7s  %11s %9s  %12s %10s"
local HEADS =
  { "from string", "driver", "to string", "driver", "from pinned", "to pinned", "PyTorch from", "PyTorch to" }
print(ROW:format("", table.unpack(HEADS)) .. "  .cpu()")
for _, bytes in ipairs(SIZES) do
  local data = system.random(1 << 16):rep((bytes >> 16) + 1):sub(1, bytes)
  local ours <close> = device:empty("uint8", bytes)
  local theirs <close> = device:empty("uint8", bytes)
  local host <close> = device:host("uint8", bytes)
  driver.write(device, theirs, data)
  assert(ours:write(data):read() == data and driver.read(device, theirs) == data)
  assert(ours:read({ into = host }):read() == data and ours:fill(0):write(host):read() == data)

  local function speed(seconds)
    return seconds and ("%.2f"):format(bytes / 1e9 / seconds) or "-"
  end
  -- Each string is dropped at once, so the time includes collecting it.
  local times = {
    timing.in_turns(device, 9, math.max(1, (16 << 20) // bytes), function()
      ours:write(data)
    end, function()
      driver.write(device, theirs, data)
    end, function()
      ours:read()
    end, function()
      driver.read(device, theirs)
    end, function()
      ours:write(host)
    end, function()
      ours:read { into = host }
    end),
  }
  local cpu, to_pinned, from_pinned = (peers or ""):match("seconds " .. bytes .. " (%S+) (%S+) (%S+)")
  local cells = { require("lunacl.core").show_size(bytes) }
  for i, seconds in ipairs(times) do
    cells[i + 1] = speed(seconds)
  end
  cells[8], cells[9] = speed(from_pinned), speed(to_pinned)
  print(ROW:format(table.unpack(cells)) .. ("%8s"):format(speed(cpu)))
end
