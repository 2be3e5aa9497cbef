local child = require "spec.support.child"
local cl = require "lunacl"
local shell = require "spec.support.shell"

describe("require 'lunacl'", function()
  it("touches no driver and sets no global", function()
    local code = [[
      local before = {}
      for name in pairs(_G) do before[name] = true end
      for _, name in ipairs { "", ".scrypt", ".conv", ".post" } do require("lunacl" .. name) end
      for name in pairs(_G) do io.write(not before[name] and name or "") end
      io.write(tostring(require("spec.faults").is_loaded()))
    ]]
    assert.equal("false", shell.run("OPENCL_LAYERS=%s %s -e %s", child.LAYER, shell.LUA, code))
  end)
end)

describe("cl.device", function()
  local dev = cl.device()

  it("is the same object by index, by type and by part of its name in any case", function()
    assert.equal(dev, cl.device())
    assert.equal(dev, cl.devices()[dev.index])
    assert.equal(dev, cl.device(dev.index))
    assert.equal(dev, cl.device(dev.type))
    assert.equal(dev, cl.device(dev.name:sub(2):upper()))
    assert.contains(dev, dev.name, dev.type, dev.platform)
  end)

  it("gives a table of limits that the caller may change", function()
    dev:info().max_group_shape[1] = 0
    assert.is_true(dev:info().max_group_shape[1] > 0 and dev:info().max_allocation <= dev:info().memory)
  end)

  it("lists the devices that there are when none matches", function()
    assert.raises("no_device", { '"no such card"', dev.name }, cl.device, "no such card")
    assert.raises("no_device", "99", cl.device, 99)
    assert.raises("invalid", "1.5", cl.device, 1.5)
  end)

  it("follows LUNACL_DEVICE", function()
    local vendors <close> = shell.two_platforms()
    child.run({ env = { OCL_ICD_VENDORS = vendors.path, LUNACL_DEVICE = "OCLGRIND" } }, function(own)
      assert.equal("Oclgrind", own.device().platform)
    end)
    child.run({ env = { LUNACL_DEVICE = "nothing" } }, function(own)
      assert.raises("no_device", 'LUNACL_DEVICE="nothing"', own.device)
    end)
  end)

  it("weighs cards by the floats that they work on at once, and finds them by their maker", function()
    child.run({}, function(own)
      local cards = {}
      for i, card in ipairs {
        { "Intel(R) Arc(TM) A310 Graphics", "Intel(R) Corporation", "gpu", 96, 2000 },
        { "NVIDIA GeForce RTX 4070", "NVIDIA Corporation", "gpu", 46, 2475 },
        { "AMD Ryzen 9 7950X", "AuthenticAMD", "cpu", 32, 5800 },
        { "gfx1102", "Advanced Micro Devices, Inc.", "gpu", 16, 2250 },
        { "gfx803", "Advanced Micro Devices, Inc.", "gpu", 36, 1340 },
        { "Intel(R) Arc(TM) A310", "Intel(R) Corporation", "gpu", 8, 2000 },
      } do
        local info = { name = card[1], vendor = card[2], type = card[3], compute_units = card[4], clock_mhz = card[5] }
        info.platform, info.vector_width, info.index = "", 16, i
        function info.info()
          return info
        end
        cards[i] = info
      end
      require("lunacl.core").discover = function()
        return cards, {}, 99
      end
      local chosen = { own.device().index }
      for i, selector in ipairs { "AMD", "ryzen", "intel", "Intel(R) Arc(TM) A310", "cpu" } do
        chosen[i + 1] = own.device(selector).index
      end
      assert.same({ 2, 4, 3, 1, 6, 3 }, chosen)
    end)
  end)

  it("names the setting that leaves no device, and then does not say to install a driver #posix", function()
    local empty <close> = shell.folder()
    for part, env in pairs {
      ["OCL_ICD_FILENAMES names libgone.so: "] = { OCL_ICD_VENDORS = empty.path, OCL_ICD_FILENAMES = "libgone.so" },
      ["OCL_ICD_VENDORS names /no/such/folder: "] = { OCL_ICD_VENDORS = "/no/such/folder" },
      -- Only Mesa reads this variable, so elsewhere the core is made to answer as it does.
      ["only if RUSTICL_ENABLE names"] = { RUSTICL_ENABLE = "" },
    } do
      child.run({ env = env, data = { part, env.RUSTICL_ENABLE and dev.platform ~= "rusticl" } }, function(own, _, data)
        local core = require "lunacl.core"
        core.discover = not data[2] and core.discover
          or function()
            return {}, { "rusticl: clGetDeviceIDs returned CL_DEVICE_NOT_FOUND (-1)" }, 99
          end
        local _, err = pcall(own.device)
        assert.contains(err, "no_device", data[1])
        assert.is_nil(err:find "Install")
      end)
    end
  end)

  it("spares other users' buffers when a variable that holds it is closed", function()
    local x = dev:array { 1 }
    do
      local _ <close> = dev
    end
    assert.same({ 1 }, x:totable())
  end)
end)

describe("errors", function()
  it("are strings that start with the caller's file and line, from Lua and from C", function()
    for _, work in ipairs { cl.device, cl.device().buffer } do
      local line
      local _, err = pcall(function()
        line = debug.getinfo(1, "l").currentline + 1
        local _ = work({})
      end)
      assert.matches(("^spec/core.devices_spec.lua:%d: lunacl: invalid: "):format(line), err)
    end
  end)

  it("keep their kind inside a traceback and a coroutine", function()
    assert.equal("no_device", cl.error_kind(select(2, xpcall(coroutine.wrap(cl.device), debug.traceback, 99))))
    assert.is_nil(cl.error_kind "lunacl: other: text")
    assert.is_nil(cl.error_kind {})
  end)
end)
