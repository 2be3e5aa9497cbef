--- lunacl's own .cl files.
local installed = require "lunacl.support.installed"

local kernel_files = {}

---@type table<string, string>
local texts = {}

--- The named files, one after the other.
---@param ... string such as "matmul/tiles"
---@return string
function kernel_files.source(...)
  local parts = {}
  for i, name in ipairs { ... } do
    texts[name] = texts[name] or ('#line 1 "%s.cl"\n%s\n'):format(name, installed.read("kernels/" .. name .. ".cl"))
    parts[i] = texts[name]
  end
  return table.concat(parts)
end

return kernel_files
