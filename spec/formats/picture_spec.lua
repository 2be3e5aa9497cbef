local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local shell = require "spec.support.shell"

local dev = cl.device()

local function noise(dtype, shape)
  local x = dev:empty(dtype, shape)
  return x:write(numbers.generator(#x).bytes(x.bytes))
end

describe("a picture", function()
  it("of any kind loads as Pillow decodes it", function()
    local python = shell.python "PIL, numpy"
    local folder <close> = shell.folder()
    local names = python(
      [[
import numpy, os, sys
from PIL import Image
os.chdir(sys.argv[1])
rgba = Image.fromarray(numpy.random.default_rng(1).integers(0, 256, (13, 21, 4), "uint8"))
rgb, deep = rgba.convert("RGB"), numpy.arange(0, 65520, 240, "uint16").reshape(13, 21)
for name, image, mode, options in (
    ("grey.png", rgb.convert("L"), "L", {}), ("bits.PNG", rgb.convert("1"), "L", {}), ("rgb.png", rgb, "RGB", {}),
    ("alpha.png", rgba, "RGBA", {}), ("la.png", rgba.convert("LA"), "LA", {}),
    ("palette.png", rgb.quantize(9), "RGB", {}),
    ("clear.png", rgb.quantize(9), "RGBA", {"transparency": 2}), ("deep.png", Image.fromarray(deep), None, {}),
    ("rgb.JPG", rgb, "RGB", {}), ("grey.jpeg", rgb.convert("L"), "L", {}), ("inks.jpg", rgb.convert("CMYK"), "RGB", {}),
    ("progressive.jpg", rgb, "RGB", {"progressive": True}), ("misnamed.jpg", rgb, "RGB", {"format": "PNG"}),
):
    image.save(name, **options)
    pixels = numpy.atleast_3d(Image.open(name).convert(mode) if mode else deep)
    numpy.save(name + ".npy", numpy.ascontiguousarray(pixels.transpose(2, 0, 1)))
    print(name)]],
      folder.path
    )
    assert.equal(13, select(2, names:gsub("\n", "")))
    for name in names:gmatch "%S+" do
      local expected, actual = cl.load(folder / (name .. ".npy")), cl.load(folder / name)
      assert.equal(expected:describe(), actual:describe())
      assert.close_to(numbers.flat(expected), actual, name:lower():find "png" and 1e-9 or 0.01)
    end
  end)

  it("that is interlaced loads too", function()
    local python = shell.python "zlib"
    local folder <close> = shell.folder()
    python(
      [[
import struct, sys, zlib
def chunk(body): return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
passes = zlib.compress(bytes([0, 1, 0, 2, 0, 3, 4]))
open(sys.argv[1], "wb").write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBBBB", 2, 2, 8, 0, 0, 0, 1))
    + chunk(b"IDAT" + passes) + chunk(b"IEND"))]],
      folder / "x.png"
    )
    assert.same({ { { 1, 2 }, { 3, 4 } } }, cl.load(folder / "x.png"):totable())
  end)

  it("is saved exactly as a PNG, and closely as a JPEG", function()
    local folder <close> = shell.folder()
    for channels = 1, 4 do
      local x = noise(channels % 2 == 0 and "uint16" or "uint8", { channels, 150, 170 })
      cl.save(folder / "x.png", x)
      assert.is_true(x:read() == cl.load(folder / "x.png"):read())
    end
    local grey = noise("uint8", { 300, 400 })
    cl.save(folder / "x.jpg", grey, { quality = 100 })
    assert.close_to(numbers.flat(grey), cl.load(folder / "x.jpg"), 0.01)
    assert.raises("invalid", { "float32[2, 2]", "astype" }, cl.save, folder / "y.png", dev:buffer("float32", { 2, 2 }))
    assert.raises("invalid", "1 or 3 channels", cl.save, folder / "y.jpg", dev:buffer("uint8", { 4, 2, 2 }))
    assert.same({ "x.jpg", "x.png" }, shell.list(folder.path))
  end)

  it("that is cut anywhere is an error", function()
    local folder <close> = shell.folder()
    for _, path in ipairs { folder / "x.png", folder / "x.jpg" } do
      cl.save(path, noise("uint8", { 3, 9, 9 }))
      local whole = shell.read(path)
      for length = 0, #whole - 1 do
        assert.raises("io", path, cl.load, shell.write(path, whole:sub(1, length)))
      end
      assert.raises("io", "truncated", cl.load, shell.write(path, whole:sub(1, -30)))
    end
  end)

  it("whose header claims more than the file or the limit holds is an error", function()
    local folder <close> = shell.folder()
    cl.save(folder / "x.png", noise("uint8", { 3, 9, 9 }))
    assert.raises(
      "io",
      "9 x 9 pixels, which is past the limit max_bytes = 242",
      cl.load,
      folder / "x.png",
      { max_bytes = 242 }
    )
    cl.save(folder / "x.jpg", noise("uint8", { 9, 9 }))
    local whole = shell.read(folder / "x.jpg")
    for side, part in pairs { [65000] = "max_bytes", [9000] = "truncated" } do
      local claim = whole:gsub("\255\192\0\11\8....", "\255\192\0\11\8" .. string.pack(">I2I2", side, side))
      assert.raises("io", { side .. " x " .. side, part }, cl.load, shell.write(folder / "x.jpg", claim))
    end
  end)
end)
