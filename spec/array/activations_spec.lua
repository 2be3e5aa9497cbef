local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local numbers = require "spec.support.numbers"

local dev = cl.device()

describe("relu, sigmoid, silu and gelu", function()
  it("follow their definitions, at the edges of a dtype too", function()
    against_numpy.judge(dev, function(expect)
      local x = dev:array(against_numpy.edges "float32")
      x = cl.concat { x, dev:arange(-12, 12, 0.125) }
      expect({ python = "np.maximum(x, 0)" }, x:relu(), x)
      expect({ python = "1 / (1 + np.exp(-x.astype(F64)))", dtype = "float32", tolerance = 3e-7 }, x:sigmoid(), x)
      expect({ python = "x / (1 + np.exp(-x.astype(F64)))", dtype = "float32", tolerance = 5e-7 }, x:silu(), x)
      local gelu = "x.astype(F64) / 2 * np.vectorize(math.erfc)(-x.astype(F64) / 2 ** 0.5)"
      expect({ python = gelu, dtype = "float32", tolerance = 1e-6 }, x:gelu(), x)
    end)
  end)

  it("fuse, and only relu keeps integers", function()
    local x = dev:array({ -3, 0, 2 }, "int16")
    assert.same({ "int16", { 0, 0, 2 } }, { x:relu().dtype, x:relu():totable() })
    local fused = cl.fuse(function(y)
      return y:relu() + y:sigmoid() + y:gelu()
    end)
    assert.close_to({ 0.0474259 - 0.0040497, 0.5, 2 + 0.8807971 + 1.9544997 }, fused(x))
  end)
end)

describe("softmax", function()
  it("works along any axis of any view, for short rows and for one long one", function()
    against_numpy.judge(dev, function(expect)
      for seed, shape in ipairs { { 1 }, { 7, 1000 }, { 300, 5, 33 }, { 7, 501, 3 }, { 1, 70001 } } do
        local x = dev:normal(shape, { seed = seed, mean = 1000, deviation = 3 })
        for axis = 1, #shape do
          local view = axis == 1 and against_numpy.scattered(numbers.generator(seed), x) or x
          local case = { python = ("softmax(x, %d)"):format(axis - 1), dtype = "float32", of_largest = 2e-6 }
          expect(case, view:softmax(axis), x)
        end
      end
      for _, shape in ipairs { { 3, 50 }, { 70001 } } do
        local x = dev:normal(shape, { seed = 1, dtype = "float16", deviation = 4 })
        expect({ python = "softmax(x, -1)", dtype = "float16", of_largest = 1e-3 }, x:softmax(), x)
      end
    end)
  end)

  it("takes minus infinity as a mask, and keeps NaN to its row #kernels", function()
    local shares =
      dev:array({ { -1 / 0, 5, 5 }, { 1, 0 / 0, 2 }, { -1 / 0, -1 / 0, -1 / 0 }, { 1 / 0, 0, 0 } }):softmax()
    assert.close_to({ 0, 0.5, 0.5 }, shares[1])
    for _, share in ipairs(numbers.flat(shares:slice(2))) do
      assert.is_true(share ~= share)
    end
  end)

  it("gives nothing for no rows, and refuses an axis that is not there", function()
    local x = dev:buffer("float32", { 0, 3 })
    assert.same({ 0, 3 }, x:softmax().shape)
    assert.raises("invalid", "axis", x.softmax, x, 3)
  end)
end)

describe("a fold that is fused into its rows", function()
  it("may be an extreme with no sum beside it", function()
    local work = cl.compile(function(x)
      return x - x:max({ axis = 2, keepdims = true })
    end)
    for _, shape in ipairs { { 5, 100 }, { 4000, 3 } } do
      local x = dev:normal(shape, { seed = 1 })
      assert.same((x - x:max({ axis = 2, keepdims = true })):totable(), work(x):totable())
    end
    assert.same({}, require("lunacl.runtime.builder").refusals(dev))
  end)
end)

describe("layer_norm", function()
  it("takes rows of any length and layout, far from zero too, and as many axes as its gain has", function()
    against_numpy.judge(dev, function(expect)
      for seed, shape in ipairs { { 300, 5, 33 }, { 7, 501, 3 }, { 2, 1, 70001 } } do
        local mean = shape[3] > 3 and 1000 or 10 -- three numbers may lie closer together than a float32 mean of 1000
        local x = dev:normal(shape, { seed = seed, mean = mean, deviation = 3 })
        for first = 2, 3 do
          local gain, shift = (first == 3 and x[1][1] or x[1]) - mean, dev:normal { table.unpack(shape, first) }
          local view = first == 2 and against_numpy.scattered(numbers.generator(seed), x) or x
          local case = { python = "layer_norm(x, y, z)", dtype = "float32", of_largest = 2e-5 } -- a float32 mean
          expect(case, view:layer_norm(gain, shift), x, gain, shift)
        end
      end
      local x = dev:normal({ 3, 50 }, { seed = 1, dtype = "float16", deviation = 400 })
      local case = { python = "layer_norm(x, epsilon=9e4)", dtype = "float16", of_largest = 1e-3 }
      expect(case, x:layer_norm(nil, nil, { epsilon = 9e4 }), x)
    end)
  end)

  it("and softmax are right to the last bit of a float16, in a small team and a large one #kernels", function()
    for _, length in ipairs { 24, 197, 1032 } do
      local x = dev:normal({ 3, length }, { seed = length, mean = 9, dtype = "float16" })
      local name = length == 197 and "softmax" or "layer_norm"
      local gain = name == "layer_norm" and x[1] / 9 or nil
      local rows, results = x:totable(), x[name](x, gain):totable()
      local gains, mean, squares, powers = gain and gain:totable(), 0, 0, 0
      for _, value in ipairs(rows[3]) do
        mean, squares, powers = mean + value / length, squares + value * value / length, powers + math.exp(value)
      end
      for i, value in ipairs(rows[3]) do
        local expected = gains and (value - mean) / math.sqrt(squares - mean * mean + 1e-5) * gains[i]
          or math.exp(value) / powers
        assert.is_true(math.abs(results[3][i] - expected) <= 6e-4 * math.abs(expected) + 2e-6, name)
      end
    end
  end)

  it("names what does not fit", function()
    local x = dev:buffer("float32", { 2, 3 })
    assert.raises("invalid", "gain is [2], but must have the shape of the last axes", x.layer_norm, x, x[{ {}, 1 }])
    assert.raises("invalid", "they need one shape", x.layer_norm, x, x[1], x)
    assert.raises("invalid", "epsilon", x.layer_norm, x, nil, nil, { epsilon = -1 })
  end)
end)
