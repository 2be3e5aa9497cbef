-- The targets for ONNX models. Each is loaded and planned, but not run, since that would build programs.
local interpreter = require "lunacl.onnx.interpreter"
local execution_of = require("lunacl.onnx.model").execution_of
local onnx = require "lunacl.onnx"
local operators = require "lunacl.onnx.operators"
local rehearsal = require "lunacl.onnx.rehearsal"
local shell = require "spec.support.shell"
local sorted_keys = require "spec.support.sorted_keys"
local writer = require "spec.support.onnx_writer"

local targets = {}

local function rehearse(path)
  local model <close> = onnx.load(path, { max_iterations = 100 })
  local shapes = {}
  for i, input in ipairs(model.inputs) do
    shapes[i] = {}
    for axis, extent in ipairs(input.shape or { 1 }) do
      shapes[i][axis] = math.type(extent) and extent or 4
    end
  end
  local _, _, problem = rehearsal.memory(execution_of(model), shapes)
  assert(not problem or not problem:find(interpreter.UNFORESEEN, 1, true), problem)
  return not problem
end

local X, FLOATS = { "x", "float32", { 1, 2, "h", 4 } }, ("\0\0\128\63"):rep(72)

local BODY = {
  inputs = { "i", "go", "sum" },
  outputs = { "on", "next", "i" },
  nodes = { { "Add", "sum x", "next" }, { "Less", "i two", "on" } },
}

local MODELS = {
  {
    inputs = { X },
    outputs = { "y" },
    weights = { w = { "float32", { 4, 2, 3, 3 }, FLOATS }, to = { "int64", { 2 }, { 2, -1 } } },
    nodes = { { "Conv", "x w", "a", pads = { 1, 1, 1, 1 } }, { "Relu", "a", "b" }, { "Reshape", "b to", "y" } },
  },
  {
    inputs = { X },
    outputs = { "y", "all" },
    weights = { two = { "int64", {}, fields = writer.field(7, "\2") } },
    nodes = { { "Loop", { "two", "", "x" }, "y all", body = { graph = BODY } } },
  },
  {
    domains = { own = 1 },
    inputs = { X },
    outputs = { "y" },
    functions = { { "own.Leak", "a", "b", nodes = { { "LeakyRelu", "a", "b", alpha = { refers = "slope" } } } } },
    weights = { w = { "float32", { 4 }, external = { location = "data", offset = 4, length = 16 } } },
    nodes = { { "own.Leak", "x", "a", slope = 0.5 }, { "Mul", "a w", "y" } },
  },
  {
    outputs = { "y" },
    weights = { w = { 22, { 3 }, fields = writer.field(5, "\33\7") }, at = { "int32", { 2 }, { 0, -1 } } },
    nodes = {
      { "Constant", "", "c", value = { tensor = { "int8", { 3 }, "abc" } } },
      { "Add", "w c", "a" },
      { "Gather", "a at", "y" },
    },
  },
}

-- An input is a file.
function targets.onnx(folder)
  local seeds = {}
  for i, model in ipairs(MODELS) do
    seeds[i] = writer.encode(model)
  end
  shell.write(folder / "data", FLOATS)
  return {
    seeds = seeds,
    words = {
      "\10",
      "\18",
      "\42",
      "\58",
      "\128",
      "\255\255\255\255\255\255\255\255\127",
      "../",
      "x",
      "y",
      "Loop",
      "If",
    },
    refusal = "io",
    try = function(input)
      return rehearse(shell.write(folder / "a.onnx", input))
    end,
  }
end

local SMALL = { 1, 1, 1, 2, 2, 2, 3, 4, 0 }
local INTEGERS = { 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 4, -1, -1, -2, 7, 1 << 20, 1 << 40, math.maxinteger, math.mininteger }
local NUMBERS = { 0.0, 1.0, 1.0, 2.0, 0.5, -1.0, 1e-30, 1e30, math.huge, 0 / 0 }
local TEXTS = { "", "ij,jk->ik", "...i,...i", "ii->i", "Tanh", "Relu", "%s" }
local DTYPES = { "float32", "float32", "float32", "float32", "int64", "int64", "int32", "uint8", "bool", "float16" }

-- A model of one node, in which each byte of the input makes a choice.
local function model_of(input, names)
  local at = 0
  local function pick(list)
    at = at + 1
    return list[(input:byte(at) or 0) % #list + 1]
  end
  local function some(count, list)
    local picked = {}
    for i = 1, count do
      picked[i] = pick(list)
    end
    return picked
  end
  local name = pick(names)
  local entry, node = operators[name], { name, {}, { table.unpack({ "y", "z", "u" }, 1, pick { 1, 1, 1, 2, 3 }) } }
  local model =
    { opset = pick { 29, 21, 13, 11, 9, 7 }, inputs = {}, weights = {}, nodes = { node }, outputs = node[3] }
  model.domains = { [name:match "^(.*)%." or "other"] = 1 }
  local usual, dtype = some(pick { 4, 4, 3, 3, 2, 2, 1, 0, 5 }, SMALL), pick(DTYPES)
  for i = 1, math.min(entry.least + pick { 0, 0, 1, 2, 3, 8 }, entry.most) do
    local own, way = "x" .. i, pick { "usual", "usual", "other", "list", "list", "number", "absent" }
    local shape = way == "usual" and usual or way == "other" and some(pick(SMALL), SMALL) or { pick(SMALL) }
    if way == "list" or way == "number" then
      local kind = pick { "int64", "int64", dtype }
      local values = some(way == "list" and shape[1] or 1, kind:find "float" and NUMBERS or INTEGERS)
      model.weights[own] = { kind, way == "list" and shape or {}, values }
    else
      table.insert(model.inputs, { own, pick { dtype, dtype, pick(DTYPES) }, shape })
    end
    node[2][i] = (way ~= "absent" or i <= entry.least) and own or ""
  end
  for _, key in ipairs(sorted_keys(entry.attributes)) do
    local declared = entry.attributes[key]
    local kind = math.type(declared) or type(declared) == "table" and "choice" or declared:match "%l+"
    local list = kind == "choice" and declared
      or kind:find "^int" and INTEGERS
      or kind:find "^float" and NUMBERS
      or TEXTS
    if declared == kind or pick { false, false, true } then
      node[key] = kind:find "s$" and some(pick(SMALL), list) or pick(list)
    end
  end
  return model
end

function targets.operators(folder)
  local names, seeds = sorted_keys(operators), {}
  for i = 1, #names do
    seeds[i] = string.char(i - 1) .. ("\0"):rep(40)
  end
  return {
    seeds = seeds,
    words = { "\0", "\1", "\2", "\3" },
    refusal = "io",
    try = function(input)
      return rehearse(writer.save(folder / "a.onnx", model_of(input, names)))
    end,
  }
end

return targets
