--- Products of one input with several matrices become one product, as for the queries, keys and values of attention.
--- Their weights are joined side by side, and the results are views of the one result.
local dtypes = require "lunacl.support.dtypes"
local elements = require "lunacl.formats.elements"
local errors = require "lunacl.support.errors"
local links = require "lunacl.onnx.rewriting.links"
local tensor = require "lunacl.onnx.tensor"

--- A MatMul, and the Add of its bias.
---@class lunacl.OnnxSibling
---@field product lunacl.OnnxNode
---@field last lunacl.OnnxNode the one of those whose result is used
---@field matrix lunacl.Tensor
---@field bias lunacl.Tensor?

--- Whether all that reads a value parts it into heads, maybe after scaling it. Any other function of each element
--- would have been part of its own product's kernel.
---@param slot integer
---@param readers table<integer, lunacl.OnnxNode[]>
---@param may_scale boolean
---@return boolean
local function is_parted(slot, readers, may_scale)
  for _, reader in ipairs(readers[slot]) do
    local scales = may_scale and (reader.op == "Mul" or reader.op == "Div")
    if not (reader.op == "Reshape" or scales and is_parted(reader.targets[1], readers, false)) then
      return false
    end
  end
  return true
end

---@param node lunacl.OnnxNode
---@param readers table<integer, lunacl.OnnxNode[]>
---@param constants table<integer, lunacl.Tensor>
---@return lunacl.OnnxSibling?
local function sibling_of(node, readers, constants)
  local matrix, slot = node.op == "MatMul" and constants[node.sources[2]], node.targets[1]
  if not (matrix and matrix.held and #matrix.shape == 2 and matrix:is_float()) or readers[node.sources[2]][2] then
    return nil
  end
  local sum = not readers[slot][2] and readers[slot][1]
  local added = sum and sum.op == "Add" and constants[sum.sources[sum.sources[1] == slot and 2 or 1]]
  local bias = added and #added.shape == 1 and added.count == matrix.shape[2] and added or nil
  local own = { product = node, last = bias and sum or node, matrix = matrix, bias = bias }
  return is_parted(own.last.targets[1], readers, true) and own or nil
end

--- The siblings' matrices or biases side by side, with zeroes for a bias that is missing. They pass through the host a
--- few rows at a time, which needs no program.
---@param family lunacl.OnnxSibling[]
---@param role "matrix"|"bias"
---@param like lunacl.Tensor one of them
---@return lunacl.Tensor
local function joined(family, role, like)
  local size, rows, width = dtypes.of[like.dtype].size, role == "matrix" and like.shape[1] or 1, 0
  for _, sibling in ipairs(family) do
    width = width + sibling.matrix.shape[2]
  end
  local whole = like.device:empty(like.dtype, role == "matrix" and { rows, width } or width)
  local step = math.max(elements.PIECE_BYTES // (width * size), 1)
  for first = 0, rows - 1, step do
    local count, runs = math.min(step, rows - first), {}
    for i, sibling in ipairs(family) do
      local own, columns = sibling[role], sibling.matrix.shape[2]
      local bytes = own
        and own:astype(like.dtype):buffer():read { first = first * columns + 1, count = count * columns }
      for row = 0, count - 1 do
        local run = columns * size
        runs[row * #family + i] = bytes and bytes:sub(row * run + 1, (row + 1) * run) or ("\0"):rep(run)
      end
    end
    whole:write(table.concat(runs), { first = first * width + 1 })
  end
  local weight = tensor.of(whole)
  weight.is_weight = true
  return weight
end

--- Gives a run of the last axis.
---@type lunacl.OnnxOperator
local COLUMNS = {
  inputs = { "x" },
  least = 1,
  most = 1,
  attributes = {},
  run = function(node, x)
    return x:narrow(#x.shape, node.first, node.count)
  end,
}

---@param program lunacl.OnnxProgram
---@param weights lunacl.Tensor[]
---@param family lunacl.OnnxSibling[]
local function join(program, weights, family)
  local first, bias = family[1].product, nil
  for _, sibling in ipairs(family) do
    bias = bias or sibling.bias
  end
  local function add_node(op, source, weight)
    program.slots, weights[#weights + 1] = program.slots + 2, weight
    program.constants[program.slots - 1] = weight
    local node = { label = first.label, device = first.device, precision = first.precision, opset = first.opset }
    node.targets = { program.slots }
    table.insert(program.graph.nodes, links.turn(node, op, { source, program.slots - 1 }, {}))
    table.insert(program.nodes, node)
    return program.slots
  end
  local matrix, biases = joined(family, "matrix", family[1].matrix), bias and joined(family, "bias", bias)
  local slot, done = add_node("MatMul", first.sources[1], matrix), 0
  slot = biases and add_node("Add", slot, biases) or slot
  for _, sibling in ipairs(family) do
    local count = sibling.matrix.shape[2]
    for _, node in ipairs { sibling.product, sibling.last } do -- a Shape may still read the first
      links.turn(node, "Slice", { slot }, { entry = COLUMNS, first = done, count = count })
    end
    done = done + count
  end
end

--- A model that fills the device stays as it is.
---@param program lunacl.OnnxProgram
---@param weights lunacl.Tensor[] to which it adds the joined ones, whose parts it frees
return function(program, weights)
  local readers, constants, families, slots = select(2, links.of(program.graph)), program.constants, {}, {}
  for _, weight in pairs(constants) do
    slots[weight] = (slots[weight] or 0) + 1
  end
  for _, node in ipairs(program.graph.nodes) do
    local own = sibling_of(node, readers, constants)
    if own and slots[own.matrix] == 1 then
      local key = table.concat({ node.sources[1], own.matrix.shape[1], own.matrix.dtype }, " ")
      families[key] = families[key] or {}
      families[#families + 1] = not families[key][1] and families[key] or nil
      table.insert(families[key], own)
    end
  end
  for _, family in ipairs(families) do
    if family[2] and errors.if_memory_allows(join, program, weights, family) then
      for _, sibling in ipairs(family) do
        sibling.matrix.held:free()
      end
    end
  end
end
