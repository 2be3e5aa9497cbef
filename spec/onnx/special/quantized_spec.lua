local node = require "spec.support.onnx_node"
local numbers = require "spec.support.numbers"

local random = numbers.generator(24)

local function float32(value)
  return (("f"):unpack(("f"):pack(value)))
end

local function byte(value)
  return { "uint8", {}, { value } }
end

-- The sums of the products of each row of a with each row of b, both less a zero point.
local function dots(a, a_zero, b, b_zeroes, depth)
  local sums = {}
  for row = 0, #a - 1, depth do
    for column, b_zero in ipairs(b_zeroes) do
      local sum = 0
      for i = 1, depth do
        sum = sum + (a[row + i] - a_zero) * (b[(column - 1) * depth + i] - b_zero)
      end
      sums[#sums + 1] = sum
    end
  end
  return sums
end

describe("QuantizeLinear", function()
  it("rounds the nearest float32 quotient, with ties to even", function()
    local scale, x, expected = float32(0.0371), {}, {}
    for i = 1, 600 do
      x[i] = float32((i - 300) / 2 * scale)
      local ratio = float32(x[i] / scale)
      local nearest = ratio % 1 == 0.5 and 2 * math.floor(ratio / 2 + 0.5) or math.floor(ratio + 0.5)
      expected[i] = math.min(math.max(nearest + 127, 0), 255)
    end
    x[1], x[600] = -math.huge, math.huge
    local given = { "float32", { #x }, x, fed = true }
    assert.same(expected, node.run({ "QuantizeLinear" }, given, { "float32", {}, { scale } }, byte(127)))
  end)

  it("keeps to the range of int4, in blocks of which the last is short", function()
    local x, scales = { "float32", { 5 }, { -20, 3, 20, 6, 12 } }, { "float32", { 3 }, { 1, 2, 4 } }
    local quantize = { "QuantizeLinear", axis = 0, block_size = 2 }
    assert.same({ -8, 4, 7, 2, 5 }, node.run(quantize, x, scales, { 22, { 3 }, "\xF1\x02" }))
  end)
end)

describe("the products of bytes", function()
  it("are exact where float32 would round their sums", function()
    for _, depth in ipairs { 1001, 9000 } do
      local a, b = random.integers(2 * depth, 200, 255), random.integers(depth, 200, 255)
      local left = { "uint8", { 2, depth }, a, fed = true }
      local sums = node.run({ "MatMulInteger" }, left, { "uint8", { depth, 1 }, b }, byte(1), byte(2))
      assert.same(dots(a, 1, b, { 2 }, depth), sums)
      assert.same(sums, node.run({ "MatMulInteger" }, left, { "uint8", { 1, depth, 1 }, b }, byte(1), byte(2)))
    end
  end)

  it("take signed bytes with a zero point for each column, in any counts", function()
    local rows, depth, columns = 15, 131, 203
    local a, b = random.integers(rows * depth, 0, 255), random.integers(columns * depth, -128, 127)
    local zeroes, by_depth = random.integers(columns, -128, 127), {}
    for at = 0, #b - 1 do
      by_depth[at + 1] = b[at % columns * depth + at // columns + 1]
    end
    local left, right = { "uint8", { 3, 5, depth }, a, fed = true }, { "int8", { depth, columns }, by_depth }
    local sums = node.run({ "MatMulInteger" }, left, right, byte(255), { "int8", { columns }, zeroes })
    assert.same(dots(a, 255, b, zeroes, depth), sums)
  end)

  it("are so in a layer that Winograd's method would suit #long", function()
    local side, depth = 34, 48
    local x, w, expected = random.integers(depth * side * side, 0, 255), random.integers(depth * depth * 9, 0, 255), {}
    local input = { "uint8", { 1, depth, side, side }, x, fed = true }
    local sums = node.run({ "ConvInteger" }, input, { "uint8", { depth, depth, 3, 3 }, w })
    for at = 0, (side - 2) * (side - 2) - 1 do
      local corner, sum = at // (side - 2) * side + at % (side - 2), 0
      for k = 0, depth * 9 - 1 do
        sum = sum + w[k + 1] * x[k // 9 * side * side + k % 9 // 3 * side + k % 3 + corner + 1]
      end
      expected[at + 1] = sum
    end
    assert.same(expected, table.move(sums, 1, #expected, 1, {}))
  end)

  it("are so in a layer that embeds patches #long", function()
    local x, w, patches = random.integers(2 * 16 * 27, 0, 255), random.integers(3 * 2 * 8 * 9, 0, 255), {}
    for at = 0, #x - 1 do
      local patch, k = at // 144, at % 144
      patches[at + 1] = x[(k // 72 * 16 + patch // 3 * 8 + k % 72 // 9) * 27 + patch % 3 * 9 + k % 9 + 1]
    end
    local input = { "uint8", { 1, 2, 16, 27 }, x, fed = true }
    local sums = node.run({ "ConvInteger", strides = { 8, 9 } }, input, { "uint8", { 3, 2, 8, 9 }, w })
    assert.same(dots(w, 0, patches, { 0, 0, 0, 0, 0, 0 }, 144), sums)
  end)

  it("are so in a convolution, with a zero point for each filter", function()
    local x, w = random.integers(6000, 200, 255), random.integers(9000, 200, 255)
    local input, zeroes = { "uint8", { 2, 1000, 3 }, x, fed = true }, { "uint8", { 3 }, { 0, 9, 255 } }
    local sums = node.run({ "ConvInteger" }, input, { "uint8", { 3, 1000, 3 }, w }, byte(1), zeroes)
    assert.same(dots(x, 1, w, zeroes[3], 3000), sums)
  end)
end)
