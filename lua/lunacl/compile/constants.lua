--- The pass that takes out of a graph what depends only on weights. Pure: no device is needed.
---
--- A weight is a buffer that the function holds: no argument, and neither made nor changed in the run.
local graphs = require "lunacl.plan.graph"
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local terms = require "lunacl.array.terms"
local view = require "lunacl.plan.view"

local constants = {}

--- An array that is computed once, and then is an operand of the job.
---@class lunacl.Constant: lunacl.KeptArray
---@field graph lunacl.Graph
---@field task lunacl.Task that its job gives it

--- Marks the nodes that depend on weights alone, and tells which step has made each storage that does.
---@param graph lunacl.TapeGraph
---@param kept table<integer, boolean>
---@param varying table<integer, boolean> positions that are known to change
---@return lunacl.Node[] nodes
---@return table<integer, lunacl.TapeStep> makers
---@return table<integer, boolean> is_input for the storages that depend on an input
function constants.marked(graph, kept, varying)
  local uses, is_input, makers, list, is_written = nodes.uses(graph), {}, {}, {}, {}
  for position, first in pairs(graph.aliases) do
    is_written[first] = is_written[first] or uses[position].writers[1] ~= nil
  end
  for _, step in ipairs(graph.steps) do
    local is_constant, has_input = step.made[1] ~= nil, step.nodes[1] and step.nodes[1].is_input
    for _, operand in ipairs(step.operands) do
      local place = operand.place
      is_input[place] = is_input[place] or operand.is_input or varying[place] or is_written[graph.aliases[place]]
      has_input, is_constant = has_input or is_input[place], is_constant and (place > 0 or makers[place] ~= nil)
    end
    for _, made in ipairs(step.made) do
      is_constant = is_constant and not uses[made.storage].is_rewritten and not kept[-made.storage]
    end
    is_constant = is_constant and not has_input
    for _, made in ipairs(step.made) do
      makers[made.storage], is_input[made.storage] = is_constant and step or nil, has_input
    end
    for _, node in ipairs(step.nodes) do
      is_input[node] = has_input
      list[#list + 1] = is_constant and nodes.with(node, { is_constant = true }) or node
    end
  end
  return list, makers, is_input
end

--- Scaling a weight costs a kernel that reads it anyway less than keeping a copy would.
---@param maker lunacl.TapeStep
---@param reader lunacl.Node
---@return boolean
local function is_cheaper_inline(maker, reader)
  local node = maker.nodes[1]
  if reader.operation ~= maps.MAP or node.operation ~= maps.MAP or maker.nodes[2] or node.mask or node.is_opaque then
    return false
  end
  local formula = terms.formula(node --[[@as lunacl.MapNode]])
  local operator = node.root.operator
  return #formula.views == 1 and formula.views[1].storage > 0 and not (operator and operator.rough)
end

--- What a storage is computed from, in words that no position in a tape enters.
---@param storage integer
---@param makers table<integer, lunacl.TapeStep>
---@return string signature
---@return integer[] positions
local function describe(storage, makers)
  local words, positions, numbers, count = {}, {}, {}, 0
  local function number_of(place)
    if not numbers[place] and place > 0 then
      positions[#positions + 1], count, numbers[place] = place, count + 1, count + 1
    elseif not numbers[place] then
      local step = makers[place]
      for _, operand in ipairs(step.operands) do
        local own = number_of(operand.place)
        words[#words + 1] = own
      end
      for _, made in ipairs(step.made) do
        count, numbers[made.storage] = count + 1, count + 1
      end
      words[#words + 1] = step.name
      for _, node in ipairs(step.nodes) do
        for _, v in nodes.views(node) do
          words[#words + 1] = view.key(nodes.with(v, { storage = numbers[v.storage] }))
        end
      end
    end
    return numbers[place]
  end
  local own = number_of(storage)
  return own .. " " .. table.concat(words, " "), positions
end

--- The graph with new operands after its own, one for each constant that what depends on an input reads.
---@param graph lunacl.TapeGraph whose nodes are marked
---@param makers table<integer, lunacl.TapeStep>
---@param is_input table<integer|lunacl.Node, boolean>
---@return lunacl.Graph
---@return lunacl.Constant[]
function constants.taken_out(graph, makers, is_input)
  local list, found, positions, is_done = {}, {}, {}, {}
  local function position_of(storage)
    if not positions[storage] then
      local result = makers[storage].made[-storage - makers[storage].before]
      local own = graphs.pruned(graph, { result }, true)
      local signature, sources = describe(storage, makers)
      found[#found + 1] = { graph = own, signature = signature, positions = sources }
      positions[storage] = graph.operand_count + #found
      for _, node in ipairs(own.nodes) do
        is_done[node] = true
      end
    end
    return positions[storage]
  end
  for i, node in ipairs(graph.nodes) do
    list[i] = not is_input[node] and node
      or nodes.with_views(node, function(v)
        local maker = makers[v.storage]
        local is_taken = maker and (positions[v.storage] or not is_cheaper_inline(maker, node))
        return is_taken and nodes.with(v, { storage = position_of(v.storage) }) or v
      end)
  end
  for i, node in ipairs(list) do
    list[i] = is_done[node] and nodes.with(node, { is_checked = true }) or node
  end
  return nodes.with(graph, { nodes = list, operand_count = graph.operand_count + #found }), found
end

return constants
