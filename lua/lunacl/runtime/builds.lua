--- What a build of one of lunacl's own programs is made from. Pure: no device is needed.
local kernel_files = require "lunacl.runtime.kernel_files"

local builds = {}

--- One way to build a family's kernels. A family lists its variants, the best first.
---@class lunacl.Variant
---@field name string for people
---@field prelude string? code before the files
---@field files string[] in kernels/
---@field defines table<string, any> integers, strings and booleans
---@field flags string?
---@field kernels string[] their names
---@field group integer work-items a group, which is the macro GROUP too
---@field local_memory integer? bytes that it may have, where that is more than the device tells
---@field has_large_group boolean? true to try a larger group than the driver tells: NVIDIA's says 256 of any kernel
---@field elastic boolean? whether any smaller power of two serves as the group, if a kernel needs that
---@field has_job boolean? whether each kernel takes a Job first, and so any views
---@field is_right fun(build: lunacl.Build): boolean the known-answer test
---@field blame fun(log: string)? raises if a failed build is the user's fault
---@field explain fun(message: string)? raises if it knows why the driver turns every variant down
---@field is_transient boolean? whether it holds a user's code, and so is kept only while its kernels are

--- A variant with the size of its groups. Once it is built, it has its kernels too.
---@class lunacl.Build
---@field [integer] lunacl.Kernel
---@field variant lunacl.Variant
---@field group integer
---@field key string all that its program depends on
---@field sleep fun(seconds: number)? with which its test waits

--- All the macros of a build.
---@param variant lunacl.Variant
---@param group integer
---@return table<string, any>
function builds.defines(variant, group)
  ---@type table<string, any>
  local defines = { GROUP = group }
  for name, value in pairs(variant.defines) do
    defines[name] = value
  end
  return defines
end

---@param variant lunacl.Variant
---@return string
function builds.source(variant)
  return (variant.prelude or "") .. kernel_files.source(table.unpack(variant.files))
end

return builds
