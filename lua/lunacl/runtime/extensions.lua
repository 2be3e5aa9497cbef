--- What a GPU's extensions let lunacl's own kernels use. Pure: no device is needed.
local families = require "lunacl.runtime.tuning.families"

local extensions = {}

---@param info lunacl.DeviceInfo
---@param name string
---@return boolean
function extensions.has(info, name)
  return (" %s "):format(info.extensions or ""):find(" " .. name .. " ", 1, true) ~= nil
end

--- The sub-groups of AMD's and NVIDIA's cards have up to so many work-items, and must be whole.
local WIDEST_SUB_GROUP = 64

--- SHUFFLES of kernels/common/shuffles.cl, if the device has any. AMD's driver has sub-groups but no function that
--- shuffles, and NVIDIA's has neither, so there the compiler's own instructions serve.
---@param info lunacl.DeviceInfo
---@param group integer work-items
---@return string?
function extensions.shuffles(info, group)
  -- PoCL makes its shuffles of barriers, which gains nothing, and PoCL 7 gets them wrong in fold_teams.cl.
  if group % WIDEST_SUB_GROUP ~= 0 or info.platform == "Portable Computing Language" then
    return nil
  end
  return extensions.has(info, "cl_intel_subgroups") and "INTEL"
    or extensions.has(info, "cl_khr_subgroup_shuffle") and info.version:find "^OpenCL 3" and "KHRONOS"
    or extensions.has(info, "cl_khr_subgroups") and families.maker_of(info) == "amd" and "AMD"
    or (info.nvidia_architecture or 0) >= 7 and "NVIDIA"
    or nil
end

return extensions
