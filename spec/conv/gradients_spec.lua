-- A layer, its transpose and its two gradients are one sum, solved for each of its three arrays.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local numbers = require "spec.support.numbers"
local reference = require "spec.support.conv_reference"
local sampling = require "spec.support.sampling"

local dev = cl.device()

local function random_layer(random, axes)
  local groups = random.pick { 1, 1, 2, 3 }
  local x, w = { random.integer(1, 3) }, { groups * random.pick { 1, 3, 17 }, random.pick { 1, 2, 7 } }
  local options = {
    groups = groups,
    stride = random.integers(axes, 1, 3),
    dilation = random.integers(axes, 1, 2),
    padding = random.integers(2 * axes, 0, 3),
  }
  x[2] = groups * w[2]
  for a = 1, axes do
    w[2 + a] = random.integer(1, axes == 3 and 3 or 4)
    local least = (w[2 + a] - 1) * options.dilation[a] + 1 - options.padding[a] - options.padding[axes + a]
    x[2 + a] = random.integer(math.max(1, least), ({ 70, 19, 6 })[axes])
  end
  return reference.layer(x, w, options), options
end

local function drawn(random, shape)
  local buffer = dev:empty("float32", shape)
  local values = random.floats(#buffer)
  return buffer:write(values), values
end

local function with(options, more)
  for name, value in pairs(options) do
    more[name] = value
  end
  return more
end

describe("over random layers", function()
  for axes = 1, 3 do
    it(
      ("of %d axes, each call agrees with a float64 reference, and the adjoint identity holds"):format(axes)
        .. (axes == 3 and " #slow" or ""),
      function()
        local random = numbers.generator(axes)
        for _ = 1, dev.type == "cpu" and sampling.IS_EXHAUSTIVE and 5 or 2 do
          local layer, options = random_layer(random, axes)
          local x, x_values = drawn(random, layer.x)
          local w, w_values = drawn(random, layer.w)
          local dy, dy_values = drawn(random, layer.y)
          local y = conv[("conv%dd"):format(axes)](x, w, options)
          local dx, dw = conv.input_gradient(layer.x, w, dy, options), conv.weight_gradient(x, layer.w, dy, options)
          assert.same({ layer.y, layer.x, layer.w }, { y.shape, dx.shape, dw.shape })
          local dx_values = reference.solve(layer, { w = w_values, y = dy_values })
          assert.close_to(reference.solve(layer, { x = x_values, w = w_values }), y)
          assert.close_to(dx_values, dx)
          assert.close_to(reference.solve(layer, { x = x_values, y = dy_values }), dw)
          local product, scale = y:dot(dy), math.sqrt(y:dot(y) * dy:dot(dy))
          assert.near(product, x:dot(dx), 1e-5 * scale)
          assert.near(product, w:dot(dw), 1e-5 * scale)

          local more, bias, bias_values = {}, drawn(random, layer.x[2])
          for a = 1, axes do
            local padded = layer.x[2 + a] + layer.padding[a] + layer.padding[axes + a]
            more[a] = (padded - (layer.w[2 + a] - 1) * layer.dilation[a] - 1) % layer.stride[a]
          end
          local fused = with(options, { output_padding = more, bias = bias, residual = x, relu = true })
          local transposed = conv[("conv_transpose%dd"):format(axes)](dy, w, fused)
          assert.same(layer.x, transposed.shape)
          assert.close_to(reference.finish(dx_values, layer.x, bias_values, x_values, true), transposed)
        end
      end
    )
  end
end)

describe("a transposed convolution", function()
  it('gives size * stride outputs for "same", and takes an input with no batch axis', function()
    local x, w = dev:array { { 1, 2, 3 } }, dev:array { { { 1, 10, 100 } } }
    assert.same(
      { { 1, 10, 102, 20, 203, 30 } },
      conv.conv_transpose1d(x, w, { stride = 2, padding = "same" }):totable()
    )
    assert.same({ { 1, 10, 100, 0, 2, 20, 200, 0, 3, 30, 300 } }, conv.conv_transpose1d(x, w, { stride = 4 }):totable())
  end)

  it("lets an infinity reach only the outputs that its taps do", function()
    local x, w = dev:array { { 1, math.huge, 1 } }, dev:array { { { 1, 1, 1 } } }
    assert.same(
      { { 1, 1, math.huge, math.huge, math.huge, 1, 1 } },
      conv.conv_transpose1d(x, w, { stride = 2 }):totable()
    )
  end)

  it("shows both shapes, or the value at fault", function()
    local x, w = dev:buffer("float32", { 1, 4, 2, 2 }), dev:buffer("float32", { 4, 3, 2, 2 })
    for _, case in ipairs {
      { { "[1, 4, 2, 2]", "[3, 4, 2, 2]", "w takes 3" }, dev:buffer("float32", { 3, 4, 2, 2 }) },
      { { "output_padding", "stride (2)", "got 2" }, w, { stride = 2, output_padding = 2 } },
      { "takes 4 outputs off an axis that has 3", w, { padding = 2 } },
      { "needs float32[6]", w, { groups = 2, bias = dev:buffer("float32", 3) } },
    } do
      assert.raises("invalid", case[1], conv.conv_transpose2d, x, case[2], case[3])
    end
  end)
end)

describe("a gradient", function()
  it("takes no batch axis or an empty one, and heeds a change of shape between calls", function()
    local x, w, dy = dev:array { { 1, 2, 3 } }, dev:array { { { 1, 10 } } }, dev:array { { 2 } }
    assert.same({ { 2, 20, 0 } }, conv.input_gradient({ 1, 3 }, w, dy, { stride = 2 }):totable())
    assert.same({ { 2, 20 } }, conv.input_gradient({ 1, 2 }, w, dy, { stride = 2 }):totable())
    assert.same({ { { 2, 4 } } }, conv.weight_gradient(x, { 1, 1, 2 }, dy, { stride = 2 }):totable())
    local out, none = dev:empty("float32", { 1, 1, 2 }):fill(7), dev:empty("float32", { 0, 1, 2 })
    conv.weight_gradient(dev:empty("float32", { 0, 1, 3 }), out.shape, none, { out = out })
    assert.same({ { { 0, 0 } } }, out:totable())
  end)

  it("says what shape dy must have", function()
    local x, w = dev:buffer("float32", { 1, 4, 5, 5 }), dev:buffer("float32", { 2, 4, 3, 3 })
    assert.raises("invalid", { "dy is [1, 4, 5, 5]", "give [1, 2, 3, 3]" }, conv.input_gradient, x.shape, w, x)
    assert.raises("invalid", { "dy is [1, 4, 5, 5]", "give [1, 2, 3, 3]" }, conv.weight_gradient, x, w.shape, x)
    assert.raises("invalid", "x_shape[2]", conv.input_gradient, { 1, -4, 5, 5 }, w, x)
    assert.raises("invalid", "1 to 3 more axes", conv.weight_gradient, x, { 2, 4 }, x)
    assert.raises("invalid", 'unknown option "bias"', conv.input_gradient, x.shape, w, x, { bias = x })
  end)
end)
