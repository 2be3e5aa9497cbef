local candidates = require "lunacl.linalg.candidates"
local devices = require "spec.support.devices"
local extensions = require "lunacl.runtime.extensions"
local layer = require("spec.support.problem_of").layer

local function with(info, names, fields)
  fields = fields or {}
  fields.extensions, fields.version = names, fields.version or "OpenCL 3.0"
  return setmetatable(fields, { __index = info })
end

describe("a GPU's extensions", function()
  it("say whose shuffles its kernels may use", function()
    local khronos, found = "cl_khr_subgroups cl_khr_subgroup_shuffle", {}
    for i, info in ipairs {
      with(devices.intel, "cl_intel_subgroups " .. khronos),
      with(devices.small, khronos),
      devices.radeon,
      devices.h100,
      with(devices.small, "cl_khr_subgroups cl_khr_subgroup_shuffle_relative"),
      with(devices.small, khronos, { version = "OpenCL 2.0" }),
      with(devices.small, khronos, { platform = "Portable Computing Language" }),
    } do
      found[i] = extensions.shuffles(info, 128) or "none"
    end
    assert.same({ "INTEL", "KHRONOS", "AMD", "NVIDIA", "none", "none", "none" }, found)
    assert.is_nil(extensions.shuffles(devices.radeon, 32))
  end)

  it("give a product's quickest variant a twin that does without them", function()
    for extension, p in pairs {
      cl_khr_fp16 = layer({ { 8, 256, 28, 28 }, { 256, 256, 1, 1 } }, "float16"),
      AMD = layer { { 8, 96, 28, 28 }, { 96, 1, 3, 3 }, groups = 96, kind = "weight_gradient" },
    } do
      local list, has_twin = candidates.list(devices.radeon, p), false
      assert.equal(extension, list[1].extension)
      for _, variant in ipairs(list) do
        has_twin = has_twin or variant.work.kind == list[1].work.kind and not variant.extension
      end
      assert.is_true(has_twin)
      assert.is_nil(candidates.list(devices.small, p)[1].extension)
    end
  end)
end)
