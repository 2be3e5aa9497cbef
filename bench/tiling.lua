--- Two networks on a large photo, from bytes on the host to bytes on the host: with no limit, under two limits, and on
--- a GPU that another process has filled.
---
---   lua5.4 bench/tiling.lua [HEIGHTxWIDTH [PATTERN]]
---
--- The photo has 24 megapixels, or on a CPU a quarter of one. The limits go with its size.
local cl = require "lunacl"
local networks = require "bench.support.networks"
local system = require "lunacl.system"
local timing = require "bench.support.timing"

local device, MIB = cl.device(), 1 << 20

--- What the other process leaves of the card.
local LEFT_FREE = 2048 * MIB

--- As that process, it holds plain buffers from when it makes a file until its input ends.
if arg[1] == "--fill" then
  local spared, held, size = device:empty("uint8", LEFT_FREE), {}, device:info().max_allocation
  while size >= 16 * MIB do
    local is_given, buffer = pcall(device.empty, device, "uint8", size)
    held[#held + 1], size = is_given and buffer or nil, is_given and size or size // 2
  end
  spared:free()
  device:trim()
  local signal <close> = assert(io.open(arg[2], "w"))
  signal:write(device:memory().used, "\n"):flush()
  io.read "a"
  return #held
end

local on_cpu = device.type == "cpu"
local height, width = (arg[1] or on_cpu and "400x600" or "4000x6000"):match "^(%d+)x(%d+)$"
assert(height, "the size must be HEIGHTxWIDTH")
height, width = math.tointeger(height), math.tointeger(width)

--- The weights and the smallest useful tiles take about this much, whatever the photo.
local LEAST_LIMIT = 12 * MIB

---@param bytes integer for 24 megapixels
---@return integer
local function scaled(bytes)
  return math.floor(LEAST_LIMIT + (bytes - LEAST_LIMIT) * (height * width / 24e6))
end

--- From a photo's bytes to the result's, which spread over the range of a byte.
---@param network function
---@return lunacl.Compiled
local function on_photos(network)
  return cl.compile(function(photo)
    local x = photo:unsqueeze(1):astype "float32" / 255
    local y = network(x:pad({ 0, 0, { 0, -height % 16 }, { 0, -width % 16 } }, { border = "mirror" }))
    local scale = y.shape[3] // (height + -height % 16)
    return (y[{ 1, {}, { 1, scale * height }, { 1, scale * width } }] * 32 + 128):round():clip(0, 255):astype "uint8"
  end)
end

--- The most by which two results differ, the share of their bytes that do, and the first one's deviation.
local compare = cl.compile(function(a, b)
  local distance, whole = (a:astype "float32" - b):abs(), { keepdims = true }
  return distance:max(whole), distance:mean(whole), a:std(whole)
end)

--- Rounding may move a few bytes by one.
---@param expected lunacl.HostArray
---@param actual lunacl.HostArray
local function check(expected, actual)
  local most, share, deviation = compare(expected, actual)
  most, share, deviation = ("f"):unpack(most.data), ("f"):unpack(share.data), ("f"):unpack(deviation.data)
  assert(most <= 1 and share < 1e-2 and deviation > 4, ("a wrong result: %g %g %g"):format(most, share, deviation))
end

--- Starts the other process, and waits until it has filled the card.
---@return file* pipe whose closing ends it
---@return integer bytes that it holds
local function fill_card()
  local path = os.tmpname()
  local function quoted(word)
    return "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  local command = ("%s %s --fill %s"):format(quoted(arg[-1]), quoted(arg[0]), quoted(path))
  local pipe = assert(io.popen(command .. " || echo failed > " .. quoted(path), "w"))
  local line
  repeat
    system.sleep(0.05)
    local signal <close> = assert(io.open(path))
    line = signal:read "l"
  until line
  os.remove(path)
  return pipe, assert(math.tointeger(tonumber(line)), "the other process has failed")
end

local photo = { dtype = "uint8", shape = { 3, height, width } }
photo.data = (device:random(photo.shape, { seed = 1 }) * 256):astype("uint8"):read()

local LAYOUT = "%-10s %-26s %7s %10s %8s"

--- Checks a call, and then times it.
---@param case {name: string, net: lunacl.Compiled, expected: lunacl.HostArray?, seconds: number?}
---@param label string
local function measure(case, label)
  local tiles, times = 0, {}
  local result = case.net:stream({
    progress = function(_, total)
      tiles = total
    end,
  }, photo)
  case.expected = case.expected or result
  check(case.expected, result)
  for run = 0, 3 do -- the first one fills the block cache again
    collectgarbage()
    local start = cl.now()
    case.net(photo)
    times[math.max(run, 1)] = cl.now() - start
  end
  local seconds = timing.median(times)
  case.seconds = case.seconds or seconds
  print(LAYOUT:format(case.name, label, tiles, ("%.3f"):format(seconds), ("%.2f"):format(seconds / case.seconds)))
end

print(("%d x %d pixels in float32 on %s"):format(height, width, device.name))
print(LAYOUT:format("", "", "tiles", "seconds", "times"))
local cases = {}
for _, name in ipairs { "upscaler", "unet" } do
  if name:find(arg[2] or "") then
    local case = { name = name, net = on_photos(networks[name](device, "float32")) }
    cases[#cases + 1] = case
    measure(case, "no limit")
    for _, limit in ipairs { scaled(2048 * MIB), scaled(256 * MIB) } do
      device:set_limit(limit)
      measure(case, ("a limit of %.0f MiB"):format(limit / MIB))
    end
    device:set_limit()
  end
end
if not on_cpu then
  device:trim()
  local pipe, held = fill_card()
  local _ <close> = pipe
  for _, case in ipairs(cases) do
    measure(case, ("another holds %.1f GiB"):format(held / MIB / 1024))
  end
end
