--- Operations applied to each other's results, with the dtype of each step. Pure: no device is needed.
local dtypes = require "lunacl.support.dtypes"
local invalid = require("lunacl.support.errors").invalid
local operations = require "lunacl.array.operations"
local promotion = require "lunacl.array.promotion"

local graph = {}

--- An operand, a constant, a conversion of its one source, or an operation on its sources. It holds no buffer.
---@class lunacl.Node
---@field dtype lunacl.Dtype? nil for a Lua value, which has none until it meets an array
---@field value number|boolean|nil that Lua value, in the call that was traced
---@field position integer? of an operand among the call's arguments; a constant has none
---@field name string? of an operand, for errors
---@field is_boolean boolean? whether the operand is true or false, which a kernel takes as 1 or 0
---@field is_shift boolean? whether the operand has one element for each row of a fold
---@field sources lunacl.Node[]?
---@field operation lunacl.Operation?
---@field depth integer? the length of the longest chain of sources

--- A graph, in the order in which a kernel computes it.
---@class lunacl.Formula
---@field name string of its kernel
---@field steps lunacl.Node[] each after its sources; the last is the result
---@field inputs lunacl.Node[] the operands among them, in the order of the call's arguments
---@field arrays lunacl.Node[] those that are no Lua values
---@field dtype lunacl.Dtype
---@field is_understudy boolean?
---@field is_transient boolean? whether it is a user's, so that its programs go when nothing uses them

--- One of a call's arguments: a buffer of a dtype, or a Lua value.
---@param dtype lunacl.Dtype?
---@param position integer? 1 by default
---@return lunacl.Node
function graph.operand(dtype, position)
  return { dtype = dtype, position = position or 1 }
end

--- core.key tells apart the numbers that a dtype holds, so this check serves every call with the same key.
---@param node lunacl.Node a Lua value
---@param dtype lunacl.Dtype
---@return lunacl.Node
local function typed(node, dtype)
  local value = node.value == true and 1 or node.value or 0
  if not dtypes.holds(dtypes.of[dtype], value) then
    invalid("%s is %s, which %s cannot hold; convert the buffer with astype", node.name or "a number", value, dtype)
  end
  return { dtype = dtype, value = value, position = node.position, is_boolean = type(node.value) == "boolean" }
end

--- As buffer:astype does.
---@param node lunacl.Node
---@param dtype lunacl.Dtype
---@return lunacl.Node
function graph.convert(node, dtype)
  if not node.dtype then
    return typed(node, dtype)
  end
  return node.dtype == dtype and node or { dtype = dtype, sources = { node }, depth = (node.depth or 0) + 1 }
end

--- The dtype in which nodes meet.
---@param info lunacl.DeviceInfo
---@param nodes lunacl.Node[]
---@param floating boolean?
---@param widens boolean? whether integers and bools become 64 bits wide
---@return lunacl.Dtype
function graph.common_dtype(info, nodes, floating, widens)
  local operands = {}
  for i, node in ipairs(nodes) do
    operands[i] = node.dtype or node.value
  end
  local dtype = promotion.of_operands(operands, floating, info.float64)
  return widens and dtypes.of[dtype].family ~= "f" and dtype ~= "uint64" and "int64" or dtype
end

--- The operation on nodes that are converted to `dtype`, but for its condition.
---@param operation lunacl.Operation
---@param dtype lunacl.Dtype
---@param nodes lunacl.Node[]
---@return lunacl.Node
function graph.step(operation, dtype, nodes)
  local sources, depth = {}, 0
  for i, node in ipairs(nodes) do
    sources[i] = graph.convert(node, i == 1 and operation.selects and "bool" or dtype)
    depth = math.max(depth, sources[i].depth or 0)
  end
  return { dtype = operation.dtype or dtype, operation = operation, sources = sources, depth = depth + 1 }
end

---@param node lunacl.Node
---@return string?
local function family_of(node)
  return node.dtype and dtypes.of[node.dtype].family
end

--- Integers are compared as the numbers that they are, also where no dtype holds both.
---@param operation lunacl.Operation
---@param dtype lunacl.Dtype in which they would meet
---@param pair lunacl.Node[]
---@return lunacl.Node
local function compare(operation, dtype, pair)
  for i, node in ipairs(pair) do
    local other = pair[3 - i]
    if family_of(node) == "i" and other.dtype == "uint64" then
      local is_negative = graph.step(operations.lt, node.dtype, { node, { value = 0 } })
      local if_so = { value = operation.answer(i, 3 - i) }
      return graph.step(operations.where, "bool", { is_negative, if_so, graph.step(operation, "uint64", pair) })
    elseif not node.dtype and math.type(node.value) == "integer" and family_of(other) ~= "f" and dtype ~= "uint64" then
      dtype = dtypes.holds(dtypes.of[dtype], node.value) and dtype or "int64"
    end
  end
  return graph.step(operation, dtype, pair)
end

--- An operation on nodes, of which one at least is an array, by the rules of the operators.
---@param info lunacl.DeviceInfo
---@param operation lunacl.Operation
---@param ... lunacl.Node
---@return lunacl.Node
function graph.apply(info, operation, ...)
  local nodes = { ... }
  local dtype = graph.common_dtype(info, { select(operation.selects and 2 or 1, ...) }, operation.floating)
  if operation.whole and dtypes.of[dtype].family == "f" then
    local shown = {}
    for i, node in ipairs(nodes) do
      shown[i] = node.dtype or tostring(node.value)
    end
    invalid("%s takes integers or bools that meet in one dtype, got %s", operation.symbol, table.concat(shown, " and "))
  elseif dtype == "bool" and operation.of_bools == false then
    invalid("%s does not take bools; ~ inverts a mask, or finds where two differ", operation.symbol)
  elseif operation.compares then
    return compare(operation, dtype, nodes)
  elseif dtype == "bool" then
    operation, dtype = operation == operations.invert and operations["not"] or operation, operation.of_bools or dtype
  end
  return graph.step(operation, dtype, nodes)
end

---@param name string
---@param root lunacl.Node
---@return lunacl.Formula
function graph.formula(name, root)
  local formula, seen = { name = name, steps = {}, inputs = {}, arrays = {}, dtype = root.dtype }, {}
  local function visit(node)
    if seen[node] then
      return
    end
    seen[node] = true
    for _, source in ipairs(node.sources or {}) do
      visit(source)
    end
    formula.steps[#formula.steps + 1] = node
    formula.inputs[#formula.inputs + 1] = node.position and node or nil
  end
  visit(root)
  table.sort(formula.inputs, function(a, b)
    return a.position < b.position
  end)
  for _, node in ipairs(formula.inputs) do
    formula.arrays[#formula.arrays + 1] = node.value == nil and node or nil
  end
  return formula
end

return graph
