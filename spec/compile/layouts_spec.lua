-- Channels last between layers, and what a plan keeps of its weights.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local info_of = require("lunacl.runtime.devices").info_of
local launches = require "spec.support.launches"
local planned = require "spec.support.planned"
local repacking = require "spec.support.repacking"
local tiled = require "spec.support.tiled"

local dev = cl.device()
local layer, weights = tiled.layers(dev)

-- A word for each of a function's nodes: where the second axis lies in its first operand and in its output.
local function layouts_of(work, ...)
  local words, plan = {}, planned(info_of(dev), 0, work, ...)
  for i, node in ipairs(plan.graph.nodes) do
    local x, y = node.operands[1], node.outputs[1]
    words[i] = (type(x) == "table" and x.strides[2] == 1 and "L" or "p") .. (y.strides[2] == 1 and "L" or "p")
  end
  return table.concat(words, " "), plan
end

local function is_right(work, ...)
  tiled.assert_alike(tiled.on_host(work(...)), tiled.on_host(cl.compile(work)(...)))
end

describe("where layers want their channels last", function()
  local x, first, middle, last = weights({ 2, 3, 6, 10 }, 1), layer { 8, 3 }, layer { 8, 8 }, layer { 4, 8 }
  local function between(work)
    return function(y)
      return last(work(first(y)))
    end
  end

  it("the arrays between them lie so, but not the argument or the result #kernels", function()
    local work = between(function(y)
      return (middle(y) + y):relu()
    end)
    local _ <close> = repacking()
    assert.equal("pL LL Lp", (layouts_of(work, x)))
    is_right(work, x)
  end)

  it("but one that does not gets its way, if it would lose more than the others gain", function()
    local work = between(middle)
    local function is_middle(p)
      return p.inputs.count == p.channels.count
    end
    for loss, expected in pairs { [1e3] = "pp pp pp", [1e-3] = "pL LL Lp" } do
      local _ <close> = repacking(function(p)
        return not is_middle(p)
      end, function(p)
        local turned = (p.inputs.x == 1 and 1 or 0) + (p.channels.y == 1 and 1 or 0)
        return 1e-6 * (is_middle(p) and loss * 10 ^ turned or 10 ^ -turned)
      end)
      assert.equal(expected, (layouts_of(work, x)))
    end
  end)

  it("pooling keeps the layout of an argument, unless the layer after it would lose by that", function()
    local own, pixels = layer { 4, 64 }, weights({ 1, 6, 10, 64 }, 1):permute(1, 4, 2, 3)
    for factor, expected in pairs { [1e3] = "Lp pp", [1e-3] = "LL Lp" } do
      local _ <close> = repacking(function() end, function(p)
        return 1e-6 * (p.inputs.x == 1 and factor or 1)
      end)
      assert.equal(expected, (layouts_of(function(y)
        return own(conv.max_pool2d(y, 2))
      end, pixels)))
    end
  end)

  it("also with one axis and with three", function()
    local _ <close> = repacking()
    for apply, shape in pairs { [conv.conv1d] = { 2, 4, 9 }, [conv.conv3d] = { 1, 4, 3, 4, 5 } } do
      local own = layer({ 4, 4, table.unpack({ 3, 3, 3 }, 1, #shape - 2) }, nil, apply)
      assert.equal("pL Lp", (layouts_of(function(y)
        return own(own(y))
      end, weights(shape, 1))))
    end
  end)

  local gain, matrix, wide = weights({ 8 }, 1), weights({ 8, 8 }, 0.3), layer { 32, 8 }
  for _, case in ipairs {
    {
      "pooling, resizing, a concat and a slice",
      "pL LL LL LL Lp",
      function(y)
        local raised = conv.resize(middle(conv.max_pool2d(y, 2)), { 6, 10 }, { method = "nearest" })
        return cl.concat({ y, raised }, 2)[{ {}, { 5, 12 } }]
      end,
    },
    {
      "a gate from the mean of each channel",
      "pL LL Lp",
      function(y)
        return y * y:mean({ axis = { 3, 4 }, keepdims = true }):sigmoid()
      end,
    },
    {
      "a border",
      "pL LL LL Lp",
      function(y)
        return y:pad({ 0, 0, 0, 1 }, { border = "mirror" })
      end,
    },
    {
      "a norm and a matmul along the channels, with no copy",
      "pL pp pp Lp",
      function(y)
        return y + (y:permute(1, 3, 4, 2):layer_norm(gain):matmul(matrix) * gain):permute(1, 4, 2, 3)
      end,
    },
    {
      "a norm over all of an image",
      "pL LL Lp",
      function(y)
        return y:reshape(2, -1):layer_norm():reshape(y.shape)
      end,
    },
    {
      "a pixel shuffle",
      "pL LL pL Lp",
      function(y)
        return wide(y):reshape(2, 8, 2, 2, 6, 10):permute(1, 2, 5, 3, 6, 4):reshape(2, 8, 12, 20)
      end,
    },
    {
      "but not through a sort, which goes along rows",
      "pp pp pp",
      function(y)
        return y:sort()
      end,
    },
    {
      "nor through a norm over groups of channels, and the formula after it",
      "pp pp pp pp",
      function(y)
        return y:reshape(2, 2, -1):layer_norm():reshape(y.shape) * gain:reshape(8, 1, 1)
      end,
    },
    {
      "nor through a view that no strides would give",
      "pp pp",
      function(y)
        return y:reshape(2, -1)[{ {}, { 8, 407 } }]:reshape(2, 8, 5, 10)
      end,
    },
  } do
    local name, expected, work = case[1], case[2], between(case[3])
    it("that goes on through " .. name .. ", in no more memory", function()
      local planar
      do
        local _ <close> = repacking(function() end)
        planar = select(2, layouts_of(work, x))
      end
      local _ <close> = repacking()
      local words, plan = layouts_of(work, x)
      assert.equal(expected, words)
      assert.same(planar.graph.sizes, plan.graph.sizes)
    end)

    it("the result is the same with " .. name .. " #long", function()
      local _ <close> = repacking()
      is_right(work, x)
    end)
  end

  it("tiles give the same #long", function()
    local _ <close> = repacking()
    tiled.compare(
      between(function(y)
        return cl.concat({ y, middle(y):tanh() }, 2)[{ {}, { 5, 12 } }]
      end),
      weights({ 1, 3, 120, 160 }, 1),
      500000
    )
  end)
end)

describe("what a plan derives from a weight", function()
  local x, w = weights({ 2, 8, 6, 10 }, 1), weights({ 8, 8, 3, 3 }, 0.1)
  local function work(y)
    return conv.conv2d(y, w, { padding = 1 })
  end
  -- The launches of a call that derives nothing.
  local function least()
    local steps = 0
    local _ <close> = setmetatable({ print = print }, {
      __close = function(own)
        _G.print = own.print
      end,
    })
    _G.print = function() end
    for _, step in ipairs((cl.compile(work):explain(x))) do
      steps = steps + (step.is_once and 0 or 1)
    end
    return steps
  end

  it("is computed once, and again when that is written to, replaced or trimmed away", function()
    local _ <close> = repacking()
    local net = cl.compile(work)
    assert.is_true(least() < launches(dev, work, x))
    for _, change in ipairs {
      function() end,
      function()
        w[{ 3, 2 }] = 5
      end,
      function()
        w = weights(w.shape, 0.1)
      end,
      function()
        dev:trim()
      end,
    } do
      change()
      tiled.assert_alike(tiled.on_host(work(x)), tiled.on_host(net(x)))
      assert.equal(least(), launches(dev, net, x))
    end
  end)

  it("is a workspace once the weight is seen to change at every call", function()
    local _ <close> = repacking()
    local net = cl.compile(work)
    for turn = 1, 4 do
      w[{ 1, 1 }] = turn
      tiled.assert_alike(tiled.on_host(work(x)), tiled.on_host(net(x)))
    end
    assert.equal(launches(dev, work, x), launches(dev, net, x))
  end)

  it("serves inputs of other sizes, and goes with a trim", function()
    local _ <close> = repacking()
    local net, fewer = cl.compile(work), x:slice(1, 1)
    local function used()
      dev:collect()
      return dev:memory().used
    end
    dev:trim()
    local before = used()
    net(x)
    local after = used()
    net(fewer)
    assert.is_true(after >= before + w.bytes)
    assert.equal(after, used())
    dev:trim()
    assert.equal(before, used())
  end)

  it("is not kept if there is room for only one layer's", function()
    local _ <close> = repacking()
    local layers, y = {}, weights({ 1, 64, 2, 2 }, 1)
    for i = 1, 16 do
      layers[i] = layer { 64, 64 }
    end
    local function chain(own)
      for _, each in ipairs(layers) do
        own = each(own)
      end
      return own
    end
    local net, expected = cl.compile(chain), tiled.on_host(chain(y))
    tiled.assert_alike(expected, tiled.on_host(tiled.within(dev, 8 * 64 * 64 * 9 * 4, net, y)))
    tiled.assert_alike(expected, tiled.on_host(net(y)))
  end)
end)
