local child = require "spec.support.child"
local cl = require "lunacl"
local dtypes = require "lunacl.support.dtypes"
local numbers = require "spec.support.numbers"

local dev = cl.device()

describe("a buffer", function()
  it("starts as zeroes, and knows its dtype, shape and size", function()
    local x = dev:buffer("int16", { 2, 3 })
    assert.same({ "int16", { 2, 3 }, 12, 6, dev }, { x.dtype, x.shape, x.bytes, #x, x.device })
    assert.same({ { 0, 0, 0 }, { 0, 0, 0 } }, x:totable())
    assert.equal(("\0"):rep(100001), dev:buffer("uint8", 100001):read())
  end)

  it("carries the extremes of every dtype through tables, strings and fills", function()
    for _, name in ipairs(dtypes.NAMES) do
      local info = dtypes.of[name]
      local values = info.family == "f" and { -2 ^ 127, 2 ^ -126 } or { dtypes.range(info) }
      local bits = ({ float16 = { 0xFBFF, 1 }, bfloat16 = { 0xFF00, 0x0080 }, bool = { 0, 1 } })[name] or values
      values = ({ float16 = { -65504, 2 ^ -24 }, bool = { false, true } })[name] or values
      local x = dev:array(values, name)
      assert.same(values, x:totable())
      assert.equal(string.pack(info.format:rep(2), table.unpack(bits)), x:read())
      assert.same({ values[2], values[2] }, x:fill(values[2]):totable())
    end
  end)

  it("moves data that is larger than the staging memory", function()
    local data = numbers.generator(1).bytes(65537):rep(400)
    local x = dev:buffer("uint8", #data):write(data)
    assert.is_true(x:read() == data and x:start_read():result() == data)
  end)

  it("reads and writes a part", function()
    local x = dev:array({ 1, 2, 3, 4 }, "uint8"):write({ 9 }, { first = 3 })
    assert.equal("\2\9", x:read { first = 2, count = 2 })
    assert.raises("invalid", "run past", x.write, x, "abc", { first = 3 })
    assert.raises("invalid", "not a whole number of int16", x.write, dev:buffer("int16", 4), "abc", { first = 1 })
    assert.raises("invalid", "count is 4", x.read, x, { first = 2, count = 4 })
  end)

  it("refuses a bad dtype or shape, and names it", function()
    assert.raises("invalid", { "dtype", '"float8"' }, dev.buffer, dev, "float8", 1)
    for _, case in ipairs {
      { -1, "shape must be a positive integer or 0, got -1" },
      { { 2, -3 }, "shape[2] must be a positive integer or 0, got -3" },
      { 1.5, "got 1.5" },
      { "4", 'got "4"' },
      { {}, "empty" },
      { { 1 << 40, 1 << 40 }, "overflows" },
      { { 2, n = 3 }, "shape[2]" },
    } do
      assert.raises("invalid", case[2], dev.buffer, dev, "float32", case[1])
    end
  end)

  it("refuses bad data, and keeps what it had", function()
    local x = dev:array({ { 1, 2 }, { 3, 4 } }, "uint8")
    for _, case in ipairs {
      { { { 1, 2 }, { 3 } }, "ragged: data[2] has 1" },
      { { { 1, 2 }, 3 }, "ragged" },
      { { 1, 2, 3 }, "3 elements" },
      { { 1, 2, 3, 256 }, "data[4] must be an integer from 0 to 255" },
      { { 1, 2, 3, 0.5 }, "0.5" },
      { "abc", "3 bytes" },
      { true, "got true" },
    } do
      assert.raises("invalid", case[2], x.write, x, case[1])
    end
    assert.raises("invalid", 'unknown option "frist"', x.write, x, "a", { frist = 1 })
    assert.raises("invalid", "colon", x.fill, 1)
    assert.same({ { 1, 2 }, { 3, 4 } }, x:totable())
  end)

  it("is freed by free, by <close> and by the collector, and twice is harmless", function()
    collectgarbage()
    local before, kept = dev:memory().used, dev:buffer("uint8", 1000)
    dev:buffer("uint8", 1000)
    do
      local _ <close> = dev:buffer("uint8", 1000)
    end
    kept:free()
    kept:free()
    collectgarbage()
    assert.equal(before, dev:memory().used)
    assert.raises("invalid", "was freed", kept.read, kept)
    assert.contains(kept, "uint8[1000]", "freed")
  end)

  it("gives a clear error once a finalizer has resurrected it", function()
    local revived
    setmetatable({ dev:buffer("uint8", 8) }, {
      __gc = function(holder)
        revived = holder[1]
      end,
    })
    collectgarbage()
    assert.raises("invalid", "was freed", revived.read, revived)
  end)

  it("works past 4 GiB and 2^31 elements #large", function()
    local count = (1 << 32) + 4096
    if dev:memory().limit >= count and dev:info().max_allocation < count then
      return assert.out_of_reach(dev, count)
    elseif dev:memory().limit < 2 * count then
      return pending "the device is too small"
    end
    local x <close> = dev:buffer("uint8", count)
    dev:kernel "kernel void poke(global uchar *x, ulong at) { x[at] = 7; }"(1, x, count - 2)
    x:write("\5", { first = count - 2 })
    assert.equal("\0\5\7\0", x:read { first = count - 3 })
    assert.same({ 12, count - 1 }, { x:sum(), x:argmax() })
    x:view(count - 40, 35):fill(1)
    assert.equal("\0" .. ("\1"):rep(35) .. "\0", x:read { first = count - 41, count = 37 })
    assert.equal(count - 3 + 12, x:slice(1, count - 3):fill(1).base:sum())
  end)
end)

describe("a fill past 2 GiB #large", function()
  it("keeps the bytes of a wide element in their order", function()
    local count = (1 << 29) + 11
    if dev:memory().limit >= 4 * count and dev:info().max_allocation < 4 * count then
      return assert.out_of_reach(dev, 4 * count)
    elseif dev:memory().limit < 8 * count then
      return pending "the device is too small"
    end
    local x <close> = dev:empty("uint32", count)
    x:slice(count - 11):fill(0):slice(2, 11):fill(0x44434241)
    assert.equal("\0\0\0\0" .. ("ABCD"):rep(10) .. "\0\0\0\0", x:read { first = count - 11 })
  end)

  it("works in a buffer after one in SVM, on NVIDIA's driver #svm", function()
    local bytes = (1 << 31) + 4
    if dev:memory().limit < 2 * bytes then
      return pending "the device is too small"
    elseif dev:info().max_allocation < bytes then
      return assert.out_of_reach(dev, bytes)
    end
    dev:trim()
    child.run({ faults = { nvidia = true }, data = bytes }, function(own, _, count)
      own.device():svm("uint8", count):free()
      own.device():trim()
      local x = own.device():empty("uint8", count)
      assert.equal("AAAA", x:slice(count - 3):fill(65):read())
    end)
  end)
end)

describe("a view", function()
  it("shares its base's memory, and keeps it alive", function()
    local view = dev:array({ 1, 2, 3, 4 }, "int32"):view(2, 2)
    collectgarbage()
    assert.same({ 1, 0, 0, 4 }, view:fill(0).base:totable())
    view.base:free()
    assert.raises("invalid", "view of one that was freed", view.read, view)
  end)

  it("can be passed to a kernel, aligned or not", function()
    local set = dev:kernel "kernel void set(global int *x) { x[get_global_id(0)] += 7; }"
    for _, first in ipairs { 2, 1025 } do
      local x = dev:buffer("int32", 2048)
      set(2, x:view(first, 2))
      assert.same({ 0, 7, 7, 0 }, x:view(first - 1, 4):totable())
    end
  end)

  it("that is strided is a contiguous array to a kernel", function()
    local count =
      dev:kernel "kernel void count(global int *x, global const int *y) { int i = get_global_id(0); x[i] = i + y[i]; }"
    local x, tens = dev:buffer("int32", { 2, 4 }), dev:array({ 10, 20 }, "int32")
    count:start(4, x[{ {}, { -1, 1, -2 } }]:permute(), tens:expand(2, 2)):wait()
    assert.same({ { 0, 12, 0, 10 }, { 0, 23, 0, 21 } }, x:totable())
    assert.raises("invalid", { "argument 1", "expanded int32[2, 2]", "const" }, count, 4, tens:expand(2, 2), x)
  end)

  it("cannot reach past its base", function()
    local x = dev:buffer("int32", 4)
    assert.raises("invalid", "run past", x.view, x, 4, 2)
  end)
end)
