-- The device has less memory than it says, or than the script wants.
local child = require "spec.support.child"

local MB = 1000000

describe("a card that allocates lazily", function()
  it("fails at the buffer's creation, after reclaiming, whichever code it gives", function()
    for _, status in ipairs { -4, -5, -6 } do
      local faults = { gpu = true, reported_memory = 1996 * MB, real_memory = 100 * MB, lazy_status = status }
      child.run({ faults = faults, data = status }, function(cl, _, code)
        local dev = cl.device()
        for round = 1, 10 do
          dev:buffer("uint8", 40000000 + round)
        end
        assert.is_true(dev:memory().retries > 0)
        assert.raises(
          "out_of_memory",
          { "496000000 bytes", ("(%d)"):format(code) },
          dev.buffer,
          dev,
          "uint8",
          496000000
        )
        assert.same({ 1 }, dev:array({ 1 }):totable())
      end)
    end
  end)

  it("still gives the right labels at N = 8192, with 100 MB of the 1,996 that it reports #long", function()
    child.run({ faults = { gpu = true, reported_memory = 1996 * MB, real_memory = 100 * MB } }, function(cl)
      local commitment, reference = ("c"):rep(32), require "lunacl.scrypt.reference"
      local labels = require("lunacl.scrypt").labels(commitment, 0, 300, { size = 32 })
      assert.is_true(cl.device():memory().retries > 0)
      for index = 0, 299 do
        assert.equal(reference.label(commitment, index, 8192), labels:sub(32 * index + 1, 32 * index + 32))
      end
    end)
  end)
end)

describe("a launch that runs short", function()
  it("is tried again, with its arguments set anew after finalizers have run", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x, other = dev:array { 1 }, dev:array { 1 }
      local function fail_once_and(finalizer)
        collectgarbage "stop"
        setmetatable({}, { __gc = finalizer })
        faults.fail("clEnqueueNDRangeKernel", -5, 0, 1)
      end
      fail_once_and(function()
        add(1, other, 100)
      end)
      add(1, x, 2)
      assert.same({ 3, 101 }, { x[1], other[1] })
      fail_once_and(function()
        x:free()
      end)
      assert.raises("invalid", "was freed", add, 1, x, 2)
    end)
  end)

  it("is an error if it keeps failing, and so is a convolution", function()
    child.run({ faults = {} }, function(cl, faults)
      local x = cl.device():buffer("float32", { 1, 1, 4, 4 })
      faults.fail("clEnqueueNDRangeKernel", -5)
      assert.raises("out_of_memory", { "launch kernel conv_", "(-5)" }, require("lunacl.conv").conv2d, x, x)
    end)
  end)
end)

describe("convolution", function()
  it("splits a long depth with the same result each time, and does without the workspace if it must #long", function()
    child.run({ faults = { gpu = true } }, function(cl)
      local dev, conv = cl.device(), require "lunacl.conv"
      require("lunacl.runtime.devices").info_of(dev).compute_units = 64
      local x, w = dev:random({ 1, 2048, 4, 4 }, { seed = 1 }), dev:random({ 32, 2048, 3, 3 }, { seed = 2 })
      local y = conv.conv2d(x, w, { padding = 1 })
      local split, expected = y:read(), require("spec.support.numbers").flat(y)
      local function kernels()
        return #dev:profile(function()
          conv.conv2d(x, w, { padding = 1, out = y })
        end, { quiet = true })
      end
      y:fill(0 / 0)
      assert.same({ 2, split }, { kernels(), y:read() })
      y:fill(0 / 0)
      dev:collect()
      dev:set_limit(dev:memory().used)
      assert.equal(1, kernels())
      assert.close_to(expected, y)
    end)
  end)

  it("needs no workspace: Remora's three shapes run in 16 MiB", function()
    child.run({ faults = {}, env = { LUNACL_MEMORY_LIMIT = "16MiB" } }, function(cl, faults)
      local dev = cl.device()
      for _, shape in ipairs { { 3, 134, 16, 4 }, { 3, 138, 16, 8 }, { 8, 134, 32, 4 } } do
        local channels, side, outputs, filter = table.unpack(shape)
        local x = dev:buffer("float32", { 4, channels, side, side }):fill(1)
        local w = dev:buffer("float32", { outputs, channels, filter, filter }):fill(1)
        require("lunacl.conv").conv2d(x, w):free() -- for the kernel's known-answer test
        dev:trim()
        require "spec.support.leave_room"(dev, 4 * 4 * outputs * 131 * 131) -- for the result alone
        local made = faults.counts().buffers_made
        local y = require("lunacl.conv").conv2d(x, w)
        assert.is_true(faults.counts().buffers_made - made <= 1)
        assert.is_true(y:read() == string.pack("f", channels * filter ^ 2):rep(4 * outputs * 131 * 131))
        dev:set_limit(16 << 20)
      end
    end)
  end)

  it("streams in smaller tiles when the card has less than it reports", function()
    child.run({ faults = { gpu = true, reported_memory = 1996 * MB, real_memory = MB } }, function(cl)
      local image = { data = ("\1\2"):rep(500 * 1000), dtype = "uint8", shape = { 1000, 1000 } }
      local result = require("lunacl.conv").filter2d(image, { { 1, 1 } }, { border = "wrap" })
      assert.is_true(result.data == string.pack("f", 3):rep(1000 * 1000) and cl.device():memory().retries > 0)
    end)
  end)
end)

describe("NULL from clSVMAlloc", function()
  it("is a shortage like any other #svm", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      faults.fail("clSVMAlloc", -4, 0, 1)
      assert.same({ 0 }, dev:svm("int32", 1):totable())
      faults.fail("clSVMAlloc", -4)
      assert.raises("out_of_memory", "NULL from clSVMAlloc", dev.svm, dev, "int32", 2)
    end)
  end)

  it("is never met on a device without SVM, which says so", function()
    child.run({ faults = { no_svm = true } }, function(cl)
      assert.raises("invalid", "has no shared virtual memory", cl.device().svm, cl.device(), "int32", 1)
    end)
  end)
end)

describe("a CPU device in a process with little address space", function()
  it("gives an error where PoCL would abort at the first write", function()
    if require("lunacl").device().type ~= "cpu" then
      return pending "the device is no CPU"
    end
    child.run({ before = "ulimit -v 3000000;", env = { POCL_MAX_PTHREAD_COUNT = 2 } }, function(cl)
      local dev, kept = cl.device(), {}
      assert.raises("out_of_memory", "asked for", function()
        for i = 1, 20 do
          kept[i] = dev:buffer("uint8", 256 << 20)
        end
      end)
      assert.equal("\7", kept[1]:fill(7):read { count = 1 })
    end)
  end)
end)
