--- Keeping what took long to work out. Each use has a table of its own, so keys of two kinds never meet.
local memo = {}

local MOST_ENTRIES, MOST_BYTES = 512, 8 << 20

local WEAK_KEYS, WEAK_VALUES = { __mode = "k" }, { __mode = "v" }

--- Those that have been used, as a list and as a set.
local devices = {}

local chain = setmetatable({}, WEAK_KEYS)

--- What keeps the values of bounded tables alive. It hangs by a chain with a link for each device's cache, and a weak
--- table holds a value only while its key lives. So it goes as soon as any of those caches is dropped.
---@return table
local function current_shelf()
  local link = chain
  for _, device in ipairs(devices) do
    local cache = device.cache
    link[cache] = link[cache] or setmetatable({}, WEAK_KEYS)
    link = link[cache]
  end
  return link
end

--- A table, and the function that adds to it. When it is full, or any device is trimmed, all that it holds is left to
--- the collector. Values are tables or functions. Give the `bytes` of one whose size grows with an array's.
---@return table entries
---@return fun(key: any, value: any, bytes: integer?): any remember which returns the value
function memo.bounded()
  local entries = setmetatable({}, WEAK_VALUES)
  return entries,
    function(key, value, bytes)
      local shelf = current_shelf()
      local held = shelf[entries]
      bytes = bytes or 0
      if bytes <= MOST_BYTES then
        held = held and #held < MOST_ENTRIES and held.bytes + bytes <= MOST_BYTES and held or { bytes = 0 }
        shelf[entries], held[#held + 1], held.bytes = held, value, held.bytes + bytes
      end
      entries[key] = value
      return value
    end
end

--- A function that gives each device its own result of `make`, and a new one after dev:reset().
---@generic T
---@param make fun(device: lunacl.Device): T
---@return fun(device: lunacl.Device): T
function memo.per_device(make)
  local values, generations = {}, {}
  return function(device)
    if generations[device] ~= device.generation then
      devices[#devices + 1], devices[device] = not devices[device] and device or nil, true
      values[device] = make(device)
      generations[device] = device.generation
    end
    return values[device]
  end
end

--- A function of a device and a key, which keeps the first value that `make` gives for those two.
--- `make` gets all the arguments, and may give nil and a reason.
---@param make fun(device: lunacl.Device, key: any, ...): any, any
---@return fun(device: lunacl.Device, key: any, ...): any, any
function memo.per_device_and_key(make)
  local values_of = memo.per_device(function()
    return {}
  end)
  return function(device, key, ...)
    local values, reason = values_of(device), nil
    if not values[key] then
      values[key], reason = make(device, key, ...)
    end
    return values[key], reason
  end
end

return memo
