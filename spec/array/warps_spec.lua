local child = require "spec.support.child"
local cl = require "lunacl"
local devices = require "spec.support.devices"
local planned = require "spec.support.planned"

local dev = cl.device()

describe("the kernels that are built on warps", function()
  local function first_variant(info, name, dtype, shape, ...)
    local arguments = { ... }
    return planned(info, 0, function(x)
      return x[name](x, table.unpack(arguments))
    end, dev:empty(dtype, shape)).builds[1].variant.name:match ", (.*)"
  end

  it("are for long rows on NVIDIA's cards", function()
    for _, name in ipairs { "sort", "argsort" } do
      assert.equal("by digits", first_variant(devices.h100, name, "float32", 1 << 20))
      assert.equal("in tiles", first_variant(devices.h100, name, "float32", { 1024, 1024 }))
      assert.equal("in tiles", first_variant(devices.h100, name, "float32", { 1 << 20, 2 }, 1))
      assert.equal("in tiles", first_variant(devices.radeon, name, "float32", 1 << 20))
    end
    assert.equal("in a chain", first_variant(devices.geforce, "cumsum", "float32", 1 << 22))
    assert.equal("in teams", first_variant(devices.radeon, "cumsum", "float32", 1 << 22))
  end)

  it("scan an array of one axis in vectors", function()
    local x = dev:empty("float32", 1 << 22)
    assert.equal(4, planned(devices.h100, 0, x.cumsum, x).builds[1].variant.defines.LANES)
  end)

  -- The compilers of CPU drivers take minutes over the model's barriers.
  if dev.platform ~= "Oclgrind" and not require("lunacl.array.warps").are_on(dev:info()) then
    return
  end

  it("sort as merging does, with ties, NaN and both zeroes #kernels", function()
    child.run({}, function(lunacl)
      local device, warps = lunacl.device(), require "spec.support.warps"
      local length = 601 * warps.pose(device)
      local numbers = (device:normal({ 2, length, 2 }, { seed = 1 }) * 20):round() / 3
      for _, dtype in ipairs { "float32", "int64", "int8" } do
        local spaced = (dtype == "float32" and lunacl.where(numbers:gt(9), 0 / 0, numbers) or numbers:astype(dtype))
        spaced = spaced[{ {}, {}, 1 }]
        local x, options = spaced:copy(), { descending = dtype == "int8" }
        warps.assert_launches(device, "array_radix_pass", function()
          assert.is_true(x:argsort(options):eq(spaced:argsort(options)):all(), dtype)
          assert.is_true(dtype == "int64" or x:flip(1):sort(options):read() == spaced:flip(1):sort(options):read())
        end)
      end
    end)
  end)

  it("make running sums through several levels of notes, with the same bits each time #kernels", function()
    child.run({}, function(lunacl)
      local device, warps = lunacl.device(), require "spec.support.warps"
      local length = 9001 * warps.pose(device)
      local whole = (device:random({ 2, length }, { seed = 1 }) * 9):astype "int32"
      warps.assert_launches(device, "array_clear_notes", function()
        local sums = whole:cumsum(2)
        assert.is_true((sums[{ {}, { 2, -1 } }] - sums[{ {}, { 1, -2 } }]):eq(whole[{ {}, { 2, -1 } }]):all())
        local x = whole[1]:astype "float32"
        assert.is_true(x:cumsum():eq(sums[1]:astype "float32"):all())
        x = device:normal(length, { seed = 2 }):exp() ^ 9
        assert.is_true(x:cumsum():read() == x:cumsum():read())
      end)
    end)
  end)

  it("pick, place and number what a mask says #kernels", function()
    child.run({}, function(lunacl)
      local device, warps = lunacl.device(), require "spec.support.warps"
      local length = 9001 * warps.pose(device)
      local x, mask = device:arange(1, length + 1, 1, "int32"), device:random(length, { seed = 1 }):gt(0.6)
      warps.assert_launches(device, "array_clear_notes", function()
        local picked = x[mask]
        assert.is_true(picked:slice(2):gt(picked:slice(1, #picked - 1)):all() and mask[picked]:all())
        assert.is_true(mask:nonzero():reshape(-1):eq(picked):all())
        local y = x:copy()
        y:flip()[mask:flip()] = -picked:flip()
        assert.is_true(y:eq(lunacl.where(mask, -x, x)):all())
      end)
    end)
  end)
end)
