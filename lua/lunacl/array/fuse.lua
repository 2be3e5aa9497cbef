--- cl.fuse: a Lua function is run on stand-ins for its arguments, and what it does to them becomes one formula.
local arithmetic = require "lunacl.array.arithmetic"
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local elementwise = require "lunacl.array.elementwise"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"
local operands = require "lunacl.array.operands"

--- The node, the context and the shape of each stand-in. The user's function cannot reach them.
---@type table<table, {node: lunacl.Node, context: lunacl.Context, shape: integer[]?}>
local secrets = setmetatable({}, { __mode = "k" })

---@type table<string, any>
local Traced = { __name = "value that cl.fuse traces" }

---@param context lunacl.Context
---@param node lunacl.Node
---@param shape integer[]?
---@return table
local function stand_in(context, node, shape)
  local traced = setmetatable({}, Traced)
  secrets[traced] = { node = node, context = context, shape = shape }
  return traced
end

--- An operand of a traced operation: a stand-in, a constant, or a buffer that the function holds.
---@param context lunacl.Context
---@param value any
---@param name string
---@return lunacl.Node
---@return integer[]? shape
local function node_of(context, value, name)
  local secret = secrets[value]
  if secret and secret.context ~= context then
    invalid("%s is a value from another run of a fused function; keep none beyond the run", name)
  elseif secret then
    return secret.node, secret.shape
  elseif core.class(value) == "Buffer" then
    local function fetch()
      return value
    end
    return { dtype = check.buffer_on(value, name, context.device).dtype, fetch = fetch }, value.shape
  elseif type(value) ~= "number" and type(value) ~= "boolean" then
    invalid("%s must be a buffer or a number, got %s", name, check.show(value))
  end
  return { value = value }
end

--- An operation on Lua values alone is done by Lua, in each call.
---@param operation lunacl.Operation
---@param nodes lunacl.Node[]
---@param arguments any[] of the call that is traced
---@return lunacl.Node
local function on_host(operation, nodes, arguments)
  local function fetch(given)
    local values = {}
    for i, node in ipairs(nodes) do
      local value = node.value
      if node.fetch then
        value = node.fetch(given)
      end
      values[i] = value == true and 1 or value or 0
    end
    local answer = operation.answer(table.unpack(values))
    if operation.dtype == "bool" then
      return answer ~= 0
    end
    return answer
  end
  return { value = fetch(arguments), fetch = fetch, name = "a number that the function works out" }
end

---@param operation lunacl.Operation
---@param ... any of which one at least is a stand-in
---@return table
local function apply(operation, ...)
  local values, context, nodes, shape = { ... }, nil, {}, nil
  check.no_more(
    operation.name .. " takes " .. table.concat(operation.variables, ", "),
    select(#operation.variables + 1, ...)
  )
  for _, value in pairs(values) do
    context = context or secrets[value] and secrets[value].context
  end
  for i, name in ipairs(operation.variables) do
    local own
    nodes[i], own = node_of(context or invalid "call methods with a colon", values[i], name)
    shape = own and layout.broadcast(shape or {}, own) or shape
  end
  local node = shape and graph.apply(context.info, operation, table.unpack(nodes))
  return stand_in(context, node or on_host(operation, nodes, context.arguments), shape)
end

local operators, methods = arithmetic.class_of(function(operation)
  return function(...)
    return apply(operation, ...)
  end
end)

---@param self table
---@param dtype lunacl.Dtype
---@return table
function methods.astype(self, dtype)
  local secret = secrets[self] or invalid "call methods with a colon"
  if not secret.shape then
    invalid "astype converts a buffer, and this is a number"
  end
  return stand_in(secret.context, graph.convert(secret.node, dtypes.check(dtype, "dtype")), secret.shape)
end

Traced.lunacl_tracer = apply
for name, operator in pairs(operators) do
  Traced[name] = operator
end

function Traced:__index(name)
  local secret = secrets[self]
  if name == "dtype" or name == "shape" then
    return secret.shape and (name == "dtype" and secret.node.dtype or { table.unpack(secret.shape) })
  end
  return methods[name]
    or invalid(
      "a fused function works on single elements, so it has no %s; do that outside, and pass the result in",
      check.show(name)
    )
end

---@class lunacl.FuseOptions
---@field name string? for profiles and error messages

--- Makes one kernel of a Lua function that uses the operators, the functions of each element, astype and
--- cl.where. The result has the dtype and the values that the function would give by itself.
--- The function runs only when it meets new dtypes or shapes, so pass in every number that may change.
--- `{out = buffer}` after the arguments takes the result.
---@param work function of buffers and numbers
---@param options lunacl.FuseOptions?
---@return fun(...): lunacl.Buffer
return function(work, options)
  local parameters = core.parameters(check.type(work, "work", "function"))
  local definition =
    { name = check.kernel_name(check.options(options, { "name" }).name, "fused"), variables = parameters }
  function definition.trace(context, ...)
    local given = {}
    for i, node in ipairs { ... } do
      given[i] = stand_in(context, node, node.dtype and context.arguments[i].shape)
    end
    local results = table.pack(work(table.unpack(given)))
    local secret = secrets[results[1]]
    if results.n ~= 1 or not secret or not secret.shape then
      local got = results.n ~= 1 and results.n .. " values" or secret and "a number" or check.show(results[1])
      invalid("%s must return one buffer that it makes from its arguments, got %s", definition.name, got)
    end
    return (node_of(context, results[1], "the result"))
  end
  function definition.instead(...)
    return operands.tracer_among(...) and work(...) -- inside another fused function, this is just more of it
  end
  return elementwise.function_of(definition, true)
end
