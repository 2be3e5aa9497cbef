--- Cutting a graph into parts that each fit one kernel. Pure: no device is needed.
---
--- The steps are put in order, and that is cut into stretches whose operands fit. A step that a later stretch needs is
--- stored, by a kernel that computes it from its own stretch's operands. So every step is in only a few kernels.
local graph = require "lunacl.array.graph"

--- A compiler's time grows faster than a kernel's length, and launches of this many steps cost little beside them.
local MOST_STEPS = 1024

--- More would crowd a card's registers, and could not be loaded in vectors.
local MOST_ARRAYS = 30

--- One kernel's share of a graph.
---@class lunacl.Part
---@field root lunacl.Node of a graph of its own, whose operands count from 1
---@field positions integer[] of those in the list of operands; an earlier part's result is at minus its number
---@field spent integer[] the positions of the results that no later part needs

--- The bytes that a kernel has for its operands, and those that each takes.
---@alias lunacl.Room {bytes: integer, array: integer, number: integer}

--- Each step after its sources. The longest chain comes first, so that few results wait for their use.
---@param root lunacl.Node
---@return lunacl.Node[]
local function in_order(root)
  local order, is_placed, path = {}, {}, { root }
  while path[1] do
    local node, deepest = path[#path], nil
    for _, source in ipairs(node.sources or {}) do
      if source.sources and not is_placed[source] and (not deepest or source.depth > deepest.depth) then
        deepest = source
      end
    end
    if deepest then
      path[#path + 1] = deepest
    else
      order[#order + 1], is_placed[node], path[#path] = node, true, nil
    end
  end
  return order
end

--- Adds a step to a stretch, and tells whether that still fits.
---@param stretch table
---@param node lunacl.Node
---@param room lunacl.Room
---@return boolean
local function extend(stretch, node, room)
  for _, source in ipairs(node.sources or {}) do
    local identity = source.position or source.sources and source
    if identity and not stretch.has[identity] then
      stretch.has[identity] = true
      stretch.arrays = stretch.arrays + (source.value and 0 or 1)
      stretch.bytes = stretch.bytes + (source.value and room.number or room.array)
    end
  end
  stretch.has[node], stretch.steps = true, stretch.steps + 1
  return stretch.bytes <= room.bytes and stretch.arrays <= MOST_ARRAYS and stretch.steps <= MOST_STEPS
end

---@param order lunacl.Node[]
---@param room lunacl.Room
---@return table<lunacl.Node, table> stretch_of
---@return table<lunacl.Node, boolean> is_stored
local function cut(order, room)
  local stretch_of, is_stored, stretch = {}, { [order[#order]] = true }, nil
  for _, node in ipairs(order) do
    if not (stretch and extend(stretch, node, room)) then
      stretch = { has = {}, steps = 0, arrays = 0, bytes = 0 }
      extend(stretch, node, room)
    end
    stretch_of[node] = stretch
    for _, source in ipairs(node.sources or {}) do
      is_stored[source] = is_stored[source] or source.sources and stretch_of[source] ~= stretch
    end
  end
  return stretch_of, is_stored
end

--- A copy of a stored step and all that it needs of its stretch.
---@param root lunacl.Node
---@param stretch_of table<lunacl.Node, table>
---@param stored_at table<lunacl.Node, integer>
---@return lunacl.Part
local function part_of(root, stretch_of, stored_at)
  local copies, positions = {}, {}
  local function copy(node)
    local position = node.position or stretch_of[node] ~= stretch_of[root] and stored_at[node]
    local identity = position or node
    if position and not copies[identity] then
      copies[identity], positions[#positions + 1] = graph.operand(node.dtype), position
      copies[identity].value = node.value and 0
    elseif node.sources and not copies[identity] then
      local sources = {}
      for i, source in ipairs(node.sources) do
        sources[i] = copy(source)
      end
      copies[identity] = { dtype = node.dtype, operation = node.operation, sources = sources }
    end
    return copies[identity] or node
  end
  local part = { root = copy(root), positions = positions, spent = {} }
  table.sort(positions)
  for i, position in ipairs(positions) do
    copies[position].position = i
  end
  return part
end

--- The parts, in the order of their launches. The last gives the root.
---@param root lunacl.Node in which the nodes for one buffer have one position
---@param room lunacl.Room
---@return lunacl.Part[]
return function(root, room)
  local order, parts, stored_at, last_user = in_order(root), {}, {}, {}
  local stretch_of, is_stored = cut(order, room)
  for _, node in ipairs(order) do
    if is_stored[node] then
      local part = part_of(node, stretch_of, stored_at)
      parts[#parts + 1], stored_at[node] = part, -#parts - 1
      for _, position in ipairs(part.positions) do
        last_user[position] = part
      end
    end
  end
  for i = 1, #parts - 1 do
    table.insert(last_user[-i].spent, -i)
  end
  return parts
end
