--- Following the steps of attention through a graph, from its softmax outwards. Pure: no device is needed.
local dtypes = require "lunacl.support.dtypes"
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local operators = require "lunacl.array.operators"
local view = require "lunacl.plan.view"

local matching = {}

--- What has been found around a softmax.
---@class lunacl.AttentionMatch
---@field uses table
---@field sizes integer[]
---@field taken lunacl.Node[] that the new node stands for
---@field multiply lunacl.Number[]
---@field divide lunacl.Number[]
---@field masks lunacl.View[] floats to add, or else one of bools
---@field fill lunacl.Number? for the scores that it leaves out
---@field drops boolean?
---@field clears "nan"?

--- The operand that a term is, but for conversions between floats.
---@param node lunacl.Node
---@param term lunacl.Term
---@return any
local function operand_of(node, term)
  local source = term.sources and term.sources[1]
  if not source or term.operator or term.fold then
    return term.position and node.operands[term.position]
  end
  return dtypes.of[term.dtype].family == "f" and dtypes.of[source.dtype].family == "f" and operand_of(node, source)
end

--- What a node does to each element, if that is one operator or a copy, and its operands.
---@param node lunacl.Node?
---@return lunacl.Operator|"copy"|nil
---@return any ...
local function step_of(node)
  if not node or node.operation ~= maps.MAP or node.mask or node.is_opaque or node.rewrites then
    return nil
  end
  local operands = {}
  for i, source in ipairs(node.root.operator and node.root.sources or { node.root }) do
    operands[i] = operand_of(node, source)
    if not operands[i] then
      return nil
    end
  end
  return node.root.operator or "copy", table.unpack(operands)
end

---@param node lunacl.Node?
---@return boolean
local function is_product(node)
  return node ~= nil and node.name == "matmul" and node.dtype ~= nil and not node.root and not node.rewrites
end

--- The node that makes all of a view's storage, if only so many others see that.
---@param match lunacl.AttentionMatch
---@param v any
---@param readers integer?
---@return lunacl.Node?
local function maker_of(match, v, readers)
  local own = view.is(v) and v.storage < 0 and match.uses[v.storage]
  if not own or own.is_kept or #own.writers ~= 1 or #own.readers ~= (readers or 1) then
    return nil
  end
  local out = own.writers[1].outputs[1]
  local is_whole = view.is_contiguous(out) and view.bytes(out) == match.sizes[-v.storage]
  return is_whole and out.dtype == v.dtype and own.writers[1] or nil
end

--- The same, if the view goes through it in order.
---@param match lunacl.AttentionMatch
---@param v any
---@param readers integer?
---@return lunacl.Node?
local function source_of(match, v, readers)
  local maker = maker_of(match, v, readers)
  return maker and view.is_contiguous(v) and view.count(v) == view.count(maker.outputs[1]) and maker or nil
end

--- The view that a node copies or scales, and the number with the list that it belongs in.
---@param node lunacl.Node?
---@return lunacl.View?
---@return lunacl.Number?
---@return "multiply"|"divide"|nil
local function scaled_by(node)
  local operator, a, b = step_of(node)
  if operator == operators.multiply and not view.is(a) then
    a, b = b, a
  end
  local name = operator == operators.multiply and "multiply" or operator == operators.divide and "divide" or nil
  local is_scaled = (operator == "copy" or name) and view.is(a) and not view.is(b)
  return is_scaled and dtypes.of[a.dtype].family == "f" and a or nil, b, name
end

--- A kernel takes so many numbers of each kind.
local MOST_NUMBERS = { multiply = 3, divide = 1 }

--- The product that some scores come from. It adds the steps from there to the match, unless it gives nil.
---@param match lunacl.AttentionMatch
---@param scores any
---@return lunacl.Node?
function matching.product_of(match, scores)
  local node = source_of(match, scores)
  if not node or is_product(node) then
    return node
  end
  local operator, a, b, c = step_of(node)
  local x, number, kind = scaled_by(node)
  local before, product = nodes.with(match, {}), nil
  for _, name in ipairs { "taken", "multiply", "divide", "masks" } do
    before[name] = { table.unpack(match[name]) }
  end
  if x then
    product = matching.product_of(match, x)
    product = (not kind or not match.masks[1] and #match[kind] < MOST_NUMBERS[kind]) and product or nil
    table.insert(kind and match[kind] or {}, number)
  elseif operator == operators.add and view.is(a) and view.is(b) then
    local first = matching.product_of(match, a)
    product = first or matching.product_of(match, b)
    product = not match.fill and product or nil
    table.insert(match.masks, first and b or a)
  elseif operator == operators.where and view.is(a) and a.dtype == "bool" and view.is(b) ~= view.is(c) then
    product = matching.product_of(match, view.is(b) and b or c)
    product = not match.masks[1] and product or nil
    match.masks, match.fill, match.drops = { a }, view.is(b) and c or b, view.is(c)
  end
  table.insert(match.taken, node)
  if not product then
    match.fill, match.drops = nil, nil
    for name, value in pairs(before) do
      match[name] = value
    end
  end
  return product
end

--- The product that takes a node's shares as its first factor. It adds the steps up to there to the match.
---@param match lunacl.AttentionMatch
---@param node lunacl.Node
---@return lunacl.Node?
function matching.weighing_of(match, node)
  local first, second = table.unpack(match.uses[node.outputs[1].storage].readers)
  local operator, x = step_of(first)
  table.insert(match.taken, node)
  if operator == operators.isnan then
    local chooser, test, zero, shares = step_of(second)
    local is_guard = chooser == operators.where and source_of(match, test) == first and zero.value == 0
    if not (is_guard and source_of(match, x, 2) == node and source_of(match, shares, 2) == node) then
      return nil
    end
    match.clears, match.taken[#match.taken + 1] = "nan", first
    return matching.weighing_of(match, second)
  elseif operator == "copy" then
    return source_of(match, x) == node and matching.weighing_of(match, first) or nil
  end
  return is_product(first) and source_of(match, first.operands[1]) == node and first or nil
end

--- A factor before it was scaled, converted or copied, unless that made its rows dense.
---@param match lunacl.AttentionMatch
---@param factor lunacl.View
---@param may_scale boolean
---@return lunacl.View
function matching.origin_of(match, factor, may_scale)
  local own, rank, steps = factor, #factor.shape, {} ---@type any, integer, table[]
  local left = { multiply = MOST_NUMBERS.multiply - #match.multiply, divide = MOST_NUMBERS.divide - #match.divide }
  while own do
    local node = maker_of(match, own)
    local x, number, kind = scaled_by(node)
    local may_take = not kind or may_scale and left[kind] > 0
    own = x and may_take and view.through(own --[[@as lunacl.View]], x) or nil
    steps[#steps + 1] = { node = node, number = number, kind = kind }
    if own and kind then
      left[kind] = left[kind] - 1
    end
    if own and own.dtype == factor.dtype and (own.strides[rank] == 1 or factor.strides[rank] ~= 1) then
      for _, step in ipairs(steps) do
        table.insert(match.taken, step.node)
        table.insert(step.kind and match[step.kind] or {}, step.number)
      end
      factor, steps = own, {}
    end
  end
  return factor
end

--- Where the result's one reader would copy it to, as an array whose elements are in the result's order.
---@param match lunacl.AttentionMatch
---@param product lunacl.Node
---@return lunacl.View?
---@return lunacl.Node? copy
function matching.target_of(match, product)
  local copy = match.uses[product.outputs[1].storage].readers[1]
  local operator, x = step_of(copy)
  if operator ~= "copy" or maker_of(match, x) ~= product or x.dtype ~= copy.outputs[1].dtype then
    return nil
  end
  local order = view.order(x)
  local target = source_of(match, view.permuted(x, order)) and view.permuted(copy.outputs[1], order)
  return target, copy
end

return matching
