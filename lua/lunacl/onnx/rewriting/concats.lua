--- A Concat that begins with all the parts of an earlier one reads that instead. A compiled function makes a part in
--- its place in only one array, so the others would be copies: of each layer in each later one, in a dense block.
local links = require "lunacl.onnx.rewriting.links"

---@param graph lunacl.OnnxGraph
return function(graph)
  local trees = {} -- by axis, and then by each part in turn
  for _, node in ipairs(graph.nodes) do
    if node.op == "Concat" and node.wanted[1] then
      trees[node.axis] = trees[node.axis] or {}
      local branch, sources, earlier, count = trees[node.axis], node.sources, nil, 0
      for i, slot in ipairs(sources) do
        branch[slot] = branch[slot] or {}
        branch = branch[slot]
        if branch.joined then
          earlier, count = branch.joined, i
        end
      end
      branch.joined = branch.joined or node.targets[1]
      if earlier then
        links.connect(node, table.move(sources, count + 1, #sources, 2, { earlier }))
      end
    end
  end
end
