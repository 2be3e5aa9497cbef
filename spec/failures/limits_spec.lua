-- Some drivers build a program, and only then turn its kernel down.
local child = require "spec.support.child"

-- Each family must meet the refusal, and still give its answer.
local function use_every_family(cl, faults, refuses_creation)
  local dev, conv, scrypt = cl.device(), require "lunacl.conv", require "lunacl.scrypt"
  local ones = dev:empty("float32", { 16, 16 }):fill(1)
  local function refusals()
    return faults.counts().hidden_limits_met + faults.counts().hits
  end
  local function assert_survives(expected, work)
    if refuses_creation then
      faults.fail("clCreateKernel", -48, 0, 1)
    end
    local before = refusals()
    assert.same({ expected, true }, { work(), refusals() > before })
  end
  assert_survives(256, function()
    return ones:sum()
  end)
  assert_survives(16, function()
    return ones:matmul(ones)[{ 9, 9 }]
  end)
  assert_survives(9, function()
    return conv.filter(ones, dev:empty("float32", { 3, 3 }):fill(1))[{ 9, 9 }]
  end)
  assert_survives("\x77\xd6\x57\x62", function()
    return scrypt.derive("", "", { n = 16, r = 1, length = 4, device = dev })
  end)
  local reason = require("lunacl.runtime.builder").refusals(dev)[1].reason
  assert.contains(reason, refuses_creation and "CL_INVALID_KERNEL" or "CL_OUT_OF_RESOURCES")
end

describe("arrays, matmul, convolution and scrypt take their next variant", function()
  it("where a kernel cannot be created, as on Apple's driver #long", function()
    child.run({ faults = { gpu = true }, data = true }, use_every_family)
  end)

  it("where a group is out of resources, as on Mali #long", function()
    child.run_cold({ faults = { gpu = true, runnable_group = 32 } }, use_every_family)
  end)
end)
