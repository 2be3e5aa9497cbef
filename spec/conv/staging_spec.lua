-- Layers on copies of their arrays with channels last, and on views that lie so.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local info_of = require("lunacl.runtime.devices").info_of
local planned = require "spec.support.planned"
local repacking = require "spec.support.repacking"
local tiled = require "spec.support.tiled"
local tuning = require "lunacl.runtime.tuning"
local view = require "lunacl.plan.view"

local dev = cl.device()
local _, weights = tiled.layers(dev)

-- Until it is closed, any layer is quickest with channels last, copies take no time, and a slab has so many bytes.
local function slabs_of(bytes)
  local tuned, stub = tuning.of(info_of(dev)).products, repacking()
  local usual = tuned.staging
  tuned.staging = { bytes = bytes, launch = 0, megabyte = 0 }
  return setmetatable({}, {
    __close = function()
      local _ <close> = stub
      tuned.staging = usual
    end,
  })
end

local function channels_last(x)
  return x:transpose(1, 3, 4, 2):permute(1, 4, 2, 3)
end

describe("a layer on copies with channels last", function()
  local x, w, bias = weights({ 3, 8, 50, 9 }, 1), weights({ 8, 8, 3, 3 }, 0.1), weights({ 8 }, 1)
  local function with_residual(y)
    return conv.conv2d(y, w, { padding = 1, bias = bias, residual = y, relu = true })
  end

  for _, case in ipairs {
    { "with a bias and a residual #kernels", with_residual },
    {
      "with a stride, a dilation and rows that are all padding #long",
      function(y)
        return conv.conv2d(y, w, { stride = 2, dilation = 2, padding = { { 30, 1 }, { 0, 2 } } })
      end,
    },
    {
      "that is transposed #long",
      function(y)
        return conv.conv_transpose2d(y, w, { stride = 2, padding = 1 })
      end,
    },
    {
      "with an epilogue #long",
      function(y)
        return (conv.conv2d(y, w, { padding = 1 }) * bias:reshape(8, 1, 1) + y[1]):tanh()
      end,
    },
  } do
    it("gives the same whole, in images and in rows, " .. case[1], function()
      local expected = tiled.on_host(case[2](x))
      for _, bytes in ipairs { 1 << 20, 1 << 16, 1 << 14 } do
        local _ <close> = slabs_of(bytes)
        tiled.assert_alike(expected, tiled.on_host(cl.compile(case[2])(x)))
      end
    end)
  end

  it("keeps to the bytes of a slab, and copies only what lies otherwise", function()
    local _ <close> = slabs_of(1 << 14)
    -- The count of the copies that have x's width, and the bytes of the largest.
    local function copies(level, work, ...)
      local count, most = 0, 0
      for _, step in ipairs(planned(info_of(dev), level, work, ...).steps) do
        if step.build.variant.name:find "^copy" and step[2].shape[4] == x.shape[4] then
          count, most = count + 1, math.max(most, view.bytes(step[2]))
        end
      end
      return count, most
    end
    local function into(y, out)
      return conv.conv2d(y, w, { padding = 1, out = out })
    end
    local count, most = copies(0, with_residual, x)
    assert.is_true(count >= 3 * 3 * x.bytes // (1 << 14) and 3 * most <= 1 << 14)
    assert.equal(0, (copies(1, with_residual, x)))
    assert.equal(3, (copies(0, into, x, channels_last(x))))
    assert.equal(0, (copies(0, into, channels_last(x), channels_last(x))))
  end)

  it("has the same bits from the host", function()
    local _ <close> = slabs_of(1 << 14)
    local options = { padding = 1, bias = bias }
    assert.equal(conv.conv2d(x, w, options):read(), conv.conv2d(tiled.on_host(x), w, options).data)
  end)
end)

describe("a layer on views with channels last", function()
  it("gives a contiguous result, or fills such a view", function()
    local x, w = weights({ 2, 16, 5, 9 }, 1), weights({ 16, 16, 3, 3 }, 0.1)
    local expected, y, out = conv.conv2d(x, w, { padding = 1 }), channels_last(x), channels_last(x)
    assert.is_true(conv.conv2d(y, w).is_contiguous)
    conv.conv2d(y, w, { padding = 1, out = out })
    tiled.assert_alike(tiled.on_host(expected), tiled.on_host(out))
  end)
end)
