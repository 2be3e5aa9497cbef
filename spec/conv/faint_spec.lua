-- No output of a large filter is spoilt by a value outside its window, and integers give exact sums.
local BORDERS = require("lunacl.support.shapes").BORDERS
local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local leave_room = require "spec.support.leave_room"

local dev = cl.device()

local function filled(shape, value, dtype)
  return dev:empty(dtype or "float32", shape):fill(value)
end

-- The result goes in as z, and each of its elements must be within the bound of its own window.
local IS_WITHIN = "np.float32([(abs(z - filtered(x, y, %s)) > 1e-5 * abs(y).sum() * __import__('scipy.ndimage').ndimage"
  .. ".maximum_filter(abs(x), (1,) * (x.ndim - y.ndim) + y.shape, %s)).sum() + np.isnan(z).sum()])"

local function expect_within(expect, x, taps, border, cval)
  local how = ("mode=%q, cval=%g"):format(border, cval)
  local result = conv.filter(x, taps, { method = "fft", border = border, cval = cval })
  expect({ python = IS_WITHIN:format(how, how) }, filled({ 1 }, 0), x, taps, result)
end

local function launches_of(x, taps)
  local calls = {}
  local function work()
    conv.filter(x, taps, { method = "fft" })
  end
  for _, row in ipairs(dev:profile(work, { quiet = true })) do
    calls[row.name] = row.kind == "kernel" and row.calls or nil
  end
  return calls
end

describe("a filter through transforms", function()
  local box = filled({ 31, 31 }, 1 / 961)

  it("is not spoilt by a bright pixel or a no-data value far away", function()
    for _, value in ipairs { 1e10, -2 ^ 31, 1e30 } do
      local x = filled({ 128, 128 }, 1)
      x[{ 1, 1 }] = value
      assert.near(1, conv.filter(x, box, { method = "fft" })[{ 60, 60 }], 1e-5)
    end
  end)

  it("gives zero wherever the window holds only zeroes", function()
    local x = filled({ 128, 128 }, 0)
    x[{ 64, 64 }] = 1
    local nonzero = 0
    for _, sum in ipairs(conv.filter(x, box, { method = "fft" }):reshape(-1):totable()) do
      nonzero = nonzero + (sum ~= 0 and 1 or 0)
    end
    assert.equal(961, nonzero)
  end)

  it("keeps each output's error to its own window, on 1 to 3 axes and with every border #slow", function()
    against_numpy.judge(dev, function(expect)
      for seed, shapes in ipairs {
        { { 2, 9000 }, { 349 } },
        { { 150, 260 }, { 36, 13 } },
        { { 12, 40, 50 }, { 3, 4, 6 } },
      } do
        local x, taps = dev:normal(shapes[1], { seed = seed }), dev:random(shapes[2], { seed = 9 })
        local flat = x:reshape(-1)
        local part = #flat // 8
        flat:slice(part, 3 * part):fill(0)
        flat:slice(5 * part, 7 * part):assign(dev:normal(2 * part + 1, { seed = 4, deviation = 1e-3 }))
        flat[2 * part + 17], flat[4 * part], flat[7 * part + 99], flat[6 * part] = 1e-9, -2 ^ 31, 1e5, 40
        for _, border in ipairs(BORDERS) do
          expect_within(expect, x, taps, border, 1e7)
        end
      end
      local ramp = {}
      for i = 1, 400 do
        ramp[i] = 10 ^ (-i / 12)
      end
      expect_within(expect, dev:array(ramp):expand { 40, 400 }, dev:normal({ 9, 20 }, { seed = 1 }), "reflect", 0)
    end, "scipy")
  end)

  it("takes no more launches for black parts or a CPU's small shadow, and no direct kernel for a large one", function()
    local photo = dev:random({ 300, 300 }, { seed = 1 })
    local expected = launches_of(photo, box)
    photo[{ { 1, 90 } }], photo[{ { 200, 235 }, { 200, 235 } }] = 0, dev.type == "cpu" and 1e-3 or 0
    assert.same(expected, launches_of(photo, box))
    photo:fill(1e-3)[{ 150, 150 }] = 1
    local launches = launches_of(photo, box)
    assert.is_true(launches.conv_blocks > expected.conv_blocks)
    for name in pairs(launches) do
      assert.is_truthy(expected[name])
    end
  end)

  it("gives faint windows the same bits from the host, in little memory", function()
    local x, taps = dev:random({ 60, 4000 }, { seed = 1 }), dev:random({ 9, 12 }, { seed = 2 })
    x[{ 30, 700 }], x[{ 20, 2500 }], x[{ { 5, 20 }, { 3500, 3520 } }] = 1e9, -1e4, 1e-6
    local expected = conv.filter(x, taps, { method = "fft" }):read()
    leave_room(dev, 2 << 20)
    finally(function()
      dev:set_limit()
    end)
    local on_host = { data = x:read(), dtype = "float32", shape = { 60, 4000 } }
    assert.is_true(expected == conv.filter(on_host, taps, { method = "fft" }).data)
  end)

  it("patches a few faint outputs, and takes another round for many #kernels", function()
    for _, columns in ipairs { 5, 24 } do
      local x = filled({ 7, 28 }, 1e9)
      x[{ {}, { 1, columns } }] = 1
      assert.near(12, conv.filter(x, filled({ 3, 4 }, 1), { method = "fft" })[{ 4, 3 }], 1e-4)
    end
  end)
end)

describe("integer pixels under integer taps", function()
  it("give exact sums through transforms", function()
    local x = filled({ 128, 128 }, 1, "uint16")
    x[{ { 1, 40 } }] = 65535
    local sums = conv.filter(x, filled({ 31, 31 }, 1), { dtype = "uint16", method = "fft" }):slice(56, 128)
    assert.is_true(sums:read() == filled(sums.shape, 961, "uint16"):read())
  end)

  it("give exact sums of floats, where large products cancel", function()
    local x, row = dev:array({ { 65535, 65534, 65533, 65535 } }, "uint16"), { 1001, -2002, 1001 }
    for _, taps in ipairs { row, dev:array(row), { x = row, y = { 1 } } } do
      assert.same({ { -1001, 0, 3003, -2002 } }, conv.filter(x, taps):totable())
    end
  end)

  it("give exact sums under a buffer that had fractions before", function()
    local x, taps = dev:array({ { 65535, 65534, 65533, 65535 } }, "uint16"), dev:array { 0.25, 0.5, 0.25 }
    for _ = 1, 2 do
      assert.equal(65534, conv.filter(x, taps)[{ 1, 2 }])
    end
    assert.same({ { -1001, 0, 3003, -2002 } }, conv.filter(x, taps:write { 1001, -2002, 1001 }):totable())
  end)

  it("give exact sums that no float holds, also from the host #long", function()
    local big, options = (1 << 55) + 1, { dtype = "int64", border = "constant", cval = -3 }
    local x, expected = dev:array({ { big, -big, 5 } }, "int64"), { { -9 - big, 3 * big + big, -3 * big - 5 } }
    assert.same(expected, conv.filter(x, { 3, -1 }, options):totable())
    options.dtype = "int8"
    assert.same({ { -128, 127, -128 } }, conv.filter(x, { 3, -1 }, options):totable())
    local on_host = { data = ("<i4i4"):pack(2147483647, -2147483647), dtype = "int32", shape = { 2 } }
    local sums = conv.filter(on_host, { (1 << 30) + 1 }, { dtype = "int64" }).data
    assert.equal(2147483647 * ((1 << 30) + 1), (("<i8"):unpack(sums)))
  end)
end)
