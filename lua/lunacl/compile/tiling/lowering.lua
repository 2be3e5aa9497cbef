--- The pass that makes a graph ready for tiles. Pure: no device is needed.
---
--- It takes the folds over a whole picture out of their formulas, gives each storage a frame, and splits the axes that
--- join several digits of one, as after a reshape to [N, groups, -1], so that each can be cut.
local boxes = require "lunacl.plan.boxes"
local epilogue = require "lunacl.linalg.epilogue"
local folding = require "lunacl.array.folding"
local frames = require "lunacl.compile.tiling.frames"
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local regions = require "lunacl.compile.tiling.regions"
local shapes = require "lunacl.support.shapes"
local terms = require "lunacl.array.terms"
local view = require "lunacl.plan.view"

--- A fold sees the whole picture if it has fewer results than each has terms, and at most this many. One that is not
--- part of a map loses nothing by a pass of its own, and may have so many times as many.
local MOST_RESULTS, SLACK = 1 << 20, 32

--- A storage is heavy if it has this share of the largest one's bytes, or is made from one that is.
local HEAVY_SHARE = 1 / 16

--- Fewer places than this may as well stay together, like the pixels that a shuffle makes of one.
local LEAST_DIGIT = 9

--- One of a node's views.
---@class lunacl.Access
---@field view lunacl.View
---@field whole lunacl.Box of that
---@field place integer? among the operands
---@field framed lunacl.Framed? unless its storage is an operand of the job, or it is empty

--- A node, with what each tile asks of it.
---@class lunacl.Unit
---@field node lunacl.Node
---@field index integer
---@field shape integer[] of its outputs, or of its terms if it is a total
---@field reaches table<integer, lunacl.Reach> for the axes that can be cut
---@field reads lunacl.Access[]
---@field writes lunacl.Access[]
---@field is_total boolean? whether it is a fold over the whole picture, whose result is merged from those of tiles

---@class lunacl.Stored
---@field frame lunacl.Frame
---@field bytes integer
---@field last integer the index of the last unit that writes to it; 0 for an input on the host
---@field is_joined boolean? whether several do
---@field is_heavy boolean?
---@field total lunacl.Unit? whose result it is
---@field source lunacl.Node? the upload that it stands for

---@class lunacl.LoweredGraph
---@field units lunacl.Unit[]
---@field stored table<integer, lunacl.Stored> by storage
---@field goals integer[] the storages that must be made whole, in order: results, totals, and those of checks
---@field results table<integer, lunacl.View> by storage
---@field operand_count integer
---@field fixed table<integer, boolean>? as in its graph

---@param node lunacl.Node a fold, or a map with a mask
---@return boolean
local function sees_whole(node)
  local shape = folding.shape_of(node --[[@as lunacl.FoldNode]])
  local results = shapes.count(folding.kept(shape, node.mask))
  local length = shapes.count(shape) // results
  return length > 1 and results <= math.min((node.fold and SLACK or 1) * 1.0 * length, MOST_RESULTS)
end

--- The node with only the operands that its formula has.
---@param node lunacl.Node
---@return lunacl.Node
local function trimmed(node)
  local operands, positions = {}, {}
  local root = terms.replaced(node.root, function(term)
    if term.position then
      local operand = node.operands[term.position] --[[@as lunacl.View]]
      positions[term.position] = positions[term.position] or terms.leaf(operands, operand).position
      return nodes.with(term, { position = positions[term.position] })
    end
  end)
  return nodes.with(node, { root = root, operands = operands })
end

--- The graph's nodes, in which each total and each upload has a storage to itself.
---@param graph lunacl.Graph
---@param sizes integer[] to which it adds
---@return lunacl.Node[]
---@return table<integer, boolean> is_heavy
local function separated(graph, sizes)
  local list, uses, is_heavy, least = {}, nodes.uses(graph), {}, 0
  for _, node in ipairs(graph.nodes) do
    for _, v in nodes.views { operands = { node.operands[1], table.unpack(node.outputs) } } do
      least = math.max(least, HEAVY_SHARE * view.bytes(view.distinct(v)))
    end
  end
  local function new(dtype, shape)
    return view.added(sizes, dtype, shape)
  end
  local function reads_heavy(node)
    for _, v in nodes.views(node) do
      if is_heavy[v.storage] or v.storage > 0 and view.bytes(view.distinct(v)) >= least then
        return true
      end
    end
    return false
  end
  local function add(node)
    list[#list + 1] = node
    for _, v in ipairs(node.outputs) do
      is_heavy[v.storage] = is_heavy[v.storage] or sizes[-v.storage] >= least or not node.is_total and reads_heavy(node)
    end
  end
  local function add_alone(node, is_taken)
    local out = node.outputs[1]
    local is_whole = view.is_contiguous(out) and view.bytes(out) == sizes[-out.storage]
    if is_taken or uses[out.storage].writers[2] or not is_whole then
      local own = new(out.dtype, out.shape)
      add(nodes.with(node, { outputs = { own } }))
      node = maps.copying(out, own, node.label or node.name)
    end
    add(node)
  end
  local function add_fold(fold)
    if fold.is_centred then -- the spread of the distances from the mean is that of the terms, which needs no mean
      local root = fold.root.sources[1]
      local is_widened = root.sources and not root.operator and root.sources[1].dtype == "float32"
      fold.root, fold.is_centred = is_widened and root.sources[1] or root, nil
    end
    add(nodes.with(trimmed(fold), { operation = folding.FOLD, is_total = true }))
  end
  for _, node in ipairs(graph.nodes) do
    local operation, out = node.operation, node.outputs[1]
    local may_fold = operation == folding.FOLD or operation == maps.MAP and node.mask
    if view.count(out) == 0 then
      list[#list + 1] = operation.can_fail and node or nil
    elseif node.is_input then
      add_alone(node, uses[out.storage].is_kept)
    elseif not (may_fold and reads_heavy(node) and sees_whole(node)) then
      add(operation.together and epilogue.aligned(node --[[@as lunacl.ProductNode]]) or node)
    elseif node.fold then
      add_alone(nodes.with(node, { is_total = true }))
    else
      local rest = nodes.with(node, folding.separated(node --[[@as lunacl.MapNode]], node.mask, new, add_fold))
      rest.mask = nil
      add(trimmed(rest))
    end
  end
  return list, is_heavy
end

--- Visits a node's views that have elements in a storage which the job makes.
---@param node lunacl.Node
---@param visit fun(v: lunacl.View, place: integer?)
local function each_made(node, visit)
  nodes.with_views(node, function(v, place)
    if v.storage < 0 and view.count(v) > 0 then
      visit(v, place)
    end
    return v
  end)
end

--- The shape over which a node works.
---@param node lunacl.Node
---@return integer[]
local function shape_of(node)
  return node.is_total and folding.shape_of(node --[[@as lunacl.FoldNode]]) or node.outputs[1].shape
end

--- The node with an axis split where one of its views passes from a digit to the next, if any does.
---@param node lunacl.Node
---@param stored table<integer, lunacl.Stored>
---@return lunacl.Node?
local function split(node, stored)
  local shape, own = shape_of(node), nil
  each_made(node, function(v)
    local frame = stored[v.storage].frame
    for axis, extent in ipairs(#v.shape == #shape and #shape < shapes.MOST_DIMENSIONS and v.shape or {}) do
      local stride = extent == shape[axis] and not frame.is_rigid and v.strides[axis] or 0
      for _, size in ipairs(stride > 0 and frame.strides or {}) do
        local inner = size % stride == 0 and v.offset % size < stride and size // stride or 1
        local divides = inner >= LEAST_DIGIT and inner < extent and extent % inner == 0
        own = own or divides and node.operation.split(node, axis, inner)
      end
    end
  end)
  return own or nil
end

--- Frames the storages, first as their writers see them. A split gives other frames new digits, which may split more.
---@param list lunacl.Node[] which it changes
---@param sizes integer[]
---@return table<integer, lunacl.Stored>
local function framed(list, sizes)
  local stored = {}
  for _, node in ipairs(list) do
    each_made(node, function(v, place)
      local bytes = sizes[-v.storage]
      stored[v.storage] = stored[v.storage] or { frame = frames.new(v.dtype, bytes), bytes = bytes, last = 0 }
      frames.refine(stored[v.storage].frame, v, place and math.maxinteger or 2)
    end)
  end
  repeat
    local has_changed = false
    for turn = 1 - #list, #list - 1 do -- backwards, and then forwards
      local i = math.abs(turn) + 1
      local node = list[i] ---@type lunacl.Node?
      while node do
        list[i] = node
        each_made(node, function(v)
          has_changed = frames.refine(stored[v.storage].frame, v, LEAST_DIGIT) or has_changed
        end)
        node = node.operation.split and split(node, stored)
      end
    end
  until not has_changed
  return stored
end

---@param node lunacl.Node
---@param index integer
---@param stored table<integer, lunacl.Stored>
---@return lunacl.Unit
local function unit_of(node, index, stored)
  local unit = { node = node, index = index, shape = shape_of(node), reaches = {}, reads = {}, writes = {} }
  local reach = node.operation.reach or node.operation.follows
  for axis, extent in ipairs(unit.shape) do
    unit.reaches[axis] = reach and extent > 1 and reach(node, axis) or nil
  end
  nodes.with_views(node, function(v, place)
    local own = view.count(v) > 0 and stored[v.storage]
    local access = { view = v, whole = boxes.whole(v.shape), place = place }
    access.framed = own and frames.framed(own.frame, v) or nil
    table.insert(place and unit.reads or unit.writes, access)
    if own and not place then
      own.is_joined, own.last, own.total = own.last > 0, index, node.is_total and unit or nil
    end
    return v
  end)
  unit.is_total = node.is_total
  return unit
end

---@param graph lunacl.Graph that writes to no operand
---@return lunacl.LoweredGraph
return function(graph)
  local sizes = table.move(graph.sizes, 1, #graph.sizes, 1, {})
  local list, is_heavy = separated(graph, sizes)
  local stored = framed(list, sizes)
  local lowered = { units = {}, stored = stored, goals = {}, results = {}, operand_count = graph.operand_count }
  lowered.fixed = graph.fixed
  for _, result in ipairs(graph.results) do
    lowered.results[result.storage] = result
  end
  local is_goal = {}
  for _, node in ipairs(list) do
    local storage = node.outputs[1].storage
    if node.is_input then
      stored[storage].source = node
    else
      lowered.units[#lowered.units + 1] = unit_of(node, #lowered.units + 1, stored)
      is_goal[storage] = is_goal[storage] or node.is_total or node.operation.can_fail and not node.is_checked
    end
  end
  for storage, own in pairs(stored) do
    own.is_heavy = is_heavy[storage]
    lowered.goals[#lowered.goals + 1] = (is_goal[storage] or lowered.results[storage]) and storage or nil
  end
  regions.sort(lowered.goals, stored)
  return lowered
end
