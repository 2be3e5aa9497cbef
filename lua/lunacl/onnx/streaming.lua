--- Streaming a model between two other steps, and doing it again in float32 if float16 overflows. A model cannot see
--- that for itself inside a compiled function, where its results have no values yet.
local compile = require "lunacl.compile"
local dtypes = require "lunacl.support.dtypes"
local onnx = require "lunacl.onnx"

local streaming = {}

local OVERFLOW = {}

---@class lunacl.ModelJob
---@field model lunacl.Model
---@field is_watched boolean? true if results that are not finite end the job
---@field progress fun(done: integer, total: integer)?

--- The results of `work`, on the host. It gets a function that stands for the model, and the arguments.
---@param job lunacl.ModelJob
---@param work fun(model: function, ...): ...
---@param file string? for its one result
---@param ... any
---@return lunacl.HostArray[]
function streaming.run(job, work, file, ...)
  local net = compile(function(...)
    local verdict
    local list = {
      work(function(...)
        local outputs = { job.model(...) }
        for _, y in ipairs(job.is_watched and outputs or {}) do
          if dtypes.of[y.dtype].family == "f" then
            local is_finite = y:isfinite():all({ keepdims = true }):reshape(1)
            verdict = verdict and verdict & is_finite or is_finite
          end
        end
        return table.unpack(outputs)
      end, ...),
    }
    return verdict or false, table.unpack(list)
  end)
  local options = { device = job.model.device, progress = job.progress, out = file and { false, { file = file } } }
  local list = { net:stream(options, ...) }
  local verdict = table.remove(list, 1)
  return verdict and verdict.data == "\0" and error(OVERFLOW) or list
end

---@param path string
---@param options lunacl.ModelOptions
---@param attempt fun(model: lunacl.Model, is_watched: boolean): string[]?
---@return string[]
local function load_for(path, options, attempt)
  local model <close> = onnx.load(path, options)
  return attempt(model, options.dtype == "float16") or {}
end

--- Loads a model for an attempt, which must write nothing before its jobs have ended, and frees it.
---@param path string
---@param options lunacl.ModelOptions
---@param attempt fun(model: lunacl.Model, is_watched: boolean): string[]?
---@return string[] remarks
function streaming.with_model(path, options, attempt)
  local is_done, outcome = pcall(load_for, path, options, attempt)
  if is_done or outcome ~= OVERFLOW then
    return is_done and outcome or error(outcome, 0)
  end
  local remarks = load_for(path, { device = options.device, precision = options.precision }, attempt)
  table.insert(remarks, ("the results of %s were not finite in float16, so it ran again in float32"):format(path))
  return remarks
end

return streaming
