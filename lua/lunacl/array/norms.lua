--- softmax and layer_norm.
local check = require "lunacl.support.check"
local dtypes = require "lunacl.support.dtypes"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local maps = require "lunacl.array.maps"
local operation = require "lunacl.plan.operation"
local operators = require "lunacl.array.operators"
local promotion = require "lunacl.array.promotion"
local records = require "lunacl.array.fold_records"
local rows = require "lunacl.array.rows"
local shapes = require "lunacl.support.shapes"
local terms = require "lunacl.array.terms"

local norms = {}

--- The dtype of a result, and a function that applies an operator in the arithmetic for that.
---@param info lunacl.DeviceInfo
---@param given lunacl.Dtype[] of the operands
---@return lunacl.Dtype result
---@return lunacl.Dtype real
---@return fun(name: string, ...: lunacl.Term): lunacl.Term
local function arithmetic_of(info, given)
  for _, dtype in ipairs(given) do
    dtypes.check_supported(info, dtype)
  end
  local result = promotion.of_operands(given, true, info.float64)
  local real = dtypes.of[result].is_half and "float32" or result
  return result, real, function(name, ...)
    return terms.step(operators[name], real, { ... })
  end
end

--- A float holds the sum of so many equal float16 exactly, so such a row has just their mean.
local MOST_BRIEF = 1 << 13

--- Whether a GPU sums the rows in plain floats, whose digits and range are ample for float16.
---@param info lunacl.DeviceInfo
---@param result lunacl.Dtype
---@param row integer[]? the shape of one, if it lies along the last axes
---@return boolean
local function is_brief(info, result, row)
  return info.type ~= "cpu" and result == "float16" and row ~= nil and shapes.count(row) <= MOST_BRIEF
end

local softmax = operation.define(function(call, self, axis)
  check.self(self, "Buffer")
  local x = call:view(check.buffer(self, "self"))
  local mask = 1 << layout.axis(axis == nil and -1 or axis, x.shape)
  local result, real, apply = arithmetic_of(call.info, { x.dtype })
  local own = terms.convert(terms.operand(x.dtype), real)
  local brief = is_brief(call.info, result, mask == 1 << #x.shape and { x.shape[#x.shape] } or nil)
  local power =
    apply(brief and "brief_exp" or "falling_exp", apply("subtract", own, rows.fold(call.info, records.of.max, own)))
  local sum = brief and rows.brief_fold(records.of.sum, power) or rows.fold(call.info, records.of.sum, power)
  local share = apply("multiply", power, apply("divide", { value = 1 }, sum))
  local calculation = { name = "softmax", root = terms.convert(share, result), operands = { x }, mask = mask }
  calculation.is_steady = true
  return maps.add(call, calculation, call:new(result, x.shape))
end)

---@param self lunacl.Buffer
---@param axis integer?
---@return lunacl.Buffer
function norms.softmax(self, axis)
  return (softmax(self, axis))
end

--- The count of the last axes that a layer norm's gain and shift cover.
---@param x lunacl.Buffer
---@param parameters table<string, any>
---@return integer
local function check_parameters(x, parameters)
  local covered
  for _, name in ipairs { "gain", "shift" } do
    local own = parameters[name]
    if own ~= nil then
      local shape, whole = check.buffer_on(own, name, x.device).shape, x.shape
      if #shape > #whole or not shapes.equal(shape, { table.unpack(whole, #whole - #shape + 1) }) then
        invalid(
          "%s is %s, but must have the shape of the last axes of %s",
          name,
          shapes.show(shape),
          shapes.show(whole)
        )
      elseif covered and covered ~= #shape then
        invalid(
          "gain is %s and shift is %s, but they need one shape",
          shapes.show(parameters.gain.shape),
          shapes.show(shape)
        )
      end
      covered = #shape
    end
  end
  return covered or 1
end

local layer_norm = operation.define(function(call, self, parameters)
  check.self(self, "Buffer")
  local x, operands = call:view(check.buffer(self, "self")), {}
  local covered, leaves, given = check_parameters(self, parameters), { x = terms.leaf(operands, x) }, { x.dtype }
  for _, name in ipairs { "gain", "shift" } do
    leaves[name] = parameters[name] and terms.leaf(operands, call:view(parameters[name]))
    given[#given + 1] = parameters[name] and parameters[name].dtype
  end
  local result, real, apply = arithmetic_of(call.info, given)
  local own = terms.convert(leaves.x, real)
  local brief = is_brief(call.info, result, { table.unpack(x.shape, #x.shape - covered + 1) })
  local mean = brief and rows.brief_fold(records.of.mean, own) or rows.fold(call.info, records.of.mean, own)
  local spread = brief and rows.brief_fold(records.of.var, own, mean)
    or rows.fold(call.info, records.of.var, own, 0, mean)
  local variance = apply("add", spread, terms.leaf(operands, call:number()))
  -- The mean has more digits than an element, and a distance from it keeps them.
  local normal = apply("multiply", terms.step(operators.subtract, mean.dtype, { own, mean }), apply("rsqrt", variance))
  normal = leaves.gain and apply("multiply", normal, leaves.gain) or normal
  normal = leaves.shift and apply("add", normal, leaves.shift) or normal
  local calculation = { name = "layer_norm", root = terms.convert(normal, result), operands = operands }
  calculation.mask = -1 << #x.shape - covered + 1 & (2 << #x.shape) - 1
  return maps.add(call, calculation, call:new(result, x.shape))
end, { takes_numbers = true })

local OPTIONS = { "epsilon" }

---@param self lunacl.Buffer
---@param gain lunacl.Buffer?
---@param shift lunacl.Buffer?
---@param options lunacl.LayerNormOptions?
---@return lunacl.Buffer
function norms.layer_norm(self, gain, shift, options)
  local epsilon = options ~= nil and check.options(options, OPTIONS).epsilon or 1e-5
  if options ~= nil and options.epsilon ~= nil then
    check.number(options.epsilon, "epsilon", 0, 1e38)
  end
  return (layer_norm(self, { gain = gain, shift = shift }, epsilon + 0.0))
end

return norms
