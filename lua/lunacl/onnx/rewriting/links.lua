--- Which nodes of a graph make and read each value, and changing that.
local operators = require "lunacl.onnx.operators"

local links = {}

--- Stands for the caller among the readers of a graph's output.
links.OUTPUT = { op = "an output" }

---@param graph lunacl.OnnxGraph
---@return table<integer, lunacl.OnnxNode> makers by slot
---@return table<integer, lunacl.OnnxNode[]> readers likewise, without those that need only the shape
function links.of(graph)
  local makers, readers =
    {}, setmetatable({}, {
      __index = function(self, slot)
        self[slot] = {}
        return self[slot]
      end,
    })
  for _, node in ipairs(graph.nodes) do
    for _, slot in ipairs(node.targets) do
      makers[slot] = slot > 0 and node or nil
    end
    for _, slot in ipairs(node.op ~= "Shape" and node.op ~= "Size" and node.reads or {}) do
      table.insert(readers[slot], node)
    end
  end
  for _, slot in ipairs(graph.outputs) do
    table.insert(readers[slot], links.OUTPUT)
  end
  return makers, readers
end

--- Gives other inputs to a node that has no graphs.
---@param node lunacl.OnnxNode
---@param sources integer[]
function links.connect(node, sources)
  node.sources, node.reads = sources, {}
  for _, slot in ipairs(sources) do
    node.reads[#node.reads + 1] = slot > 0 and slot or nil
  end
end

--- Makes a node one of another operator, with the same outputs.
---@param node lunacl.OnnxNode
---@param op string
---@param sources integer[]
---@param attributes table all that the operator reads
---@return lunacl.OnnxNode
function links.turn(node, op, sources, attributes)
  node.op, node.entry = op, operators[op]
  for name, value in pairs(attributes) do
    node[name] = value
  end
  links.connect(node, sources)
  return node
end

return links
