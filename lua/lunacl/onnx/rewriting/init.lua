--- Rewriting a model's main graph once its weights are loaded, so that it takes fewer and simpler launches.
local concats = require "lunacl.onnx.rewriting.concats"
local idioms = require "lunacl.onnx.rewriting.idioms"
local links = require "lunacl.onnx.rewriting.links"
local order = require "lunacl.onnx.order"
local siblings = require "lunacl.onnx.rewriting.siblings"

--- Has each node read the source of an Identity, as exporters write one for each weight that equals another.
---@param graph lunacl.OnnxGraph
local function skip_identities(graph)
  local originals = {}
  for _, node in ipairs(graph.nodes) do
    if not node.entry.has_graphs then
      local sources = {}
      for i, slot in ipairs(node.sources) do
        sources[i] = originals[slot] or slot
      end
      links.connect(node, sources)
    end
    if node.op == "Identity" then
      originals[node.targets[1]] = node.sources[1]
    end
  end
end

--- Sorts the nodes anew, and drops those that are no longer needed.
---@param graph lunacl.OnnxGraph
local function tidy(graph)
  local owned = {}
  for _, slot in ipairs(graph.inputs) do
    owned[slot] = true
  end
  for _, node in ipairs(graph.nodes) do
    node.wanted, node.dead = {}, {}
    for _, slot in ipairs(node.targets) do
      owned[slot] = true
    end
  end
  order(graph, owned)
end

---@param program lunacl.OnnxProgram
---@param weights lunacl.Tensor[] to which it adds the new ones
---@param is_dry boolean? whether the weights are stand-ins
return function(program, weights, is_dry)
  skip_identities(program.graph)
  idioms(program)
  concats(program.graph)
  tidy(program.graph)
  if not is_dry then
    siblings(program, weights)
    tidy(program.graph)
  end
end
