-- No launch of an array kernel may outlast a display's watchdog. The fault layer's has a clock of its own.
local child = require "spec.support.child"
local sampling = require "spec.support.sampling"

local SMALL_CARD = { faults = { gpu = true, watchdog = true, intel_igpu = true }, data = sampling.IS_EXHAUSTIVE }

describe("on a small card", function()
  it("long array operations are cut into launches, which give the same results #slow", function()
    child.run(SMALL_CARD, function(cl, faults, is_exhaustive)
      -- A launch of over 25 work-groups now resets the card, and small arrays count as long.
      require("lunacl.runtime.watchdog").SAFE_WORK = 1
      faults.set { step_nanoseconds = 80000000 }
      local dev, rows, length = cl.device(), 64, 2048
      local function repeated(format, count, value_at)
        local parts = {}
        for i = 1, length do
          parts[i] = format:pack(value_at(i))
        end
        return table.concat(parts):rep(count)
      end
      local counted = dev:arange(rows * length):reshape(rows, length)
      assert.same({ length - 1, rows * length - 1 }, { counted[1][-1], counted[-1][-1] })
      local x = counted[1]:flip():expand(rows, length)
      assert.equal(("f"):pack(length * (length - 1) // 2):rep(4 * rows), x:expand(4, rows, length):sum(3):read())
      assert.is_true(x:cumsum(2):read() == repeated("f", rows, function(i)
        return i * length - i * (i + 1) // 2
      end))
      assert.is_true(not is_exhaustive or x:sort():read() == counted[1]:read():rep(rows))
      assert.is_true(x:take(dev:array({ -2 }, "int32"):expand(#x)):read() == ("f"):pack(1):rep(#x))
      assert.same({ #x // 2, #x // 2 }, x:histogram(2, { low = 0, high = length }):totable())
      assert.is_true(counted[1]:slice(1, 1):expand(x.shape):softmax():read() == ("f"):pack(1 / length):rep(#x))
    end)
  end)

  it("no work-group walks much of a huge fold or scan", function()
    child.run(SMALL_CARD, function(cl, _, is_exhaustive)
      local dev, pieces, fewest = cl.device(), require "lunacl.runtime.pieces", nil
      local one = dev:array { 1 }
      local rows, mask = one:expand(64, 1 << 30), dev:array({ true }):expand(1 << 36)
      -- The kernels' own tests still run, but the huge launches are only counted.
      local launcher = pieces.launcher
      function pieces.launcher(kernel, groups, group, work)
        if work < 1 << 36 then
          return launcher(kernel, groups, group, work)
        end
        fewest = math.min(fewest or groups, groups)
        return function() end
      end
      rows:sum(2)
      if is_exhaustive then
        require("lunacl.array.scan").move("SELECT", one:expand(#mask), mask, one)
      end
      assert((1 << 36) // fewest <= 1 << 25, fewest .. " work-groups share 2^36 elements")
    end)
  end)
end)
