-- On flat data every rounding errs the same way, so these sums are the hardest.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local dtypes = require "lunacl.support.dtypes"
local numbers = require "spec.support.numbers"
local problem_of = require "spec.support.problem_of"
local sampling = require "spec.support.sampling"
local variants = require "spec.support.variants"

local dev = cl.device()

local function flat(shape, value)
  return dev:empty("float32", shape):fill(value)
end

local function assert_all(expected, y, name)
  for _, value in ipairs(numbers.flat(y)) do
    assert(math.abs(value / expected - 1) < 1e-5, ("%s: %.9g is not %.9g"):format(name, value, expected))
  end
end

-- Shows `judge` the layer's result from the first whole variant of each kernel whose turn it is. Returns how many
-- kernels take the layer.
local function in_each_kernel(x, w, options, judge)
  options[1], options[2] = x.shape, w.shape
  local p, done = problem_of.layer(options, x.dtype, options.precision), {}
  for _, variant in ipairs(variants.all(dev, p)) do
    local family = variants.family(variant)
    if not done[family] and variant.parts == 1 and variants.can_run(dev, variant) then
      if #done == 0 or variants.is_turn(dev, family .. x.shape[2]) then
        local y = dev:buffer(x.dtype, require("lunacl.conv.geometry").forward(x.shape, w.shape, options, 2).shape)
        variants.launcher(dev, p, variant)(x, w, y)
        judge(y, variant.tiling)
      end
      done[family], done[#done + 1] = true, family
    end
  end
  return #done
end

describe("the error stays under 1e-5", function()
  it("for a filter of any length", function()
    for _, case in ipairs { { 1001, 1001 }, { 1, 100001 }, { 100001, 1 }, { 31, 31 } } do
      local name = table.concat(case, " x ")
      assert_all(0.7, conv.filter2d(flat({ 3, 5 }, 0.7), conv.box(table.unpack(case))), name)
      assert_all(0.7, conv.filter2d(flat({ 3, 5 }, 0.7), flat(case, 1 / (case[1] * case[2]))), name)
    end
  end)

  it("for a layer of any depth, in each kernel", function()
    local x, w = flat({ 1, 20000, 3, 3 }, 0.7), flat({ 8, 20000, 3, 3 }, 0.1)
    assert.is_true(in_each_kernel(x, w, { padding = { 0, 1 } }, function(y, name)
      assert_all(0.07 * 180000, y[{ {}, {}, {}, 2 }], name)
    end) >= 6) -- on a small GPU, a group of window.cl would take too long
  end)

  it("and a long sum still gives an infinity, not NaN", function()
    local image = flat({ 3, 5 }, 1):set(2, 2, math.huge)
    assert.equal(math.huge, conv.filter2d(image, conv.box(1001))[1][1])
  end)
end)

describe("each kernel, on tensor cores too #kernels", function()
  local INF, NAN, LARGEST = math.huge, 0 / 0, 0x1.fffffep127
  local TINY = variants.has_tensor_cores(dev) and 2 ^ -130 or 2 ^ -120 -- OpenCL lets a device flush subnormal numbers

  it("gives infinities and NaN as IEEE arithmetic does, and keeps very large and small numbers", function()
    -- In TF32 the last input and the last weight are powers of two, whose product is an infinity.
    local inputs = { INF, -INF, NAN, 0, 1, 1e-30, 3e38, LARGEST, -LARGEST, 0.1, 2, 0x1.fffp100 }
    local x, w = dev:buffer("float32", { 1, 32, 1, 12 }), dev:buffer("float32", { 8, 32, 1, 1 })
    for _, weights in ipairs {
      { 1, -0.3, 0, 3000.7, 1e-5, INF, NAN, TINY },
      { LARGEST, -LARGEST, 1e30, -3e20, 1.01, 0.999, 0.5, 0x1.fffp26 },
    } do
      x[{ 1, 3, 1 }], w[{ {}, 3, 1, 1 }] = dev:array(inputs), dev:array(weights)
      assert.is_true(in_each_kernel(x, w, {}, function(y, name)
        for i, actual in ipairs(numbers.flat(y)) do
          local a, b = inputs[(i - 1) % 12 + 1], weights[(i - 1) // 12 + 1]
          local expected = dtypes.stored(a * b, "float32")
          local is_right = expected ~= expected and actual ~= actual
            or actual == expected
            or math.abs(actual - expected) < math.min(2e-5 * math.abs(expected) + 2 ^ -126, LARGEST)
          -- On tensor cores the last digits may round up to an overflow, and a rest may overflow with either sign.
          local size = math.abs(a * b)
          if name:find "mma" and size > LARGEST * (1 - 1e-5) and size < INF then
            is_right = is_right or actual == a * b * INF or size > 2 ^ 136 and actual * 0 ~= 0
          end
          assert(is_right, ("%s: %g * %g gives %g"):format(name, a, b, actual))
        end
      end) >= 7)
    end
  end)
end)

describe("conv.filter2d of integers", function()
  it("keeps every digit, or says that the device cannot #slow", function()
    local image, options = dev:array({ { 123456789, 123456790 } }, "int32"), { dtype = "int32" }
    local on_host = { data = image:read(), dtype = "int32", shape = { 1, 2 } }
    if dev:info().float64 then
      assert.same(image:totable(), conv.filter2d(image, dev:array { { 1 } }, options):totable())
      assert.equal(image:read(), conv.filter2d(on_host, { { 1 } }, options).data)
      assert.same({ { 0, 1 } }, conv.filter2d(image, { -1, 1 }):totable())
      assert.equal(65535 * 1001, conv.filter2d(dev:array({ { 65535 } }, "uint16"), { 1001 }, options)[1][1])
    else
      assert.same(image:totable(), conv.filter2d(image, { { 1 } }, options):totable())
      assert.raises("invalid", "integers beyond 16777216", conv.filter2d, on_host, { { 0.5 } }, options)
    end
    for dtype, value in pairs { int64 = -(1 << 53) - 1, uint64 = -1 } do
      assert.raises("invalid", "integers beyond", conv.filter2d, dev:array({ { value } }, dtype), { 0.5 }, options)
    end
  end)

  it("rounds and saturates into every dtype, with NaN as 0", function()
    local image = dev:array { { -1e30, 2.5, 3.5, 1e30, 0 / 0 } }
    for _, dtype in ipairs(sampling.of({ table.unpack(dtypes.NAMES, 1, 8) }, 3, 1)) do
      local lowest, highest = dtypes.range(dtypes.of[dtype])
      assert.same({ { lowest, 2, 4, highest, 0 } }, conv.filter2d(image, { 1 }, { dtype = dtype }):totable())
    end
  end)
end)
