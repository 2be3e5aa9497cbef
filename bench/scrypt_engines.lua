--- scrypt on the host beside libsodium, and the automatic choice beside both engines.
local cl = require "lunacl"
local host = require "lunacl.scrypt.host"
local on_host = require "lunacl.scrypt.on_host"
local scrypt = require "lunacl.scrypt"
local sodium = require "bench.sodium"
local timing = require "bench.support.timing"

--- Median seconds of each of several calls, which take turns.
---@param runs integer
---@param works fun()[]
---@return number[]
local function medians(runs, works)
  local times = {}
  for run = 1, runs do
    for i, work in ipairs(works) do
      local start = cl.now()
      work()
      times[i] = times[i] or {}
      times[i][run] = cl.now() - start
    end
  end
  for i = 1, #works do
    times[i] = timing.median(times[i])
  end
  return times
end

local sets = host.instruction_sets()
print "One hash on one core: its time as a share of libsodium's"
for _, cost in ipairs { { 1024, 1 }, { 4096, 3 }, { 16384, 8 }, { 65536, 8 }, { 32768, 20 } } do
  local n, r = table.unpack(cost)
  local key, works = sodium(n, r, 1, 1), {}
  for i, set in ipairs(sets) do
    works[i] = function()
      on_host.instructions = set
      assert(scrypt.derive("password", "salt", { n = n, r = r, device = "host" }) == key)
    end
  end
  works[#works + 1] = function()
    sodium(n, r, 1, 1)
  end
  local times = medians(n * r < 1 << 16 and 51 or 5, works)
  io.write(("N=%-6d r=%-3d libsodium %7.2f ms"):format(n, r, 1e3 * times[#works]))
  for i, set in ipairs(sets) do
    io.write(("   %s %.2f"):format(set.name, times[i] / times[#works]))
  end
  print()
end
on_host.instructions = sets[1]

---@param seconds number|false
---@return string
local function shown(seconds)
  return seconds and ("%.1f"):format(1e3 * seconds) or "-"
end

local device = cl.device()

--- The host sits the larger batches out once it is this slow and far behind. So does a CPU device.
local LONG_SECONDS = 0.5

--- Of n * r for all passwords of a batch.
local MOST_WORK = device.type == "cpu" and 1 << 26 or 1 << 34

for _, cost in ipairs { { 16384, 8 }, { 65536, 8 }, { 2048, 2 } } do
  local n, r = table.unpack(cost)
  local key, racing, quickest = sodium(n, r, 1, 1), { host = true, [device] = true }, 0
  print(("\nN=%d r=%d, in ms: on %d cores, and on %s"):format(n, r, host.cores(), device.name))
  print(("%9s %10s %10s %10s %12s"):format("passwords", "automatic", "host", "device", "over better"))
  for _, count in ipairs { 1, 3, 10, 30, 60, 100, 200, 400, 1000, 3000, 10000, 100000 } do
    if count * n * r > MOST_WORK then
      break
    end
    local passwords = {}
    for i = 1, count do
      passwords[i] = i == count and "password" or "password " .. i
    end
    local function call(engine)
      assert(scrypt.batch(passwords, "salt", { n = n, r = r, device = engine })[count] == key)
    end
    local function time(engine)
      return medians(quickest < LONG_SECONDS and 3 or 1, {
        function()
          call(engine)
          device:finish()
        end,
      })[1]
    end
    -- The automatic choice goes first, so that it has learnt nothing from the others at this size.
    local automatic, hosts, devices = time(nil), racing.host and time "host", racing[device] and time(device)
    quickest = math.min(hosts or math.huge, devices or math.huge)
    local hopeless = math.max(LONG_SECONDS, 2 * quickest)
    racing.host = hosts and hosts < hopeless
    racing[device] = devices and (devices < hopeless or device.type ~= "cpu")
    print(
      ("%9d %10s %10s %10s %12.2f"):format(count, shown(automatic), shown(hosts), shown(devices), automatic / quickest)
    )
  end
end
