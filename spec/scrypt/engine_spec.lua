local child = require "spec.support.child"
local new_forecast = require "lunacl.scrypt.forecast"
local shell = require "spec.support.shell"

local UNNAMED = { LUNACL_DEVICE = "" }

describe("scrypt with no device named", function()
  it("touches no driver for a small call, however often", function()
    child.run({ faults = {}, env = UNNAMED }, function(cl, faults)
      local scrypt = require "lunacl.scrypt"
      local stored = scrypt.hash "a"
      for _ = 1, 6 do
        assert.same({ true, false }, scrypt.verify({ "a", "b" }, stored))
      end
      assert.equal("\x77\xd6", scrypt.derive("", "", { n = 16, r = 1, length = 2 }))
      assert.is_false(faults.is_loaded())
      cl.devices() -- which would have shown
    end)
  end)

  it("does a call of any size with no driver installed #driverless", function()
    local empty <close> = shell.folder()
    child.run({ env = { OCL_ICD_VENDORS = empty.path, OCL_ICD_FILENAMES = "", LUNACL_DEVICE = "" } }, function()
      local scrypt, options = require "lunacl.scrypt", { n = 64, p = 20000 }
      local key = scrypt.derive("a", "b", options)
      options.device = "host"
      assert.equal(key, scrypt.derive("a", "b", options))
      assert.raises("no_device", "Install your GPU's OpenCL driver", scrypt.derive, "", "", { device = 1 })
    end)
  end)

  it("takes a GPU where that is quicker, and the host when the GPU is lost or the process forked #posix", function()
    child.run({ faults = { gpu = true }, env = UNNAMED }, function(cl, faults)
      local scrypt, harness = require "lunacl.scrypt", require "spec.harness"
      local pipeline = require "lunacl.scrypt.pipeline"
      local dev, cost = cl.device(), { n = 2, r = 1, p = 3000 }
      local expected = require("lunacl.scrypt.reference").key("a", "b", cost, 64)
      local function launches(seconds)
        local before = faults.counts().launches
        function pipeline.estimate()
          return seconds
        end
        assert.equal(expected, scrypt.derive("a", "b", cost))
        return faults.counts().launches - before
      end
      assert.same({ false, true }, { launches(1e9) > 0, launches(0) > 0 })
      local id = harness.fork()
      if id == 0 then
        harness.exit(select(2, pcall(launches, 0)) == 0 and scrypt.verify("a", scrypt.hash("a", { n = 16 })) and 0 or 1)
      end
      assert.equal(0, harness.wait(id))
      assert.raises("device_lost", "spec", dev.fail, dev, "the spec says so")
      assert.equal(0, launches(0))
      cost.device = dev
      assert.raises("device_lost", "spec", scrypt.derive, "a", "b", cost)
    end)
  end)

  it("expects a large card to be quicker for many passwords, and slower for one", function()
    local info, host_plan = require("spec.support.devices").h100, require "lunacl.scrypt.host_plan"
    local card = { type = "gpu", generation = 1, cache = {} }
    function card.info()
      return setmetatable({ vendor = "NVIDIA", name = "H100" }, { __index = info })
    end
    function card.memory()
      return { limit = info.memory, total = info.memory, used = 0 }
    end
    for items, card_wins in pairs { [1] = false, [16] = false, [1000] = true, [100000] = true } do
      local problem = { core = "salsa", n = 16384, r = 8, p = 1, items = items, length = 64, item_bytes = 500 }
      local on_host = host_plan.choose(problem, { cores = 16, instructions = { 1, 4, 8 } }, 1 << 34).seconds
      assert.equal(card_wins, require("lunacl.scrypt.pipeline").estimate(card, problem) < on_host)
    end
  end)

  it("keeps to the limit of a default device that is the CPU", function()
    child.run({ env = UNNAMED }, function(cl)
      cl.device():set_limit "1MiB"
      if cl.device().type == "cpu" then
        local derive = require("lunacl.scrypt").derive
        assert.raises("out_of_memory", "1048576 bytes allowed", derive, "", "", { n = 1 << 30 })
      end
    end)
  end)
end)

describe("scrypt with a device named", function()
  it("uses it for the smallest call, also if LUNACL_DEVICE names it, and uses none for the host", function()
    child.run({ faults = {}, env = { LUNACL_DEVICE = "1" } }, function(_, faults)
      local scrypt = require "lunacl.scrypt"
      local stored = scrypt.hash("a", { n = 16, r = 1, device = "host" })
      scrypt.labels(("c"):rep(32), 0, 9, { n = 2, device = " Host" })
      assert.is_false(faults.is_loaded())
      assert.is_true(scrypt.verify("a", stored))
      local launches = faults.counts().launches
      assert.is_true(launches > 0 and scrypt.verify("a", stored, { device = 1 }))
      assert.is_true(faults.counts().launches > launches)
      assert.raises("no_device", "abacus", scrypt.batch, {}, "", { device = "abacus" })
    end)
  end)
end)

describe("a forecast", function()
  it("follows two slow jobs and one quick one, and lends its factor to the nearest sizes", function()
    local forecast = new_forecast()
    forecast:record(1, 8)
    assert.equal(1, forecast:seconds(1))
    forecast:record(1, 3)
    assert.same({ 3, 300 }, { forecast:seconds(1), forecast:seconds(100) })
    forecast:record(128, 64)
    assert.same({ 6, 50 }, { forecast:seconds(2), forecast:seconds(100) })
  end)
end)
