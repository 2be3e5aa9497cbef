local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local promotion = require "lunacl.array.promotion"

local dev = cl.device()

describe("operators #kernels", function()
  it("take a number on either side, and leave their operands alone", function()
    local x = dev:array { 1, 2, 4 }
    assert.same(
      { { 3, 5, 9 }, { 9, 8, 6 }, { 12, 6, 3 } },
      { (x * 2 + 1):totable(), (10 - x):totable(), (12 / x):totable() }
    )
    assert.same({ { -1, -4, -16 }, { 1, 2, 4 } }, { (-x ^ 2):totable(), x:totable() })
    assert.close_to({ 2, 4, 16 }, 2 ^ x)
  end)

  it("broadcast as in NumPy, over views at any offset", function()
    local random = numbers.generator(5)
    for _, shapes in ipairs { { { 3, 1, 32 }, { 5, 1 } }, { { 2, 3, 7 }, { 7 } }, { { 1001 }, { 1 } } } do
      local a, b = dev:empty("float32", shapes[1]), dev:empty("float32", 50):view(2, shapes[2])
      local left, right, expected = random.floats(#a), random.floats(#b), {}
      local result = a:write(left) - b:write(right)
      for i = 0, #result - 1 do
        local from = #shapes[2] == 2 and { i // 160 * 32 + i % 32, i // 32 % 5 } or { i, i % #b }
        expected[i + 1] = left[from[1] + 1] - right[from[2] + 1]
      end
      assert.close_to(expected, result, 1e-7)
    end
  end)

  it("add a row to every row", function()
    local sums = dev:arange(64):reshape(2, 32) + dev:arange(96):slice(65)
    assert.same({ 64, 126, 96, 158 }, { sums[1][1], sums[1][32], sums[2][1], sums[2][32] })
  end)

  it("wrap integers, and divide them as Lua does", function()
    local x = dev:array({ 7, -7, -128 }, "int8")
    assert.same({ 14, -14, 0 }, (x * 2):totable())
    assert.same(
      { { -4, 3, 64 }, { -1, -1, 0 }, { 0, 0, 0 } },
      { (x // -2):totable(), (x % -2):totable(), (x // 0):totable() }
    )
    assert.same({ "float32", { 3.5, -3.5, -64 } }, { (x / 2).dtype, (x / 2):totable() })
  end)
end)

describe("operands", function()
  it("meet in NumPy's dtype", function()
    for pair, dtype in pairs {
      ["uint8 int8"] = "int16",
      ["int32 uint8"] = "int32",
      ["uint64 int8"] = "float64",
      ["int16 float32"] = "float32",
      ["float32 int32"] = "float64",
      ["uint8 uint32"] = "uint32",
    } do
      assert.equal(dtype, promotion.of_pair(pair:match "(%S+) (%S+)"))
    end
  end)

  it("that do not fit are named", function()
    local x, add = dev:buffer("uint8", { 2, 3 }), getmetatable(dev:array { 1 }).__add
    assert.raises("invalid", "shapes [2, 3] and [2] do not broadcast", add, x, dev:array { 1, 2 })
    assert.raises("invalid", "300, which uint8 cannot hold", add, x, 300)
    assert.raises("invalid", "must be a buffer or a number, got a table", add, x, {})
    assert.raises("invalid", "axis must be an integer from 1 to 2", x.sum, x, 3)
    assert.raises("invalid", "[2, 3] and [6]", x.dot, x, x:reshape(6))
  end)
end)

describe("math functions", function()
  it("agree with Lua's", function()
    local values = { 0.125, 0.75 }
    local x, extra = dev:array(values), {}
    function extra.tanh(value)
      return 1 - 2 / (math.exp(2 * value) + 1)
    end
    for _, name in ipairs { "sqrt", "exp", "log", "sin", "cos", "atan", "tanh", "ceil" } do
      local own = extra[name] or math[name]
      assert.close_to({ own(values[1]), own(values[2]) }, x[name](x))
    end
  end)

  it("round halves to even, clip, and keep integers whole", function()
    assert.same({ 0, 2, -2 }, dev:array({ 0.5, 1.5, -2.25 }):round():totable())
    assert.same({ 0, 1, 2 }, dev:array({ -5, 1, 5 }):clip(0, 2):totable())
    assert.same({ 3, 1 << 62 }, dev:array({ -3, -1 << 62 }, "int64"):abs():totable())
  end)
end)

describe("reductions #kernels", function()
  it("fold every element, at sizes around their tiles", function()
    local random = numbers.generator(9)
    for _, count in ipairs { 1, 17, 20011 } do
      local values, sum, squares, best = random.floats(count), 0, 0, 1
      for i, value in ipairs(values) do
        sum, squares, best = sum + value, squares + value * value, value > values[best] and i or best
      end
      local x = dev:array(values)
      assert.close_to({ sum, sum / count, squares }, { x:sum(), x:mean(), x:dot(x) }, 1e-6)
      assert.same({ values[best], best }, { x:max(), x:argmax() })
    end
  end)

  it("take the first of equals, let NaN win, and sum integers exactly", function()
    assert.equal(2, dev:array({ -math.huge, 5, 5 }):argmax())
    local x = dev:array { 1, 0 / 0, 9, 0 / 0 }
    assert.is_true(x:max() ~= x:max() and x:argmax() == 2)
    local bytes = dev:buffer("uint8", 1000):fill(255)
    assert.same({ 255000, 255 * 255000 }, { bytes:sum(), bytes:dot(bytes) })
  end)

  it("fold one axis", function()
    local x = dev:array { { 1, 9, 3 }, { 4, 5, 6 } }
    assert.same({ { 5, 14, 9 }, { 1, 4 } }, { x:sum(1):totable(), x:min(2):totable() })
    local long = dev:arange(3 * 4200):reshape(3, 4200)
    assert.same({ 2099.5, 6299.5, 10499.5 }, long:mean(2):totable())
  end)
end)

describe("a sum", function()
  it("loses nothing where adding floats one by one would stall", function()
    assert.equal(40000000, dev:buffer("float32", 40000000):fill(1):sum())
  end)
end)

describe("fused kernels", function()
  it("are one launch each", function()
    local x, y = dev:array { 1, 2 }, dev:array { 10, 20 }
    local axpy = cl.elementwise("a, x, y", "a * x + y // a comment", { name = "axpy" })
    local distance = cl.reduction("sum", "x, y", "fabs(x - y)")
    local rows = dev:profile(function()
      assert.same({ 13, 26 }, axpy(3, x, y):totable())
    end, { quiet = true })
    local calls = {}
    for _, row in ipairs(rows) do
      calls[row.kind == "kernel" and row.name or row.name == "download" and row.bytes or "other"] = row.calls
    end
    calls.other = nil
    assert.same({ array_axpy = 1, [8] = 1 }, calls)
    assert.equal(27, distance(x, y))
    assert.same({ 0, 1 }, cl.elementwise("x", "x > 1", { dtype = "uint8" })(x):totable())
  end)

  it("say what is wrong with their expression or operands", function()
    assert.raises("build", "no_such_function", cl.elementwise("x", "no_such_function(x)"), dev:array { 1 })
    assert.raises("invalid", "y must be a buffer or a number, got nil", cl.elementwise("x, y", "x"), dev:array { 1 })
    assert.raises("invalid", "variables must be distinct names", cl.elementwise, "float x", "x")
    assert.raises("invalid", "fold must be one of", cl.reduction, "+", "x", "x")
  end)
end)
