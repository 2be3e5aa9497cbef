-- Pooling and resizing with channels last, against the same in planes.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local launches = require "spec.support.launches"
local numbers = require "spec.support.numbers"

local dev = cl.device()

local function last(x)
  return x:permute(1, 3, 4, 2):contiguous():permute(1, 4, 2, 3)
end

-- Does `work` on some of the channels, into the middle of a wider array. Both have their channels last.
local function expect_same(dtype, channels, work)
  local x = dev:random({ 2, channels + 8, 7, 6 }, { seed = channels, low = 0, high = 99 }):astype(dtype)
  if dtype:find "float" then
    x[{ 1, 10, { 3, 3 }, { 2, 2 } }]:fill(0 / 0)
  end
  local function some(all)
    return all[{ {}, { 9, 8 + channels } }]
  end
  local expected = work(some(x))
  local shape = expected.shape
  local margin = dev:empty(dtype, { shape[1], shape[3], shape[4], 8 }):fill(7)
  local joined = cl.compile(function(all)
    return cl.concat({ margin, work(some(all)):permute(1, 3, 4, 2), margin }, 4)
  end)(last(x))
  local wanted = numbers.flat(cl.concat({ margin, expected:permute(1, 3, 4, 2), margin }, 4))
  for i, value in ipairs(numbers.flat(joined)) do
    local is_close = math.abs(value - wanted[i]) <= (dtype == "float32" and 1e-4 or dtype:find "16" and 0.5 or 0)
    assert(is_close or value ~= value and wanted[i] ~= wanted[i], ("%s is not %s, at %d"):format(value, wanted[i], i))
  end
end

describe("with channels last #kernels", function()
  it("the greatest of each window is as in planes", function()
    expect_same("float16", 24, function(x)
      return conv.max_pool2d(x, 3, { stride = 2, padding = 1, dilation = { 1, 2 } })
    end)
  end)

  it("so are the greatest bytes, and means #long", function()
    expect_same("uint8", 16, function(x)
      return conv.max_pool2d(x, 2, { ceil_mode = true })
    end)
    expect_same("float32", 22, function(x)
      return conv.avg_pool2d(x, 5, { stride = 1, padding = 2, count_include_pad = false })
    end)
  end)

  it("resizing is as in planes #long", function()
    for dtype, method in pairs { bfloat16 = "bilinear", float32 = "nearest", float16 = "bicubic" } do
      expect_same(dtype, 20, function(x)
        return conv.resize(x, { 14, 9 }, { method = method })
      end)
    end
  end)
end)

describe("a copy in blocks of registers #kernels", function()
  it("shuffles pixels, and turns halves", function()
    local count = 2 * 40 * 28 * 32
    local x = dev:arange(count, "int32"):astype "int16":reshape(2, 28, 40, 8, 2, 2)
    for _, turned in ipairs { x:permute(1, 2, 5, 3, 6, 4), x:reshape(2, 1120, 32):permute(1, 3, 2) } do
      local elements = numbers.flat(turned:contiguous())
      local shape, strides = turned.shape, turned.strides
      for at = 0, count - 1, 7 do
        local rest, place = at, 0
        for axis = #shape, 1, -1 do
          rest, place = rest // shape[axis], place + rest % shape[axis] * strides[axis]
        end
        assert(elements[at + 1] & 0xFFFF == place & 0xFFFF, "at " .. at)
      end
    end
  end)
end)

describe("enlarging by neighbours", function()
  it("takes one launch", function()
    for _, method in ipairs { "nearest", "bilinear" } do
      assert.equal(1, launches(dev, conv.resize, dev:buffer("float32", { 3, 5, 7 }), { 10, 21 }, { method = method }))
    end
  end)

  it("keeps an infinity to the places that it has a share in", function()
    local y = conv.resize(dev:array { { 1, math.huge, 4, 7 } }, { 1, 12 }, { method = "bilinear" }):totable()[1]
    assert.same({ 1, 1, math.huge, math.huge, 4, 7 }, { y[1], y[2], y[3], y[5], y[8], y[12] })
  end)
end)
