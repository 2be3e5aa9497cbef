local cl = require "lunacl"
local conv = require "lunacl.conv"
local numbers = require "spec.support.numbers"
local reference = require "spec.support.conv_reference"

local dev = cl.device()

local function random_buffer(random, shape, dtype)
  local x = dev:empty(dtype or "float32", shape)
  local values = random.floats(#x)
  return x:write(values), values
end

describe("conv.conv2d", function()
  it("agrees with a float64 reference over random shapes", function()
    local random = numbers.generator(11)
    for _ = 1, dev.type == "cpu" and 60 or 20 do
      local p =
        { images = random.integer(1, 3), groups = random.pick { 1, 1, 2, 3 }, relu = random.pick { true, false } }
      p.in_channels, p.out_channels = random.pick { 1, 2, 7 }, random.pick { 1, 3, 17 }
      local padding = random.integers(4, 0, 3)
      for axis, names in ipairs { { "y", "height", "top" }, { "x", "width", "left" } } do
        local stride, dilation, taps = random.integer(1, 3), random.integer(1, 2), random.integer(1, 4)
        local span = (taps - 1) * dilation + 1
        local size = random.integer(math.max(1, span - padding[axis] - padding[axis + 2]), 23)
        p["stride_" .. names[1]], p["dilation_" .. names[1]], p[names[3]] = stride, dilation, padding[axis]
        p[names[2]], p["filter_" .. names[2]] = size, taps
        p["out_" .. names[2]] = (size + padding[axis] + padding[axis + 2] - span) // stride + 1
      end
      local x, x_values = random_buffer(random, { p.images, p.groups * p.in_channels, p.height, p.width })
      local w, w_values =
        random_buffer(random, { p.groups * p.out_channels, p.in_channels, p.filter_height, p.filter_width })
      local bias, bias_values = random_buffer(random, p.groups * p.out_channels)
      local y = conv.conv2d(x, w, {
        bias = bias,
        padding = padding,
        groups = p.groups,
        relu = p.relu,
        stride = { p.stride_y, p.stride_x },
        dilation = { p.dilation_y, p.dilation_x },
      })
      assert.same({ p.images, p.groups * p.out_channels, p.out_height, p.out_width }, y.shape)
      assert.close_to(reference.convolve(p, x_values, w_values, bias_values), y)
    end
  end)

  it("keeps its precision over a long sum of positive products", function()
    local x, w = dev:random({ 1, 1024, 3, 3 }, { seed = 1 }), dev:random({ 64, 1024, 3, 3 }, { seed = 2 })
    local y = conv.conv2d(x, w, { padding = 1 })
    assert.close_to({ x[1]:dot(w[1]), x[1]:dot(w[64]) }, { y:get(1, 1, 2, 2), y:get(1, 64, 2, 2) })
  end)

  it('pads "same" at the end, and writes into out, which may be a view', function()
    local out = dev:buffer("float32", { 2, 1, 1, 1, 3 })
    local second = out[2]
    local options = { padding = "same", out = second }
    assert.equal(second, conv.conv2d(dev:array { { { { 1, 2, 3 } } } }, dev:array { { { { 1, 10 } } } }, options))
    assert.same({ 0, 0, 0, 21, 32, 3 }, numbers.flat(out))
  end)

  it("heeds a change of shape or of options between calls with the same weights", function()
    local w, stride = dev:array { { { { 1 } } } }, { 1, 1 }
    local x = dev:array { { { { -1, 2, 3 } } } }
    assert.same({ -1, 2, 3 }, numbers.flat(conv.conv2d(x, w)))
    assert.same({ 0, 2, 3 }, numbers.flat(conv.conv2d(x, w, { relu = true })))
    assert.same({ 1, 1, 3, 1 }, conv.conv2d(x:reshape(1, 1, 3, 1), w, { relu = true }).shape)
    assert.equal(3, #conv.conv2d(x, w, { stride = stride }))
    stride[2] = 2
    assert.equal(2, #conv.conv2d(x, w, { stride = stride }))
  end)

  it("spreads NaN and infinity only to the outputs whose window holds them", function()
    for _, poison in ipairs { 0 / 0, math.huge } do
      local x = dev:buffer("float32", { 2, 16, 9, 9 }):fill(1):set(2, 16, 9, 1, poison)
      local y = numbers.flat(conv.conv2d(x, dev:buffer("float32", { 16, 16, 3, 3 }):fill(1), { padding = 1 }))
      for i, value in ipairs(y) do
        local is_reached = i > #y // 2 and (i - 1) // 9 % 9 >= 7 and (i - 1) % 9 <= 1
        assert.equal(is_reached, value - value ~= 0)
      end
    end
  end)

  it("compiles nothing new for another batch or image size of the same kind", function()
    local built, w = spy.on(require "lunacl.runtime.program", "obtain"), dev:buffer("float32", { 32, 8, 3, 3 })
    finally(function()
      built:revert()
    end)
    for side = 100, 139 do
      conv.conv2d(dev:buffer("float32", { side % 2 + 8, 8, side, side }), w):free()
    end
    assert.is_true(#built.calls <= 4)
  end)

  it("indexes a tensor of more than 2^31 elements #large", function()
    local width = 46400
    if dev:memory().limit >= width * width and dev:info().max_allocation < width * width then
      return assert.out_of_reach(dev, width * width)
    elseif dev:memory().limit < 3 * width * width then
      return pending "the device is too small"
    end
    local x <close> = dev:buffer("uint8", { width, width }):set(width, width - 1, 3)
    local y <close> = conv.filter2d(x, { { 1, 2, 4 } }, { border = "constant", dtype = "uint8" })
    assert.same({ "\0\12\6\3", 21 }, { y:read { first = #y - 3 }, y:sum() })
  end)

  it("shows both shapes, or the value at fault", function()
    local x, w = dev:buffer("float32", { 1, 4, 5, 5 }), dev:buffer("float32", { 4, 4, 1, 1 })
    for _, case in ipairs {
      { { "[1, 4, 5, 5]", "[2, 3, 1, 1]", "4 channels" }, dev:buffer("float32", { 2, 3, 1, 1 }) },
      { { "[2, 4, 6, 1]", "larger than the padded input" }, dev:buffer("float32", { 2, 4, 6, 1 }) },
      { { "float32[1, 4, 5, 5]", "int32[4, 4, 1, 1]" }, dev:buffer("int32", { 4, 4, 1, 1 }) },
      { "w must be a buffer", { 1 } },
      { "groups = 3 does not divide", w, { groups = 3 } },
      { "stride must be an integer from 1", w, { stride = 0 } },
      { "padding[2]", w, { padding = { 1, -1 } } },
      { '"full"', w, { padding = "full" } },
      { "bias is float32[3]", w, { bias = dev:buffer("float32", 3) } },
      { { "out is float32[4]", "float32[1, 4, 5, 5]" }, w, { out = dev:buffer("float32", 4) } },
      { "overlaps the input", w, { out = x:reshape(x.shape) } },
      { 'unknown option "strides"', w, { strides = 1 } },
    } do
      assert.raises("invalid", case[1], conv.conv2d, x, case[2], case[3])
    end
  end)
end)

describe("conv.conv1d", function()
  it("takes NCL, with padding on the left and the right, in float64 too", function()
    for _, dtype in ipairs { "float32", dev:info().float64 and "float64" or nil } do
      local x, w = dev:array({ { { 1, 2, 3, 4 } } }, dtype), dev:array({ { { 1, 10 } }, { { -1, 0 } } }, dtype)
      local y = conv.conv1d(x, w, { padding = { 1, 0 }, stride = 2 })
      assert.same({ dtype, { { { 10, 32 }, { 0, -2 } } } }, { y.dtype, y:totable() })
    end
  end)
end)
