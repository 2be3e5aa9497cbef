--- Running a graph on a part of its batch at a time. Pure: no device is needed.
---
--- The nodes fall into stretches in which each row of what is made needs only the same row of what was made before.
--- A stretch is repeated for each part, and the arrays that no other stretch uses hold only one part.
local dtypes = require "lunacl.support.dtypes"
local nodes = require "lunacl.plan.nodes"
local shapes = require "lunacl.support.shapes"
local view = require "lunacl.plan.view"

--- Planning more would take longer than is worth waiting for.
local MOST_NODES = 8192

--- The first axis of the outputs that has several places, and that of each operand, if the node can be cut there.
---@param node lunacl.Node
---@return {axis: integer, axes: lunacl.CutAxes, extent: integer}?
local function cut_of(node)
  local shape, axis, follows = node.outputs[1].shape, 1, node.operation.follows
  while shape[axis] == 1 do
    axis = axis + 1
  end
  local axes = follows and not node.rewrites and shape[axis] and shapes.count(shape) > 0 and follows(node, axis)
  return axes and { axis = axis, axes = axes, extent = shape[axis] } or nil
end

--- Whether each of so many rows of the view lies in the same row of its storage.
---@param v lunacl.View
---@param axis integer|false
---@param rows integer
---@param bytes integer of the storage
---@return boolean
local function is_in_rows(v, axis, rows, bytes)
  if not axis then
    return false
  end
  local size, places = dtypes.of[v.dtype].size, v.shape[axis] // rows
  local low, high = view.range(view.narrowed(v, axis, 0, places))
  return v.strides[axis] * places * size * rows == bytes and low >= 0 and (high + 1) * size * rows <= bytes
end

---@class lunacl.Stretch
---@field [integer] lunacl.Node
---@field cuts table<lunacl.Node, table>
---@field rows integer
---@field writes table<integer, {v: lunacl.View, axis: integer}[]> by storage

--- The rows that the stretch has with the node, which are 1 if that cannot join it.
---@param stretch lunacl.Stretch
---@param node lunacl.Node
---@param cut table?
---@param sizes integer[]
---@return integer
local function rows_with(stretch, node, cut, sizes)
  local rows = cut and shapes.gcd(stretch.rows, cut.extent) or 1
  for place, v in nodes.views(node) do
    for _, write in ipairs(rows > 1 and stretch.writes[v.storage] or {}) do
      local bytes = sizes[-v.storage]
      ---@cast cut table
      rows = is_in_rows(v, cut.axes[place], rows, bytes) and is_in_rows(write.v, write.axis, rows, bytes) and rows or 1
    end
  end
  return rows
end

--- What depends on weights alone goes first, since it would part the stretches.
---@param graph lunacl.Graph
---@return lunacl.Stretch[]
local function stretches_of(graph)
  local list, last = {}, nil
  for _, wants_constants in ipairs { true, false } do
    for _, node in ipairs(graph.nodes) do
      if (node.is_constant == true) == wants_constants then
        local cut = not wants_constants and cut_of(node) or nil
        local rows = last and rows_with(last, node, cut, graph.sizes) or 1
        if rows == 1 then
          last, rows = { cuts = {}, writes = {} }, cut and cut.extent or 1
          list[#list + 1] = last
        end
        ---@cast last lunacl.Stretch
        last[#last + 1], last.cuts[node], last.rows = node, cut, rows
        for _, v in ipairs(cut and node.outputs or {}) do
          last.writes[v.storage] = last.writes[v.storage] or {}
          table.insert(last.writes[v.storage], { v = v, axis = last.cuts[node].axis })
        end
      end
    end
  end
  return list
end

--- The storages that only the stretch uses.
---@param stretch lunacl.Stretch
---@param uses table
---@param sizes integer[]
---@return table<integer, boolean>
local function locals_of(stretch, uses, sizes)
  local locals = {}
  for storage in pairs(stretch.writes) do
    local own = uses[storage]
    local is_local = not own.is_kept and own.readers[1] ~= nil
    for _, list in ipairs { own.writers, own.readers } do
      for _, node in ipairs(list) do
        is_local = is_local and stretch.cuts[node] ~= nil
      end
    end
    for _, write in ipairs(stretch.writes[storage]) do
      is_local = is_local and is_in_rows(write.v, write.axis, stretch.rows, sizes[-storage])
    end
    locals[storage] = is_local or nil
  end
  return locals
end

---@param graph lunacl.Graph
---@param parts integer at most
---@return lunacl.Graph
return function(graph, parts)
  local list, sizes, uses = {}, table.move(graph.sizes, 1, #graph.sizes, 1, {}), nodes.uses(graph)
  parts = math.max(1, math.min(parts, MOST_NODES // math.max(#graph.nodes, 1)))
  for _, stretch in ipairs(stretches_of(graph)) do
    local locals, rows = locals_of(stretch, uses, sizes), stretch.rows
    local step = next(locals) and shapes.ceil_div(rows, parts) or rows
    for first = 0, rows - 1, step do
      local count, own = math.min(step, rows - first), {}
      for _, node in ipairs(stretch) do
        local cut = stretch.cuts[node]
        list[#list + 1] = count == rows and node
          or nodes.with_views(node, function(v, place)
            local axis, places, storage = cut.axis, cut.extent // rows, v.storage
            if place then
              axis = cut.axes[place]
            end
            v = axis and view.narrowed(v, axis, locals[storage] and 0 or first * places, count * places) or v
            if locals[storage] and not own[storage] then
              sizes[#sizes + 1] = sizes[-storage] // rows * count
              own[storage] = -#sizes
            end
            return locals[storage] and nodes.with(v, { storage = own[storage] }) or v
          end)
      end
    end
  end
  return nodes.with(graph, { nodes = list, sizes = sizes })
end
