local child = require "spec.support.child"
local cl = require "lunacl"
local launches = require "spec.support.launches"
local sampling = require "spec.support.sampling"

local dev = cl.device()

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
      launches(dev, function()
        local result = fused(photo, mean)
        assert.same({ "float16", expected:totable() }, { result.dtype, result:totable() })
      end)
    )
  end)

  it("gives each call a buffer of its own, also after a call has failed", function()
    local scaled, x, results = cl.fuse(function(a, gain)
      return a * gain + a
    end), dev:buffer("float32", 1 << 16):fill(1), {}
    for i = 1, 6 do
      results[i] = scaled(x, i + 0.5)
      if i == 3 then
        dev:collect()
        dev:set_limit(dev:memory().used)
        assert.raises("out_of_memory", "", scaled, x, 0.5)
        dev:set_limit()
      end
    end
    results[5]:free()
    for _, i in ipairs { 1, 2, 3, 4, 6 } do
      assert.equal(i + 1.5, results[i][-1])
    end
  end)

  it("rounds each step, and keeps constants as they are", function()
    local function work(x, y)
      return x * y + 0.1
    end
    local x, y = dev:random(999, { seed = 1 }), dev:random(999, { seed = 2 })
    assert.equal(work(x, y):read(), cl.fuse(work)(x, y):read())
  end)

  it("takes numbers, by the rules of the operators", function()
    local blend = cl.fuse(function(a, x)
      return cl.where(x:gt(a * 100), (1 - a) * x, a)
    end)
    assert.same({ { 0.5, 50, 127.5 }, { 0.5, 0.5, 100 } }, blend(0.5, photo):totable())
    assert.same({ 1.5, 1.5, -127.5 }, blend(1.5, photo)[1]:totable())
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

  it("says what is wrong in a function, at its line", function()
    local function refused(parts, work, ...)
      assert.raises("invalid", parts, cl.fuse(work), photo, ...)
    end
    refused({ "fuse_spec.lua", "x must be a buffer" }, function(x)
      return x.abs()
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

describe("a fused function gives what it gives by itself", function()
  local x = dev:array { 1, 2, 3 }

  --- Nearly all of these are x * k or x + y, so that they build little.
  local function agrees(work, ...)
    assert.same(work(...):totable(), cl.fuse(work)(...):totable())
  end

  it("when a number that it holds has changed, to the last bit", function()
    local k
    local scale = cl.fuse(function(y)
      return y * k
    end)
    for _, value in ipairs { 2, 3, 0.1, 0.0, -0.0, 1 / 0, true, false, (1 << 24) + 1 } do
      k = value
      assert.equal((x * k):read(), scale(x):read())
    end
    k = 0 / 0
    assert.is_true(scale(x)[1] ~= scale(x)[1])
    k = 1e39
    assert.raises("invalid", "which float32 cannot hold", scale, x)
  end)

  it("when it branches or computes on arguments that are no buffers", function()
    local function work(y, flag, n, name, list)
      return y * ((flag and 2 or 3) + (n == 1 and 10 or 20) + (8 << n) + (n >> 1) % 7 + #name + #list)
    end
    local fused = cl.fuse(work)
    for _, case in ipairs { { false, 1, "", {} }, { true, -1, "ab", { 1 } }, { nil, -8, "c", {} } } do
      assert.same(work(x, table.unpack(case, 1, 4)):totable(), fused(x, table.unpack(case, 1, 4)):totable())
    end
    agrees(function(y, n)
      for _ = 1, 62 do
        n = n + n
      end
      return y * n
    end, x, 1)
  end)

  it("when a buffer that it holds has changed, or overlaps out", function()
    local w = dev:array { 1, 1, 1 }
    local add = cl.fuse(function(y)
      return y + w * 2
    end)
    assert.same({ 3, 4, 5 }, add(x):totable())
    w:fill(5)
    assert.same({ 11, 12, 13 }, add(x):totable())
    w:free()
    assert.raises("invalid", "freed", add, x)

    local a = dev:arange(8)
    local flipped = a:flip()
    cl.fuse(function(y)
      return y + flipped
    end)(dev:buffer("float32", 8), { out = a })
    assert.same({ 7, 6, 5, 4, 3, 2, 1, 0 }, a:totable())
  end)

  it("when a buffer is written or freed between its use and the launch", function()
    local clear = dev:kernel "kernel void clear(global float *w) { w[0] = 0; }"
    local add = cl.fuse(function(y, held, change)
      local sum = y + held[1]
      change(held[1])
      return sum
    end)
    local function fill(w)
      w:fill(0)
    end
    for _, change in ipairs {
      fill,
      x.free,
      function(w)
        w[2] = 0
      end,
      function(w)
        w:assign(x)
      end,
      function(w)
        clear(1, w)
      end,
      function(w)
        w:write(dev:host("float32", 3))
      end,
    } do
      assert.same({ 2, 4, 6 }, add(x, { x:copy() }, change):totable())
    end
    local alias = x:copy()
    assert.same({ 2, 4, 6 }, add(alias, { alias }, fill):totable())

    local function read(w)
      return w * 2, w:copy(), w[1]
    end
    assert.same({ 2, 4, 6 }, add(x, { x }, read):totable())
    agrees(function(y)
      fill(alias)
      return y + alias
    end, x)
  end)

  it("when it asks about its buffers", function()
    local other = x:copy()
    local function facts(a, b)
      local sum = a + b
      local same = { a == b, a == x, x == a, a == other, sum == a, sum == sum, rawequal(a, b) }
      return { same, type(a), #a, #sum, sum.dtype, tostring(sum.shape), sum.bytes, sum.device == dev }
    end
    for _, second in ipairs { x, other, dev:array { { 1 }, { 2 } } } do
      local found
      cl.fuse(function(a, b)
        found = facts(a, b)
        return a
      end)(x, second)
      assert.same(facts(x, second), found)
    end
  end)

  it("when it takes any number of buffers, or a table of them, or returns one that it was given", function()
    local last = cl.fuse(function(...)
      return (select(-1, ...))
    end)
    local out = dev:buffer("float32", 3)
    assert.equal(x, last(1, nil, x))
    assert.equal(out, last(out, x, { out = out }))
    assert.same({ 1, 2, 3 }, out:totable())
    agrees(function(...)
      local y, list = ...
      return y + (list[1] + list.w)
    end, x, { x, w = out })
    local first = cl.fuse(function(y)
      return y
    end)
    assert.raises("invalid", "takes 1 operands (y), got 2", first, x, out)
  end)

  it("when it catches an error, closes a value, yields or calls itself", function()
    local work
    function work(y, pause)
      assert.raises("invalid", "do not broadcast", y.maximum, y, dev:array { 1, 2 })
      local unused <close> = y * 7
      assert.equal(3, #unused)
      return y * pause()
    end
    local fused = cl.fuse(work)
    local first, second = coroutine.wrap(fused), coroutine.wrap(fused)
    first(x, coroutine.yield)
    second(x * 10, coroutine.yield)
    assert.same({ { 2, 4, 6 }, { 30, 60, 90 } }, { first(2):totable(), second(3):totable() })
    assert.error_matches(function()
      fused(x, function()
        error "mine"
      end)
    end, "mine")
    local function inner()
      return fused(x, function()
        return 2
      end)[3]
    end
    assert.same({ 6, 12, 18 }, fused(x, inner):totable())
  end)

  it("when it folds, indexes, or keeps its result for the next run", function()
    agrees(function(y)
      return y:flip() * y:sum() + y[2]
    end, x)
    local kept
    local keep = cl.fuse(function(y)
      kept = kept and kept + y or y * 2
      return kept
    end)
    assert.same({ { 2, 4, 6 }, { 3, 6, 9 } }, { keep(x):totable(), keep(x):totable() })
  end)

  it("or raises, if a value that it has not returned is used later, or it returns one that it has freed", function()
    local kept
    cl.fuse(function(y)
      kept = y * 2
      return kept + y
    end)(x)
    assert.raises("invalid", "from inside a fused function", x.maximum, x, kept)
    local close = cl.fuse(function(y)
      local twice <close> = y * 2
      return twice
    end)
    assert.raises("invalid", "freed", close, x)
  end)

  it("when it uses a value twice, 60 times over", function()
    agrees(function(y)
      for _ = 1, 60 do
        y = y + y
      end
      return y
    end, x)
  end)
end)

describe("many operands #compiles", function()
  it("take a fused function several launches, and get an expression a clear error", function()
    child.run({ faults = { max_parameter_size = 512 } }, function(own)
      local device, list, names = own.device(), {}, {}
      for i = 1, 200 do
        list[i], names[i] = device:array { i, 1 }, "x" .. i
      end
      local sum = own.fuse(function(total, ...)
        for _, term in ipairs { ... } do
          total = term + total
        end
        return total
      end)
      local used = device:memory().used
      assert.same({ 20100, 200 }, sum(table.unpack(list)):totable())
      assert.is_true(device:memory().peak <= used + 2 * list[1].bytes)
      list[201] = { out = list[1] }
      assert.same({ 20100, 200 }, sum(table.unpack(list)):totable())

      local too_many = own.elementwise(table.concat(names, ",", 1, 20), "x1")
      assert.raises("invalid", { "has 20 operands", "512 bytes" }, too_many, table.unpack(list, 1, 20))
    end)
  end)
end)

describe("the programs of fused functions and expressions #compiles", function()
  it("serve any constants, and go with their functions unless those are made again and again", function()
    child.run({ faults = {} }, function(own, faults)
      local x = own.device():array { 1, 2, 3 }
      local function census()
        collectgarbage()
        collectgarbage()
        local counts = faults.counts()
        return { builds = counts.source_builds + counts.binary_builds, alive = counts.programs }
      end
      local function scale(k)
        local fused = own.fuse(function(y)
          return y * k
        end)
        assert.equal(3 * k, fused(x)[3])
        return fused
      end
      local functions = {}
      for k = 1, 50 do
        functions[k] = scale(k)
      end
      assert.same({ builds = 1, alive = 1 }, census())
      table.move({}, 1, 50, 1, functions)
      assert.same({ builds = 1, alive = 0 }, census())
      assert.equal(6, own.elementwise("x", "2 * x")(x)[3])
      assert.equal(0, census().alive)

      local before = census().builds
      for k = 1, 5 do
        scale(k)
        assert.same({ builds = before + 1, alive = 1 }, census())
      end
    end)
  end)

  if sampling.IS_EXHAUSTIVE then
    it("are bounded for a function whose graph is ever new, and go with a reduction", function()
      child.run({ faults = {} }, function(own, faults)
        local x = own.device():array { 1 }
        local function alive()
          collectgarbage()
          collectgarbage()
          return faults.counts().programs
        end
        assert.same({ 2, 0 }, { own.reduction("sum", "x", "2 * x")(x), alive() })
        local times = own.fuse(function(y, count)
          local sum = y
          for _ = 2, count do
            sum = sum + y
          end
          return sum
        end)
        for count = 2, 45 do
          assert.equal(count, times(x, count)[1])
          assert.is_true(alive() <= 33)
        end
      end)
    end)
  end
end)

describe("expressions with the same text", function()
  it("never share a kernel unless they mean the same", function()
    local x, y = dev:array { 1 }, dev:array { 10 }
    assert.same({ -9, 9 }, { cl.elementwise("a, b", "a - b")(x, y)[1], cl.elementwise("b, a", "a - b")(x, y)[1] })
  end)
end)

describe("a new shape, rank or offset #compiles", function()
  for name, gpu in pairs { ["builds no kernel on a CPU"] = false, ["builds a few forms on a GPU #long"] = true } do
    it(name, function()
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
    end)
  end
end)

describe("an operation that fails inside a fused function", function()
  it("leaves no plan that another dtype or shape could take", function()
    local fused = cl.fuse(function(x)
      assert.is_false(pcall(x.minimum, x, "text"))
      return x + x
    end)
    assert.same({ 2, 4 }, fused(dev:array { 1, 2 }):totable())
    assert.same({ { 2 }, { 4 }, { 6 } }, fused(dev:array({ { 1 }, { 2 }, { 3 } }, "int32")):totable())
  end)
end)
