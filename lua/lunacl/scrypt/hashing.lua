--- Building the kernels that hash before and after ROMix.
local builder = require "lunacl.runtime.builder"
local info_of = require("lunacl.runtime.devices").info_of
local kernel_files = require "lunacl.runtime.kernel_files"
local memo = require "lunacl.support.memo"
local tuning = require "lunacl.runtime.tuning"
local work_size = require "lunacl.runtime.work_size"

local hashing = {}

--- Launchers that take any number of work-items, for kernels that ignore those past their work.
--- One group size for every launch also spares PoCL a compilation for each.
---@param built lunacl.Built
---@return table<string, fun(items: integer, ...)>
local function launchers_of(built)
  local launch = {}
  for _, kernel in ipairs(built) do
    launch[kernel.name:match "_(.*)"] = function(items, ...)
      kernel(work_size.covering(items, built.group), ...)
    end
  end
  return launch
end

--- The kernels of one file, and their test.
---@class lunacl.HashingFile
---@field name string
---@field kernels string[] whose launchers go by what follows the underscore
---@field is_right fun(device: lunacl.Device, launch: table<string, function>): boolean

---@param info lunacl.DeviceInfo
---@param file lunacl.HashingFile
---@return lunacl.Recipe
function hashing.recipe(info, file)
  return {
    name = file.name,
    source = kernel_files.source("scrypt/" .. file.name),
    defines = {},
    kernels = file.kernels,
    group = work_size.group(info, tuning.of(info).scrypt.hashing_group),
    elastic = true,
    is_right = function(built)
      return file.is_right(built[1].device, launchers_of(built))
    end,
  }
end

---@type fun(device: lunacl.Device, file: lunacl.HashingFile): table<string, fun(items: integer, ...)>
hashing.launchers = memo.per_device_and_key(function(device, file)
  return launchers_of((builder.first(device, "scrypt", { hashing.recipe(info_of(device), file) })))
end)

return hashing
