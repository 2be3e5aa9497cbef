--- The operation that folds a formula along some axes. Pure: no device is needed.
local add_fold = require "lunacl.array.fold_variants"
local boxes = require "lunacl.plan.boxes"
local from_origin = require "lunacl.array.from_origin"
local nodes = require "lunacl.plan.nodes"
local operators = require "lunacl.array.operators"
local records = require "lunacl.array.fold_records"
local terms = require "lunacl.array.terms"
local totals = require "lunacl.array.totals"
local view = require "lunacl.plan.view"

local folding = {}

--- Its views are stretched to one shape. Its output has that, with extents of 1 where it is folded.
---@class lunacl.FoldNode: lunacl.Node, lunacl.Calculation
---@field fold lunacl.FoldRecord
---@field mask integer with bit `axis` set for each that is folded
---@field ddof integer?
---@field is_centred boolean? whether the terms of a variance are already distances from their mean

--- The shape with extents of 1 for the folded axes.
---@param shape integer[]
---@param mask integer
---@return integer[]
function folding.kept(shape, mask)
  local kept = {}
  for axis, extent in ipairs(shape) do
    kept[axis] = mask >> axis & 1 == 1 and 1 or extent
  end
  return kept
end

--- The shape of a calculation whose views are all stretched to it.
---@param calculation lunacl.Calculation
---@return integer[]
function folding.shape_of(calculation)
  return select(2, nodes.views(calculation --[[@as lunacl.Node]])()).shape
end

--- A leaf for an array that has one element for each row.
---@param operands lunacl.Operand[]
---@param v lunacl.View
---@param shape integer[]
---@return lunacl.Term
local function shift_of(operands, v, shape)
  local leaf = terms.leaf(operands, view.stretched(v, shape))
  leaf.is_shift = true
  return leaf
end

--- The terms of a variance: distances from a number near the mean, or the squares' difference would lose its digits.
--- A row's first term is near enough if the sums have twice its digits, and that saves a pass.
---@param plan lunacl.Plan
---@param node lunacl.FoldNode
---@param is_centred boolean?
---@return lunacl.Calculation
local function distances(plan, node, is_centred)
  local x, operands, shape = node.root, { table.unpack(node.operands) }, folding.shape_of(node)
  local kept, total = folding.kept(shape, node.mask), totals.dtype(plan.info, x.dtype)
  local first = terms.replaced(x, function(term)
    local v = operands[term.position] --[[@as lunacl.View]]
    return view.is(v) and shift_of(operands, view.restrided(v, v.offset, kept, v.strides), shape) or nil
  end)
  local own, centre = terms.convert(x, total), first
  if is_centred then
    own = from_origin.is_needed(plan.info, x.dtype) and from_origin.term(x, first) or own
    local means = plan:workspace(records.folding(plan.info, records.of.mean, x.dtype, false).output, kept)
    local mean = { name = "mean", root = own, operands = operands, outputs = { means }, mask = node.mask }
    folding.add(plan, nodes.with(mean, { fold = records.of.mean }) --[[@as lunacl.FoldNode]])
    centre = shift_of(operands, means, shape)
  end
  local root = terms.step(operators.subtract, own.dtype, { own, centre })
  return { name = node.name, root = root, operands = operands, is_transient = node.is_transient }
end

---@param plan lunacl.Plan
---@param node lunacl.FoldNode with some terms
function folding.add(plan, node)
  local out, own = node.outputs[1], records.folding(plan.info, node.fold, node.root.dtype, false)
  own.output, own.is_centred = out.dtype, own.is_centred or node.is_centred
  local calculation = node.fold.squares and not node.is_centred and distances(plan, node, own.is_centred) or node
  local job = { shape = folding.shape_of(node), mask = node.mask, ddof = node.ddof or 0 }
  add_fold(plan, terms.formula(calculation), own, out, job)
end

--- Visits a calculation some rows at a time, if that many numbers for each row would not fit.
---@param plan lunacl.Plan
---@param calculation lunacl.Calculation
---@param out lunacl.View
---@param mask integer
---@param numbers integer
---@param visit fun(calculation: any, out: lunacl.View)
function folding.in_room(plan, calculation, out, mask, numbers, visit)
  boxes.each(boxes.whole(folding.kept(out.shape, mask)), plan.share, function(box)
    return boxes.count(box) * 8.0 * numbers
  end, function(box)
    local part = nodes.with_views(nodes.with(calculation, { outputs = { out } }) --[[@as lunacl.Node]], function(v)
      for axis, run in ipairs(box) do
        v = mask >> axis & 1 == 0 and view.narrowed(v, axis, run.first, run.count) or v
      end
      return v
    end)
    visit(part, part.outputs[1])
  end)
end

--- Takes out each of a calculation's terms that is a fold, and gives what is left to compute.
---@param calculation lunacl.Calculation
---@param mask integer
---@param new fun(dtype: lunacl.Dtype, shape: integer[]): lunacl.View makes the array for a fold's result
---@param add fun(node: lunacl.FoldNode) is given each fold, after those that it needs
---@return lunacl.Calculation
function folding.separated(calculation, mask, new, add)
  local operands, shape = { table.unpack(calculation.operands) }, folding.shape_of(calculation)
  local root = terms.replaced(calculation.root, function(term, sources)
    if term.fold then
      local out = new(term.dtype, folding.kept(shape, mask))
      local node = { name = term.fold.name, root = sources[1], operands = operands, outputs = { out }, mask = mask }
      node.fold, node.ddof, node.is_centred, node.is_transient =
        term.fold, term.ddof, term.fold.squares, calculation.is_transient
      add(node --[[@as lunacl.FoldNode]])
      return shift_of(operands, out, shape)
    end
  end)
  return { name = calculation.name, root = root, operands = operands, is_transient = calculation.is_transient }
end

--- The same in a plan, to which it adds the folds.
---@param plan lunacl.Plan
---@param calculation lunacl.Calculation
---@param mask integer
---@return lunacl.Calculation
function folding.apart(plan, calculation, mask)
  return folding.separated(calculation, mask, function(dtype, shape)
    return plan:workspace(dtype, shape)
  end, function(node)
    folding.add(plan, node)
  end)
end

---@type lunacl.Operation
folding.FOLD = {
  plan = function(plan, node)
    ---@cast node lunacl.FoldNode
    local has_means = node.fold.squares and records.folding(plan.info, node.fold, node.root.dtype, false).is_centred
    folding.in_room(plan, node, node.outputs[1], node.mask, has_means and 1 or 0, function(part)
      folding.add(plan, part)
    end)
  end,
  follows = nodes.all_along,
  split = nodes.split_all,
  writes_any_view = true,
  suits_any_order = true,
}

return folding
