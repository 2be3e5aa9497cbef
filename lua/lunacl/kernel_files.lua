--- lunacl's own .cl files, and what is built from them.
local installed = require "lunacl.installed"

local kernel_files = {}

--- The named files, one after the other.
---@param ... string
---@return string
function kernel_files.source(...)
  local parts = {}
  for i, name in ipairs { ... } do
    parts[i] = ('#line 1 "%s.cl"\n%s'):format(name, installed.read("kernels/" .. name .. ".cl"))
  end
  return table.concat(parts, "\n")
end

---@type table<lunacl.Device, {generation: integer, entries: table}>
local stores = {}

--- A table in which to keep what was built for a device. dev:reset() empties it.
---@param device lunacl.Device
---@return table
function kernel_files.built_for(device)
  local store = stores[device]
  if not store or store.generation ~= device.generation then
    store = { generation = device.generation, entries = {} }
    stores[device] = store
  end
  return store.entries
end

--- device:info(), made once. It is not to be changed.
---@param device lunacl.Device
---@return lunacl.DeviceInfo
function kernel_files.info_of(device)
  local built = kernel_files.built_for(device)
  built.info = built.info or device:info()
  return built.info
end

return kernel_files
