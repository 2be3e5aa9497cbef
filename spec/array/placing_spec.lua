-- scatter, nonzero, split, tile, tril and triu.
local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local numbers = require "spec.support.numbers"

local dev = cl.device()

-- From both ends, with repeats.
local function indices_for(random, shape, extent)
  local indices, values = dev:empty("int32", shape), {}
  for i = 1, #indices do
    values[i] = random.integer(1, extent) * random.pick { 1, 1, -1 }
  end
  return indices:write(values)
end

describe("scatter", function()
  it("puts or adds in the order of its indices, along any axis of any view", function()
    local random = numbers.generator(1)
    against_numpy.judge(dev, function(expect)
      for _, case in ipairs { { { 5, 7 }, { 9, 6 }, 1 }, { { 3, 4 }, { 2, 9000 }, 2 }, { { 4, 3, 5 }, { 30, 20 } } } do
        local shape, places, axis = table.unpack(case, 1, 3)
        local x = against_numpy.array(dev, random, "float32", shape)
        local indices = indices_for(random, places, shape[axis] or #x)
        local values = against_numpy.array(dev, random, "float32", places)
        for reduce, adds in pairs { [false] = "False", add = "True" } do
          local python = ("scattered(x, y, z, %s, %s)"):format(axis and axis - 1 or "None", adds)
          local view = against_numpy.scattered(random, x)
          local result = view:scatter(indices, values, { axis = axis, reduce = reduce or nil })
          expect({ python = python, of_largest = reduce and 1e-5 or 0 }, result, x, indices, values)
        end
      end
    end)
  end)

  it("takes lists and numbers, and whole rows by indices of one axis #kernels", function()
    local x = dev:buffer("float32", { 3, 2 })
    assert.same({ { 0, 5 }, { 0, 0 }, { 0, 5 } }, x:scatter({ 2, -1 }, 5):totable())
    local rows = x:scatter({ 3, 1, 3 }, { { 1, 2 }, { 3, 4 }, { 5, 6 } }, { axis = 1, reduce = "add" })
    assert.same({ { 3, 4 }, { 0, 0 }, { 6, 8 } }, rows:totable())
    assert.same(x:totable(), x:scatter(dev:empty("int32", 0), 1):totable())
  end)

  it("multiplies, and keeps extremes #long", function()
    local x, indices = dev:array { 2, 3, 4 }, dev:array({ 1, 3, 1 }, "int32"):tile(100)
    local values = cl.concat { dev:array { 5, -1, 3 }, dev:buffer("float32", 297):fill(1) }
    for reduce, expected in pairs { multiply = { 30, 3, -4 }, minimum = { 1, 3, -1 }, maximum = { 5, 3, 4 } } do
      assert.same(expected, x:scatter(indices, values, { reduce = reduce }):totable())
    end
  end)

  it("names what is wrong", function()
    local x = dev:buffer("float32", { 3, 2 })
    assert.raises("invalid", "7", x.scatter, x, dev:array({ 1, 7 }, "int32"), 1)
    assert.raises("invalid", "0", x.scatter, x, { 0 }, 1, { axis = 2 })
    assert.raises("invalid", "does not broadcast", x.scatter, x, { 1, 2 }, x)
    assert.raises("invalid", "indices", x.scatter, x, x, 1)
    assert.raises("invalid", "reduce", x.scatter, x, { 1 }, 1, { reduce = "max" })
  end)
end)

describe("nonzero", function()
  -- A GPU's work-item has several elements. Past the end it must not load one that another is writing over.
  it("works its last column out in place, with no race #kernels", function()
    local places = dev:arange(700):reshape(100, 7):nonzero()
    assert.same({ { 1, 2 }, { 100, 7 } }, { places[1]:totable(), places[699]:totable() })
  end)
end)

describe("as in NumPy,", function()
  it("nonzero, tile, tril and triu take any view", function()
    local random = numbers.generator(2)
    against_numpy.judge(dev, function(expect)
      for _, shape in ipairs { { 5, 7 }, { 2, 9, 4 }, { 1, 1 }, { 0, 3 } } do
        local x = dev:random(shape, { seed = 1, dtype = "int16", low = -1, high = 2 })
        local view = #x > 0 and against_numpy.scattered(random, x) or x
        expect({ python = "np.argwhere(x) + 1" }, view:nonzero(), x)
        for _, counts in ipairs { { 2 }, { 3, 1 }, { 2, 1, 2, 3 }, { 0, 2 } } do
          expect({ python = ("np.tile(x, [%s])"):format(table.concat(counts, ",")) }, view:tile(counts), x)
        end
        for _, diagonal in ipairs { 0, 2, -1, 50, -50 } do
          expect({ python = ("np.tril(x, %d)"):format(diagonal) }, view:tril(diagonal), x)
          expect({ python = ("np.triu(x, %d)"):format(diagonal) }, view:triu(diagonal), x)
        end
      end
    end)
    assert.raises("invalid", "at least 2 axes", dev:arange(3).tril, dev:arange(3))
    assert.raises("invalid", "counts", dev:arange(3).tile, dev:arange(3), -1)
  end)
end)

describe("split", function()
  it("gives views, by a list of sizes or by one", function()
    local x = dev:array { { 1, 2, 3, 4, 5 }, { 6, 7, 8, 9, 10 } }
    local left, none, right = table.unpack(x:split({ 2, 0, 3 }, 2))
    assert.same({ { { 1, 2 }, { 6, 7 } }, { 2, 0 } }, { left:totable(), none.shape })
    right[{ 2, 1 }] = 0
    local parts = x[2]:split(2)
    assert.same({ 3, { 0, 9 }, { 10 } }, { #parts, parts[2]:totable(), parts[3]:totable() })
    assert.raises("invalid", "sizes add up to 4, but axis 2", x.split, x, { 2, 2 }, 2)
    assert.raises("invalid", "sizes", x.split, x, 0)
  end)
end)
