--- Made-up operands that an array kernel can walk, and the expression's value for each element.
local dtypes = require "lunacl.dtypes"
local known = require "lunacl.known"
local sixteen = require("lunacl.array.operands").sixteen

--- Rows of three vectors, a few short axes, and an outermost one that takes the rest.
---@param walk lunacl.Walk
---@param count integer
---@return integer[]
local function extents_of(walk, count)
  local extents = {}
  for axis = 1, walk.rank - 1 do
    extents[axis] = axis == 1 and 3 * walk.lanes or axis <= 4 and 2 or 1
    count = (count - 1) // extents[axis] + 1
  end
  extents[walk.rank] = count
  return extents
end

--- Strides that only this mode allows: gaps between rows, an axis that stretches, or skipped elements.
---@param mode lunacl.Mode
---@param extents integer[]
---@param lanes integer
---@return integer[]
local function strides_of(mode, extents, lanes)
  local strides, stride = {}, mode == "STRIDED" and 2 or 1
  for axis, extent in ipairs(extents) do
    strides[axis] = mode ~= "DENSE" and axis == 2 and #extents > 2 and 0 or stride
    stride = stride * extent + (mode == "DENSE" and 0 or lanes)
  end
  return strides
end

---@param at integer from 0
---@param extents integer[]
---@param strides integer[]
---@return integer
local function place_of(at, extents, strides)
  local place = 0
  for axis, extent in ipairs(extents) do
    place, at = place + at % extent * strides[axis], at // extent
  end
  return place
end

--- `draw` gives a value for a dtype of that family.
---@param scope lunacl.Scope
---@param call lunacl.Call
---@param walk lunacl.Walk
---@param count integer
---@param draw fun(family: string, dice: fun(count: integer): integer): number
---@return any[] arguments the kernel's, from `extents` on
---@return number[] values
return function(scope, call, walk, count, draw)
  local extents, dice, columns = extents_of(walk, count), known.dice(), {}
  local arguments, zero = { sixteen { table.unpack(extents) } }, dtypes.of[call.dtype].family == "f" and 0.0 or 0
  for i, mode in ipairs(walk.modes) do
    local family, strides = dtypes.of[walk.dtypes[i]].family, strides_of(mode, extents, walk.lanes)
    local first, elements, column = mode == "STRIDED" and 1 or walk.lanes, {}, {}
    for at = 0, count - 1 do
      local place = mode == "SCALAR" and 0 or first + place_of(at, extents, strides)
      for missing = #elements + 1, place + 1 do
        elements[missing] = draw(family, dice)
      end
      column[at + 1] = elements[place + 1] + zero
    end
    columns[i] = column
    if mode == "SCALAR" then
      table.insert(arguments, elements[1])
    else
      table.insert(arguments, scope:scratch(walk.dtypes[i], elements))
      table.insert(arguments, first)
      arguments[#arguments + 1] = mode ~= "DENSE" and sixteen(strides) or nil
    end
  end

  local values, own, answer = {}, {}, call.expression.answer --[[@as function]]
  for at = 1, count do
    for i, column in ipairs(columns) do
      own[i] = column[at]
    end
    values[at] = known.stored(answer(table.unpack(own)), call.result)
  end
  return arguments, values
end
