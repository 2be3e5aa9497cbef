--- From an expression's operands to the arguments of operands.cl.
local broadcast = require "lunacl.array.broadcast"
local check = require "lunacl.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.dtypes"
local invalid = require("lunacl.errors").invalid
local kernel_files = require "lunacl.kernel_files"
local promotion = require "lunacl.array.promotion"
local shapes = require "lunacl.shapes"

local operands = {}

--- An expression with its operands.
---@class lunacl.Call
---@field expression lunacl.Expression
---@field values (lunacl.Buffer|number)[]
---@field device lunacl.Device
---@field info lunacl.DeviceInfo
---@field shape integer[] to which they broadcast
---@field dtype lunacl.Dtype in which they meet
---@field result lunacl.Dtype

--- An expression that differs from another in a few fields.
---@param expression lunacl.Expression
---@param fields table
---@return lunacl.Expression
function operands.variation(expression, fields)
  return setmetatable(fields, { __index = expression })
end

---@param call lunacl.Call
local function check_numbers(call)
  local type_info = dtypes.of[call.dtype]
  for i, value in ipairs(call.values) do
    if type(value) == "number" and not dtypes.holds(type_info, value) then
      invalid(
        "%s is %s, which %s cannot hold; convert the buffer with astype",
        call.expression.variables[i],
        value,
        call.dtype
      )
    end
  end
end

---@param expression lunacl.Expression
---@param ... any
---@return lunacl.Call
function operands.check(expression, ...)
  local values, variables, device, shape = { ... }, expression.variables, nil, nil
  if select("#", ...) > #variables then
    invalid(
      "%s takes %d operands (%s), got %d",
      expression.name,
      #variables,
      table.concat(variables, ", "),
      select("#", ...)
    )
  end
  for i, name in ipairs(variables) do
    local value = values[i]
    if core.class(value) == "Buffer" then
      device = check.buffer_on(value, name, device or value.device).device
      shape = shape and broadcast.shape(shape, value.shape) or value.shape
    elseif type(value) ~= "number" then
      invalid("%s: %s must be a buffer or a number, got %s", expression.name, name, check.show(value))
    end
  end
  if not device then
    invalid("%s: at least one of %s must be a buffer", expression.name, table.concat(variables, ", "))
  end
  ---@cast device lunacl.Device
  local info = kernel_files.info_of(device)
  local dtype = promotion.of_operands(values, expression.floating, info.float64)
  if expression.widens and dtypes.of[dtype].family ~= "f" and dtype ~= "uint64" then
    dtype = "int64"
  end
  local call = { expression = expression, values = values, device = device, info = info, shape = shape, dtype = dtype }
  call.result = expression.dtype or dtype
  dtypes.check_supported(device, info, dtype)
  dtypes.check_supported(device, info, call.result)
  check_numbers(call)
  return call
end

---@alias lunacl.Mode "SCALAR"|"DENSE"|"ROWS"|"STRIDED"

--- How a call's elements are walked.
---@class lunacl.Walk
---@field lanes integer
---@field rank integer
---@field long boolean whether an index may pass 2^31
---@field modes lunacl.Mode[] each operand's macro
---@field dtypes lunacl.Dtype[] each operand's
---@field arguments any[] the kernel's, from `extents` on
---@field key string tells apart the walks and calls that need different kernels

---@param list integer[]
---@return integer[]
function operands.sixteen(list)
  for axis = #list + 1, 16 do
    list[axis] = 0
  end
  return list
end

--- A GPU's widest access is 16 bytes. A CPU does well with a cache line.
---@param call lunacl.Call
---@return integer
local function most_lanes(call)
  local size = math.max(dtypes.of[call.dtype].size, dtypes.of[call.result].size)
  return math.min(16, (call.info.type == "cpu" and 64 or 16) // size)
end

--- The macro that loads a buffer.
---@param extents integer[]
---@param strides integer[]
---@param offset integer
---@param lanes integer
---@return lunacl.Mode
local function mode_of(extents, strides, offset, lanes)
  local dense_stride, is_dense, is_aligned = 1, true, offset % lanes == 0
  for axis, extent in ipairs(extents) do
    is_dense = is_dense and (strides[axis] == dense_stride or extent == 1)
    is_aligned = is_aligned and (axis == 1 or strides[axis] % lanes == 0)
    dense_stride = dense_stride * extent
  end
  return is_aligned and (is_dense and "DENSE" or strides[1] == 1 and "ROWS") or "STRIDED"
end

---@param call lunacl.Call
---@param order integer[]? of the axes
---@param row integer? a number of elements that the lanes must not run across
---@param plain boolean? true for single elements at any strides, which needs the fewest tricks of a compiler
---@return lunacl.Walk
function operands.walk(call, order, row, plain)
  local strides = {}
  for i, value in ipairs(call.values) do
    strides[i] = type(value) ~= "number" and broadcast.strides(value.shape, call.shape) or nil
  end
  local extents, steps = broadcast.collapse(call.shape, strides, order)
  local lanes = plain and 1 or most_lanes(call)
  while (#extents > 1 and extents[1] % lanes ~= 0) or (row or lanes) % lanes ~= 0 do
    lanes = lanes // 2
  end

  ---@type integer, lunacl.Mode[], lunacl.Dtype[], any[]
  local rank, modes, types, arguments = #extents, {}, {}, { extents }
  for i, value in ipairs(call.values) do
    local mode, dtype = "SCALAR", call.dtype
    if type(value) == "number" then
      arguments[#arguments + 1] = value
    else
      mode, dtype = plain and "STRIDED" or mode_of(extents, steps[i], value.offset, lanes), value.dtype
      local whole = value.base or value
      arguments[#arguments + 1] = whole.dtype == dtype and whole or core.retype(whole, dtype)
      arguments[#arguments + 1] = value.offset
      arguments[#arguments + 1] = mode ~= "DENSE" and operands.sixteen(steps[i]) or nil
    end
    modes[i], types[i] = mode, dtype
  end
  operands.sixteen(extents)
  local long, expression = shapes.count(call.shape) >= 1 << 31, call.expression
  local key = table.concat({
    expression.name,
    table.concat(expression.variables, ","),
    expression.text,
    expression.answer and "built in" or "",
    call.dtype,
    call.result,
    lanes,
    rank,
    long and "long" or "",
    table.concat(modes),
    table.concat(types),
  }, "\0")
  return { lanes = lanes, rank = rank, long = long, modes = modes, dtypes = types, arguments = arguments, key = key }
end

return operands
