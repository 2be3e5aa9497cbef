local cl = require "lunacl"
local node = require "spec.support.onnx_node"

describe("a random operator", function()
  local function two_calls(seed)
    local model <close> = node.load { "RandomUniform", shape = { 8 }, seed = seed }
    assert(model:check())
    return { model():totable(), model():totable() }
  end

  it("gives new numbers at each call, and with a seed the same ones after each load", function()
    local first = two_calls(1.5)
    assert.are_not.same(first[1], first[2])
    assert.same(first, two_calls(1.5))
    assert.are_not.same(first, two_calls(2.5))
    assert.are_not.same(two_calls(), two_calls())
  end)

  it("draws ones by their chances", function()
    local model <close> = node.load({ "Bernoulli", seed = 1.0 }, { "float32", fed = true })
    local draws = model(cl.device():array({ { 0 }, { 0.25 }, { 1 } }):expand { 3, 4000 }):totable()
    for i, chance in ipairs { 0, 0.25, 1 } do
      local _, ones = table.concat(draws[i], " "):gsub("1", "")
      assert.near(chance, ones / 4000, chance * (1 - chance) / 6)
    end
  end)

  it("draws classes by the logarithms of their chances #long", function()
    local logits, counts = { -math.huge, 100, 100 + math.log(3), -math.huge }, { 0, 0, 0, 0 }
    local multinomial = { "Multinomial", sample_size = 4000, seed = 1.0 }
    for _, class in ipairs(node.run(multinomial, { "float32", { 1, 4 }, logits, fed = true })) do
      counts[class + 1] = counts[class + 1] + 1
    end
    assert.same({ 0, 0 }, { counts[1], counts[4] })
    assert.close_to({ 0, 1000, 3000, 0 }, counts, 0.05)
  end)
end)
