local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local numbers = require "spec.support.numbers"

local dev = cl.device()

local RESIZED = "np.array(__import__('PIL.Image').Image.fromarray(np.ascontiguousarray(x.transpose(1, 2, 0)))"
  .. ".resize((%d, %d), %d)).transpose(2, 0, 1)"

describe("with alpha", function()
  -- Opaque red, faint red, and then transparent green.
  local edge = dev:array {
    { { 255, 255, 0, 0, 0, 0 } },
    { { 0, 0, 255, 255, 255, 255 } },
    { { 255, 51, 0, 0, 0, 0 } },
  }

  it("conv.resize gives Pillow's bytes", function()
    against_numpy.judge(dev, function(expect)
      local x = dev:random({ 4, 37, 53 }, { seed = 1, dtype = "uint8" })
      x[{ 4, { 1, 12 } }], x[{ 4, { 25, 37 } }] = 0, 255
      for _, size in ipairs { { 13, 20 }, { 90, 131 }, { 37, 53 } } do
        for method, number in pairs { bilinear = 2, bicubic = 3 } do
          local result = conv.resize(x, size, { method = method, alpha = true })
          expect({ python = RESIZED:format(size[2], size[1], number) }, result, x)
        end
      end
    end, "PIL")
  end)

  it("a transparent pixel's colour does not show in a resized or blurred picture", function()
    local options = { method = "bilinear", antialias = false, alpha = true }
    assert.close_to({ 255, 0, 0, 0, 25.5, 0 }, conv.resize(edge[{ {}, {}, { 2, 5 } }], { 1, 2 }, options))
    assert.close_to(
      { 255, 255, 255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 204, 89.25, 12.75, 0, 0, 0 },
      conv.filter(edge, { 0.25, 0.5, 0.25 }, { alpha = true })
    )
  end)

  it("taps of both signs find no edge in one colour, whatever its alpha", function()
    assert.close_to({ 255, 255, 255, 0, 0, 0 }, conv.filter(edge, { -1, 3, -1 }, { alpha = true })[1])
    assert.is_true(conv.filter(edge, { -1, 0, 1 }, { alpha = true })[{ { 1, 2 } }]:abs():max() < 1e-3)
  end)

  it("a picture of even alpha gets the colours that it would without", function()
    local x = dev:random({ 3, 1, 6 }, { seed = 1 })
    x[3] = 0.5
    for _, taps in ipairs { { 1, 2, 1 }, { -1, 0, 1 }, { -1, 4, -2 } } do
      for _, options in ipairs { { border = "constant", cval = 0.5, convolve = true }, {} } do
        local expected = numbers.flat(conv.filter(x, taps, options))
        options.alpha = true
        assert.close_to(expected, conv.filter(x, taps, options))
      end
    end
  end)

  it("a picture needs channels, and must be on the device", function()
    local options, on_host = { alpha = true }, { data = "abcd", dtype = "uint8", shape = { 4, 1, 1 } }
    assert.raises("invalid", "2 or more channels", conv.filter, edge[1], { 1 }, options)
    assert.raises("invalid", "2 or more channels", conv.resize, edge:slice(1, 1), { 2, 2 }, options)
    assert.raises("invalid", "must be a buffer", conv.filter, on_host, { 1 }, options)
    assert.raises("invalid", "alpha must be", conv.resize, edge, { 2, 2 }, { alpha = 1 })
  end)
end)
