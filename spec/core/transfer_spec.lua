local child = require "spec.support.child"
local cl = require "lunacl"
local random = require("lunacl.system").random

local dev = cl.device()

describe("a pinned array", function()
  it("starts as zeroes, and is indexed, filled, written and read", function()
    dev:host("int16", { 2, 3 }):fill(9):free()
    local host = dev:host("int16", { 2, 3 })
    assert.same({ "int16", { 2, 3 }, 6, 12, dev }, { host.dtype, host.shape, #host, host.bytes, host.device })
    assert.same({ { 0, 0, 0 }, { 0, 0, 0 } }, host:totable())
    host[1] = 7
    host[2][-1], host[{ 1, 2 }] = -5, 4
    assert.same({ { 7, 4, 7 }, { 0, 0, -5 } }, host:totable())
    assert.equal(string.pack("i2i2", 1, 2), host:write({ 1, 2 }, { first = 3 }):read { first = 3, count = 2 })
    assert.same({ 2, 3 }, { host[{ 2, 1 }], host:fill(3)[2][2] })
    assert.same({ "", {} }, { dev:host("bool", 0):read(), dev:host("bool", 0):fill(true):totable() })
  end)

  it("goes to and from a buffer, any view of one, and a part", function()
    local x, host = dev:buffer("int32", { 2, 3 }), dev:host("int32", { 2, 3 }):write { 1, 2, 3, 4, 5, 6 }
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, x:write(host):totable())
    assert.equal(host, x:permute(2, 1):read { into = host })
    assert.same({ { 1, 4, 2 }, { 5, 3, 6 } }, host:totable())
    assert.same({ { 1, 2, 3 }, { 6, 3, 5 } }, x:flip(2):write(host[2], { first = 4 }).base:totable())
    x:read { into = host[1], first = 2, count = 3 }
    assert.same({ { 2, 3, 6 }, { 5, 3, 6 } }, host:totable())
    assert.equal(host, x:flip(1):start_read({ into = host }):result())
    assert.same({ { 6, 3, 5 }, { 1, 2, 3 } }, host:totable())
    assert.equal(0, #dev:buffer("int32", 0):start_read({ into = dev:host("int32", 0) }):result())
    local shared = (dev:info().svm and dev.svm or dev.buffer)(dev, "int32", 3)
    assert.same({ 1, 2, 3 }, shared:write(host[2]):read({ into = host[1] }):totable())
  end)

  it("refuses bad arguments by name", function()
    local x, host, gone = dev:buffer("int32", 4), dev:host("int32", 4), dev:host("int32", { 1, 4 })
    local row = gone[1]
    gone:free()
    for part, call in pairs {
      ["into must be a pinned array from dev:host, got a lunacl.Buffer"] = { x.read, x, { into = x } },
      ["into has 4 elements as int32[4], but the read is of 2"] = { x.start_read, x, { into = host, count = 2 } },
      ["into is a pinned array of uint32"] = { x.read, x, { into = dev:host("uint32", 4) } },
      ["into is a pinned array that was freed"] = { x.read, x, { into = gone } },
      ["data is a pinned array that is a view of one that was freed"] = { x.write, x, row },
      ["run past the buffer's 4"] = { x.write, x, host, { first = 2 } },
      ["the pinned array was freed"] = { gone.read, gone },
      ["from 1 to 4 on axis 1 of int32[4], got 5"] = { host.get, host, 5 },
      ["index has 2 numbers"] = { host.get, host, { 1, 1 } },
      ["value must be an integer"] = { host.set, host, 1, 0.5 },
      ["data has 3 bytes"] = { host.write, host, "abc" },
      ["must be a buffer, got a lunacl.PinnedArray"] = { dev:kernel "kernel void f(global int *x) {}", 1, host },
    } do
      assert.raises("invalid", part, table.unpack(call))
    end
  end)

  it("is neither changed nor given away while a transfer is queued", function()
    child.run({ faults = {} }, function(own, faults)
      local device = own.device()
      local x, host, other = device:buffer("int32", 2), device:host("int32", 2):fill(5), device:host("int32", 2)
      device:set_timeout(0.05)
      faults.stall(true)
      x:write(host)
      assert.raises("timeout", "", host.fill, host, 6)
      assert.raises("timeout", "", x.read, x, { into = other })
      assert.raises("timeout", "", other.get, other, 1)
      host:free()
      assert.raises("timeout", "", device.host, device, "int32", 2)
      faults.stall(false)
      device:set_timeout()
      assert.same({ { 5, 5 }, { 5, 5 } }, { x:totable(), other:totable() })
    end)
  end)

  it("keeps its order when a card moves it beside kernels", function()
    child.run({ faults = { gpu = true } }, function(own, faults)
      local device, count = own.device(), 1 << 18
      local dawdle = device:kernel [[
        kernel void f(global uint *x) { for (int i = 0; i < 1 << 22; i++) x[1] = x[1] * x[1] + i; *x = 7; }]]
      local a, b, c = device:buffer("uint32", count), device:buffer("uint32", count), device:buffer("uint32", 2)
      local host = device:host("uint32", count)
      device:finish()
      dawdle(1, a)
      a:start_read { into = host }
      dawdle(1, c)
      b:write(host)
      assert.same({ 7, true }, { b[1], faults.counts().side_transfers > 0 })
    end)
  end)

  it("counts against the limit, is collected, and gives no data from a lost device", function()
    child.run({ faults = {} }, function(own, faults)
      local device = own.device()
      device:set_limit(3 << 20)
      for extra = 1, 20 do
        device:host("uint8", (1 << 20) + extra)
      end
      local kept, x = device:host("uint8", 2 << 20), device:buffer("uint8", 1)
      assert.raises("out_of_memory", { "pin host memory", "(pinned array)" }, device.host, device, "uint8", 2 << 20)
      local small = device:host("uint8", 1)
      faults.set { lost = -5 }
      assert.raises("device_lost", "", x.read, x, { into = small })
      assert.raises("device_lost", "", small.read, small)
      device:reset()
      assert.same({ true, 0, 0 }, { kept.freed, faults.counts().buffers, faults.counts().mappings })
    end)
  end)
end)

describe("a long string", function()
  it("goes to a buffer and back whole, behind queued work or none, and is an ordinary string", function()
    local add = dev:kernel "kernel void add(global uchar *x) { x[1]++; }"
    for _, length in ipairs { (1 << 18) - 1, 1 << 18, (5 << 20) + 3, (17 << 20) + 1 } do
      local data = "\1" .. random(4093):rep(length // 4093 + 1):sub(1, length - 1)
      local x = dev:buffer("uint8", length + 1)
      local view = x:view(2, length)
      add(1, x)
      assert.is_true(view:write(data):read() == data and ({ [data] = true })[view:start_read():result()])
      add(1, x)
      assert.is_true(x:read() == "\0\2" .. data:sub(2))
      assert.is_true(dev:host("uint8", length):write(data):read() == data)
    end
    collectgarbage()
  end)

  it("is read with at most one copy in Lua's heap", function()
    local x = dev:buffer("uint8", 8 << 20)
    local asked = require("spec.harness").allocated(function()
      assert.equal(8 << 20, #x:read())
    end)
    assert.is_true(asked >= 8 << 20 and asked < 17 << 20)
  end)

  it("is written without a wait while the device is held up, and not read", function()
    child.run({ faults = {} }, function(own, faults)
      local device, data = own.device(), ("ab"):rep(1 << 19)
      local x = device:buffer("uint8", #data)
      device:set_timeout(0.05)
      faults.stall(true)
      x:write(data)
      assert.raises("timeout", "", x.read, x)
      faults.stall(false)
      assert.is_true(x:read { timeout = 600 } == data)
    end)
  end)

  it("skips the staging memory on a CPU, does without a mapping, and leaves none", function()
    child.run({ faults = { patient = true } }, function(own, faults)
      local device, data = own.device(), ("abc"):rep(3 << 20)
      local x = device:buffer("uint8", #data)
      faults.fail("clEnqueueWriteBuffer", -59, 1) -- the staging memory takes three
      assert.equal(device.type == "cpu", (pcall(x.write, x, data)))
      faults.fail("clEnqueueMapBuffer", -12)
      assert.is_true(x:fill(0):write(data):read() == data)
      assert.is_true(device.type ~= "cpu" or faults.counts().mappings == 0)
    end)
  end)
end)
