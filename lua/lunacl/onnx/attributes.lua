--- Checking a node's attributes against those that its operator declares.
local check = require "lunacl.support.check"
local invalid = require("lunacl.support.errors").invalid

local attributes = {}

--- By the numbers that a file gives them.
local KINDS = { "float", "int", "string", "tensor", "graph", "floats", "ints", "strings" }

--- A writer may leave out a value that is zero or empty.
local EMPTY = { float = 0.0, int = 0, string = "", floats = {}, ints = {}, strings = {} }

--- A name from a model, as a message quotes it.
---@param name string?
---@return string
function attributes.quoted(name)
  name = name or ""
  return '"' .. (#name > 120 and name:sub(1, 117) .. "..." or name) .. '"'
end

--- The kind and the value of an attribute of a file.
---@param raw table
---@return string?
---@return any
function attributes.value(raw)
  local kind = KINDS[raw.type]
  for _, own in ipairs((raw.type or 0) == 0 and KINDS or {}) do
    kind = raw[own] and own or kind
  end
  return kind, raw[kind] or EMPTY[kind]
end

---@param declared number|string|string[]
---@return string kind
---@return any default
---@return boolean? is_needed
local function meaning_of(declared)
  if type(declared) == "table" then
    return "string", declared[1]
  elseif type(declared) == "number" then
    return math.type(declared) == "integer" and "int" or "float", declared
  end
  return declared:match "%l+", nil, declared:sub(-1) ~= "?"
end

--- Gives the node a field for each attribute.
---@param node lunacl.OnnxNode
---@param given table<string, table> the file's attributes, by name
---@param adopt fun(kind: "tensor"|"graph", raw: table, name: string) sets the field for one of those kinds
function attributes.apply(node, given, adopt)
  local declared, names = node.entry.attributes, {}
  for name in pairs(given) do
    names[#names + 1] = name
  end
  for name in pairs(declared) do
    names[#names + 1] = not given[name] and name or nil
  end
  table.sort(names)
  for _, name in ipairs(names) do
    local own = declared[name] or invalid("lunacl does not know its attribute %s", attributes.quoted(name))
    local wanted, default, is_needed = meaning_of(own)
    local kind, value = attributes.value(given[name] or {})
    if not given[name] then
      node[name] = is_needed and invalid("it lacks the attribute %s", name) or default
    elseif kind ~= wanted or not value then
      invalid("its attribute %s must be of the type %s", name, wanted)
    elseif kind == "tensor" or kind == "graph" then
      adopt(kind, given[name], name)
    else
      node[name] = type(own) == "table" and check.choice(value, "its attribute " .. name, own) or value
    end
  end
end

return attributes
