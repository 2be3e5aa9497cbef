-- The habits of other makers' drivers.
local child = require "spec.support.child"
local shell = require "spec.support.shell"

describe("a device that allows a kernel few bytes of arguments", function()
  it("tells how many", function()
    child.run({ faults = { max_parameter_size = 12 } }, function(cl)
      local dev = cl.device()
      assert.equal(12, dev:info().max_parameter_size)
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x = dev:array { 1 }
      add(1, x, 1)
      assert.equal(2, x[1])
      require("spec.faults").set { max_parameter_size = 11 }
      assert.raises("invalid", "CL_INVALID_ARG_SIZE", add, 1, x, 2)
    end)
  end)
end)

describe("a driver that holds commands until a flush", function()
  it("starts each launch and each long copy while the host goes on", function()
    child.run({ faults = { holds_commands = true } }, function(cl, faults)
      local dev = cl.device()
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x = dev:buffer("float32", 1 << 16)
      for _ = 1, 3 do
        add(1, x, 1)
        assert.equal(0, faults.counts().held)
      end
      local copy = x:copy()
      assert.equal(0, faults.counts().held)
      assert.equal(3, copy[1])
    end)
  end)

  it("is not NVIDIA's, whose launches pay for no flush", function()
    child.run({ faults = { gpu = true, nvidia = true } }, function(cl, faults)
      local add = cl.device():kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x, before = cl.device():array { 0 }, faults.counts().flushes
      add(1, x, 1)
      assert.equal(before, faults.counts().flushes)
    end)
  end)
end)

describe("a clock that counts Apple silicon's ticks", function()
  it("gives seconds, in events and in profiles", function()
    child.run({ faults = { apple_clock = true } }, function(cl, faults)
      local dev = cl.device()
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x = dev:buffer("float32", 4096)
      local function assert_true_to_a_tick(seconds)
        assert.near(faults.counts().timed_nanoseconds, seconds * 1e9, 42)
      end
      assert_true_to_a_tick(add:start(#x, x, 1):time())
      assert_true_to_a_tick(dev:profile(function()
        add(#x, x, 1)
      end, { quiet = true })[1].seconds)
    end)
  end)
end)

describe("a driver that aborts the process on a fault, as ROCm does #posix", function()
  it("is named by the doctor, which outlives it", function()
    local setting = "require('spec.faults').set { aborting_launches = true }"
    local said, code = shell.try("ulimit -c 0; OPENCL_LAYERS=%s LUA_INIT=%s bin/lunacl doctor", child.LAYER, setting)
    assert.equal(1, code)
    assert.contains(said, "FAILED  launch and copy: the process crashed: Abort", "What to do next")
  end)
end)
