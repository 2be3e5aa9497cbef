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

return memo
