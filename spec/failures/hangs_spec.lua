-- Intel's GPU runtime notices a hang only in a blocking wait.
local child = require "spec.support.child"
local shell = require "spec.support.shell"

describe("a hang that no poll shows", function()
  it("loses the device, in every kind of wait", function()
    child.run({ faults = { quiet_hangs = true } }, function(cl, faults)
      local dev, sleep = cl.device(), require("lunacl.system").sleep
      local waits = {
        finish = function()
          dev:finish()
        end,
        read = function(x)
          x:read()
        end,
        await = function()
          dev:event():await { sleep = sleep }
        end,
        poll = function()
          local event, deadline = dev:event(), os.time() + 20
          while not event:done() and os.time() < deadline do
            sleep(0.01)
          end
        end,
        reclaim = function(x)
          x:free()
          dev:set_limit(1 << 20)
          dev:empty("uint8", 1 << 20)
        end,
        scrypt = function()
          require("lunacl.scrypt").derive("", "", { n = 16, r = 1, device = dev, sleep = sleep })
        end,
      }
      dev:set_timeout(20)
      for name, wait in pairs(waits) do
        local x = dev:buffer("uint8", 100)
        if name == "scrypt" then
          wait()
        end
        faults.set { lost = -777 }
        x:fill(1)
        assert.raises("device_lost", "is lost", wait, x)
        dev:reset()
        faults.set { lost = 0 }
        assert.same({ 0, 0 }, { faults.counts().contexts, faults.counts().events })
      end
      assert.same({ 4 }, dev:array({ 4 }):totable())
    end)
  end)

  it("is found by waits that each time out sooner, and names the kernel", function()
    child.run({ faults = { quiet_hangs = true } }, function(cl, faults)
      local dev = cl.device()
      local add, x =
        dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }", dev:array { 1 }
      faults.set { lost = -777 }
      add(1, x, 1)
      local tries, err = 0
      repeat
        tries, err = tries + 1, select(2, pcall(dev.finish, dev, 0.01))
      until cl.error_kind(err) ~= "timeout" or tries == 2000
      assert.contains(err, "device_lost", "a command hung", "kernels in flight: add")
    end)
  end)
end)

describe("the thread that blocks for a long command", function()
  it("is one, lets waits time out, and ends with the command or after a reset", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev, sleep = cl.device(), require("lunacl.system").sleep
      local eventually = require "spec.support.eventually"
      local function hang(x)
        faults.stall(true)
        x:fill(2)
        eventually("waiters", 1, function()
          assert.raises("timeout", "", dev.finish, dev, 0.01)
        end)
      end
      local x = dev:array { 1 }
      hang(x)
      assert.raises("timeout", "", dev.finish, dev, 0.6)
      faults.stall(false)
      assert.same({ 2, 0, 1 }, { x[1], faults.counts().waiters, faults.counts().blocking_waits })

      hang(x)
      dev:set_timeout(0.01)
      dev:reset()
      faults.stall(false)
      eventually("contexts", 0, function()
        sleep(0.01)
      end)
      assert.same({ 0, 0 }, { faults.counts().waiters, faults.counts().events })
    end)
  end)

  -- Wine ends a thread with SIGQUIT, whose handler PoCL's compiler replaces.
  it("does not keep the process from ending #posix", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev, eventually = cl.device(), require "spec.support.eventually"
      local x = dev:array { 1 }
      faults.stall(true)
      x:fill(2)
      eventually("waiters", 1, function()
        assert.raises("timeout", "", dev.finish, dev, 0.01)
      end)
    end)
  end)

  it("takes no Ctrl-C, and is not missed in a forked child #posix", function()
    child.run({ faults = {} }, function(cl, faults)
      local harness, dev = require "spec.harness", cl.device()
      local x = dev:array { 1 }
      dev:finish()
      faults.stall(true)
      local event = x:start_read()
      local deadline = os.time() + 20
      while faults.counts().waiters == 0 do
        assert.raises("timeout", "", event.wait, event, 0.01)
        assert(os.time() < deadline, "no thread waits")
      end
      local id = harness.fork()
      if id == 0 then
        harness.exit(pcall(function()
          assert.raises("device_lost", "forked", event.done, event)
          getmetatable(dev).__gc(dev)
        end) and 0 or 1)
      end
      assert.equal(0, harness.wait(id))
      local _, err = pcall(function()
        local _ <close> = io.popen "sleep 0.1; kill -INT $PPID"
        event:wait(20)
      end)
      assert.contains(err, "interrupted!")
      faults.stall(false)
      assert.equal(string.pack("f", 1), event:result())
    end)
  end)

  it("is done without while no thread can start, and started later #posix", function()
    local options = { faults = { quiet_hangs = true }, env = { LD_PRELOAD = shell.BUILD .. "/spec/preload.so" } }
    child.run(options, function(cl, faults)
      local x, allow_threads = cl.device():array { 1 }, require("spec.preload").allow_threads
      x:read()
      faults.set { lost = -777 }
      allow_threads(0)
      assert.raises("timeout", "", x.read, x, { timeout = 0.7 })
      allow_threads(-1)
      assert.raises("device_lost", "is lost", x.read, x, { timeout = 20 })
    end)
  end)

  it("is not started on NVIDIA's driver, where it would spin", function()
    child.run({ faults = { gpu = true, nvidia = true } }, function(cl, faults)
      local x = cl.device():array { 1 }
      faults.stall(true)
      assert.raises("timeout", "", x.read, x, { timeout = 0.8 })
      assert.equal(0, faults.counts().blocking_waits)
      faults.stall(false)
    end)
  end)
end)
