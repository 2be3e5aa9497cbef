--- The checks that layers, filters and resizing share.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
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
---@param operand any
---@param name string
function operands.check_apart(out, operand, name)
  if core.class(operand) == "Buffer" and out:overlaps(operand) then
    invalid(
      "out (%s) overlaps the %s (%s); a convolution cannot work in place",
      shapes.show(out.shape, out.dtype),
      name,
      shapes.show(operand.shape, operand.dtype)
    )
  end
end

--- float32 holds the integers up to 2^24, so wider ones are worked in float64 where there is any.
---@param info lunacl.DeviceInfo
---@param input lunacl.Dtype
---@param output lunacl.Dtype
---@return "float32"|"float64"
function operands.arithmetic(info, input, output)
  local from, to = dtypes.of[input], dtypes.of[output]
  local has_wide_integers = (from.family ~= "f" and from.size >= 4) or (to.family ~= "f" and to.size >= 4)
  local is_double = input == "float64" or output == "float64" or (has_wide_integers and info.float64)
  dtypes.check_supported(info, is_double and "float64" or "float32")
  return is_double and "float64" or "float32"
end

return operands
