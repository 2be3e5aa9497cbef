--- The pass that finds attention written out, and makes one node of it. Pure: no device is needed.
---
--- It starts at a softmax. Before that it takes a product, numbers that scale it, and masks; after it, a guard
--- against NaN and a second product. Conversions and reshapes may come between. It also takes in what only scales or
--- copies the factors, and a copy that only reorders the result.
local ATTENTION = require "lunacl.linalg.attention.record"
local maps = require "lunacl.array.maps"
local matching = require "lunacl.compile.attention.matching"
local nodes = require "lunacl.plan.nodes"
local operators = require "lunacl.array.operators"
local shapes = require "lunacl.support.shapes"
local terms = require "lunacl.array.terms"
local view = require "lunacl.plan.view"

--- The view with its last two axes swapped.
---@param v lunacl.View
---@return lunacl.View
local function turned(v)
  local shape, strides = { table.unpack(v.shape) }, { table.unpack(v.strides) }
  table.insert(shape, #shape - 1, table.remove(shape))
  table.insert(strides, #strides - 1, table.remove(strides))
  return view.restrided(v, v.offset, shape, strides)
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
  local scoring, weighing = matching.product_of(match, scores), matching.weighing_of(match, softmax)
  if not (scoring and weighing and scoring.dtype == weighing.dtype and softmax.mask == 1 << #scores.shape) then
    return nil
  end
  table.insert(match.taken, scoring)
  local left, right = table.unpack(scoring.operands --[[@as lunacl.View[] ]])
  local weights, values = table.unpack(weighing.operands --[[@as lunacl.View[] ]])
  local k, q = matching.origin_of(match, turned(right), true), matching.origin_of(match, left, true)
  local v, shares = matching.origin_of(match, values, false), weights.shape
  local queries, keys, depth, width = q.shape[#q.shape - 1], k.shape[#k.shape - 1], q.shape[#q.shape], v.shape[#v.shape]
  if scores.shape[#scores.shape] ~= keys or shares[#shares] ~= keys or shares[#shares - 1] ~= queries then
    return nil
  end
  local matrices = { { queries, width }, { queries, depth }, { keys, depth }, { keys, width } }
  for i in ipairs(match.masks) do
    matrices[4 + i] = { queries, keys }
  end
  local target, copy = matching.target_of(match, weighing)
  local views = target and stacked({ target, q, k, v, table.unpack(match.masks) }, matrices)
  match.taken[#match.taken + 1] = views and copy
  views = views or stacked({ weighing.outputs[1], q, k, v, table.unpack(match.masks) }, matrices)
  if not views then
    return nil
  end
  local node = { operation = ATTENTION, name = "attention", outputs = { views[1] }, is_constant = weighing.is_constant }
  local a, b, c = table.unpack(match.multiply)
  node.operands =
    { views[2], views[3], views[4], views[5] or 0, a or 1, b or 1, c or 1, match.divide[1] or 1, match.fill or 0 }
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
    local is_free = true
    for _, node in ipairs(match.taken) do
      is_free = is_free and not changes[node]
    end
    if is_free and weighing and is_sound(match.taken, weighing, rewrites) then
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
