--- scrypt on a device, beside its peers and its ceiling, and under memory limits.
local ceilings = require "bench.support.ceilings"
local cl = require "lunacl"
local reference = require "lunacl.scrypt.reference"
local scrypt = require "lunacl.scrypt"
local timing = require "bench.support.timing"

local sodium = require "bench.sodium"
local device = cl.device()
local on_cpu = device.type == "cpu"

--- post-rs's kernel alone, and hashcat -b -m 8900 of July 2025, under NVIDIA's driver 580. They are
--- recorded figures, not from this run.
local RECORDED = { H100 = { labels = 567000, keys = 11700 }, H200 = { labels = 699000, keys = 19300 } }
local recorded = RECORDED[device.name:match "H[12]00"] or {}

local COMMITMENT = ("c"):rep(32)

---@param count integer
local function labels(count)
  assert(scrypt.labels(COMMITMENT, 0, count):sub(-16) == reference.label(COMMITMENT, count - 1, 8192):sub(1, 16))
end

local KEY = sodium(16384, 8, 1, 1)

---@param count integer
---@return fun()
local function keys_of(count)
  local passwords = {}
  for i = 1, count do
    passwords[i] = i == count and "password" or "password " .. i
  end
  return function()
    assert(scrypt.batch(passwords, "salt", { device = device })[count] == KEY)
  end
end

--- Results a second, and the share of a core that the process took.
---@param count integer
---@param runs integer
---@param work fun(count: integer)
---@return number
---@return number
local function rate(count, runs, work)
  local start, clock = cl.now(), os.clock()
  local seconds = timing.per_call(device, runs, 1, function()
    work(count)
  end)
  return count / seconds, (os.clock() - clock) / (cl.now() - start)
end

local cores = on_cpu and device:info().compute_units or 1
local bandwidth = ceilings.copy(device)
print(("scrypt on %s, results a second; libsodium on %d core(s)"):format(device.name, cores))

local label_count, key_count = on_cpu and 2048 * cores or 8000000, on_cpu and 128 * cores or 160000
for _, row in ipairs {
  { "labels, N=8192", 8192, 1, label_count, labels, "post-rs", recorded.labels },
  { "batch, N=16384 r=8", 16384, 8, key_count, keys_of(key_count), "hashcat", recorded.keys },
} do
  local name, n, r, count, work, peer, peer_rate = table.unpack(row, 1, 7)
  work(count) -- builds the kernels
  local ours, busy = rate(count, on_cpu and 3 or 1, work)
  local theirs = rate(cores * 160 // r, 3, function()
    sodium(n, r, cores, 160 // r)
  end)
  print(
    ("%-20s %9.0f   libsodium %.0f (%.1f x)   %sceiling %.0f   host %.0f%% of a core"):format(
      name,
      ours,
      theirs,
      ours / theirs,
      peer_rate and ("%s %d, recorded (%.2f x)   "):format(peer, peer_rate, ours / peer_rate) or "",
      bandwidth / (256 * n * r),
      100 * busy
    )
  )
end

print(("\n%-10s %10s %10s"):format("limit", "labels", "batch"))
for _, mebibytes in ipairs { 256, 1024, 4096, 16384 } do
  if mebibytes << 20 <= device:memory().limit then
    device:set_limit(mebibytes << 20)
    local few_labels, few_keys = on_cpu and label_count or mebibytes * 256, on_cpu and key_count or mebibytes
    print(
      ("%6d MiB %10.0f %10.0f"):format(mebibytes, (rate(few_labels, 1, labels)), (rate(few_keys, 1, keys_of(few_keys))))
    )
    device:set_limit()
  end
end
