--- The operators and the functions of each element, for buffers and for the stand-ins of cl.fuse.
local elementwise = require "lunacl.array.elementwise"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local operations = require "lunacl.array.operations"
local steps = require "lunacl.array.steps"

local arithmetic = {}

local function refuse_order()
  invalid "Lua's <, <=, > and >= give one boolean; x:lt(y), x:le(y), x:gt(y) and x:ge(y) compare each element"
end

--- Metamethods and methods, from what makes a function of each operation.
---@param function_of fun(operation: lunacl.Operation): function
---@return table<string, function> operators
---@return table<string, function> methods
function arithmetic.class_of(function_of)
  local operators, methods = { __lt = refuse_order, __le = refuse_order }, {}
  for name, operation in pairs(operations) do
    if operation.operator then
      local apply = function_of(operation)
      -- Lua gives a unary operator its operand twice.
      operators[operation.operator] = #operation.variables == 2 and apply
        or function(x)
          return apply(x)
        end
    elseif not operation.internal then
      methods[name] = function_of(operation)
    end
  end
  local power, square = operators.__pow, function_of(operations.square)
  function operators.__pow(x, y)
    return y == 2 and square(x) or power(x, y)
  end
  return operators, methods
end

---@param operation lunacl.Operation
---@return fun(...): lunacl.Buffer
local function of_buffers(operation)
  return elementwise.function_of {
    name = operation.name,
    variables = operation.variables,
    trace = function(context, ...)
      return graph.apply(context.info, operation, ...)
    end,
    record = steps.recorder(operation),
  }
end

arithmetic.operators, arithmetic.methods = arithmetic.class_of(of_buffers)
arithmetic.where = of_buffers(operations.where)

return arithmetic
