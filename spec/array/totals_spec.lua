-- Sums at the edges of floats. Where float64 is slow or missing they take other kernels, with the same answers.
local child = require "spec.support.child"
local cl = require "lunacl"
local devices = require "spec.support.devices"
local records = require "lunacl.array.fold_records"

local dev = cl.device()

local function sums_well(own)
  local device, inf = own.device(), math.huge
  local function shown(buffer)
    local texts = {}
    for i, value in ipairs(buffer:reshape(-1):totable()) do
      texts[i] = value ~= value and "nan" or ("%.5g"):format(value)
    end
    return table.concat(texts, " ")
  end
  local x = device:array {
    { 1, 2, inf },
    { -inf, 1, 2 },
    { inf, 1, -inf },
    { 1e8, 1, -1e8 },
    { 3e38, 3e38, 3e38 },
    { 1e20, 2e20, 3e20 },
    { 1e-25, 2e-25, 3e-25 },
  }
  assert.equal("inf -inf nan 0.33333 3e+38 2e+20 2e-25", shown(x:mean(2)))
  assert.equal("nan nan nan 8.165e+07 0 8.165e+19 8.165e-26", shown(x:std(2)))
  assert.equal("nan 1.0498e+38 nan", shown(x:std(1)))
  assert.equal("1 3 inf inf inf nan", shown(x:slice(1, 3, 2):cumsum(2)))
  assert.equal("3e+38 inf 3e+38 0 1", shown(device:array({ 3e38, 3e38, -3e38, -3e38, 1 }):cumsum()))

  local tenths = device:array({ 0.1 }):expand(1, 700001)
  assert.same({ tenths[1][1], 0 }, { tenths:mean({ keepdims = true })[1][1], tenths:std({ keepdims = true })[1][1] })
  assert.near(70000.1, tenths:cumsum()[-1], 0.005)
end

describe("sums of floats", function()
  it("keep infinities, small terms and the whole range", function()
    sums_well(cl)
  end)

  it("do so with compensation, in a GPU's kernels #slow", function()
    child.run({ faults = { gpu = true, no_float64 = true } }, sums_well)
  end)

  it("are compensated only where float64 is slow, and the result is no float64", function()
    local function with_float64(info)
      return setmetatable({ float64 = true }, { __index = info })
    end
    local function total(info, fold, dtype)
      return records.folding(info, records.of[fold], dtype, true).total
    end
    local slow, fast = with_float64(devices.geforce), with_float64(devices.h100)
    assert.same({ "float32", "float32" }, { total(slow, "sum", "float32"), total(slow, "var", "uint8") })
    assert.same({ "float64", "float64" }, { total(slow, "sum", "float64"), total(slow, "mean", "int32") })
    assert.same({ "float64", "float64" }, { total(slow, "product", "float32"), total(fast, "sum", "float32") })
  end)
end)

describe("a variance", function()
  it("is NaN with an infinite element", function()
    local variance = dev:array({ 1, 2, 1 / 0 }):var()
    assert.is_true(variance ~= variance)
  end)

  it("of doubles is infinite where it overflows", function()
    if dev:info().float64 then
      local rows = dev:array({ { 1e200, -1e200, 3e200 }, { 1.7e308, 1.7e308, 0 }, { 1, 2, 1 / 0 } }, "float64"):var(2)
      assert.same({ math.huge, math.huge, true }, { rows[1], rows[2], rows[3] ~= rows[3] })
    else
      assert.raises("invalid", "has no float64", dev:buffer("float64", 1).var, dev:buffer("float64", 1))
    end
  end)
end)

describe("a histogram", function()
  it("takes a range that is wider than the greatest float, and counts no infinity", function()
    local far = dev:info().float64 and 1.7e308 or 3.4e38
    local x = dev:array { -1 / 0, -3e38, -1e36, 3e38, 1 / 0 }
    assert.same({ 2, 1 }, x:histogram(2, { low = -far, high = far }):totable())
  end)

  it("counts in global memory if the driver refuses its local memory", function()
    child.run({ faults = { gpu = true, uncreatable_local_memory = 1024 } }, function(own)
      assert.same({ 1, 2 }, own.device():array({ 1, 3, 4 }):histogram(2, { low = 0, high = 4 }):totable())
    end)
  end)
end)

describe("great integers on a device without float64", function()
  it("keep their differences in a variance and a histogram #kernels", function()
    child.run({ faults = { no_float64 = true } }, function(own)
      local times = own.device():array({ 1700000001, 1700000003, 1700000005, 1700000003 }, "int32")
      assert.equal(2, times:var())
      assert.same({ 1, 0, 2, 1 }, times:histogram(4, { low = 1700000001, high = 1700000005 }):totable())
    end)
  end)
end)
