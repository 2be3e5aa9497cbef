local cl = require "lunacl"
local flat = require("spec.support.numbers").flat
local models = require "spec.cli.picture_models"
local new_terminal = require "spec.support.terminal"
local shell = require "spec.support.shell"
local writer = require "spec.support.onnx_writer"

local dev = cl.device()

describe("lunacl run", function()
  local folder
  before_each(function()
    folder = shell.folder()
    cl.save(folder / "in.png", dev:array({ { { 0, 51 } }, { { 102, 153 } }, { { 204, 255 } } }, "uint8"))
    models.negative(folder / "model.onnx")
  end)

  after_each(function()
    local _ <close> = folder
  end)

  local function try(input, output, flags)
    local command = "bin/lunacl run %s %s %s " .. (flags or "")
    return shell.try(command, folder / "model.onnx", folder / input, folder / output)
  end

  local function run(input, output, flags)
    local said, code = try(input, output, flags)
    assert.equal(0, code, said)
    return cl.load(folder / output), said
  end

  it("sends a picture through a model, and shows its progress", function()
    local result, said = run("in.png", "out.tif")
    assert.same({ 255, 204, 153, 102, 51, 0 }, flat(result))
    assert.contains(said, "running: 1 of 1 tiles, 100.0%")
  end)

  it("takes a .npy file in any order of its axes, and makes a picture of it if asked", function()
    cl.save(folder / "in.npy", dev:array { { { { 0, 0.2 } }, { { 0.4, 0.6 } }, { { 0.8, 2 } } } })
    assert.close_to({ 1, 0.8, 0.6, 0.4, 0.2, -1 }, run("in.npy", "out.npy"), 1e-6)
    shell.write(folder / "in.npy", (shell.read(folder / "in.npy"):gsub("False", "True ")))
    assert.same({ 255, 102, 204, 51, 153, 0 }, flat((run("in.npy", "out.png"))))
  end)

  it("takes and gives arrays by name", function()
    local inputs = { { "a", "float32", { "n" } }, { "b/c", "float32", { "n" } } }
    local nodes = { { "Sub", "a b/c", "less" }, { "Add", "a b/c", "more" } }
    writer.save(folder / "model.onnx", { inputs = inputs, outputs = { "less", "more" }, nodes = nodes })
    cl.save(folder / "in.npz", { a = dev:array { 5, 7 }, ["b/c"] = dev:array { 1, 2 }, other = dev:array { 0 } })
    local arrays = run("in.npz", "out.safetensors")
    assert.same({ { 4, 5 }, { 6, 9 } }, { flat(arrays.less), flat(arrays.more) })
    assert.contains(try("out.safetensors", "out.npz"), 'lacks the input "a"; it has "less", "more"')
    assert.contains(try("in.png", "out.npz"), 'the model takes 2 inputs ("a", "b/c"); give a .npz file')
  end)

  it("runs again in float32 if float16 overflows #long", function()
    models.overflowing(folder / "model.onnx")
    assert.same({ 0, 51, 102, 153, 204, 255 }, flat((run("in.png", "out.png", "--dtype float16"))))
    for _, samples in ipairs { { 0.5, 1 }, { 1 / 32, 1 / 64 } } do
      cl.save(folder / "x.npy", dev:array { { { samples } } })
      assert.same(samples, flat((run("x.npy", "x.npy", "--dtype float16"))))
    end
    assert.same({ "in.png", "model.onnx", "out.png", "x.npy" }, shell.list(folder.path))
  end)

  it("checks its files before it reads the model, and leaves none after an error", function()
    shell.write(folder / "cut.png", shell.read(folder / "in.png"):sub(1, 50))
    assert.contains(try("cut.png", "out.png"), "lunacl: io: cannot load", "truncated")
    shell.write(folder / "model.onnx", "damaged")
    for output, cause in pairs { ["no/out.png"] = "cannot write", ["out.gif"] = "must end in" } do
      local said, code = try("in.png", output)
      assert.contains(said, cause, output)
      assert.equal(1, code)
    end
    assert.contains(try("in.png", "out.jpg", "--quality 0"), "--quality must be")
    assert.same({ "cut.png", "in.png", "model.onnx" }, shell.list(folder.path))
  end)

  it("shows a bar on a terminal, and leaves no file after Ctrl-C #posix #long", function()
    cl.save(folder / "in.png", dev:buffer("uint8", { 3, 4000, 6000 }))
    for _, output in ipairs { "out.png", "out.npy" } do
      local command = "env LUNACL_MEMORY_LIMIT=1M bin/lunacl run %s %s %s"
      local terminal <close> = new_terminal(command:format(folder / "model.onnx", folder / "in.png", folder / output))
      terminal.type("", "running %[#*%-+%]")
      assert.contains(terminal.type "\3", "lunacl: interrupted")
      assert.same({ "in.png", "model.onnx" }, shell.list(folder.path))
    end
  end)
end)
