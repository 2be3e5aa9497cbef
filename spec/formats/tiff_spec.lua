local child = require "spec.support.child"
local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local shell = require "spec.support.shell"
local tiff_of = require "spec.formats.tiff_writer"

local dev = cl.device()

local PRELUDE = [[
import numpy, os, subprocess, sys, tifffile
from PIL import Image
os.chdir(sys.argv[1])
random = numpy.random.default_rng(1)
def noise(dtype, channels):
    shape = 37, 45, channels
    return random.integers(0, numpy.iinfo(dtype).max + 1, shape, dtype) if dtype[0] == "u" \
        else random.normal(0, 3, shape).astype(dtype)
def expect(name, pixels):
    numpy.save(name + ".npy", numpy.ascontiguousarray(numpy.atleast_3d(pixels).transpose(2, 0, 1)))
    print(name)
def write(name, pixels, extras=None, photometric=None, **options):
    channels = pixels.shape[2]
    tifffile.imwrite(name, pixels.squeeze(), photometric=photometric or ("rgb" if channels > 2 else "minisblack"),
                     extrasamples=extras or ([2] if channels % 2 == 0 and not photometric else None), **options)
]]

-- The script writes files, and for each what it must load as.
local function compare(count, script, options)
  local python, folder <close> = shell.python "PIL, numpy, tifffile", shell.folder()
  local names = python(PRELUDE .. script, folder.path)
  assert.equal(count, select(2, names:gsub("\n", "")), names)
  for name in names:gmatch "%S+" do
    local expected, actual = cl.load(folder / (name .. ".npy")), cl.load(folder / name, options)
    assert.equal(expected:describe(), actual:describe(), name)
    assert.is_true(expected:read() == actual:read(), name)
  end
end

describe("a TIFF, beside other programs,", function()
  it("loads exactly, with any depth, channels, blocks, byte order and compression", function()
    shell.program "tiffcp"
    compare(
      16 * 7,
      [[
for dtype in "uint8", "uint16", "float16", "float32":
    for channels in 1, 2, 3, 4:
        pixels, name = noise(dtype, channels), f"{dtype}-{channels}"
        write(name + ".TIFF", pixels, byteorder=">")
        expect(name + ".TIFF", pixels)
        predictor = ":2" if dtype[0] == "u" else ":3"
        for i, options in enumerate(("-c lzw -B -r 5", f"-c zip{predictor} -L -t -w 16 -l 32",
                                     "-c packbits -8 -f lsb2msb", f"-c lzw{predictor} -L -8")):
            subprocess.run(["tiffcp", *options.split(), name + ".TIFF", f"{name}-{i}.tif"], check=True)
            expect(f"{name}-{i}.tif", pixels)
        for i, blocks in enumerate(({"rowsperstrip": 7}, {"tile": (16, 16), "bigtiff": True, "byteorder": ">"})):
            tifffile.imwrite(f"{name}-planes{i}.tif", pixels.transpose(2, 0, 1).squeeze(), compression="zlib",
                             planarconfig="separate" if channels > 1 else None, extrasamples=[2] * (1 - channels % 2),
                             photometric="rgb" if channels > 2 else "minisblack", **blocks)
            expect(f"{name}-planes{i}.tif", pixels)]]
    )
  end)

  it("of any kind that Pillow writes loads as Pillow decodes it", function()
    shell.program "tiffcp"
    compare(
      13,
      [[
rgba = Image.fromarray(noise("uint8", 4))
rgb = rgba.convert("RGB")
for i, (image, mode, options) in enumerate((
    (rgb.convert("1"), "L", {}), (rgb.convert("1"), "L", {"compression": "group4"}), (rgb.quantize(9), "RGB", {}),
    (rgba.convert("LA"), "LA", {"compression": "tiff_lzw"}), (rgb.convert("RGBX"), "RGB", {}),
    (rgb.convert("CMYK"), "RGB", {}), (rgb, "RGB", {"compression": "jpeg"}),
    (rgb.quantize(9).convert("PA"), "RGBA", {}),
    (rgb.convert("YCbCr"), "RGB", {"compression": "tiff_lzw"}), (rgb.convert("F"), "F", {}), (rgb, "RGB", {}),
)):
    image.save(f"{i}.tif", **options)
    expect(f"{i}.tif", Image.open(f"{i}.tif").convert(mode))
for name, options in ("strips.tif", "-r 16"), ("tiles.tif", "-t -w 32 -l 16"):  # in YCbCr, subsampled
    subprocess.run(["tiffcp", "-c", "jpeg", *options.split(), "10.tif", name], check=True)
    expect(name, Image.open(name))]]
    )
  end)

  it("gives plain colours for associated alpha, white at 0, and channels that are no alpha", function()
    compare(
      5,
      [[
for dtype in "uint16", "float32":
    pixels = noise(dtype, 4)
    pixels[0, 0] = 0
    write(dtype + ".tif", pixels, extras=[1])
    colours, alpha = pixels[..., :3].astype(float), pixels[..., 3:].astype(float)
    plain = colours / alpha if dtype == "float32" else numpy.minimum(numpy.floor(colours * 65535 / alpha + 0.5), 65535)
    expect(dtype + ".tif", numpy.dstack([numpy.where(alpha > 0, plain, colours), alpha]).astype(dtype))
grey, six = noise("uint16", 1), noise("uint8", 6)
write("white.tif", grey, photometric="miniswhite")
expect("white.tif", 65535 - grey)
write("six.tif", six, extras=[0, 2, 0])
expect("six.tif", six[..., [0, 1, 2, 4] ])
write("large.tif", large := numpy.tile(grey, (100, 60, 1)), compression="zlib", rowsperstrip=3700)  # read by rows
expect("large.tif", large)]]
    )
  end)

  it("is turned as its tag says, if it is asked to be", function()
    compare(
      8,
      [[
pixels = noise("float32", 3)
turns = (pixels, pixels[:, ::-1], pixels[::-1, ::-1], pixels[::-1], pixels.swapaxes(0, 1), numpy.rot90(pixels, -1),
         pixels[::-1, ::-1].swapaxes(0, 1), numpy.rot90(pixels))
for orientation, turned in enumerate(turns, 1):
    write(f"{orientation}.tif", pixels, extratags=[(274, "H", 1, orientation)])
    expect(f"{orientation}.tif", turned)]],
      { orient = true }
    )
  end)

  it("is saved exactly, for other programs too", function()
    local python, folder <close> = shell.python "PIL, numpy, tifffile", shell.folder()
    for i, dtype in ipairs { "uint8", "uint16", "float16", "float32" } do
      for channels = 1, 4 do
        local x, path = dev:empty(dtype, { channels, 300, 70 * i }), folder / (dtype .. channels .. ".tif")
        cl.save(path, x:write(numbers.generator(i).bytes(997):rep(x.bytes // 997 + 1):sub(1, x.bytes)))
        cl.save(path .. ".npy", x)
        assert.is_true(x:read() == cl.load(path):read())
      end
    end
    local script = [[
names = [name for name in os.listdir() if name.endswith(".tif")]
print(sum(numpy.atleast_3d(tifffile.imread(name)).transpose(2, 0, 1).tobytes() == numpy.load(name + ".npy").tobytes()
          for name in names), *(Image.open(f"uint8{channels}.tif").mode for channels in (1, 2, 3, 4)))]]
    assert.equal("16 L LA RGB RGBA\n", python(PRELUDE .. script, folder.path))
    assert.raises("invalid", { "int32[2, 2]", "float32" }, cl.save, folder / "y.tif", dev:buffer("int32", { 2, 2 }))
  end)
end)

describe("a TIFF", function()
  local folder
  before_each(function()
    folder = shell.folder()
  end)

  after_each(function()
    local _ <close> = folder
  end)

  local function load(options, ...)
    return cl.load(shell.write(folder / "x.tif", tiff_of(...)), options)
  end

  it("of few bits fills the range of its dtype", function()
    assert.same({ 17, 255, 0, 136 }, numbers.flat(load({}, { bits = 4, height = 2, pixels = "\x1F\x08" })))
    assert.same({ 65535, 16 }, numbers.flat(load({}, { bits = 12, pixels = "\xFF\xF0\x01" })))
    assert.same({ 0, 255 }, numbers.flat(load({}, { bits = 1, photometric = 0, pixels = "\x80" })))
  end)

  it("takes a fourth sample that is not declared for alpha, and a palette of bytes as that", function()
    assert.same({ 4, 1, 2 }, load({}, { photometric = 2, samples = 4, pixels = "rgbargba" }).shape)
    local indexed = { photometric = 3, bits = 1, palette = { 1, 2, 3, 4, 5, 255 }, pixels = "\x40" }
    assert.same({ 1, 2, 3, 4, 5, 255 }, numbers.flat(load({}, indexed)))
  end)

  it("gives its first page or the one that is asked for, and counts no preview as one", function()
    local pages = { { kind = 1, pixels = "\0\0" }, { pixels = "\1\2" }, { kind = 1 }, { pixels = "\3\4" } }
    assert.same({ 1, 2 }, numbers.flat(load({}, table.unpack(pages))))
    assert.same({ 3, 4 }, numbers.flat(load({ page = 2 }, table.unpack(pages))))
    assert.raises("io", "page is 3, but its last is 2", load, { page = 3 }, table.unpack(pages))
    assert.raises("io", "only a preview", load, {}, pages[1])
    assert.raises("invalid", "page needs a picture", cl.load, "x.npy", { page = 1 })
  end)

  it("that cannot be given rightly is refused by name", function()
    for cause, page in pairs {
      ["colours are Lab"] = { photometric = 8, samples = 3 },
      ["raw data"] = { photometric = 32803 },
      ["16-bit signed integers"] = { bits = 16, format = 2 },
      ["32-bit integers"] = { bits = 32 },
      ["64-bit floats"] = { bits = 64, format = 3 },
      ["5 bands"] = { samples = 5 },
      ["too few samples"] = { photometric = 2 },
      ["compression is unknown (34712)"] = { compression = 34712 },
      ["JBIG"] = { compression = 34661, bits = 1 },
    } do
      assert.raises("io", { "x.tif", cause }, load, {}, page)
    end
  end)

  it("whose header claims more than the file or the limit holds is an error", function()
    assert.raises("io", "2 x 1 pixels, which is past the limit max_bytes = 1", load, { max_bytes = 1 }, {})
    assert.raises("io", "60000 x 60000 pixels, which is past", load, {}, { width = 60000, height = 60000 })
    assert.raises("io", "truncated", load, {}, { width = 9000, height = 9000, compression = 5 })
    assert.raises("io", "strip 2 of 9000", load, {}, { height = 9000, strip_rows = 1, compression = 7 })
    assert.raises("io", "tiles are far larger", load, {}, { tile = 1 << 20, compression = 8 })
  end)

  it("that is cut or damaged is an error, and libtiff prints nothing", function()
    child.run({ data = folder / "x.tif" }, function(own, _, path)
      local files = require "spec.support.shell"
      own.save(path, own.device():empty("uint8", { 3, 4, 5 }):write(("noise"):rep(12)))
      local palette = require "spec.formats.tiff_writer" { photometric = 3, palette = { ("x"):rep(768):byte(1, -1) } }
      for _, whole in ipairs { files.read(path), palette } do
        for length = 0, #whole - 1 do
          assert.raises("io", path, own.load, files.write(path, whole:sub(1, length)))
        end
        assert.raises("io", "truncated", own.load, files.write(path, whole:sub(1, -30)))
      end
      for _, compression in ipairs { 4, 5, 7, 8, 32773 } do
        local page = { compression = compression, bits = compression == 4 and 1 or 8, height = 9, pixels = "\2\0\0" }
        assert.raises("io", path, own.load, files.write(path, require "spec.formats.tiff_writer"(page)))
      end
    end)
  end)

  it("that the disk has no room for leaves the old file #posix", function()
    shell.write(folder / "x.tif", "old")
    child.run({ before = "trap '' XFSZ; ulimit -f 4000;", data = folder / "x.tif" }, function(own, _, path)
      local noise = require("spec.support.numbers").generator(1).bytes(1 << 16):rep(128)
      assert.raises("io", "too large", own.save, path, own.device():empty("uint8", { 2048, 4096 }):write(noise))
    end)
    assert.same({ "old", { "x.tif" } }, { shell.read(folder / "x.tif"), shell.list(folder.path) })
  end)
end)
