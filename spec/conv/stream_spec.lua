local BORDERS = require("lunacl.support.shapes").BORDERS
local cl = require "lunacl"
local conv = require "lunacl.conv"
local leave_room = require "spec.support.leave_room"
local shell = require "spec.support.shell"

local dev = cl.device()

local function on_host(buffer)
  return { data = buffer:read(), dtype = buffer.dtype, shape = buffer.shape }
end

local function within(bytes, work, ...)
  leave_room(dev, bytes)
  return work(...)
end

describe("an input on the host", function()
  after_each(function()
    dev:set_limit()
  end)

  it("gives the same bits as on the device, in tiles of any size and with every border", function()
    local image, taps = dev:random({ 2, 37, 53 }, { seed = 1, dtype = "uint8" }), dev:normal({ 4, 5 }, { seed = 2 })
    for _, border in ipairs(BORDERS) do
      dev:set_limit()
      local expected, input = on_host(conv.filter2d(image, taps, { border = border })), on_host(image)
      for _, bytes in ipairs { 1 << 20, 40000, 8000, 1500 } do
        assert.same(
          expected,
          (function(result)
            return { data = result.data, dtype = result.dtype, shape = result.shape }
          end)(within(bytes, conv.filter2d, input, taps, { border = border }))
        )
      end
    end
  end)

  it("does so for a volume, in slabs, in rows and in parts of rows", function()
    local x, w = dev:normal({ 2, 9, 8, 21 }, { seed = 1 }), dev:normal({ 3, 2, 3, 2, 3 }, { seed = 2 })
    local options = { padding = 1, stride = { 1, 2, 1 } }
    local expected, input = conv.conv3d(x, w, options):read(), on_host(x)
    for _, bytes in ipairs { 30000, 6000, 1200 } do
      assert.is_true(expected == within(bytes, conv.conv3d, input, w, options).data)
    end
  end)

  it("does so for a layer too", function()
    local x, w = dev:normal({ 3, 4, 21, 17 }, { seed = 1 }), dev:normal({ 6, 2, 3, 2 }, { seed = 2 })
    local options = { groups = 2, stride = { 2, 1 }, dilation = 2, padding = { 5, 1, 0, 4 }, bias = dev:arange(6) }
    local expected, input = conv.conv2d(x, w, options):read(), on_host(x)
    for _, bytes in ipairs { 80000, 12000, 2000 } do
      assert.is_true(expected == within(bytes, conv.conv2d, input, w, options).data)
    end
    assert.raises("out_of_memory", "a tile of one pixel", within, 100, conv.conv2d, input, w, options)
  end)

  it("does so for a wide layer, whichever kernel and layout that takes #long", function()
    local x, w = dev:normal({ 1, 32, 517, 301 }, { seed = 1 }), dev:normal({ 32, 32, 3, 3 }, { seed = 2 })
    for dilation = 1, 2 do
      local options = { padding = 1, dilation = dilation }
      dev:set_limit()
      local expected = conv.conv2d(x, w, options):read()
      assert.is_true(expected == within(45 << 20, conv.conv2d, on_host(x), w, options).data)
    end
  end)

  it("goes from file to file, and leaves the old result if it fails", function()
    local folder <close> = shell.folder()
    local image, options = dev:random({ 300, 200 }, { seed = 1 }), { out = { file = folder / "out.npy" } }
    cl.save(folder / "in.npy", image)
    local expected = conv.filter2d(image, conv.gaussian(1)):read()
    within(100000, conv.filter2d, { file = folder / "in.npy" }, conv.gaussian(1), options)
    assert.raises(
      "out_of_memory",
      "",
      within,
      200,
      conv.filter2d,
      { file = folder / "in.npy" },
      conv.gaussian(1),
      options
    )
    dev:set_limit()
    assert.is_true(expected == cl.load(folder / "out.npy"):read())
    assert.same({ "in.npy", "out.npy" }, shell.list(folder.path))
  end)

  it("must be as long as its shape says", function()
    assert.raises(
      "invalid",
      "image.data has 3 bytes",
      conv.filter2d,
      { data = "abc", dtype = "uint8", shape = { 2, 2 } },
      { 1 }
    )
    assert.raises(
      "io",
      "no such file",
      conv.filter2d,
      { file = "no such file", dtype = "uint8", shape = { 2, 2 } },
      { 1 }
    )
  end)
end)
