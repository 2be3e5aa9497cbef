local devices = require "spec.support.devices"
local families = require "lunacl.runtime.tuning.families"
local watchdog = require "lunacl.runtime.watchdog"

describe("a card's family", function()
  it("follows from its maker, its name and its architecture", function()
    for _, case in ipairs {
      { "NVIDIA H200", 9, "128 8 fast" },
      { "NVIDIA A100-PCIE-40GB", 8, "64 8 fast" },
      { "NVIDIA A10", 8, "128 2 slow" },
      { "NVIDIA A10G", 8, "128 1 slow" },
      { "NVIDIA RTX A1000", 8, "128 2 slow" },
      { "NVIDIA RTX 6000 Ada Generation", 8, "128 2 slow" },
      { "NVIDIA L40", 8, "128 1 slow" },
      { "NVIDIA GeForce RTX 3090", 8, "128 1 slow" },
      { "NVIDIA GeForce RTX 5090", 12, "128 1 slow" },
      { "NVIDIA GeForce RTX 2080 Ti", 7, "64 0 slow" },
      { "Tesla V100-SXM2-16GB", 7, "64 0 fast" },
      { "gfx90a:sramecc+:xnack-", nil, "64 0 fast", "Advanced Micro Devices, Inc." },
      { "gfx1030", nil, "128 0 slow", "Advanced Micro Devices, Inc." },
      { "Intel(R) UHD Graphics 620", nil, "8 0 slow", "Intel(R) Corporation" },
      { "Mali-G52", nil, "16 0 slow", "ARM" },
    } do
      local name, architecture, expected, vendor = table.unpack(case, 1, 4)
      local family =
        families.of { type = "gpu", name = name, vendor = vendor or "NVIDIA", nvidia_architecture = architecture }
      local float64 = family.slow_float64 and "slow" or "fast"
      assert.equal(expected, ("%d %d %s"):format(family.lanes, family.tf32, float64), name)
    end
  end)

  it("bounds a launch to a twentieth of a second at the card's peak, and not at all on a CPU", function()
    assert.near(24 * 8 * 1.1e9 / 20, watchdog.launch_work(devices.intel), 1)
    assert.is_true(watchdog.launch_work(devices.h100) > 8192 ^ 3)
    assert.equal(math.huge, watchdog.launch_work(devices.cpu))
  end)
end)
