local cl = require "lunacl"
local dtypes = require "lunacl.support.dtypes"
local numbers = require "spec.support.numbers"
local scattered = require("spec.support.against_numpy").scattered

local dev = cl.device()

-- NumPy's matmul of nested tables, of `left` and `right` axes.
local function multiplied(a, b, left, right)
  local result = {}
  if left == 1 and right == 1 then
    local sum = 0
    for k = 1, #a do
      sum = sum + a[k] * b[k]
    end
    return sum
  elseif left == 1 and right == 2 then
    for j = 1, #b[1] do
      result[j] = 0
      for k = 1, #a do
        result[j] = result[j] + a[k] * b[k][j]
      end
    end
    return result
  end
  local splits_a, splits_b = left >= right or right == 2, right > 2 and right >= left
  for i = 1, math.max(splits_a and #a or 1, splits_b and #b or 1) do
    local own_a, own_b = splits_a and (a[i] or a[1]) or a, splits_b and (b[i] or b[1]) or b
    result[i] = multiplied(own_a, own_b, splits_a and left - 1 or left, splits_b and right - 1 or right)
  end
  return result
end

local function expected_of(a, b, dtype)
  return dev:array(multiplied(a:totable(), b:totable(), #a.shape, #b.shape), dtype)
end

local function drawn(shape, seed, dtype)
  return dev:random(shape, { seed = seed, low = -1, high = 1, dtype = dtype })
end

describe("buffer:matmul", function()
  it("agrees with the definition for matrices, vectors and broadcast batches, on any views", function()
    local random = numbers.generator(5)
    for seed, case in ipairs {
      { { 37, 29 }, { 29, 41 } },
      { { 1, 1 }, { 1, 1 } },
      { { 70, 300 }, { 300 } },
      { { 300 }, { 300, 70 } },
      { { 3, 5, 16 }, { 3, 16, 8 } },
      { { 3, 5, 16 }, { 16, 8 } },
      { { 5, 16 }, { 2, 3, 16, 8 } },
      { { 2, 1, 4, 7 }, { 3, 7, 5 } },
      { { 2, 3, 6 }, { 6 } },
      { { 6 }, { 2, 6, 3 } },
      { { 2, 3, 2, 2, 3, 5 }, { 2, 3, 2, 2, 5, 4 } },
    } do
      local a, b = drawn(case[1], seed), drawn(case[2], 100 + seed)
      local expected, actual = expected_of(a, b), a:matmul(b)
      assert.same(expected.shape, actual.shape)
      assert.close_to(numbers.flat(expected), actual)
      local out = scattered(random, actual:fill(0 / 0))
      assert.equal(out, scattered(random, a):matmul(scattered(random, b), { out = out }))
      assert.close_to(numbers.flat(expected), out)
    end
  end)

  it("reads transposed and expanded views where they lie", function()
    local a, b = drawn({ 64, 48 }, 1), drawn({ 40, 64 }, 2)
    local left, right = a:permute(2, 1), b:permute(2, 1)
    local out, row = left:matmul(right), b[1]:expand { 48, 64 }
    assert.close_to(numbers.flat(expected_of(left, right)), out)
    local kernels = dev:profile(function()
      left:matmul(right, { out = out })
      row:matmul(right, { out = out })
    end, { quiet = true })
    for _, entry in ipairs(kernels) do
      assert.contains(entry.name, "matmul_")
    end
    assert.is_true(#kernels > 0)
    assert.close_to(numbers.flat(expected_of(row, right)), out)
  end)

  it("keeps each kind of float, with sums in float32 at least", function()
    for dtype, bound in pairs { float16 = 2 ^ -11, bfloat16 = 2 ^ -8, float64 = dev:info().float64 and 1e-14 or nil } do
      local a, b = drawn({ 9, 520 }, 1, dtype), drawn({ 520, 24 }, 2, dtype)
      local product, expected = a:matmul(b), {}
      for _, row in ipairs(multiplied(a:totable(), b:totable(), 2, 2)) do
        table.move(row, 1, #row, #expected + 1, expected)
      end
      assert.equal(dtype, product.dtype)
      assert.close_to(expected, product, bound)
    end
    local a, b = drawn({ 130, 200 }, 1), drawn({ 200, 140 }, 2)
    assert.close_to(numbers.flat(a:matmul(b)), a:matmul(b, { precision = "tf32" }), 1e-3)
  end)

  it("is exact on integers, which wrap, and promotes mixed dtypes", function()
    for _, dtype in ipairs { "int8", "int64" } do
      local random, lowest, highest = numbers.generator(3), dtypes.range(dtypes.of[dtype])
      local a = dev:array(random.integers(5 * 19, lowest // 4, highest // 4), dtype):reshape(5, 19)
      local b = dev:array(random.integers(19 * 7, lowest // 4, highest // 4), dtype):reshape(19, 7)
      assert.same(expected_of(a, b, "int64"):astype(dtype):totable(), a:matmul(b):totable())
    end
    local mixed = dev:array({ { 1, 2 } }, "uint8"):matmul(dev:array { { 0.5 }, { 0.25 } })
    assert.same({ "float32", { { 1 } } }, { mixed.dtype, mixed:totable() })
    local links = dev:array({ { true, false }, { true, true } }, "bool")
    assert.same({ { true, false }, { true, true } }, links:matmul(links):totable())
  end)

  it("gives a number for two vectors, and zeroes for no depth", function()
    assert.equal(11, dev:array({ 1, 2 }):matmul(dev:array { 3, 4 }))
    local out = dev:empty("float32", { 2, 1 }):fill(7)
    assert.same(
      { { 0 }, { 0 } },
      dev:empty("float32", { 2, 0 }):matmul(dev:empty("float32", { 0, 1 }), { out = out }):totable()
    )
    assert.same({ 0, 2, 5 }, dev:empty("float32", { 0, 2, 3 }):matmul(dev:buffer("float32", { 3, 5 })).shape)
  end)

  it("may write over an operand", function()
    local a = dev:array { { 1, 2 }, { 3, 4 } }
    assert.same({ { 7, 10 }, { 15, 22 } }, a:matmul(a, { out = a }):totable())
  end)

  it("shows both shapes, or the value at fault", function()
    local a = dev:buffer("float32", { 2, 3, 4 })
    local b = dev:buffer("float32", { 4, 5 })
    a:matmul(b, { precision = "tf32" })
    for _, case in ipairs {
      { { "[2, 3, 4] by [3, 4]", "rows of 4", "columns of 3" }, dev:buffer("float32", { 3, 4 }) },
      { { "[2, 3, 4] by [3, 4, 5]", "2 meets 3" }, dev:buffer("float32", { 3, 4, 5 }) },
      { "other must be a buffer", 2 },
      { { "precision", '"half"' }, b, { precision = "half" } },
      { "out is float32[4, 5], but the result is float32[2, 3, 5]", b, { out = b } },
      { "out must be a buffer", b, { out = false } },
      { 'unknown option "bias"', b, { precision = "tf32", bias = b } },
    } do
      assert.raises("invalid", case[1], a.matmul, a, case[2], case[3])
    end
  end)
end)
