--- The builds that hold a user's code. There is no end to those, so each is kept only while its kernels are in use.
---
--- A loop that makes and drops the same function should not build in each turn. So the last few builds that had to be
--- made a second time stay.
local memo = require "lunacl.support.memo"

local transients = {}

--- A program takes about 1 MiB on PoCL.
local MOST_RECENT = 32

---@class lunacl.Transients
---@field alive table<string, lunacl.Kernel[]> by the builder's key
---@field latest string[] the keys of the last builds
---@field repeated lunacl.Kernel[][]

---@type fun(device: lunacl.Device): lunacl.Transients
local transients_of = memo.per_device(function()
  return { alive = setmetatable({}, { __mode = "v" }), latest = {}, repeated = {} }
end)

---@type table<lunacl.Kernel, lunacl.Kernel[]>
local held_by_kernel = setmetatable({}, { __mode = "k" })

---@param list any[]
---@param value any
local function add_recent(list, value)
  table.insert(list, 1, value)
  list[MOST_RECENT + 1] = nil
end

---@param device lunacl.Device
---@param key string
---@return lunacl.Kernel[]?
function transients.find(device, key)
  return transients_of(device).alive[key]
end

---@param device lunacl.Device
---@param key string
---@param built lunacl.Kernel[]
function transients.add(device, key, built)
  local own = transients_of(device)
  for _, kernel in ipairs(built) do
    held_by_kernel[kernel] = built
  end
  own.alive[key] = built
  for _, earlier in ipairs(own.latest) do
    if earlier == key then
      add_recent(own.repeated, built)
      return
    end
  end
  add_recent(own.latest, key)
end

return transients
