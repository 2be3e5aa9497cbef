-- What `lunacl run` does with pictures, through the function that it calls.
local cl = require "lunacl"
local files = require "lunacl.support.files"
local flat = require("spec.support.numbers").flat
local models = require "spec.cli.picture_models"
local onnx = require "lunacl.onnx"
local picture = require "lunacl.formats.picture"
local pictures = require "lunacl.onnx.pictures"
local shell = require "spec.support.shell"
local tiff_of = require "spec.formats.tiff_writer"

local dev = cl.device()

local RGB = { { { 0, 51 } }, { { 102, 153 } }, { { 204, 255 } } }
local NEGATIVE = { 255, 204, 153, 102, 51, 0 }
local PROFILE = string.pack(">I4c12c20c92", 128, "", "GRAY", "acsp") -- a header alone

describe("a picture that goes through a model", function()
  local folder, model
  before_each(function()
    folder = shell.folder()
    model = folder / "model.onnx"
  end)

  after_each(function()
    local _ <close> = folder
  end)

  local function run(input, output, options)
    local loaded <close> = onnx.load(model)
    local remarks = pictures.run(loaded, folder / input, folder / output, options)
    return cl.load(folder / output), remarks
  end

  local function given(name, samples, dtype)
    cl.save(folder / name, dev:array(samples, dtype or "uint8"))
    return name
  end

  local function with_profile()
    local file <close> = files.replace(folder / "in.tif")
    picture.save(file, dev:array({ { 100, 200 } }, "uint8"), "tiff", 90, { profile = PROFILE })
    file:commit()
    return "in.tif"
  end

  it("gives the same whether that takes NCHW, NHWC or CHW, and floats, halves or bytes #long", function()
    given("in.png", RGB)
    for _, kind in ipairs {
      { { "n", "c", "h", "w" } },
      { { "n", "h", "w", 3 }, "uint8" },
      { { 3, "h", "w" }, "float16" },
      { { 1, 1, "h", "w" } },
    } do
      models.negative(model, table.unpack(kind))
      local result = run("in.png", "out.png")
      assert.same({ "uint8", { 3, 1, 2 }, NEGATIVE }, { result.dtype, result.shape, flat(result) })
    end
  end)

  it("keeps its depth where the format has it, and floats are not clipped", function()
    models.negative(model, { 1, 1, "h", "w" })
    assert.same({ 65534, 65278 }, flat((run(given("in.png", { { 1, 257 } }, "uint16"), "out.tif"))))
    given("in.tif", { { -2, 0.25 } }, "float32")
    assert.same({ 3, 0.75 }, flat((run("in.tif", "out.tif"))))
    assert.same({ 65535, 49151 }, flat((run("in.tif", "out.png"))))
  end)

  it("is padded to a size that the model takes, and the result is cropped, with its alpha resized", function()
    models.doubling(model)
    local result = run(given("in.png", { RGB[1], RGB[2], RGB[3], { { 0, 200 } } }), "out.png")
    assert.same({ 4, 2, 4 }, result.shape)
    assert.same({ { 102, 102, 153, 153 }, { 102, 102, 153, 153 } }, result[2]:totable())
    assert.same({ { 0, 50, 150, 200 }, { 0, 50, 150, 200 } }, result[4]:totable())
    assert.raises("invalid", "in.png has an alpha channel, which a JPEG cannot hold", run, "in.png", "out.jpg")
    assert.same({ 1, 3, 2, 4 }, run("in.png", "out.npy").shape)
  end)

  it("is padded for a model of one size, and refused if it is larger", function()
    models.negative(model, { 1, 3, 5, 7 })
    assert.same(NEGATIVE, flat((run(given("in.png", RGB), "out.png"))))
    cl.save(folder / "in.png", dev:buffer("uint8", { 3, 5, 8 }))
    assert.raises("invalid", "has 8 x 5 pixels, but the model takes at most 7 x 5", run, "in.png", "out.png")
  end)

  it("keeps a size that the model would round #long", function()
    models.coarse(model)
    local result = run(given("in.png", { { 10, 30, 70 }, { 10, 30, 70 } }), "out.png")
    assert.same({ { { 20, 20, 50 }, { 20, 20, 50 } } }, result:totable())
  end)

  it("is turned upright", function()
    models.negative(model, { 1, 1, "h", "w" })
    shell.write(folder / "in.tif", tiff_of({ orientation = 8, pixels = "\1\2" }, {}))
    local result, remarks = run("in.tif", "in.tif")
    assert.same({ { { 253 }, { 254 } } }, result:totable())
    assert.contains(remarks[1], "several pages")
  end)

  it("that is grey stays so, with its profile, unless the model colours it #long", function()
    models.tinting(model, 3, { 0.49, 0.5, 0.51 })
    local result, remarks = run(with_profile(), "out.tif")
    assert.same({ { 50, 100 }, {} }, { flat(result), remarks })
    assert.contains(shell.read(folder / "out.tif"), PROFILE)
    models.tinting(model, 3, { 1, 0.5, 0 })
    result, remarks = run("in.tif", "out.tif")
    assert.same({ 100, 200, 50, 100, 0, 0 }, flat(result))
    assert.contains(remarks[1], "the ICC profile of", "is for grey")
  end)

  it("gives its luma to a model that colours grey #long", function()
    models.tinting(model, 1, { 1, 1, 0 })
    assert.same({ 83, 134, 83, 134, 0, 0 }, flat((run(given("in.png", RGB), "out.png"))))
  end)

  it("may give arrays, and gives a picture only if an output is one", function()
    models.means(model)
    assert.close_to({ 0.1, 0.5, 0.9 }, run(given("in.png", RGB), "out.npy"), 1e-6)
    assert.raises("invalid", "gives float32[1, 3, 1, 1], which is none; write a .npy", run, "in.png", "out.png")
    models.means(model, { "y", "same" })
    assert.same(RGB, run("in.png", "out.png"):totable())
    for _, name in ipairs { "out.npz", "out.safetensors" } do
      local arrays = run("in.png", name)
      assert.close_to({ 0.1, 0.5, 0.9 }, arrays.y, 1e-6)
      assert.close_to({ 0, 0.2, 0.4, 0.6, 0.8, 1 }, arrays.same, 1e-6)
    end
    assert.raises("invalid", 'the model gives 2 ("y", "same"); write a .npz', run, "in.png", "other.npy")
  end)

  it("is refused before the work if its format could not hold the result", function()
    local options = { progress = error }
    models.doubling(model)
    cl.save(folder / "in.png", dev:buffer("uint8", { 3, 1, 32751 }))
    assert.raises("invalid", "65502 x 2 pixels, but a JPEG has at most 65500", run, "in.png", "out.jpg", options)
    assert.raises("io", "too damaged for a PNG", run, with_profile(), "out.png", options)
  end)

  it("is refused by a model of something else", function()
    given("in.png", RGB)
    for shown, shape in pairs { ["[1, 4, h, w]"] = { 1, 4, "h", "w" }, ["[n, 80]"] = { "n", 80 } } do
      models.negative(model, shape)
      assert.raises("invalid", "3 channels, but the model takes float32" .. shown, run, "in.png", "out.png")
    end
    assert.raises("invalid", "model must be a path, or what onnx.load", pictures.run, {}, "in.png", "out.png")
  end)

  it("need not fit on the device, nor need its result #long", function()
    local bytes = require("spec.support.numbers").generator(1).bytes(4 * 601 * 803)
    cl.save(folder / "in.png", dev:empty("uint8", { 4, 601, 803 }):write(bytes))
    models.doubling(model)
    local whole, most = run("in.png", "whole.tif"):read(), 0
    finally(function()
      dev:set_limit()
    end)
    require "spec.support.leave_room"(dev, 1 << 20)
    pictures.run(onnx.load(model), folder / "in.png", folder / "tiled.tif", {
      progress = function(_, total)
        most = math.max(most, total)
      end,
    })
    dev:set_limit()
    assert.is_true(most > 8 and whole == cl.load(folder / "tiled.tif"):read())
  end)
end)
