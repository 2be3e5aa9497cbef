local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local onnx = require "lunacl.onnx"
local shell = require "spec.support.shell"
local writer = require "spec.support.onnx_writer"

local dev, field, varint = cl.device(), writer.field, writer.varint

local folder

local function load(model)
  return onnx.load(shell.write(folder / "a.onnx", type(model) == "string" and model or writer.encode(model)))
end

local function holding(weight)
  return { outputs = { "w" }, weights = { w = weight } }
end

local function elements(weight)
  return numbers.flat(load(holding(weight))())
end

local function refused(parts, model)
  assert.raises("io", parts, load, model)
end

local function with_folder(name, specs)
  describe(name, function()
    before_each(function()
      folder = shell.folder()
    end)
    after_each(function()
      local _ <close> = folder
    end)
    specs()
  end)
end

with_folder("a model's weights", function()
  it("load from typed fields, packed or not, and from the narrow types", function()
    assert.same({ 1.5, -2 }, elements { "float32", { 2 }, fields = field(4, 1.5) .. field(4, -2.0) })
    assert.same({ -3, 4 }, elements { "int8", { 2 }, fields = field(5, varint(-3) .. varint(4)) })
    assert.same({ -1 << 40, 7 }, elements { "int64", { 2 }, fields = field(7, -1 << 40) .. field(7, varint(7)) })
    assert.same({ 1 }, elements { "float16", {}, fields = field(5, 0x3C00) })
    assert.same({ true, false }, elements { "bool", { 2 }, "\7\0" })
    assert.same({ -1, 7, -8 }, elements { 22, { 3 }, "\x7F\x08" })
    assert.same({ 1, -448 }, elements { 17, { 2 }, "\x38\xFE" })
  end)

  it("stream in pieces, also where an integer lies across two, and stay off the host", function()
    local count = 3 << 20
    shell.write(
      folder / "a.onnx",
      writer.encode(holding { "int32", { count }, fields = field(5, varint(99999):rep(count)) })
    )
    collectgarbage()
    local before, model = collectgarbage "count", onnx.load(folder / "a.onnx")
    collectgarbage()
    assert.is_true(collectgarbage "count" - before < 512)
    assert.is_true(model():read() == string.pack("i4", 99999):rep(count))
  end)

  it("load from files in the model's folder", function()
    shell.run("mkdir %s", folder / "data")
    shell.write(folder / "data/w.bin", "skip" .. string.pack("ff", 1, 2))
    assert.same({ 1, 2 }, elements { "float32", { 2 }, external = { location = "./data/w.bin", offset = 4 } })
    refused({ '"w"', "cut short" }, holding { "float32", { 3 }, external = { location = "data/w.bin", offset = 4 } })
    refused("no count of bytes", holding { "float32", { 1 }, external = { location = "data/w.bin", offset = -4 } })
    refused("lost.bin", holding { "float32", { 1 }, external = { location = "lost.bin" } })
  end)

  it("come from no other folder", function()
    for _, location in ipairs { "../w", "a/../../w", "a\\..\\..\\w", "..", "/w", "C:w", "\\\\host\\w", "", "w\0" } do
      refused("outside the model's folder", holding { "uint8", { 1 }, external = { location = location } })
    end
  end)

  it("come through no link, but for a download cache's #posix", function()
    local other <close> = shell.folder()
    shell.write(other / "secret", "\42")
    shell.run("cd %s && ln -s %s link && ln -s %s through", folder.path, other / "secret", other.path)
    for _, location in ipairs { "through/secret", "link" } do
      refused("symbolic link", holding { "uint8", { 1 }, external = { location = location } })
    end
    shell.run("cd %s && mv a.onnx %s && ln -s %s a.onnx", folder.path, other / "blob", other / "blob")
    assert.same({ 42 }, onnx.load(folder / "a.onnx")():totable())
  end)

  it("take no memory for a shape that lies, nor after one", function()
    dev:collect()
    local before = dev:memory().used
    refused({ '"w"', "float32[100000, 100000]", "it has 4" }, holding { "float32", { 100000, 100000 }, "1234" })
    refused("negative extent", holding { "float32", { -1 }, "1234" })
    refused("2^38 elements", holding { "float32", { 1 << 62, 4 }, "" })
    refused("17 axes", holding { "uint8", numbers.range(17), "" })
    refused("it has 50 elements", holding { "int64", { 100 }, fields = field(7, varint(300):rep(50)) })
    refused("more elements", holding { "int64", { 100 }, fields = field(7, ("\1"):rep(101)) })
    refused("type string", holding { "string", { 1 } })
    local weights = { a = { "uint8", { 4096 }, ("a"):rep(4096) }, b = { "uint8", { 2 }, "b" } }
    refused('"b"', { outputs = { "a", "b" }, weights = weights })
    assert.is_true(dev:memory().used <= before)
  end)
end)

with_folder("a stranger's model", function()
  local function of_nodes(...)
    return { inputs = { { "x", "float32", { 2 } } }, outputs = { "y" }, nodes = { ... } }
  end

  it("is refused wherever it is cut, and if it is something else", function()
    local whole = writer.encode(of_nodes { "Relu", "x", "y" })
    for length = 0, #whole - 1 do
      refused("cut short", whole:sub(1, length))
    end
    refused("damaged", "<!DOCTYPE html><title>Not found</title>")
    refused("Git LFS", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 90405214\n")
  end)

  it("is refused for what is wrong with its graph, by name", function()
    refused({ "cycle", 'the Add node "y"' }, of_nodes({ "Add", "x a", "y" }, { "Relu", "y", "a" }))
    refused("lacks: Frobnicate, com.x.Op", of_nodes({ "Frobnicate", "x", "a" }, { "com.x.Op", "a", "y" }))
    refused('nothing makes the value "z"', of_nodes { "Relu", "z", "y" })
    refused('two of its values have the name "y"', of_nodes({ "Relu", "x", "y" }, { "Neg", "x", "y" }))
    refused({ "Add", "lacks its input b" }, of_nodes { "Add", "x", "y" })
    refused('does not know its attribute "mode"', of_nodes { "Relu", "x", "y", mode = 1 })
    refused("alpha must be of the type float", of_nodes { "Elu", "x", "y", alpha = "}; evil()" })
  end)

  it("is refused past the limits of nesting and size", function()
    local nested = { outputs = { "x" } }
    for _ = 1, 40 do
      nested = of_nodes { "If", "x", "y", then_branch = { graph = nested }, else_branch = { graph = {} } }
    end
    refused("nested more than", nested)
    local model = of_nodes { "own.F1", "x", "y" }
    model.domains, model.functions = { own = 1 }, { { "own.F1", "a", "b", nodes = { { "own.F1", "a", "b" } } } }
    refused("nested more than 32", model)
    for i = 1, 30 do
      local inner = i < 30 and "own.F" .. i + 1 or "Relu"
      model.functions[i] = { "own.F" .. i, "a", "b", nodes = { { inner, "a", "c" }, { inner, "c", "b" } } }
    end
    refused("more than 131072 nodes", model)
    model.functions[30].nodes = { { "Constant", "", "b", value_ints = numbers.range(50000) } }
    refused("more than 131072 nodes", model)
    refused("fields, which is the limit", field(7, field(1, ""):rep(3 << 20)))
  end)

  it("names the node that cannot run", function()
    local model = of_nodes { "Reshape", "x shape", "y" }
    model.weights = { shape = { "int64", { 1 }, { 3 } } }
    assert.raises("invalid", { 'the Reshape node "y"', "[3] does not fit" }, load(model), { 1, 2 })
    model.nodes, model.weights.shape = { { "ConstantOfShape", "shape", "y" } }, { "int64", { 1 }, { 1 << 50 } }
    assert.raises("invalid", "2^38 elements", load(model), { 1, 2 })
    model.nodes, model.weights.shape = { { "Gather", "x shape", "y" } }, { "int64", { 1 }, { 2 } }
    assert.raises("invalid", "the index 2 is out of range", load(model), { 1, 2 })
  end)
end)
