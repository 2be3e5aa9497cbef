local cl = require "lunacl"
local conv = require "lunacl.conv"
local numbers = require "spec.support.numbers"
local sampling = require "spec.support.sampling"
local tiled = require "spec.support.tiled"

local dev, KIB = cl.device(), 1 << 10
local layer, weights = tiled.layers(dev)
local picture = dev:normal({ 1, 4, 70, 90 }, { seed = 100 })
teardown(function()
  picture:free()
end)

local function chain(...)
  local steps = { ... }
  return function(x)
    for _, step in ipairs(steps) do
      x = step(x)
    end
    return x
  end
end

local function shuffle(x)
  local n, c, h, w = table.unpack(x.shape)
  return x:reshape(n, c // 4, 2, 2, h, w):permute(1, 2, 5, 3, 6, 4):reshape(n, c // 4, 2 * h, 2 * w)
end

local function unshuffle(x)
  local n, c, h, w = table.unpack(x.shape)
  return x:reshape(n, c, h // 2, 2, w // 2, 2):permute(1, 2, 4, 6, 3, 5):reshape(n, 4 * c, h // 2, w // 2)
end

local function padding(border)
  return function(x)
    return x:pad({ { 0, 0 }, { 0, 0 }, { 3, 10 }, { 7, 2 } }, { border = border, cval = 0.5 })
  end
end

local function normalised(x, axis)
  local options = { axis = axis, keepdims = true }
  return (x - x:mean(options)) / (x:var(options) + 1e-5):sqrt()
end

local function instance_norm(x)
  return normalised(x, { 3, 4 })
end

local function compare(work, room, x)
  return tiled.compare(work, x or picture, (room or 96) * KIB)
end

describe("a job in tiles gives what it does whole", function()
  local wide, narrow, same = layer { 8, 4 }, layer { 4, 8 }, layer { 8, 8 }

  it("through layers, pooling, resizing and a skip that is joined in place", function()
    local last = layer { 4, 16 }
    compare(function(x)
      local skip = wide(x)
      local raised = conv.resize(same(conv.max_pool2d(skip, 2)), { 70, 90 }, { method = "nearest" })
      return last(cl.concat({ skip, raised }, 2))
    end, 192)
  end)

  it("through pads, crops, flips and shuffles", function()
    for _, border in ipairs { "constant", "mirror", "nearest" } do
      compare(chain(padding(border), wide, shuffle, function(x)
        return x[{ {}, {}, { 4, -8 }, { 2, -2 } }]:flip(3)
      end))
    end
    compare(chain(unshuffle, layer { 8, 16 }, function(x)
      return same(x:permute(1, 2, 4, 3))[{ {}, { 2, 5 }, { 1, -1, 2 }, {} }]:copy()
    end))
  end)

  it("through seeded random views, copies and writes, or else in the bytes that its error names #long", function()
    local function index(x, axis, range)
      local all = {}
      for i = 1, axis do
        all[i] = i == axis and range or {}
      end
      return x[all]
    end
    local STEPS = {
      function(x, _, axis)
        return x:flip(axis):copy()
      end,
      function(x, random, axis)
        local first = random.integer(1, (x.shape[axis] + 3) // 4)
        return index(x, axis, { first, -1, #x > 20000 and random.integer(1, 2) or 1 })
      end,
      function(x, random, axis)
        local order = numbers.range(#x.shape)
        table.insert(order, random.integer(1, #order), table.remove(order, axis))
        return x:permute(order):copy()
      end,
      function(x, random, axis)
        local shape, factor = x.shape, random.pick { 2, 3, 5, 10 }
        if shape[axis] % factor == 0 and #shape < 5 then
          table.insert(shape, axis + random.integer(0, 1), factor)
          shape[shape[axis] == factor and axis + 1 or axis] = -1
        elseif axis > 1 then
          shape[axis - 1] = table.remove(shape, axis) * shape[axis - 1]
        end
        return x:reshape(shape)
      end,
      function(x, random, axis)
        local widths = {}
        for i, extent in ipairs(x.shape) do
          widths[i] = (i == axis or extent > 20) and { random.integer(0, 3), random.integer(0, 2) } or { 0, 0 }
        end
        return x:pad(widths, { border = random.pick { "constant", "mirror", "reflect", "nearest", "wrap" } })
      end,
      function(x, _, axis)
        return #x < 40000 and cl.concat({ x:flip(axis):copy(), x }, axis) or x
      end,
      function(x, _, axis)
        local y = x:copy()
        index(y, axis, { 1, -1, 3 }):assign(index(x, axis, { 1, 1 }))
        return y
      end,
    }
    local host, in_tiles, seeds = tiled.on_host(picture), 0, sampling.IS_EXHAUSTIVE and 400 or 25
    for seed = 1, seeds do
      local net = cl.compile(function(x)
        local random = numbers.generator(seed)
        for _ = 1, 6 do
          x = random.pick(STEPS)(x, random, random.integer(1, #x.shape))
        end
        return x
      end)
      local has_run, y = pcall(tiled.within, dev, 64 * KIB, net, host)
      in_tiles = in_tiles + (has_run and 1 or 0)
      y = has_run and y or tiled.within(dev, assert(y:match "(%d+) bytes %b() would", y) - dev:memory().used, net, host)
      assert.is_true(net(host).data == y.data, "seed " .. seed)
    end
    assert.is_true(in_tiles >= 0.8 * seeds)
  end)

  it("through an instance norm, which gets a pass of its own", function()
    compare(chain(wide, instance_norm, narrow))
  end)

  it("when its halos are larger than any tile that fits", function()
    local far = layer({ 8, 8 }, { padding = "same", dilation = 3 })
    compare(chain(wide, far, far, far, far, far, far, far, far, narrow), 64)
  end)

  it("with strides, dilations, groups, unequal padding and epilogues #long", function()
    local slope = weights({ 8, 1, 1 }, 0.3)
    local options = { stride = { 2, 3 }, dilation = { 1, 2 }, groups = 2, padding = { 7, 0, 1, 9 } }
    compare(
      chain(layer({ 8, 2, 4, 3 }, options), same, function(x)
        local y = same(x)
        return cl.where(y:gt(0), y, y * slope) + x
      end),
      48
    )
    compare(chain(wide, function(x)
      return same(x):reshape(1, 2, -1):tanh() * slope[{ { 1, 2 }, 1 }] + x:reshape(1, 2, -1)
    end))
  end)

  it("through transposed layers #long", function()
    for _, options in ipairs {
      { stride = 2, padding = 1, output_padding = 1 },
      { stride = { 5, 1 }, dilation = { 1, 3 }, padding = { 0, 2, 2, 0 } },
    } do
      compare(chain(layer({ 4, 4 }, options, conv.conv_transpose2d), layer { 2, 4 }))
    end
  end)

  it("through each kind of pooling #long", function()
    for _, case in ipairs {
      { conv.avg_pool2d, 3, { stride = 2, padding = 1, ceil_mode = true } },
      { conv.avg_pool2d, 3, { stride = 1, padding = 1, count_include_pad = false } },
      { conv.max_pool2d, 3, { stride = { 1, 2 }, dilation = 2, padding = 1 } },
      { conv.avg_pool2d, 13, { stride = 1, padding = 6 } },
      { conv.max_pool2d, 17, { stride = 9 } },
    } do
      compare(function(x)
        return case[1](wide(x), case[2], case[3])
      end)
    end
  end)

  it("through resizing by any ratio #long", function()
    for _, case in ipairs {
      { { 101, 47 }, { method = "bicubic" } },
      { { 23, 131 }, { method = "bilinear", antialias = false } },
      { { 140, 90 }, { method = "bilinear", alpha = true } },
    } do
      compare(function(x)
        return narrow(conv.resize(wide(x):abs() + 1, case[1], case[2]))
      end)
    end
  end)

  it("through resizing that runs backwards, or past the picture #long", function()
    local resize = require "lunacl.conv.resize"
    local function region(axis, outputs, from, to)
      local entry = { axis = axis, outputs = outputs, from = from, to = to, scale = 1 }
      entry.method, entry.transformation = "bilinear", "tf_crop_and_resize"
      return entry
    end
    compare(function(x)
      return narrow(resize.along(wide(x), { region(3, 99, 0.9, 0.1), region(4, 120, -0.8, 1.2) }))
    end)
  end)

  it("through filters with each border #long", function()
    local taps, row = weights({ 4, 7 }, 0.2), weights(9, 0.3)
    for _, border in ipairs { "reflect", "mirror", "constant", "wrap" } do
      compare(function(x)
        return conv.filter(conv.filter(x, taps, { border = border }), { x = row, y = row }, { border = border })
      end)
    end
  end)

  it("through folds, norms and products over the channels #long", function()
    local w, order = weights({ 8, 6 }, 0.3), dev:array({ 3, 1, 2 }, "int64")
    compare(function(x)
      local pixels = wide(x):softmax(2):permute(1, 3, 4, 2):layer_norm():reshape(-1, 8):matmul(w):relu()
      return pixels:reshape(70, 90, 6):argmax(3), pixels:max(2)
    end)
    compare(function(x)
      return w:permute():matmul(wide(x):reshape(8, -1)):reshape(1, 6, 70, 90):take(order, 2):cumsum(2)
    end)
  end)

  it("through group norms, squeezing and excitation, and a softmax over the picture #long", function()
    local gain, excite = weights({ 8, 1, 1 }, 1), layer({ 8, 8, 1, 1 }, {})
    for _, step in ipairs {
      function(x)
        return normalised(x:reshape(1, 2, -1), 3):reshape(x.shape) * gain
      end,
      function(x)
        return x:reshape(8, -1):layer_norm():reshape(x.shape)
      end,
      function(x)
        return x * excite(x:mean { axis = { 3, 4 }, keepdims = true }):sigmoid()
      end,
      function(x)
        return x:reshape(8, -1):softmax():reshape(x.shape)
      end,
    } do
      compare(chain(wide, step, same, step, narrow), 128)
    end
  end)

  it("for each fold of a whole picture #long", function()
    compare(function(x)
      local y, whole = wide(x) + 100, { axis = { 3, 4 } }
      local steps = (x * 2):astype("int32"):reshape(4, -1) -- with many ties
      return y:std { axis = { 3, 4 }, ddof = 1 }, y:min(whole), steps:argmax(2), steps:sum(2), steps:gt(7):any(2)
    end, 48)
  end)

  it("in float16 #long", function()
    local w = weights({ 4, 4, 3, 3 }, 0.2):astype "float16"
    compare(function(x)
      return conv.conv2d(instance_norm(conv.conv2d(x, w)), w)
    end, 48, picture:astype "float16")
  end)

  it("along the one axis of sound, and the three of a volume #long", function()
    local down = layer({ 8, 2, 9 }, { stride = 4, padding = 4 }, conv.conv1d)
    local up = layer({ 8, 2, 8 }, { stride = 4, padding = 2 }, conv.conv_transpose1d)
    compare(chain(down, up), 48, dev:normal({ 2, 2, 9001 }, { seed = 3 }))
    local w = weights({ 4, 2, 3, 3, 3 }, 0.2)
    compare(function(x)
      return conv.conv3d(x, w, { padding = 1 }):max(2)
    end, 48, dev:normal({ 1, 2, 20, 24, 28 }, { seed = 4 }))
  end)

  it("when it writes to what it has made #long", function()
    compare(function(x)
      local y = wide(x)
      y[{ {}, {}, { 20, 50 }, { 5, 60 } }] = 0
      y[{ 1, 1 }]:assign(y[{ 1, 1 }] + y[{ 1, 2 }])
      return narrow(y)
    end)
  end)

  it("for seeded random networks #long", function()
    local halve, joined, double = layer({ 8, 8 }, { stride = 2, padding = 1 }), layer { 8, 16 }, layer { 32, 8 }
    local function like(x, y)
      return conv.resize(y, { x.shape[3], x.shape[4] }, { method = "bilinear" })
    end
    local function block(random, depth)
      local kind = random.integer(depth > 0 and 1 or 6, 10)
      local a, b = kind < 6 and block(random, depth - 1), kind < 6 and block(random, depth - 1)
      local top, left = random.integer(0, 4), random.integer(0, 4)
      local border = random.pick { "constant", "mirror", "reflect", "nearest" }
      return ({
        chain(a, b),
        chain(a, b),
        function(x)
          return x + like(x, b(a(x)))
        end,
        function(x)
          local skip = a(x)
          return joined(cl.concat({ skip, like(skip, b(halve(skip))) }, 2))
        end,
        chain(halve, a, double, shuffle, b),
        same,
        instance_norm,
        function(x)
          return same(x:pad({ { 0, 0 }, { 0, 0 }, { top, 1 }, { 2, left } }, { border = border }))
        end,
        function(x)
          return same(x:flip(3 + top % 2)[{ {}, {}, { 1 + top % 3, -1 }, { 1, -1 - left % 3 } }])
        end,
        function(x)
          return conv.max_pool2d(x, 3, { stride = 1, padding = 1 })
        end,
      })[kind]
    end
    for seed = 1, 12 do
      local random = numbers.generator(seed)
      local shape = { random.integer(1, 2), 4, random.integer(60, 80), random.integer(60, 110) }
      local x = dev:normal(shape, { seed = seed })
      tiled.compare(chain(wide, block(random, 3), narrow), x, random.integer(80, 180) * KIB, "seed " .. seed)
    end
  end)
end)
