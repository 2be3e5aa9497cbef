--- Work-groups and work sizes for lunacl's own kernels. Pure: no device is needed.
local work_size = {}

--- The most work-items that a group of one dimension may have.
---@param info lunacl.DeviceInfo
---@return integer
function work_size.largest_group(info)
  return math.min(info.max_group_size, info.max_group_shape[1])
end

--- The largest power of two up to `wanted` that a work-group may have.
---@param info lunacl.DeviceInfo
---@param wanted integer
---@return integer
function work_size.group(info, wanted)
  while wanted > work_size.largest_group(info) do
    wanted = wanted // 2
  end
  return wanted
end

return work_size
