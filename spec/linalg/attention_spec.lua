local attention = require "spec.support.attention"
local cl = require "lunacl"
local devices = require "spec.support.devices"
local launches = require "spec.support.launches"
local numbers = require "spec.support.numbers"
local planned = require "spec.support.planned"
local scattered = require("spec.support.against_numpy").scattered
local tiled = require "spec.support.tiled"
local watchdog = require "lunacl.runtime.watchdog"

local dev, seed = cl.device(), 0

local function drawn(shape, dtype)
  seed = seed + 1
  return dev:normal(shape, { seed = seed, dtype = dtype })
end

local function check(q, k, v, options)
  local expected = attention.expected(q, k, v, options or {})
  attention.assert_alike(expected, cl.attention(q, k, v, options))
end

describe("cl.attention", function()
  it("agrees with the definition for any lengths, with broadcast and grouped heads, on any views", function()
    local random = numbers.generator(3)
    for _, case in ipairs {
      { { 1, 1 }, { 1, 1 }, { 1, 1 } },
      { { 2, 70, 24 }, { 2, 131, 24 }, { 2, 131, 17 } },
      { { 2, 6, 5, 8 }, { 2, 2, 9, 8 }, { 1, 2, 9, 3 } },
      { { 1, 4, 5, 8 }, { 3, 2, 9, 8 }, { 3, 1, 9, 3 } },
      { { 2, 1, 2, 2, 3, 4 }, { 1, 2, 2, 1, 5, 4 }, { 2, 2, 1, 2, 5, 4 } },
      { { 1, 1, 16 }, { 1, 2500, 16 }, { 1, 2500, 16 } },
    } do
      local q, k, v = drawn(case[1]), drawn(case[2]), drawn(case[3])
      check(q, k, v)
      check(scattered(random, q), scattered(random, k), scattered(random, v), { causal = true, scale = -0.3 })
    end
  end)

  it("takes heads of any size #long", function()
    check(drawn { 5, 100 }, drawn { 40, 100 }, drawn { 40, 200 })
    check(drawn { 5, 300 }, drawn { 9, 300 }, drawn { 9, 270 })
  end)

  it("takes half floats and doubles #long", function()
    for _, dtype in ipairs { "float16", "bfloat16", dev:info().float64 and "float64" or nil } do
      local mask = drawn({ 1, 20, 70 }, dtype)
      check(drawn({ 2, 20, 32 }, dtype), drawn({ 2, 70, 32 }, dtype), drawn({ 2, 70, 40 }, dtype), { mask = mask })
    end
  end)

  it("broadcasts masks of floats and of bools, and gives zeroes to a query that sees no key", function()
    local q, k, v = drawn { 2, 20, 8 }, drawn { 2, 70, 8 }, drawn { 2, 70, 8 }
    for _, shape in ipairs { { 2, 20, 70 }, { 2, 1, 70 }, { 1, 20, 1 } } do
      local mask = drawn(shape)
      check(q, k, v, { mask = mask, causal = shape[2] == 1 })
      check(q, k, v, { mask = mask:gt(0) })
      check(q, k, v, { mask = cl.where(mask:gt(0), mask, -math.huge) })
    end
  end)

  it("gives equal shares under a mask of the least float, and follows scores that rise far", function()
    local q, k, v = drawn { 3, 8 }, drawn { 200, 8 }, drawn { 200, 8 }
    check(q, k, v, { mask = dev:array { { -(2 ^ 128 - 2 ^ 104) } } })
    check(q * 0, k, v, { mask = dev:arange(200, "float32"):unsqueeze(1) * 3 })
    check(q, k, v, { scale = 1e20 })
  end)

  it("spreads infinities and NaN as its steps would", function()
    for place = 1, 3 do
      for _, odd in ipairs { math.huge, -math.huge, 0 / 0 } do
        local operands = { drawn { 4, 8 }, drawn { 70, 8 }, drawn { 70, 8 } }
        operands[place][{ 2, 3 }] = odd
        check(table.unpack(operands))
      end
    end
  end)

  it("stays accurate over very many keys", function()
    local keys = 300000
    local k, v = dev:array { { 0.1, 0.2 } }, dev:array { { 0.7, 1.1 } }
    local y = cl.attention(k, k:expand(keys, 2), v:expand(keys, 2))
    attention.assert_alike({ 0.7, 1.1 }, y)
  end)

  it("gives zeroes for no keys, and the mean of the values for no depth", function()
    assert.same({ { 0, 0 } }, cl.attention(drawn { 1, 3 }, drawn { 0, 3 }, drawn { 0, 2 }):totable())
    assert.same({ 0, 2 }, cl.attention(drawn { 0, 3 }, drawn { 4, 3 }, drawn { 4, 2 }).shape)
    assert.same({ { 2 } }, cl.attention(drawn { 1, 0 }, drawn { 2, 0 }, dev:array { { 1.0 }, { 3.0 } }):totable())
  end)

  it("fills any view in one launch, and may fill an operand", function()
    local q, k, v = drawn { 3, 90, 8 }, drawn { 3, 90, 8 }, drawn { 3, 90, 8 }
    local expected, out =
      attention.expected(q, k, v, { scale = 0.5 }), dev:empty("float32", { 90, 3, 8 }):permute(2, 1, 3)
    assert.equal(1, launches(dev, cl.attention, q, k, v, { out = out, scale = 0.5 }))
    attention.assert_alike(expected, out)
    assert.equal(k, cl.attention(q, k, v, { out = k, scale = 0.5 }))
    attention.assert_alike(expected, k)
  end)

  it("runs in tiles of heads and of queries, causal or not #long", function()
    local k, v = drawn { 2, 2000, 16 }, drawn { 2, 2000, 16 }
    for _, causal in ipairs { false, true } do
      tiled.compare(function(x)
        return cl.attention(x * 2, k, v, { causal = causal }):permute(2, 1, 3):reshape(-1, 32) + 1
      end, drawn { 2, 3000, 16 }, 200 << 10)
    end
  end)

  it("gives no work-group of a card more than the watchdog allows", function()
    local q, k = dev:empty("float32", { 64, 128 }), dev:empty("float32", { 1, 128 }):expand(1 << 22, 128)
    for name, info in pairs(devices) do
      for _, step in ipairs(type(info) == "table" and planned(info, 12, cl.attention, q, k, k).steps or {}) do
        local least = step.kernel == 1 and 64 * (1 << 22) * 256 / 16 or 0
        assert(step.work >= least and step.work / step.groups <= watchdog.group_work(info), name)
      end
    end
  end)

  it("says what is wrong with its arguments", function()
    local x, other = drawn { 4, 5, 8 }, drawn { 3, 5, 8 }
    for message, arguments in pairs {
      ["k must be a buffer"] = { x, 1, x },
      ["floats of one dtype"] = { x, x, dev:empty("int32", { 4, 5, 8 }) },
      ["each needs an axis of tokens"] = { x[1][1], x, x },
      ["rows of q and k must have one length"] = { x, drawn { 4, 5, 7 }, x },
      ["same number of rows"] = { x, x, drawn { 4, 6, 8 } },
      ["leading axes must broadcast"] = { x, other, other },
      ["does not broadcast to the scores"] = { x, x, x, { mask = x } },
      ["must have bools or floats"] = { x, x, x, { mask = dev:empty("int32", 5) } },
      ["causal must be"] = { x, x, x, { causal = 1 } },
      ["scale must be"] = { x, x, x, { scale = "1" } },
      ["out is"] = { x, x, x, { out = other } },
      ["casual"] = { x, x, x, { casual = true } },
    } do
      local ok, err = pcall(cl.attention, table.unpack(arguments))
      assert.same({ false, "invalid" }, { ok, cl.error_kind(err) }, message)
      assert.matches(message, tostring(err), 1, true)
    end
  end)
end)
