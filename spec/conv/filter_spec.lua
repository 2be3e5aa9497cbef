local BORDERS = require("lunacl.support.shapes").BORDERS
local cl = require "lunacl"
local conv = require "lunacl.conv"
local numbers = require "spec.support.numbers"
local shell = require "spec.support.shell"

local dev = cl.device()

describe("conv.filter2d", function()
  it("gives scipy.ndimage's results for every border, even taps, a flip and the helpers", function()
    local python = shell.python "scipy"
    local folder <close> = shell.folder()
    local image, taps = dev:random({ 2, 11, 19 }, { seed = 1, dtype = "uint8" }), dev:normal({ 4, 6 }, { seed = 2 })
    cl.save(folder / "image.npy", image)
    cl.save(folder / "taps.npy", taps)
    python(
      [=[
import numpy, sys
from scipy import ndimage as n
image, taps = (numpy.load(f"{sys.argv[1]}/{name}.npy").astype(float) for name in ("image", "taps"))
for mode in sys.argv[2:]:
    how = dict(mode=mode, cval=9)
    numpy.save(f"{sys.argv[1]}/{mode}.npy", [[each(plane) for plane in image] for each in (
        lambda x: n.correlate(x, taps, **how), lambda x: n.convolve(x, taps, **how),
        lambda x: n.gaussian_filter(x, 1.5, **how), lambda x: n.correlate(x, numpy.ones((2, 5)) / 10, **how),
        lambda x: n.correlate(x, [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], **how))])
]=],
      folder.path,
      table.unpack(BORDERS)
    )
    for _, border in ipairs(BORDERS) do
      local expected = cl.load(folder / (border .. ".npy"))
      for i, filter in ipairs { taps, taps:totable(), conv.gaussian(1.5), conv.box(2, 5), conv.sobel "x" } do
        assert.close_to(
          numbers.flat(expected[i]),
          conv.filter2d(image, filter, { border = border, cval = 9, convolve = i == 2 })
        )
      end
    end
  end)

  it("reflects by default, gives float32, and rounds and saturates into an integer dtype", function()
    local image = dev:array({ { 10, 200, 3 } }, "uint8")
    local y = conv.filter2d(image, { 1, 0.5 })
    assert.same({ "float32", { { 15, 110, 201.5 } } }, { y.dtype, y:totable() })
    assert.same({ { 0, 255, 0 } }, conv.filter2d(image, { -1, 2, -1 }, { dtype = "uint8" }):totable())
  end)

  it("takes a filter that is far larger than the image", function()
    assert.close_to(
      { 2.5, 2.5, 2.5, 2.5 },
      conv.filter2d(dev:array { { 1, 2 }, { 3, 4 } }, conv.box(300), { border = "wrap" })
    )
  end)

  it("refuses bad arguments", function()
    local image = dev:buffer("float32", { 4, 4 })
    assert.raises("invalid", { "border must be one of", '"clamp"' }, conv.filter2d, image, { 1 }, { border = "clamp" })
    assert.raises("invalid", "taps is ragged", conv.filter2d, image, { { 1, 2 }, { 3 } })
    assert.raises("invalid", "[H, W] or [C, H, W]", conv.filter2d, image:reshape(16), { 1 })
    assert.raises("invalid", "sigma", conv.gaussian, -1)
    assert.raises("invalid", "axis", conv.sobel, "z")
  end)
end)
