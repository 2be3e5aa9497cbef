--- Operators, math functions and reductions of buffers, and the user's own fused ones.
local check = require "lunacl.check"
local dtypes = require "lunacl.dtypes"
local elementwise = require "lunacl.array.elementwise"
local invalid = require("lunacl.errors").invalid
local operands = require "lunacl.array.operands"
local reduce = require "lunacl.array.reduce"
local shapes = require "lunacl.shapes"

local arithmetic = { operators = {}, methods = {} }

local operators, methods = arithmetic.operators, arithmetic.methods

local ONE, TWO = { "x" }, { "x", "y" }

---@param expression lunacl.Expression
---@return fun(...): lunacl.Buffer
local function function_of(expression)
  return function(...)
    return elementwise.apply(expression, ...)
  end
end

operators.__add = function_of { name = "add", variables = TWO, text = "x + y" }
operators.__sub = function_of { name = "subtract", variables = TWO, text = "x - y" }
operators.__mul = function_of { name = "multiply", variables = TWO, text = "x * y" }
operators.__div = function_of { name = "divide", variables = TWO, text = "x / y", floating = true }
operators.__idiv = function_of { name = "floor_divide", variables = TWO, text = "floor_divide(x, y)" }
operators.__mod = function_of { name = "modulo", variables = TWO, text = "modulo(x, y)" }

local negate = function_of { name = "negate", variables = ONE, text = "-x" }
local square = function_of { name = "square", variables = ONE, text = "x * x", floating = true }
local power = function_of { name = "power", variables = TWO, text = "pow(x, y)", floating = true }

---@param x lunacl.Buffer
---@return lunacl.Buffer
function operators.__unm(x)
  return negate(x)
end

---@param x lunacl.Buffer|number
---@param y lunacl.Buffer|number
---@return lunacl.Buffer
function operators.__pow(x, y)
  return y == 2 and square(x) or power(x, y)
end

for name in ("sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh"):gmatch "%S+" do
  methods[name] = function_of { name = name, variables = ONE, text = name .. "(x)", floating = true }
end
for name, c in pairs { floor = "floor", ceil = "ceil", round = "rint" } do
  methods[name] = function_of { name = name, variables = ONE, text = c .. "(x)", integer_text = "x" }
end
methods.abs = function_of { name = "abs", variables = ONE, text = "fabs(x)", integer_text = "abs(x)" }
methods.minimum = function_of { name = "minimum", variables = TWO, text = "x < y || x != x ? x : y" }
methods.maximum = function_of { name = "maximum", variables = TWO, text = "x > y || x != x ? x : y" }
methods.clip =
  function_of { name = "clip", variables = { "x", "low", "high" }, text = "x < low ? low : x > high ? high : x" }

for _, fold in ipairs(reduce.FOLDS) do
  local expression = { name = fold, variables = ONE, text = "x" }
  methods[fold] = function(self, axis)
    check.self(self, "Buffer")
    return reduce.run(operands.check(expression, self), fold, axis)
  end
end

local PRODUCTS = { name = "dot", variables = TWO, text = "x * y" }
local WIDE_PRODUCTS = { name = "dot", variables = TWO, text = "(ulong)x * (ulong)y", dtype = "int64" }

---@param self lunacl.Buffer
---@param other lunacl.Buffer
---@return number
function methods.dot(self, other)
  check.self(self, "Buffer")
  if not shapes.equal(self.shape, check.buffer(other, "other").shape) then
    invalid("dot needs two buffers of one shape, got %s and %s", shapes.show(self.shape), shapes.show(other.shape))
  end
  local call = operands.check(PRODUCTS, self, other)
  call = dtypes.of[call.dtype].family == "f" and call or operands.check(WIDE_PRODUCTS, self, other)
  return reduce.run(call, "sum") --[[@as number]]
end

---@class lunacl.ExpressionOptions
---@field dtype lunacl.Dtype? of the expression's value; by default that in which the operands meet
---@field name string? for profiles and error messages

---@param variables any
---@param text any
---@param options any
---@param name string
---@return lunacl.Expression
local function check_expression(variables, text, options, name)
  options = check.options(options, { "dtype", "name" })
  local names, seen = {}, {}
  for variable in (check.type(variables, "variables", "string") .. ","):gmatch "%s*(.-)%s*," do
    if not variable:find "^[%a_][%w_]*$" or seen[variable] then
      invalid(
        'variables must be distinct names with commas between them, such as "a, x, y"; got %s',
        check.show(variables)
      )
    end
    names[#names + 1], seen[variable] = variable, true
  end
  name = check.optional(options.name, "name", "string") or name
  if not name:find "^[%w_]+$" then
    invalid("name must be letters, digits and underscores, got %s", check.show(name))
  end
  text = check.type(text, "expression", "string"):gsub("//[^\n]*", ""):gsub("[%c%s]", " ")
  return {
    name = name,
    variables = names,
    text = text,
    dtype = options.dtype ~= nil and dtypes.check(options.dtype, "dtype") or nil,
  }
end

--- A function that computes an OpenCL C expression for each element, in one kernel. Its operands are
--- buffers or numbers, and broadcast: `cl.elementwise("a, x, y", "a * x + y")(2, x, y)`.
---@param variables string
---@param expression string
---@param options lunacl.ExpressionOptions?
---@return fun(...: lunacl.Buffer|number): lunacl.Buffer
function arithmetic.elementwise(variables, expression, options)
  return function_of(check_expression(variables, expression, options, "elementwise"))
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
  local checked = check_expression(variables, expression, options, "reduction")
  return function(...)
    return reduce.run(operands.check(checked, ...), fold) --[[@as number]]
  end
end

return arithmetic
