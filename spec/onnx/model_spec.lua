local cl = require "lunacl"
local fused_nodes = require "spec.support.fused_nodes"
local launches = require "spec.support.launches"
local numbers = require "spec.support.numbers"
local onnx = require "lunacl.onnx"
local shell = require "spec.support.shell"
local writer = require "spec.support.onnx_writer"

local dev = cl.device()

local function load(model, options)
  local folder <close> = shell.folder()
  return onnx.load(writer.save(folder / "model.onnx", model), options)
end

-- y = x * w + 1, and the count of x's rows. The weight is listed as an input too, as old files do.
local SCALE = {
  inputs = { { "in/x", "float32", { "rows", 2 } }, { "w", "float32", { 2 } } },
  outputs = { { "y", "float32", { -1, 2 } }, { "rows", "int64", {} } },
  weights = { w = { "float32", { 2 }, { 2, 3 } }, first = { "int64", {}, { 0 } } },
  nodes = {
    { "Add", "a one", "y" },
    { "Mul", "in/x w", "a" },
    { "Constant", "", "one", value_float = 1.0 },
    { "Shape", "y", "shape" },
    { "Gather", "shape first", "rows" },
  },
}

describe("a model", function()
  it("says what it takes and gives", function()
    local model <close> = load(SCALE)
    assert.same({ { name = "in/x", dtype = "float32", shape = { "rows", 2 } } }, model.inputs)
    assert.same({ "?", 2 }, model.outputs[1].shape)
    assert.same({ name = "rows", dtype = "int64", shape = { 1 } }, model.outputs[2])
    assert.contains(tostring(model), 'input "in/x": float32[rows, 2]')
  end)

  it("runs by names and in order, whatever the order of its nodes, and on any size", function()
    local model <close> = load(SCALE)
    local outputs = model:run { ["in/x"] = dev:array { { 1, 2 }, { 3, 4 } } }
    assert.same({ { { 3, 7 }, { 7, 13 } }, { 2 } }, { outputs.y:totable(), outputs.rows:totable() })
    local y, rows = model { { 0, 1 } }
    assert.same({ { { 1, 4 } }, { 1 } }, { y:totable(), rows:totable() })
    assert.same({ 0, 2 }, model(dev:empty("float32", { 0, 2 })).shape)
  end)

  it("computes shapes with no launch, and builds nothing for a new size", function()
    local model <close> = load {
      inputs = { { "x", "float32", { "rows", 2 } } },
      outputs = { "y" },
      weights = { two = { "int64", { 1 }, { 2 } }, rest = { "int64", { 1 }, { -1 } } },
      nodes = {
        { "Size", "x", "count" },
        { "Div", "count two", "half" },
        { "Concat", "rest half", "shape", axis = 0 },
        { "Reshape", "x shape", "wide" },
        { "Relu", "wide", "y" },
      },
    }
    assert.equal(1, launches(dev, model, dev:buffer("float32", { 300, 2 })))
    local build = spy.on(require "lunacl.core", "build")
    assert.same({ 2, 777 }, model(dev:buffer("float32", { 777, 2 })).shape)
    build:revert()
    assert.spy(build).was_not_called()
  end)

  it("is not interpreted again for inputs of the same layouts", function()
    local model <close> = load(SCALE)
    model { { 0, 1 } }
    local run = spy.on(require "lunacl.onnx.interpreter", "run")
    local y, rows = model { { 1, 2 } }
    run:revert()
    assert.same({ { { 3, 7 } }, { 1 } }, { y:totable(), rows:totable() })
    assert.spy(run).was_not_called()
  end)

  it("checks the indices of all its lookups once, after its last launch", function()
    local model <close> = load {
      inputs = { { "x", "float32", { 3 } }, { "i", "int64", { 2 } }, { "j", "int64", { 2 } } },
      outputs = { "y" },
      nodes = { { "Gather", "x i", "a" }, { "Gather", "x j", "b" }, { "Add", "a b", "y" } },
    }
    local x, waits = dev:array { 1, 2, 4 }, {}
    assert.same({ 5, 3 }, model(x, { 0, 1 }, { -1, -3 }):totable())
    assert.raises("invalid", "the index 3 is out of range", model, x, { 0, 1 }, { 0, 3 })
    assert.raises("invalid", "the index -4 is out of range", model, x, { -4, 1 }, { 0, 1 })
    local job = spy.on(require "lunacl.compile.jobs", "run")
    model(x, { 0, 1 }, { 0, 1 })
    job:revert()
    local steps = job.calls[1].refs[1].task.plans[0].steps
    for i, step in ipairs(steps) do
      waits[#waits + 1] = step.name == "check the indices" and i or nil
    end
    assert.same({ #steps }, waits)
  end)

  it("multiplies rows in the order of their memory, and gives them in their own", function()
    local model <close> = load {
      inputs = { { "x", "float32", { 2, 3, 1 } } },
      outputs = { "y" },
      weights = { w = { "float32", { 1, 2 }, { 1, 10 } } },
      nodes = { { "Transpose", "x", "turned", perm = { 1, 0, 2 } }, { "MatMul", "turned w", "y" } },
    }
    local y = model(dev:arange(1, 7):reshape(2, 3, 1))
    assert.same({ { { 1, 10 }, { 4, 40 } }, { { 2, 20 }, { 5, 50 } }, { { 3, 30 }, { 6, 60 } } }, y:totable())
  end)

  it("gives outputs that are the caller's alone", function()
    local model <close> = load {
      inputs = { { "x", "float32", { 2 } } },
      outputs = { "x", "w", "y", "z" },
      weights = { w = { "float32", { 2 }, { 5, 6 } } },
      nodes = { { "Relu", "x", "y" }, { "Identity", "y", "z" } },
    }
    local x = dev:array { 1, 2 }
    for _ = 1, 2 do
      for i, output in ipairs { model(x) } do
        assert.same(i == 2 and { 5, 6 } or { 1, 2 }, output:totable())
        output:fill(0)
      end
    end
  end)

  it("is more of a compiled function that calls it", function()
    local model <close> = load(SCALE)
    local net = cl.compile(function(x)
      return model(x * 2) - 1
    end)
    local x = dev:array { { 1, 2 } }
    assert.same({ { { 4, 12 } }, 1 }, { net(x):totable(), launches(dev, net, x) })
  end)

  it("streams an array on the host, also to a file", function()
    local folder <close>, model = shell.folder(), load(SCALE)
    local x = { data = string.pack("ff", 1, 2), dtype = "float32", shape = { 1, 2 } }
    assert.equal(string.pack("ff", 3, 7), model(x).data)
    model:run({ ["in/x"] = x }, { out = { { file = folder / "y.npy" }, { file = folder / "rows.npy" } } })
    assert.same({ 3, 7 }, numbers.flat(cl.load(folder / "y.npy")))
  end)

  it("tells the shapes of its outputs, or why there are none, with no launch", function()
    local model <close> = load(SCALE)
    assert.same({ name = "y", dtype = "float32", shape = { 1 << 30, 2 } }, model:check({ 1 << 30, 2 })[1])
    assert.contains(select(2, model:check { 5, 3 }), "float32[5, 3], but the model takes float32[rows, 2]")
    assert.equal(0, launches(dev, model.check, model, { 5, 2 }))
  end)

  it("names the input that is wrong", function()
    local model <close> = load(SCALE)
    assert.raises("invalid", '"in/x" is missing', model.run, model, {})
    assert.raises("invalid", { 'no input "x"', '"in/x"' }, model.run, model, { x = 1 })
    assert.raises("invalid", { '"in/x" is float32[2]', "float32[rows, 2]" }, model, dev:array { 1, 2 })
    assert.raises("invalid", '"in/x" is uint8[1, 2]', model, dev:buffer("uint8", { 1, 2 }))
    assert.raises("invalid", "takes 1 inputs", model, 1, 2)
    assert.raises("invalid", "dtype", load, SCALE, { dtype = "int8" })
  end)

  it("gives back its weights' memory when it is freed, and then says so", function()
    local large = { outputs = { "w" }, weights = { w = { "uint8", { 1 << 20 }, ("x"):rep(1 << 20) } } }
    dev:collect()
    local before, model = dev:memory().used, load(large)
    assert.is_true(dev:memory().used >= before + (1 << 20))
    model:free()
    assert.is_true(dev:memory().used <= before)
    assert.raises("invalid", "freed", model)
  end)

  it("writes out its functions, with the attributes of each call", function()
    local leak = { "own.Leak", "a", "b", defaults = { slope = 0.25 } }
    leak.nodes = { { "LeakyRelu", "a", "b", alpha = { refers = "slope" } } }
    local twice = { "own.Twice", "a", "b" }
    twice.nodes = { { "own.Leak", "a", "c", slope = { refers = "first" } }, { "own.Leak", "c", "b" } }
    local model <close> = load {
      domains = { own = 1, unused = 3 },
      functions = { twice, leak },
      inputs = { { "x", "float32", { 2 } } },
      outputs = { "y" },
      nodes = { { "own.Twice", "x", "y", first = 0.5 } },
    }
    assert.same({ -1, 8 }, model({ -8, 8 }):totable())
  end)

  it("is what lunacl inspect describes #processes", function()
    local folder <close> = shell.folder()
    local said = shell.run("bin/lunacl inspect %s --shape 1048576x2", writer.save(folder / "a.onnx", SCALE))
    assert.contains(said, "input in/x: float32[rows, 2]", "Add 1, Gather 1", "lacking: none", "in all: 16 MiB")
    writer.save(folder / "a.onnx", { outputs = { "y" }, nodes = { { "\27[2J", "", "a" }, { "com.x.Op", "a", "y" } } })
    said = shell.run("bin/lunacl inspect %s", folder / "a.onnx")
    assert.contains(said, "[2J, com.x.Op")
    assert.is_nil(said:find "\27")
  end)
end)

describe("a model's control flow", function()
  local function loop(body, options)
    return load({
      inputs = { { "count", "int64", {} }, { "x", "float32", { 2 } } },
      outputs = { "y", "all" },
      weights = { limit = { "float32", {}, { 20 } } },
      nodes = { { "Loop", { "count", "", "x" }, "y all", body = { graph = body } } },
    }, options)
  end

  local ADDING = {
    inputs = { "i", "go", "sum" },
    outputs = { "go", "next", { "sum", "float32", { 2 } } },
    nodes = { { "Add", "sum x", "next" } },
  }

  it("sees the values around it, and stacks what each iteration gives", function()
    local model <close> = loop(ADDING)
    local y, all = model(200, { 1, 2 })
    assert.same({ { 201, 402 }, { 200, 2 }, { 200, 400 } }, { y:totable(), all.shape, all[200]:totable() })
    y, all = model(0, { 1, 2 })
    assert.same({ { 1, 2 }, { 0, 2 } }, { y:totable(), all.shape })
  end)

  it("ends a loop by a condition that the device computes, or else at the limit", function()
    local body = { inputs = ADDING.inputs, outputs = { "on", "next", "sum" } }
    body.nodes = { ADDING.nodes[1], { "ReduceMax", "next", "most", keepdims = 0 }, { "Less", "most limit", "on" } }
    local model <close> = loop(body, { max_iterations = 50 })
    assert.same({ 10, 20 }, model(math.maxinteger, { 1, 2 }):totable())
    assert.raises("invalid", { "Loop", "more than 50 iterations", "max_iterations" }, model, 1000, { 0, 0 })
  end)

  it("is interpreted again only for the stretches that get other values or shapes", function()
    local function branch(op)
      return { graph = { outputs = { "z" }, nodes = { { op, "picked", "z" } } } }
    end
    local model <close> = load {
      inputs = { { "x", "float32", { 4 } }, { "flips", "bool", { 1 } } },
      outputs = { "y", "kept", "zeroes" },
      weights = { first = { "int64", {}, { 0 } }, wide = { "int64", { 1 }, { 100 } } },
      nodes = {
        { "ConstantOfShape", "wide", "zeroes" },
        { "Relu", "x", "kept" },
        { "NonZero", "kept", "rows" },
        { "Gather", "rows first", "places" },
        { "Gather", "x places", "picked" },
        { "If", "flips", "y", then_branch = branch "Neg", else_branch = branch "Identity" },
      },
    }
    local function call(x, flips)
      local y, kept, zeroes = model(x, { flips })
      assert.same({ math.max(x[1], 0), 0 }, { kept[1], zeroes[100] })
      zeroes:fill(1)
      return y:totable()
    end
    assert.same({ -1, -3 }, call({ 1, -2, 3, 0 }, true))
    assert.same({ 2, 4 }, call({ -1, 2, 0, 4 }, false))
    assert.same({ -5 }, call({ 5, 0, 0, 0 }, true))
    local operators = require "lunacl.onnx.operators"
    local spies = { spy.on(operators.Relu, "run"), spy.on(operators.Gather, "run"), spy.on(operators.If, "run") }
    finally(function()
      for _, own in ipairs(spies) do
        own:revert()
      end
    end)
    assert.same({ -7, -8 }, call({ 0, 0, 7, 8 }, true))
    assert.same({ 6, 9 }, call({ 6, 9, 0, 0 }, false))
    assert.same({ -4 }, call({ 0, 0, 0, 4 }, true))
    for _, own in ipairs(spies) do
      assert.spy(own).was_not_called()
    end
  end)

  it("reads a condition in tiles, if what it holds at that point does not fit #long", function()
    local sum = { graph = { outputs = { "z" }, nodes = { { "ReduceSum", "a", "z" } } } }
    local model <close> = load {
      inputs = { { "x", "float32", { 1024, 1024 } } },
      outputs = { "y" },
      nodes = {
        { "Abs", "x", "a" },
        { "ReduceMax", "a", "most", keepdims = 0 },
        { "IsNaN", "most", "is_lost" },
        { "If", "is_lost", "y", then_branch = { graph = { outputs = { "most" } } }, else_branch = sum },
      },
    }
    local x, limit = dev:buffer("float32", { 1024, 1024 }):fill(-2), dev:memory().limit
    finally(function()
      dev:set_limit(limit)
    end)
    dev:trim()
    dev:collect()
    dev:set_limit(dev:memory().used + (2 << 20))
    assert.same({ { 1 << 21 } }, model(x):totable())
  end)

  it("refuses a count past the limit at once", function()
    assert.raises("invalid", "more than 25000 iterations", loop(ADDING), 1 << 60, { 1, 2 })
  end)

  it("takes one branch, in which a sequence may be", function()
    local reversed = { outputs = { "joined" } }
    reversed.nodes = {
      { "SplitToSequence", "x", "parts" },
      { "SequenceAt", "parts zero", "first" },
      { "SequenceErase", "parts zero", "rest" },
      { "SequenceInsert", "rest first", "turned" },
      { "ConcatFromSequence", "turned", "joined", axis = 0 },
    }
    local model <close> = load {
      inputs = { { "turns", "bool", {} }, { "x", "float32", { 3 } } },
      outputs = { "y" },
      weights = { zero = { "int64", {}, { 0 } } },
      nodes = {
        { "If", "turns", "y", then_branch = { graph = reversed }, else_branch = { graph = { outputs = { "x" } } } },
      },
    }
    assert.same({ 2, 3, 1 }, model(true, { 1, 2, 3 }):totable())
    assert.same({ 1, 2, 3 }, model(dev:array { false }, { 1, 2, 3 }):totable())
    assert.same({ 2, 3, 1 }, model(dev:array { true }, { 1, 2, 3 }):totable())
  end)
end)

describe("a model in float16", function()
  local SIDE = 16

  local function matrix(value)
    return { "float32", { SIDE, SIDE }, string.pack("f", value):rep(SIDE * SIDE) }
  end

  -- The root of the mean square of x * w * w, where x is all of one value.
  local function spread(weight, value)
    local model <close> = load({
      inputs = { { "x", "float32", { 1, SIDE } } },
      outputs = { { "y", "float32", { 1, 1 } } },
      weights = { w = matrix(weight) },
      nodes = {
        { "MatMul", "x w", "a" },
        { "MatMul", "a w", "b" },
        { "Mul", "b b", "squares" },
        { "ReduceMean", "squares", "mean" },
        { "Sqrt", "mean", "y" },
      },
    }, { dtype = "float16" })
    local x = dev:buffer("float32", { 1, SIDE }):fill(value)
    local host, exact = { data = x:read(), dtype = x.dtype, shape = x.shape }, { value * (SIDE * weight) ^ 2 }
    assert.close_to(exact, { (string.unpack("f", model(host).data)) }, 2e-3)
    local nested = cl.compile(function(own)
      return model(own)
    end)
    assert.close_to(exact, { (string.unpack("f", nested(host).data)) }, 2e-3)
    assert.close_to(exact, nested(x), 2e-3)
    local y = model(x)
    assert.equal("float32", y.dtype)
    return y:totable()[1][1] / exact[1]
  end

  it("multiplies in halves, and squares and sums in float32", function()
    local ratio = spread(1.0004, 4)
    assert.is_true(ratio < 0.9995 and ratio > 0.998, ratio)
  end)

  it("sees an overflow that a bounded function would hide #long", function()
    local model <close> = load({
      inputs = { { "x", "float32", { 1, SIDE } } },
      outputs = { "y" },
      weights = { w = matrix(64), scale = { "float32", {}, { 2 ^ -17 } } },
      nodes = { { "MatMul", "x w", "a" }, { "Mul", "a scale", "b" }, { "Sigmoid", "b", "y" } },
    }, { dtype = "float16" })
    assert.near(1 / (1 + math.exp(-1)), model(dev:buffer("float32", { 1, SIDE }):fill(128))[{ 1, 1 }], 1e-3)
  end)

  it("sees an infinity that has passed through a product, and that a clip would hide #long", function()
    local model <close> = load({
      inputs = { { "x", "float32", { 1, SIDE } } },
      outputs = { "y" },
      weights = {
        w = matrix(64),
        faint = matrix(2 ^ -9),
        low = { "float32", {}, { 0 } },
        high = { "float32", {}, { 6000 } },
      },
      nodes = { { "MatMul", "x w", "a" }, { "MatMul", "a faint", "b" }, { "Clip", "b low high", "y" } },
    }, { dtype = "float16" })
    for _ = 1, 3 do
      assert.equal(4096, model(dev:buffer("float32", { 1, SIDE }):fill(128))[{ 1, 1 }])
    end
  end)

  it("stores halves between its products, with one launch for each, and floats after the last #long", function()
    local model <close> = load({
      inputs = { { "x", "float32", { SIDE, SIDE } } },
      outputs = { "y" },
      weights = { w = matrix(1), bias = { "float32", { SIDE }, ("\0"):rep(4 * SIDE) }, two = { "float32", {}, { 2 } } },
      nodes = {
        { "MatMul", "x w", "a" },
        { "Add", "a bias", "b" },
        { "Mul", "b two", "c" },
        { "Tanh", "c", "d" },
        { "MatMul", "d w", "e" },
        { "Add", "e d", "f" },
        { "Mul", "f two", "y" },
      },
    }, { dtype = "float16" })
    local nodes, stored = fused_nodes(model, dev:buffer("float32", { SIDE, SIDE })), {}
    for i, node in ipairs(nodes) do
      stored[i] = node.outputs[1].dtype
    end
    assert.same({ "float16", "float16", "float32" }, { table.unpack(stored, 1, 3) })
    assert.same({ "matmul", "matmul" }, { nodes[2].name, nodes[3].name })
  end)

  it("sees an overflow in the last run of its last output #long", function()
    local model <close> = load({
      inputs = { { "x", "float32", { 300, SIDE } } },
      outputs = { "y", "z" },
      weights = { w = matrix(64) },
      nodes = { { "Relu", "x", "y" }, { "MatMul", "x w", "z" } },
    }, { dtype = "float16" })
    local x = dev:buffer("float32", { 300, SIDE })
    x[300]:fill(128)
    assert.equal(1 << 17, select(2, model(x))[{ 300, SIDE }])
  end)

  it("keeps in float32 a weight that halves cannot hold, and a product that overflows #long", function()
    for _, case in ipairs { { 1e5, 1e-6 }, { 1e-7, 1e9 }, { 2, 1000 }, { 1 / 64, 1e6 } } do
      assert.near(1, spread(table.unpack(case)), 2e-3)
    end
  end)
end)
