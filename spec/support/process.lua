-- What Linux tells of this process.
local process = {}

local function read(name)
  local file <close> = assert(io.open("/proc/self/" .. name))
  return file:read "a"
end

function process.threads()
  return tonumber(read("status"):match "Threads:%s*(%d+)")
end

-- `field` is VmRSS for now, VmHWM for the peak, or VmSize for the address space.
function process.bytes(field)
  return 1024 * tonumber(read("status"):match(field .. ":%s*(%d+)"))
end

return process
