--- Building the kernels that hash before and after ROMix.
local errors = require "lunacl.errors"
local kernel_files = require "lunacl.kernel_files"
local work_size = require "lunacl.work_size"

local hashing = {}

--- A launcher that takes any number of work-items, for a kernel that ignores those past its work.
--- One group size for every launch also spares PoCL a compilation for each.
---@param kernel lunacl.Kernel
---@return fun(items: integer, ...)
local function launcher(kernel)
  local group = math.min(kernel.device.type == "cpu" and 8 or 64, kernel.max_group_size)
  return function(items, ...)
    kernel(work_size.covering(items, group), ...)
  end
end

--- The launchers of one file, which pass `is_right` before their first use.
---@param device lunacl.Device
---@param file string
---@param names table<string, string> each launcher's kernel
---@param is_right fun(device: lunacl.Device, launch: table<string, function>): boolean
---@return table<string, fun(items: integer, ...)>
function hashing.launchers(device, file, names, is_right)
  local built = kernel_files.built_for(device)
  if not built[file] then
    local program <close> = device:program(kernel_files.source(file))
    local launch = {}
    for key, name in pairs(names) do
      launch[key] = launcher(program:kernel(name))
    end
    if not is_right(device, launch) then
      errors.raise("build", "%s.cl fails its known-answer test on %s; try `lunacl doctor`", file, device.name)
    end
    built[file] = launch
  end
  return built[file]
end

return hashing
