local cl = require "lunacl"
local launches = require "spec.support.launches"
local node = require "spec.support.onnx_node"
local numbers = require "spec.support.numbers"

local dev = cl.device()

describe("Attention", function()
  local layer = { "Attention", q_num_heads = 4, kv_num_heads = 2, is_causal = 1 }
  local inputs, buffers = {}, {}
  for i, shape in ipairs { { 2, 9, 32 }, { 2, 11, 16 }, { 2, 11, 12 }, { 9, 11 } } do
    inputs[i], buffers[i] = { "float32", fed = true }, dev:normal(shape, { seed = i })
  end
  buffers[4][2] = -math.huge

  it("gives without its scores what it gives with them, in fewer launches #long", function()
    local alone <close> = node.load(layer, table.unpack(inputs))
    layer[2] = 4
    local staged <close> = node.load(layer, table.unpack(inputs))
    local expected, actual = numbers.flat((staged(table.unpack(buffers)))), numbers.flat(alone(table.unpack(buffers)))
    assert.equal(2 * 9 * 24, #actual)
    for i, value in ipairs(expected) do
      assert.near(value, actual[i], 1e-5)
    end
    assert.is_true(launches(dev, alone, table.unpack(buffers)) <= 2)
  end)
end)
