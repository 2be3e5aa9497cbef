-- examples/darktable/onnx_export.lua, in darktable itself.
local cl = require "lunacl"
local flat = require("spec.support.numbers").flat
local models = require "spec.cli.picture_models"
local shell = require "spec.support.shell"

local dev = cl.device()

-- A shell would run part of this name, and a pattern would stumble over it.
local ODD = "it's <a> & `touch b` 100%"

describe("darktable", function()
  local folder
  before_each(function()
    shell.program "darktable-cli"
    folder = shell.folder()
    shell.run("mkdir -p %s %s", folder / "out", folder / "own/lua")
    shell.run("cp examples/darktable/onnx_export.lua %s", folder / "own/lua")
    cl.save(folder / "photo.png", (dev:arange(0, 3 * 21 * 30) % 251):astype("uint8"):reshape(3, 21, 30))
  end)

  after_each(function()
    local _ <close> = folder
  end)

  -- darktable's own arguments. It sees nothing of the user's.
  local function core(model, ...)
    local words = { "--configdir", folder / "own", "--cachedir", folder / "own", "--disable-opencl" }
    for _, setting in ipairs { "write_sidecar_files=never", "lua/onnx_export/model=" .. model, ... } do
      table.move({ "--conf", setting }, 1, 2, #words + 1, words)
    end
    for i, word in ipairs(words) do
      words[i] = shell.quote(word):gsub("%%", "%%%%")
    end
    return table.concat(words, " ")
  end

  local function export(name, model, ...)
    local command = "timeout 300 darktable-cli %s %s --core --luacmd 'require \"onnx_export\"' " .. core(model, ...)
    return shell.run(command, folder / "photo.png", folder / ("out/" .. name))
  end

  local function load(name)
    return cl.load(folder / ("out/" .. name))
  end

  it("gets the model's picture beside its export, with the same depth and profile", function()
    local model = models.negative(folder / "negative.onnx")
    for bits, dtype in pairs { [8] = "uint8", [16] = "uint16", [32] = "float32" } do
      export(bits .. ".tif", model, "plugins/imageio/format/tiff/bpp=" .. bits)
      local plain, result = load(bits .. ".tif"), load(bits .. "_negative.tif")
      local white = bits == 32 and 1 or (1 << bits) - 1
      assert.same({ dtype, dtype, { 3, 21, 30 } }, { plain.dtype, result.dtype, result.shape })
      assert.close_to(flat(cl.load(folder / "photo.png") / 255), plain / white, 0.01)
      assert.close_to(flat(white - plain:astype "float32"), result, 1e-6)
      local file <close> = require("lunacl.support.files").open(folder / ("out/" .. bits .. ".tif"))
      local _, colours = require("lunacl.formats.picture").decode(file, {})
      assert.contains(shell.read(folder / ("out/" .. bits .. "_negative.tif")), assert(colours.profile))
    end
  end)

  it("takes names as text, and replaces no file", function()
    local earlier = shell.write(folder / ("out/a_" .. ODD .. ".png"), "an earlier result")
    assert.contains(export("a.png", models.doubling(folder / (ODD .. ".onnx"))), "lunacl wrote", ODD .. "_2.png")
    assert.same({ "a.png", "a_" .. ODD .. ".png", "a_" .. ODD .. "_2.png" }, shell.list(folder / "out"))
    assert.equal("an earlier result", shell.read(earlier))
    local result = load("a_" .. ODD .. "_2.png")
    assert.same({ 3, 42, 60 }, result.shape)
    assert.same(flat(load "a.png"), flat(result[{ {}, { 2, -1, 2 }, { 1, -1, 2 } }]))
  end)

  it("keeps its export after a failure, and is told the cause", function()
    local said = export("a.jpg", models.means(folder / "means.onnx"))
    assert.contains(said, "a.jpg was exported, but not sent through the model", "float32[1, 3, 1, 1], which is none")
    assert.contains(export("b.jpg", shell.write(folder / "cut.onnx", "\8")), "b.jpg was exported", "cut.onnx")
    assert.contains(export("c.webp", folder / "means.onnx"), "export it as JPEG, PNG or TIFF")
    assert.is_nil(export("d.jpg", folder / "cut.onnx", "lua/onnx_export/paused=TRUE"):find "lunacl")
    assert.same({ "a.jpg", "b.jpg", "c.webp", "d.jpg" }, shell.list(folder / "out"))
    assert.same({ { 3, 21, 30 }, { 3, 21, 30 } }, { load("a.jpg").shape, load("b.jpg").shape })
  end)

  it("runs the script from its luarc, for an export from its window", function()
    shell.program "xvfb-run"
    local luarc = [[
      require "onnx_export"
      local darktable = require "darktable"
      darktable.register_event("quit", "intermediate-export-image", function()
        io.stdout:flush()
        os.exit(0)
      end)
      darktable.control.dispatch(function()
        darktable.gui.selection { darktable.database.import(%q) }
        while true do -- the button may not know of the selection yet
          darktable.gui.action("lib/export/export", 0, "", "", 1)
          darktable.control.sleep(5000)
        end
      end)]]
    shell.write(folder / "own/luarc", luarc:format(folder / "photo.png"))
    local arguments = core(
      models.negative(folder / "negative.onnx"),
      "lua/_scripts_install/dont_show=TRUE",
      "plugins/lighttable/export/format_name=png",
      "plugins/imageio/storage/disk/file_directory=" .. folder / "out/a"
    )
    assert.contains(shell.run("xvfb-run -a timeout -s KILL 300 darktable -d lua " .. arguments), "lunacl wrote")
    assert.same(flat(255 - load "a.png"), flat(load "a_negative.png"))
  end)
end)
