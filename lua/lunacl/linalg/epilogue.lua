--- An epilogue: a formula that a product's kernel computes from each sum, before it stores that.
--- Pure: no device is needed.
---
--- The kernel numbers its results in the order in which they lie in memory, with the steps that a residual would have.
--- A walk over that number finds the formula's other operands, which may broadcast in any way.
local dtypes = require "lunacl.support.dtypes"
local layout = require "lunacl.support.layout"
local nodes = require "lunacl.plan.nodes"
local operators = require "lunacl.array.operators"
local shapes = require "lunacl.support.shapes"
local terms = require "lunacl.array.terms"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"

local epilogue = {}

--- Its operands are the two factors, and then any others.
---@class lunacl.ProductNode: lunacl.Node
---@field dtype lunacl.Dtype? of the product, if it can have an epilogue
---@field bias integer? its place among the operands, as is the next
---@field residual integer?
---@field relu boolean?
---@field channel_axis integer? of the output, if it takes those three
---@field root lunacl.Term? of its epilogue, in which the sum is held

---@class lunacl.Epilogue
---@field formula lunacl.Formula
---@field bound lunacl.Bound
---@field axes lunacl.Axes of the walk
---@field defines table<string, any> that its build depends on

--- The walk over operands of one shape.
---@param views lunacl.View[]
---@param count integer of results
---@param numbers lunacl.Layout? of those, unless they are in row-major order
---@return lunacl.Axes
function epilogue.axes(views, count, numbers)
  local shape = views[1] and views[1].shape or { count }
  local strides = numbers and views[1] and layout.reshaped(numbers, shape) or layout.strides_of(shape)
  return walk.joined(walk.sorted(walk.axes(shape, { { shape = shape, strides = strides }, table.unpack(views) }), 1))
end

--- The number of each result. They are in row-major order if the operands have no axes in common with the result.
---@param node lunacl.ProductNode with an epilogue
---@return lunacl.Layout
---@return lunacl.ProductNode # with its operands in a shape that those numbers can take
function epilogue.numbers(node)
  local y = node.outputs[1]
  local numbers = layout.packed(y)
  if shapes.equal(numbers.strides, layout.strides_of(y.shape)) then
    return numbers, node
  end
  local aligned = epilogue.aligned(node)
  for place, v in nodes.views(aligned) do
    if place > 2 and place ~= node.bias and not layout.reshaped(numbers, v.shape) then
      return layout.contiguous(y.shape), node
    end
  end
  return numbers, aligned
end

---@param node lunacl.ProductNode
---@return lunacl.Epilogue?
function epilogue.of(node)
  if not node.root then
    return nil
  end
  local numbers, own = epilogue.numbers(node)
  local formula = terms.formula { name = "epilogue", root = own.root, operands = own.operands, is_transient = true }
  local axes, defines = epilogue.axes(formula.views, view.count(own.outputs[1]), numbers), { SPLATS = 0, UNITS = 0 }
  for slot = 1, #formula.views do
    local name = ({ [0] = "SPLATS", "UNITS" })[axes[1][slot + 1]]
    if name then
      defines[name] = defines[name] | 1 << slot
    end
  end
  return { formula = formula, bound = formula, axes = axes, defines = nodes.with(walk.indexing { axes }, defines) }
end

--- The node with a bias, a residual and a ReLU, if the term is no more than those. Every layer's kernel has them, so
--- they need no build of their own.
---@param node lunacl.ProductNode a copy, which this changes
---@param term lunacl.Term
---@return boolean
local function takes_as_options(node, term)
  local shape, axis = node.outputs[1].shape, node.channel_axis
  if term.is_held or term.dtype ~= node.dtype or not term.operator then
    local sum = term.dtype == node.dtype and term.sources and term.sources[1] or term -- which halves are rounded from
    return sum.is_held == true
  elseif term.operator == operators.relu then
    local fits = takes_as_options(node, term.sources[1])
    node.relu = true
    return fits
  end
  local a, b = table.unpack(term.operator == operators.add and term.sources or {})
  if a and a.position then
    a, b = b, a
  end
  local operand = b and node.operands[b.position]
  local other = view.is(operand) and view.reshaped(operand --[[@as lunacl.View]], shape)
  if not other or not takes_as_options(node, a) or node.relu or node.residual then
    return false
  end
  local low, high = view.range(view.narrowed(other, axis --[[@as integer]], 0, 1))
  if low == high then
    other = not node.bias and view.restrided(other, other.offset, { shape[axis] }, { other.strides[axis] })
  end
  node.operands[#node.operands + 1] = other or nil
  node[low == high and "bias" or "residual"] = #node.operands
  return other and (low == high or other.strides[#shape] == 1 or other.strides[axis] == 1) or false
end

--- The node with such options in the place of a formula, if they can be.
---@param node lunacl.ProductNode
---@param root lunacl.Term
---@param axis integer? of its channels
---@return lunacl.ProductNode?
function epilogue.as_options(node, root, axis)
  local plain = nodes.with(node, { operands = { table.unpack(node.operands) }, channel_axis = axis })
  if not (root.is_held or axis and takes_as_options(plain, root)) then
    return nil
  end
  local kept = { plain.operands[1], plain.operands[2] }
  for _, name in ipairs { "bias", "residual" } do
    kept[#kept + 1] = plain.operands[plain[name]]
    plain[name] = plain[name] and #kept
  end
  plain.operands, plain.root = kept, nil
  return plain
end

--- The product that also computes a formula of its result.
---@param node lunacl.ProductNode
---@param calculation lunacl.Calculation whose views have one shape, with as many elements as the result
---@param out lunacl.View in the shape of the result
---@param shape integer[] that of the views
---@return lunacl.ProductNode
function epilogue.attached(node, calculation, out, shape)
  local operands, count = { table.unpack(node.operands) }, #node.operands
  table.move(calculation.operands, 1, #calculation.operands, count + 1, operands)
  local root = terms.replaced(calculation.root, function(term)
    return term.position and nodes.with(term, { position = term.position + count }) or nil
  end)
  local own = nodes.with(node, { operands = operands, outputs = { out } })
  local plain = epilogue.as_options(own, root, node.channel_axis)
  if plain then
    return plain
  end
  local real = dtypes.of[node.dtype].is_half and "float32" or node.dtype
  local sum = { dtype = real, is_held = true }
  if node.residual then
    operands[node.residual] = view.reshaped(operands[node.residual], shape)
    sum = terms.step(operators.add, real, { sum, terms.operand(node.dtype, node.residual) })
  end
  sum = terms.convert(node.relu and terms.step(operators.relu, real, { sum }) or sum, node.dtype)
  own.residual, own.relu = nil, nil
  own.root = terms.replaced(root, function(term)
    return term.is_held and sum or nil
  end)
  return own
end

--- Whether a formula over that shape can be the node's epilogue.
---@param node lunacl.ProductNode
---@param shape integer[]
---@return boolean
function epilogue.fits(node, shape)
  return not node.residual or view.reshaped(node.operands[node.residual] --[[@as lunacl.View]], shape) ~= nil
end

--- The same node, with its epilogue's operands in the shape of its result if strides give that. Otherwise they keep
--- their axes, which are split where the result's are.
---@param node lunacl.ProductNode
---@return lunacl.ProductNode
function epilogue.aligned(node)
  local shape, own = node.outputs[1].shape, nil
  for place, v in nodes.views(node) do
    own = place > 2 and place ~= node.bias and not view.reshaped(v, shape) and v.shape or own
  end
  local finer, steps = {}, { view.count(node.outputs[1]), table.unpack(layout.strides_of(shape)) }
  table.move(layout.strides_of(own or shape), 1, #(own or shape), #steps + 1, steps)
  table.sort(steps)
  for i = #steps, 2, -1 do
    if steps[i] % steps[i - 1] ~= 0 then
      return node
    end
    finer[#finer + 1] = steps[i] > steps[i - 1] and steps[i] // steps[i - 1] or nil
  end
  return nodes.with_views(node, function(v, place)
    return place and place > 2 and place ~= node.bias and view.reshaped(v, own and finer or shape) or v
  end) --[[@as lunacl.ProductNode]]
end

--- Completes what an operation's `follows` or `reach` says of the factors.
---@generic T: table
---@param node lunacl.ProductNode
---@param axis integer
---@param axes T
---@return T?
function epilogue.follows(node, axis, axes)
  local shape = node.outputs[1].shape
  local step = layout.strides_of(shape)[axis]
  for place, v in nodes.views(node) do
    if place > 2 and place ~= node.bias then
      for own, own_step in ipairs(layout.strides_of(v.shape)) do
        axes[place] = own_step == step and v.shape[own] == shape[axis] and own or axes[place]
      end
      if not axes[place] then
        return nil
      end
    end
  end
  return axes
end

return epilogue
