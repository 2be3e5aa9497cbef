--- Keeping what took long to work out. Each use has a table of its own, so keys of two kinds never meet.
local memo = {}

local MOST_ENTRIES = 512

--- A table, and the function that adds to it. When it is full, all that it holds is forgotten.
---@return table entries
---@return fun(key: any, value: any): any remember which returns the value
function memo.bounded()
  local entries, count = {}, 0
  return entries,
    function(key, value)
      if count == MOST_ENTRIES then
        for old in pairs(entries) do
          entries[old] = nil
        end
        count = 0
      end
      entries[key], count = value, count + 1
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
