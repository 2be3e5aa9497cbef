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

  it("that is cut anywhere before its pixels' end is an error, but a PNG needs no IEND", function()
    local folder <close> = shell.folder()
    for path, spare in pairs { [folder / "x.png"] = 12, [folder / "x.jpg"] = 0 } do
      cl.save(path, noise("uint8", { 3, 9, 9 }))
      local whole, pixels = shell.read(path), cl.load(path):read()
      for length = 0, #whole - 1 - spare do
        assert.raises("io", path, cl.load, shell.write(path, whole:sub(1, length)))
      end
      for length = #whole - spare, #whole do
        assert.equal(pixels, cl.load(shell.write(path, whole:sub(1, length))):read())
      end
      assert.raises("io", "truncated", cl.load, shell.write(path, whole:sub(1, -30)))
    end
  end)

  it("with a damaged scan is an error, but padding is harmless", function()
    local folder <close> = shell.folder()
    local path, random, leftovers = folder / "x.jpg", numbers.generator(4), 0
    cl.save(path, noise("uint8", { 3, 64, 64 }))
    local whole, pixels = shell.read(path), cl.load(path):read()
    for _ = 1, 40 do
      local at = random.integer(700, #whole - 100)
      local loaded, err = pcall(cl.load, shell.write(path, whole:sub(1, at) .. ("\0"):rep(40) .. whole:sub(at + 1)))
      assert.is_true(loaded or cl.error_kind(err) == "io")
      leftovers = leftovers + (not loaded and err:find "extraneous bytes before marker 0xd9" and 1 or 0)
    end
    assert.is_true(leftovers > 20)
    local zeroes = whole:sub(1, -3) .. ("\0"):rep(5000) .. "\255\217"
    for _, padded in ipairs { whole:gsub("\255\219", "junk%0", 1), zeroes } do
      assert.equal(pixels, cl.load(shell.write(path, padded)):read())
    end
  end)

  it("is turned as Pillow turns it for each EXIF orientation, if it is asked to be", function()
    local python = shell.python "PIL, numpy"
    local folder <close> = shell.folder()
    python(
      [[
import numpy, os, sys
from PIL import Image, ImageOps
os.chdir(sys.argv[1])
image = Image.fromarray(numpy.random.default_rng(1).integers(0, 256, (3, 5, 3), "uint8"))
for orientation in range(1, 9):
    exif = Image.Exif()
    exif[0x0112], exif.endian = orientation, "<>"[orientation % 2]
    for name in f"{orientation}.jpg", f"{orientation}.png":
        image.save(name, exif=exif.tobytes())
        numpy.save(name + ".npy", numpy.array(ImageOps.exif_transpose(Image.open(name))).transpose(2, 0, 1).copy())]],
      folder.path
    )
    for orientation = 1, 8 do
      for _, path in ipairs { folder / (orientation .. ".jpg"), folder / (orientation .. ".png") } do
        local expected, turned = cl.load(path .. ".npy"), cl.load(path, { orient = true, dtype = "float32" })
        assert.same({ expected.shape, "float32", { 3, 3, 5 } }, { turned.shape, turned.dtype, cl.load(path).shape })
        assert.close_to(numbers.flat(expected), turned, 0.01)
      end
    end
  end)

  it("that the device has no room for is refused before it is decoded", function()
    local folder <close> = shell.folder()
    cl.save(folder / "x.png", noise("uint8", { 90, 90 }))
    shell.write(folder / "x.png", shell.read(folder / "x.png"):sub(1, 4000))
    finally(function()
      dev:set_limit()
    end)
    dev:set_limit(1000)
    assert.raises("out_of_memory", "uint8[1, 90, 90]", cl.load, folder / "x.png")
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
