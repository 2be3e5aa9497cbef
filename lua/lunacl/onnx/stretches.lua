--- Cutting a model's main graph wherever the host needs values that the device computes. What lies between two cuts
--- does the same whenever its inputs' layouts and those values are the same. Pure: no device is needed.
---
--- A missing cut costs only time: its stretch reads the value itself, and so is interpreted at each call.

--- For the operators whose last inputs are settings, which the host reads: the first of those, and maybe the last.
local SETTINGS = { If = { 1, 1 }, Loop = { 1, 2 }, OneHot = { 2, 2 }, ConstantOfShape = { 1 }, Range = { 1 } }
for name in ("CumSum Expand Pad Reshape Resize Slice Split Squeeze Tile TopK Trilu Unsqueeze Upsample"):gmatch "%S+" do
  SETTINGS[name] = { 2, name == "Pad" and 2 or nil }
end

--- The operators whose results' shapes depend on elements.
local SELECTING = { Compress = true, NonMaxSuppression = true, NonZero = true, Unique = true }

--- Whether a node or one in its graphs is such, or draws random numbers.
---@param node lunacl.OnnxNode
---@return boolean
local function is_unforeseeable(node)
  local found = SELECTING[node.op] or node.entry.has_effects
  for name, kind in pairs(node.entry.has_graphs and node.entry.attributes or {}) do
    for _, inner in ipairs(kind == "graph" and node[name].nodes or {}) do
      found = found or is_unforeseeable(inner)
    end
  end
  return found == true
end

---@class lunacl.OnnxStretch
---@field nodes lunacl.OnnxNode[]
---@field settings integer[] the slots whose values the host reads before it
---@field inputs integer[] the slots from before it that it reads, but for weights
---@field outputs integer[] those of its own that later ones read
---@field dead integer[] those that nothing needs after it

--- The stretches with their nodes and their settings.
---@param graph lunacl.OnnxGraph
---@return lunacl.OnnxStretch[]
local function cut(graph)
  local list, varies, is_read, is_closed = {}, {}, {}, true
  for _, slot in ipairs(graph.inputs) do
    varies[slot] = true
  end
  for _, node in ipairs(graph.nodes) do
    local range, settings, has_values = SETTINGS[node.op], {}, node.entry.has_effects
    for i = range and range[1] or 1, range and (range[2] or #node.sources) or 0 do
      local slot = node.sources[i] or 0
      settings[#settings + 1], is_read[slot] = varies[slot] and not is_read[slot] and slot or nil, true
    end
    for _, slot in
      ipairs(node.op ~= "Shape" and node.op ~= "Size" and node.op ~= "ConstantOfShape" and node.reads or {})
    do
      has_values = has_values or varies[slot]
    end
    local is_alone = (has_values or node.entry.has_graphs) and is_unforeseeable(node)
    if is_closed or is_alone or settings[1] then
      list[#list + 1] = { nodes = {}, settings = settings }
    end
    table.insert(list[#list].nodes, node)
    is_closed = is_alone
    for _, slot in ipairs(node.targets) do
      varies[slot] = slot > 0 and has_values
    end
  end
  list[#list + 1] = is_closed and { nodes = {}, settings = {} } or nil
  return list
end

--- The last stretch also reads the graph's outputs.
---@param graph lunacl.OnnxGraph
---@param constants table<integer, lunacl.Tensor>
---@return lunacl.OnnxStretch[]
return function(graph, constants)
  local list, owners, is_handed_on = cut(graph), {}, {}
  for _, own in ipairs(list) do
    local is_listed = {}
    own.inputs, own.outputs, own.dead = {}, {}, {}
    local function read(slots)
      for _, slot in ipairs(slots) do
        local owner = owners[slot]
        if owner ~= own and not constants[slot] and not is_listed[slot] then
          own.inputs[#own.inputs + 1], is_listed[slot] = slot, true
          if owner and not is_handed_on[slot] then
            owner.outputs[#owner.outputs + 1], is_handed_on[slot] = slot, true
          end
        end
      end
    end
    for _, node in ipairs(own.nodes) do
      read(node.reads)
      for _, slot in ipairs(node.targets) do
        owners[slot] = own
      end
      for _, slot in ipairs(node.dead) do
        own.dead[#own.dead + 1] = is_listed[slot] and slot or nil
      end
    end
    read(own == list[#list] and graph.outputs or {})
  end
  return list
end
