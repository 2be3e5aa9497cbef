--- What functions of each element and of rows cost, as multiples of the time of `x * 2`.
local cl = require "lunacl"
local operators = require "lunacl.array.operators"
local shapes = require "lunacl.support.shapes"
local timing = require "bench.support.timing"

local device = cl.device()
local on_cpu = device.type == "cpu"

local NAMES = { "exp", "sigmoid", "tanh", "erf", "gelu", "softmax", "layer_norm" }

--- From a transformer's layer, which stays in the cache, to more than any cache holds.
local SHAPES = { { 197, 768 }, { 2048, 512 }, { on_cpu and 16384 or 131072, 1024 } }

--- The first element of a row's result, in doubles.
---@param name string
---@param row number[]
---@return number
local function answer(name, row)
  local powers, mean, squares = 0, 0, 0
  for _, value in ipairs(row) do
    powers, mean, squares = powers + math.exp(value), mean + value / #row, squares + value * value / #row
  end
  return name == "softmax" and math.exp(row[1]) / powers
    or name == "layer_norm" and (row[1] - mean) / math.sqrt(squares - mean * mean + 1e-5)
    or operators[name].answer(row[1])
end

local LAYOUT = "%-24s %9s" .. (" %10s"):rep(#NAMES)
print("functions on " .. device.name)
print(LAYOUT:format("", "x * 2, ms", table.unpack(NAMES)))

for _, dtype in ipairs { "float32", "float16" } do
  for _, shape in ipairs(SHAPES) do
    local x <close> = device:normal(shape, { seed = 1, deviation = 2, dtype = dtype })
    local works = {
      function()
        (x * 2):free()
      end,
    }
    for i, name in ipairs(NAMES) do
      local result <close> = x[name](x)
      local expected = answer(name, x[-1]:totable())
      local allowed = (dtype == "float16" and 1e-3 or 1e-6) * math.max(math.abs(expected), 1e-4)
      assert(math.abs(result[-1][1] - expected) <= allowed, "a wrong result: " .. name)
      works[i + 1] = function()
        x[name](x):free()
      end
    end
    local times, ratios = { timing.in_turns(device, 9, #x > 1 << 22 and 3 or 20, table.unpack(works)) }, {}
    for i = 1, #NAMES do
      ratios[i] = ("%.2f"):format(times[i + 1] / times[1])
    end
    print(LAYOUT:format(shapes.show(shape, dtype), ("%.4f"):format(times[1] * 1e3), table.unpack(ratios)))
  end
end
