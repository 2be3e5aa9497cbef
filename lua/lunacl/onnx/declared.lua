--- What a model's file declares of its inputs or its outputs. It notes in the program those that have no axes.
local invalid = require("lunacl.support.errors").invalid
local quoted = require("lunacl.onnx.attributes").quoted
local types = require "lunacl.onnx.types"

local NONE = {}

--- What a model takes or gives.
---@class lunacl.ModelValue
---@field name string
---@field dtype lunacl.Dtype? nil for an output whose type the file does not give
---@field shape (integer|string)[]? an extent that may vary is a string; nil if the file does not say

---@param program lunacl.OnnxProgram
---@param list table[]
---@param role "input"|"output"
---@return lunacl.ModelValue[]
return function(program, list, role)
  local values = {}
  for i, raw in ipairs(list) do
    local own, kind = { name = raw.name or "" }, next(raw.type or NONE)
    program.place = ("its %s %s"):format(role, quoted(raw.name))
    if kind ~= "tensor" and (kind or role == "input") then
      invalid("it is %s, and lunacl takes and gives only tensors", kind and "of the type " .. kind or "of no type")
    end
    local declared = kind and raw.type.tensor or NONE
    own.dtype = (role == "input" or (declared.elem_type or 0) ~= 0) and types.dtype(declared.elem_type) or nil
    local shape = { 1 } ---@type (integer|string)[]
    own.shape, program.scalars[own] = declared.shape and shape, declared.shape and not declared.shape.dim
    for axis, extent in ipairs(declared.shape and declared.shape.dim or NONE) do
      local fixed = (extent.dim_value or -1) >= 0 and extent.dim_value
      shape[axis] = fixed or extent.dim_param ~= "" and extent.dim_param or "?"
    end
    values[i] = own
  end
  return values
end
