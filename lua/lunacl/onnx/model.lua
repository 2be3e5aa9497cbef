--- A loaded model. Each call interprets its graph under cl.compile.
local attributes = require "lunacl.onnx.attributes"
local check = require "lunacl.support.check"
local compile = require "lunacl.compile"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local edges = require "lunacl.onnx.edges"
local errors = require "lunacl.support.errors"
local halves = require "lunacl.onnx.halves"
local interpreter = require "lunacl.onnx.interpreter"
local shapes = require "lunacl.support.shapes"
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

---@class lunacl.ModelParts
---@field program lunacl.OnnxProgram
---@field device lunacl.Device
---@field weights lunacl.Tensor[]
---@field max_iterations integer
---@field halves lunacl.OnnxHalves?
---@field net lunacl.Compiled
---@field checked lunacl.Compiled that also gives whether its results are finite

---@type table<lunacl.Model, lunacl.ModelParts|false>
local parts_of = setmetatable({}, { __mode = "k" })

---@param self any
---@return lunacl.ModelParts
local function opened(self)
  if parts_of[self] == nil then
    invalid("self must be a model, got %s; call methods with a colon", check.show(self))
  end
  return parts_of[self] or invalid "the model has been freed"
end

--- The outputs' tensors for a caller's arguments.
---@param parts lunacl.ModelParts
---@param arguments any[]
---@return lunacl.Tensor[]
local function evaluate(parts, arguments)
  local program, inputs = parts.program, {}
  for i, input in ipairs(program.inputs) do
    inputs[i] = edges.input(program, input, arguments[i], parts.device)
  end
  local results = interpreter.run(program, inputs, { max_iterations = parts.max_iterations, halves = parts.halves })
  for i, output in ipairs(program.outputs) do
    local x = tensor.is(results[i]) and results[i] or invalid("the output %s is a sequence", quoted(output.name))
    results[i] = parts.halves and x:is_float() and x:astype(output.dtype or "float32") or x
  end
  return results
end

---@param parts lunacl.ModelParts
---@param verdict lunacl.Buffer
---@param ... lunacl.Buffer
---@return lunacl.Buffer[]? results unless float16 has overflowed
local function if_finite(parts, verdict, ...)
  local _ <close> = verdict
  if verdict:totable()[1] then
    return { ... }
  end
  for _, result in ipairs { ... } do
    result:free()
  end
  parts.halves.peaks = {}
  return nil
end

---@param parts lunacl.ModelParts
---@param arguments any[]
---@return lunacl.Buffer[]
local function run_in_halves(parts, arguments)
  local results = if_finite(parts, parts.checked(table.unpack(arguments)))
  if not results then
    local _ <close> = setmetatable({}, {
      __close = function()
        parts.halves.peaks = nil
      end,
    })
    results = { parts.net(table.unpack(arguments)) }
    halves.learn(parts.halves)
  end
  return results
end

---@param value any
---@return boolean
local function is_on_host(value)
  return type(value) == "table" and (value.data ~= nil or value.file ~= nil)
end

---@param parts lunacl.ModelParts
---@param arguments any[] one for each input
---@param options any
---@return any[]
local function call(parts, arguments, options)
  local streams = false
  for i, input in ipairs(parts.program.inputs) do
    if arguments[i] == nil then
      invalid("the input %s is missing; it is %s", quoted(input.name), edges.show(input))
    end
    streams = streams or is_on_host(arguments[i])
  end
  options = check.options(options, { "out", "progress" })
  if streams or next(options) then
    local own = { device = parts.device, out = options.out, progress = options.progress }
    return { parts.net:stream(own, table.unpack(arguments)) }
  end
  return parts.halves and not core.is_tracing() and run_in_halves(parts, arguments)
    or { parts.net(table.unpack(arguments)) }
end

---@param parts lunacl.ModelParts
---@param count integer of the arguments
local function check_count(parts, count)
  local inputs = parts.program.inputs
  if count > #inputs then
    invalid("the model takes %d inputs (%s), got %d", #inputs, edges.names(inputs), count)
  end
end

function Model:__call(...)
  local parts, arguments, count = opened(self), { ... }, select("#", ...)
  local last = arguments[count]
  local has_options = count == #parts.program.inputs + 1 and (last == nil or type(last) == "table" and last[1] == nil)
  check_count(parts, has_options and count - 1 or count)
  arguments[#parts.program.inputs + 1] = nil
  return table.unpack(call(parts, arguments, has_options and last or nil))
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
  local parts, arguments, is_known, outputs = opened(self), {}, {}, {}
  check.type(inputs, "inputs", "table")
  for i, input in ipairs(parts.program.inputs) do
    arguments[i], is_known[input.name] = inputs[input.name], true
  end
  for name in pairs(inputs) do
    if not is_known[name] then
      invalid("the model has no input %s; it has %s", check.show(name), edges.names(parts.program.inputs))
    end
  end
  for i, result in ipairs(call(parts, arguments, options)) do
    outputs[parts.program.outputs[i].name] = result
  end
  return outputs
end

--- As `model(x, ...)` with options, which come first as for a compiled function.
---@param options lunacl.ModelRunOptions?
---@param ... any
---@return any ...
function Model:stream(options, ...)
  check_count(opened(self), select("#", ...))
  return table.unpack(call(opened(self), { ... }, options))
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

--- Runs the model on stand-ins of these shapes, and calls `use` with its results while their tape is open. Nothing is
--- launched. It gives false if the model reads the values of its inputs.
---@param model lunacl.Model
---@param list integer[][]
---@param use fun(results: lunacl.Tensor[])
---@return boolean
function models.rehearse(model, list, use)
  local parts, stand_ins, finished = opened(model), {}, {}
  for i, input in ipairs(parts.program.inputs) do
    stand_ins[i] =
      parts.device:empty(input.dtype, 1):expand(shapes.check(list[i], "the shape of " .. quoted(input.name)))
  end
  local _, err = pcall(
    compile(function(...)
      local arguments = { ... }
      for i, stand_in in ipairs(arguments) do
        arguments[i] = stand_in:copy()
      end
      tensor.is_dry = true
      use(evaluate(parts, arguments))
      error(finished) -- which leaves the tape undone
    end),
    table.unpack(stand_ins)
  )
  tensor.is_dry = false
  return err == finished or err ~= tensor.NEEDS_VALUES and error(err, 0)
end

--- The `name`, `dtype` and `shape` of each output for inputs of these shapes, or nil and the reason why the model
--- cannot take them. It launches nothing. Where the shapes depend on values, it gives those of `outputs`.
---@param ... integer[]
---@return lunacl.ModelValue[]?
---@return string?
function Model:check(...)
  local program, outputs = opened(self).program, {}
  check_count(opened(self), select("#", ...))
  local ok, result = pcall(models.rehearse, self, { ... }, function(results)
    for i, x in ipairs(results) do
      outputs[i] =
        { name = program.outputs[i].name, dtype = x.dtype, shape = { table.unpack(tensor.with_axes(x.shape)) } }
    end
  end)
  if not ok then
    return nil, errors.kind(result) == "invalid" and errors.message(result) or error(result, 0)
  end
  return result and outputs or self.outputs
end

---@param model lunacl.Model
---@return integer
function models.weight_bytes(model)
  local bytes = 0
  for _, weight in ipairs(opened(model).weights) do
    bytes = bytes + weight.count * dtypes.of[weight.dtype].size
  end
  return bytes
end

--- Frees the weights now. The collector and `<close>` do so too.
function Model:free()
  if parts_of[self] ~= false then
    weights.free(opened(self).weights)
    parts_of[self] = false
  end
end

Model.__close = Model.free

function Model:__tostring()
  local lines = { "model on " .. self.device.name }
  for _, role in ipairs { "input", "output" } do
    for _, value in ipairs(self[role .. "s"]) do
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

---@param parts lunacl.ModelParts without the compiled functions
---@return lunacl.Model
function models.new(parts)
  local model =
    { inputs = copied(parts.program.inputs), outputs = copied(parts.program.outputs), device = parts.device }
  parts.net = compile(function(...)
    return table.unpack(edges.outputs(evaluate(parts, { ... }), { ... }))
  end)
  parts.checked = compile(function(...)
    local results = evaluate(parts, { ... })
    table.insert(results, 1, halves.are_finite(results, parts.device))
    return table.unpack(edges.outputs(results, { ... }))
  end)
  parts_of[model] = parts
  return setmetatable(model, Model --[[@as table]])
end

return models
