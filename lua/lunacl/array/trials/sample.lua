--- Made-up operands for the known-answer test of an array kernel, and a formula's value for each element.
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local graph = require "lunacl.array.graph"
local known = require "lunacl.runtime.known"
local operations = require "lunacl.array.operations"
local shapes = require "lunacl.support.shapes"

local sample = {}

--- Gives a value for a dtype of that family.
---@alias lunacl.Draw fun(family: string, dice: fun(count: integer): integer): number

--- Small numbers, zero among them, that every dtype holds exactly.
---@type lunacl.Draw
function sample.small(family, dice)
  return family == "f" and (dice(21) - 10) / 4 or family == "b" and dice(2) or dice(11) - (family == "i" and 5 or 0)
end

--- Rows with gaps between them, which keep them aligned for `lanes`. The first of several axes runs backwards.
---@param shape integer[]
---@param lanes integer
---@param step integer along the innermost axis
---@return lunacl.Layout
function sample.layout(shape, lanes, step)
  local strides, stride = {}, step
  for axis = #shape, 1, -1 do
    strides[axis], stride = stride, (stride * shape[axis] // lanes + 1) * lanes
  end
  local back = #shape > 1 and strides[1] * (shape[1] - 1) or 0
  strides[1] = #shape > 1 and -strides[1] or strides[1]
  return { shape = shape, strides = strides, offset = lanes + back }
end

--- An operand's step from one lane to the next: 0 if the kernel was built to broadcast it, else 1.
---@param form lunacl.Form
---@param slot integer from 1
---@return integer
function sample.step(form, slot)
  return ~(form.defines.SPLATS or 0) >> slot & 1
end

--- A shape with enough axes before its own to need all that a kernel was built for, up to 5.
---@param indexing lunacl.Indexing
---@param ... integer
---@return integer[]
function sample.shape(indexing, ...)
  return indexing.AXES > 4 and { 2, 2, 2, ... } or { ... }
end

--- Where each element is, in row-major order.
---@param array lunacl.Layout
---@return integer[]
local function places_of(array)
  local places = { array.offset }
  for axis, extent in ipairs(array.shape) do
    local finer, stride = {}, array.strides[axis]
    for i, place in ipairs(places) do
      for step = 1, extent do
        finer[(i - 1) * extent + step] = place + (step - 1) * stride
      end
    end
    places = finer
  end
  return places
end

--- A view in scratch memory, and a function that gives its elements as they are then.
---@param scope lunacl.Scope
---@param dtype lunacl.Dtype
---@param array lunacl.Layout
---@param fill fun(): number gives what each place of its storage holds
---@return lunacl.Buffer
---@return number[] elements in row-major order
---@return fun(): number[] read
function sample.view(scope, dtype, array, fill)
  local places, stored, size = places_of(array), {}, 0
  for _, place in ipairs(places) do
    size = math.max(size, place + 1)
  end
  for place = 1, size do
    stored[place] = fill()
  end
  local function pick(all)
    local elements = {}
    for i, place in ipairs(places) do
      elements[i] = all[place + 1]
    end
    return elements
  end
  local base = scope:scratch(dtype, stored)
  return core.restride(base, array.offset, array.shape, array.strides),
    pick(stored),
    function()
      return pick(base:totable())
    end
end

--- A view for a result, which holds no likely one, and a function that tells whether it then holds some.
---@param scope lunacl.Scope
---@param dtype lunacl.Dtype
---@param array lunacl.Layout
---@return lunacl.Buffer
---@return fun(expected: number[]): boolean
function sample.result(scope, dtype, array)
  local view, _, read = sample.view(scope, dtype, array, function()
    return dtype == "bool" and 1 or 99
  end)
  return view, function(expected)
    return known.match(read(), expected, dtype)
  end
end

--- Whether every device must get this very value, and Lua can go on with it.
---@param value number before it is stored
---@param dtype lunacl.Dtype
---@return boolean
local function is_exact(value, dtype)
  if dtypes.of[dtype].family ~= "f" then
    return dtype ~= "uint64" or dtypes.stored(value, dtype) >= 0
  end
  local is_normal = value == 0 or math.abs(value) >= 0x1p-14 and math.abs(value) <= 0x1p15
  return is_normal and dtypes.stored(value, "float32") == value
end

--- A step's value for each element, or nil if a device may rightly get others than Lua does.
---@param node lunacl.Node
---@param columns table<lunacl.Node, number[]>
---@param count integer
---@param is_last boolean?
---@return number[]?
local function column_of(node, columns, count, is_last)
  local column, sources, answer = {}, {}, node.operation and node.operation.answer
  if node.operation and not answer then
    return nil
  end
  for i, source in ipairs(node.sources or {}) do
    sources[i] = columns[source]
    local is_given = source.position or source.sources and not source.operation and source.sources[1].position
    if node.operation and node.operation.rough and not (is_last and is_given) then
      return nil
    end
  end
  ---@cast answer function
  local x, y, z = sources[1], sources[2], sources[3]
  for i = 1, count do
    local value = not x and dtypes.stored(node.value --[[@as number]], node.dtype)
      or not answer and x[i]
      or z and answer(x[i], y[i], z[i])
      or y and answer(x[i], y[i])
      or answer(x[i])
    if not is_last and not is_exact(value, node.dtype) then
      return nil
    end
    column[i] = dtypes.stored(value, node.dtype)
  end
  return column
end

--- Operands of a shape. It gives no values for a formula whose answer is not certain.
---@param scope lunacl.Scope
---@param formula lunacl.Formula
---@param layout_of fun(slot: integer): lunacl.Layout for each array, from 1
---@param draw lunacl.Draw
---@return number[]? values
---@return lunacl.Buffer[] arrays
---@return any[] operands the kernel's
function sample.operands(scope, formula, layout_of, draw)
  local dice, count, columns, arrays, operands = known.dice(), shapes.count(layout_of(1).shape), {}, {}, {}
  for i, node in ipairs(formula.inputs) do
    local family = dtypes.of[node.dtype].family
    local function fill()
      return draw(family, dice) + (family == "f" and 0.0 or 0)
    end
    if node.value then
      operands[i], columns[node] = fill(), {}
      for at = 1, count do
        columns[node][at] = operands[i]
      end
    else
      operands[i], columns[node] = sample.view(scope, node.dtype, layout_of(#arrays + 1), fill)
      arrays[#arrays + 1] = operands[i]
    end
  end
  for i, node in ipairs(formula.steps) do
    columns[node] = columns[node] or column_of(node, columns, count, i == #formula.steps or formula.is_understudy)
    if not columns[node] then
      return nil, arrays, operands
    end
  end
  return columns[formula.steps[#formula.steps]], arrays, operands
end

--- A formula of the same operands and result whose answer is certain. Nobody knows that of a user's
--- expression, and made-up data could crash it, so this one is tested in its place.
---@param formula lunacl.Formula
---@param multiplies boolean? whether to take their product, and not their sum
---@return lunacl.Formula
function sample.understudy(formula, multiplies)
  local root
  for _, node in ipairs(formula.inputs) do
    local term = graph.convert(graph.step(operations.abs, node.dtype, { node }), formula.dtype)
    root = root and graph.step(multiplies and operations.multiply or operations.add, formula.dtype, { root, term })
      or term
  end
  local understudy = graph.formula("understudy", root)
  understudy.is_understudy, understudy.is_transient = true, formula.is_transient
  return understudy
end

--- The rows that a contiguous array has along some axes, in the order of what is left.
---@param values number[]
---@param shape integer[]
---@param mask integer with bit `axis` set for each
---@return number[][]
function sample.rows(values, shape, mask)
  local kept, count = { shape = shape, strides = {}, offset = 1 }, 1
  for axis = #shape, 1, -1 do
    local is_kept = mask >> axis & 1 == 0
    kept.strides[axis], count = is_kept and count or 0, is_kept and count * shape[axis] or count
  end
  local rows = {}
  for i, row in ipairs(places_of(kept)) do
    rows[row] = rows[row] or {}
    table.insert(rows[row], values[i])
  end
  return rows
end

return sample
