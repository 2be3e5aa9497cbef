local child = require "spec.support.child"
local cl = require "lunacl"
local shell = require "spec.support.shell"

local dev = cl.device()

describe("a compiled function", function()
  local x = dev:array { 1, 2, 3 }

  it("takes and returns any values, and may call another", function()
    local double = cl.compile(function(y)
      return y + y
    end)
    local net = cl.compile(function(parts, name, ...)
      return { [name] = double(parts.x) }, nil, parts.x, select("#", ...), double(parts.x):sum()
    end)
    local results = table.pack(net({ x = x }, "twice", nil, nil))
    results[1] = results[1].twice:totable()
    assert.same({ { 2, 4, 6 }, nil, x, 2, 12, n = 5 }, results)
    assert.raises("invalid", "work must be a function", cl.compile, "x + 1")
  end)

  it("sees values that are like any other buffers", function()
    local function facts(y)
      local sum = y + y
      local known = { sum:describe(), sum.freed, sum.strides, sum:overlaps(sum:flip()), sum:overlaps(y + y) }
      return { known, (y + y):start_read():result(), (y + y):bitcast("uint8"):read(), tostring(y + y) }
    end
    assert.same(facts(x), cl.compile(facts)(x))
  end)

  it("keeps a value that it did not keep before, though the operand changes or goes afterwards", function()
    local kept, keeps = {}, false
    local net = cl.compile(function(y)
      local twice = y + y
      kept[#kept + 1] = keeps and twice or nil
      return twice + y
    end)
    net(x)
    keeps = true
    local written, freed = x:copy(), x:copy()
    net(written)
    net(freed)
    written:fill(0)
    freed:free()
    assert.same({ { 2, 4, 6 }, { 2, 4, 6 } }, { kept[1]:totable(), kept[2]:totable() })
  end)

  it("has done its writes when it raises, and blames the caller's line", function()
    local y = x:copy()
    local net = cl.compile(function()
      y[{ { 1, 2 } }] = y:slice(2) + y:slice(2)
      return y + dev:arange(2)
    end)
    assert.raises("invalid", { "calls_spec.lua", "do not broadcast" }, net)
    assert.same({ 4, 6, 3 }, y:totable())
  end)

  it("may catch the error of its only operation, or raise it", function()
    local net = cl.compile(function(y, try)
      return try(y.minimum, y, y:reshape(3, 1):expand(3, 2))
    end)
    assert.is_false((net(x, pcall)))
    assert.raises("invalid", "do not broadcast", net, x, function(work, ...)
      return work(...)
    end)
    x:copy():fill(0)
  end)

  it("writes nothing to a buffer after a wrong index", function()
    local out = dev:array { 9, 9 }
    local net = cl.compile(function(indices)
      out:assign(x:take(indices) + 1)
    end)
    assert.raises("invalid", "element 2 of indices", net, dev:array({ 1, 7 }, "int32"))
    assert.same({ 9, 9 }, out:totable())
  end)

  it("raises for an index that only the device can check, even if nothing uses the result", function()
    local net = cl.compile(function(y, indices)
      y:take(indices)
      return y + y
    end)
    assert.same({ 2, 4, 6 }, net(x, dev:array({ 3 }, "int32")):totable())
    assert.raises("invalid", "4", function()
      net(x, dev:array({ 4 }, "int32")):totable()
    end)
  end)

  it("may yield, while other code uses its values or runs it too", function()
    local net = cl.compile(function(y)
      local twice = y + y
      return twice + coroutine.yield(twice)
    end)
    local function begin()
      return coroutine.wrap(function(y)
        return net(y)
      end)
    end
    local first, second = begin(), begin()
    local a, b = first(x), second(x + x)
    assert.same({ { 6, 12, 18 }, { 6, 12, 18 } }, { first(b):totable(), second(a):totable() })
  end)
end)

describe("explain", function()
  it("prints the steps, the programs and the peak that a call then has, and builds nothing", function()
    child.run_cold({}, function(own, faults)
      local device, text = own.device(), nil
      local x, w = device:buffer("float32", { 64, 16 }), device:buffer("float32", { 16, 16 })
      local net = own.compile(function(y)
        return (y:matmul(w):matmul(w + w) + y):cumsum(2)
      end)
      rawset(_G, "print", function(line)
        text = line
      end)
      local used, steps, programs, peak = device:memory().used, net:explain(x)
      assert.same({ 0, used }, { faults.counts().source_builds, device:memory().peak })
      assert.contains(text, "steps: " .. #steps, ", once", "matmul", programs[1], ("peak: %d bytes"):format(peak))
      local each = 0
      for _, step in ipairs(steps) do
        each = each + (step.is_once and 0 or 1)
      end
      assert.equal(
        each,
        require "spec.support.launches"(device, function()
          net(x):free()
        end)
      )
      local kept = device:memory().used - used
      assert.is_true(kept >= w.bytes)
      assert.contains(text, require("lunacl.core").show_size(kept) .. " that is kept")
      assert.equal(used + kept + peak, device:memory().peak)
    end)
  end)
end)

describe("a job's programs #compiles", function()
  it("are built together, and serve a later process one by one", function()
    local cache <close> = shell.folder()
    local options = { faults = {}, env = { LUNACL_CACHE_DIR = cache.path } }
    child.run(options, function(own, faults)
      local net = own.compile(function(y)
        return (y + y):cumsum():flip():sort()
      end)
      assert.same({ 6, 8, 12 }, net(own.device():array { 3, 1, 2 }):totable())
      assert.equal(1, faults.counts().source_builds)
    end)
    local files = shell.run("find %s", cache.path)
    child.run(options, function(own)
      assert.same({ 3, 4, 6 }, own.device():array({ 3, 1, 2 }):cumsum():totable())
    end)
    assert.equal(files, shell.run("find %s", cache.path))
  end)

  it("builds its programs as one text also where several divide one type", function()
    child.run_cold({ caches = true }, function(own, faults)
      local x = own.device():array({ 7, -7 }, "int32")
      local quotients, rests = own.compile(function(a)
        return a // 2, a % 4
      end)(x)
      assert.same({ { 3, -4 }, { 3, 1 }, 1 }, { quotients:totable(), rests:totable(), faults.counts().source_builds })
    end)
  end)
end)
