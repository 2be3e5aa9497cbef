local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local plain = require "lunacl.linalg.plain"
local problem_of = require "spec.support.problem_of"
local variants = require "spec.support.variants"

local dev = cl.device()

describe("the plain kernel #kernels", function()
  it("gives the same bits with its sums in several launches", function()
    local random = numbers.generator(1)
    local function draw(count)
      local values = {}
      for i = 1, count do
        values[i] = random.integer(1, 1000) / 7
      end
      return dev:array(values, "float32")
    end
    local p = problem_of.layer { { 2, 3, 9, 9 }, { 5, 3, 3, 3 }, stride = 2, kind = "input_gradient" }
    p.bias_step, p.has_residual = 1, true
    local dy, w, bias, residual, results = draw(160), draw(135), draw(3), draw(486), {}
    for i, parts in ipairs { 1, 3 } do
      local variant, dx = plain.variant(dev:info(), p), dev:buffer("float32", 486)
      variant.parts = parts
      variants.launcher(dev, p, variant)(dy, w, dx, bias, residual)
      results[i] = dx:totable()
    end
    assert.same(results[1], results[2])
    local corner = bias[1] + residual[1]
    for channel = 0, 4 do
      corner = corner + dy[16 * channel + 1] * w[27 * channel + 1]
    end
    assert.near(corner, results[2][1], 1e-5 * corner)
  end)
end)
