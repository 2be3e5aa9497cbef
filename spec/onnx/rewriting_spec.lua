local fused_nodes = require "spec.support.fused_nodes"
local numbers = require "spec.support.numbers"
local onnx = require "lunacl.onnx"
local shell = require "spec.support.shell"
local writer = require "spec.support.onnx_writer"

local X = { { 1, -2, 0.5, 3 }, { 0, 1, -1, 4 } }

local function scalar(value)
  return { "float32", {}, { value } }
end

local function ramp(shape, step)
  local list = {}
  for i = 1, shape[1] * (shape[2] or 1) do
    list[i] = i * step % 7 - 3
  end
  return { "float32", shape, list }
end

-- The names of a model's kernels, and its outputs for X. They must be those of the same nodes in a branch of an If,
-- which is not rewritten.
local function rewritten(weights, nodes, outputs)
  local folder <close>, inputs = shell.folder(), { { "x", "float32", { 2, 4 } } }
  local graph = { inputs = inputs, outputs = outputs or { "y" }, weights = weights, nodes = nodes, opset = 17 }
  local model <close> = onnx.load(writer.save(folder / "a.onnx", graph))
  local branch, results, names = { graph = { outputs = graph.outputs, nodes = nodes } }, {}, {}
  for i, name in ipairs(graph.outputs) do
    results[i] = "own " .. name
  end
  weights.always = { "bool", {}, "\1" }
  graph.outputs, graph.nodes = results, { { "If", "always", results, then_branch = branch, else_branch = branch } }
  local plain <close> = onnx.load(writer.save(folder / "b.onnx", graph))
  local actual = { model(X) }
  for i, expected in ipairs { plain(X) } do
    assert.same(expected.shape, actual[i].shape)
    assert.close_to(numbers.flat(expected), actual[i], 1e-5)
  end
  for i, node in ipairs(fused_nodes(model, X)) do
    names[i] = node.label or node.name
  end
  return table.concat(names, ", ")
end

describe("a model that is loaded", function()
  local function norm(axis)
    return rewritten({ two = scalar(2), tiny = scalar(0.25), gain = ramp({ 4 }, 1), shift = ramp({ 4 }, 2) }, {
      { "ReduceMean", "x", "mean", axes = { axis } },
      { "Sub", "x mean", "centred" },
      { "Pow", "centred two", "squares" },
      { "ReduceMean", "squares", "variance", axes = { axis } },
      { "Add", "variance tiny", "safe" },
      { "Sqrt", "safe", "deviation" },
      { "Div", "centred deviation", "normal" },
      { "Identity", "gain", "same" },
      { "Mul", "same normal", "scaled" },
      { "Add", "scaled shift", "y" },
    })
  end

  it("has one operation for a layer norm that is written out", function()
    assert.equal("layer_norm", norm(-1))
  end)

  it("does not take a norm of columns for one #long", function()
    assert.is_nil(norm(0):find "layer_norm")
  end)

  it("has one for a GELU and for a SiLU, but not with other numbers #long", function()
    local function gelu(root)
      return rewritten({ root = scalar(root), one = scalar(1), half = scalar(0.5) }, {
        { "Div", "x root", "a" },
        { "Erf", "a", "b" },
        { "Add", "one b", "c" },
        { "Mul", "x c", "d" },
        { "Mul", "d half", "e" },
        { "Sigmoid", "e", "f" },
        { "Mul", "f e", "y" },
      })
    end
    assert.equal("gelu + silu", gelu(math.sqrt(2)))
    assert.is_nil(gelu(1.414):find "gelu")
  end)

  it("has one product for those that part one input into heads, with or without a bias", function()
    local weights = { a = ramp({ 4, 20 }, 1), b = ramp({ 4, 6 }, 2), c = ramp({ 4, 18 }, 3), bias = ramp({ 6 }, 4) }
    weights.heads = { "int64", { 3 }, { 2, 2, -1 } }
    local names = rewritten(weights, {
      { "MatMul", "x a", "xa" },
      { "Reshape", "xa heads", "q" },
      { "MatMul", "x b", "xb" },
      { "Shape", "xb", "shape" },
      { "Add", "bias xb", "sum" },
      { "Reshape", "sum heads", "k" },
      { "MatMul", "x c", "xc" },
      { "Reshape", "xc heads", "v" },
    }, { "q", "k", "v", "shape" })
    assert.equal(1, select(2, names:gsub("matmul", "")))
  end)

  it("copies nothing twice for concats that each extend the last #long", function()
    local names = rewritten({}, {
      { "Relu", "x", "a" },
      { "Neg", "x", "b" },
      { "Concat", "a b", "ab", axis = 0 },
      { "Abs", "ab", "c" },
      { "Concat", "a b c", "y", axis = 0 },
    })
    assert.equal("relu, negate, abs", names)
  end)
end)
