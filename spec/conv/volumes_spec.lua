-- conv.filter on one to three axes, by each of its methods.
local BORDERS = require("lunacl.support.shapes").BORDERS
local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local leave_room = require "spec.support.leave_room"
local numbers = require "spec.support.numbers"
local shell = require "spec.support.shell"

local dev = cl.device()

local function judge(work)
  against_numpy.judge(dev, work, "scipy")
end

local function case_of(python, ...)
  return { python = python:format(...), dtype = "float32", of_largest = 3e-6 }
end

local function kernels_of(work, ...)
  local arguments, names = table.pack(...), {}
  for _, row in
    ipairs(dev:profile(function()
      work(table.unpack(arguments, 1, arguments.n))
    end, { quiet = true }))
  do
    names[row.name] = row.kind == "kernel" and row.calls or nil
  end
  return names
end

local function within(bytes, work, ...)
  leave_room(dev, bytes)
  local _ <close> = setmetatable({}, {
    __close = function()
      dev:set_limit()
    end,
  })
  return work(...)
end

describe("conv.filter gives SciPy's results", function()
  for _, method in ipairs { "direct", "fft" } do
    it(("for signals, images and volumes with every border, by the method %s"):format(method), function()
      judge(function(expect)
        for seed, shapes in ipairs {
          { { 700 }, { 40 } },
          { { 2, 3, 90 }, { 40 } },
          { { 2, 1, 37, 75 }, { 6, 9 } },
          { { 2, 9, 20, 35 }, { 4, 6, 9 } },
        } do
          local x, taps = dev:random(shapes[1], { seed = seed }), dev:normal(shapes[2], { seed = 9 })
          for i, border in ipairs(BORDERS) do
            local options = { border = border, cval = 3, method = method }
            local view = i % 2 == 0 and against_numpy.scattered(numbers.generator(i), x) or x
            options.out = view ~= x and against_numpy.scattered(numbers.generator(i + seed), x):flip(-1) or nil
            expect(case_of("filtered(x, y, mode=%q, cval=3)", border), conv.filter(view, taps, options), x, taps)
          end
        end
      end)
    end)
  end

  it("for a sigma on each axis, small or larger than the axis", function()
    judge(function(expect)
      for _, case in ipairs {
        { { 3, 200 }, { 2.5 } },
        { { 2, 150, 170 }, { 1, 2.5 } },
        { { 2, 150, 170 }, { 45, 30 } },
        { { 2, 2, 14, 30, 41 }, { 1, 2.5, 2.5 } },
        { { 14, 30, 41 }, { 4, 0, 2.5 } },
        { { 2, 3, 150, 170 }, { 1, 45, 30 } }, -- each of its planes is in passes too
      } do
        local x = dev:random(case[1], { seed = 1 })
        for _, border in ipairs { "reflect", "constant" } do
          local blurred = conv.filter(x, conv.gaussian(case[2]), { border = border })
          expect(case_of("blurred(x, [%s], %q)", table.concat(case[2], ","), border), blurred, x)
        end
      end
    end)
  end)

  it("for separable taps that do not sum to 1 in a constant border, and for leading axes in any order", function()
    judge(function(expect)
      local x = dev:random({ 3, 2, 9, 6, 11 }, { seed = 1 }):permute(2, 1, 4, 3, 5)
      local deep, other = dev:array { 1, 2, 4, 8 }, dev:array { 3, -1, 2 }
      local result = conv.filter(x, { z = deep, y = other, x = other }, { border = "constant", cval = 5 })
      expect(case_of "filtered(x, y, z, z, mode='constant', cval=5)", result, x, deep, other)
      expect(case_of "filtered(x, y)", conv.filter(x, deep), x, deep)
      expect(case_of "filtered(x, np.ones((2, 1, 3)) / 6)", conv.filter(x, conv.box { 2, 1, 3 }), x)
    end)
  end)

  it("for taps of any dtype, and for halves and masks #costly #long", function()
    judge(function(expect)
      local x = dev:random({ 20, 33 }, { seed = 1 })
      for _, dtype in ipairs { "bool", "int8", "uint64", "float16" } do
        local taps = dev:array({ { 1, 0, 1 }, { 0, 1, 1 } }):astype(dtype)
        expect(case_of "filtered(x, y)", conv.filter(x, taps), x, taps)
      end
      local taps, half, mask = dev:normal({ 3, 4 }, { seed = 2 }), x:astype "float16", x:gt(0.5)
      expect(case_of "filtered(x, y)", conv.filter(mask, taps), mask, taps)
      for _, method in ipairs { "direct", "fft" } do
        expect(case_of "filtered(x, y)", conv.filter(half, taps, { method = method }), half, taps)
        local case = { python = "filtered(x, y)", dtype = "float16", of_largest = 1e-3 }
        expect(case, conv.filter(x, taps, { dtype = "float16", method = method }), x, taps)
      end
    end)
  end)
end)

describe("a large filter", function()
  local x, taps = dev:random({ 300, 700 }, { seed = 1 }), dev:normal({ 63, 64 }, { seed = 2 })
  teardown(function()
    x:free()
  end)
  local function direct(image)
    return conv.filter(image, taps, { method = "direct" })
  end
  local function assert_near(expected, actual)
    local difference = expected - actual
    assert.is_true(difference:dot(difference) < 1e-10 * expected:dot(expected))
  end

  it("goes through transforms, and a small one does not", function()
    assert.is_truthy(kernels_of(conv.filter, dev:buffer("float32", { 1500, 1500 }), taps).conv_blocks)
    assert.is_truthy(kernels_of(conv.filter, dev:buffer("float32", 1 << 20), dev:buffer("float32", 9000)).conv_blocks)
    assert.is_nil(kernels_of(conv.filter, x, dev:buffer("float32", { 6, 9 })).conv_blocks)
  end)

  it("spreads NaN, infinities and the error of a huge number only over their windows #costly #slow", function()
    local image = x:copy()
    image[{ 10, 20 }], image[{ 150, 400 }], image[{ 170, 430 }], image[{ 290, 690 }] = 0 / 0, 1 / 0, 1 / 0, 1e30
    local expected, actual = direct(image), conv.filter(image, taps, { method = "fft" })
    local is_tame = expected:abs():lt(1e6)
    local is_close = expected:eq(actual) | (expected - actual):abs():lt(1e25)
    assert.equal(41 * 52, expected[{ { 1, 100 } }]:isnan():sum())
    assert.is_true((expected:isnan():eq(actual:isnan()) & (is_tame | expected:isnan() | is_close)):all())
    assert_near(expected[is_tame], actual[is_tame])

    local wild = taps:copy()
    wild[{ 5, 5 }] = -1 / 0
    assert.is_true(conv.filter(x + 1, wild, { method = "fft" }):eq(-1 / 0):all())
  end)

  it("takes smaller blocks in less memory, and none in none", function()
    local expected, out = direct(x), dev:empty("float32", x.shape)
    for _, bytes in ipairs { 1 << 30, 1500000, 300000, 20000 } do
      local kernels = within(bytes, kernels_of, conv.filter, x, taps, { method = "fft", out = out:fill(0) })
      assert.equal(bytes > 20000, kernels.conv_blocks ~= nil)
      assert_near(expected, out)
    end
  end)

  it("leaves integers exact #costly #slow", function()
    local image, ones = dev:random({ 200, 200 }, { seed = 1, dtype = "uint8" }), dev:empty("uint8", { 63, 64 }):fill(1)
    local expected = conv.filter(image, ones, { dtype = "int32", method = "direct" })
    assert.is_true(expected:eq(conv.filter(image, ones, { dtype = "int32" })):all())
  end)

  it("streams from a .npy file with the same bits, while a pair of blocks fits", function()
    local folder <close> = shell.folder()
    local long, small = dev:random({ 200, 5000 }, { seed = 1 }), taps[{ { 1, 9 }, { 1, 12 } }]
    long[{ 100, 3000 }] = 0 / 0
    for _, case in ipairs { { long, small }, { long:reshape(-1), taps:reshape(-1):slice(1, 40) } } do
      local options = { method = "fft", border = "mirror" }
      local expected = conv.filter(case[1], case[2], options)
      cl.save(folder / "in.npy", case[1])
      options.out = { file = folder / "out.npy" }
      local kernels = within(12 << 20, kernels_of, conv.filter, { file = folder / "in.npy" }, case[2], options)
      assert.is_truthy(kernels.conv_blocks)
      assert.is_true(expected:read() == cl.load(folder / "out.npy"):read())
    end
  end)
end)

describe("a blur", function()
  it("has the same bits in slabs of any thickness, and from a file #slow", function()
    local folder <close> = shell.folder()
    for _, case in ipairs { { { 2, 150, 170 }, { 45, 30 } }, { { 2, 14, 30, 41 }, { 1, 2.5, 2.5 } } } do
      local x, taps = dev:random(case[1], { seed = 1 }), conv.gaussian(case[2])
      local expected, out = conv.filter(x, taps):read(), dev:empty("float32", case[1])
      for _, bytes in ipairs { 60000, 9000 } do
        assert.is_true(expected == within(bytes, conv.filter, x, taps, { out = out:fill(0) }):read())
      end
      cl.save(folder / "in.npy", x)
      for _, bytes in ipairs { 1 << 30, 400000 } do
        assert.is_true(expected == within(bytes, conv.filter, { file = folder / "in.npy" }, taps).data)
      end
    end
  end)

  it("of a volume says so if not even a plane fits", function()
    local x = dev:buffer("float32", { 3, 100, 100 })
    assert.raises("out_of_memory", "40000", within, 9000, conv.filter, x, conv.box { 3, 3, 3 }, { out = x:copy() })
  end)
end)

describe("conv.filter", function()
  it("takes transforms through each of their stages #kernels", function()
    local x, taps = dev:random({ 2, 5, 21 }, { seed = 1 }), dev:normal({ 2, 3, 4 }, { seed = 2 })
    assert.close_to(numbers.flat(conv.filter(x, taps)), conv.filter(x, taps, { method = "fft" }))
  end)

  it("gives nothing for no images, and refuses bad arguments", function()
    local x = dev:buffer("float32", { 4, 4 })
    assert.same({ 0, 4 }, conv.filter(dev:buffer("float32", { 0, 4 }), { 1 }).shape)
    assert.raises("invalid", "may be empty", conv.filter, dev:buffer("float32", { 4, 0 }), { 1 })
    assert.raises("invalid", "taps has 3 axes, but x is float32[4, 4]", conv.filter, x, conv.gaussian { 1, 1, 1 })
    assert.raises("invalid", "1 to 3 dimensions", conv.filter, x, dev:buffer("float32", { 1, 1, 1, 1 }))
    assert.raises("invalid", "not be empty", conv.filter, x, {})
    assert.raises("invalid", "taps.y must be", conv.filter, x, { x = { 1 }, z = { 1 } })
    assert.raises("invalid", "method must be one of", conv.filter, x, { 1 }, { method = "fast" })
    assert.raises("invalid", "not bool", conv.filter, x, { 1 }, { dtype = "bool" })
    assert.raises("invalid", "sigma[2]", conv.gaussian, { 1, -1 })
    assert.raises("invalid", "a list of 4", conv.gaussian, { 1, 1, 1, 1 })
    assert.raises("invalid", "sizes[1]", conv.box, { 0 })
  end)
end)
