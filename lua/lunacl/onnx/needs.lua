--- The memory that a model needs, from its plan. Nothing is built or launched.
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local models = require "lunacl.onnx.model"
local runner = require "lunacl.plan.runner"
local shapes = require "lunacl.support.shapes"
local tapes = require "lunacl.compile.tapes"
local tensor = require "lunacl.onnx.tensor"
local view = require "lunacl.plan.view"

---@class lunacl.ModelNeeds
---@field weights integer bytes
---@field total integer? with those, the inputs, the outputs and all between them, at the plan that is quickest
---@field problem string? why there is no total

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
  return kept + runner.plan(job.task, 0).memory.peak
end

---@param model lunacl.Model
---@param list integer[][] the shapes of its inputs
---@return lunacl.ModelNeeds
return function(model, list)
  local needs = { weights = models.weight_bytes(model) }
  local ok, result = pcall(models.rehearse, model, list, function(results)
    needs.total = needs.weights + peak_of(results)
    for i, input in ipairs(model.inputs) do
      needs.total = needs.total + shapes.count(list[i]) * dtypes.of[input.dtype].size
    end
  end)
  if not ok then
    needs.problem = errors.kind(result) == "invalid" and errors.message(result) or error(result, 0)
  end
  needs.problem = needs.problem or not result and tensor.NEEDS_VALUES or nil
  return needs
end
