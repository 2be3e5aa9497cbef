local child = require "spec.support.child"
local host = require "lunacl.scrypt.host"
local host_plan = require "lunacl.scrypt.host_plan"
local numbers = require "spec.support.numbers"
local on_host = require "lunacl.scrypt.on_host"
local reference = require "lunacl.scrypt.reference"
local scrypt = require "lunacl.scrypt"
local shell = require "spec.support.shell"
local vectors = require "spec.support.vectors"

local hex, unhex = numbers.hex, numbers.unhex
local WATCHED = { env = { LD_PRELOAD = shell.BUILD .. "/spec/preload.so" } }

local function expect_known_keys(costly)
  for _, vector in ipairs(vectors.keys) do
    local cost = vector.cost
    if costly == (cost.n * cost.r * cost.p > 1 << 17) then
      local options = { n = cost.n, r = cost.r, p = cost.p, length = #vector.key // 2, device = "host" }
      assert.equal(vector.key, hex(scrypt.derive(unhex(vector.password), unhex(vector.salt), options)))
    end
  end
end

after_each(function()
  on_host.instructions = host.instruction_sets()[1]
end)

for _, set in ipairs(host.instruction_sets()) do
  describe(("scrypt on the host with %s #driverless"):format(set.name), function()
    it("matches the known answers", function()
      on_host.instructions = set
      expect_known_keys(false)
      for _, vector in ipairs(vectors.labels) do
        local options = { n = vector.n, size = 32, device = "host" }
        local labels = scrypt.labels(unhex(vector.commitment), vector.first, #vector.labels // 64, options)
        assert.equal(vector.labels, hex(labels))
      end
    end)

    it("agrees with the plain scrypt for any threads, ways, gap and p", function()
      local random = numbers.generator(#set.name)
      for round = 1, 60 do
        local task = { core = "salsa", n = 1 << random.integer(1, 6), instructions = set.name }
        task.r, task.p, task.items = random.pick { 1, 2, 3, 8, 21 }, random.pick { 1, 2, 5, 37 }, random.integer(1, 9)
        task.gap, task.length = round % 4 == 0 and random.integer(2, 70) or 1, random.integer(1, 100)
        local passwords, salts = {}, {}
        for i = 1, task.items do
          passwords[i], salts[i] = random.bytes(random.integer(0, 140)), random.bytes(random.integer(0, 70))
        end
        local job <close> = host.job(task, passwords, salts)
        assert(job:start(random.integer(1, 5), task.gap > 1 and 1 or random.integer(1, 16), round % 2 == 0))
        repeat
        until job:wait(0.1) == "done"
        for i = 1, task.items do
          assert.equal(reference.key(passwords[i], salts[i], task, task.length), (job:results(i - 1, 1)))
        end
      end
    end)
  end)
end

describe("a plan for the host", function()
  local MACHINE = { cores = 16, instructions = { 1, 4, 8 } }
  local function choose(n, r, p, items, budget)
    return host_plan.choose({ n = n, r = r, p = p, items = items, length = 32 }, MACHINE, budget)
  end

  it("stays within its budget, but for the scratch of a table that just fits", function()
    local random, planned = numbers.generator(5), 0
    for _ = 1, 2000 do
      local n, r, budget = 1 << random.integer(1, 32), random.pick { 1, 3, 8, 1000 }, 1 << random.integer(8, 40)
      local plan = choose(n, r, random.pick { 1, 5, 1 << 19 }, 1 << random.integer(0, 29), budget)
      if plan then
        planned = planned + 1
        assert.is_true(plan.bytes <= budget + (plan.workers * plan.ways * plan.gap == 1 and 3 * 128 * r or 0))
        assert.is_true(plan.workers <= 16 and plan.ways <= (plan.gap > 1 and 1 or 16))
      else
        assert.is_true(budget < host_plan.least_bytes { n = n, r = r })
      end
    end
    assert.is_true(planned > 1000)
  end)

  it("spreads over cores first and lanes next, by passwords or by p, and a trifle not at all", function()
    local function shape(...)
      local plan = choose(...)
      return { plan.workers, plan.ways, plan.gap }
    end
    assert.same({ 5, 1, 1 }, shape(16384, 8, 5, 1, 1 << 34))
    assert.same({ 16, 8, 1 }, shape(16384, 8, 1, 128000, 1 << 34))
    assert.same({ 1, 1, 1 }, shape(1 << 20, 8, 1, 9, 1 << 30))
    assert.equal(1, choose(16, 1, 1, 4, 1 << 30).workers)
  end)
end)

describe("scrypt on the host #driverless", function()
  it("matches the costly known answers #large", function()
    expect_known_keys(true)
  end)

  it("obeys max_memory and LUNACL_MEMORY_LIMIT, with fewer tables and then with part of one #posix", function()
    for _, limit in ipairs { "", "6MiB" } do
      child.run({ env = { LUNACL_MEMORY_LIMIT = limit }, data = vectors.keys[3].key }, function(_, _, key)
        local own, process = require "lunacl.scrypt", require "spec.support.process"
        local is_limited, before = os.getenv "LUNACL_MEMORY_LIMIT" ~= "", process.bytes "VmHWM"
        local options = { device = "host", max_memory = not is_limited and 6 << 20 or nil }
        assert.equal(key, require("spec.support.numbers").hex(own.derive("pleaseletmein", "SodiumChloride", options)))
        options.n, options.p = 2048, 4
        assert.equal(8, #own.hash({ "a", "b", "c", "d", "e", "f", "g", "h" }, options))
        assert.is_true(process.bytes "VmHWM" - before < 12 << 20)
      end)
    end
  end)

  it("says what it would need when not even that fits", function()
    local options = { n = 1 << 30, max_memory = 1 << 20, device = "host" }
    assert.raises("out_of_memory", { "n = 1073741824", "1048576 bytes allowed" }, scrypt.derive, "", "", options)
    assert.raises("invalid", "max_memory must be", scrypt.derive, "", "", { max_memory = 0 })
  end)

  it("finishes with less when the system refuses memory #processes #posix", function()
    child.run({ before = "ulimit -v 100000;" }, function()
      local own = require "lunacl.scrypt"
      local key = own.derive("a", "b", { n = 1 << 17, p = 2, length = 8, device = "host" })
      assert.equal("11330fd424904e46", require("spec.support.numbers").hex(key)) -- from OpenSSL
      assert.raises("out_of_memory", "1 results of", own.derive, "", "", { length = 1 << 30, device = "host" })
    end)
  end)

  it("wipes its tables, also when it is closed midway #processes #posix", function()
    child.run(WATCHED, function()
      local own, watch = require "lunacl.scrypt", require "spec.preload"
      local function expect_wiped(least)
        local unmapped, unwiped = watch.counts()
        assert.same({ true, 0 }, { unmapped >= least, unwiped })
      end
      own.batch({ "a", "b", "c", "d", "e" }, "salt", { n = 256, p = 3, device = "host" })
      expect_wiped(256 << 10)
      own.derive("a", "salt", { n = 256, max_memory = 100000, device = "host" })
      expect_wiped(50000)
      for sleeps = 1, 8 do
        local task = coroutine.create(own.derive)
        for _ = 1, sleeps do
          local options = { p = 1 << 20, max_memory = 40 << 20, sleep = coroutine.yield, device = "host" }
          coroutine.resume(task, "a", "salt", options)
          require("lunacl.system").sleep(0.001)
        end
        coroutine.close(task)
        expect_wiped(16 << 20)
      end
      own.labels(("c"):rep(32), 0, 1, { n = 256, device = "host" }) -- which are no secret
      assert.is_true(select(2, watch.counts()) > 30000)
    end)
  end)

  it("makes do with the threads that it gets, or with none #processes #posix", function()
    child.run(WATCHED, function()
      local own, watch = require "lunacl.scrypt", require "spec.preload"
      local cost = { n = 1024, r = 8, p = 21, device = "host" }
      local expected = require("lunacl.scrypt.reference").key("a", "b", cost, 64)
      for _, sleep in ipairs { false, require("lunacl.system").sleep } do
        for threads = 0, 1 do
          watch.allow_threads(threads)
          cost.sleep = sleep or nil
          assert.equal(expected, own.derive("a", "b", cost))
        end
      end
    end)
  end)

  it("gives way to Ctrl-C, on one thread and on several #processes #posix", function()
    local code = "local options = { p = 1 << 20, max_memory = %d, device = 'host' }\n\z
      io.popen 'sleep 0.2; kill -INT $PPID'\n\z
      print(select(2, pcall(coroutine.wrap(require('lunacl.scrypt').derive), '', '', options)))"
    for _, bytes in ipairs { 20 << 20, 200 << 20 } do
      assert.contains(shell.try("%s -e %s", shell.LUA, code:format(bytes)), "interrupted!")
    end
  end)
end)
