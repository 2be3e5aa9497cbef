-- The kernels for layers with few input channels in a group, forced on views with channels last.
local candidates = require "lunacl.linalg.candidates"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local devices = require "spec.support.devices"
local dtypes = require "lunacl.support.dtypes"
local numbers = require "spec.support.numbers"
local operation = require "lunacl.plan.operation"
local problem_of = require "spec.support.problem_of"
local reference = require "spec.support.conv_reference"
local shapes = require "lunacl.support.shapes"
local sorted_keys = require "spec.support.sorted_keys"
local variants = require "spec.support.variants"

local dev = cl.device()

local POSES = {
  gpu = setmetatable({ compute_units = 1 }, { __index = devices.radeon }),
  avx2 = devices.cpu,
  avx512 = setmetatable({ vector_width = 16 }, { __index = devices.cpu }),
  vectorless = setmetatable({ vector_width = 1 }, { __index = devices.cpu }),
  nvidia = setmetatable({ nvidia_architecture = dev:info().nvidia_architecture }, { __index = devices.h100 }),
}

-- Channels last, as a slice of a wider array that is full of NaN. It also gives that array.
local function last(dtype, shape)
  local wide, order = { shape[1], table.unpack(shape, 3) }, { 1, #shape }
  wide[#shape] = shape[2] + 16
  for axis = 3, #shape do
    order[axis] = axis - 1
  end
  local whole = dev:empty(dtype, wide):fill(0 / 0)
  return whole:permute(table.unpack(order))[{ {}, { 9, 8 + shape[2] } }], whole
end

-- Runs `work` with one of a kernel's variants for that kind of device in the place of the planner's choice.
local function forcing(kernel, pose, turn, work)
  local list, launches, adapted = candidates.list, 0, nil
  local _ <close> = setmetatable({}, {
    __close = function()
      local _ <close> = adapted
      candidates.list = list
      operation.forget_plans()
    end,
  })
  function candidates.list(info, p)
    local own = {}
    for _, variant in ipairs(list(POSES[pose], p)) do
      own[#own + 1] = variant.files[#variant.files] == "conv/" .. kernel and variant or nil
    end
    local variant = own[turn % math.max(#own, 1) + 1]
    if not variant then
      return list(info, p)
    end
    local add = variant.add
    function variant.add(plan, build, q, ...)
      launches = launches + (plan.node and 1 or 0) -- a known-answer test has no node
      return add(plan, build, q, ...)
    end
    adapted = adapted or variants.adapted(dev, variant)
    variant.local_memory = info.local_memory
    local plain = table.remove(list(info, p))
    function plain.add()
      error(variant.tiling .. " is refused")
    end
    return { variant, plain }
  end
  operation.forget_plans()
  work()
  assert(launches > 0, "the variant did not run")
end

local function expect_right(kernel, pose, turn, case)
  local random, layer, dtype = numbers.generator(turn), reference.layer(case[1], case[2], case), case.dtype or "float32"
  local function draw(shape, is_last)
    local buffer = dev:array(random.floats(shapes.count(shape))):astype(dtype):reshape(shape)
    if case.has_infinity and shape == layer.x then
      buffer[{ 1, 2, { 3, 3 }, { 2, 2 } }]:fill(math.huge)
    end
    return is_last and last(dtype, shape):assign(buffer) or buffer, numbers.flat(buffer)
  end
  local x, x_values = draw(layer.x, not case.is_planar)
  local w, w_values = draw(layer.w)
  local bias, bias_values = draw { layer.y[2] }
  local other, other_values = draw(layer.y, true)
  local out, whole = last(dtype, layer.y)
  local options =
    { bias = bias, relu = case.relu, residual = case.residual and other or nil, precision = case.precision }
  options.stride, options.padding, options.dilation, options.groups =
    case.stride, case.padding, case.dilation, case.groups
  local apply = conv[("conv%dd"):format(#layer.w - 2)]
  forcing(kernel, pose, turn, function()
    if case.has_formula then
      out:assign(cl.compile(function()
        return (apply(x, w, options):abs() - other):permute(1, 3, 4, 2):contiguous()
      end)():permute(1, 4, 2, 3))
    else
      options.out = out
      apply(x, w, options)
    end
  end)

  local sums = reference.solve(layer, { x = x_values, w = w_values })
  local expected = reference.finish(sums, layer.y, bias_values, case.residual and other_values, case.relu)
  local actual = numbers.flat(out)
  for i, value in ipairs(expected) do
    expected[i] = case.has_formula and math.abs(value) - other_values[i] or value
    if math.abs(value) == math.huge then
      assert.equal(value, actual[i])
      actual[i], expected[i] = 0, 0
    end
  end
  local bound = case.precision and 1e-3 or math.max(1e-5, 2 ^ (1 - dtypes.of[dtype].digits))
  local relative = numbers.relative_error(actual, expected)
  assert(relative < bound, ("the relative error is %g"):format(relative))
  assert.equal(#whole - #out, whole:isnan():sum())
end

local CHANNELWISE = {
  ["a depthwise layer"] = { { 2, 20, 7, 30 }, { 20, 1, 3, 3 }, groups = 20, padding = 1, relu = true, residual = true },
  ["strides and dilations"] = {
    { 1, 18, 13, 21 },
    { 18, 1, 2, 5 },
    groups = 18,
    stride = { 3, 2 },
    dilation = { 2, 3 },
    padding = { 0, 4, 2, 1 },
    dtype = "float16",
  },
  ["a channel multiplier"] = { { 2, 12, 40 }, { 24, 1, 14 }, groups = 12, padding = 5, dtype = "bfloat16" },
  ["a volume"] = { { 1, 16, 3, 4, 5 }, { 16, 1, 2, 3, 3 }, groups = 16, padding = 1, stride = { 2, 1, 1 } },
  ["narrow groups"] = { { 1, 20, 5, 6 }, { 20, 4, 3, 3 }, groups = 5, padding = 1, has_infinity = true },
  ["groups that are wider than a vector"] = { { 1, 24, 4, 5 }, { 48, 12, 1, 2 }, groups = 2 },
  ["a long sum"] = { { 1, 16, 330 }, { 16, 1, 315 }, groups = 16 },
  ["a formula"] = { { 2, 24, 5, 3 }, { 24, 1, 3, 3 }, groups = 24, padding = 1, has_formula = true },
  ["a picture"] = { { 2, 3, 9, 11 }, { 16, 3, 3, 4 }, stride = 2, is_planar = true },
}

local STRIPS = {
  ["tall strips"] = {
    { 1, 32, 23, 17 },
    { 32, 1, 3, 3 },
    groups = 32,
    padding = 1,
    dtype = "float16",
    residual = true,
  },
  ["a stride"] = {
    { 1, 8, 21, 9 },
    { 8, 2, 5, 2 },
    groups = 4,
    stride = 2,
    dilation = { 3, 1 },
    padding = 4,
    has_infinity = true,
  },
  ["a formula"] = CHANNELWISE["a formula"],
}

local SHALLOW = {
  ["a first layer"] = {
    { 2, 3, 5, 7 },
    { 32, 3, 3, 3 },
    stride = 2,
    padding = 2,
    dtype = "float16",
    is_planar = true,
    has_infinity = true,
  },
  ["an interleaved picture"] = { { 1, 3, 5, 7 }, { 24, 3, 2, 2 }, dilation = 2, precision = "tf32", residual = true },
  ["a signal"] = { { 2, 1, 40 }, { 40, 1, 5 }, stride = 3, dtype = "bfloat16", relu = true },
  ["groups of 4"] = {
    { 1, 48, 4, 4 },
    { 48, 4, 3, 3 },
    groups = 12,
    padding = 1,
    dtype = "float16",
    has_infinity = true,
  },
  ["groups of 8"] = {
    { 2, 16, 5, 5 },
    { 16, 8, 2, 2 },
    groups = 2,
    stride = 2,
    precision = "tf32",
    has_formula = true,
  },
  ["groups of 24"] = { { 1, 72, 2, 4 }, { 72, 24, 1, 3 }, groups = 3, padding = 1, dtype = "bfloat16" },
}

describe("with channels last #kernels", function()
  for i, name in ipairs(sorted_keys(CHANNELWISE)) do
    -- Mesa's CPU device takes minutes to compile wide vectors.
    for j, pose in ipairs { "gpu", dev.platform == "rusticl" and "vectorless" or i % 2 == 0 and "avx2" or "avx512" } do
      if j == 1 or CHANNELWISE[name].groups then
        it(
          ("channelwise.cl is right for %s, as on %s%s"):format(name, pose, (i + j) % 3 == 0 and "" or " #long"),
          function()
            expect_right(j == 1 and "channelwise_gpu" or "channelwise_cpu", pose, i, CHANNELWISE[name])
          end
        )
      end
    end
  end

  for i, name in ipairs(sorted_keys(STRIPS)) do
    it(
      ("channelwise_strips.cl is right for %s%s"):format(name, i == #sorted_keys(STRIPS) and "" or " #long"),
      function()
        expect_right("channelwise_strips", "gpu", i, STRIPS[name])
      end
    )
  end

  for i, name in ipairs((variants.has_tensor_cores(dev) or variants.runs_model(dev)) and sorted_keys(SHALLOW) or {}) do
    it("shallow.cl is right for " .. name, function()
      expect_right("shallow", "nvidia", i, SHALLOW[name])
    end)
  end
end)

describe("the plan of a layer with few inputs in a group", function()
  local DEPTHWISE = { { 32, 96, 56, 56 }, { 96, 1, 3, 3 }, groups = 96, padding = 1 }
  local NARROW = { { 32, 256, 28, 28 }, { 256, 8, 3, 3 }, groups = 32, padding = 1 }
  local FIRST = { { 32, 3, 224, 224 }, { 32, 3, 3, 3 }, stride = 2, padding = 1 }

  local function best(info, layer, dtype)
    assert.is_true(candidates.wants_channels_last(info, problem_of.layer(layer, dtype)))
    local p = problem_of.layer(setmetatable({ channels_last = true }, { __index = layer }), dtype)
    local files = candidates.list(info, p)[1].files
    return files[#files]
  end

  it("asks for channels last, and then takes the kernel for its device", function()
    assert.equal("conv/channelwise_strips", best(devices.h100, DEPTHWISE, "float16"))
    assert.equal("conv/channelwise_cpu", best(devices.cpu, DEPTHWISE, "float32"))
    assert.equal("conv/channelwise_gpu", best(devices.radeon, NARROW, "float32"))
    assert.equal("conv/shallow", best(devices.a100, NARROW, "bfloat16"))
    assert.equal("conv/shallow", best(devices.h100, FIRST, "float16"))
  end)

  it("leaves a depthwise layer on a picture in planes", function()
    local p = problem_of.layer { { 1, 3, 999, 999 }, { 3, 1, 5, 5 }, groups = 3 }
    assert.is_false(require("lunacl.conv.channelwise").wants_channels_last(devices.h100, p))
  end)
end)
