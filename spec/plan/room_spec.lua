-- Every operation works in its operands and results, a quarter more, and 2 MiB.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local devices = require "spec.support.devices"
local leave_room = require "spec.support.leave_room"
local numbers = require "spec.support.numbers"
local planned = require "spec.support.planned"
local view = require "lunacl.plan.view"

local dev = cl.device()

local function method(name, ...)
  local arguments = table.pack(...)
  return function(x)
    return (x[name](x, table.unpack(arguments, 1, arguments.n)))
  end
end

local function call(work, ...)
  local arguments = table.pack(...)
  return function(x)
    return work(x, table.unpack(arguments, 1, arguments.n))
  end
end

local function matmul(x, y)
  return x:matmul(y)
end

-- A function, and the dtype and shape of each operand. Those that say so are run too.
local CASES = {
  ["a resize across"] = { call(conv.resize, { 4, 4096 }), "float32", { 4096, 4 }, runs = true },
  ["a resize with alpha"] = { call(conv.resize, { 700, 900 }, { alpha = true }), "uint8", { 4, 1024, 1024 } },
  topk = { method("topk", 100), "float32", { 1 << 20 }, runs = true },
  argsort = { method "argsort", "float32", { 1 << 20 }, runs = true },
  ["sort down columns"] = { method("sort", 1), "uint8", { 1 << 20, 3 } },
  ["sort of long integers"] = { method "sort", "int64", { 1 << 21 } },
  ["a mixed matmul"] = { matmul, "int8", { 2048, 2048 }, "float32", { 2048 }, runs = true },
  ["a deep matmul"] = { matmul, "float16", { 256, 1 << 14 }, "float16", { 1 << 14, 256 } },
  ["a matmul of views"] = {
    function(x, y)
      return x:flip():matmul(y:permute())
    end,
    "float16",
    { 1024, 2048 },
    "float32",
    { 64, 2048 },
  },
  ["a layer"] = { conv.conv2d, "float32", { 4, 64, 130, 130 }, "float32", { 8, 64, 3, 3 } },
  ["a blur"] = { call(conv.filter, conv.gaussian(9)), "uint8", { 3, 2048, 2048 } },
  ["a blur with alpha"] = {
    call(conv.filter, conv.gaussian(2), { alpha = true }),
    "uint8",
    { 4, 512, 1024 },
    runs = "only",
  },
  ["a filter of long integers"] = { call(conv.filter, { { 1, 2, 1 } }), "int64", { 1024, 1024 }, runs = "only" },
  ["a large filter"] = { conv.filter, "float32", { 2048, 2048 }, "float32", { 63, 63 } },
  cumsum = { method("cumsum", 1), "uint8", { 2048, 2048 } },
  softmax = { method("softmax", 1), "float16", { 1 << 21, 2 } },
  layer_norm = { method "layer_norm", "float16", { 2, 1 << 21 } },
  variance = { method("var", 1), "uint8", { 4, 1 << 20 }, runs = true },
  pad = { method("pad", 9, { border = "mirror" }), "uint8", { 2048, 2048 } },
  pooling = { call(conv.avg_pool2d, 64, { stride = 1 }), "uint8", { 1, 1, 2048, 2048 } },
  scatter = {
    function(x, indices)
      return x:scatter(indices, 1, { reduce = "add" })
    end,
    "float32",
    { 1000 },
    "int16",
    { 1 << 22 },
  },
}

local function room_for(result, operands)
  return result + (result + operands[1].bytes + (operands[2] and operands[2].bytes or 0)) // 4 + (2 << 20)
end

describe("a quarter more and 2 MiB is room enough for", function()
  for name, case in pairs(CASES) do
    if case.runs ~= "only" then
      it(name .. ", on any device", function()
        local operands = { dev:empty(case[2], case[3]), case[4] and dev:empty(case[4], case[5]) }
        for _, info in ipairs { devices.h100, devices.radeon, devices.cpu } do
          local level, own = 0, setmetatable({ max_parameter_size = 1024 }, { __index = info })
          repeat
            level = level + 1
            assert(level < 6, "no plan fits")
            local plan = planned(own, level, case[1], table.unpack(operands))
          until plan.memory.peak <= room_for(view.bytes(plan.graph.results[1]), operands)
        end
      end)
    end

    if case.runs then
      it(name .. ", which gives the same, compiled or not", function()
        local operands = {}
        for i = 1, #case // 2 do
          operands[i] = dev:random(case[2 * i + 1], { seed = i, low = 0, high = 100, dtype = case[2 * i] })
        end
        local expected = case[1](table.unpack(operands))
        finally(function()
          dev:set_limit()
        end)
        for _, work in ipairs { case[1], cl.compile(case[1]) } do
          leave_room(dev, room_for(expected.bytes, operands))
          local actual <close> = work(table.unpack(operands))
          if actual:read() ~= expected:read() then
            assert.close_to(numbers.flat(expected), actual, actual.dtype == "float32" and 1e-6 or 0)
          end
        end
      end)
    end
  end
end)
