-- On flat data every rounding errs the same way, so these sums are the hardest.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local dtypes = require "lunacl.support.dtypes"
local launch = require "lunacl.conv.launch"
local numbers = require "spec.support.numbers"
local plan = require "lunacl.conv.plan"
local problem = require "lunacl.conv.problem"

local dev = cl.device()

local function flat(shape, value)
  return dev:empty("float32", shape):fill(value)
end

local function assert_all(expected, y, name)
  for _, value in ipairs(numbers.flat(y)) do
    assert(math.abs(value / expected - 1) < 1e-5, ("%s: %.9g is not %.9g"):format(name, value, expected))
  end
end

describe("the error stays under 1e-5", function()
  it("for a filter of any length", function()
    for _, case in ipairs { { 1001, 1001 }, { 1, 100001 }, { 100001, 1 }, { 31, 31 } } do
      local name = table.concat(case, " x ")
      assert_all(0.7, conv.filter2d(flat({ 3, 5 }, 0.7), conv.box(table.unpack(case))), name)
      assert_all(0.7, conv.filter2d(flat({ 3, 5 }, 0.7), flat(case, 1 / (case[1] * case[2]))), name)
    end
  end)

  it("for a layer of any depth, in each kernel", function()
    local x, w = flat({ 1, 20000, 3, 3 }, 0.7), flat({ 8, 20000, 3, 3 }, 0.1)
    local p, done = problem.of_layer(x.shape, w.shape, "float32", {}, 2), {}
    for _, type in ipairs { "gpu", "cpu" } do
      local info = dev:info()
      info.type, info.local_memory, info.max_group_size = type, math.min(info.local_memory, 49152), 256
      for _, variant in ipairs(plan.candidates(info, p)) do
        local kind = variant.file .. tostring(variant.defines.TENSOR)
        if not done[kind] then
          local y = dev:buffer("float32", 8)
          launch.with(assert(launch.build(dev, p, variant)), p)(x, { w = w }, y)
          assert_all(0.07 * 180000, y, variant.name)
          done[kind], done[#done + 1] = true, kind
        end
      end
    end
    assert.is_true(#done >= 5)
  end)

  it("and a long sum still gives an infinity, not NaN", function()
    local image = flat({ 3, 5 }, 1):set(2, 2, math.huge)
    assert.equal(math.huge, conv.filter2d(image, conv.box(1001))[1][1])
  end)
end)

describe("conv.filter2d of integers", function()
  it("keeps every digit, or says that the device cannot", function()
    local image, options = dev:array({ { 123456789, 123456790 } }, "int32"), { dtype = "int32" }
    local on_host = { data = image:read(), dtype = "int32", shape = { 1, 2 } }
    if dev:info().float64 then
      assert.same(image:totable(), conv.filter2d(image, dev:array { { 1 } }, options):totable())
      assert.equal(image:read(), conv.filter2d(on_host, { { 1 } }, options).data)
      assert.same({ { 0, 1 } }, conv.filter2d(image, { -1, 1 }):totable())
      assert.equal(65535 * 1001, conv.filter2d(dev:array({ { 65535 } }, "uint16"), { 1001 }, options)[1][1])
    else
      assert.raises("invalid", "integers beyond 16777216", conv.filter2d, image, { { 1 } }, options)
      assert.raises("invalid", "integers beyond 16777216", conv.filter2d, on_host, { { 1 } }, options)
    end
    for dtype, value in pairs { int64 = -(1 << 53) - 1, uint64 = -1 } do
      assert.raises("invalid", "integers beyond", conv.filter2d, dev:array({ { value } }, dtype), { 1 }, options)
    end
  end)

  it("rounds and saturates into every dtype, with NaN as 0", function()
    local image = dev:array { { -1e30, 2.5, 3.5, 1e30, 0 / 0 } }
    for _, dtype in ipairs { table.unpack(dtypes.NAMES, 1, 8) } do
      local lowest, highest = dtypes.range(dtypes.of[dtype])
      assert.same({ { lowest, 2, 4, highest, 0 } }, conv.filter2d(image, { 1 }, { dtype = dtype }):totable())
    end
  end)
end)
