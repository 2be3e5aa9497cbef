local cl = require "lunacl"

local dev = cl.device()

describe("indexing", function()
  it("counts from 1, and gives numbers or views", function()
    local x = dev:array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int32")
    assert.same({ 6, 2, 4, { 4, 5, 6 } }, { x[2][3], x:get(1, 2), x[{ 2, 1 }], x[2]:totable() })
    x[1][1], x[2] = 9, { 7, 7, 7 }
    assert.same({ { 9, 2, 0 }, { 7, 7, 7 } }, x:set(1, 3, 0):totable())
    assert.raises("invalid", "index 1 of int32[2, 3] must be an integer from 1 to 2, got 0", x.get, x, 0)
    assert.raises("invalid", "takes 1 to 2 indices, got 3", x.get, x, 1, 1, 1)
  end)

  it("refuses a range with no end, and shows what it could mean", function()
    local x = dev:array { { 1 }, { 2 }, { 3 } }
    assert.raises("invalid", { "index 1 of float32[3, 1]", "{2, 2}", "{2, -1}" }, x.set, x, { { 2 }, {} }, 0)
    assert.raises("invalid", { "index 2", "{-1, -1}" }, x.get, x, {}, { -1 })
    assert.same({ { 1 }, { 2 }, { 3 } }, x:totable())
    assert.same({ { 2 }, { { 1 }, { 3 } } }, { x[{ 2 }]:totable(), x[{ { 1, nil, 2 } }]:totable() })
  end)

  it("slices and reshapes without copying", function()
    local x = dev:array({ 1, 2, 3, 4, 5, 6 }, "int32")
    x:reshape(-1, 2):slice(2):fill(0)
    assert.same({ { 1, 2 }, { 0, 0 } }, x:slice(1, 4):reshape({ 2, 2 }):totable())
    assert.raises("invalid", "shape [4, -1] does not fit the 6 elements", x.reshape, x, 4, -1)
    assert.raises("invalid", "last must be an integer from 1 to 6", x.slice, x, 3, 7)
  end)
end)

describe("copies #kernels", function()
  it("are transposed in any order of axes", function()
    local x = dev:array { { { 1, 2, 3 }, { 4, 5, 6 } } }
    assert.same({ { { 1 }, { 4 } }, { { 2 }, { 5 } }, { { 3 }, { 6 } } }, x:transpose():totable())
    assert.same({ { { 1, 2, 3 } }, { { 4, 5, 6 } } }, x:transpose(2, 1, 3):totable())
    assert.raises("invalid", "each of the 3 axes", x.transpose, x, 1, 1, 2)
  end)

  it("are not transposed by Torch's pair of axes, where that would move nothing or is too short", function()
    local matrix, cube, vector = dev:array { { 1, 2 } }, dev:buffer("float32", { 2, 2, 2 }), dev:array { 1, 2 }
    for _, axes in ipairs { { 1, 2 }, { -2, -1 }, { { 1, 2 } } } do
      assert.raises("invalid", { "moves nothing", "x:transpose(2, 1)" }, matrix.transpose, matrix, table.unpack(axes))
    end
    assert.raises("invalid", { "moves nothing", "x:copy()" }, cube.transpose, cube, 1, 2, 3)
    assert.raises("invalid", "x:transpose(1, 3, 2) swaps axes 3 and 2", cube.transpose, cube, -1, 2)
    assert.same({ { 1, 2 }, { 1, 2 } }, { vector:transpose():totable(), vector:transpose(1):totable() })
    assert.same({ { 1, 2 } }, matrix:permute(1, 2):totable())
  end)

  it("are not padded by NumPy's one pair for all axes", function()
    local x = dev:array { { 1 } }
    assert.raises("invalid", { "{{1, 1}, {2, 2}}", "{{1, 2}, {1, 2}}" }, x.pad, x, { 1, 2 })
  end)

  it("are transposed in each form that a large one may take", function()
    for _, shape in ipairs { { 127, 131 }, { 5500, 3 }, { 70, 80, 3 } } do
      local x = dev:arange(shape[1] * shape[2] * (shape[3] or 1)):reshape(shape)
      local rows, expected = x:totable(), {}
      for column = 1, shape[2] do
        expected[column] = {}
        for row = 1, shape[1] do
          expected[column][row] = rows[row][column]
        end
      end
      assert.same(expected, x:transpose({ 2, 1, shape[3] and 3 }):totable())
    end
  end)

  it("are converted: floats saturate, and integers wrap", function()
    assert.same({ 0, 1, 255, 0 }, dev:array({ -5, 1.9, 1e9, 0 / 0 }):astype("uint8"):totable())
    assert.same({ 255, 44 }, dev:array({ -1, 300 }, "int32"):astype("uint8"):totable())
  end)

  it("are independent of their source", function()
    local x = dev:array { 1 }
    local copies = { x:copy(), x:to(dev), x:astype "float32" }
    x:fill(2)
    assert.same({ 1, 1, 1 }, { copies[1][1], copies[2][1], copies[3][1] })
  end)

  it("are assigned with broadcasting, and over themselves", function()
    local x = dev:buffer("float32", { 2, 3 }):assign(dev:array { 1, 2, 3 })
    local flat = x:reshape(6)
    flat:slice(2):assign(flat:slice(1, 5))
    assert.same({ { 1, 1, 2 }, { 3, 1, 2 } }, x:totable())
    assert.raises("invalid", "does not broadcast to [3]", x.assign, x[1], x)
  end)
end)

describe("sequences #kernels", function()
  it("count up to but not including their stop", function()
    assert.same({ { 0, 1, 2 }, { 1, 1.25 } }, { dev:arange(3):totable(), dev:arange(1, 1.5, 0.25):totable() })
    assert.same({ 5, 2, -1 }, dev:arange(5, -2, -3, "int32"):totable())
    assert.raises("invalid", "over 2^59 elements", dev.arange, dev, 1, 5, 0)
    assert.raises("invalid", "299, which uint8 cannot hold", dev.arange, dev, 300, "uint8")
  end)

  it("stay within the range of 64 bits", function()
    assert.raises("invalid", "the last element is -2, which uint64 cannot hold", dev.arange, dev, 2, -3, -1, "uint64")
    assert.raises("invalid", "start is -2, which uint64 cannot hold", dev.arange, dev, -2, 3, "uint64")
    local least, most = math.mininteger, math.maxinteger
    assert.same({ least, -1, most - 1 }, dev:arange(least, most, most, "int64"):totable())
    assert.same({ most, -1 }, dev:arange(most, least, least, "int64"):totable())
    assert.same({}, dev:arange(most, least, "int64"):totable())
    assert.raises("invalid", "over 2^59 elements", dev.arange, dev, least, most, "int64")
  end)

  it("and tables ask for a dtype if the default would round an integer", function()
    local edge = 1 << 24
    for _, range in ipairs { { edge, edge + 3 }, { 2 ^ 24, 2 ^ 24 + 3 }, { edge + 3 }, { edge + 2, 0, -1 } } do
      assert.raises("invalid", { "16777217", "give a dtype" }, dev.arange, dev, table.unpack(range))
    end
    assert.raises("invalid", { "data[2][1] is -16777217", "give a dtype" }, dev.array, dev, { { 0.5 }, { -edge - 1 } })
    assert.raises("invalid", "give a dtype", dev.array, dev, { math.maxinteger })
    assert.raises("invalid", { "high is 16777217", "give a dtype" }, dev.random, dev, 1, { high = edge + 1 })
    assert.raises("invalid", { "mean is 16777217", "give a dtype" }, dev.normal, dev, 1, { mean = edge + 1 })
    assert.same({ edge, edge + 2 }, dev:arange(edge, edge + 3, 2):totable())
    assert.same({ edge, edge }, dev:arange(edge, edge + 2, "float32"):totable())
    assert.same({ 1 << 40, edge, math.mininteger }, dev:array({ 1 << 40, edge + 1.0, math.mininteger }):totable())
    assert.same({ edge }, dev:array({ edge + 1 }, "float32"):totable())
  end)

  it("are random by their seed alone, within their bounds", function()
    local x = dev:random(5000, { seed = 1, low = 2, high = 4 })
    assert.equal(x:read { count = 10 }, dev:random(10, { seed = 1, low = 2, high = 4 }):read())
    assert.is_true(x:read() ~= dev:random(5000, { seed = 2, low = 2, high = 4 }):read())
    assert.is_true(dev:random(4):read() ~= dev:random(4):read())
    assert.is_true(x:max() < 4 and x:max() > 3.99 and math.abs(x:mean() - 3) < 0.03)
    local seen, normal = {}, dev:normal(5000, { seed = 1, deviation = 2 })
    for _, value in ipairs(dev:random(200, { seed = 1, dtype = "int32", low = -1, high = 1 }):totable()) do
      seen[value] = true
    end
    assert.same({ [-1] = true, [0] = true, true }, seen)
    assert.is_true(math.abs(normal:mean()) < 0.1 and math.abs(normal:dot(normal) / #normal - 4) < 0.3)
  end)
end)
