local ON_WINDOWS = require("spec.support.shell").ON_WINDOWS
local cl = require "lunacl"
local numbers = require "spec.support.numbers"

local dev = cl.device()
local is_own = dev.type == "cpu" and dev:info().vector_width > 1

-- The tail by its continued fraction, and the middle by its series.
local function erfc(x)
  if x < 0 then
    return 2 - erfc(-x)
  elseif x < 2 then
    return 1 - require("lunacl.array.operators").erf.answer(x)
  end
  local fraction = x
  for i = 60, 1, -1 do
    fraction = x + i / 2 / fraction
  end
  return math.exp(-x * x) / math.sqrt(math.pi) / fraction
end

local function expm1(x)
  return math.abs(x) < 1e-5 and x * (1 + x / 2) or math.exp(x) - 1
end

-- stylua: ignore
-- Each with the units in the last place that it may miss by on a CPU, and elsewhere.
local FUNCTIONS = {
  { "exp", 1.1, 3, math.exp },
  { "expm1", 1.6, 3, expm1 },
  { "log", 1, 3, math.log },
  { "log1p", 1, 2, function(x) return math.abs(x) < 1e-5 and x * (1 - x / 2) or math.log(1 + x) end },
  { "sin", 2.5, 4, math.sin },
  { "cos", 2.5, 4, math.cos },
  { "tanh", 1.5, 5, function(x) return x > 20 and 1 or expm1(2 * x) / (expm1(2 * x) + 2) end },
  { "erf", 1.5, 16, require("lunacl.array.operators").erf.answer },
  { "sigmoid", 3, 6, function(x) return x < -87 and "tiny" or 1 / (1 + math.exp(-x)) end },
  { "silu", 3, 6, function(x) return x < -87 and x > -1 / 0 and "tiny" or x / (1 + math.exp(-x)) end },
  { "gelu", 8, 200, function(x) return x < -12.9 and x > -1 / 0 and "tiny" or x / 2 * erfc(-x / math.sqrt(2)) end },
}

local function assert_near(expected, actual, units, ...)
  if expected == "tiny" or not dev:info().subnormals and math.abs(expected) < 2 ^ -125 then
    return assert.is_true(math.abs(actual) < 1e-35, table.concat({ actual, ... }, " "))
  end
  expected = math.abs(expected) >= 2 ^ 128 - 2 ^ 103 and expected * math.huge or expected
  local unit = 2.0 ^ math.max(math.floor(math.log(math.abs(expected), 2)) - 23, -149)
  local is_near = actual == expected or expected - expected == 0 and math.abs(actual - expected) <= units * unit
  if not (expected ~= expected and actual ~= actual or is_near and (expected ~= 0 or 1 / expected == 1 / actual)) then
    error(("%s gives %.9g, not %.9g"):format(table.concat({ ... }, " "), actual, expected))
  end
end

local function points()
  local list = { 0.0, -0.0, 1 / 0, -1 / 0, 0 / 0, 1, -1, 88.72283, 88.7229, -103.97, -103.98, 131072, 131076 }
  for i = 0, 4000 do
    local any = ("f"):unpack(("I4"):pack(i * 1073471))
    list[#list + 1] = (dev:info().subnormals or math.abs(any) > 2 ^ -125) and any or 0.0
    list[#list + 1], list[#list + 2] = (i - 2000) / 499, (i - 2000) / 18.7
  end
  return dev:array(list)
end

describe("a function of float32", function()
  for _, case in ipairs(FUNCTIONS) do
    local name, units, answer = case[1], is_own and case[2] or case[3], case[4]
    it(name .. " is right to its last bits, at every size and for special values", function()
      local x = points()
      if ON_WINDOWS and (name == "sin" or name == "cos") then -- whose Lua loses digits of these for huge angles
        x = x:clip(-2 ^ 24, 2 ^ 24)
      end
      local results = x[name](x):totable()
      for i, value in ipairs(x:totable()) do
        assert_near(value == 0 and name == "erf" and value or answer(value), results[i], units, name, value)
      end
    end)
  end

  it("^ is too, where the exponent magnifies the logarithm's error", function()
    local edges =
      { 0.0, -0.0, 1 / 0, -1 / 0, 0 / 0, 1, -1, 2, -2, 3, -3, 0.5, -2.5, -3e38, 8388609, -16777216, 4194304.5 }
    local x, y = {}, {}
    for i = 0, #edges * #edges - 1 do
      x[i + 1], y[i + 1] = edges[i // #edges + 1], edges[i % #edges + 1]
    end
    for i = 1, 4000 do
      x[#x + 1] = i % 2 == 0 and 0.5 + i / 4001 or 1.04 ^ (i - 2000)
      y[#y + 1] = (i * 37 % 190 - 102.5) / math.log(x[#x])
    end
    x, y = dev:array(x), dev:array(y)
    local results, exponents = (x ^ y):totable(), y:totable()
    for i, base in ipairs(x:totable()) do
      assert_near(base ^ exponents[i], results[i], is_own and 1.5 or 16, base, "^", exponents[i])
    end
  end)
end)

describe("a function of float16", function()
  it("misses by little more than its rounding, for every element", function()
    local x = dev:arange(1 << 16, "int32"):astype("uint16"):bitcast "float16"
    for _, name in ipairs { "sigmoid", "silu", "gelu" } do
      local wide = x[name](x:astype "float32")
      local own = x[name](x):astype "float32"
      local is_near = (own - wide):abs():le(wide:abs() * (2 ^ -11 * 1.1) + 2 ^ -25 * 1.1)
      assert.is_true((is_near | own:eq(wide) | own:isnan() & wide:isnan()):all(), name)
    end
  end)
end)

describe("a formula on whole vectors", function()
  local formula = cl.fuse(function(x, row, column)
    return cl.where(x:gt(0) & ~row:lt(-1), (x * row):gelu(), x:tanh() - column)
  end)

  it("gives each element the same bits in rows of any length and step", function()
    for _, dtype in ipairs { "float32", "float16" } do
      for seed, length in ipairs { 1, 3, 15, 16, 17, 24, 40, 64, 1001 } do
        local shape = { 2, 9, length }
        local x = dev:normal({ 2, 9, 2 * length }, { seed = seed, dtype = dtype })[{ {}, {}, { 1, -1, 2 } }]
        local row, column = x[2][3]:copy(), x[{ {}, {}, { 1, 1 } }]:copy()
        local flat = formula(x:copy():reshape(-1), row:expand(shape):reshape(-1), column:expand(shape):reshape(-1))
        assert.same(flat:totable(), numbers.flat(formula(x, row, column)))
        assert.same(flat:totable(), numbers.flat(formula(x:copy(), row, column)))
      end
    end
  end)

  it("takes folds of short rows, a row to each lane", function()
    local function standardise(y)
      local along = { axis = 2, keepdims = true }
      return cl.where(y:gt(y:min(along)), (y - y:mean(along)) / y:std(along), y:max(along)):astype "float16"
    end
    for _, shape in ipairs { { 1003, 7 }, { 3, 19, 101 } } do
      local x = dev:normal(shape, { seed = 1, dtype = "float16" })
      assert.is_true((cl.compile(standardise)(x) - standardise(x)):abs():max() <= 0.002)
    end
    assert.same({}, require("lunacl.runtime.builder").refusals(dev))
  end)

  it("rounds a last step to float16 before a fold, as if it were stored", function()
    local x = dev:array({ { 1.03, -1 }, { 1.003, -1 } }, "float16")
    local function sums(y)
      return (y * y:abs()):sum(2)
    end
    assert.same(sums(x):totable(), cl.compile(sums)(x):totable())
  end)

  it("may write over its operand, though a row's last vector overlaps the one before #kernels", function()
    local x = dev:arange(5 * 27):reshape(5, 27)
    local part = x[{ {}, { 2, 25 } }]
    local root = cl.fuse(part.sqrt)
    local expected = root(part):totable()
    root(part, { out = part })
    assert.same(expected, part:totable())
    assert.same({ 0, 25, 26 }, { x[1][1], x[1][26], x[1][27] })
  end)
end)
