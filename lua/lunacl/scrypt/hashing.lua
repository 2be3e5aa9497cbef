--- Building the kernels that hash before and after ROMix.
local builder = require "lunacl.runtime.builder"
local ceil_div = require("lunacl.support.shapes").ceil_div
local info_of = require("lunacl.runtime.devices").info_of
local memo = require "lunacl.support.memo"
local pieces = require "lunacl.runtime.pieces"
local tuning = require "lunacl.runtime.tuning"
local work_size = require "lunacl.runtime.work_size"

local hashing = {}

--- Each takes a number of work-items, the work of one, and the kernel's arguments.
---@alias lunacl.HashingLaunchers table<string, fun(items: integer, work: number, ...)>

--- The kernels ignore work-items past their work. One group size for every launch spares PoCL a compilation for each.
---@param build lunacl.Build
---@param wait fun(event: lunacl.Event)? in the place of a wait that blocks
---@return lunacl.HashingLaunchers
function hashing.launchers(build, wait)
  local launch = {}
  for _, kernel in ipairs(build) do
    launch[kernel.name:match "_(.*)"] = function(items, work, ...)
      pieces.launcher(kernel, ceil_div(items, build.group), build.group, 1.0 * items * work, false, wait)(...)
    end
  end
  return launch
end

--- A test waits so, since PoCL compiles a kernel when it is first launched.
---@param event lunacl.Event
---@param sleep fun(seconds: number)?
function hashing.wait(event, sleep)
  if sleep then
    event:await { sleep = sleep }
  end
end

--- The kernels of one file, and their test.
---@class lunacl.HashingFile
---@field name string
---@field kernels string[] whose launchers go by what follows the underscore
---@field is_right fun(device: lunacl.Device, launch: lunacl.HashingLaunchers, sleep: fun(seconds: number)?): boolean

---@param info lunacl.DeviceInfo
---@param file lunacl.HashingFile
---@return lunacl.Variant
function hashing.variant(info, file)
  return {
    name = file.name,
    files = { "common/macros", "scrypt/" .. file.name },
    defines = {},
    kernels = file.kernels,
    group = work_size.group(info, tuning.of(info).scrypt.hashing_group),
    elastic = true,
    is_right = function(build)
      return file.is_right(build[1].device, hashing.launchers(build), build.sleep)
    end,
  }
end

---@type fun(device: lunacl.Device, file: lunacl.HashingFile, sleep: fun(seconds: number)?): lunacl.Build
hashing.build = memo.per_device_and_key(function(device, file, sleep)
  return builder.build(device, hashing.variant(info_of(device), file), "scrypt", sleep)
end)

return hashing
