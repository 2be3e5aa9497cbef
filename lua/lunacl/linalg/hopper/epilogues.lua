--- Which epilogues hopper.cl takes, and how it gets their operands. Pure: no device is needed.
local axes = require "lunacl.linalg.hopper.axes"
local dtypes = require "lunacl.support.dtypes"

local epilogues = {}

--- A pixel's channels must lie along the walk's first axis, and a result must be at least as wide as a factor.
---@param p lunacl.Problem
---@param epilogue lunacl.Epilogue
---@return boolean
function epilogues.takes(p, epilogue)
  local size, own = dtypes.of[epilogue.formula.dtype].size, epilogue.axes
  return (size == 4 or size == dtypes.of[p.input].size) and (not own[2] or own[1].extent % p.channels.count == 0)
end

--- ALIKE and STAGED of hopper_results.cl.
---@param p lunacl.Problem
---@param epilogue lunacl.Epilogue
---@return {ALIKE: integer, STAGED: integer}
function epilogues.defines(p, epilogue)
  local walk, defines = epilogue.axes, { ALIKE = 0, STAGED = 0 }
  local are_rows_alike, can_stage = true, p.output == epilogue.formula.dtype and axes.is_aligned(p, p.offsets.r % 16)
  for _, axis in ipairs(assert(axes.of(p))) do
    are_rows_alike = are_rows_alike and (axis.outputs == 1 or axis.bias ~= nil or axis.r % walk[1].extent == 0)
    can_stage = can_stage and (axis.outputs == 1 or axes.is_aligned(p, axis.r))
  end
  for slot, v in ipairs(epilogue.formula.views) do
    local is_alike = are_rows_alike or walk[1][slot + 1] == 0
    local is_staged = can_stage and v.dtype == p.output and axes.is_aligned(p, v.offset % 16)
    for i, axis in ipairs(walk) do
      is_alike, is_staged = is_alike and (i == 1 or axis[slot + 1] == 0), is_staged and axis[slot + 1] == axis[1]
    end
    defines.ALIKE = defines.ALIKE | (is_alike and 1 << slot or 0)
    defines.STAGED = is_staged and not is_alike and slot or defines.STAGED
  end
  return defines
end

return epilogues
