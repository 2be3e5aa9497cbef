local cl = require "lunacl"
local conv = require "lunacl.conv"
local devices = require "spec.support.devices"
local launch = require "lunacl.linalg.launch"
local planned = require "spec.support.planned"
local steps = require "lunacl.compile.steps"

local dev = cl.device()

-- Each layer's input and taps.
local LAYERS = {}
for stage = 0, 3 do
  for _, taps in ipairs { 1, 3 } do
    local channels, side = 48 << stage, 48 >> stage
    table.insert(LAYERS, { { 4, channels, side, side }, { channels + 16 * taps, channels, taps, taps } })
  end
end

local function apply(layer)
  local x, w = dev:empty("float32", layer[1]), dev:empty("float32", layer[2])
  return function()
    return conv.conv2d(x, w, { padding = layer[2][3] // 2 }):reshape(-1)
  end
end

-- Notes each product's program in `programs`, and returns their estimated time.
local function weigh(info, work, programs)
  local time, add = 0, spy.on(launch, "add")
  planned(info, 0, work)
  launch.add:revert()
  for _, call in ipairs(add.calls) do
    local build = call.refs[2]
    programs[#programs + 1] = not programs[build.key] and build.key or nil
    programs[build.key], time = true, time + (build.variant.time or 0) -- a stage's is in its layer's
  end
  return time
end

describe("the layers of one job #driverless", function()
  for _, name in ipairs { "h100", "radeon", "cpu" } do
    it("need fewer programs than each by itself, for little more time, on " .. name, function()
      local works, apart, together, least = {}, {}, {}, 0
      for i, layer in ipairs(LAYERS) do
        works[i] = apply(layer)
        least = least + weigh(devices[name], works[i], apart)
      end
      local time = weigh(devices[name], function()
        local results = {}
        for i, work in ipairs(works) do
          results[i] = work()
        end
        return cl.concat(results)
      end, together)
      assert.is_true(#together < #apart)
      assert.is_true(time < 1.15 * least)
    end)
  end
end)

describe("one function on several sizes #driverless", function()
  local function count_programs(info)
    local programs = {}
    for _, size in ipairs { { 64, 64 }, { 28, 28 }, { 100, 72 }, { 200, 12 }, { 14, 130 } } do
      weigh(info, function()
        local x = dev:empty("float32", { 1, 8, table.unpack(size) })
        for i, side in ipairs { 3, 1, 5, 1, 3 } do
          local w = dev:empty("float32", { 8 << i, 4 << i, side, side })
          x = conv.conv2d(x, w, { padding = side // 2, stride = 1 + i % 2 })
        end
        return x
      end, programs)
    end
    return #programs
  end

  it("needs fewer programs than a function for each", function()
    local apart, tree = count_programs(devices.radeon), steps.tree "fused"
    local same = stub(steps, "tree", tree)
    finally(function()
      same:revert()
    end)
    assert.is_true(count_programs(devices.radeon) < apart)
  end)
end)
