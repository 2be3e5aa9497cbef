--- Functions that exporters write out in several nodes become the one operator that has a kernel for them.
local links = require "lunacl.onnx.rewriting.links"

--- A pattern is an operator with a pattern for each input, a number for a weight of that value, or a name for any
--- value. A name that comes twice is the same value.
---@alias lunacl.OnnxPattern table|number|string

local CENTRED = { "Sub", "x", { "ReduceMean", "x" } }

---@param squares lunacl.OnnxPattern
---@return lunacl.OnnxPattern
local function normal(squares)
  return { "Mul", { "Div", CENTRED, { "Sqrt", { "Add", { "ReduceMean", squares }, "epsilon" } } }, "gain" }
end

---@type {pattern: lunacl.OnnxPattern, op: string, inputs: string[], attributes: table}[]
local IDIOMS = {}

---@param op string
---@param inputs string[]
---@param attributes table
---@param ... lunacl.OnnxPattern
local function define(op, inputs, attributes, ...)
  for _, pattern in ipairs { ... } do
    IDIOMS[#IDIOMS + 1] = { pattern = pattern, op = op, inputs = inputs, attributes = attributes }
  end
end

for _, squares in ipairs { { "Pow", CENTRED, 2 }, { "Mul", CENTRED, CENTRED } } do
  define("LayerNormalization", { "x", "gain", "shift" }, { axis = -1 }, { "Add", normal(squares), "shift" })
  define("LayerNormalization", { "x", "gain" }, { axis = -1 }, normal(squares))
end
for _, scaled in ipairs { { "Div", "x", math.sqrt(2) }, { "Mul", "x", math.sqrt(0.5) } } do
  local twice = { "Add", { "Erf", scaled }, 1 } -- the chance of a normal value below x, times 2
  define("Gelu", { "x" }, { approximate = "none" }, { "Mul", { "Mul", "x", twice }, 0.5 })
  define("Gelu", { "x" }, { approximate = "none" }, { "Mul", { "Mul", "x", 0.5 }, twice })
  define("Gelu", { "x" }, { approximate = "none" }, { "Mul", "x", { "Mul", twice, 0.5 } })
end
define("Swish", { "x" }, { alpha = 1 }, { "Mul", "x", { "Sigmoid", "x" } })

--- The one float of a weight that adds no axis to what has so many.
---@param weight lunacl.Tensor?
---@param rank integer
---@return number?
local function number_of(weight, rank)
  return weight and weight.count == 1 and #weight.shape <= rank and weight:is_float() and weight.list[1] or nil
end

---@param node lunacl.OnnxNode a ReduceMean
---@param constants table<integer, lunacl.Tensor>
---@return boolean
local function is_of_rows(node, constants)
  local given = constants[node.sources[2]]
  local axes = (node.sources[2] or 0) == 0 and node.axes or given and given.is_host and given.list or {}
  return #axes == 1 and axes[1] == -1 and node.keepdims ~= 0
end

--- The slots of a pattern's names, if a value has that form.
---@param pattern lunacl.OnnxPattern
---@param slot integer
---@param found table<string, integer> so far, which stays as it is
---@param around {makers: table<integer, lunacl.OnnxNode>, constants: table<integer, lunacl.Tensor>}
---@return table<string, integer>?
local function match(pattern, slot, found, around)
  if type(pattern) == "number" then
    local value = number_of(around.constants[slot], 0)
    return value and math.abs(value - pattern) <= 2 ^ -23 * pattern and found or nil
  elseif type(pattern) == "string" then
    return found[pattern] == slot and found
      or not found[pattern] and setmetatable({ [pattern] = slot }, { __index = found })
      or nil
  end
  local node = around.makers[slot]
  if not node or node.op ~= pattern[1] or node.op == "ReduceMean" and not is_of_rows(node, around.constants) then
    return nil
  end
  for first = 1, (node.op == "Add" or node.op == "Mul") and 2 or 1 do
    local own = match(pattern[2], node.sources[first], found, around)
    own = own and (not pattern[3] and own or match(pattern[3], node.sources[3 - first], own, around))
    if own then
      return own
    end
  end
  return nil
end

--- The inputs and the attributes of the operator, if its other inputs are weights and its epsilon is a number.
---@param idiom table
---@param found table<string, integer>
---@param constants table<integer, lunacl.Tensor>
---@return integer[]?
---@return number? epsilon
local function sources_of(idiom, found, constants)
  local sources, epsilon = {}, number_of(constants[found.epsilon], 1)
  for i, name in ipairs(idiom.inputs) do
    sources[i] = found[name]
    if i > 1 and not (constants[found[name]] and epsilon and epsilon >= 0 and epsilon <= 1) then
      return nil
    end
  end
  return sources, epsilon
end

--- It goes backwards, so that the longest form is found. The nodes before the last stay, until nothing reads them.
---@param program lunacl.OnnxProgram
return function(program)
  local nodes, around = program.graph.nodes, { makers = links.of(program.graph), constants = program.constants }
  for i = #nodes, 1, -1 do
    for _, idiom in ipairs(IDIOMS) do
      local found = nodes[i].op == idiom.pattern[1] and match(idiom.pattern, nodes[i].targets[1], {}, around)
      if found then
        local sources, epsilon = sources_of(idiom, found, program.constants)
        if sources then
          links.turn(nodes[i], idiom.op, sources, idiom.attributes).epsilon = epsilon
        end
      end
    end
  end
end
