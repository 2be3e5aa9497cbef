--- The dtype in which mixed operands meet, by NumPy 2's rules. Pure: no device is needed.
local dtypes = require "lunacl.dtypes"

local promotion = {}

--- The smallest dtype that holds the values of both; float64 where there is none.
---@param a lunacl.Dtype
---@param b lunacl.Dtype
---@return lunacl.Dtype
function promotion.of_pair(a, b)
  local narrow, wide = dtypes.of[a], dtypes.of[b]
  if narrow.family == wide.family then
    return narrow.size > wide.size and a or b
  elseif narrow.family == "f" or wide.family == "u" then
    narrow, wide = wide, narrow
  end
  return dtypes.find(wide.family, math.max(wide.size, 2 * narrow.size)) or "float64"
end

--- A Lua number takes the dtype of the buffers, but a float among integers makes them floats.
---@param operands (lunacl.Buffer|number)[] with at least one buffer
---@param floating boolean? whether the operation needs floats
---@param has_float64 boolean
---@return lunacl.Dtype
function promotion.of_operands(operands, floating, has_float64)
  ---@type lunacl.Dtype, boolean
  local dtype, asked
  for _, operand in ipairs(operands) do
    if type(operand) == "number" then
      floating = floating or math.type(operand) == "float"
    else
      local own = operand.dtype
      dtype, asked = dtype and dtype ~= own and promotion.of_pair(dtype, own) or own, asked or own == "float64"
    end
  end
  dtype = floating and promotion.of_pair(dtype, "float32") or dtype
  if dtype == "float64" and not has_float64 and not asked then
    return "float32"
  end
  return dtype
end

return promotion
