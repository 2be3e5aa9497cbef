--- What the device can do at best, measured now.
local timing = require "bench.support.timing"

local ceilings = {}

local SOURCE = [[
kernel void copy(global const VECTOR *from, global VECTOR *to) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

kernel void multiply_add(global float *sums, float factor, int steps) {
  WORD x[12], total = 0;
#pragma unroll
  for (int i = 0; i < 12; i++)
    x[i] = get_global_id(0) + i;
#pragma unroll 8
  for (int step = 0; step < steps; step++) {
#pragma unroll
    for (int i = 0; i < 12; i++)
      x[i] = x[i] * factor + factor;
  }
#pragma unroll
  for (int i = 0; i < 12; i++)
    total += x[i];
  ((global WORD *)sums)[get_global_id(0)] = total;
}
]]

---@param device lunacl.Device
---@return lunacl.Program
local function program_for(device)
  local cpu = device.type == "cpu"
  return device:program(
    SOURCE,
    { defines = { VECTOR = cpu and "float16" or "float4", WORD = cpu and "float8" or "float" } }
  )
end

--- Bytes read plus written a second: the better of a kernel's copy and the driver's.
---@param device lunacl.Device
---@return number
function ceilings.copy(device)
  local count = math.min(device.type == "cpu" and 1 << 26 or 1 << 28, device:memory().limit // 4096 * 256)
  local from <close> = device:random(count, { seed = 1 })
  local copy = program_for(device):kernel "copy"
  local driver_seconds = timing.per_call(device, 5, 5, function()
    from:copy():free()
  end)
  local to <close> = device:empty("float32", count)
  local kernel_seconds = timing.per_call(device, 5, 5, function()
    copy(count // (device.type == "cpu" and 16 or 4), from, to)
  end)
  return 2 * from.bytes / math.min(driver_seconds, kernel_seconds)
end

--- float32 operations a second: with `float8` on a CPU.
---@param device lunacl.Device
---@return number
function ceilings.multiply_add(device)
  local cpu, units = device.type == "cpu", device:info().compute_units
  local lanes, items, steps = cpu and 8 or 1, units * (cpu and 64 or 8192), cpu and 1 << 18 or 1 << 12
  local sums <close> = device:empty("float32", items * lanes)
  local kernel = program_for(device):kernel "multiply_add"
  return 2.0
    * 12
    * lanes
    * items
    * steps
    / timing.per_call(device, 5, 1, function()
      kernel({ items, group = cpu and 1 or 128 }, sums, 0.5, steps)
    end)
end

return ceilings
