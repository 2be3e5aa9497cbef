-- The fault layer's watchdog has a clock of its own, so these launches are long only by that.
local child = require "spec.support.child"

describe("a display's watchdog #compiles", function()
  it("spares a long formula on operands that broadcast to many elements", function()
    child.run({ faults = { gpu = true, watchdog = true, intel_igpu = true } }, function(cl, faults)
      local dev, counts = cl.device(), {}
      for i = 1, 2048 do
        counts[i] = i
      end
      local row = dev:array(counts)
      local sums = cl.fuse(function(x, y)
        x = x + y
        for _ = 1, 40 do
          x = x / 1
        end
        return x
      end)
      faults.set { step_nanoseconds = 1000000 }
      local bytes = sums(row:reshape(2048, 1), row):read()
      assert.is_true(faults.counts().longest_milliseconds < 1000)
      local all = {}
      for i = 1, 4095 do
        all[i] = ("f"):pack(i + 1)
      end
      for i = 1, 2048 do
        assert(bytes:sub(8192 * i - 8191, 8192 * i) == table.concat(all, "", i, i + 2047))
      end
    end)
  end)
end)
