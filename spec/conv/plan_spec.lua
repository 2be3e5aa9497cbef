local devices = require "spec.support.devices"
local plan = require "lunacl.conv.plan"
local problem = require "lunacl.conv.problem"

local function layer(x, w, options)
  return (problem.of_layer(x, w, "float32", options or {}, 2))
end

local DENSE, DEPTHWISE =
  layer({ 24, 96, 35, 35 }, { 160, 96, 3, 3 }), layer({ 8, 72, 60, 60 }, { 72, 1, 5, 5 }, { groups = 72 })

describe("a convolution plan", function()
  it("picks the family from the shape and the device", function()
    local function best(info, p)
      return plan.candidates(info, p)[1]
    end
    assert.same({ "conv_gemm", true }, { best(devices.h100, DENSE).file, best(devices.h100, DENSE).defines.TENSOR })
    assert.same({ "conv_gemm", false }, { best(devices.small, DENSE).file, best(devices.small, DENSE).defines.TENSOR })
    assert.equal("conv_window", best(devices.h100, DEPTHWISE).file)
    assert.same({ "conv_panel", "conv_lines" }, { best(devices.cpu, DENSE).file, best(devices.cpu, DEPTHWISE).file })
  end)

  it("keeps to the device's largest group, and always has a kernel", function()
    for _, info in pairs(devices) do
      for _, p in ipairs {
        DENSE,
        DEPTHWISE,
        layer({ 1, 1, 9000, 9000 }, { 1, 1, 5, 5 }, { stride = 99, dilation = 999 }),
      } do
        local candidates = plan.candidates(info, p)
        assert.equal("conv_plain", candidates[#candidates].file)
        for _, variant in ipairs(candidates) do
          assert.is_true(variant.group <= info.max_group_size)
        end
      end
    end
  end)

  it("takes 64-bit indices only near 2^31 elements", function()
    assert.is_false(plan.needs_long_indices(DENSE))
    assert.is_true(plan.needs_long_indices(layer({ 32, 64, 1024, 1024 }, { 1, 64, 1, 1 })))
    assert.is_true(plan.needs_long_indices(layer({ 32, 1, 1024, 1024 }, { 64, 1, 1, 1 })))
  end)
end)
