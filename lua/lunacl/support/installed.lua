--- Reading the files that come with lunacl: its kernels and its definitions.
local errors = require "lunacl.support.errors"
local system = require "lunacl.system"

local installed = {}

--- Where lunacl's Lua files are, if they are on disk.
---@type string?
installed.folder = nil

--- A static build has the files inside it, a rock keeps them among the Lua files, and a checkout has
--- the kernels at its top.
---@param path string such as "kernels/matmul/tiles.cl"
---@return string
function installed.read(path)
  local text = package.preload["lunacl.embedded"] and require "lunacl.embedded"(path)
  for _, place in ipairs(installed.folder and { "/", "/../../" } or {}) do
    local whole = installed.folder .. place .. path
    local file <close> = not text and system.open(whole, "read") or nil
    text = text or file and file:read((select(4, system.status(whole))))
  end
  if not text then
    errors.raise("io", "cannot find %s in %s; reinstall lunacl", path, installed.folder or "this build")
  end
  return text
end

return installed
