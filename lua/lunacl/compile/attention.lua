--- The pass that finds attention written out, and makes one node of it. Pure: no device is needed.
---
--- It starts at a softmax. Before that it takes a product, numbers that scale it, and masks; after it, a guard
--- against NaN and a second product. Conversions and reshapes may come between. It also takes in what only scales or
--- copies the factors, and a copy that only reorders the result.
local ATTENTION = require "lunacl.linalg.attention.record"
local dtypes = require "lunacl.support.dtypes"
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local operators = require "lunacl.array.operators"
local shapes = require "lunacl.support.shapes"
local terms = require "lunacl.array.terms"
local view = require "lunacl.plan.view"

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
  local source = term.sources and not (term.operator or term.fold) and term.sources[1]
  local is_float = source and dtypes.of[term.dtype].family == "f" and dtypes.of[source.dtype].family == "f"
  return is_float and operand_of(node, source) or term.position and node.operands[term.position]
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
local MOST_NUMBERS = { multiply = 2, divide = 1 }

--- The product that some scores come from. It adds the steps from there to the match, unless it gives nil.
---@param match lunacl.AttentionMatch
---@param scores any
---@return lunacl.Node?
local function product_of(match, scores)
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
    product = product_of(match, x)
    product = (not kind or not match.masks[1] and #match[kind] < MOST_NUMBERS[kind]) and product or nil
    table.insert(kind and match[kind] or {}, number)
  elseif operator == operators.add and view.is(a) and view.is(b) then
    local first = product_of(match, a)
    product = first or product_of(match, b)
    product = not match.fill and product or nil
    table.insert(match.masks, first and b or a)
  elseif operator == operators.where and view.is(a) and a.dtype == "bool" and view.is(b) ~= view.is(c) then
    product = product_of(match, view.is(b) and b or c)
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
local function weighing_of(match, node)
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
    return weighing_of(match, second)
  elseif operator == "copy" then
    return source_of(match, x) == node and weighing_of(match, first) or nil
  end
  return is_product(first) and source_of(match, first.operands[1]) == node and first or nil
end

--- The view with its last two axes swapped.
---@param v lunacl.View
---@return lunacl.View
local function turned(v)
  local shape, strides = { table.unpack(v.shape) }, { table.unpack(v.strides) }
  table.insert(shape, #shape - 1, table.remove(shape))
  table.insert(strides, #strides - 1, table.remove(strides))
  return view.restrided(v, v.offset, shape, strides)
end

--- A factor before it was scaled, converted or copied, unless that made its rows dense.
---@param match lunacl.AttentionMatch
---@param factor lunacl.View
---@param may_scale boolean
---@return lunacl.View
local function origin_of(match, factor, may_scale)
  local own, rank, steps = factor, #factor.shape, {} ---@type lunacl.View?, integer, table[]
  local left = { multiply = MOST_NUMBERS.multiply - #match.multiply, divide = MOST_NUMBERS.divide - #match.divide }
  while own do
    local node = maker_of(match, own)
    local x, number, kind = scaled_by(node)
    local may_take = x and (not kind or may_scale and left[kind] > 0)
    own = may_take and view.through(own, x --[[@as lunacl.View]]) or nil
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
local function target_of(match, product)
  local copy = match.uses[product.outputs[1].storage].readers[1]
  local operator, x = step_of(copy)
  if operator ~= "copy" or maker_of(match, x) ~= product or x.dtype ~= copy.outputs[1].dtype then
    return nil
  end
  local order = view.order(x)
  local target = source_of(match, view.permuted(x, order)) and view.permuted(copy.outputs[1], order)
  return target, copy
end

--- The leading axes into which those of all the views can be split, if the views are matrices of these sizes.
---@param views lunacl.View[]
---@param sizes integer[] the elements of a matrix of each
---@return integer[]?
local function leading_axes(views, sizes)
  local counts, shape = {}, {}
  for i, v in ipairs(views) do
    for axis = 1, #v.shape do
      local count = shapes.count(v.shape, axis)
      counts[#counts + 1] = count > sizes[i] and count % sizes[i] == 0 and count // sizes[i] or nil
    end
  end
  table.sort(counts)
  for i, count in ipairs(counts) do
    local inner = counts[i - 1] or 1
    if count % inner ~= 0 then
      return nil
    elseif count > inner then
      table.insert(shape, 1, count // inner)
    end
  end
  return #shape + 2 <= shapes.MOST_DIMENSIONS and shape or nil
end

--- The views as stacks of matrices with the same leading axes, if strides give that.
---@param views lunacl.View[]
---@param matrices integer[][] the rows and columns of each
---@return lunacl.View[]?
local function stacked(views, matrices)
  local sizes, list = {}, {}
  for i, matrix in ipairs(matrices) do
    sizes[i] = shapes.count(matrix)
  end
  local leading = leading_axes(views, sizes)
  for i, v in ipairs(views) do
    local shape = leading and table.move(matrices[i], 1, 2, #leading + 1, { table.unpack(leading) })
    list[i] = shape and shapes.count(shape) == view.count(v) and view.reshaped(v, shape) or nil
    if not list[i] then
      return nil
    end
  end
  return list
end

--- The sum of two masks, along only the axes along which either varies, and the node that makes it.
---@param a lunacl.View
---@param b lunacl.View
---@param sizes integer[]
---@return lunacl.View
---@return lunacl.Node
local function added(a, b, sizes)
  local shape = a.shape
  for axis in ipairs(shape) do
    if a.strides[axis] == 0 and b.strides[axis] == 0 then
      a, b = view.narrowed(a, axis, 0, 1), view.narrowed(b, axis, 0, 1)
    end
  end
  local dtype = (a.dtype == "float64" or b.dtype == "float64") and "float64" or "float32"
  local root = terms.step(operators.add, dtype, { terms.operand(a.dtype, 1), terms.operand(b.dtype, 2) })
  local out = view.added(sizes, dtype, a.shape)
  return view.stretched(out, shape),
    { operation = maps.MAP, name = "add", root = root, operands = { a, b }, outputs = { out } }
end

--- The nodes that stand for all that the match has taken, and for the second product.
---@param match lunacl.AttentionMatch
---@param softmax lunacl.Node
---@param info lunacl.DeviceInfo
---@return lunacl.Node[]?
---@return lunacl.Node? weighing that product
local function replacement(match, softmax, info)
  local scores = softmax.operands[1] --[[@as lunacl.View]]
  local scoring, weighing = product_of(match, scores), weighing_of(match, softmax)
  if not (scoring and weighing and scoring.dtype == weighing.dtype and softmax.mask == 1 << #scores.shape) then
    return nil
  end
  table.insert(match.taken, scoring)
  local q, k = origin_of(match, scoring.operands[1], true), origin_of(match, turned(scoring.operands[2]), true)
  local v, shares = origin_of(match, weighing.operands[2], false), weighing.operands[1].shape
  local queries, keys, depth, width = q.shape[#q.shape - 1], k.shape[#k.shape - 1], q.shape[#q.shape], v.shape[#v.shape]
  if scores.shape[#scores.shape] ~= keys or shares[#shares] ~= keys or shares[#shares - 1] ~= queries then
    return nil
  end
  local matrices = { { queries, width }, { queries, depth }, { keys, depth }, { keys, width } }
  for i in ipairs(match.masks) do
    matrices[4 + i] = { queries, keys }
  end
  local target, copy = target_of(match, weighing)
  local views = target and stacked({ target, q, k, v, table.unpack(match.masks) }, matrices)
  match.taken[#match.taken + 1] = views and copy
  views = views or stacked({ weighing.outputs[1], q, k, v, table.unpack(match.masks) }, matrices)
  if not views then
    return nil
  end
  local node = { operation = ATTENTION, name = "attention", outputs = { views[1] }, is_constant = weighing.is_constant }
  node.operands = { views[2], views[3], views[4], views[5] or 0 }
  table.move(
    { match.multiply[1] or 1, match.multiply[2] or 1, match.divide[1] or 1, match.fill or 0 },
    1,
    4,
    5,
    node.operands
  )
  node.drops, node.clears = match.drops, match.clears
  node.precision = scoring.precision == weighing.precision and scoring.precision or nil
  if not ATTENTION.pays(info, node) then
    return nil
  end
  local list = {}
  for i = 6, #views do
    node.operands[4], list[i - 5] = added(node.operands[4], views[i], match.sizes)
    list[i - 5].is_constant = weighing.is_constant
  end
  list[#list + 1] = node
  return list, weighing
end

--- Whether the new nodes may run where the second product did: nothing that they read is rewritten until then, and
--- no step between had more digits than they have.
---@param taken lunacl.Node[]
---@param weighing lunacl.Node
---@param rewrites table<lunacl.Node, integer> how many have come before each node
---@return boolean
local function is_sound(taken, weighing, rewrites)
  for _, node in ipairs(taken) do
    if rewrites[node] < rewrites[weighing] or node.outputs[1].dtype == "float64" and weighing.dtype ~= "float64" then
      return false
    end
  end
  return true
end

---@param graph lunacl.Graph
---@param info lunacl.DeviceInfo
---@return lunacl.Graph
return function(graph, info)
  local softmaxes, rewrites, count = {}, {}, 0
  for _, node in ipairs(graph.nodes) do
    local is_softmax = node.name == "softmax" and node.mask and view.count(node.outputs[1]) > 0
    softmaxes[#softmaxes + 1], rewrites[node], count =
      is_softmax and node or nil, count, count + (node.rewrites and 1 or 0)
  end
  if not softmaxes[1] then
    return graph
  end
  local uses, sizes, changes, list = nodes.uses(graph), table.move(graph.sizes, 1, #graph.sizes, 1, {}), {}, {}
  for _, softmax in ipairs(softmaxes) do
    local match = { uses = uses, sizes = sizes, taken = {}, multiply = {}, divide = {}, masks = {} }
    local own, weighing = replacement(match, softmax, info)
    local is_free = own ~= nil
    for _, node in ipairs(match.taken) do
      is_free = is_free and not changes[node]
    end
    if
      is_free and is_sound(match.taken, weighing --[[@as lunacl.Node]], rewrites)
    then
      changes[weighing] = own
      for _, node in ipairs(match.taken) do
        changes[node] = {}
      end
    end
  end
  for _, node in ipairs(graph.nodes) do
    local own = changes[node] or { node }
    table.move(own, 1, #own, #list + 1, list)
  end
  return nodes.with(graph, { nodes = list, sizes = sizes })
end
