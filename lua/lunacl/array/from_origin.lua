--- Great integers on a device without float64. float32 would round them to equal values, so what depends on their
--- differences counts them from an origin nearby. Pure: no device is needed.
local dtypes = require "lunacl.support.dtypes"
local terms = require "lunacl.array.terms"

local from_origin = {}

---@type lunacl.Operator
local DIFFERENCE = {
  name = "difference",
  variables = { "x", "y" },
  text = "x < y ? -(float)(WRAPPING(y) - WRAPPING(x)) : (float)(WRAPPING(x) - WRAPPING(y))",
  dtype = "float32",
  answer = function(x, y)
    return x - y + 0.0
  end,
}

---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
---@return boolean
function from_origin.is_needed(info, dtype)
  return not info.float64 and dtypes.of[dtype].family ~= "f" and dtypes.of[dtype].size > 2
end

--- x - origin, rounded to float32 only after the subtraction.
---@param x lunacl.Term
---@param origin lunacl.Term
---@return lunacl.Term
function from_origin.term(x, origin)
  return terms.step(DIFFERENCE, x.dtype, { x, origin })
end

return from_origin
