--- Building the kernels that hash before and after ROMix.
local builder = require "lunacl.runtime.builder"
local ceil_div = require("lunacl.support.shapes").ceil_div
local info_of = require("lunacl.runtime.devices").info_of
local kernel_files = require "lunacl.runtime.kernel_files"
local memo = require "lunacl.support.memo"
local pieces = require "lunacl.runtime.pieces"
local tuning = require "lunacl.runtime.tuning"
local work_size = require "lunacl.runtime.work_size"

local hashing = {}

--- Each takes a number of work-items, the work of one, and the kernel's arguments.
---@alias lunacl.HashingLaunchers table<string, fun(items: integer, work: number, ...)>

--- The kernels ignore work-items past their work. One group size for every launch spares PoCL a compilation for each.
---@param built lunacl.Built
---@param wait fun(event: lunacl.Event)? in the place of a wait that blocks
---@return lunacl.HashingLaunchers
function hashing.launchers(built, wait)
  local launch = {}
  for _, kernel in ipairs(built) do
    launch[kernel.name:match "_(.*)"] = function(items, work, ...)
      pieces.launcher(kernel, ceil_div(items, built.group), built.group, 1.0 * items * work, false, wait)(...)
    end
  end
  return launch
end

--- The kernels of one file, and their test.
---@class lunacl.HashingFile
---@field name string
---@field kernels string[] whose launchers go by what follows the underscore
---@field is_right fun(device: lunacl.Device, launch: lunacl.HashingLaunchers): boolean

---@param info lunacl.DeviceInfo
---@param file lunacl.HashingFile
---@return lunacl.Recipe
function hashing.recipe(info, file)
  return {
    name = file.name,
    source = kernel_files.source("common/macros", "scrypt/" .. file.name),
    defines = {},
    kernels = file.kernels,
    group = work_size.group(info, tuning.of(info).scrypt.hashing_group),
    elastic = true,
    is_right = function(built)
      return file.is_right(built[1].device, hashing.launchers(built))
    end,
  }
end

---@type fun(device: lunacl.Device, file: lunacl.HashingFile): lunacl.Built
hashing.build = memo.per_device_and_key(function(device, file)
  return (builder.first(device, "scrypt", { hashing.recipe(info_of(device), file) }))
end)

return hashing
