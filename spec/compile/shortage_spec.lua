-- Tiles when memory is short in other ways than by a limit that leaves them room.
local child = require "spec.support.child"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local tiled = require "spec.support.tiled"

local dev = cl.device()
local layer = tiled.layers(dev)
local wide, narrow = layer { 8, 4 }, layer { 4, 8 }
local picture = dev:normal({ 1, 4, 70, 90 }, { seed = 100 })
teardown(function()
  picture:free()
end)

-- The call fails under a limit, and works under the one that its error names.
local function check_figure(work, x, room, name)
  local net = cl.compile(work)
  local expected = tiled.on_host(net(picture))
  local has_run, err = pcall(tiled.within, dev, room, net, x)
  assert.is_false(has_run)
  assert.contains(err, "out_of_memory", name, "dev:set_limit")
  dev:collect()
  local figure = tonumber(err:match "(%d+) bytes %b() would do") - dev:memory().used
  local y = tiled.within(dev, figure, net, x)
  tiled.assert_alike(expected, y.data and y or tiled.on_host(y))
  return figure
end

describe("a job that does not fit even in tiles", function()
  it("names the result that is too large, and bytes that do", function()
    local figure = check_figure(function(x)
      return narrow(wide(x))
    end, picture, picture.bytes // 2, "conv2d, which gives float32[1, 4, 70, 90]")
    assert.is_true(figure < 2 * picture.bytes)
  end)

  it("names the operation that cannot be cut, and bytes that do #long", function()
    for name, whole in pairs {
      cumsum = function(x)
        return x:reshape(-1):cumsum():reshape(x.shape)
      end,
      sort = function(x)
        return (x:reshape(-1):sort():reshape(x.shape))
      end,
    } do
      check_figure(function(x)
        return narrow(whole(wide(x)))
      end, tiled.on_host(picture), 200 << 10, name)
    end
  end)

  it("names the operation that writes to a buffer from outside, and bytes that do", function()
    local out = dev:empty("float32", picture.shape)
    check_figure(function(x)
      return out:assign(narrow(wide(x)))
    end, picture, 64 << 10, "writes to a buffer")
  end)

  it("names bytes that do when there are next to none", function()
    check_figure(function(x)
      return narrow(wide(x))
    end, tiled.on_host(picture), 100, "conv2d")
  end)
end)

describe("tiles", function()
  it("shrink when another process takes memory, before the job or during it", function()
    child.run({ faults = {} }, function(own, faults)
      local device, support = own.device(), require "spec.support.tiled"
      local new_layer = support.layers(device)
      local first, last = new_layer { 8, 4 }, new_layer { 4, 8 }
      local net = own.compile(function(x)
        local y = first(x)
        return last(y - y:mean { axis = { 3, 4 }, keepdims = true })
      end)
      local x = support.on_host(device:normal({ 1, 4, 200, 300 }, { seed = 1 }))
      local expected, totals = net(x), {}
      device:trim()
      local base = faults.counts().committed
      faults.set { real_memory = base + (2 << 20) }
      local function progress(done, total)
        totals[#totals + 1] = total
        if done == 2 then -- a launch fails too, as when the driver finds no room for itself
          faults.set { real_memory = base + (1 << 20) }
          faults.fail("clEnqueueNDRangeKernel", -4, 0, 2)
        end
      end
      support.assert_alike(expected, net:stream({ progress = progress }, x))
      assert.is_true(totals[1] > 2 and totals[#totals] > totals[1])
      support.assert_alike(expected, net(x))
      local function by_number(z)
        local y = first(z)
        return last(y / y:max())
      end
      local in_tiles = own.compile(by_number)(x)
      assert.raises("out_of_memory", "the driver gives about", net, device:buffer("float32", { 1, 4, 200, 200 }))
      faults.set { real_memory = 0 }
      support.assert_alike(own.compile(by_number)(x), in_tiles)
    end)
  end)

  it("carry on, and leak nothing, whichever launch, transfer or buffer the driver refuses for a while #long", function()
    child.run({ faults = { patient = true } }, function(own, faults)
      local device, support = own.device(), require "spec.support.tiled"
      local x = support.on_host(device:random({ 2, 100, 150 }, { seed = 1 }))
      local net, refusals =
        own.compile(function(y)
          return y:flip(2) / y:sum { axis = { 2, 3 }, keepdims = true }
        end), 0
      local expected = net(x)
      device:set_limit "100KiB"
      net(x)
      for _, call in ipairs { "EnqueueNDRangeKernel", "EnqueueReadBuffer", "EnqueueWriteBuffer", "CreateBuffer" } do
        local after = 0
        repeat
          device:trim()
          faults.fail("cl" .. call, -4, after, 3)
          support.assert_alike(expected, net(x), call .. after)
          local hits = faults.counts().hits
          faults.fail()
          device:collect()
          assert.equal(0, device:memory().used)
          after, refusals = after + 1 + after // 4, refusals + hits
        until hits == 0
      end
      assert.is_true(refusals > 60)
    end)
  end)

  it("shrink when the limit is lowered during the job", function()
    local net, host, totals = cl.compile(function(x)
      return narrow(wide(x))
    end), tiled.on_host(picture), {}
    dev:collect()
    local limit = dev:memory().used + (64 << 10)
    local function progress(done, total)
      totals[done] = total
      assert.is_true(done == 1 or dev:memory().used <= limit)
      dev:set_limit(limit)
    end
    tiled.assert_alike(net(host), tiled.within(dev, 200 << 10, net.stream, net, { progress = progress }, host))
    assert.is_true(totals[#totals] > totals[1])
  end)

  it("give up with the driver's error if it refuses them however small they are", function()
    child.run({ faults = {} }, function(own, faults)
      local x = own.device():normal({ 1, 4, 70, 90 }, { seed = 1 })
      local net = own.compile(function(y)
        return y:flip(3):copy()
      end)
      net(x)
      faults.fail("clEnqueueNDRangeKernel", -4)
      assert.raises("out_of_memory", "the driver still answers", net, x)
      faults.fail()
      assert.equal(x:flip(3):read(), net(x):read())
    end)
  end)

  it("are taken when one array is more than a buffer can hold #long", function()
    child.run({ faults = { reported_memory = 16 << 20 } }, function(own)
      local device, support = own.device(), require "spec.support.tiled"
      local new_layer = support.layers(device)
      local first, last = new_layer { 16, 1 }, new_layer { 1, 16 }
      local x = device:normal({ 1, 1, 300, 300 }, { seed = 1 })
      assert.raises("out_of_memory", "one buffer holds at most", first, x)
      local y = own.compile(function(z)
        return last(first(z))
      end)(x)
      local middle = { {}, {}, { 3, -3 } }
      local part = last(first(x[{ {}, {}, { 101, 200 } }]))[middle]
      support.assert_alike(support.on_host(part), support.on_host(y[{ {}, {}, { 103, 198 } }]))
    end)
  end)

  it("are explained, with a pass for a total", function()
    local net = cl.compile(function(x)
      local y = wide(x)
      return conv.max_pool2d(y / y:max { keepdims = true }, 2)
    end)
    local printed, old = nil, print
    _G.print = function(text)
      printed = text
    end
    finally(function()
      _G.print = old
    end)
    local steps, _, peak = tiled.within(dev, 96 << 10, net.explain, net, tiled.on_host(picture))
    assert.contains(printed, "in tiles", "pass 1: [", "8, 70, 90] in ", "a total of 4 bytes", "to the host")
    assert.is_true(steps[#steps].pass > 1 and steps[#steps].tiles > 1 and peak <= 96 << 10)
  end)
end)
