-- Arguments of one launch that share memory behave as C's pointers do, or are refused.
local cl = require "lunacl"

local dev = cl.device()

local program = dev:program [[
  kernel void both(global int *a, global int *b) { a[1] = 5, b[0] += 1; }
  kernel void seen(global int *a, global const int *b) { a[1] = 5, a[0] = b[1]; }
  kernel void fixed(global int *a, constant int *b) { a[0] = b[1]; }
  kernel void wide(global int *a, global int4 *b) { a[4] = 5, b[0] += 1; }
  kernel void sum(global int *a, global const int *b, constant int *c) { a[0] = b[0] + c[0]; }
#ifdef __IMAGE_SUPPORT__
  kernel void paint(read_only image2d_t a, read_only image2d_t b, write_only image2d_t c) {
    write_imagef(c, (int2)(0), read_imagef(a, (int2)(0)) + read_imagef(b, (int2)(0)));
  }
#endif
]]
local both, seen = program:kernel "both", program:kernel "seen"

-- A base's start, an address that no sub-buffer can have, and one that a sub-buffer can.
local STARTS = { 1, 2, 1025 }

describe("arguments that overlap", function()
  it("are refused if they start apart and one is written, and nothing changes", function()
    local x = dev:buffer("int32", 4096)
    for _, first in ipairs(STARTS) do
      for _, apart in ipairs { 1, 1024 } do
        local a, b = x:view(first, 1100), x:view(first + apart, 1100)
        for _, kernel in ipairs { both, seen } do
          assert.raises("invalid", { "arguments 1 (global int *a) and 2", "overlap", "copy()" }, kernel, 1, a, b)
          assert.raises("invalid", "overlap", kernel.start, kernel, 1, b, a)
        end
      end
    end
    assert.equal(("\0"):rep(x.bytes), x:read())
  end)

  it("are refused in another order, and as a part in constant memory", function()
    local x = dev:buffer("int32", { 2, 2 })
    assert.raises("invalid", "overlap", both, 1, x, x:permute())
    assert.raises("invalid", "overlap", seen, 1, x:flip(), x)
    assert.raises("invalid", "overlap", program:kernel "fixed", 1, x, x[1])
    program:kernel "fixed"(1, x:write { { 1, 2 }, { 3, 4 } }, x)
    assert.same({ 2, 2 }, x[1]:totable())
  end)

  it("are one pointer if they start together, whichever is longer", function()
    for _, first in ipairs(STARTS) do
      for _, lengths in ipairs { { 2, 2 }, { 2, 1 }, { 2, 9 } } do
        local x = dev:buffer("int32", 2048)
        both(1, x:view(first, lengths[1]), x:view(first, lengths[2]))
        assert.same({ 1, 5, 0 }, x:view(first, 3):totable())
        seen(1, x:fill(0):view(first, lengths[1] + 1), x:view(first, lengths[2] + 1))
        assert.same({ 5, 5, 0 }, x:view(first, 3):totable())
      end
    end
  end)

  it("may be only read", function()
    local x, y = dev:array({ 1, 20, 300 }, "int32"), dev:buffer("int32", 1)
    program:kernel "sum"(1, y, x:slice(2), x)
    assert.equal(21, y[1])
  end)

  it("may be one strided view, or interleave and share no element", function()
    local x = dev:buffer("int32", 4)
    seen(1, x[{ { 1, 4, 2 } }], x[{ { 1, 4, 2 } }])
    assert.same({ 5, 0, 5, 0 }, x:totable())
    both(1, x:fill(0)[{ { 1, 4, 2 } }], x[{ { 2, 4, 2 } }])
    assert.same({ 0, 1, 5, 0 }, x:totable())
  end)

  it("are C's pointers in SVM, wherever their types may start #svm", function()
    if not dev:info().svm then
      return assert.raises("invalid", "has no shared virtual memory", dev.svm, dev, "int32", 1)
    end
    local x, wide = dev:svm("int32", 9), program:kernel "wide"
    both(1, x, x:slice(2))
    assert.same({ 0, 6, 0 }, x:view(1, 3):totable())
    wide(1, x:fill(0), x:view(5, 4))
    assert.same({ 0, 6, 1, 1, 1, 0 }, x:slice(4):totable())
    assert.raises("invalid", "overlap", wide, 1, x, x:view(2, 4))
    assert.raises("invalid", "overlap", both, 1, x, x:flip())
  end)

  it("may be one image only if it is not written", function()
    if not dev:info().images then
      return assert.raises("invalid", "no kernel named", program.kernel, program, "paint")
    end
    local paint = program:kernel "paint"
    local a, c = dev:image(dev:array({ 1, 2, 3, 4 }):reshape(4, 1, 1)), dev:image(dev:buffer("float32", { 4, 1, 1 }))
    assert.raises("invalid", { "arguments 2", "and 3", "one image" }, paint, 1, c, a, a)
    paint(1, a, a, c)
    assert.equal(("ffff"):pack(2, 4, 6, 8), c:to_buffer():read())
  end)
end)
