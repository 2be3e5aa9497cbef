-- What lunacl leaves in the process and on the card.
local child = require "spec.support.child"

describe("the process #posix #processes", function()
  local function churn(cl, _, data)
    local dev, limit = cl.device(), 64 << 20
    local function resident()
      local status <close> = io.open "/proc/self/status"
      return status:read("a"):match "VmRSS:%s*(%d+)" * 1024
    end
    dev:set_limit(limit)
    dev:buffer("uint8", 1 << 20):fill(1):free()
    dev:trim()
    math.randomseed(1)
    local before, most = resident(), 0
    for _ = 1, data.count do
      dev:buffer("uint8", math.random(data.largest))
      dev:finish()
      most = math.max(most, resident() - before)
    end
    dev:trim()
    assert.is_true(most < 1.4 * limit, most)
    assert.is_true(resident() - before < limit / 4, resident() - before)
  end

  it("grows by about the limit under buffers of random sizes, and gives that back at a trim", function()
    child.run({ data = { count = 150, largest = 12 << 20 } }, churn)
    child.run({ data = { count = 600, largest = 1 << 20 } }, churn)
  end)
end)

describe("a large buffer", function()
  it("leaks nothing, whichever call runs short while it is made", function()
    child.run({ faults = { patient = true } }, function(cl, faults)
      local dev, after = cl.device(), 0
      dev:buffer("uint8", 1):free()
      repeat
        faults.fail("", -6, after, 1)
        local x = dev:empty("uint8", 5 << 20)
        local hits = faults.counts().hits
        faults.fail()
        assert.equal(7, x:fill(7)[5 << 20])
        x:free()
        dev:trim()
        assert.equal(0, faults.counts().buffers)
        after = after + 1
      until hits == 0
      assert.is_true(after > 2)
    end)
  end)
end)

describe("staging memory #posix", function()
  local function watch(cl, faults)
    local dev, secret = cl.device(), ("hunter2!"):rep(8)
    local function holds(address)
      local memory <close> = io.open("/proc/self/mem", "rb")
      memory:seek("set", address)
      return memory:read(#secret) == secret
    end
    for _, is_secret in ipairs { true, false } do
      local scope <close> = require "lunacl.runtime.scope"(dev, is_secret)
      local x = scope:empty("uint8", #secret)
      for _, ending in ipairs { "result", "free" } do
        faults.stall(true) -- so that the read cannot take the write's chunk
        local reading = x:write(secret):start_read()
        local result = ending == "free" and reading:free()
        faults.stall(false)
        if ending == "result" then
          result = reading:result()
        else
          dev:finish()
        end
        assert.equal(ending == "result" and secret or nil, result)
        local counts = faults.counts()
        assert.same({ not is_secret, not is_secret }, { holds(counts.written_from), holds(counts.read_to) })
      end
    end
  end

  it("is wiped after it has carried a secret, whether or not the result is claimed", function()
    child.run({ faults = {} }, watch)
    child.run({ faults = { gpu = true } }, watch)
  end)
end)

describe("SVM on NVIDIA #svm", function()
  local function fill_card(cl, faults, room)
    local dev, held = cl.device(), {}
    if not dev:info().svm then
      return assert.raises("invalid", "has no shared virtual memory", dev.svm, dev, "uint8", 1)
    end
    assert.raises("out_of_memory", "SVM must leave 4 MiB of this card free", function()
      while true do
        held[#held + 1] = dev:svm("uint8", 1 << 20)
      end
    end)
    assert.same({ room - 4, (room - 4) << 20 }, { #held, faults.counts().committed })
    held[1]:free()
    assert.equal(0, dev:svm("uint8", 1000)[1])
  end

  it("leaves a margin of the card, and of what another process has left of it", function()
    local card = { gpu = true, nvidia = true, reported_memory = 64 << 20 }
    child.run({ faults = card, data = 64 }, fill_card)
    card.real_memory = 20 << 20
    child.run({ faults = card, data = 20 }, fill_card)
  end)
end)

describe("dev.cache", function()
  it("goes at a trim, a reset and a shortage, but not when a collection makes room", function()
    child.run({ env = { LUNACL_MEMORY_LIMIT = "1MiB" } }, function(cl)
      local dev = cl.device()
      for _, drop in ipairs { dev.trim, dev.reset } do
        dev.cache.plan = true
        drop(dev)
        assert.is_nil(dev.cache.plan)
      end
      collectgarbage "stop"
      dev.cache.plan = dev:buffer("uint8", 400000)
      for _ = 1, 3 do
        dev:buffer("uint8", 400000)
      end
      assert.equal(400000, #dev.cache.plan)
      dev:buffer("uint8", 1000000)
      assert.is_nil(dev.cache.plan)
    end)
  end)
end)
