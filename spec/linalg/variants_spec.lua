-- Every variant of every kernel, forced on awkward shapes, into an output that was poisoned.
local candidates = require "lunacl.linalg.candidates"
local cl = require "lunacl"
local dtypes = require "lunacl.support.dtypes"
local geometry = require "lunacl.conv.geometry"
local numbers = require "spec.support.numbers"
local problems = require "lunacl.conv.problems"
local reference = require "spec.support.conv_reference"
local scattered = require("spec.support.against_numpy").scattered
local shapes = require "lunacl.support.shapes"
local simplify = require "lunacl.linalg.simplify"
local variants = require "spec.support.variants"

local dev = cl.device()
local SIMULATED = dev.platform == "Oclgrind"

-- A CPU takes seconds to build each of these, so there they get one problem of each kind.
local FOR_GPUS = { wgmma = true, tiles = true, dots = true, window = true, strips = true, thin = true }

local DEEP = SIMULATED and 40 or 1300

-- The shapes of x and w, and the options. `solves` is the array to work out, y by default. `only` names the one kernel
-- that a layer is there for.
local LAYERS = {
  { { 2, 6, 7, 5 }, { 10, 3, 3, 3 }, padding = 1, groups = 2, relu = true, residual = true },
  { { 3, 24, 4, 3 }, { 9, 24, 1, 1 }, residual = true },
  { { 2, 21, 3, 3 }, { 5, 21, 1, 1 }, dtype = "bfloat16" },
  { { 2, 72, 2, 4 }, { 5, 72, 1, 1 }, dtype = "bfloat16" },
  { { 2, 40, 3, 3 }, { 5, 40, 1, 1 }, channels_last = true },
  { { 1, 72, 19 }, { 3, 72, 1 }, channels_last = true, dtype = "float16" },
  { { 1, 136, 2, 6 }, { 7, 136, 1, 1 }, dtype = "float16", residual = true },
  { { 1, 2, 13, 11 }, { 5, 2, 2, 5 }, stride = { 3, 2 }, padding = { 0, 3, 2, 1 }, dilation = { 2, 1 }, views = true },
  { { 1, 1, 1, 1 }, { 1, 1, 1, 1 }, is_bare = true }, -- with a bias, its one output might be nearly 0
  { { 5, 1, 37 }, { 17, 1, 33 }, padding = 2 },
  { { 1, 3, 5, 9 }, { 3, 3, 2, 2 }, stride = 2, dtype = dev:info().float64 and "float64" },
  { { 1, DEEP, 2, 3 }, { 3, DEEP, 2, 2 }, padding = 1 },
  { { 2, 16, 4, 4 }, { 6, 16, 3, 3 }, padding = 1, precision = "tf32" },
  { { 1, 16, 5, 4 }, { 3, 16, 3, 3 }, padding = 1, dtype = "bfloat16", relu = true },
  { { 2, 3, 9, 8 }, { 3, 1, 3, 3 }, padding = 1, groups = 3, dtype = "float16", residual = true },
  { { 2, 3, 9, 15 }, { 3, 1, 5, 5 }, padding = 2, stride = 2, groups = 3 },
  { { 1, 4, 3, 4, 5 }, { 4, 2, 2, 3, 2 }, padding = { 1, 0, 1 }, stride = { 1, 1, 2 }, groups = 2, residual = true },
  { { 2, 3, 7, 8 }, { 5, 3, 3, 4 }, stride = { 2, 3 }, padding = { 1, 2 }, solves = "x", relu = true, residual = true },
  { { 1, 2, 9, 3, 11 }, { 2, 1, 2, 1, 3 }, stride = { 4, 1, 2 }, dilation = { 6, 1, 2 }, groups = 2, solves = "x" },
  { { 2, 9, 4, 2 }, { 40, 9, 1, 1 }, solves = "x", precision = "tf32" },
  { { 1, 2, 6, 5 }, { 4, 2, 3, 2 }, padding = 1, dilation = { 1, 2 }, solves = "x", views = true },
  { { 3, 4, 8, 8 }, { 6, 2, 3, 3 }, padding = 1, groups = 2, solves = "w" },
  { { 2, 2, SIMULATED and 75 or 1100 }, { 2, 1, 9 }, stride = 2, padding = 3, groups = 2, solves = "w", views = true },
  { { 2, 3, 2, 20 }, { 2, 3, 1, 1 }, solves = "w", dtype = "float16" },
  { { 1, 40, 3, 18 }, { 3, 40, 3, 2 }, padding = 1, channels_last = true, dtype = "float16", residual = true },
  {
    { 2, 16, 3, 3 },
    { 20, 16, 2, 2 },
    padding = 1,
    channels_last = true,
    turns_y = true,
    residual = true,
    relu = true,
  },
  { { 2, 8, 9, 9 }, { 2, 8, 1, 1 }, channels_last = true, dtype = "bfloat16", only = "thin" },
  { { 1, 3, 5, 5 }, { 18, 3, 3, 3 }, turns_y = true, dtype = "float16" },
  { { 1, 32, 5, 4 }, { 32, 32, 3, 3 }, padding = 1, residual = true, relu = true, only = "transforms" },
  {
    { 1, 64, 17 },
    { 64, 32, 5 },
    padding = 3,
    dilation = 2,
    groups = 2,
    views = true,
    solves = "x",
    only = "transforms",
  },
  {
    { 1, 32, 4, 3 },
    { 32, 32, 5, 5 },
    padding = 2,
    channels_last = true,
    turns_y = true,
    dtype = "float16",
    only = "transforms",
  },
  { { 2, 32, 5, 6 }, { 32, 32, 3, 3 }, padding = 2, dilation = 2, solves = "w", only = "transforms" },
  { { 2, 3, 9, 8 }, { 16, 3, 5, 4 }, stride = { 2, 3 }, padding = 1, solves = "x", residual = true, only = "shifts" },
  { { 2, 4, 19 }, { 32, 2, 8 }, stride = 8, groups = 2, solves = "x", only = "shifts" },
  not SIMULATED and { { 1, 8, 3, 43 }, { 259, 8, 2, 2 }, padding = { 0, 0, 1, 1 } } or nil,
}

local FILTERS = {
  { { 2, 1, 9, 35 }, { 1, 1, 3, 4 }, border = "reflect", views = true },
  { { 1, 1, 3, 2 }, { 1, 1, 7, 5 }, border = "mirror", separable = true },
  { { 1, 1, 17, 5 }, { 1, 1, 2, 3 }, border = "constant", outside = 2 },
  { { 1, 1, 3, 5 }, { 1, 1, 19, 35 }, border = "wrap" },
}

local function layer_of(case)
  local w = case[2]
  local padding = case.border and { w[3] // 2, w[4] // 2, (w[3] - 1) // 2, (w[4] - 1) // 2 }
  local layer = reference.layer(case[1], w, padding and { padding = padding } or case)
  layer.border, layer.outside = case.border, case.outside
  return layer
end

-- A copy, or the same memory in another order.
local function channels_last(buffer, is_hollow)
  local moved = #buffer.shape == 4 and buffer:permute(1, 3, 4, 2) or buffer:permute(1, 3, 2)
  moved = is_hollow and buffer:reshape(moved.shape) or moved:contiguous()
  return #buffer.shape == 4 and moved:permute(1, 4, 2, 3) or moved:permute(1, 3, 2)
end

-- The problem, its buffers in the launcher's order, and what it should give.
local function set_up(case, seed)
  local random, layer, dtype, solves =
    numbers.generator(seed), layer_of(case), case.dtype or "float32", case.solves or "y"
  local function draw(shape)
    local buffer = dev:array(random.floats(shapes.count(shape))):astype(dtype):reshape(shape)
    return case.views and scattered(random, buffer) or buffer, numbers.flat(buffer)
  end
  local arrays, given = {}, {}
  for _, name in ipairs { "x", "w", "y" } do
    arrays[name], given[name] = draw(layer[name])
  end
  given[solves] = nil
  arrays.x = case.channels_last and channels_last(arrays.x) or arrays.x
  local room = dev:empty(dtype, shapes.count(layer[solves]) + 64):fill(0 / 0)
  local out = case.views and arrays[solves]:fill(0 / 0) or room:view(1, #room - 64):reshape(layer[solves])
  out = case.turns_y and channels_last(out, true) or out

  local x, w = arrays.x, arrays.w
  local p, bias, extra, bias_values, residual_values
  if case.border then
    if case.separable then
      local across, down
      w, across = draw { layer.w[4] }
      extra, down = draw { layer.w[3] }
      for i = 0, #given.w - 1 do
        given.w[i + 1] = down[i // #across + 1] * across[i % #across + 1]
      end
    end
    local traits = { real = w.dtype, input = x.dtype, output = out.dtype, taps = {}, steps = {} }
    for a = 1, #layer.w - 2 do
      traits.taps[a], traits.steps[a] = layer.w[#layer.w + 1 - a], w.strides[#w.shape + 1 - a] or extra.strides[1]
    end
    traits.border, traits.outside, traits.is_separable = case.border, case.outside, case.separable
    p = problems.filter(x, out, traits)
  else
    x, w = solves == "x" and arrays.y or x, solves == "w" and arrays.y or w
    if solves ~= "w" and not case.is_bare then
      bias, bias_values = draw { layer[solves][2] }
    end
    if case.residual then
      extra, residual_values = draw(layer[solves])
      extra = case.turns_y and channels_last(extra) or extra
    end
    local make = problems[({ y = "forward", x = "input_gradient", w = "weight_gradient" })[solves]]
    p = make(geometry.forward(layer.x, layer.w, case, #layer.w - 2), dtype, { x = x, w = w, y = out, r = extra })
    p.bias_step, p.relu, p.precision = bias and bias.strides[1], case.relu, case.precision
  end
  return simplify(p),
    { x, w, out, bias, extra },
    function()
      assert(room:view(#room - 63, 64):isnan():all(), "it writes past its output")
      return reference.finish(reference.solve(layer, given), layer[solves], bias_values, residual_values, case.relu)
    end
end

local function expect_right(case, seed, variant)
  local p, buffers, expected = set_up(case, seed)
  variant = variant.remake(p)
  if variant then
    variants.launcher(dev, p, variant)(table.unpack(buffers, 1, 5))
    local relative = numbers.relative_error(numbers.flat(buffers[3]), expected())
    local bound = case.precision and 1e-3
      or p.real == "float64" and 1e-13
      or math.max(1e-5, 2 ^ -dtypes.of[p.output].digits)
    assert(
      relative < bound,
      ("%s%s, seed %d: the relative error is %g"):format(candidates.label(variant), variant.name, seed, relative)
    )
  end
end

-- The same layer with another batch and size. A multiple of 8 more keeps its alignments, and so its build.
local function resized(case, random)
  local x = { random.integer(2, 3), table.unpack(case[1], 2) }
  for a = math.max(3, #x - 1), #x do
    x[a] = x[a] + 8 * random.pick(a == #x and { 0, 1, 3, 8 } or { 0, 1, 2 })
  end
  return setmetatable({ x }, { __index = case })
end

-- Each tiling is built for some problem, each problem for some tiling, and each way of fetching for some of both.
-- A card with tensor cores takes each tiling in every format too. Their model is slow to build, so it takes fewer.
local function force(family, cases)
  local pairings, random = {}, numbers.generator(#family)
  for i, case in ipairs(cases) do
    for _, variant in ipairs((case.only or family) == family and variants.all(dev, (set_up(case, i))) or {}) do
      if variants.family(variant) == family and variants.can_run(dev, variant) then
        table.insert(pairings, random.integer(1, #pairings + 1), { case = i, variant = variant })
      end
    end
  end

  local done, count, is_sampled = {}, 0, FOR_GPUS[family] and dev.type == "cpu" and not SIMULATED
  for _, pairing in ipairs(pairings) do
    local case, variant, is_new = cases[pairing.case], pairing.variant, false
    local kind = case.solves or case.separable and "separable" or case.border and "filter" or "y"
    local is_modelled = variants.is_modelled(dev, variant)
    for _, trait in ipairs {
      (is_sampled or is_modelled) and kind or pairing.case,
      is_modelled and variant.tiling:match "x.*" or variant.tiling .. (variant.defines.FORMAT or ""),
      variant.parts > 1 and "parts " .. (case.solves or "y") or "whole",
      ("%s %s %s"):format(variant.defines.PIXELS, variant.defines.BLOCKS, variant.defines.STEP),
      ("%s %s"):format(variant.defines.WEIGHTS, variant.work.kind),
      ("%s %s %s"):format(variant.defines.INPUT_RUN, variant.defines.TURNED, variant.extension),
    } do
      is_new, done[trait] = is_new or not done[trait], true
    end
    if is_new and (count == 0 or variants.is_turn(dev, candidates.label(variant) .. pairing.case)) then
      count = count + 1
      expect_right(case, pairing.case, variant)
      if not SIMULATED and not is_modelled and not case.views and shapes.count(case[2]) < 1000 then
        expect_right(resized(case, random), 100 + count, variant)
      end
    end
  end
  assert(count > 0, "no variant takes any of the problems")
end

describe("the kernel #kernels", function()
  local both = table.move(FILTERS, 1, #FILTERS, #LAYERS + 1, { table.unpack(LAYERS) })
  for family in
    ("wgmma mma tiles dots window strips thin shifts transforms panel outer lines sweeps plain"):gmatch "%a+"
  do
    local has_model = family == "wgmma" or family == "thin"
    if
      (not has_model and family ~= "mma" or variants.has_tensor_cores(dev) or has_model and variants.runs_model(dev))
      and (family ~= "outer" or variants.runs_repacked(dev))
    then
      it(family .. " is right in every variant #" .. family, function()
        if family == "wgmma" and dev:info().nvidia_architecture ~= 9 and variants.has_tensor_cores(dev) then
          return pending "only Hopper has wgmma"
        end
        force(family, both)
      end)
    end
  end
end)
