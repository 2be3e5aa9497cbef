--- From a model's file to its checked graphs. Each value gets a numbered slot, functions are written out where they
--- are called, and no name is kept but for messages. Pure: no device is needed, and no weight is read.
local attributes = require "lunacl.onnx.attributes"
local described = require "lunacl.onnx.declared"
local errors = require "lunacl.support.errors"
local operators = require "lunacl.onnx.operators"
local order = require "lunacl.onnx.order"
local schema = require "lunacl.onnx.schema"

local invalid, quoted = errors.invalid, attributes.quoted

--- With the functions written out. A few that call each other twice could make billions.
local MOST_NODES = 1 << 17

local NONE = {}

---@class lunacl.OnnxGraph
---@field nodes lunacl.OnnxNode[]
---@field inputs integer[] slots
---@field outputs integer[]
---@field declared table[] the outputs, as the file has them

--- A tensor of the file, and where it goes once it is loaded.
---@alias lunacl.OnnxWeight {raw: table, holder: table, key: integer|string, is_unused: boolean?}

---@class lunacl.OnnxProgram
---@field graph lunacl.OnnxGraph
---@field inputs lunacl.ModelValue[]
---@field outputs lunacl.ModelValue[]
---@field scalars table<lunacl.ModelValue, boolean> the inputs that have no axes
---@field nodes lunacl.OnnxNode[] of all its graphs
---@field constants table<integer, lunacl.Tensor> by slot, once the weights are loaded
---@field weights lunacl.OnnxWeight[]
---@field lacking string[] the operators that lunacl does not have, sorted
---@field opset integer?
---@field slots integer how many there are
---@field work number in nodes, that checking it has taken
---@field functions table<string, table>
---@field place string? the node that is being checked

--- The names that a graph or a call of a function can see.
---@class lunacl.OnnxScope
---@field program lunacl.OnnxProgram
---@field slots table<string, integer>
---@field outer lunacl.OnnxScope?
---@field opsets table<string, integer> by domain
---@field arguments table<string, table> the attributes of the call
---@field depth integer
---@field nodes lunacl.OnnxNode[] of the graph that it adds to
---@field owned table<integer, boolean> that graph's slots

---@param domain string?
---@return string
local function domain_of(domain)
  return domain ~= "ai.onnx" and domain or ""
end

---@param imports table[]?
---@param inherited table<string, integer>?
---@return table<string, integer>
local function opsets_of(imports, inherited)
  local opsets = setmetatable({}, { __index = inherited })
  for _, import in ipairs(imports or NONE) do
    opsets[domain_of(import.domain)] = import.version or 0
  end
  return opsets
end

---@param domain string?
---@param name string?
---@param overload string?
---@return string
local function function_key(domain, name, overload)
  return string.pack("s4s4s4", domain_of(domain), name or "", overload or "")
end

--- How many nodes a part of the file counts as, each time that it is written out.
---@param raw any
---@return number
local function size_of(raw)
  if type(raw) ~= "table" then
    return 1 / 64 + (type(raw) == "string" and #raw / 4096 or 0)
  end
  local size = 0
  for _, part in pairs(raw) do
    size = size + size_of(part)
  end
  return size + 1 / 64
end

---@param program lunacl.OnnxProgram
---@param nodes number
local function spend(program, nodes)
  program.work = program.work + nodes
  if program.work > MOST_NODES then
    invalid("the model has more than %d nodes with its functions written out, which is the limit", MOST_NODES)
  end
end

---@param parent lunacl.OnnxScope
---@param fields table that differ from its
---@return lunacl.OnnxScope
local function scope_in(parent, fields)
  if parent.depth == schema.MOST_NESTING then
    invalid("its graphs and functions are nested more than %d deep, which is the limit", schema.MOST_NESTING)
  end
  fields.slots, fields.depth = {}, parent.depth + 1
  return setmetatable(fields, { __index = parent })
end

---@param scope lunacl.OnnxScope
---@param name string?
---@return integer
local function declare(scope, name)
  if name == nil or name == "" then
    return 0
  elseif scope.slots[name] then
    invalid("two of its values have the name %s", quoted(name))
  end
  scope.program.slots = scope.program.slots + 1
  scope.slots[name], scope.owned[scope.program.slots] = scope.program.slots, true
  return scope.program.slots
end

---@param scope lunacl.OnnxScope|false|nil
---@param name string?
---@return integer
local function find(scope, name)
  while scope and not scope.slots[name] do
    scope = scope.outer
  end
  return scope and scope.slots[name] or invalid("nothing makes the value %s", quoted(name))
end

---@param scope lunacl.OnnxScope
---@param slot integer
---@param raw table
local function add_weight(scope, slot, raw)
  scope.owned[slot] = nil
  table.insert(scope.program.weights, { raw = raw, holder = scope.program.constants, key = slot })
end

--- A node's attributes by name. One that refers to an attribute of the call is that, and remembers the caller's scope.
---@param scope lunacl.OnnxScope
---@param list table[]?
---@return table<string, table>
local function attributes_of(scope, list)
  local given = {}
  for _, raw in ipairs(list or NONE) do
    if (raw.ref_attr_name or "") ~= "" then
      local argument = scope.arguments[raw.ref_attr_name]
      spend(scope.program, size_of(argument and argument.raw))
      given[raw.name or ""] = argument
    else
      given[raw.name or ""] = setmetatable({ scope = scope, raw = raw }, { __index = raw })
    end
  end
  return given
end

--- The tensor that a Constant node stands for.
---@param given table<string, table>
---@return table
local function constant_of(given)
  local name = next(given)
  local kind, value = attributes.value(name and not next(given, name) and given[name] or NONE)
  if kind == "tensor" and value then
    return value
  elseif not (kind or ""):find "^int" and not (kind or ""):find "^float" then
    invalid "it must have one value, of numbers"
  end
  local list = type(value) == "table" and value or { value }
  return {
    data_type = (kind == "int" or kind == "ints") and 7 or 1,
    dims = list == value and { #list } or nil,
    listed = list,
  }
end

local add_nodes, graph_of

---@param scope lunacl.OnnxScope
---@param op string
---@param label string
---@param sources integer[]
---@param targets integer[]
---@return lunacl.OnnxNode
local function add_node(scope, op, label, sources, targets)
  local node = { op = op, label = label, sources = sources, targets = targets, reads = {}, wanted = {}, dead = {} }
  for _, slot in ipairs(sources) do
    node.reads[#node.reads + 1] = slot > 0 and slot or nil
  end
  node.entry = operators[op]
  table.insert(scope.nodes, node)
  table.insert(scope.program.nodes, node)
  return node
end

---@param scope lunacl.OnnxScope
---@param called table the function
---@param label string
---@param given table<string, table>
---@param sources integer[]
---@param targets integer[]
local function add_call(scope, called, label, given, sources, targets)
  spend(scope.program, size_of(called))
  local own = scope_in(scope, { outer = false, opsets = opsets_of(called.opset_import, scope.opsets) })
  own.arguments = setmetatable(given, { __index = attributes_of(own, called.attribute_proto) })
  local inputs, outputs = called.input or NONE, called.output or NONE
  if #sources > #inputs or #targets > #outputs then
    invalid("its function has %d inputs and %d outputs, and the call more", #inputs, #outputs)
  end
  for i, name in ipairs(inputs) do
    own.slots[name] = sources[i] or 0
  end
  add_nodes(own, called.node)
  for i, slot in ipairs(targets) do
    local source = find(own, outputs[i])
    add_node(scope, "Identity", label, { source > 0 and source or invalid "it gives an input that it lacks" }, { slot })
  end
end

---@param scope lunacl.OnnxScope
---@param node lunacl.OnnxNode
---@param given table<string, table>
local function check_node(scope, node, given)
  local entry = node.entry
  if #node.sources > entry.most then
    invalid("it has %d inputs, but takes at most %d", #node.sources, entry.most)
  end
  for i = 1, entry.most == math.huge and not entry.takes_any and math.max(#node.sources, entry.least) or entry.least do
    if (node.sources[i] or 0) == 0 then
      invalid("it lacks its input %s", entry.inputs[i] or i)
    end
  end
  attributes.apply(node, given, function(kind, raw, name)
    if kind == "tensor" then
      table.insert(scope.program.weights, { raw = raw.tensor, holder = node, key = name })
    else
      local graph, reads = graph_of(raw.graph, scope_in(scope, { outer = raw.scope, arguments = raw.scope.arguments }))
      node[name], scope.program.place = graph, node.label
      table.move(reads, 1, #reads, #node.reads + 1, node.reads)
    end
  end)
end

---@param scope lunacl.OnnxScope
---@param list table[]?
function add_nodes(scope, list)
  local program, targets = scope.program, {}
  for i, raw in ipairs(list or NONE) do
    targets[i] = {}
    for place, name in ipairs(raw.output or NONE) do
      targets[i][place] = declare(scope, name)
    end
  end
  for i, raw in ipairs(list or NONE) do
    local domain, sources, name = domain_of(raw.domain), {}, raw.name ~= "" and raw.name or (raw.output or NONE)[1]
    local op = (domain == "" and "" or domain .. ".") .. (raw.op_type or "")
    local label, given =
      ("the %s node %s"):format(quoted(op):sub(2, -2), quoted(name)), attributes_of(scope, raw.attribute)
    program.place = label
    spend(program, 1)
    for place, input in ipairs(raw.input or NONE) do
      sources[place] = input == "" and 0 or find(scope, input)
    end
    local called = not operators[op] and program.functions[function_key(domain, raw.op_type, raw.overload)]
    if called then
      add_call(scope, called, label, given, sources, targets[i])
    elseif op == "Constant" then
      add_weight(scope, targets[i][1] or 0, constant_of(given))
    else
      local node = add_node(scope, op, label, sources, targets[i])
      if node.entry then
        node.opset = scope.opsets[domain] or invalid "the model imports no version of its domain"
        check_node(scope, node, given)
      end
    end
  end
  program.place = nil
end

---@param raw table
---@param scope lunacl.OnnxScope its own
---@return lunacl.OnnxGraph
---@return integer[] reads the slots from around it, and of weights, that it needs
---@return table[] inputs as the file has them, but for those that are weights too
function graph_of(raw, scope)
  local graph, inputs = { nodes = {}, inputs = {}, outputs = {}, declared = raw.output or NONE }, {}
  scope.nodes, scope.owned = graph.nodes, {}
  if raw.sparse_initializer then
    invalid "it has sparse weights, which lunacl does not read"
  end
  for _, weight in ipairs(raw.initializer or NONE) do
    add_weight(scope, declare(scope, weight.name), weight)
  end
  for _, input in ipairs(raw.input or NONE) do
    if not scope.slots[input.name] or scope.owned[scope.slots[input.name]] then
      inputs[#inputs + 1], graph.inputs[#inputs + 1] = input, declare(scope, input.name)
    end
  end
  add_nodes(scope, raw.node)
  for i, output in ipairs(graph.declared) do
    local slot = find(scope, output.name)
    graph.outputs[i] = slot > 0 and slot or invalid("nothing makes the value %s", quoted(output.name))
  end
  return graph, order(graph, scope.owned), inputs
end

---@param program lunacl.OnnxProgram
---@param raw table
local function fill(program, raw)
  for _, own in ipairs(raw.functions or NONE) do
    program.functions[function_key(own.domain, own.name, own.overload)] = own
  end
  local opsets, is_needed, is_lacking = opsets_of(raw.opset_import), {}, {}
  local scope = { program = program, slots = {}, opsets = opsets, arguments = {}, depth = 0 }
  if not raw.graph or not raw.opset_import then
    invalid("it has no %s, so it is cut short or is no ONNX model", raw.graph and "opset" or "graph")
  end
  local graph, reads, inputs = graph_of(raw.graph, scope)
  program.graph, program.opset = graph, opsets[""]
  program.inputs, program.outputs = described(program, inputs, "input"), described(program, graph.declared, "output")
  for _, slot in ipairs(reads) do
    is_needed[slot] = true
  end
  for _, weight in ipairs(program.weights) do
    weight.is_unused = weight.holder == program.constants and not is_needed[weight.key]
  end
  for _, node in ipairs(program.nodes) do
    if not node.entry and not is_lacking[node.op] then
      is_lacking[node.op], program.lacking[#program.lacking + 1] = true, quoted(node.op):sub(2, -2)
    end
  end
  table.sort(program.lacking)
end

---@param file lunacl.File
---@return lunacl.OnnxProgram
return function(file)
  local program = { nodes = {}, constants = {}, weights = {}, functions = {}, lacking = {}, scalars = {} }
  program.slots, program.work = 0, 0
  local ok, err = pcall(fill, program, schema.decode(file, schema.MODEL))
  if not ok and errors.kind(err) == "invalid" then
    errors.raise(
      "io",
      "cannot load %s: %s%s",
      file.path,
      program.place and program.place .. ": " or "",
      errors.message(err)
    )
  end
  program.functions = nil
  return ok and program or error(err, 0)
end
