--- What the variants that use planes.cl share. Pure: no device is needed.
local problem = require "lunacl.linalg.problem"

local planes = {}

--- Adds the macros of a kernel that is built for one filter and its steps.
---@param defines table<string, any>
---@param p lunacl.Problem
---@return string name for the variant
function planes.fix_filter(defines, p)
  local across, down = p.axes[1], problem.axis(p, 2)
  defines.FILTER_HEIGHT, defines.FILTER_WIDTH = down.taps, across.taps
  defines.STRIDE_Y, defines.STRIDE_X = down.stride, across.stride
  defines.DILATION_Y, defines.DILATION_X = down.dilation, across.dilation
  local format = " for %dx%d stride %d,%d dilation %d,%d"
  return format:format(down.taps, across.taps, down.stride, across.stride, down.dilation, across.dilation)
end

--- Whether planes.cl takes so many axes.
---@param p lunacl.Problem
---@return boolean
function planes.suit(p)
  return not p.phased and (#p.axes <= 2 or p.border ~= nil)
end

---@param p lunacl.Problem
---@return integer planes of x that one of y is made from
function planes.inputs(p)
  return p.inputs.count * problem.axis(p, 3).taps
end

---@param p lunacl.Problem
---@return integer planes of y for each channel of a group
function planes.outputs(p)
  return p.images.count * p.groups.count * problem.axis(p, 3).outputs
end

return planes
