--- The checks that layers and filters share.
local check = require "lunacl.support.check"
local find_device = require("lunacl.runtime.devices").find
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"

local operands = {}

---@param selector any the device option
---@param buffer lunacl.Buffer?
---@param name string of the buffer
---@return lunacl.Device
function operands.device(selector, buffer, name)
  if buffer and selector == nil then
    return buffer.device
  end
  local device = find_device(selector)
  return buffer and check.buffer_on(buffer, name, device).device or device
end

---@param out lunacl.Buffer
---@param operand lunacl.Buffer?
---@param name string
function operands.check_apart(out, operand, name)
  if operand and out:overlaps(operand) then
    invalid(
      "out (%s) overlaps the %s (%s); a convolution cannot work in place",
      shapes.show(out.shape, out.dtype),
      name,
      shapes.show(operand.shape, operand.dtype)
    )
  end
end

return operands
