--- Operators, math functions and reductions of buffers, and the user's own fused ones.
local check = require "lunacl.check"
local dtypes = require "lunacl.dtypes"
local elementwise = require "lunacl.array.elementwise"
local expressions = require "lunacl.array.expressions"
local invalid = require("lunacl.errors").invalid
local operands = require "lunacl.array.operands"
local operations = require "lunacl.array.operations"
local recipes = require "lunacl.array.recipes"
local reduce = require "lunacl.array.reduce"
local shapes = require "lunacl.shapes"

local arithmetic = { operators = {}, methods = {} }

local operators, methods = arithmetic.operators, arithmetic.methods

---@param expression lunacl.Expression
---@return fun(...): lunacl.Buffer
local function function_of(expression)
  return function(...)
    return elementwise.apply(expression, ...)
  end
end

operators.__add = function_of(operations.add)
operators.__sub = function_of(operations.subtract)
operators.__mul = function_of(operations.multiply)
operators.__div = function_of(operations.divide)
operators.__idiv = function_of(operations.floor_divide)
operators.__mod = function_of(operations.modulo)

---@param x lunacl.Buffer
---@return lunacl.Buffer
function operators.__unm(x)
  return elementwise.apply(operations.negate, x)
end

---@param x lunacl.Buffer|number
---@param y lunacl.Buffer|number
---@return lunacl.Buffer
function operators.__pow(x, y)
  return y == 2 and elementwise.apply(operations.square, x) or elementwise.apply(operations.power, x, y)
end

local FUNCTIONS =
  "sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh floor ceil round abs minimum maximum clip"
for name in FUNCTIONS:gmatch "%S+" do
  methods[name] = function_of(operations[name])
end

for _, fold in ipairs(reduce.FOLDS) do
  local expression = operands.variation(operations.same, { name = fold })
  methods[fold] = function(self, axis)
    check.self(self, "Buffer")
    return reduce.run(operands.check(expression, self), fold, axis)
  end
end

local PRODUCTS = operands.variation(operations.multiply, { name = "dot", widens = true })

---@param self lunacl.Buffer
---@param other lunacl.Buffer
---@return number
function methods.dot(self, other)
  check.self(self, "Buffer")
  if not shapes.equal(self.shape, check.buffer(other, "other").shape) then
    invalid("dot needs two buffers of one shape, got %s and %s", shapes.show(self.shape), shapes.show(other.shape))
  end
  return reduce.run(operands.check(PRODUCTS, self, other), "sum") --[[@as number]]
end

--- A function that computes an OpenCL C expression for each element, in one kernel. Its operands are
--- buffers or numbers, and broadcast: `cl.elementwise("a, x, y", "a * x + y")(2, x, y)`.
---@param variables string
---@param expression string
---@param options lunacl.ExpressionOptions?
---@return fun(...: lunacl.Buffer|number): lunacl.Buffer
function arithmetic.elementwise(variables, expression, options)
  return function_of(expressions.check(variables, expression, options, "elementwise", false))
end

--- A function that folds an OpenCL C expression over all elements to a number, with no array between:
--- `cl.reduction("sum", "x, y", "fabs(x - y)")(x, y)`.
---@param fold lunacl.Fold
---@param variables string
---@param expression string
---@param options lunacl.ExpressionOptions?
---@return fun(...: lunacl.Buffer|number): number
function arithmetic.reduction(fold, variables, expression, options)
  check.choice(fold, "fold", reduce.FOLDS)
  local checked = expressions.check(variables, expression, options, "reduction", true)
  return function(...)
    local call = operands.check(checked, ...)
    -- C promotes a small integer before ~, so only its own dtype gives that the meaning it looks to have.
    if not checked.dtype and dtypes.of[call.dtype].family ~= "f" and not checked.text:find "~" then
      call.result = recipes.dtype_of_value(call)
    end
    return reduce.run(call, fold) --[[@as number]]
  end
end

return arithmetic
