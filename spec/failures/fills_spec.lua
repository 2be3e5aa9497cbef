-- The driver's fills are tested, and the core's own kernel stands behind them.
local child = require "spec.support.child"

describe("a driver whose fills", function()
  for wrongly, byte in pairs { ["leave garbage"] = 0x5A, ["write only zeroes"] = 256 } do
    it(wrongly .. " still gives new buffers and fills their values #kernels", function()
      child.run({ faults = { bad_fills = byte } }, function(cl, faults)
        local dev = cl.device()
        for _, make in ipairs { dev.buffer, dev:info().svm and dev.svm or nil } do
          for _, count in ipairs { 1, 7, 5001 } do
            for dtype, format in pairs { uint8 = "B", int16 = "i2", float32 = "f", int64 = "i8" } do
              local x <close> = make(dev, dtype, count + 2)
              local zero = format:pack(0)
              assert.equal(zero:rep(count + 2), x:read())
              x:slice(2, count + 1):fill(123)
              assert.equal(zero .. format:pack(123):rep(count) .. zero, x:read())
            end
          end
        end
        dev:reset()
        assert.same({ 0, 0 }, { faults.counts().kernels, faults.counts().programs })
        assert.same({ 9 }, dev:buffer("int32", 1):fill(9):totable())
      end)
    end)
  end

  it("leave garbage still gives images of zeroes, and wipes secrets", function()
    child.run({ faults = { bad_fills = 0x5A } }, function(cl, faults)
      local dev = cl.device()
      local image = dev:image { shape = { 3, 2 }, channels = 4, channels_last = true }
      assert.equal(("\0"):rep(image.bytes), image:to_buffer():read())
      dev:reset()
      faults.set { watch_wipes = true }
      local key = require("lunacl.scrypt").derive("", "", { n = 16, r = 1, length = 4, device = dev })
      dev:trim()
      assert.same({ "\x77\xd6\x57\x62", 0 }, { key, faults.counts().unwiped })
    end)
  end)

  it("are right is tested once, and builds nothing for them", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      assert.same({ 7, 7 }, dev:buffer("int32", 2):fill(7):totable())
      dev:reset()
      faults.fail("clEnqueueFillBuffer", 0, 0, 0)
      dev:event():wait()
      assert.same({ 0, 0 }, { faults.counts().calls, faults.counts().source_builds })
    end)
  end)

  it("cannot be tested, as the device hangs, is not trusted and can still time out", function()
    child.run({ faults = { bad_fills = 0x5A } }, function(cl, faults)
      faults.stall(true)
      local x = cl.device():buffer("int32", 2)
      assert.raises("timeout", "", x.read, x, { timeout = 0.01 })
      faults.stall(false)
      assert.same({ 0, 0 }, x:totable())
    end)
  end)
end)
