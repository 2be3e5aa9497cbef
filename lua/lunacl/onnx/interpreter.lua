--- Running a model's graphs, a node at a time. Under cl.compile that only records the operations of buffers.
local errors = require "lunacl.support.errors"
local halves = require "lunacl.onnx.halves"
local tensor = require "lunacl.onnx.tensor"

local invalid, is_tensor = errors.invalid, tensor.is

local interpreter = {}

--- One run of a model.
---@class lunacl.OnnxRun
---@field values table<integer, any> by slot
---@field node lunacl.OnnxNode? that is running
---@field max_iterations integer of all its loops together
---@field iterations integer so far
---@field halves lunacl.OnnxHalves?
local Run = {}
Run.__index = Run

--- What a node last gave on the host, and from what. Shapes are thus computed again only when they change, and those
--- that the device needs are sent to it once.
---@type table<lunacl.OnnxNode, {inputs: table, outputs: table}>
local memos = setmetatable({}, { __mode = "k" })

---@param list table with a count
---@return boolean
local function is_on_host(list)
  for i = 1, list.n do
    if list[i] and not list[i].is_host then
      return false
    end
  end
  return true
end

---@param node lunacl.OnnxNode
---@param inputs table
---@return table? outputs
local function remembered(node, inputs)
  local memo = memos[node]
  for i = 1, memo and inputs.n or 0 do
    if memo.inputs[i] ~= inputs[i] then
      return nil
    end
  end
  return memo and memo.outputs
end

---@param node lunacl.OnnxNode
---@param inputs table
---@return table outputs
function Run:apply(node, inputs)
  local entry = node.entry
  if entry.has_graphs then
    return table.pack(entry.run(node, self, table.unpack(inputs, 1, inputs.n)))
  end
  for i = 1, entry.takes_any and 0 or inputs.n do
    if inputs[i] and not is_tensor(inputs[i]) then
      invalid("its input %s must be a tensor, but is a sequence", entry.inputs[i] or i)
    end
  end
  local own = self.halves and halves.prepare(self.halves, node, inputs) or inputs
  local outputs = table.pack(entry.run(node, table.unpack(own, 1, own.n)))
  if not entry.has_effects and is_on_host(inputs) and is_on_host(outputs) then
    memos[node] = { inputs = inputs, outputs = outputs }
  elseif self.halves then
    halves.finish(self.halves, node, own, outputs)
  end
  return outputs
end

--- Gives a graph its inputs.
---@param graph lunacl.OnnxGraph
---@param given any[] which it takes out of the list, so that they can be collected
function Run:enter(graph, given)
  if #given ~= #graph.inputs then
    invalid("its graph has %d inputs, but gets %d", #graph.inputs, #given)
  end
  for i, slot in ipairs(graph.inputs) do
    self.values[slot], given[i] = given[i], nil
  end
end

---@param nodes lunacl.OnnxNode[]
function Run:nodes(nodes)
  local values, outer = self.values, self.node
  for _, node in ipairs(nodes) do
    local inputs = { n = #node.sources }
    for i, slot in ipairs(node.sources) do
      inputs[i] = slot > 0 and values[slot] or nil
    end
    self.node = node
    local outputs = remembered(node, inputs) or self:apply(node, inputs)
    for place in pairs(node.wanted) do
      values[node.targets[place]] = outputs[place] or invalid("it has no output number %d", place)
    end
    for _, slot in ipairs(node.dead) do
      values[slot] = nil
    end
  end
  self.node = outer
end

---@param graph lunacl.OnnxGraph whose nodes have run
---@return any[]
function Run:outputs(graph)
  local results = {}
  for i, slot in ipairs(graph.outputs) do
    results[i] = self.values[slot]
  end
  return results
end

--- Gives the outputs of a graph.
---@param graph lunacl.OnnxGraph
---@param given any[] its inputs
---@return any[]
function Run:graph(graph, given)
  self:enter(graph, given)
  self:nodes(graph.nodes)
  return self:outputs(graph)
end

--- Counts a loop's iterations against the limit.
---@param count integer
function Run:iterate(count)
  if count > self.max_iterations - self.iterations then
    invalid("the model's loops take more than %d iterations, which is the limit max_iterations", self.max_iterations)
  end
  self.iterations = self.iterations + count
end

--- Ends the message for a node that has failed in a way that its operator does not look for.
interpreter.UNFORESEEN = "it cannot take these inputs and attributes"

--- Gives the outputs of a program. An error says which node it is from.
---@param program lunacl.OnnxProgram
---@param inputs lunacl.Tensor[]
---@param fields {max_iterations: integer, halves: lunacl.OnnxHalves?}
---@param walk function? in the place of Run.graph
---@return any[]
function interpreter.run(program, inputs, fields, walk)
  local run = setmetatable(fields, Run) --[[@as lunacl.OnnxRun]]
  run.values, run.iterations = setmetatable({}, { __index = program.constants }), 0
  local ok, result = errors.try(walk or run.graph, run, program.graph, inputs)
  run.values = nil
  if ok then
    return result
  elseif run.node and errors.kind(result) == "invalid" then
    invalid("%s: %s", run.node.label, errors.message(result))
  elseif run.node and type(result) == "string" and result:find "onnx[/\\].-%.lua:%d+: " and not errors.kind(result) then
    invalid("%s: %s (%s)", run.node.label, interpreter.UNFORESEEN, result)
  end
  error(result, 0)
end

return interpreter
