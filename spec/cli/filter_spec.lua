local cl = require "lunacl"
local new_terminal = require "spec.support.terminal"
local numbers = require "spec.support.numbers"
local parse_taps = require "lunacl.cli.taps_file"
local shell = require "spec.support.shell"

local dev = cl.device()

describe("lunacl filter", function()
  it("blurs a picture's colours by their alpha, and leaves that", function()
    local folder <close> = shell.folder()
    cl.save(folder / "in.png", dev:array({ { { 255, 0 } }, { { 0, 255 } }, { { 0, 0 } }, { { 255, 0 } } }, "uint8"))
    assert.equal("", shell.run("bin/lunacl filter %s %s --gaussian 1", folder / "in.png", folder / "out.png"))
    assert.same({ 255, 255, 0, 0, 0, 0, 255, 0 }, numbers.flat(cl.load(folder / "out.png")))
    local said, code = shell.try("bin/lunacl filter %s %s --gaussian 1", folder / "in.png", folder / "out.jpg")
    assert.contains(said, "in.png has an alpha channel, which a JPEG cannot hold")
    assert.same({ 1, { "in.png", "out.png" } }, { code, shell.list(folder.path) })
  end)

  it("keeps what says which colours the samples are, if that fits the output", function()
    local python, folder <close> = shell.python "PIL.ImageCms", shell.folder()
    local PRELUDE = [[
import os, random, sys
from PIL import Image, ImageCms, PngImagePlugin
os.chdir(sys.argv[1])
def profile(space):  # too long for one marker of a JPEG
    base = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes().ljust(4000, b"\0")
    return (80000).to_bytes(4, "big") + base[4:16] + space + base[20:24] + bytes(12) + base[36:] \
        + random.Random(1).randbytes(76000)
]]
    python(PRELUDE .. [[
for name, mode, space in ("rgb.jpg", "RGB", b"RGB "), ("grey.png", "L", b"GRAY"), ("inks.jpg", "CMYK", b"CMYK"), \
        ("unfit.jpg", "L", b"RGB "):
    Image.new(mode, (3, 2)).save(name, icc_profile=profile(space))
(chunks := PngImagePlugin.PngInfo()).add(b"gAMA", (100000).to_bytes(4, "big"))
Image.new("RGB", (3, 2)).save("linear.png", pnginfo=chunks)]], folder.path)
    local runs = "rgb.jpg>1.png 1.png>1.tif 1.tif>2.jpg grey.png>3.jpg inks.jpg>4.jpg unfit.jpg>5.png linear.png>6.png"
    for input, output in runs:gmatch "(%S+)>(%S+)" do
      shell.run("bin/lunacl filter %s %s --gaussian 1", folder / input, folder / output)
    end
    local said = python(PRELUDE .. [[
kinds = {profile(b"RGB "): "RGB", profile(b"GRAY"): "GRAY", None: None}
print(*(kinds[Image.open(name).info.get("icc_profile")] for name in ("1.png", "2.jpg", "3.jpg", "4.jpg", "5.png")),
      Image.open("6.png").info.get("gamma"))]], folder.path)
    assert.equal("RGB RGB GRAY None None 1.0\n", said)
  end)

  it("keeps a TIFF's floats, or scales them for a format that has none, and says that it takes one page", function()
    local folder <close> = shell.folder()
    local page = { bits = 32, format = 3, pixels = string.pack("<ff", 0.25, 3) }
    shell.write(folder / "in.tif", require "spec.formats.tiff_writer"(page, {}))
    for name, expected in pairs { ["out.tif"] = { 0.25, 3 }, ["out.png"] = { 16384, 65535 } } do
      local said = shell.run("bin/lunacl filter %s %s --gaussian 0.01", folder / "in.tif", folder / name)
      assert.contains(said, "in.tif has several pages, and only the first is used")
      assert.same(expected, numbers.flat(cl.load(folder / name)))
    end
  end)

  it("says on a terminal that it is building kernels, once that has taken a while #posix", function()
    local folder <close> = shell.folder()
    cl.save(folder / "in.png", dev:array({ { 0, 9 } }, "uint8"))
    local hurry = "local core = require 'lunacl.core'; local now = core.now; function core.now() return 1e3 * now() end"
    local command = "env LUNACL_CACHE_DIR=off %s -e %s bin/lunacl filter %s %s --gaussian 1"
    local terminal <close> =
      new_terminal(command:format(shell.LUA, shell.quote(hurry), folder / "in.png", folder / "out.png"))
    assert.matches("^\rbuilding kernels, .*program 1, %d+:%d%d:%d%d\27%[K.*\r\27%[K$", terminal.type "")
  end)

  it("finds edges, and takes taps from a file", function()
    local folder <close> = shell.folder()
    cl.save(folder / "in.png", dev:array({ { 0, 0, 10 }, { 0, 0, 10 } }, "uint8"))
    shell.run("bin/lunacl filter %s %s --sobel", folder / "in.png", folder / "edges.png")
    assert.same({ 0, 40, 40 }, cl.load(folder / "edges.png")[1][1]:totable())
    shell.run(
      "bin/lunacl filter %s %s --taps %s",
      folder / "in.png",
      folder / "x.npy",
      shell.write(folder / "taps", "0 0 -1/4")
    )
    assert.same({ 0, -2.5, -2.5 }, cl.load(folder / "x.npy")[1][1]:totable())
  end)

  it("takes taps from a pipe, and turns a photo upright #posix", function()
    local folder <close> = shell.folder()
    cl.save(folder / "in.jpg", dev:array({ { 0, 0, 0 }, { 200, 200, 200 } }, "uint8"), { quality = 100 })
    local exif = "Exif\0\0MM\0*" .. string.pack(">I4I2 I2I2I4I2I2 I4", 8, 1, 0x0112, 3, 1, 6, 0, 0)
    shell.write(
      folder / "in.jpg",
      "\255\216\255\225" .. string.pack(">I2", #exif + 2) .. exif .. shell.read(folder / "in.jpg"):sub(3)
    )
    shell.run("echo 1/2 | bin/lunacl filter %s %s --taps /dev/stdin", folder / "in.jpg", folder / "out.png")
    assert.same({ 1, 3, 2 }, cl.load(folder / "out.png").shape)
    assert.close_to({ 100, 0, 100, 0, 100, 0 }, cl.load(folder / "out.png"), 0.02)
  end)

  it("says in one line what is wrong", function()
    assert.same(
      { "lunacl: io: cannot read no.png: No such file or directory\n", 1 },
      { shell.try "bin/lunacl filter no.png x.png --sobel" }
    )
    assert.contains(shell.try "bin/lunacl filter no.png x.png", "give one of --gaussian")
  end)

  it("shows a control character escaped #posix", function()
    assert.contains(shell.try("bin/lunacl filter %s x.png --sobel", "\27[2J.png"), "cannot read \\27[2J.png")
    assert.contains(shell.try("bin/lunacl filter a.png b.png %s", "--\27[2J"), "--\\27[2J")
  end)
end)

describe("a file of taps", function()
  it("reads the same however it was typed or saved", function()
    for _, saved in ipairs {
      "1 -0.5\n2 3",
      "\239\187\191# a comment\r\n 1, -.5\r\n\r\n2,3e0\r\n",
      "1;-0,5\n2;3\n",
      '"1"\t"-1/2"\r+2\t3',
      "1 \t-0.5\t\t# Gau\223\n2\t 3",
      "\t1 -0.5\t\n\t\n\t2 3",
      "1,\t-0.5\n2,\t3",
      "1\t−0,5\n2\t3",
    } do
      assert.same({ { 1, -0.5 }, { 2, 3 } }, parse_taps(saved, "taps"))
    end
  end)

  it("names the line at fault", function()
    assert.raises("invalid", 'taps, line 2: "x" is not a finite number', parse_taps, "1 2\n3 x", "taps")
    assert.raises("invalid", "line 3: the row has 1 taps", parse_taps, "1 2\n\n3", "taps")
    assert.raises("invalid", '"#DIV/0!" is not', parse_taps, "#DIV/0!,1\n2,3", "taps")
    assert.raises("invalid", "holds no taps", parse_taps, "# nothing\n", "taps")
  end)

  it("has no blank cell, wherever that is", function()
    for _, row in ipairs { "1,2,3,", ",1,2,3", "1,,2,3", "1,2,3, ", '1,2,3,""', ",," } do
      for _, separator in ipairs { ",", ";", "\t" } do
        local saved = ("1,2,3\n%s\n1,2,3\n"):format(row):gsub(",", separator)
        assert.raises("invalid", "line 2: a cell is blank", parse_taps, saved, "taps")
      end
    end
    for _, saved in ipairs { "1,2,3,", "1\t\n2\t", "\t1\t2\n\t3\t4" } do
      assert.raises("invalid", "line 1: a cell is blank", parse_taps, saved, "taps")
    end
    assert.raises("invalid", "line 2: a cell is blank", parse_taps, "1\n\n3\n", "taps")
    assert.same({ { 1 }, { 3 } }, parse_taps("\n1\n3\n\n", "taps"))
  end)

  it("in another encoding than UTF-8 is refused as that", function()
    for _, wide in ipairs { "\255\2541\0", "\254\255\0001", "1\0 \0002\0", "\0001\0 \0002", "\255\254\0\0001\0\0\0" } do
      assert.raises("invalid", "taps is in UTF-16 or UTF-32; save it as UTF-8", parse_taps, wide, "taps")
    end
    assert.raises("invalid", "line 1: it is not UTF-8", parse_taps, "\1501 2", "taps")
  end)
end)
