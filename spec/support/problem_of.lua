-- Simplified problems on contiguous arrays, for the planner. No device is needed.
local contiguous = require("lunacl.support.layout").contiguous
local geometry = require "lunacl.conv.geometry"
local problem = require "lunacl.linalg.problem"
local problems = require "lunacl.conv.problems"
local simplify = require "lunacl.linalg.simplify"

local problem_of = {}

-- `layer` has the shapes of x and w, the options, `channels_last`, and `kind` for a gradient.
function problem_of.layer(layer, dtype, precision)
  local g, kind = geometry.forward(layer[1], layer[2], layer, #layer[2] - 2), layer.kind or "forward"
  local x, w, y = contiguous(layer[1]), contiguous(layer[2]), contiguous(g.shape)
  local arrays = ({
    forward = { x = x, w = w, y = y },
    input_gradient = { x = y, w = w, y = x },
    weight_gradient = { x = x, w = y, y = w },
  })[kind]
  local p = problems[kind](g, dtype or "float32", arrays)
  p.precision = precision
  for _, array in ipairs(layer.channels_last and { "x", "y", "r" } or {}) do
    problem.lay_out(p, array, true)
  end
  return simplify(p)
end

function problem_of.filter(taps, dtype, is_separable)
  local image, traits = contiguous { 3, 999, 999 }, { real = "float32", input = dtype, output = dtype }
  traits.border, traits.is_separable, traits.taps, traits.steps = "reflect", is_separable, {}, { 1, 1000, 1000000 }
  for a = 1, #taps do
    traits.taps[a] = taps[#taps + 1 - a]
  end
  local p = problems.filter(image, image, traits)
  return simplify(p)
end

return problem_of
