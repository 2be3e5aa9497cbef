--- The built-in operations on elements: each in OpenCL C, and in Lua for its known-answer test.
--- Pure: no device is needed.

---@class lunacl.Expression
---@field name string of its kernel
---@field variables string[]
---@field text string in OpenCL C
---@field integer_text string? instead, if the operands are integers
---@field floating boolean? whether integer operands become floats
---@field widens boolean? whether integer operands become 64 bits wide
---@field dtype lunacl.Dtype? of the result; by default that of the operands
---@field answer (fun(...: number): number)? the same in Lua; a user's expression has none

---@type table<string, lunacl.Expression>
local operations = {}

local ONE, TWO = { "x" }, { "x", "y" }

---@param name string
---@param variables string[]
---@param fields table
---@param answer fun(...: number): number
local function define(name, variables, fields, answer)
  fields.name, fields.variables, fields.answer = name, variables, answer
  operations[name] = fields
end

define("add", TWO, { text = "x + y", integer_text = "WRAPPING(x) + WRAPPING(y)" }, function(x, y)
  return x + y
end)
define("subtract", TWO, { text = "x - y", integer_text = "WRAPPING(x) - WRAPPING(y)" }, function(x, y)
  return x - y
end)
define("multiply", TWO, { text = "x * y", integer_text = "WRAPPING(x) * WRAPPING(y)" }, function(x, y)
  return x * y
end)
define("divide", TWO, { text = "x / y", floating = true }, function(x, y)
  return x / y
end)
define("floor_divide", TWO, { text = "floor_divide(x, y)" }, function(x, y)
  return y == 0 and math.type(y) == "integer" and 0 or x // y
end)
define("modulo", TWO, { text = "modulo(x, y)" }, function(x, y)
  return y == 0 and math.type(y) == "integer" and 0 or x % y
end)
define("power", TWO, { text = "pow(x, y)", floating = true }, function(x, y)
  return x ^ y
end)
define("square", ONE, { text = "x * x", floating = true }, function(x)
  return x * x
end)
define("negate", ONE, { text = "-x", integer_text = "-WRAPPING(x)" }, function(x)
  return -x
end)
define("abs", ONE, { text = "fabs(x)", integer_text = "x < 0 ? -WRAPPING(x) : WRAPPING(x)" }, math.abs)
define("minimum", TWO, { text = "minimum(x, y)" }, math.min)
define("maximum", TWO, { text = "maximum(x, y)" }, math.max)
define("clip", { "x", "low", "high" }, { text = "minimum(maximum(x, low), high)" }, function(x, low, high)
  return math.min(math.max(x, low), high)
end)
define("floor", ONE, { text = "floor(x)", integer_text = "x" }, math.floor)
define("ceil", ONE, { text = "ceil(x)", integer_text = "x" }, math.ceil)
define("round", ONE, { text = "rint(x)", integer_text = "x" }, function(x)
  return x % 1 == 0.5 and 2 * math.floor(x / 2 + 0.5) or math.floor(x + 0.5)
end)

for name in ("sqrt exp log sin cos tan asin acos atan"):gmatch "%S+" do
  define(name, ONE, { text = name .. "(x)", floating = true }, math[name])
end
for name, base in pairs { log2 = 2, log10 = 10 } do
  define(name, ONE, { text = name .. "(x)", floating = true }, function(x)
    return math.log(x, base)
  end)
end
define("sinh", ONE, { text = "sinh(x)", floating = true }, function(x)
  return (math.exp(x) - math.exp(-x)) / 2
end)
define("cosh", ONE, { text = "cosh(x)", floating = true }, function(x)
  return (math.exp(x) + math.exp(-x)) / 2
end)
define("tanh", ONE, { text = "tanh(x)", floating = true }, function(x)
  return 1 - 2 / (math.exp(2 * x) + 1)
end)

--- What a copy, a conversion and a fold of one buffer compute.
define("same", ONE, { text = "x" }, function(x)
  return x
end)

return operations
