--- The methods of tensors that compute: the operators of array/operators.lua, folds and products. Dtypes meet as
--- those of buffers do.
local buffer_arithmetic = require "lunacl.array.arithmetic"
local dtypes = require "lunacl.support.dtypes"
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local operators = require "lunacl.array.operators"
local records = require "lunacl.array.fold_records"
local tensor = require "lunacl.onnx.tensor"
local terms = require "lunacl.array.terms"
local view = require "lunacl.plan.view"

---@class lunacl.Tensor
local Tensor = tensor.Tensor

--- Whether Lua gets from the operand what a kernel would.
---@param operand lunacl.Tensor|number
---@return boolean
local function suits_lua(operand)
  if type(operand) == "number" then
    return operand == operand
  elseif not operand.is_host or operand.dtype == "uint64" then
    return false
  end
  for _, value in ipairs(operand.list) do
    if value - value ~= 0 then
      return false
    end
  end
  return true
end

---@param operator lunacl.Operator
---@param operands (lunacl.Tensor|number)[]
---@param shape integer[]
---@param device lunacl.Device
---@return lunacl.Tensor
local function on_host(operator, operands, shape, device)
  local leaves, lists, results, row = {}, {}, {}, {}
  for i, operand in ipairs(operands) do
    local is_number = type(operand) == "number"
    leaves[i] = is_number and { value = operand } or terms.operand(operand.dtype, i)
    lists[i] = not is_number and (operand --[[@as lunacl.Tensor]]):expand(shape).list
  end
  local root = terms.apply(info_of(device), operator, table.unpack(leaves))
  for at = 1, tensor.count(shape) do
    for i, list in ipairs(lists) do
      row[i] = list and list[at] or operands[i]
    end
    results[at] = root.operator.answer(table.unpack(row))
  end
  return tensor.listed(device, results, root.dtype, shape)
end

--- One element on the host is a kernel's argument, if another operand gives the dtype.
---@param operator lunacl.Operator
---@param operands (lunacl.Tensor|number)[]
---@return (lunacl.Buffer|number|boolean)[]
local function arguments_of(operator, operands)
  local arguments, first, has_buffer = {}, operator.selects and 2 or 1, {}
  for i, operand in ipairs(operands) do
    if type(operand) == "table" and (i < first or not operand.is_host or operand.count ~= 1) then
      arguments[i], has_buffer[operand.dtype] = operand:buffer(), has_buffer[operand.dtype] or i >= first
    end
  end
  for i, operand in ipairs(operands) do
    if type(operand) == "number" then
      arguments[i] = operand
    elseif not arguments[i] and not has_buffer[operand.dtype] then
      arguments[i], has_buffer[operand.dtype] = operand:buffer(), true
    elseif not arguments[i] and operand.dtype == "bool" then
      arguments[i] = operand.list[1] ~= 0
    else
      arguments[i] = arguments[i] or operand.list[1]
    end
  end
  return arguments
end

---@param operator lunacl.Operator
---@param of_buffers function
---@return fun(...: lunacl.Tensor|number): lunacl.Tensor
local function lifted(operator, of_buffers)
  local count = #operator.variables
  return function(...)
    local operands, shape, is_host, device = { ... }, nil, true, nil
    operands[count + 1] = nil -- Lua gives a unary operator its operand twice
    for _, operand in ipairs(operands) do
      is_host = is_host and suits_lua(operand)
      if type(operand) == "table" then
        shape, device = shape and layout.broadcast(shape, operand.shape) or operand.shape, operand.device
      end
    end
    ---@cast shape integer[]
    ---@cast device lunacl.Device
    if is_host and tensor.count(shape) <= tensor.MOST_ON_HOST then
      return on_host(operator, operands, shape, device)
    end
    local result = of_buffers(table.unpack(arguments_of(operator, operands)))
    return tensor.of(#shape > #result.shape and result:reshape(tensor.with_axes(shape)) or result, shape)
  end
end

for name, operator in pairs(operators) do
  if operator.metamethod then
    Tensor[operator.metamethod] = lifted(operator, buffer_arithmetic.metamethods[operator.metamethod])
  elseif not operator.internal then
    Tensor[name] = lifted(operator, buffer_arithmetic.methods[name])
  end
end

--- The function of tensors for an operator that buffers do not have.
---@param operator lunacl.Operator
---@return fun(...: lunacl.Tensor|number): lunacl.Tensor
function tensor.function_of(operator)
  return lifted(operator, buffer_arithmetic.function_of(operator))
end

local where = lifted(operators.where, buffer_arithmetic.where)

--- For a mask: `a` where it is true, and `b` elsewhere. One of those at least is a tensor.
---@param a lunacl.Tensor|number
---@param b lunacl.Tensor|number
---@return lunacl.Tensor
function Tensor:where(a, b)
  return where(self, a, b)
end

---@param dtype lunacl.Dtype
---@return lunacl.Tensor
function Tensor:astype(dtype)
  if dtype == self.dtype then
    return self
  elseif self.is_host and self.dtype ~= "uint64" then
    return tensor.listed(self.device, self.list, dtype, self.shape)
  end
  return tensor.of(self:buffer():astype(dtype), self.shape)
end

--- Itself, or float32 if it is of half floats, whose sums and squares would overflow.
---@return lunacl.Tensor
function Tensor:widened()
  return dtypes.of[self.dtype].is_half and self:astype "float32" or self
end

--- A fold of buffers, such as "sum" or "argmax", along some axes. Its dtype is that which a buffer would give.
---@param name string
---@param axes integer[]
---@param keepdims boolean?
---@return lunacl.Tensor
function Tensor:fold(name, axes, keepdims)
  if not axes[1] then
    return self:unsqueeze(1):fold(name, { 1 })
  end
  local shape, is_folded, record = {}, {}, records.of[name]
  for _, axis in ipairs(axes) do
    is_folded[axis] = true
  end
  for axis, extent in ipairs(self.shape) do
    shape[#shape + 1] = not is_folded[axis] and extent or keepdims and 1 or nil
  end
  local is_exact = self.dtype == "int64" and not record.averages or name == "min" or name == "max"
  if is_exact and self.count > 0 and #axes == #self.shape and suits_lua(self) then
    local dtype = records.folding(info_of(self.device), record, self.dtype, false).output
    return tensor.listed(self.device, { record.answer(self.list) }, dtype, shape)
  end
  local buffer = self:buffer()
  local result = buffer[name](buffer, { axis = axes, keepdims = true })
  return tensor.of(keepdims and result or result:reshape(tensor.with_axes(shape)), shape)
end

--- The order in memory of a tensor's axes but the last, and the one that undoes it; nothing if that is their own.
---@param x lunacl.Tensor
---@return integer[]?
---@return integer[]?
local function row_order(x)
  local leading, back, is_own = x:layout(), {}, true
  table.remove(leading.shape)
  local order = view.order(leading --[[@as lunacl.View]])
  order[#x.shape] = #x.shape
  for place, axis in ipairs(order) do
    back[axis], is_own = place, is_own and place == axis
  end
  return not is_own and order or nil, back
end

--- NumPy's product of matrices.
---@param other lunacl.Tensor
---@param precision lunacl.Precision?
---@return lunacl.Tensor
function Tensor:matmul(other, precision)
  if not self.shape[1] or not other.shape[1] then
    invalid("%s and %s cannot be multiplied: each needs an axis", self:show(), other:show())
  elseif not self.shape[2] and not other.shape[2] then -- buffers would give a number, and wait for it
    return self:unsqueeze(1):matmul(other, precision):reshape {}
  end
  local order, back = nil, nil
  if #other.shape == 2 and self.shape[3] and not self.is_host then
    order, back = row_order(self)
  end
  if order then -- rows that are taken in the order of memory are one matrix, also where tokens come before the batch
    return self:permute(order):matmul(other, precision):permute(back --[[@as integer[] ]])
  end
  local options = precision and self.dtype == "float32" and { precision = precision } or nil
  return tensor.of(self:buffer():matmul(other:buffer(), options) --[[@as lunacl.Buffer]])
end

--- The result of a function of its buffer that keeps the shape, such as a softmax.
---@param method string
---@param ... any
---@return lunacl.Tensor
function Tensor:mapped(method, ...)
  local buffer = self:buffer()
  return tensor.of(buffer[method](buffer, ...), self.shape)
end
