local access = require "lunacl.linalg.access"
local candidates = require "lunacl.linalg.candidates"
local devices = require "spec.support.devices"
local problem = require "lunacl.linalg.problem"
local problem_of = require "spec.support.problem_of"

local layer = problem_of.layer

local DENSE = layer { { 24, 96, 69, 69 }, { 160, 96, 3, 3 }, stride = 2 }
local DEPTHWISE = layer { { 64, 720, 7, 7 }, { 720, 1, 5, 5 }, groups = 720, padding = 2 }
local SPARSE = layer { { 1, 1, 9000, 9000 }, { 1, 1, 5, 5 }, stride = 99, dilation = 999 }

local function best(info, p)
  return candidates.list(info, p)[1]
end

describe("a product's plan", function()
  it("picks the family from the shape and the device", function()
    local kinds = {}
    for i, info in ipairs { devices.h100, devices.a100, devices.small, devices.cpu } do
      kinds[i] = best(info, DENSE).work.kind .. " " .. best(info, DEPTHWISE).work.kind
    end
    assert.same({ "wgmma_split strips", "mma_split strips", "tiles strips", "panel sweeps" }, kinds)
  end)

  it("takes stages on a GPU for many channels under a small filter, and for few output channels", function()
    local shapes, stem = { { 32, 512, 28, 28 }, { 512, 512, 3, 3 }, padding = 1 }, { 64, 3, 7, 7 }
    for _, info in ipairs { devices.h100, devices.radeon } do
      for _, kind in ipairs { "forward", "input_gradient", "weight_gradient" } do
        shapes.kind = kind
        assert.equal("transforms 4x4", best(info, layer(shapes)).tiling)
      end
      local gradient = layer { { 32, 3, 224, 224 }, stem, stride = 2, padding = 3, kind = "input_gradient" }
      assert.equal("shifts", best(info, gradient).work.kind)
    end
  end)

  it("gives up float32's precision only if it may", function()
    local shapes = { { 24, 96, 69, 69 }, { 160, 96, 3, 3 }, stride = 2 }
    for _, variant in ipairs(candidates.list(devices.h100, DENSE)) do
      assert.not_equal("TF32", variant.defines.FORMAT)
    end
    assert.equal("TF32", best(devices.h100, layer(shapes, "float32", "tf32")).defines.FORMAT)
  end)

  it("takes tensor cores only for what they are quicker at on the card's family", function()
    local shapes, kinds = { { 24, 96, 69, 69 }, { 160, 96, 3, 3 }, stride = 2 }, {}
    for i, p in ipairs { DENSE, layer(shapes, "float32", "tf32"), layer(shapes, "float16") } do
      kinds[i] = best(devices.geforce, p).work.kind
    end
    assert.same({ "tiles", "mma_tf32", "mma_half" }, kinds)
    local workstation = setmetatable({ name = "NVIDIA RTX A6000" }, { __index = devices.a100 })
    assert.is_true(best(workstation, DENSE).time > 1.2 * best(devices.a100, DENSE).time)
  end)

  it("keeps each work-group short on a small card, however long the sum", function()
    for _, p in ipairs {
      layer { { 256, 64, 512, 512 }, { 64, 64, 3, 3 }, kind = "weight_gradient" },
      layer { { 1, 1 << 28, 1 }, { 1, 1 << 28, 1 } },
      layer { { 1, 1, 1 << 25 }, { 1, 1, 1 << 24 } },
      layer { { 1, 1 << 20, 4, 4 }, { 4, 1 << 20, 3, 3 }, stride = 2, kind = "input_gradient" },
      problem_of.filter({ 3001, 3001 }, "float32"),
    } do
      -- The card's 64 lanes for a work-group do 2^30 multiply-adds in about 15 ms.
      for _, variant in ipairs(candidates.list(devices.intel, p)) do
        local extents = problem.extents(p)
        local shares = variant.groups(p, variant.parts) * (variant.step and 1 or variant.parts)
        assert(extents.outputs * extents.depth / shares < 2 ^ 30, candidates.label(variant))
        assert(not variant.step or variant.parts == 1 or variant.parts * extents.outputs <= 1 << 24)
      end
    end
  end)

  it("splits the depth only where there are few tiles", function()
    assert.equal(1, best(devices.h100, DENSE).parts)
    assert.is_true(best(devices.h100, layer { { 1, 2048, 7, 7 }, { 512, 2048, 3, 3 } }).parts > 1)
  end)

  it("passes a deep layer's weights over more than one vector of pixels on a CPU", function()
    local wide = setmetatable({ vector_width = 16, compute_units = 2 }, { __index = devices.cpu })
    for pixels = 200, 1000, 50 do
      assert.is_true(best(wide, layer { { 1, 512, pixels }, { 512, 512, 3 } }).defines.VECTORS > 1)
    end
  end)

  it("keeps to the device's limits, and always has a kernel", function()
    for _, info in pairs(devices) do
      for _, p in ipairs { DENSE, DEPTHWISE, SPARSE } do
        local list = candidates.list(info, p)
        assert.equal("plain", list[#list].tiling)
        for _, variant in ipairs(list) do
          assert.is_true(variant.group <= info.max_group_size)
          assert.is_true((variant.work.local_bytes or 0) <= info.local_memory or variant.tiling:find "^wgmma" ~= nil)
        end
      end
    end
  end)

  it("takes 64-bit indices only near 2^31 elements", function()
    assert.is_false(access.needs_long_indices(DENSE))
    assert.is_false(access.needs_long_indices(layer { { 8, 64, 1024, 1024 }, { 64, 64, 3, 3 } }))
    assert.is_true(access.needs_long_indices(layer { { 32, 64, 1024, 1024 }, { 1, 64, 1, 1 } }))
    assert.is_true(access.needs_long_indices(layer { { 32, 1, 1024, 1024 }, { 64, 1, 1, 1 } }))
    assert.is_true(
      access.needs_long_indices(layer { { 32, 64, 1024, 1024 }, { 1, 64, 1, 1 }, kind = "weight_gradient" })
    )
  end)
end)
