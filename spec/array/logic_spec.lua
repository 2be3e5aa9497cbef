-- Comparisons, bit operators, bools and half floats.
local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local core = require "lunacl.core"
local numbers = require "spec.support.numbers"

local dev = cl.device()

-- A column and a row of edges, which broadcast to every pair.
local function pairs_of(a, b)
  return dev:array(against_numpy.edges(a), a):unsqueeze(2), dev:array(against_numpy.edges(b or a), b or a)
end

describe("as in NumPy,", function()
  it("comparisons take NaN, mixed signs, and numbers that the dtype cannot hold", function()
    against_numpy.judge(dev, function(add)
      local function case_of(name)
        local python =
          { lt = "less", le = "less_equal", gt = "greater", ge = "greater_equal", eq = "equal", ne = "not_equal" }
        local function work(x, y)
          return x[name](x, y)
        end
        return { work, 1, 2, python = ("exactly(np.%s, x, y)"):format(python[name]) }
      end
      local function compare(name, x, y)
        add({ python = case_of(name).python }, x[name](x, y), x, y)
      end
      local row, cases = dev:array { -math.huge, -1, -0.0, 0, 0.1, 1, math.huge, 0 / 0 }, {}
      for name in ("lt le gt ge eq ne"):gmatch "%S+" do
        cases[#cases + 1] = case_of(name)
      end
      against_numpy.add_cases(add, { row:unsqueeze(2), row }, cases)
      compare("lt", pairs_of("int64", "uint64"))
      compare("ge", pairs_of("uint64", "int8"))
      compare("eq", pairs_of("float16", "bool"))
      for _, number in ipairs { -1, 200, 300, 1 << 40 } do
        compare("gt", pairs_of "uint8", number)
      end
      local halves = pairs_of "float16"
      compare("eq", halves, 0.1)
      add({ python = "np.isnan(x)" }, halves:isnan(), halves)
      add({ python = "np.isfinite(x)" }, halves:isfinite(), halves)
    end)
  end)

  it("bit operators take integers of either sign, bools, and any count of bits", function()
    against_numpy.judge(dev, function(add)
      for _, mix in ipairs { { "int8" }, { "uint64" }, { "int16", "uint8" }, { "bool" } } do
        local cases = {}
        for text in (mix[1] == "bool" and "x&y x|y x~y ~x&y" or "x&y x|y x~y ~x&y x<<y x>>y"):gmatch "%S+" do
          cases[#cases + 1] = { load("local x, y = ... return " .. text), 1, 2, python = (text:gsub("x~", "x^")) }
        end
        against_numpy.add_cases(add, { pairs_of(table.unpack(mix)) }, cases)
      end
    end)
  end)

  it("where takes buffers, numbers and booleans", function()
    against_numpy.judge(dev, function(add)
      local x, y = pairs_of("int8", "uint8")
      local mask = x:gt(0)
      add({ python = "np.where(x, y, z)" }, cl.where(mask, x, y), mask, x, y)
      add({ python = "np.where(x, 0.5, y)", dtype = "float32" }, cl.where(x, 0.5, y), x, y)
      add({ python = "np.where(x, 1, -1)" }, cl.where(mask, 1, -1), mask)
      add({ python = "np.where(x, False, True)" }, cl.where(mask, false, true), mask)
      add({ python = "x.any(0)" }, x:any(1), x)
      add({ python = "x.all(1)" }, mask:all(2), mask)
    end)
  end)
end)

describe("bools", function()
  it("are Lua's booleans, in tables and as elements", function()
    local mask = dev:array { { true, false }, { false, false } }
    mask[2][1] = true
    assert.same({ "bool", { { true, false }, { true, false } }, false }, { mask.dtype, mask:totable(), mask[1][2] })
    assert.same({ true, false, 2, "\1\1" }, { mask:any(), mask:all(), mask:sum(), mask[1]:fill(true):read() })
    assert.contains(mask, "true  false")
    assert.raises("invalid", "true, false, 1 or 0", mask.fill, mask, 2)
    assert.raises("invalid", "got true", dev.array, dev, { 1, true })
  end)

  it("and floats are refused where NumPy refuses them, with what to write", function()
    local mask, x = dev:array { true }, dev:array { 1 }
    local operators = getmetatable(x)
    assert.raises("invalid", "~ inverts a mask", operators.__unm, mask)
    assert.raises("invalid", "- does not take bools", operators.__sub, mask, mask)
    assert.raises("invalid", { "& takes integers", "float32 and bool" }, operators.__band, x, mask)
    assert.raises("invalid", { "<< takes integers", "1.5" }, operators.__shl, mask, 1.5)
  end)
end)

describe("half floats", function()
  local function on_host(bytes, ...)
    for i = 2, select("#", ...) do
      bytes = core.convert(bytes, select(i - 1, ...), (select(i, ...)))
    end
    return bytes
  end

  it("round to the nearest, and a tie to the even one", function()
    local ties = { 1 + 2 ^ -8, 1 + 3 * 2 ^ -8, -(1 + 2 ^ -8 + 2 ^ -20), 3e38, math.huge }
    assert.same({ 0x3F80, 0x3F82, 0xBF81, 0x7F62, 0x7F80 }, dev:array(ties, "bfloat16"):bitcast("uint16"):totable())
    assert.same(
      { 1, 1 + 2 ^ -9, 2 ^ -24, 65504 },
      dev:array({ 1 + 2 ^ -11, 1 + 3 * 2 ^ -11, 4e-8, 65519 }, "float16"):totable()
    )
    assert.raises("invalid", "range of float16", dev.array, dev, { 65520 }, "float16")
    assert.raises("invalid", "range of bfloat16", dev.array, dev, { 3.4e38 }, "bfloat16")
    if dev:info().float64 then
      assert.equal(1 + 2 ^ -10, dev:array({ 1 + 2 ^ -11 + 2 ^ -40 }, "float64"):astype("float16")[1])
    end
  end)

  for _, dtype in ipairs { "float16", "bfloat16" } do
    it(dtype .. " converts on the device as on the host, and computes as a rounded float32", function()
      local all = dev:arange(1 << 16, "uint16"):bitcast(dtype)
      local wide = dev:empty("float32", #all):write(on_host(all:read(), dtype, "float32"))
      assert.is_true(cl.where(wide:isnan(), all:isnan(), all:astype("float32"):eq(wide)):all())
      local random = numbers.generator(1)
      local x, y = dev:array(random.floats(3000)) * 100, dev:array(random.floats(3000), dtype)
      local narrow = x:astype(dtype)
      assert.equal(on_host(x:read(), "float32", dtype), narrow:read())
      assert.equal((narrow:astype "float32" * y:astype "float32"):astype(dtype):read(), (narrow * y):read())
      assert.near(narrow:astype("float32"):sum(), narrow:sum(), 1e-2)
    end)
  end

  it("meet other dtypes as in NumPy and PyTorch", function()
    for pair, dtype in pairs {
      ["float16 bfloat16"] = "float32",
      ["uint8 bfloat16"] = "bfloat16",
      ["bfloat16 int16"] = "float32",
      ["bool bfloat16"] = "bfloat16",
      ["bfloat16 float32"] = "float32",
    } do
      assert.equal(dtype, require("lunacl.array.promotion").of_pair(pair:match "(%S+) (%S+)"))
    end
  end)

  it("are counted and drawn within their bounds", function()
    assert.same({ 1, 1.5 }, dev:arange(1, 2, 0.5, "bfloat16"):totable())
    local x = dev:random(20000, { seed = 1, dtype = "float16", low = 1, high = 1 + 2 ^ -8 })
    for step, count in ipairs(x:histogram(5, { low = 1, high = 1 + 5 * 2 ^ -10 }):totable()) do
      assert.near(step < 5 and 5000 or 0, count, step < 5 and 300 or 0)
    end
  end)
end)

describe("the operations on whole rows", function()
  it("work on small cases #kernels", function()
    local x = dev:array { { 3, -1, 2 }, { 0, 9, 9 } }
    assert.same(
      { { { -1, 2, 3 }, { 0, 9, 9 } }, { { 2, 1, 1 }, { 1, 2, 2 } } },
      { x:sort():totable(), x:argsort(1):totable() }
    )
    assert.same({ { 3, 2, 4 }, { 0, 9, 18 } }, x:cumsum(2):totable())
    assert.same(
      { { 3, 9, 9 }, { 2, 9 }, { 4, 2 } },
      { x[x:gt(2)]:totable(), x:take({ -1 }, 2):squeeze():totable(), x:histogram(2):totable() }
    )
    assert.same({ { 0, 9, 9 } }, x[dev:array({ 2 }, "int64")]:totable())
    assert.near(143 / 9, x:var(), 1e-5)
  end)

  it("say what is wrong, with the shapes", function()
    local x = dev:array { { 3, -1, 2 }, { 0, 9, 0 / 0 } }
    assert.raises("invalid", { "element 2 of indices", "from 1 to 3, got 4", "float32[2, 3]" }, x.take, x, { 1, 4 }, 2)
    assert.raises("invalid", { "element 1 of indices", "got 0" }, x.take, x, { 0 })
    assert.raises("invalid", "indices must be integers, got float32[2, 3]", x.take, x, x)
    assert.raises("invalid", "mask is [3], but must have the shape of [2, 3]", x.get, x, x[1]:gt(0))
    assert.raises("invalid", "mask must be of bool, got float32[2, 3]", x.set, x, x, 1)
    assert.raises("invalid", "value is [2], which does not broadcast to [3]", x.set, x, x:gt(0), { 1, 2 })
    assert.raises("invalid", "k is 4, but axis 2 of [2, 3] has only 3", x.topk, x, 4)
    assert.raises("invalid", { "float32[2, 3]", "needs low and high" }, x.histogram, x, 4)
    assert.raises("invalid", "below low", x.histogram, x, 4, { low = 1, high = 0 })
    assert.raises("invalid", { "buffers[2] is [3]", "[2, 3]" }, cl.concat, { x, x[1] })
    assert.raises("invalid", { "buffers[2] is [2, 2]", "only in axis 1" }, cl.concat, { x, x[{ {}, { 2, -1 } }] })
    assert.raises("invalid", { "buffers[2] is [3, 2]", "one shape" }, cl.stack, { x, x:permute() })
    assert.raises("invalid", "as in {a, b}", cl.concat, x)
    assert.raises("invalid", { "1 entries", "[2, 3]" }, x.pad, x, { { 1, 1 } })
    assert.raises("invalid", "widths[2][1] must be an integer from 0", x.pad, x, { 0, { -1, 1 } })
    assert.raises("invalid", 'unknown option "dim"', x.sum, x, { dim = 1 })
    assert.raises("invalid", { "axis[2] must be", "[2, 3]" }, x.sum, x, { axis = { 1, 3 } })
  end)
end)
