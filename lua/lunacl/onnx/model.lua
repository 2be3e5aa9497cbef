--- A loaded model, as users see it.
local attributes = require "lunacl.onnx.attributes"
local check = require "lunacl.support.check"
local edges = require "lunacl.onnx.edges"
local errors = require "lunacl.support.errors"
local rehearsal = require "lunacl.onnx.rehearsal"
local system = require "lunacl.system"
local tensor = require "lunacl.onnx.tensor"
local weights = require "lunacl.onnx.weights"

local invalid, quoted = errors.invalid, attributes.quoted

local models = {}

--- `model(x, ...)` takes the inputs in order, and gives the outputs in order.
---@class lunacl.Model
---@field inputs lunacl.ModelValue[] each with `name`, `dtype` and `shape`, in which an extent that may vary is a string
---@field outputs lunacl.ModelValue[] likewise
---@field device lunacl.Device
---@overload fun(...): ...
local Model = { __name = "model" }
Model.__index = Model
models.Model = Model

---@type table<lunacl.Model, lunacl.Execution|false>
local executions = setmetatable({}, { __mode = "k" })

---@param self any
---@return lunacl.Execution
local function opened(self)
  if executions[self] == nil then
    invalid("self must be a model, got %s; call methods with a colon", check.show(self))
  end
  return executions[self] or invalid "the model has been freed"
end

models.execution_of = opened

--- What a model streams by itself.
---@param model function
---@param ... any
---@return any ...
function models.alone(model, ...)
  return model(...)
end

---@param execution lunacl.Execution
---@param arguments any[] one for each input
---@param options any
---@return any[]
local function call(execution, arguments, options)
  local program, is_streamed = execution.program, next(check.options(options, { "out", "progress" })) ~= nil
  for i, input in ipairs(program.inputs) do
    local given = arguments[i]
    if given == nil then
      invalid("the input %s is missing; it is %s", quoted(input.name), edges.show(input))
    end
    is_streamed = is_streamed or type(given) == "table" and (given.data ~= nil or given.file ~= nil)
  end
  if not is_streamed then
    return execution:call(arguments)
  end
  local out = check.optional(options and options.out, "out", "table")
  out = out and out[1] == nil and { out } or out
  if out and check.length(out, "out") ~= #program.outputs then
    invalid("out has %d entries, but the model gives %d (%s)", #out, #program.outputs, edges.names(program.outputs))
  end
  return execution:stream(models.alone, { out = out, progress = options and options.progress }, table.unpack(arguments))
end

---@param execution lunacl.Execution
---@param count integer of the arguments
local function check_count(execution, count)
  local inputs = execution.program.inputs
  if count > #inputs then
    invalid("the model takes %d inputs (%s), got %d", #inputs, edges.names(inputs), count)
  end
end

function Model:__call(...)
  local execution, arguments, count = opened(self), { ... }, select("#", ...)
  local last, inputs = arguments[count], #execution.program.inputs
  local has_options = count == inputs + 1 and (last == nil or type(last) == "table" and last[1] == nil)
  check_count(execution, has_options and inputs or count)
  arguments[inputs + 1] = nil
  return table.unpack(call(execution, arguments, has_options and last or nil))
end

---@class lunacl.ModelRunOptions
---@field out {file: string}|{file: string}[]|nil for inputs on the host, where each output goes
---@field progress fun(done: integer, total: integer)? for inputs on the host, is called between tiles

--- Takes the inputs by name, and gives the outputs by name. An input is a buffer, a number, a nested table, or an
--- array on the host, in which case the outputs are on the host too. `model(x, ...)` is the same, in order.
---@param inputs table<string, any>
---@param options lunacl.ModelRunOptions?
---@return table<string, lunacl.Buffer|lunacl.HostArray>
function Model:run(inputs, options)
  local execution, arguments, is_known, outputs = opened(self), {}, {}, {}
  check.type(inputs, "inputs", "table")
  for i, input in ipairs(execution.program.inputs) do
    arguments[i], is_known[input.name] = inputs[input.name], true
  end
  for name in pairs(inputs) do
    if not is_known[name] then
      invalid("the model has no input %s; it has %s", check.show(name), edges.names(execution.program.inputs))
    end
  end
  for i, result in ipairs(call(execution, arguments, options)) do
    outputs[execution.program.outputs[i].name] = result
  end
  return outputs
end

--- Prints the steps of a call with these inputs, as for any compiled function.
---@param ... any
---@return lunacl.ExplainedStep[] steps
---@return string[] programs
---@return integer peak
function Model:explain(...)
  check_count(opened(self), select("#", ...))
  return opened(self).net:explain(...)
end

--- The `name`, `dtype` and `shape` of each output for inputs of these shapes, or nil and the reason why the model
--- cannot take them. It launches nothing. Where the shapes depend on values, it gives those of `outputs`.
---@param ... integer[]
---@return lunacl.ModelValue[]?
---@return string?
function Model:check(...)
  check_count(opened(self), select("#", ...))
  local outputs, problem = rehearsal.run(opened(self), { ... }, function(results)
    local list = {}
    for i, x in ipairs(results) do
      list[i] = { name = self.outputs[i].name, dtype = x.dtype, shape = { table.unpack(tensor.with_axes(x.shape)) } }
    end
    return list
  end)
  if problem == tensor.NEEDS_VALUES then
    return self.outputs
  end
  return outputs, problem
end

--- Frees the weights now. The collector and `<close>` do so too.
function Model:free()
  if executions[self] ~= false then
    weights.free(opened(self).weights)
    executions[self] = false
  end
end

Model.__close = Model.free

function Model:__tostring()
  local lines = { "model on " .. self.device.name }
  for _, role in ipairs { "input", "output" } do
    for _, value in ipairs(role == "input" and self.inputs or self.outputs) do
      lines[#lines + 1] = ("  %s %s: %s"):format(role, quoted(value.name), edges.show(value))
    end
  end
  for i, line in ipairs(lines) do
    lines[i] = system.printable(line)
  end
  return table.concat(lines, "\n")
end

---@param list lunacl.ModelValue[]
---@return lunacl.ModelValue[]
local function copied(list)
  local copies = {}
  for i, value in ipairs(list) do
    copies[i] = {
      name = value.name,
      dtype = value.dtype,
      shape = value.shape and table.move(value.shape, 1, #value.shape, 1, {}),
    }
  end
  return copies
end

---@param execution lunacl.Execution
---@return lunacl.Model
function models.new(execution)
  local program = execution.program
  local model = { inputs = copied(program.inputs), outputs = copied(program.outputs), device = execution.device }
  executions[model] = execution
  return setmetatable(model, Model --[[@as table]])
end

return models
