--- Einsum, as a product of matrices for each operand after the first.
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local quoted = require("lunacl.onnx.attributes").quoted
local tensor = require "lunacl.onnx.tensor"

local MOST_AXES = require("lunacl.support.shapes").MOST_DIMENSIONS

--- A letter, or for an axis of the ellipsis its place from the end of that.
---@alias lunacl.EinsumLabel string|integer

--- A tensor with a label for each axis. None comes twice, and no axis has the extent 1.
---@class lunacl.EinsumTerm
---@field x lunacl.Tensor
---@field labels lunacl.EinsumLabel[]

---@param text string
---@param count_of fun(letters: integer): integer the axes of its ellipsis
---@return lunacl.EinsumLabel[]
local function labels_of(text, count_of)
  if #text > MOST_AXES + 3 then
    invalid("its equation has the term %s, but a tensor has at most %d axes", quoted(text), MOST_AXES)
  end
  local before, dots, after = text:match "^([a-zA-Z]*)(%.*)([a-zA-Z]*)$"
  if dots ~= "" and dots ~= "..." then
    invalid("its equation has the term %s, which is not letters with at most one ellipsis", quoted(text))
  end
  local labels = {}
  for letter in before:gmatch "." do
    labels[#labels + 1] = letter
  end
  for place = dots ~= "" and count_of(#before + #after) or 0, 1, -1 do
    labels[#labels + 1] = place
  end
  for letter in after:gmatch "." do
    labels[#labels + 1] = letter
  end
  return labels
end

--- The view along the diagonal of the axes that share a label. It notes the extents, of which 1 broadcasts.
---@param x lunacl.Tensor
---@param labels lunacl.EinsumLabel[]
---@param extents table<lunacl.EinsumLabel, integer>
---@return lunacl.EinsumTerm
local function term_of(x, labels, extents)
  local own, kept, shape, strides, axis_of, seen = x:layout(), {}, {}, {}, {}, {}
  for axis, label in ipairs(labels) do
    local extent, other = x.shape[axis], extents[label] or 1
    if (seen[label] or extent) ~= extent or extent ~= 1 and other ~= 1 and other ~= extent then
      local name = type(label) == "string" and label or "an axis of the ellipsis"
      invalid("%s has the extent %d in %s, and also %d", name, extent, x:show(), seen[label] or other)
    end
    seen[label], extents[label] = extent, extent ~= 1 and extent or other
    if extent ~= 1 then
      local at = axis_of[label] or #kept + 1
      axis_of[label], kept[at], shape[at], strides[at] = at, label, extent, (strides[at] or 0) + own.strides[axis]
    end
  end
  return { x = x:restrided { shape = shape, strides = strides, offset = own.offset }, labels = kept }
end

---@param term lunacl.EinsumTerm
---@return table<lunacl.EinsumLabel, integer>
local function axes_of(term)
  local axes = {}
  for axis, label in ipairs(term.labels) do
    axes[label] = axis
  end
  return axes
end

--- With its axes in the order of some groups of labels, and one axis for each group.
---@param term lunacl.EinsumTerm
---@param groups lunacl.EinsumLabel[][] that have each of its labels, and may have others
---@return lunacl.Tensor
local function grouped(term, groups)
  local axes, order, shape = axes_of(term), {}, {}
  for i, group in ipairs(groups) do
    shape[i] = 1
    for _, label in ipairs(group) do
      order[#order + 1], shape[i] = axes[label], shape[i] * (term.x.shape[axes[label]] or 1)
    end
  end
  return term.x:permute(order):reshape(shape)
end

--- Sums along the axes whose labels are not needed.
---@param term lunacl.EinsumTerm
---@param is_needed fun(label: lunacl.EinsumLabel): any
---@return lunacl.EinsumTerm
local function reduced(term, is_needed)
  local axes, labels = {}, {}
  for axis, label in ipairs(term.labels) do
    table.insert(is_needed(label) and labels or axes, is_needed(label) and label or axis)
  end
  return axes[1] and { x = term.x:fold("sum", axes):astype(term.x.dtype), labels = labels } or term
end

---@param a lunacl.EinsumTerm
---@param b lunacl.EinsumTerm
---@param is_needed fun(label: lunacl.EinsumLabel): boolean after this product
---@param precision lunacl.Precision?
---@return lunacl.EinsumTerm
local function product(a, b, is_needed, precision)
  local in_a, in_b = axes_of(a), axes_of(b)
  a = reduced(a, function(label)
    return in_b[label] or is_needed(label)
  end)
  b = reduced(b, function(label)
    return in_a[label] or is_needed(label)
  end)
  local batch, rows, depth, columns, extents = {}, {}, {}, {}, {}
  for axis, label in ipairs(a.labels) do
    extents[label] = a.x.shape[axis]
    table.insert(not in_b[label] and rows or is_needed(label) and batch or depth, label)
  end
  for axis, label in ipairs(b.labels) do
    extents[label], columns[#columns + 1] = b.x.shape[axis], not in_a[label] and label or nil
  end
  local labels, shape = {}, {}
  for _, group in ipairs { batch, rows, columns } do
    for _, label in ipairs(group) do
      labels[#labels + 1], shape[#shape + 1] = label, extents[label]
    end
  end
  tensor.count(shape)
  local left, right = grouped(a, { batch, rows, depth }), grouped(b, { batch, depth, columns })
  return { x = (depth[1] and left:matmul(right, precision) or left * right):reshape(shape), labels = labels }
end

--- With no arrow, the result has the ellipsis and then the letters that come once, in the order of ASCII.
---@param operands string
---@return string
local function implied(operands)
  local text = "..."
  for code = ("A"):byte(), ("z"):byte() do
    local letter = string.char(code):match "[a-zA-Z]"
    text = text .. (letter and select(2, operands:gsub(letter, "")) == 1 and letter or "")
  end
  return text
end

define("Einsum", "x ...", { equation = "string" }, function(node, first, ...)
  local inputs, equation = table.pack(first, ...), node.equation:gsub(" ", "")
  local arrow = equation:find("->", 1, true)
  local operands = equation:sub(1, (arrow or 0) - 1)
  if select(2, operands:gsub(",", "")) ~= inputs.n - 1 then
    invalid("the equation %s is not for %d operands", quoted(equation), inputs.n)
  end
  local terms, extents, last_use = {}, {}, {}
  for text in (operands .. ","):gmatch "([^,]*)," do
    local x = inputs[#terms + 1] or invalid "it lacks one of its inputs"
    local labels = labels_of(text, function(letters)
      return #x.shape - letters
    end)
    if #labels ~= #x.shape then
      invalid("the term %s does not suit %s", quoted(text), x:show())
    elseif x.dtype ~= first.dtype then
      invalid("its operands are %s and %s, but need one dtype", first:show(), x:show())
    end
    terms[#terms + 1] = term_of(x, labels, extents)
    for _, label in ipairs(labels) do
      last_use[label] = #terms
    end
  end
  local groups = {}
  local wanted = labels_of(arrow and equation:sub(arrow + 2) or implied(operands), function()
    return #extents
  end)
  for i, label in ipairs(wanted) do
    if (last_use[label] or math.huge) == math.huge then
      invalid("the result of %s has %s twice, or no operand has it", quoted(equation), label)
    end
    groups[i], last_use[label] = { label }, math.huge
  end
  local done, total = 1, terms[1]
  local function is_needed(label)
    return last_use[label] > done
  end
  while done < #terms do
    done = done + 1
    total = product(total, terms[done], is_needed, node.precision)
  end
  return grouped(reduced(total, is_needed), groups)
end)
