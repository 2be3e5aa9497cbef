--- Running a model on stand-ins, for its outputs' shapes and the memory that it needs. Nothing is built or launched.
local attributes = require "lunacl.onnx.attributes"
local compile = require "lunacl.compile"
local core = require "lunacl.core"
local elements = require "lunacl.formats.elements"
local errors = require "lunacl.support.errors"
local runner = require "lunacl.plan.runner"
local shapes = require "lunacl.support.shapes"
local tapes = require "lunacl.compile.tapes"
local tensor = require "lunacl.onnx.tensor"
local view = require "lunacl.plan.view"

local rehearsal = {}

--- Gives what `use` makes of the results while their tape is open. Or else nil and the reason, which is
--- tensor.NEEDS_VALUES if the model reads the values of its inputs.
---@generic T
---@param execution lunacl.Execution
---@param list integer[][] the shapes of the inputs
---@param use fun(results: lunacl.Tensor[]): T
---@return T?
---@return string?
function rehearsal.run(execution, list, use)
  local outcome = {}
  local net = compile(function(...)
    local arguments = { ... }
    for i, stand_in in ipairs(arguments) do
      arguments[i] = stand_in:copy()
    end
    tensor.is_dry = true
    outcome[1] = use(execution:evaluate(arguments, execution.halves))
    error(outcome) -- which leaves the tape undone
  end)
  local _, err = pcall(function()
    local stand_ins = {}
    for i, input in ipairs(execution.program.inputs) do
      local shape = shapes.check(list[i], "the shape of " .. attributes.quoted(input.name))
      stand_ins[i] = execution.device:empty(input.dtype, 1):expand(shape)
    end
    net(table.unpack(stand_ins))
  end)
  tensor.is_dry = false
  if err == outcome then
    return outcome[1]
  end
  return nil, (err == tensor.NEEDS_VALUES or errors.kind(err) == "invalid") and errors.message(err) or error(err, 0)
end

--- The peak of the open tape's job, with what it keeps of the weights.
---@param results lunacl.Tensor[]
---@return integer
local function peak_of(results)
  local buffers, kept = {}, 0
  for i, x in ipairs(results) do
    buffers[i] = x:buffer()
  end
  local step, tape, count, promises = core.open_tape()
  if not step then
    return 0
  end
  local job = tapes.job(step, count, promises, false, tape, table.unpack(buffers))
  for _, constant in ipairs(job.constants) do
    kept = kept + view.bytes(constant.task.graph.results[1])
  end
  local memory = runner.plan(job.task, 0).memory
  return kept + memory.kept + memory.peak
end

--- The bytes of the weights; and those with the inputs, the outputs and all between them in the quickest plan, or else
--- nil and the reason.
---@param execution lunacl.Execution
---@param list integer[][]
---@return integer
---@return integer?
---@return string?
function rehearsal.memory(execution, list)
  local weights, inputs, peak, problem = 0, 0, rehearsal.run(execution, list, peak_of)
  for _, weight in ipairs(execution.weights) do
    weights = weights + elements.bytes(weight)
  end
  for i, input in ipairs(peak and execution.program.inputs or {}) do
    inputs = inputs + elements.bytes { dtype = input.dtype, shape = list[i] }
  end
  return weights, peak and weights + inputs + peak, problem
end

return rehearsal
