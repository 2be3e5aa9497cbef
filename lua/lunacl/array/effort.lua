--- How much work the array kernels do, so that no launch outlasts a display's watchdog. Pure: no device is needed.
local dtypes = require "lunacl.support.dtypes"
local families = require "lunacl.runtime.tuning.families"
local watchdog = require "lunacl.runtime.watchdog"

local effort = {}

--- What an element costs that shares its line of the cache with no neighbour.
local LINE_BYTES = 64

--- Of arithmetic in a dtype.
---@param info lunacl.DeviceInfo
---@param operations number
---@param dtype lunacl.Dtype
---@return number
function effort.computing(info, operations, dtype)
  return watchdog.work(dtype == "float64" and operations / families.of(info).float64 or operations, 0)
end

--- Of loading or storing an element.
---@param dtype lunacl.Dtype
---@param step integer? from its neighbour; nil if it may lie anywhere
---@return number
function effort.moving(dtype, step)
  return watchdog.work(0, math.min(dtypes.of[dtype].size * math.max(math.abs(step or LINE_BYTES), 1.0), LINE_BYTES))
end

--- Of adding a term to one of total.cl's totals. Those in float32 are compensated.
---@param info lunacl.DeviceInfo
---@param total lunacl.Dtype
---@return number
function effort.adding(info, total)
  return effort.computing(info, total == "float32" and 32 or 2, total)
end

--- The most steps that each work-item of a group may take, since a launch is cut only between groups.
---@param info lunacl.DeviceInfo
---@param group integer
---@param work number of a step
---@return integer
function effort.most_steps(info, group, work)
  local steps = math.min(watchdog.item_steps(info), watchdog.group_work(info) / (group * work), 2 ^ 62)
  return math.max(math.floor(steps), 1)
end

return effort
