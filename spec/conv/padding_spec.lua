-- Padding as {before, after} for each axis.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local numbers = require "spec.support.numbers"

local dev = cl.device()

describe("padding in pairs", function()
  it("pads a layer as the flat list does", function()
    local x, w = dev:array { { { 1, 2 }, { 3, 4 } } }, dev:array { { { { 1, 10 } } } }
    local y = conv.conv2d(x, w, { padding = { { 1, 0 }, { 0, 2 } } })
    assert.same({ { { 0, 0, 0 }, { 21, 2, 0 }, { 43, 4, 0 } } }, y:totable())
  end)

  it("pads a pool by up to all but one place of its window, and counts either end in a mean", function()
    local x, options = dev:array { { -3, -6, -9, -12 } }, { stride = 1, padding = { { 0, 0 }, { 2, 1 } } }
    assert.same({ { -3, -3, -3, -6, -9 } }, conv.max_pool2d(x, { 1, 3 }, options):totable())
    assert.close_to({ -1, -3, -6, -9, -7 }, conv.avg_pool2d(x, { 1, 3 }, options))
    options = { stride = 2, padding = { { 0, 0 }, { 2, 0 } }, ceil_mode = true }
    assert.close_to({ -1, -6, -10.5 }, conv.avg_pool2d(x, { 1, 3 }, options))
  end)

  it("does so for large windows too", function()
    local x, expected = dev:array { numbers.range(400) }, {}
    for i = 1, 401 do
      local first, last = math.max(i - 290, 1), math.min(i + 9, 400)
      expected[i] = (first + last) * (last - first + 1) / 2 / 300
    end
    assert.close_to(expected, conv.avg_pool2d(x, { 1, 300 }, { stride = 1, padding = { { 0, 0 }, { 290, 10 } } }))
  end)

  it("is refused if it is not a pair for each axis, or fills a window", function()
    local x, w = dev:buffer("float32", { 1, 4, 4 }), dev:buffer("float32", { 1, 1, 2, 2 })
    for _, case in ipairs {
      { { { 1, 1 } }, "for each of 2 axes" },
      { { { 1, 1 }, 1 }, "padding[2] must be {before, after}, got 1" },
      { { { 1, 1, 1 }, { 1, 1 } }, "got a list of 3" },
      { { { 1, -1 }, { 1, 1 } }, "padding[1][2]" },
    } do
      assert.raises("invalid", case[2], conv.conv2d, x, w, { padding = case[1] })
      assert.raises("invalid", case[2], conv.max_pool2d, x, 2, { padding = case[1] })
    end
    assert.raises(
      "invalid",
      "less than the window's width",
      conv.max_pool2d,
      x,
      2,
      { padding = { { 0, 0 }, { 0, 2 } } }
    )
  end)
end)
