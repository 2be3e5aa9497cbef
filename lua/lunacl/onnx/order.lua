--- The order in which a graph's nodes run, and when each value is last needed.
local invalid = require("lunacl.support.errors").invalid

--- Nodes that are in order keep it. A file should have them so, but some tools do not.
---@param nodes lunacl.OnnxNode[]
---@return lunacl.OnnxNode[]
local function sorted(nodes)
  local makers, list, progress = {}, {}, {}
  for _, node in ipairs(nodes) do
    for _, slot in ipairs(node.targets) do
      makers[slot] = slot > 0 and node or nil
    end
  end
  for _, root in ipairs(nodes) do
    local path = { not progress[root] and root or nil }
    while path[1] do
      local node = path[#path] --[[@as lunacl.OnnxNode]]
      progress[node] = (progress[node] or 0) + 1
      local slot = node.reads[progress[node]]
      local maker = makers[slot]
      if not slot then
        list[#list + 1], path[#path] = node, nil
      elseif maker and not progress[maker] then
        path[#path + 1] = maker
      elseif maker and progress[maker] <= #maker.reads then
        invalid("its graph has a cycle: %s needs its own result", maker.label)
      end
    end
  end
  return list
end

--- Sorts the graph's nodes, and drops those that no output needs.
---@param graph lunacl.OnnxGraph
---@param owned table<integer, boolean> the slots that are its inputs and its nodes' outputs
---@return integer[] reads the other slots that it needs
return function(graph, owned)
  local nodes, is_needed, backwards, reads = sorted(graph.nodes), {}, {}, {}
  local function need(slot, dead)
    if not is_needed[slot] then
      is_needed[slot] = true
      table.insert(owned[slot] and dead or reads, slot)
    end
  end
  for _, slot in ipairs(graph.outputs) do
    need(slot, {})
  end
  for i = #nodes, 1, -1 do
    local node = nodes[i]
    for place, slot in ipairs(node.targets) do
      node.wanted[place] = is_needed[slot]
    end
    for _, slot in ipairs(next(node.wanted) and node.reads or {}) do
      need(slot, node.dead)
    end
    backwards[#backwards + 1] = next(node.wanted) and node or nil
  end
  graph.nodes = {}
  for i = #backwards, 1, -1 do
    graph.nodes[#graph.nodes + 1] = backwards[i]
  end
  return reads
end
