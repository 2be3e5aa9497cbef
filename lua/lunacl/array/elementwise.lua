--- Launching elementwise.cl.
local ceil_div = require("lunacl.shapes").ceil_div
local kernel_files = require "lunacl.kernel_files"
local operands = require "lunacl.array.operands"
local work_size = require "lunacl.work_size"

local elementwise = {}

--- Fills `out`, which has as many elements as the call, and overlaps none of its operands.
---@param call lunacl.Call
---@param out lunacl.Buffer
---@param order integer[]? in which to walk the call's axes
---@return lunacl.Buffer out
function elementwise.into(call, out, order)
  local walk, built, group =
    operands.walk(call, order), kernel_files.built_for(call.device), work_size.group(call.info, 256)
  if not built[walk.key] then
    local program <close> = operands.build(call, walk, "elementwise", { GROUP = group })
    built[walk.key] = program:kernel()
  end
  built[walk.key](ceil_div(#out, walk.lanes * group) * group, out, #out, table.unpack(walk.arguments))
  return out
end

---@param expression lunacl.Expression
---@param ... any its operands
---@return lunacl.Buffer
function elementwise.apply(expression, ...)
  local call = operands.check(expression, ...)
  return elementwise.into(call, call.device:empty(call.result, call.shape))
end

return elementwise
