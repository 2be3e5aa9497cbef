local child = require "spec.support.child"
local cl = require "lunacl"

describe("an event", function()
  it("gives a kernel's device time, and a read's result", function()
    local dev = cl.device()
    local x = dev:buffer("float32", 1 << 16)
    local event = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }":start(#x, x, 1)
    local reading = x:start_read { count = 1 }
    assert.is_true(event:time() > 0 and event:done())
    assert.equal(string.pack("f", 1), reading:result())
    assert.equal(string.pack("f", 1), reading:result())
    assert.raises("invalid", "no result", event.result, event)
  end)

  it("is polled, and awaited from a coroutine, without blocking", function()
    child.run({ faults = {} }, function(own, faults)
      local x = own.device():array({ 65 }, "uint8")
      faults.stall(true)
      local reading = x:start_read()
      local task = coroutine.wrap(function()
        return reading:await():result()
      end)
      assert.same({ false, reading, reading }, { reading:done(), task(), task() })
      faults.stall(false)
      reading:wait()
      assert.equal("A", task())
    end)
  end)
end)

describe("on a card", function()
  it("an event is its own command's, even if that has ended by the time that it is recorded", function()
    child.run({ faults = { gpu = true, nvidia = true, patient = true } }, function(own, faults)
      local dev = own.device()
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x = dev:array { 0 }
      for _ = 1, 300 do
        add(1, x, 1)
        add(1, x, 1)
        local event <close> = add:start(1, x, 1)
        assert.same({ true, true }, { faults.counts().events >= 3, event:time() >= 0 })
      end
      assert.equal(900, x[1])
    end)
  end)

  it("a large transfer runs beside the kernels that do not use its buffer, and after those that do", function()
    child.run({ faults = { gpu = true } }, function(own, faults)
      local dev = own.device()
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local first, second = dev:buffer("float32", 1 << 18), dev:buffer("float32", 1 << 18)
      dev:finish()
      faults.stall(true)
      add:start(#first, first, 1)
      second:write(string.pack("f", 5):rep(#second))
      add(#second, second, 2)
      local readings = { first:start_read(), second:start_read() }
      assert.equal(2, faults.counts().side_transfers)
      faults.stall(false)
      assert.is_true(readings[1]:result() == string.pack("f", 1):rep(#first))
      assert.is_true(readings[2]:result() == string.pack("f", 7):rep(#second))
    end)
  end)
end)
