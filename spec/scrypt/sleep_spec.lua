local child = require "spec.support.child"
local cl = require "lunacl"
local reference = require "lunacl.scrypt.reference"
local scrypt = require "lunacl.scrypt"
local system = require "lunacl.system"

-- As a host's scheduler does, it resumes only what has gone through its own sleep.
local function run_all(tasks)
  local threads, results = {}, {}
  local function sleep(seconds)
    assert.is_true(seconds >= 0.001 and seconds <= 0.02)
    coroutine.yield "asleep"
  end
  for i, task in ipairs(tasks) do
    threads[i] = coroutine.wrap(function()
      results[i] = task(sleep)
      threads[i] = nil
    end)
  end
  while next(threads) do
    for i, thread in pairs(threads) do
      local said = thread()
      assert.equal(threads[i] and "asleep", said)
    end
    system.sleep(0.001)
  end
  return results
end

for _, device in ipairs { "host", cl.device() } do
  describe(("scrypt with sleep on the %s"):format(device == "host" and "host" or "device"), function()
    it("gives many callers at once their own results, though they change their lists meanwhile", function()
      local tasks, expected, cost = {}, {}, { n = 256, r = 1, p = 2 }
      for i = 1, 12 do
        local passwords = { "first " .. i, "second " .. i }
        expected[i] = { reference.key(passwords[1], "s", cost, 64), reference.key(passwords[2], "s", cost, 64) }
        tasks[i] = function(sleep)
          local function meddle(seconds)
            passwords[1], passwords[2] = "changed", nil
            collectgarbage "step"
            sleep(seconds)
          end
          return scrypt.batch(passwords, "s", { n = 256, r = 1, p = 2, device = device, sleep = meddle })
        end
      end
      expected[13], expected[14] = true, reference.label(("c"):rep(32), 7, 16)
      tasks[13] = function(sleep)
        local stored = scrypt.hash("a", { n = 16, r = 1, device = device, sleep = sleep })
        return scrypt.verify("a", stored, { device = device, sleep = sleep })
      end
      tasks[14] = function(sleep)
        return scrypt.labels(("c"):rep(32), 7, 1, { n = 16, size = 32, device = device, sleep = sleep })
      end
      assert.same(expected, run_all(tasks))
      assert.raises("invalid", "sleep must be a function", scrypt.derive, "", "", { sleep = 1, device = device })
    end)
  end)
end

describe("a hash that sleeps on the host #driverless", function()
  it("leaves no thread and no memory if its coroutine is closed or dropped, or its sleep fails #posix", function()
    child.run({}, function()
      local own, process = require "lunacl.scrypt", require "spec.support.process"
      local function begin(sleep)
        local task = coroutine.create(own.derive)
        coroutine.resume(task, "a", "b", { p = 1 << 20, max_memory = 40 << 20, device = "host", sleep = sleep })
        return task
      end
      local function is_clean(size)
        for _ = 1, 3000 do -- Linux lists a thread a little longer than it runs
          if process.threads() == 1 then
            return process.bytes "VmSize" < size + (16 << 20)
          end
          require("lunacl.system").sleep(0.01)
        end
      end
      coroutine.close(begin(coroutine.yield)) -- the C library keeps the threads' stacks
      local size, task = process.bytes "VmSize", begin(coroutine.yield)
      assert.is_true(process.threads() > 1 and process.bytes "VmSize" > size + (16 << 20))
      coroutine.close(task)
      assert.is_true(is_clean(size))
      begin(coroutine.yield)
      collectgarbage()
      assert.is_true(is_clean(size))
      assert.has_error(function()
        own.derive("a", "b", { p = 1 << 20, max_memory = 40 << 20, device = "host", sleep = error })
      end)
      assert.is_true(is_clean(size))
      rawset(_G, "left_to_lua_close", begin(coroutine.yield))
    end)
  end)

  it("waits its turn among a crowd, and is not held up by callers that never wake again #posix", function()
    child.run({}, function()
      local own, process = require "lunacl.scrypt", require "spec.support.process"
      local cores, crowd = math.max(2, require("lunacl.scrypt.host").cores()), {}
      local function begin(options)
        options.device, options.sleep, options.r, options.max_memory = "host", coroutine.yield, 1, 1 << 20
        crowd[#crowd + 1] = coroutine.create(own.derive)
        assert(coroutine.resume(crowd[#crowd], "a", "b", options))
      end
      for _ = 1, 4 * cores do
        begin { n = 8192, p = 1 << 28 }
      end
      assert.equal(cores + 1, process.threads())
      for _ = 1, 4 * cores do
        begin { n = 8192 }
      end
      for i = 1, 4 * cores do
        coroutine.close(crowd[i])
      end
      local options = { n = 16, r = 1, length = 2, device = "host", sleep = function() end }
      assert.equal("\x77\xd6", own.derive("", "", options))
    end)
  end)

  it("starts again in a child that was forked meanwhile #processes #posix", function()
    child.run({}, function()
      local harness, cost, id = require "spec.harness", { n = 16384, r = 8, p = 1, device = "host" }, nil
      local expected = require("lunacl.scrypt.reference").key("a", "b", cost, 64)
      function cost.sleep(seconds)
        id = id or harness.fork()
        require("lunacl.system").sleep(seconds)
      end
      local is_right = require("lunacl.scrypt").derive("a", "b", cost) == expected
      if id == 0 then
        harness.exit(is_right and 0 or 1)
      end
      assert.same({ true, 0 }, { is_right, id and harness.wait(id) or 0 })
    end)
  end)
end)

describe("a hash that sleeps on a device", function()
  it("never blocks, and if it is closed or dropped its buffers are wiped and freed, and others go on", function()
    child.run({ faults = {} }, function(own, faults)
      local dev, derive = own.device(), require("lunacl.scrypt").derive
      local options = { n = 16, r = 1, length = 2, device = dev, sleep = coroutine.yield }
      local function begin()
        faults.stall(true)
        local task = coroutine.create(derive)
        for _ = 1, 20 do
          assert(coroutine.resume(task, "", "", options))
        end
        faults.stall(false)
        assert.is_true(coroutine.status(task) == "suspended" and dev:memory().used > 0)
        return task
      end
      local function expect_clean()
        collectgarbage()
        dev:finish()
        dev:trim()
        assert.same({ 0, 0 }, { dev:memory().used, faults.counts().unwiped })
      end
      derive("", "", { n = 16, r = 1, device = dev })
      dev:trim()
      faults.set { watch_wipes = true }
      coroutine.close(begin())
      expect_clean()
      begin()
      expect_clean()
      local forgotten = begin()
      options.sleep = function() end
      assert.equal("\x77\xd6", derive("", "", options))
      assert.equal("suspended", coroutine.status(forgotten))
    end)
  end)
end)

describe("a first hash that sleeps on a device #compiles", function()
  it("is compiled while its host goes on", function()
    child.run_cold({}, function(own)
      local core, is_building, naps = require "lunacl.core", false, 0
      local is_built = core.is_built
      function core.is_built(program)
        is_building = not is_built(program)
        return not is_building
      end
      local options = { n = 16, r = 1, length = 2, device = own.device(), sleep = coroutine.yield }
      local resume = coroutine.wrap(require("lunacl.scrypt").derive)
      local outcome = resume("", "", options)
      while type(outcome) == "number" do
        naps = naps + (is_building and 1 or 0)
        require("lunacl.system").sleep(outcome)
        outcome = resume()
      end
      assert.same({ "\x77\xd6", true }, { outcome, naps > 0 })
    end)
  end)
end)
