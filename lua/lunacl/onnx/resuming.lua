--- Running a model that needs values on the host a stretch at a time, so that each can be replayed from a recording.
local recordings = require "lunacl.compile.recordings"
local tensor = require "lunacl.onnx.tensor"

--- What a stretch gives beside its buffers, and a recording keeps.
---@class lunacl.OnnxHandover
---@field [integer] {value: any}|{shape: integer[]} for each output: itself if it is always the same, or its shape
---@field iterations integer of its loops

--- What a stretch's work depends on, beside the layouts of the buffers that this adds to a list. Nil if no text says.
---@param stretch lunacl.OnnxStretch
---@param values table<integer, any>
---@param buffers lunacl.Buffer[]
---@return string?
local function signature_of(stretch, values, buffers)
  local words, is_told = {}, true
  for i, slot in ipairs(stretch.inputs) do
    local x = values[slot]
    if not tensor.is(x) or x.list and x.count > tensor.MOST_ON_HOST and not x.is_weight then
      is_told = false
    elseif x.is_weight then
      words[i] = tostring(x)
    else
      buffers[#buffers + 1] = x.held
      words[i] = (x.held and "on the device " or "") .. (x.list and x:signature() or #x.shape)
    end
  end
  return is_told and table.concat(words, "\n") or nil
end

---@param stretch lunacl.OnnxStretch that has just run
---@param values table<integer, any> from which it takes the outputs
---@param is_weight table<lunacl.Buffer, boolean>
---@return lunacl.OnnxHandover
---@return lunacl.Buffer[]
local function handed_over(stretch, values, is_weight)
  local handover, buffers = {}, {}
  for i, slot in ipairs(stretch.outputs) do
    local x = values[slot]
    local whole = tensor.is(x) and x.held and (x.held.base or x.held)
    if whole and not is_weight[whole] and not tensor.was_sent(whole) then
      handover[i], buffers[#buffers + 1] = { shape = x.shape }, x.held
    else
      handover[i] = { value = x }
    end
    if not tensor.is(x) then
      recordings.forbid()
    end
    values[slot] = nil
  end
  return handover, buffers
end

--- A function of a run and the graph's inputs, which gives what `conclude` makes of its outputs.
---@param parts lunacl.ModelParts
---@param stretches lunacl.OnnxStretch[]
---@param conclude fun(results: any[]): lunacl.Buffer[]
---@return fun(run: lunacl.OnnxRun, graph: lunacl.OnnxGraph, given: lunacl.Tensor[]): lunacl.Buffer[]
return function(parts, stretches, conclude)
  local is_weight, current = {}, setmetatable({}, { __mode = "v" })
  for _, weight in ipairs(parts.weights) do
    is_weight[weight.held or weight] = true
  end
  local advance = recordings.compile(function(_, number, signature)
    local run, stretch = current.run, stretches[number]
    local before = run.iterations
    if not signature then
      recordings.forbid()
    end
    run:nodes(stretch.nodes)
    local handover, buffers = handed_over(stretch, run.values, is_weight)
    handover.iterations, run.iterations = run.iterations - before, before
    if number == #stretches then
      buffers = conclude(run:outputs(parts.program.graph))
      for slot in next, run.values do -- or the job would store what the outputs were made from
        run.values[slot] = nil
      end
    end
    return handover, table.unpack(buffers)
  end)
  return function(run, graph, given)
    local values, results = run.values, {}
    run:enter(graph, given)
    for number, stretch in ipairs(stretches) do
      for _, slot in ipairs(stretch.settings) do
        local _ = tensor.is(values[slot]) and values[slot].count <= tensor.MOST_ON_HOST and values[slot]:values()
      end
      local buffers, taken = {}, 1
      local signature = signature_of(stretch, values, buffers)
      current.run = run
      results = { advance(parts.device, number, signature or false, table.unpack(buffers)) }
      run:iterate(results[1].iterations)
      for i, own in ipairs(results[1]) do
        taken = taken + (own.shape and 1 or 0)
        values[stretch.outputs[i]] = own.value or tensor.of(results[taken], own.shape)
      end
      for _, slot in ipairs(stretch.dead) do
        values[slot] = nil
      end
    end
    return { table.unpack(results, 2) }
  end
end
