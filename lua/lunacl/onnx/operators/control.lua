--- The operators that run graphs of their own: If, Loop and Scan.
local invalid = require("lunacl.support.errors").invalid
local registry = require "lunacl.onnx.registry"
local tensor = require "lunacl.onnx.tensor"
local types = require "lunacl.onnx.types"
local views = require "lunacl.onnx.views"

---@param name string
---@param inputs string
---@param attributes lunacl.OnnxAttributes
---@param run fun(node: lunacl.OnnxNode, run: lunacl.OnnxRun, ...: any): ...
local function define(name, inputs, attributes, run)
  local entry = registry.define(name, inputs, attributes, run --[[@as function]])
  entry.has_graphs, entry.takes_any = true, true
end

---@param value any
---@param name string
---@return lunacl.Tensor
local function tensor_of(value, name)
  return tensor.is(value) and value or invalid("%s must be a tensor", name)
end

---@param condition any
---@return boolean
local function is_true(condition)
  return tensor_of(condition, "the condition"):number "the condition" ~= 0
end

--- Raises unless there is a value in each of these places.
---@param ... any
---@return any[]
local function listed(...)
  local list = { ... }
  for i = 1, select("#", ...) do
    list[i] = list[i] or invalid "it lacks one of its inputs"
  end
  return list
end

define("If", "condition", { then_branch = "graph", else_branch = "graph" }, function(node, run, condition)
  return table.unpack(run:graph(is_true(condition) and node.then_branch or node.else_branch, {}))
end)

--- What each iteration gave for an output of the body, along a new axis.
---@param node lunacl.OnnxNode
---@param layers lunacl.Tensor[]
---@param place integer of that output
---@param axis integer as ONNX gives it
---@return lunacl.Tensor
local function stacked(node, layers, place, axis)
  if layers[1] then
    return views.stack(layers, layers[1]:axis(axis, 1))
  end
  local declared, shape = (node.body.declared[place].type or {}).tensor or {}, { 0 }
  for i, extent in ipairs((declared.shape or {}).dim or {}) do
    shape[i + 1] = math.max(extent.dim_value or 0, 0)
  end
  local empty = tensor.listed(node.device, {}, types.dtype(declared.elem_type or 1), shape)
  return empty:moved(1, empty:axis(axis))
end

--- An empty list for each output of the body after so many.
---@param node lunacl.OnnxNode
---@param before integer
---@return lunacl.Tensor[][]
local function gatherers(node, before)
  local lists, count = {}, #node.body.outputs
  if count < before then
    invalid("its body has %d outputs, but needs at least %d", count, before)
  end
  for i = 1, count - before do
    lists[i] = {}
  end
  return lists
end

---@param lists lunacl.Tensor[][]
---@param results any[] whose last ones go into those
local function gather(lists, results)
  for i = #lists, 1, -1 do
    table.insert(lists[i], tensor_of(table.remove(results), "an output that is stacked"))
  end
end

--- Whether the condition that a body gives is the same in each iteration.
---@param body lunacl.OnnxGraph
---@return boolean
local function is_steady(body)
  local slot = body.outputs[1]
  for i = #body.nodes, 1, -1 do
    local node = body.nodes[i]
    for _, target in ipairs(node.targets) do
      slot = target ~= slot and slot or node.op == "Identity" and node.sources[1] or -1
    end
  end
  for place, input in ipairs(body.inputs) do
    slot = input == slot and place ~= 2 and -1 or slot
  end
  return slot > 0
end

define("Loop", "count? condition? ...", { body = "graph" }, function(node, run, count, condition, ...)
  local most = count and tensor_of(count, "the count"):integer "the count" or math.maxinteger
  local state = listed(condition or tensor.listed(node.device, { 1 }, "bool", {}), ...)
  local lists, done, is_counted = gatherers(node, #state), 0, false
  while done < most and is_true(state[1]) do
    if done == 1 and is_steady(node.body) then -- then it is known at once whether there are too many
      is_counted = true
      run:iterate(most - 1)
    end
    run:iterate(is_counted and 0 or 1)
    table.insert(state, 1, tensor.listed(node.device, { done }, "int64", {}))
    state, done = run:graph(node.body, state), done + 1
    gather(lists, state)
  end
  for _, layers in ipairs(lists) do
    state[#state + 1] = stacked(node, layers, #state + 1, 0)
  end
  return table.unpack(state, 2)
end)

---@param node lunacl.OnnxNode
---@param run lunacl.OnnxRun
---@param state any[] and after it the tensors that are scanned
---@return any[]
local function scan(node, run, state)
  local count, scanned = node.num_scan_inputs, {}
  if count < 1 or count > #state then
    invalid("num_scan_inputs is %d, but it has %d inputs", count, #state)
  end
  for i = count, 1, -1 do
    local x = tensor_of(table.remove(state), "an input that is scanned")
    x = x:moved(x:axis((node.scan_input_axes or {})[i] or 0), 1)
    scanned[i] = (node.scan_input_directions or node.directions or {})[i] == 1 and x:flipped(1) or x
    if scanned[i].shape[1] ~= scanned[count].shape[1] then
      invalid("it scans %d places of one input, and %d of another", scanned[i].shape[1], scanned[count].shape[1])
    end
  end
  local lists = gatherers(node, #state)
  run:iterate(scanned[1].shape[1])
  for place = 0, scanned[1].shape[1] - 1 do
    for _, x in ipairs(scanned) do
      state[#state + 1] = x:select(1, place)
    end
    state = run:graph(node.body, state)
    gather(lists, state)
  end
  for i, layers in ipairs(lists) do
    local axis = (node.scan_output_axes or {})[i] or 0
    local y = stacked(node, layers, #state + 1, axis)
    state[#state + 1] = (node.scan_output_directions or {})[i] == 1 and y:flipped(y:axis(axis)) or y
  end
  return state
end

--- In opset 8 each input has a first axis of batches, which are scanned one by one.
---@param node lunacl.OnnxNode
---@param run lunacl.OnnxRun
---@param lengths lunacl.Tensor?
---@param ... lunacl.Tensor
---@return any[]
local function scan_batches(node, run, lengths, ...)
  local inputs, lists, results = listed(...), gatherers(node, 0), {}
  local batches = tensor_of(inputs[1], "its first input"):ranked("its first input", 1, 16).shape[1]
  if lengths or batches == 0 then
    invalid "in opset 8, lunacl scans neither sequence_lens nor an empty batch"
  end
  run:iterate(batches)
  for batch = 0, batches - 1 do
    local own = {}
    for i, x in ipairs(inputs) do
      own[i] = tensor_of(x, "an input"):ranked("an input", 1, 16):select(1, batch)
    end
    gather(lists, scan(node, run, own))
  end
  for i, layers in ipairs(lists) do
    results[i] = views.stack(layers, 1)
  end
  return results
end

local SCAN = { body = "graph", num_scan_inputs = "int", directions = "ints?" }
for _, name in ipairs { "input_axes", "input_directions", "output_axes", "output_directions" } do
  SCAN["scan_" .. name] = "ints?"
end

define("Scan", "...", SCAN, function(node, run, ...)
  return table.unpack(node.opset < 9 and scan_batches(node, run, ...) or scan(node, run, listed(...)))
end)
