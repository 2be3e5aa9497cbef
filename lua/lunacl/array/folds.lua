--- Folds of all elements or of some axes.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local forms = require "lunacl.array.forms"
local from_origin = require "lunacl.array.from_origin"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local operands = require "lunacl.array.operands"
local operations = require "lunacl.array.operations"
local order_of = require "lunacl.array.fold_forms"
local records = require "lunacl.array.fold_records"
local shapes = require "lunacl.support.shapes"
local totals = require "lunacl.array.totals"

local folds = { methods = {} }

--- What a call asks of a fold, beside its operands.
---@class lunacl.FoldRequest
---@field mask integer with bit `axis` set for each that is folded
---@field keepdims boolean?
---@field ddof integer?
---@field like lunacl.Dtype? that decides the result's, if the terms' does not

local WHOLE = { mask = -1 }

---@param shape integer[]
---@param request lunacl.FoldRequest
---@return integer[] kept with extents of 1 for the folded axes
---@return integer[] result which is empty for a number
---@return integer length of a row
local function shapes_of(shape, request)
  local kept, result, length = {}, {}, 1
  for axis, extent in ipairs(shape) do
    local is_folded = request.mask >> axis & 1 == 1
    kept[axis], length = is_folded and 1 or extent, is_folded and length * extent or length
    result[#result + 1] = (request.keepdims or not is_folded) and kept[axis] or nil
  end
  return kept, result, length
end

---@param call lunacl.Call
---@param fold lunacl.FoldRecord
---@param request lunacl.FoldRequest
---@param count integer of arguments
---@return fun(...): any
local function plan_of(call, fold, request, count)
  local kept, result, length = shapes_of(call.shape, request)
  local is_number, launch = #result == 0, nil
  local folding = records.folding(call.info, fold, request.like or call.formula.dtype, is_number)
  if shapes.count(call.shape) > 0 then
    local arrays = { layout.contiguous(kept), table.unpack(call.arrays) }
    local job = { shape = call.shape, mask = request.mask, ddof = request.ddof or 0 }
    local order = order_of(call.info, call.formula, folding, arrays, job)
    launch = forms.launcher(call.device, call.info, order, arrays, job, forms.maker(call.device))
  elseif length == 0 and not fold.of_nothing then
    invalid("%s needs at least one element, and %s has none along its axes", fold.name, shapes.show(call.shape))
  end

  local make = core.maker(call.device, folding.output, is_number and 1 or result)
  local arrange = operands.arranger(call.formula, count)
  return function(...)
    local out = make()
    local _ <close> = is_number and out or nil
    if not launch then
      out:fill(fold.of_nothing or 0)
    elseif arrange then
      launch(out, arrange(...))
    else
      launch(out, ...)
    end
    if is_number then
      return out:totable()[1]
    end
    return out
  end
end

--- A function of a request and the operands, which gives a buffer, or a number if no axis is left.
---@param definition lunacl.Definition
---@param fold lunacl.FoldRecord
---@return fun(request: lunacl.FoldRequest, ...): any
local function folder_of(definition, fold)
  local plans, remember = memo.bounded()
  return function(request, ...)
    local key = core.key(...)
    key = key and string.pack("jjB", request.mask, request.ddof or 0, request.keepdims and 1 or 0) .. key
    local plan = plans[key]
      or remember(key, plan_of(operands.trace(definition, nil, ...), fold, request, select("#", ...)))
    return plan(...)
  end
end

--- A function that folds a definition over all the elements of its operands.
---@param definition lunacl.Definition
---@param name string of the fold
---@return fun(...): any
function folds.function_of(definition, name)
  local folder = folder_of(definition, records.of[name])
  return function(...)
    return folder(WHOLE, ...)
  end
end

---@param self lunacl.Buffer
---@param axis any an axis, or options
---@param known string[] the options
---@return lunacl.FoldRequest
local function request_of(self, axis, known)
  check.self(self, "Buffer")
  if type(axis) ~= "table" or axis[1] ~= nil then
    return { mask = layout.axes(axis, self.shape) }
  end
  return {
    mask = layout.axes(check.options(axis, known).axis, self.shape),
    keepdims = check.optional(axis.keepdims, "keepdims", "boolean"),
    ddof = check.integer_option(axis, "ddof", 0, 0),
  }
end

local OPTIONS, SPREAD_OPTIONS = { "axis", "keepdims" }, { "axis", "keepdims", "ddof" }

--- Those of one array's elements, by name.
---@type table<string, fun(request: lunacl.FoldRequest, x: lunacl.Buffer): any>
local folders = {}

---@param fold lunacl.FoldRecord
---@return function
local function method_of(fold)
  local folder = folder_of({
    name = fold.name,
    variables = { "x" },
    trace = function(_, x)
      return graph.convert(x, fold.terms or x.dtype --[[@as lunacl.Dtype]])
    end,
  }, fold)
  folders[fold.name] = folder
  return function(self, axis)
    return folder(request_of(self, axis, OPTIONS), self)
  end
end

--- Each element, less its row's origin if it has one.
---@param context lunacl.Context
---@param x lunacl.Node
---@param origin lunacl.Node?
---@return lunacl.Node
local function term_of(context, x, origin)
  if not origin then
    return graph.convert(x, totals.dtype(context.info, x.dtype))
  end
  origin.is_shift = true
  return from_origin.node(x, origin)
end

local mean_from_origin = folder_of({ name = "mean", variables = { "x", "origin" }, trace = term_of }, records.of.mean)

--- The squares of a row are summed about a number near its mean, or their difference would lose its digits.
---@param fold lunacl.FoldRecord
---@return function
local function spread_of(fold)
  local folder = folder_of({
    name = fold.name,
    trace = function(context, x, shift, origin)
      local term = term_of(context, x, origin)
      shift.is_shift = true
      return graph.step(operations.subtract, term.dtype, { term, shift })
    end,
  }, fold)
  return function(self, axis)
    local request = request_of(self, axis, SPREAD_OPTIONS)
    local kept, info = shapes_of(check.buffer(self, "self").shape, request), devices.info_of(self.device)
    local firsts <close> = #self > 0 and core.restride(self, self.offset, kept, self.strides) or nil
    request.like = self.dtype
    if firsts and not records.folding(info, fold, self.dtype, false).is_centred then
      return folder(request, self, firsts)
    elseif firsts and from_origin.is_needed(info, self.dtype) then
      local means <close> = mean_from_origin({ mask = request.mask, keepdims = true }, self, firsts)
      return folder(request, self, means, firsts)
    end
    local means <close> = folders.mean({ mask = request.mask, keepdims = true }, self)
    return folder(request, self, means)
  end
end

for name, fold in pairs(records.of) do
  folds.methods[name] = fold.squares and spread_of(fold) or method_of(fold)
end

local sum_of_products = folds.function_of({
  name = "dot",
  variables = { "x", "y" },
  trace = function(context, ...)
    local dtype = graph.common_dtype(context.info, { ... }, false, true)
    return graph.step(operations.multiply, dtypes.of[dtype].is_half and "float32" or dtype, { ... })
  end,
}, "sum")

---@param self lunacl.Buffer
---@param other lunacl.Buffer
---@return number
function folds.methods.dot(self, other)
  check.self(self, "Buffer")
  if not shapes.equal(self.shape, check.buffer(other, "other").shape) then
    invalid("dot needs two buffers of one shape, got %s and %s", shapes.show(self.shape), shapes.show(other.shape))
  end
  return sum_of_products(self, other)
end

return folds
