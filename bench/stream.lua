--- A 2 GiB image from file to file under a limit of 128 MiB. It needs 4 GiB in TMPDIR.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local system = require "lunacl.system"

local HEIGHT, WIDTH, STRIP = 32768, 16384, 64

local device = cl.device()
local input, output = os.tmpname(), os.tmpname()
local _ <close> = setmetatable({}, {
  __close = function()
    os.remove(input)
    os.remove(output)
  end,
})

---@return integer
local function peak_resident()
  local status <close> = assert(io.open "/proc/self/status")
  local text = status:read "a"
  return tonumber(text:match "VmHWM:%s*(%d+)" or text:match "VmRSS:%s*(%d+)") // 1024
end

device:set_limit "128MiB"
local strip = device:random({ STRIP, WIDTH }, { seed = 1 })
local bytes = strip:read()
print("filter2d from file to file on " .. device.name)

for _, height in ipairs { HEIGHT // 8, HEIGHT } do
  local start = cl.now()
  do
    local file <close> = assert(system.open(input, "write"))
    for _ = 1, height // STRIP do
      assert(file:write(bytes))
    end
    assert(system.sync(file))
  end
  local disk_seconds = cl.now() - start

  -- The image repeats one strip, so with a wrapping border its result repeats that strip's.
  local expected = conv.filter2d(strip, conv.gaussian(3), { border = "wrap" }):read()
  start = cl.now()
  local image = { file = input, dtype = "float32", shape = { height, WIDTH } }
  conv.filter2d(image, conv.gaussian(3), { border = "wrap", out = { file = output } })
  local seconds, resident = cl.now() - start, peak_resident()
  local file <close> = assert(io.open(output, "rb"))
  for _ = 1, height // STRIP do
    assert(file:read(#expected) == expected, "a wrong result")
  end
  print(
    ("%4d MiB: %.2f s, writing it alone %.2f s; device peak %d MiB, host peak %d MiB"):format(
      height * WIDTH >> 18,
      seconds,
      disk_seconds,
      device:memory().peak >> 20,
      resident
    )
  )
end
