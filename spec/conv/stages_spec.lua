-- The layers that a GPU does in stages, forced on any device.
local candidates = require "lunacl.linalg.candidates"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local costs = require("lunacl.runtime.tuning.gpu").products.stages
local devices = require "spec.support.devices"
local forget_plans = require("lunacl.plan.operation").forget_plans
local launches = require "spec.support.launches"
local maps = require "lunacl.array.maps"
local numbers = require "spec.support.numbers"
local problem_of = require "spec.support.problem_of"
local product = require "lunacl.linalg.product"
local reference = require "spec.support.conv_reference"
local tiled = require "spec.support.tiled"

local dev = cl.device()
local GPU = dev.type == "gpu" and dev:info() or devices.radeon

-- Until it is closed, every layer takes that tiling, with a workspace of so many bytes.
local function forced(tiling, bytes)
  local list, usual = candidates.list, costs.workspace_bytes
  function candidates.list(info, p, factors)
    local own = list(info, p, factors)
    for _, variant in ipairs(p.families and list(GPU, p) or {}) do
      if variant.tiling == tiling then
        return { variant, own[#own] }
      end
    end
    return assert(not p.families, "the layer cannot take " .. tiling) and own
  end
  costs.workspace_bytes = bytes or usual
  forget_plans()
  return setmetatable({}, {
    __close = function()
      candidates.list, costs.workspace_bytes = list, usual
      forget_plans()
    end,
  })
end

local function drawn(shape, seed)
  return dev:random(shape, { low = -1, high = 1, seed = seed })
end

local function expected(x, w, options)
  return reference.solve(reference.layer(x.shape, w.shape, options), { x = numbers.flat(x), w = numbers.flat(w) })
end

local SAME = { padding = 1 }

for _, case in ipairs { { "transforms 4x4", 32, 300000 }, { "shifts 3", 3, 10000 } } do
  local tiling, channels, small_room = table.unpack(case)
  describe("a layer by " .. tiling, function()
    it("keeps infinities and NaN to the outputs whose window holds them, and to a weight's channel", function()
      local _ <close> = forced(tiling)
      local x, w = drawn({ 1, 32, 9, 8 }, 1), drawn({ channels, 32, 3, 3 }, 2)
      x:set(1, 3, 2, 2, math.huge):set(1, 9, 3, 3, -math.huge):set(1, 32, 7, 5, 0 / 0):set(1, 1, 9, 1, 3e38)
      w:set(2, 5, 1, 1, math.huge)
      local kinds, wanted = {}, expected(x, w, SAME)
      for i, actual in ipairs(numbers.flat(conv.conv2d(x, w, SAME))) do
        local kind = wanted[i] ~= wanted[i] and "NaN" or math.abs(wanted[i]) == math.huge and wanted[i] or "finite"
        assert.equal(kind, actual ~= actual and "NaN" or math.abs(actual) == math.huge and actual or "finite")
        assert(kind ~= "finite" or (i - 1) // 8 % 9 > 3 or math.abs(actual - wanted[i]) < 1e-4, i)
        kinds[kind] = true
      end
      assert.same({ NaN = true, finite = true, [math.huge] = true, [-math.huge] = true }, kinds)
    end)

    it("takes several rounds in a small workspace #long", function()
      local x, w = drawn({ 6, 32, 9, 8 }, 3), drawn({ channels, 32, 3, 3 }, 4)
      local _ <close> = forced(tiling, small_room)
      assert.is_true(launches(dev, conv.conv2d, x, w, SAME) > 4)
      assert.is_true(numbers.relative_error(numbers.flat(conv.conv2d(x, w, SAME)), expected(x, w, SAME)) < 1e-5)
    end)

    it("has an epilogue, and keeps what it makes of fixed weights #long", function()
      local x, w, gain = drawn({ 1, 32, 9, 8 }, 5), drawn({ channels, 32, 3, 3 }, 6), drawn({ channels, 1, 1 }, 7)
      local function work(input)
        return (conv.conv2d(input, w, SAME) * gain + 0.5):abs()
      end
      local _ <close> = forced(tiling)
      local compiled = cl.compile(work)
      assert.is_true(numbers.relative_error(numbers.flat(compiled(x)), numbers.flat(work(x))) < 1e-6)
      assert.is_true(launches(dev, compiled, x) < launches(dev, conv.conv2d, x, w, SAME))
    end)
  end)
end

describe("Winograd's transforms", function()
  it("add up a weight gradient's rounds, whatever the product derives from them #long", function()
    local x, dy, shape = drawn({ 12, 32, 9, 8 }, 10), drawn({ 12, 32, 9, 8 }, 11), { 32, 32, 3, 3 }
    local wanted = numbers.flat(conv.weight_gradient(x, shape, dy, SAME))
    local add_step = product.add_step
    finally(function()
      product.add_step = add_step
    end)
    function product.add_step(plan, p, arrays, preference)
      arrays.w = plan:derived("a copy", arrays.w, "float32", arrays.w.shape, function(own, from, out)
        maps.add_copy(own, out, from)
      end)
      add_step(plan, p, arrays, preference)
    end
    local _ <close> = forced("transforms 4x4", 300000)
    assert.is_true(launches(dev, conv.weight_gradient, x, shape, dy, SAME) > 12)
    local actual = conv.weight_gradient(x, shape, dy, SAME)
    assert.is_true(numbers.relative_error(numbers.flat(actual), wanted) < 1e-5)
  end)

  it("give a picture that streams from the host the bits of one on the device #long", function()
    local x, w = drawn({ 1, 32, 150, 131 }, 8), drawn({ 32, 32, 3, 3 }, 9)
    local _ <close> = forced("transforms 4x4", 300000)
    local whole, on_host = conv.conv2d(x, w, SAME):read(), tiled.on_host(x)
    assert.is_true(whole == tiled.within(dev, 2 << 20, conv.conv2d, on_host, w, SAME).data)
  end)

  it("keep the error of each output under 1e-5 on flat data, where all roundings err alike #long", function()
    local tiles = setmetatable({ nvidia_architecture = false }, { __index = GPU })
    for tiling, taps in pairs { ["transforms 4x4"] = 3, ["transforms 3x3"] = 5 } do
      local x, w = dev:empty("float32", { 1, 512, 7, 7 }):fill(0.7), dev:empty("float32", { 32, 512, taps, taps })
      local y = dev:empty("float32", { 1, 32, 7, 7 })
      local p = problem_of.layer({ x.shape, w.shape, padding = taps // 2 }, "float32")
      for _, info in ipairs { tiles, GPU.nvidia_architecture and GPU or nil } do
        for _, variant in ipairs(candidates.list(info, p)) do
          if variant.tiling == tiling then
            require("spec.support.variants").launcher(dev, p, variant.remake(p))(x, w:fill(0.1), y:fill(0))
          end
        end
        local function inside(place)
          return math.min(place, taps // 2) + 1 + math.min(6 - place, taps // 2)
        end
        for i, actual in ipairs(numbers.flat(y)) do
          local error = math.abs(actual / (512 * 0.07 * inside((i - 1) % 7) * inside((i - 1) // 7 % 7)) - 1)
          assert(error < 1e-5, ("%s: %g"):format(tiling, error))
        end
      end
    end
  end)
end)
