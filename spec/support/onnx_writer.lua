-- Writes small ONNX models from Lua tables.
--
--   writer.save(path, {
--     opset = 21,                                          -- the default; `domains = {name = version}` imports others
--     inputs = { { "x", "float32", { 1, 3, "h", "w" } } },  -- a shape may be left out
--     outputs = { "y" },                                   -- or as the inputs
--     weights = { w = { "float32", { 2 }, { 0.5, 2 } } },  -- or bytes in place of the list
--     nodes = { { "Mul", "x w", "y" }, { "Pad", { "y", "", "v" }, "z", mode = "edge" } },
--   })
--
-- An attribute is a number, a string, a list of one of those, { tensor = weight } or { graph = graph }. A weight may
-- have `external = { location =, offset =, length = }`, or `fields`: bytes that stand for its elements' field.
local core = require "lunacl.core"

local writer = {}

local TYPES = {}
for number, name in ipairs {
  "float32",
  "uint8",
  "int8",
  "uint16",
  "int16",
  "int32",
  "int64",
  "string",
  "bool",
  "float16",
  "float64",
  "uint32",
  "uint64",
  "complex64",
  "complex128",
  "bfloat16",
} do
  TYPES[name] = number
end

function writer.varint(value)
  local bytes = {}
  repeat
    bytes[#bytes + 1], value = string.char(value & 127 | (value >> 7 ~= 0 and 128 or 0)), value >> 7
  until value == 0
  return table.concat(bytes)
end

-- An integer, a float or bytes; nothing for nil.
function writer.field(number, value)
  if type(value) == "string" then
    return writer.varint(number << 3 | 2) .. writer.varint(#value) .. value
  elseif math.type(value) == "float" then
    return writer.varint(number << 3 | 5) .. string.pack("<f", value)
  end
  return value and writer.varint(number << 3) .. writer.varint(value) or ""
end

local field = writer.field

local function repeated(number, list, encode)
  local parts = {}
  for i, value in ipairs(list or {}) do
    parts[i] = field(number, encode and encode(value) or value)
  end
  return table.concat(parts)
end

-- The same for a table's string keys, in order.
local function keyed(number, entries, encode)
  local keys = {}
  for key in pairs(entries or {}) do
    keys[#keys + 1] = type(key) == "string" and key or nil
  end
  table.sort(keys)
  return repeated(number, keys, function(key)
    return encode(key, entries[key])
  end)
end

local function pair(key, value)
  return field(1, key) .. field(2, value)
end

local function names_of(names)
  local list = type(names) == "table" and names or {}
  for name in (list == names and "" or names):gmatch "%S+" do
    list[#list + 1] = name
  end
  return list
end

local function elements(dtype, list)
  local is_float, parts = dtype:find "float", {}
  for i, value in ipairs(list) do
    parts[i] = string.pack(is_float and "d" or "i8", value)
  end
  return core.convert(table.concat(parts), is_float and "float64" or "int64", dtype)
end

function writer.tensor(name, weight)
  local dtype, shape, data = table.unpack(weight, 1, 3)
  return repeated(1, shape)
    .. field(2, TYPES[dtype] or dtype)
    .. field(8, name)
    .. (weight.fields or field(9, type(data) == "table" and elements(dtype, data) or data))
    .. keyed(13, weight.external, function(key, value)
      return pair(key, tostring(value))
    end)
    .. field(14, weight.external and 1)
end

local function value_of(value)
  if type(value) == "string" then
    return field(1, value)
  end
  local shape = value[3]
    and repeated(1, value[3], function(extent)
      return field(type(extent) == "string" and 2 or 1, extent)
    end)
  return field(1, value[1]) .. field(2, field(1, field(1, TYPES[value[2]] or value[2]) .. field(2, shape)))
end

local graph_of

-- The field and the type of each kind of value, alone and in a list.
local KINDS = { float = { 2, 1, 7, 6 }, integer = { 3, 2, 8, 7 }, string = { 4, 3, 9, 8 } }

-- { refers = name } stands for an attribute of the function's call.
local function attribute_of(name, value)
  local start = field(1, name)
  if type(value) ~= "table" then
    local kind = KINDS[math.type(value) or "string"]
    return start .. field(kind[1], value) .. field(20, kind[2])
  elseif value.refers then
    return start .. field(21, value.refers)
  elseif value.tensor then
    return start .. field(5, writer.tensor(nil, value.tensor)) .. field(20, 4)
  elseif value.graph then
    return start .. field(6, graph_of(value.graph)) .. field(20, 5)
  end
  local kind = KINDS[math.type(value[1] or 0) or "string"]
  return start .. repeated(kind[3], value) .. field(20, kind[4])
end

-- An operator may have its domain before it, as in "com.example.Op".
local function node_of(node)
  local domain, op = node[1]:match "^(.*)%.([^.]*)$"
  return repeated(1, names_of(node[2]))
    .. repeated(2, names_of(node[3]))
    .. field(4, op or node[1])
    .. keyed(5, node, attribute_of)
    .. field(7, domain)
end

function graph_of(graph)
  return repeated(1, graph.nodes, node_of)
    .. field(2, "graph")
    .. keyed(5, graph.weights, writer.tensor)
    .. repeated(11, graph.inputs, value_of)
    .. repeated(12, graph.outputs, value_of)
end

-- `functions` is a list of { "domain.Name", inputs, outputs, nodes =, defaults = }.
function writer.encode(model)
  local opsets = { [""] = model.opset or 21 }
  for domain, version in pairs(model.domains or {}) do
    opsets[domain] = version
  end
  local functions = repeated(25, model.functions, function(own)
    local domain, name = own[1]:match "^(.*)%.([^.]*)$"
    return field(1, name)
      .. repeated(4, names_of(own[2]))
      .. repeated(5, names_of(own[3]))
      .. repeated(7, own.nodes, node_of)
      .. keyed(9, opsets, pair)
      .. field(10, domain)
      .. keyed(11, own.defaults, attribute_of)
  end)
  return field(1, 10) .. field(7, graph_of(model)) .. keyed(8, opsets, pair) .. functions
end

function writer.save(path, model)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(writer.encode(model)))
  return path
end

return writer
