-- What a compiled function launches.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local launches = require "spec.support.launches"

local dev, seed = cl.device(), 0

local function normal(...)
  seed = seed + 1
  return dev:normal({ ... }, { seed = seed })
end

-- The function must give the same compiled, in so many launches.
local function takes(count, work, ...)
  local net, expected = cl.compile(work), work(...)
  local actual = net(...)
  assert.same({ expected.dtype, expected.shape }, { actual.dtype, actual.shape })
  assert.close_to(require("spec.support.numbers").flat(expected), actual, expected.dtype == "float16" and 2e-3 or 1e-5)
  assert.equal(count, launches(dev, net, ...))
  assert.same({}, require("lunacl.runtime.builder").refusals(dev))
end

describe("a product's kernel does the chain after it:", function()
  it("a scale, a bias, SiLU and a residual after a convolution #kernels", function()
    local w, gain, shift = normal(4, 4, 3, 3), normal(4, 1, 1), normal(4, 1, 1)
    takes(1, function(x)
      return (conv.conv2d(x, w, { padding = 1 }) * gain + shift):silu() + x
    end, normal(2, 4, 5, 9))
  end)

  it("a chain after a depthwise and a transposed layer, and one that changes the dtype #slow", function()
    local x, w = normal(1, 6, 9, 11), normal(6, 1, 3, 3)
    takes(1, function(y)
      return conv.conv2d(y, w, { groups = 6, stride = 2, relu = true }):tanh():astype "float16"
    end, x)
    takes(1, function(y)
      return conv.conv_transpose2d(y, w, { stride = 2 }) * 0.5
    end, x)
  end)

  it("so layer norm, matmul, GELU, matmul and a residual are three", function()
    local gain, shift, up, down = normal(16), normal(16), normal(16, 24), normal(24, 16)
    takes(3, function(x)
      return (x:layer_norm(gain, shift):matmul(up) + up[1]):gelu():matmul(down) + shift + x
    end, normal(2, 9, 16))
  end)

  it("a chain after a permutation of its result, which it then writes in that order #kernels", function()
    local w, gain, matrix = normal(6, 4, 3, 3), normal(6), normal(4, 4)
    local image, other = normal(2, 4, 5, 9), normal(5, 1, 6)
    local function work(x)
      return (conv.conv2d(x, w, { padding = 1 }):permute(1, 3, 4, 2) * gain + other):tanh()
    end
    -- A kernel that stores only planes may still be followed by a copy, so this counts the nodes.
    local plan = require "spec.support.planned"(require("lunacl.runtime.devices").info_of(dev), 0, work, image)
    assert.equal(1, #plan.graph.nodes)
    assert.close_to(require("spec.support.numbers").flat(work(image)), cl.compile(work)(image), 1e-5)
    takes(1, function(x)
      return x + (x:permute(1, 3, 4, 2):matmul(matrix) * matrix[1]):permute(1, 4, 2, 3)
    end, normal(2, 4, 5, 9))
  end)

  it("and after its rows are reshaped to two axes, which change places", function()
    local matrix = normal(16, 16)
    takes(1, function(x, residual)
      return (x:matmul(matrix) + matrix[1]):reshape(5, 3, 16):permute(2, 1, 3) + residual
    end, normal(15, 16), normal(3, 5, 16))
  end)

  it("but not if the product itself is wanted too", function()
    local x, w, kept = normal(9, 16), normal(16, 24), nil
    takes(2, function(y)
      kept = y:matmul(w)
      return kept * 2
    end, x)
    assert.equal(x:matmul(w):read(), kept:read())
  end)
end)

describe("one launch does", function()
  local x = normal(6, 40)

  it("elementwise work and the fold of it", function()
    takes(1, function(y)
      return ((y - y:flip()) * y):sum(2)
    end, x)
  end)

  it("a pixel shuffle and the chain after it", function()
    local gain = normal(2, 1, 1)
    takes(1, function(y, other)
      local large = y:reshape(2, 2, 2, 5, 6):permute(1, 4, 2, 5, 3):reshape(2, 10, 12)
      return ((large + other) * gain):tanh()
    end, normal(8, 5, 6), normal(10, 12))
  end)

  it("a masked softmax, and a norm that is written out #kernels", function()
    takes(1, function(y)
      return cl.where(y:gt(-1), y * 0.125, -1 / 0):softmax()
    end, x)
    takes(1, function(y)
      return y * ((y * y):mean { axis = 2, keepdims = true } + 1e-6):rsqrt()
    end, x)
  end)
end)

describe("concat", function()
  it("is written in place by its sources, also inside another, and they can still be read", function()
    local w = normal(4, 4, 3, 3)
    takes(3, function(x)
      local skip = conv.conv2d(x, w, { padding = 1 })
      return cl.concat({ cl.concat({ skip, conv.conv2d(skip, w, { padding = 1 }) }, 2), x * 2 }, 2)
    end, normal(2, 4, 5, 9))
  end)
end)

describe("what depends only on weights", function()
  local x, w, gain, scale = normal(9, 16), normal(16, 24), normal(24), 2
  local function work(y)
    return y:matmul(w * gain * scale)
  end

  it("is computed once, and again when one is written to, replaced or trimmed away", function()
    local net = cl.compile(work)
    for _, change in ipairs {
      function() end,
      function()
        gain[3] = 5
      end,
      function()
        w[{ {}, 2 }]:write(normal(16):read())
      end,
      function()
        dev:kernel "kernel void clear(global float *x) { x[get_global_id(0)] = 0; }"(4, gain)
      end,
      function()
        w, scale = normal(16, 24), 3
      end,
      function()
        dev:trim()
      end,
    } do
      change()
      assert.equal(work(x):read(), net(x):read())
      assert.equal(1, launches(dev, net, x))
    end
  end)

  it("serves inputs of other shapes too", function()
    local net = cl.compile(work)
    net(x)
    dev:collect()
    local used = dev:memory().used
    net(x:slice(1, 8)):free()
    assert.equal(used, dev:memory().used)
  end)
end)
