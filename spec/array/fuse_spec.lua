local child = require "spec.support.child"
local cl = require "lunacl"

local dev = cl.device()

local function launches(work)
  local count = 0
  for _, row in ipairs(dev:profile(work, { quiet = true })) do
    count = count + (row.kind == "kernel" and row.calls or 0)
  end
  return count
end

describe("cl.fuse", function()
  local photo = dev:array({ { 0, 100, 255 }, { 7, 8, 200 } }, "uint8")

  it("makes one launch, with the dtypes and the values of the operators #kernels", function()
    local function normalise(x, mean)
      return ((x + 100) / 255 - mean):abs():astype "float16" * 3
    end
    local fused, mean = cl.fuse(normalise), dev:array { { 0.5 }, { 0.25 } }
    local expected = normalise(photo, mean)
    assert.equal(
      1,
      launches(function()
        local result = fused(photo, mean)
        assert.same({ "float16", expected:totable() }, { result.dtype, result:totable() })
      end)
    )
  end)

  it("rounds each step, and keeps constants as they are", function()
    local function work(x, y)
      return x * y + 0.1
    end
    local x, y = dev:random(999, { seed = 1 }), dev:random(999, { seed = 2 })
    assert.equal(work(x, y):read(), cl.fuse(work)(x, y):read())
  end)

  it("takes numbers, and works out in each call what they alone decide", function()
    local traces = 0
    local blend = cl.fuse(function(a, x)
      traces = traces + 1
      return cl.where(x:gt(a * 100), (1 - a) * x, a)
    end)
    assert.same({ { 0.5, 50, 127.5 }, { 0.5, 0.5, 100 } }, blend(0.5, photo):totable())
    assert.same({ 1.5, 1.5, -127.5 }, blend(1.5, photo)[1]:totable())
    assert.equal(1, traces)
    assert.same({ "uint8", { 1, 1, 0 } }, { blend(1, photo).dtype, blend(1, photo)[1]:totable() })
    assert.raises("invalid", "-1, which uint8 cannot hold", blend, 2, photo)
  end)

  it("takes buffers that the function holds, other fused functions, and a buffer to fill", function()
    local row = dev:array { 1, 2, 3 }
    local shift = cl.fuse(function(x)
      return row - x
    end)
    local twice = cl.fuse(function(x)
      return shift(shift(x) * #x.shape)
    end)
    local x = dev:array { { 1, 1, 1 }, { 0, 0, 0 } }
    assert.same({ { 1, 0, -1 }, { -1, -2, -3 } }, twice(x):totable())
    row:write { 5, 6, 7 }
    assert.equal(x, shift(x, { out = x }))
    shift(x:flip(1), { out = x })
    assert.same({ { 0, 0, 0 }, { 1, 1, 1 } }, x:totable())
    assert.raises("invalid", "out is float32[3], but the result is float32[2, 3]", shift, x, { out = x[1] })
    assert.raises("invalid", "out is uint8[2, 3]", shift, x, { out = photo })
  end)

  it("says what a function cannot do, at its line", function()
    local function refused(parts, work, ...)
      assert.raises("invalid", parts, cl.fuse(work), photo, ...)
    end
    refused({ "fuse_spec.lua", '"sum"', "do that outside" }, function(x)
      return x - x:sum()
    end)
    refused("x:gt(y)", function(x)
      return x > 0 and x or -x
    end)
    refused("shapes [2, 3] and [2] do not broadcast", function(x, y)
      return x + y
    end, dev:array { 1, 2 })
    refused("300, which uint8 cannot hold", function(x)
      return x + 300
    end)
    refused("must return one buffer that it makes from its arguments, got 2 values", function(x)
      return x, x
    end)
    refused("y must be a buffer or a number, got nil", function(x, y)
      return x + y
    end)
    assert.raises("invalid", "work must be a function", cl.fuse, "x + 1")
  end)
end)

describe("expressions with the same text", function()
  it("never share a kernel unless they mean the same", function()
    local x, y = dev:array { 1 }, dev:array { 10 }
    assert.same({ -9, 9 }, { cl.elementwise("a, b", "a - b")(x, y)[1], cl.elementwise("b, a", "a - b")(x, y)[1] })
  end)
end)

describe("a new shape, rank or offset #compiles", function()
  it("builds no kernel on a CPU, and only a few forms on a GPU", function()
    for _, gpu in ipairs { false, true } do
      child.run({ faults = { gpu = gpu or nil } }, function(own, faults)
        local device = own.device()
        local all = device:buffer("float32", 4000)
        for size = 1, 9 do
          for _, shape in ipairs { { size }, { 4 * size, 8 }, { 3, size, 2 }, { 2, 2, size, 5 } } do
            local x = all:view(size, shape)
            assert.equal(0, (x + x:flip(1) + all:view(1, shape)):sum())
          end
        end
        local counts, is_tuned_as_cpu =
          faults.counts(), require("lunacl.runtime.tuning").of(device:info()).arrays.in_runs
        -- A GPU has three forms of this addition, and six of a sum.
        assert.is_true(counts.source_builds + counts.binary_builds <= (is_tuned_as_cpu and 2 or 9))
      end)
    end
  end)
end)
