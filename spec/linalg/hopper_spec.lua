-- hopper.cl against the plain kernel. Any device but a Hopper runs it on a model of the instructions.
local candidates = require "lunacl.linalg.candidates"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local devices = require "spec.support.devices"
local dtypes = require "lunacl.support.dtypes"
local forget_plans = require("lunacl.plan.operation").forget_plans
local geometry = require "lunacl.conv.geometry"
local numbers = require "spec.support.numbers"
local planned = require "spec.support.planned"
local run_model = require "spec.support.hopper_model"
local sampling = require "spec.support.sampling"
local with = require("lunacl.plan.nodes").with

local dev = cl.device()
local IS_HOPPER = dev:info().nvidia_architecture == 9

-- With few compute units, a work-group takes several tiles even of a small problem.
local SMALL_CARD = with(devices.h100, { compute_units = 2 })

local function channels_last(x)
  local order = { 1, #x.shape }
  for axis = 3, #x.shape do
    order[axis] = axis - 1
  end
  return x:permute(table.unpack(order))
end

-- Takes the only variant that a function picks, in a plan for the small card.
local function forcing(pick)
  local list = candidates.list
  function candidates.list(_, p)
    local all = list(SMALL_CARD, p)
    return { pick(all) or all[#all], all[#all] }
  end
  forget_plans()
  return setmetatable({}, {
    __close = function()
      candidates.list = list
      forget_plans()
    end,
  })
end

local function by_hopper(seed, tiling, work, operands)
  local _ <close> = forcing(function(all)
    local own = {}
    for _, variant in ipairs(all) do
      own[#own + 1] = variant.tiling:find("hopper " .. (tiling or ""), 1, true) and variant or nil
    end
    return own[seed % math.max(#own, 1) + 1]
  end)
  local plan, given = planned(SMALL_CARD, 0, work, table.unpack(operands))
  local name = plan.builds[1].variant.name
  assert.matches("hopper", name)
  local result = IS_HOPPER and cl.compile(work)(table.unpack(operands)) or run_model(plan, given)
  assert.same({}, require("lunacl.runtime.builder").refusals(dev))
  return result, name
end

local function expect_right(seed, case, work, shapes)
  local operands, floats = {}, {}
  for i, shape in ipairs(shapes) do
    operands[i] = dev:random(shape, { seed = 8 * seed + i, low = -1, high = 1 }):astype(case.dtype or "float32")
    floats[i] = operands[i]:astype "float32"
  end
  local actual, name = by_hopper(seed, case.tiling, work, operands)
  local _ <close> = forcing(function() end)
  local relative = numbers.relative_error(numbers.flat(actual), numbers.flat(work(table.unpack(floats))))
  local bound = case.precision and 1e-3 or math.max(1e-5, 2 ^ -dtypes.of[case.dtype or "float32"].digits)
  assert(relative < bound, ("%s, seed %d: the relative error is %g"):format(name, seed, relative))
end

local function last_of(shape)
  local own = { shape[1], table.unpack(shape, 3) }
  own[#own + 1] = shape[2]
  return own
end

-- x is a slice of the channels of a wider array.
local function expect_right_layer(seed, case)
  local x_shape, w_shape, options = case[1], case[2], { relu = case.relu, precision = case.precision }
  options.stride, options.padding, options.dilation, options.groups =
    case.stride, case.padding, case.dilation, case.groups
  local shape = geometry.forward(x_shape, w_shape, options, #w_shape - 2).shape
  local function work(x, w, bias, other)
    local own = with(options, { bias = bias, residual = case.residual and channels_last(other) or nil })
    local y = conv[("conv%dd"):format(#w_shape - 2)](
      channels_last(x)[{ {}, { 9, -1 } }],
      case.has_dense_weights and channels_last(w) or w,
      own
    )
    y = y:permute(table.unpack(last_of(numbers.range(#shape))))
    return (case.formula and case.formula(y, bias, other) or y):contiguous()
  end
  local wider = last_of { x_shape[1], x_shape[2] + 8, table.unpack(x_shape, 3) }
  expect_right(
    seed,
    case,
    work,
    { wider, case.has_dense_weights and last_of(w_shape) or w_shape, shape[2], last_of(shape) }
  )
end

local LAYERS = {
  ["a patch for all taps, and weights that stay"] = {
    { 2, 64, 19, 23 },
    { 40, 64, 3, 3 },
    padding = 1,
    dtype = "float16",
    tiling = "64x256/128",
    residual = true,
    relu = true,
  },
  ["a patch for each tap, and more steps than slots"] = {
    { 3, 136, 9, 11 },
    { 264, 136, 3, 2 },
    stride = 2,
    padding = 1,
    dtype = "bfloat16",
    tiling = "256x128",
    has_dense_weights = true,
  },
  ["split floats in groups, with a dilation"] = {
    { 2, 48, 7, 20 },
    { 32, 24, 2, 3 },
    groups = 2,
    dilation = { 1, 3 },
    padding = { 0, 4 },
    tiling = "16x64",
    residual = true,
  },
  ["long steps"] = { { 1, 328, 5, 6 }, { 24, 328, 3, 1 }, padding = 1, dtype = "float16", tiling = "32x64/512" },
  ["a sum that is carried"] = { { 1, 1000, 9 }, { 8, 1000, 5 }, tiling = "16x64/128" },
  ["three axes in TF32, with short steps"] = {
    { 2, 8, 4, 5, 9 },
    { 20, 8, 3, 3, 3 },
    padding = 1,
    stride = { 2, 1, 1 },
    precision = "tf32",
    tiling = "32x256/32",
  },
  ["a formula of halves that gives floats"] = {
    { 3, 32, 9, 9 },
    { 168, 32, 1, 1 },
    dtype = "float16",
    tiling = "160x128/64",
    formula = function(y, bias, other)
      return y:astype "float32" * bias + other
    end,
  },
  ["a formula of halves"] = {
    { 1, 16, 12, 17 },
    { 72, 16, 3, 3 },
    padding = 1,
    dtype = "float16",
    tiling = "64x128",
    formula = function(y, bias, other)
      return y * bias - other
    end,
  },
}

local function random_layer(random)
  local axes, groups = random.pick { 1, 2, 2, 2, 3 }, random.pick { 1, 1, 1, 3 }
  local case = with(random.pick { { dtype = "float16" }, { dtype = "bfloat16" }, { precision = "tf32" }, {} }, {
    { axes == 3 and groups > 1 and 1 or random.integer(1, 3), 0 },
    { groups * 8 * random.pick { 1, 3, 9, 17 }, 8 * random.pick { 1, 2, 5, 12 } },
    stride = {},
    padding = {},
    dilation = {},
    groups = groups,
  })
  case[1][2] = groups * case[2][2]
  case.residual, case.relu, case.has_dense_weights =
    table.unpack(random.pick { { true }, { true, true, true }, { nil, nil, true }, {} }, 1, 3)
  for a = 1, axes do
    case.stride[a], case.dilation[a], case.padding[a] =
      random.pick { 1, 1, 1, 2, 3 }, random.pick { 1, 1, 2 }, random.integer(0, 2)
    case[2][a + 2] = random.integer(1, axes == 1 and 7 or 3)
    case[1][a + 2] = case[2][a + 2] * case.dilation[a] + random.integer(0, ({ 300, 14, 4 })[axes])
  end
  return case
end

describe("the kernel for Hopper #posix #long #driverless", function()
  for name, case in pairs(LAYERS) do
    it("is right with " .. name, function()
      expect_right_layer(#name, case)
    end)
  end

  it("multiplies stacks of matrices whose columns are neighbours", function()
    expect_right(1, { dtype = "float16", tiling = "128x64/256" }, function(a, b)
      return a:matmul(b)
    end, { { 2, 1, 70, 72 }, { 3, 72, 136 } })
  end)

  it("keeps infinities and NaN to their windows, through a ReLU too", function()
    local x, w =
      dev:random({ 1, 9, 12, 8 }, { seed = 1 }), dev:random({ 8, 8, 3, 3 }, { seed = 2, low = 0.5, high = 1 })
    for row, value in ipairs { math.huge, 0 / 0, -math.huge } do
      x[{ 1, 3 * row, { 3 * row, 3 * row }, row }]:fill(value)
    end
    for _, precision in ipairs { "float32", "tf32" } do
      local function work(a, b)
        return conv.conv2d(channels_last(a), b, { relu = true, precision = precision }):permute(1, 3, 4, 2):contiguous()
      end
      local actual = by_hopper(1, "16x64", work, { x, w })
      local _ <close> = forcing(function() end)
      local expected = work(x, w)
      assert.is_true(expected:isnan():any() and expected:eq(math.huge):any())
      assert.same(expected:isnan():totable(), actual:isnan():totable())
      assert.same(expected:eq(math.huge):totable(), actual:eq(math.huge):totable())
      assert.same(expected:eq(0):totable(), actual:eq(0):totable())
    end
  end)

  it("is right on random layers", function()
    for seed = 1, (IS_HOPPER or sampling.IS_EXHAUSTIVE) and 40 or 3 do
      expect_right_layer(seed, random_layer(numbers.generator(seed)))
    end
  end)
end)
