--- Finding lunacl's own .cl files, and keeping what is built from them.
local errors = require "lunacl.errors"

local kernel_files = {}

--- Where lunacl's Lua files are, if they are on disk.
---@type string?
local folder

---@param path string?
function kernel_files.set_folder(path)
  folder = path
end

--- A static build preloads the files, a rock keeps them beside the Lua files, and a checkout has
--- them at its top.
---@param name string such as "scrypt_pbkdf2"
---@return string
local function read(name)
  local preloaded = package.preload["lunacl.kernels." .. name]
  if preloaded then
    return preloaded()
  end
  for _, place in ipairs(folder and { "/kernels/", "/../../kernels/" } or {}) do
    local file <close> = io.open(folder .. place .. name .. ".cl", "rb")
    local text = file and file:read "a"
    if text then
      return text
    end
  end
  errors.raise("io", "cannot find kernels/%s.cl in %s; reinstall lunacl", name, folder or "this build")
  return ""
end

--- The named files, one after the other.
---@param ... string
---@return string
function kernel_files.source(...)
  local parts = {}
  for i, name in ipairs { ... } do
    parts[i] = ('#line 1 "%s.cl"\n%s'):format(name, read(name))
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

return kernel_files
