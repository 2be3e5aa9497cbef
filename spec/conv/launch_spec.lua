-- Every variant of every kernel, forced on awkward shapes, into an output that was poisoned.
local cl = require "lunacl"
local launch = require "lunacl.conv.launch"
local numbers = require "spec.support.numbers"
local plan = require "lunacl.conv.plan"
local problem = require "lunacl.conv.problem"
local reference = require "spec.support.conv_reference"
local scattered = require("spec.support.against_numpy").scattered
local uncached = require "spec.support.uncached"

local dev = cl.device()
local SIMULATED = dev.platform == "Oclgrind"

-- Those for a GPU and those for a CPU, whichever the device is.
local function every_variant(p)
  local all = {}
  for _, type in ipairs { "gpu", "cpu" } do
    local info = dev:info()
    info.type, info.local_memory, info.max_group_size = type, math.min(info.local_memory, 49152), 256
    for _, variant in ipairs(plan.candidates(info, p)) do
      all[variant.name] = variant
    end
  end
  return all
end

-- The output of a launch on views that lie in memory in any way.
local function on_views(p, variant, random, x, weights)
  local function view_of(buffer, channels, height, width)
    return scattered(
      random,
      p.border and buffer:reshape(p.images, height, width) or buffer:reshape(p.images, channels, height, width)
    )
  end
  local y = dev:empty(p.real, p.images * p.groups * p.out_channels * p.out_height * p.out_width):fill(0 / 0)
  x, y = view_of(x, -1, p.height, p.width), view_of(y, -1, p.out_height, p.out_width)
  p = problem.of_views(p, x, weights.w, y) or p
  local choice, refusal = launch.build(dev, p, variant)
  launch.with(choice or error(refusal.name .. ": " .. refusal.reason), p)(x, weights, y)
  return numbers.flat(y)
end

-- The same on contiguous buffers.
local function on_buffers(p, variant, _, x, weights)
  local count = p.images * p.groups * p.out_channels * p.out_height * p.out_width
  local y = dev:empty(p.real, count + 64):fill(0 / 0)
  local choice, refusal = launch.build(dev, p, variant)
  launch.with(choice or error(refusal.name .. ": " .. refusal.reason), p)(x, weights, y)
  local actual = y:totable()
  for _ = 1, 64 do
    local beyond = table.remove(actual)
    assert(beyond ~= beyond, variant.name .. " writes past its output")
  end
  return actual
end

local function expect_right(p, variant, random, run)
  local planes, filters = p.images * p.groups, p.groups * p.out_channels
  local x = random.floats(planes * p.in_channels * p.height * p.width)
  local w, bias = random.floats(filters * p.in_channels * p.filter_height * p.filter_width), random.floats(filters)
  local weights = { w = dev:array(w, p.real), bias = dev:array(bias, p.real) }
  if p.separable then
    local across, down = random.floats(p.filter_width), random.floats(p.filter_height)
    for i = 0, #w - 1 do
      w[i + 1] = down[i // #across + 1] * across[i % #across + 1]
    end
    weights.w, weights.column_taps = dev:array(across), dev:array(down)
  end
  local expected = reference.convolve(p, x, w, bias)
  local actual = run(p, variant, random, dev:array(x, p.real), weights)
  local relative = numbers.relative_error(actual, expected)
  assert(
    relative < (p.real == "float64" and 1e-13 or 1e-5),
    ("%s: the relative error is %g"):format(variant.name, relative)
  )
end

local function layer(x, w, options, real)
  return (problem.of_layer(x, w, real or "float32", options, 2))
end

local function filter(shape, taps, fields)
  local p = problem.of_filter(shape, taps, fields.flip)
  p.border, p.separable, p.outside = fields.border, fields.separable, fields.outside
  return p
end

-- The same problem with a random batch and size, which the same build must serve.
local function resized(p, random)
  local other = setmetatable({ images = random.integer(1, 3) }, { __index = p })
  local down, across = random.pick { 0, 1, 2, 7, 29 }, random.pick { 0, 1, 3, 27, 59 }
  other.height, other.out_height = p.height + down * p.stride_y, p.out_height + down
  other.width, other.out_width = p.width + across * p.stride_x, p.out_width + across
  return other
end

-- Each tiling is built for one of the problems in turn, and each problem for some tiling.
local function force(file, problems)
  local _ <close> = uncached()
  local pairings, random = {}, numbers.generator(#file)
  for i, p in ipairs(problems) do
    for name, variant in pairs(every_variant(p)) do
      local tiling = name:match "^%S+ ?%S*" .. (name:match " tensor" or "")
      pairings[#pairings + 1] = variant.file == file and { problem = i, tiling = tiling, variant = variant } or nil
    end
  end
  table.sort(pairings, function(a, b)
    return a.tiling .. a.problem < b.tiling .. b.problem
  end)
  for last = #pairings, 2, -1 do
    local other = random.integer(1, last)
    pairings[last], pairings[other] = pairings[other], pairings[last]
  end

  local done, turn = {}, 0
  for _, pairing in ipairs(pairings) do
    if not done[pairing.tiling] or not done[pairing.problem] then
      local p = problems[pairing.problem]
      local run = turn % 3 == 2 and on_views or on_buffers
      turn = turn + 1
      expect_right(p, pairing.variant, random, run)
      for _ = 1, (SIMULATED or p.out_channels + p.in_channels > 100) and 0 or 2 do
        expect_right(resized(p, random), pairing.variant, random, run)
      end
      done[pairing.tiling], done[pairing.problem] = true, true
    end
  end
  for i = 1, #problems do
    assert(done[i], "no variant takes problem " .. i)
  end
end

local LAYERS = {
  layer({ 2, 6, 7, 5 }, { 10, 3, 3, 3 }, { padding = 1, groups = 2, relu = true }),
  layer({ 3, 20, 4, 3 }, { 9, 20, 1, 1 }, {}),
  layer({ 1, 2, 13, 11 }, { 5, 2, 2, 5 }, { stride = { 3, 2 }, padding = { 0, 3, 2, 1 }, dilation = { 2, 1 } }),
  layer({ 1, 1, 1, 1 }, { 1, 1, 1, 1 }, {}),
  layer({ 1, 1, 2, 37 }, { 2, 1, 1, 33 }, { padding = { 0, 2 } }),
  layer({ 1, 3, 5, 9 }, { 3, 3, 2, 2 }, { stride = 2 }, dev:info().float64 and "float64"),
  layer({ 1, SIMULATED and 80 or 1300, 2, 3 }, { 3, SIMULATED and 80 or 1300, 2, 2 }, { padding = 1 }),
  not SIMULATED and layer({ 1, 4, 3, 43 }, { 129, 4, 2, 2 }, { padding = "same" }) or nil,
}

local FILTERS = {
  filter({ 2, 9, 35 }, { 3, 4 }, { border = "reflect", flip = true }),
  filter({ 3, 2 }, { 7, 5 }, { border = "mirror", separable = true }),
  filter({ 17, 5 }, { 2, 3 }, { border = "constant", outside = 2 }),
  filter({ 3, 5 }, { 19, 35 }, { border = "wrap" }),
}

describe("the convolution kernel #kernels", function()
  local both = table.move(FILTERS, 1, #FILTERS, #LAYERS + 1, { table.unpack(LAYERS) })
  for _, file in ipairs { "conv_gemm", "conv_panel", "conv_window", "conv_lines", "conv_plain" } do
    it(file .. " is right in every variant", function()
      force(file, (file == "conv_gemm" or file == "conv_panel") and LAYERS or both)
    end)
  end
end)
