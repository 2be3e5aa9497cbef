local attention = require "spec.support.attention"
local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local planned = require "spec.support.planned"
local with = require("lunacl.plan.nodes").with

local dev, seed = cl.device(), 0

-- Not every device has a kernel that is worth the change.
local INFO = with(dev:info(), { type = "cpu", vector_width = 8 })

local function drawn(shape, dtype)
  seed = seed + 1
  return dev:normal(shape, { seed = seed, dtype = dtype })
end

-- Queries, keys and values of 4 heads, as views of one projection.
local function heads_of(x)
  local parts = x:reshape(x.shape[1], x.shape[2], 3, 4, 8):permute(3, 1, 4, 2, 5)
  return parts[1], parts[2]:permute(1, 2, 4, 3), parts[3]
end

local function joined(y)
  return y:permute(1, 3, 2, 4):reshape(y.shape[1], y.shape[3], -1)
end

local x, bias, windows = drawn { 6, 20, 96 }, drawn { 4, 20, 20 }, drawn { 3, 1, 20, 20 }
local seen = drawn({ 6, 1, 20, 1 }):gt(-1) & drawn({ 6, 1, 1, 20 }):gt(-1)
local hidden = cl.where(seen, bias[1], -math.huge)

local function names_of(work, ...)
  local names = {}
  for i, node in ipairs(planned(INFO, 0, work, heads_of(... or x)).graph.nodes) do
    names[i] = node.name
  end
  return table.concat(names, " ")
end

local function assert_as_plain(work, ...)
  local expected = numbers.flat(work(...))
  attention.assert_alike(expected, cl.compile(work)(...))
end

local FORMS = {
  ["with no scale"] = function(q, k, v)
    return joined(q:matmul(k):softmax():matmul(v))
  end,
  ["with scales on both factors"] = function(q, k, v)
    return joined((q * 0.5):matmul(0.25 * k):softmax():matmul(v))
  end,
  ["with a divisor and a mask, under which a query may give NaN"] = function(q, k, v)
    return joined((hidden + q:matmul(k) / 3):softmax():matmul(v))
  end,
  ["with a mask that chooses #long"] = function(q, k, v)
    return joined(cl.where(seen, q:matmul(k) * 0.3, -1e4):softmax():matmul(v))
  end,
  ["with a mask that chooses the other way #long"] = function(q, k, v)
    return joined(cl.where(seen, -2, q:matmul(k)):softmax():matmul(v))
  end,
  ["with the batch and the heads as one axis #long"] = function(q, k, v)
    local scores = q:matmul(k):reshape(24, 20, 20)
    return joined(scores:softmax():reshape(6, 4, 20, 20):matmul(v))
  end,
}

local function guarded(q, k, v, stand_in)
  local shares = (q:matmul(k) + hidden):softmax()
  return joined(cl.where(shares:isnan(), stand_in or 0, shares):matmul(v))
end

describe("attention that is written out in a compiled function", function()
  for name, work in pairs(FORMS) do
    it("is one launch " .. name, function()
      assert.equal("attention", names_of(work))
      assert_as_plain(work, heads_of(x))
    end)
  end

  it("is one launch with conversions between its steps", function()
    local function work(q, k, v)
      local scores = (q:astype "float32" * 0.3):astype("float16"):matmul(k):astype "float32" + hidden
      return joined(scores:softmax():astype("float16"):matmul(v))
    end
    assert.equal("attention", names_of(work, dev:empty("float16", x.shape)))
  end)

  it("adds several masks first, also across a reshape #long", function()
    local function work(q, k, v)
      local scores = (q:matmul(k) + bias):reshape(2, 3, 4, 20, 20) + windows
      return joined(scores:reshape(6, 4, 20, 20):softmax():matmul(v))
    end
    assert.equal("add attention", names_of(work))
    assert_as_plain(work, heads_of(x))
  end)

  it("keeps a guard's meaning for any NaN and for any number that stands in #long", function()
    local net, own = cl.compile(guarded), x:copy()
    assert.equal("attention", names_of(guarded))
    own[{ 1, 2, 3 }], own[{ 2, 5, 40 }], own[{ 3, 7, 70 }] = 0 / 0, math.huge, math.huge
    local q, k, v = heads_of(own)
    for _, stand_in in ipairs { 0, 1, 0.0, 1.0 } do
      attention.assert_alike(numbers.flat(guarded(q, k, v, stand_in)), net(q, k, v, stand_in))
    end
  end)

  it("takes a new scale at each call", function()
    local function work(q, k, v, scale)
      return (q:matmul(k) * scale):softmax():matmul(v)
    end
    local net, q, k, v = cl.compile(work), heads_of(x)
    for _, scale in ipairs { 0.5, 0.25 } do
      attention.assert_alike(attention.expected(q, k:permute(1, 2, 4, 3), v, { scale = scale }), net(q, k, v, scale))
    end
  end)

  it("stays as it is where one kernel would do something else", function()
    for name, work in pairs {
      ["another axis"] = function(q, k, v)
        return q:matmul(k):softmax(3):matmul(v)
      end,
      ["transposed shares"] = function(q, k, v)
        return q:matmul(k):softmax():permute(1, 2, 4, 3):matmul(v)
      end,
      ["shares that are used again"] = function(q, k, v)
        local shares = q:matmul(k):softmax()
        return shares:matmul(v) + shares:max { axis = 4, keepdims = true }
      end,
      ["a scale after the mask"] = function(q, k, v)
        return ((q:matmul(k) + bias) * 2):softmax():matmul(v)
      end,
      ["a number that is divided"] = function(q, k, v)
        return (2 / q:matmul(k)):softmax():matmul(v)
      end,
      ["both kinds of mask"] = function(q, k, v)
        return (cl.where(seen, q:matmul(k), -9) + bias):softmax():matmul(v)
      end,
      ["queries that change meanwhile"] = function(q, k, v)
        local scores = q:matmul(k)
        q:assign(v)
        return scores:softmax():matmul(v)
      end,
    } do
      assert.is_nil(names_of(work, x:copy()):find "attention", name)
    end
  end)
end)
