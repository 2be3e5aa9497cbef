--- A filter's problem for some of its outputs, which still has all of its input.
local problem = require "lunacl.linalg.problem"

local parts = {}

--- Some images, and some outputs along each axis; all of them where it has no run.
---@alias lunacl.Region {images: lunacl.Run, [integer]: lunacl.Run}

---@param p lunacl.Problem
---@param region lunacl.Region
---@return lunacl.Problem part
---@return integer x_start where it starts in x
---@return integer y_start
function parts.of(p, region)
  local part = problem.copy(p)
  local x_start, y_start = region.images.first * p.images.x, region.images.first * p.images.y
  part.images.count = region.images.count
  for a, axis in ipairs(part.axes) do
    if region[a] then
      axis.outputs, axis.pad, y_start = region[a].count, axis.pad - region[a].first, y_start + region[a].first * axis.y
    end
  end
  part.offsets.x, part.offsets.y = p.offsets.x + x_start, p.offsets.y + y_start
  return part, x_start, y_start
end

return parts
