-- A layer with its channels last, forced through a CPU's kernel that repacks the weights, beside its definition.
local cl = require "lunacl"
local geometry = require "lunacl.conv.geometry"
local numbers = require "spec.support.numbers"
local problems = require "lunacl.conv.problems"
local reference = require "spec.support.conv_reference"
local shapes = require "lunacl.support.shapes"
local simplify = require "lunacl.linalg.simplify"
local variants = require "spec.support.variants"

local dev = cl.device()

local function channels_last(buffer)
  local order, back = { 1 }, { 1, #buffer.shape }
  for axis = 3, #buffer.shape do
    order[axis - 1], back[axis] = axis, axis - 1
  end
  order[#order + 1] = 2
  return buffer:permute(table.unpack(order)):contiguous():permute(table.unpack(back))
end

-- `case` has the shapes of x and w, and the options. Its functions `x` and `w` may change the random numbers: they get
-- one, and its indices from 1. Gives the result, the expected one and their shape, or nothing if no variant matches.
return function(case, tiling)
  local random, layer, dtype = numbers.generator(7), reference.layer(case[1], case[2], case), case.dtype or "float32"
  local function draw(shape, change)
    local values, indices = random.floats(shapes.count(shape)), {}
    for i = 1, change and #values or 0 do
      local rest = i - 1
      for axis = #shape, 1, -1 do
        indices[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
      end
      values[i] = change(values[i], table.unpack(indices)) or values[i]
    end
    local buffer = dev:array(values, dtype)
    return buffer:reshape(shape), buffer:totable()
  end
  local from, to, given, arrays = case.is_transposed and "y" or "x", case.is_transposed and "x" or "y", {}, {}
  arrays.x, given[from] = draw(layer[from], case.x)
  arrays.w, given.w = draw(layer.w, case.w)
  arrays.x, arrays.y = channels_last(arrays.x), channels_last(dev:empty(dtype, layer[to])):fill(12345)
  local bias, bias_values, residual_values
  if case.finished then
    bias, bias_values = draw { layer[to][2] }
    arrays.r, residual_values = draw(layer[to])
    arrays.r = channels_last(arrays.r)
  end
  local make = case.is_transposed and problems.input_gradient or problems.forward
  local p = make(geometry.forward(layer.x, layer.w, case, #layer.w - 2), dtype, arrays)
  p.bias_step, p.relu = bias and 1, case.finished
  p = simplify(p)
  for _, variant in ipairs(variants.all(dev, p)) do
    if variant.tiling:find(tiling) then
      variants.launcher(dev, p, variant)(arrays.x, arrays.w, arrays.y, bias, arrays.r)
      local expected = reference.finish(reference.solve(layer, given), layer[to], bias_values, residual_values, p.relu)
      return numbers.flat(arrays.y), expected, layer[to]
    end
  end
end
