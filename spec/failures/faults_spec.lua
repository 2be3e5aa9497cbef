-- The device or its driver goes wrong.
local child = require "spec.support.child"
local shell = require "spec.support.shell"

describe("a fault after the enqueue", function()
  it("loses the device, keeps the first cause, gives no stale data, and ends with a reset", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x = dev:array { 1, 2, 3, 4, 5 }
      add(#x, x, 1)
      assert.equal(2, x[1])
      faults.set { lost = -5 } -- clFinish goes on returning 0, as PoCL's does
      add(#x, x, 1)
      local parts = { "CL_OUT_OF_RESOURCES (-5)", "kernels in flight: add" }
      assert.raises("device_lost", parts, x.read, x)
      faults.set { lost = 0, dead = -9999 }
      assert.raises("device_lost", parts, add, #x, x, 1)
      assert.raises("device_lost", parts, dev.buffer, dev, "uint8", 1)
      assert.raises("device_lost", parts, dev.finish, dev)
      assert.contains(x, "unreadable: device_lost")
      assert.equal(0, dev:memory().retries)
      faults.set { dead = 0 }
      dev:reset()
      assert.raises("invalid", "dev:reset()", x.read, x)
      assert.equal(3, (dev:array { 1 } + 2)[1])
    end)
  end)

  it("is found on NVIDIA too, where only some commands have an event", function()
    child.run({ faults = { gpu = true, nvidia = true } }, function(cl, faults)
      local dev = cl.device()
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x = dev:array { 0 }
      for _ = 1, 5000 do
        add(1, x, 1)
      end
      assert.is_true(faults.counts().events < 50 and x[1] == 5000)
      faults.set { lost = -9999 }
      add(1, x, 1)
      assert.raises("device_lost", "kernels in flight: add", dev.finish, dev)
    end)
  end)

  it("is a loss too if only clFinish reports it", function()
    child.run({ faults = { finish_status = -5 } }, function(cl)
      local dev = cl.device()
      dev:buffer("uint8", 20)
      assert.raises("device_lost", "clFinish returned CL_OUT_OF_RESOURCES", dev.finish, dev)
    end)
  end)

  it("is named by its number if it has no name, and finalizers stay quiet #svm", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      local kept = { dev:svm("uint8", 20), dev:kernel "kernel void idle() {}", dev:event() }
      faults.set { dead = -9999 }
      assert.raises("device_lost", "OpenCL error -9999", kept[1].read, kept[1])
      kept[1], kept[2] = nil, nil
      collectgarbage()
    end)
  end)
end)

describe("a device that hangs", function()
  it("times out, names the kernels in flight, and works again if it comes back", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      local add, x =
        dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }", dev:array { 1 }
      dev:finish()
      faults.stall(true)
      add(1, x, 1)
      add(1, x, 1)
      assert.raises("timeout", "kernels in flight: add (2 times)", dev.finish, dev, 0.01)
      assert.raises("timeout", "0.01 s", x.read, x, { timeout = 0.01 })
      dev:set_timeout(0.01)
      assert.raises("timeout", "did not finish", x.totable, x)
      dev:set_timeout()
      faults.stall(false)
      assert.equal(3, x[1])
    end)
  end)

  it("is waited for asleep, between few polls", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      dev:event():wait()
      faults.stall(true)
      dev:buffer("uint8", 1)
      faults.fail("clGetEventInfo", 0, 0, 0)
      assert.raises("timeout", "", dev.finish, dev, 0.5)
      assert.is_true(faults.counts().calls < 5000) -- a spinning wait makes millions
      faults.stall(false)
    end)
  end)

  it("hangs neither a reset nor the end of the process", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      dev:event():wait()
      dev:set_timeout(0.01)
      faults.stall(true)
      dev:buffer("uint8", 1)
      dev:reset()
      assert.equal(1, faults.counts().buffers) -- which the hung work may still touch
      faults.stall(false)
      dev:set_timeout()
      assert.same({ 4 }, dev:array({ 4 }):totable())
      dev:set_timeout(0.01)
      faults.stall(true)
      dev:buffer("uint8", 1)
    end)
  end)
end)

describe("memory under running work", function()
  it("outlives the commands that use it: SVM, and the strings of a write #svm", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      local copy = dev:kernel "kernel void copy(global uchar *to, global uchar *from) { *to = *from; }"
      local result = dev:buffer("uint8", 1)
      dev:set_limit(3 << 20)
      faults.stall(true)
      copy(1, result, dev:svm("uint8", 2 << 20):write(("A"):rep(2 << 20)))
      collectgarbage()
      dev:set_timeout(0.05)
      assert.raises("timeout", "copy", dev.buffer, dev, "uint8", 2 << 20)
      assert.same({ 1, 0 }, { faults.counts().svm, faults.counts().svm_freed_busy })
      faults.stall(false)
      dev:set_timeout()
      dev:trim()
      assert.same({ "A", 0 }, { result:read(), faults.counts().svm })
    end)
  end)
end)

describe("wrong results", function()
  it("fail scrypt's known-answer tests before its first use #long", function()
    child.run_cold({}, function(cl, faults)
      local scrypt, options = require "lunacl.scrypt", { n = 2, r = 1, device = cl.device() }
      faults.set { corrupt_reads = 1 }
      assert.raises("build", "scrypt_pbkdf2: it fails its known-answer test", scrypt.derive, "a", "b", options)
      faults.set { corrupt_reads = 200 }
      assert.raises("build", { "romix", "known-answer" }, scrypt.derive, "a", "b", options)
    end)
  end)

  it("that start later are caught by the host's check of each batch, before they reach a file", function()
    local folder <close> = shell.folder()
    child.run({ faults = { corrupt_reads = 1000 }, data = folder.path }, function(_, _, dir)
      local id = ("00"):rep(32)
      local options = { dir = dir, node_id = id, commitment_atx_id = id, num_units = 1, labels_per_unit = 256, n = 2 }
      assert.raises("device_lost", "wrong scrypt result", require("lunacl.post").init, options)
    end)
    assert.equal("", shell.read(folder / "postdata_0.bin"))
  end)
end)

describe("a small GPU", function()
  it("has its limits checked before a launch, which would give -5", function()
    child.run({ faults = { gpu = true } }, function(cl, faults)
      local dev = cl.device()
      local kernel = dev:kernel "kernel void share(global int *x, local int *y) { *y = 1; *x = *y; }"
      assert.raises("invalid", { "too large", "256" }, kernel, { 512, group = 512 }, dev:buffer("int32", 1), 1)
      assert.raises("invalid", "32768 bytes of local memory", kernel, 1, dev:buffer("int32", 1), 8193)
      assert.equal(0, faults.counts().launches)
    end)
  end)

  it("without float64 converts it, loads it and moves it about", function()
    local folder <close> = shell.folder()
    child.run({ faults = { gpu = true, no_float64 = true }, data = folder / "x.npy" }, function(cl, _, path)
      local dev = cl.device()
      local doubles = dev:array({ { 0.1, -2.5 }, { 1e300, 4 } }, "float64")
      cl.save(path, doubles)
      local floats = dev:array { { 0.1, -2.5 }, { math.huge, 4 } }
      assert.same(
        { floats:read(), floats:read() },
        { cl.load(path):astype("float32"):read(), cl.load(path, { dtype = "float32" }):read() }
      )
      assert.same({ { 0.1, 1e300 }, { -2.5, 4 } }, doubles:transpose():totable())
      assert.same({ { 0, -2 }, { 0, -2 } }, dev:buffer("int8", { 2, 2 }):assign(doubles[1]):totable())
      assert.same({ { 0.1, -2.5 }, { 7, 7 } }, doubles:set(2, dev:array({ 7 }, "uint8")):totable())
    end)
  end)

  it("without float64 keeps the precision of long sums and long ranges", function()
    child.run({ faults = { no_float64 = true } }, function(cl)
      local dev = cl.device()
      assert.close_to({ 4e6 }, { dev:empty("float32", 40000000):fill(0.1):sum() }, 1e-6)
      assert.is_true(math.abs(dev:arange(-1e5, 1, 0.1)[1000002] - 0.1) < 1e-4)
    end)
  end)

  it("without float64 says so, and sums in float32", function()
    child.run({ faults = { gpu = true, no_float64 = true } }, function(cl)
      local dev = cl.device()
      local doubles = dev:buffer("float64", { 1, 1, 1 })
      assert.raises("invalid", "has no float64", require("lunacl.conv").conv1d, doubles, doubles)
      assert.raises("invalid", "has no float64", doubles.sum, doubles)
      local halves = dev:array({ 1, 2 }, "int32") / 2
      assert.same({ "float32", 1.5 }, { halves.dtype, halves:sum() })
    end)
  end)
end)
