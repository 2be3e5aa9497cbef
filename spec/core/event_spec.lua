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

  it("is awaited through a host's own sleep, which may yield or not, with a time-out", function()
    child.run({ faults = {} }, function(own, faults)
      local x, naps = own.device():array({ 65 }, "uint8"), 0
      faults.stall(true)
      local reading = x:start_read()
      local task = coroutine.wrap(function()
        return reading:await({ sleep = coroutine.yield }):result()
      end)
      assert.same({ true, true }, { task() >= 0.001, task "ignored" <= 0.02 })
      assert.raises("timeout", "0.01 s", reading.await, reading, { sleep = function() end, timeout = 0.01 })
      assert.raises("timeout", "0.01 s", reading.await, reading, { timeout = 0.01 })
      assert.raises("invalid", "sleep must be a function", reading.await, reading, { sleep = 1 })
      assert.raises("invalid", 'unknown option "nap"', reading.await, reading, { nap = print })
      reading:await {
        sleep = function()
          naps = naps + 1
          faults.stall(naps < 3)
        end,
      }
      assert.same({ true, "A" }, { naps >= 3, task() })
    end)
  end)

  it("outlives a coroutine that is closed or dropped while it waits, and may be freed meanwhile", function()
    child.run({ faults = {} }, function(own, faults)
      local dev = own.device()
      local x = dev:array({ 65 }, "uint8")
      local function begin(event)
        local task = coroutine.create(event.await)
        assert(coroutine.resume(task, event, { sleep = coroutine.yield }))
        return task
      end
      faults.stall(true)
      coroutine.close(begin(x:start_read()))
      begin(x:start_read())
      local freed = x:start_read()
      local task = begin(freed)
      freed:free()
      assert.contains(select(2, coroutine.resume(task)), "lunacl: invalid", "freed")
      collectgarbage()
      faults.stall(false)
      x:free()
      dev:finish()
      dev:trim()
      assert.same({ 0, 0 }, { dev:memory().used, faults.counts().events })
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
