--- Work-groups and work sizes for lunacl's own kernels. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div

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

--- Whole groups with at least `items` work-items, for a kernel that ignores those past its work.
---@param items integer
---@param group integer
---@return lunacl.WorkSize
function work_size.covering(items, group)
  return { ceil_div(items, group) * group, group = group }
end

return work_size
