--- The operators and the functions of each element.
local elementwise = require "lunacl.array.elementwise"
local invalid = require("lunacl.support.errors").invalid
local operators = require "lunacl.array.operators"
local terms = require "lunacl.array.terms"

local function refuse_order()
  invalid "Lua's <, <=, > and >= give one boolean; x:lt(y), x:le(y), x:gt(y) and x:ge(y) compare each element"
end

---@param operator lunacl.Operator
---@return fun(...): lunacl.Buffer
local function function_of(operator)
  return elementwise.function_of {
    name = operator.name,
    variables = operator.variables,
    trace = function(call, ...)
      return terms.apply(call.info, operator, ...)
    end,
  }
end

---@type table<string, function>, table<string, function>
local metamethods, methods = { __lt = refuse_order, __le = refuse_order }, {}

for name, operator in pairs(operators) do
  if operator.metamethod then
    local apply = function_of(operator)
    -- Lua gives a unary operator its operand twice.
    metamethods[operator.metamethod] = #operator.variables == 2 and apply or function(x)
      return apply(x)
    end
  elseif not operator.internal then
    methods[name] = function_of(operator)
  end
end

local power, square = metamethods.__pow, function_of(operators.square)

function metamethods.__pow(x, y)
  return y == 2 and square(x) or power(x, y)
end

return { metamethods = metamethods, methods = methods, where = function_of(operators.where), function_of = function_of }
