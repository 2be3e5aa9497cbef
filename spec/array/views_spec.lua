local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local leave_room = require "spec.support.leave_room"
local numbers = require "spec.support.numbers"

local dev = cl.device()

local function counting(...)
  local x = dev:empty("int32", { ... })
  local values = {}
  for i = 1, #x do
    values[i] = i
  end
  return x:write(values)
end

-- One random step from a view to another, and the same in NumPy.
local function random_step(random, x)
  local shape, kind = x.shape, random.integer(1, 6)
  local axis = random.integer(1, #shape)
  if kind <= 2 then
    local indices, spelt = {}, {}
    for i = 1, random.integer(1, #shape) do
      local first, last, step = random.integer(1, shape[i]), random.integer(1, shape[i]), random.pick { 1, 1, 2, 3 }
      step = last < first and -step or step
      local stop = step > 0 and last or last > 1 and last - 2 or ""
      indices[i], spelt[i] =
        { random.pick { first, first - shape[i] - 1 }, last, step }, ("%d:%s:%d"):format(first - 1, stop, step)
      if i > 1 and random.integer(1, 4) == 1 then
        indices[i], spelt[i] = indices[i][1], first - 1
      elseif random.integer(1, 3) == 1 then
        indices[i], spelt[i] = {}, ":"
      end
    end
    return x[indices], ("[%s]"):format(table.concat(spelt, ", "))
  elseif kind == 3 then
    local order, spelt = {}, {}
    for i = 1, #shape do
      table.insert(order, random.integer(1, i), i)
    end
    for i = 1, #shape do
      spelt[i] = order[i] - 1
    end
    return x:permute(order), (".transpose(%s)"):format(table.concat(spelt, ", "))
  elseif kind == 4 then
    return x:flip(axis - #shape - 1), ("[%s::-1]"):format((":, "):rep(axis - 1))
  elseif kind == 5 then
    return x:unsqueeze(axis), ("[%sNone]"):format((":, "):rep(axis - 1))
  end
  return x:reshape(shape[axis], -1), (".reshape(%d, -1)"):format(shape[axis])
end

describe("views", function()
  it("hold what NumPy's do, through any chain of steps, and are written as those are", function()
    local random = numbers.generator(1)
    against_numpy.judge(dev, function(add)
      for _ = 1, 150 do
        local x = counting(4, 6, 5)
        local before, view, spelt = x:copy(), x, ""
        for _ = 1, random.integer(1, 4) do
          local next_view, step = random_step(random, view)
          view, spelt = next_view, spelt .. step
        end
        add({ python = "x" .. spelt }, view, x)
        if view.base == x then
          view:write((-view):read())
          add({ python = ("np.where(np.isin(x, x%s), -x, x)"):format(spelt) }, x, before)
        end
      end
    end)
  end)

  it("tell exactly whether they overlap", function()
    local random, x, found = numbers.generator(2), counting(4, 6, 5), {}
    for _ = 1, 400 do
      local a, b, seen, shared = random_step(random, x), random_step(random, x), {}, false
      a, b = random_step(random, a), random_step(random, b)
      for _, value in ipairs(numbers.flat(a)) do
        seen[value] = a.base == x and b.base == x
      end
      for _, value in ipairs(numbers.flat(b)) do
        shared = shared or seen[value] == true
      end
      assert.equal(shared, a:overlaps(b))
      found[shared] = true
    end
    assert.same({ [true] = true, [false] = true }, found)
    local wide = dev:empty("uint8", { 3000, 3000 })
    assert.is_false(wide[{ {}, { 1, -1, 2 } }]:overlaps(wide[{ {}, { 2, -1, 2 } }]))
    assert.is_true(x[1][1]:slice(2, 2):overlaps(x[1][1]:bitcast("uint8"):slice(8, 8)))
  end)

  it("have strides, and share their base's memory", function()
    local x = counting(2, 3, 4)
    local view = x[{ {}, { -1, 1, -2 }, 2 }]
    assert.same(
      { { 12, 4, 1 }, { 12, -8 }, 9, x, false },
      { x.strides, view.strides, view.offset, view.base, view.is_contiguous }
    )
    assert.same(
      { { 2, 2, 3 }, { 0, 12, 4 } },
      { x[{ {}, {}, 1 }]:expand(2, -1, 3).shape, x[{ {}, {}, 1 }]:expand { 2, 2, 3 }.strides }
    )
    assert.same(
      { { 3 }, { 3, 1 }, { 1 } },
      { counting(1, 3, 1):squeeze().shape, counting(1, 3, 1):squeeze(1).shape, counting(1, 1):squeeze().shape }
    )
    assert.same({ true, false }, { x:contiguous():overlaps(x), view:contiguous():overlaps(x) })
    assert.same({ true, false }, { x:flip():reshape(4, 6):overlaps(x), x:permute():reshape(24):overlaps(x) })
    x:contiguous():free()
    assert.equal(24, x[-1][-1][-1])
    x:free()
    assert.raises("invalid", "freed", view.read, view)
  end)

  it("are read and written in part, also where memory has no room for a copy", function()
    local x = counting(90, 70)
    local turned, expected = x:permute(), x:transpose():read()
    leave_room(dev, 5000)
    finally(function()
      dev:set_limit(nil)
    end)
    assert.equal(expected, turned:read())
    assert.equal(expected:sub(4 * 85 + 1, 4 * 385), turned:read { first = 86, count = 300 })
    assert.equal(expected:sub(9, 16), turned:start_read({ first = 3, count = 2 }):result())
    assert.equal(x:write(expected):read(), turned:write(x:read()):read())
    turned:write({ -1, -2, -3 }, { first = 89 })
    assert.same({ -1, -2, -3 }, { x[89][1], x[90][1], x[1][2] })
  end)

  it("are not copied by an operation", function()
    local x = dev:random({ 2, 3, 64, 65 }, { seed = 1 })
    local w, crop = dev:random({ 1, 3, 1, 1 }), x[{ { 2, 2 }, {}, { -1, 1, -1 }, { 2, -1 } }]
    for name, work in pairs {
      sum = function()
        return crop:permute():sum(3)
      end,
      add = function()
        return crop + crop:flip()
      end,
      conv2d = function()
        return require("lunacl.conv").conv2d(crop, w)
      end,
      conv2d_of_a_row = function()
        return require("lunacl.conv").conv2d(x:reshape(-1):view(2, { 1, 3, 64, 65 }), w)
      end,
    } do
      local bytes = work().bytes
      leave_room(dev, bytes + 8192)
      local fitted, err = pcall(work)
      dev:set_limit(nil)
      assert(fitted, name .. ": " .. tostring(err))
    end
  end)

  it("of the same bytes have another dtype", function()
    local x = dev:array({ { 1, 0x02030405 }, { -1, 0 } }, "int32")
    assert.same({ { 1, 0, 0, 0, 5, 4, 3, 2 }, { 255, 255, 255, 255, 0, 0, 0, 0 } }, x:bitcast("uint8"):totable())
    assert.same({ { 0xFFFFFFFF }, { 0x0203040500000001 } }, x:flip(1):bitcast("int64"):totable())
    assert.same({ true, true, false }, x:bitcast("bool")[{ 1, { 7, 2, -2 } }]:totable())
    assert.equal(5, x:bitcast("bool")[1]:sum())
    x[2]:bitcast("float32"):fill(1)
    assert.equal(0x3F800000, x[2][2])
    assert.raises("invalid", { "int32[2, 2]", "gaps" }, x.bitcast, x:permute(), "uint8")
    assert.raises("invalid", "not aligned", x.bitcast, x:reshape(4):slice(2, 3), "int64")
    assert.raises("invalid", { "int32[3]", "12 bytes" }, x.bitcast, x:reshape(4):slice(2), "int64")
  end)

  it("say what is wrong, with the shapes", function()
    local x = counting(2, 3)
    assert.raises("invalid", { "index 2 of int32[2, 3]", "got -4" }, x.get, x, 1, -4)
    assert.raises("invalid", { "last in index 2 of int32[2, 3]", "got 4" }, x.get, x, { {}, { 1, 4 } })
    assert.raises("invalid", "must not be 0", x.slice, x, 1, 2, 0)
    assert.raises("invalid", { "{first, last, step}", '"step"' }, x.get, x, { { 1, 2, step = 1 } })
    assert.raises("invalid", "[2, 3] does not expand to [4, 3]", x.expand, x, 4, 3)
    assert.raises("invalid", "[2, 3] does not expand to [3]", x.expand, x, 3)
    assert.raises("invalid", "axis 2 of [2, 3] has 3 elements", x.squeeze, x, 2)
    assert.raises("invalid", { "from 1 to 3", "[2, 3]" }, x.unsqueeze, x, 4)
    assert.raises("invalid", "axis 2 of [2, 3] twice", x.flip, x, { 2, -1 })
    assert.raises("invalid", { "int32[3, 2]", "contiguous()" }, x.view, x:permute(), 1, 2)
    assert.raises("invalid", "reshape", x.view, x, { 3, 2 })
    local stretched = x:expand(2, 2, 3)
    local writes = { { x.fill, 0 }, { x.assign, x }, { x.write, ("\0"):rep(48) }, { x.set, stretched:gt(1), 0 } }
    for _, write in ipairs(writes) do
      assert.raises("invalid", { "int32[2, 2, 3]", "expanded" }, write[1], stretched, table.unpack(write, 2))
    end
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, x:totable())
  end)
end)

describe("assignment to a region #kernels", function()
  it("takes a number, a table or a buffer of any dtype that broadcasts", function()
    local x = counting(3, 4)
    x[{ {}, { 1, -1, 2 } }] = 0
    x[{ { 2, -1 }, { 2, 3 } }] = { 7, 8 }
    x[{ {}, -1 }] = dev:array { { 1.5, 2.5, -3.5 } }
    assert.same({ { 0, 2, 0, 1 }, { 0, 7, 8, 2 }, { 0, 7, 8, -3 } }, x:totable())
    assert.raises("invalid", "[2], which does not broadcast to [3]", x.set, x, {}, 1, dev:array { 1, 2 })
    assert.raises("invalid", "int32", x.set, x, {}, 1, 0.5)
  end)

  it("is right where it overlaps its source", function()
    local x, square = counting(3000), counting(40, 40)
    x[{ { 2, -1 } }] = x[{ { 1, -2 } }]
    x:assign(x:flip())
    assert.same({ 2999, 1500, 1, 1 }, { x[1], x[1500], x[2999], x[3000] })
    local turned = square:transpose()
    square:assign(square:permute())
    assert.equal(turned:read(), square:read())
    square:assign(square[{ {}, 2 }])
    assert.equal(turned[{ {}, 2 }]:read():rep(40), square:read())
  end)
end)

describe("an empty array", function()
  it("is made, sliced, joined, computed with and printed, and holds no memory", function()
    local x, used = counting(2, 3), dev:memory().used
    local none = dev:buffer("int32", { 0, 3 })
    assert.is_true(dev:memory().used <= used)
    assert.same({ 0, "", {}, "" }, { #none, none:read(), none:totable(), none:start_read():result() })
    assert.same(
      { { {}, {} }, { 0, 3 }, { 0, 3 } },
      { x[{ {}, { 3, 2 } }]:totable(), x:slice(3).shape, x:slice(1, 0).shape }
    )
    assert.same(
      { { 0 }, { 2, 0 }, { 0 } },
      { dev:array({}).shape, dev:array({ {}, {} }).shape, dev:arange(3, 1).shape }
    )
    for _, result in ipairs {
      none + x[1],
      none:copy(),
      none:astype "float32",
      none:cumsum(2),
      none:sort(),
      none:fill(1),
      x[x[{ {}, 1 }]:gt(9)],
      x:take({}, 1),
      dev:random { 0, 3 },
    } do
      assert.same({ 0, 3 }, result.shape)
    end
    assert.same(x:totable(), cl.concat({ none, x, none }):totable())
    assert.same({ { 7, 7, 7 } }, none:pad({ { 1, 0 }, { 0, 0 } }, { cval = 7 }):totable())
    assert.equal("int32[0, 3] on " .. dev.name, tostring(none))
    assert.raises("invalid", "that axis is empty", none.get, none, 1)
    assert.raises("invalid", "does not fit", none.reshape, none, 0, -1)
    assert.raises("invalid", "overflows", dev.buffer, dev, "int32", { 0, 1 << 40, 1 << 40 })
  end)

  it("folds to what NumPy's does", function()
    local none = dev:buffer("float32", { 0, 2 })
    assert.same(
      { 0, 1, false, true, { 0, 0 }, {} },
      { none:sum(), none:product(), none:any(), none:all(), none:sum(1):totable(), none:max(2):totable() }
    )
    assert.is_true(none:mean() ~= none:mean() and none:var() ~= none:var())
    assert.same({ 0, 0 }, none:histogram(2):totable())
    assert.raises("invalid", { "max needs at least one element", "[0, 2]" }, none.max, none, 1)
  end)

  it("is a NULL pointer to a kernel, and an empty batch to a convolution", function()
    local x = dev:buffer("int32", 1)
    dev:kernel "kernel void k(global int *x, global const int *y) { *x = y ? 1 : 2; }"(1, x, x:slice(2):copy())
    assert.equal(2, x[1])
    local conv, w = require "lunacl.conv", dev:buffer("float32", { 4, 2, 3 })
    assert.same({ 0, 4, 3 }, conv.conv1d(dev:buffer("float32", { 0, 2, 5 }), w).shape)
    assert.raises("invalid", { "[1, 2, 0]", "only the batch" }, conv.conv1d, dev:buffer("float32", { 1, 2, 0 }), w)
  end)
end)

describe("x.shape", function()
  it("prints its extents, and is a plain list of its own", function()
    local x = counting(2, 3)
    local shape = x.shape
    assert.same(
      { "[2, 3]", "[3, 1]", "[2,3]" },
      { tostring(shape), tostring(x.strides), require("dkjson").encode(shape) }
    )
    table.insert(shape, 4)
    assert.same({ { 2, 3, 4 }, "[2, 3, 4]", { 2, 3 } }, { shape, tostring(shape), x.shape })
    assert.is_nil(shape.n)
  end)
end)

describe("a name from NumPy or Torch", function()
  it("leads to lunacl's, and any other is nil", function()
    local x = counting(2)
    local function index(owner, name)
      return owner[name]
    end
    assert.raises("invalid", "x.shape", index, x, "size")
    assert.raises("invalid", "x:copy()", index, x, "clone")
    assert.raises("invalid", "x:permute(...)", index, x, "T")
    assert.raises("invalid", "dev:buffer(dtype, shape)", index, dev, "zeros")
    assert.raises("invalid", "dev:buffer(dtype, shape)", index, cl, "zeros")
    assert.raises("invalid", "x:gt(y)", function()
      return x > 0
    end)
    assert.same({}, { x.other, dev.other, cl.other })
  end)
end)
