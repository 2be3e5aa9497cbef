--- The known-answer test of a product's kernel: small problems of the kind that it was built for.
---
--- Most weights are zero, so that Lua works the answer out quickly however deep the product is.
local ceil_div = require("lunacl.support.shapes").ceil_div
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local epilogue = require "lunacl.linalg.epilogue"
local known = require "lunacl.runtime.known"
local new_trial = require "lunacl.plan.trial"
local problem = require "lunacl.linalg.problem"
local sample = require "lunacl.array.trials.sample"
local view = require "lunacl.plan.view"
local with = require("lunacl.plan.nodes").with

---@class lunacl.ProductTrial
---@field axes lunacl.FilterAxis[]? whose taps, strides and dilations the kernel was built for
---@field pad integer? before each axis, if it is not half of the taps
---@field keeps_sizes boolean? whether it was built for their outputs too, and x should have their size
---@field pointwise boolean? whether it takes only one tap
---@field depthwise boolean? whether it takes only one input and one output channel a group
---@field aligned boolean? whether the depth and the pixels must be multiples of 8
---@field is_turned boolean? whether x must have its channels innermost
---@field turns_results boolean? whether y and the residual must
---@field innermost_of_w "inputs"|"channels"|nil the loop that must be, in the place of the taps
---@field channels_last boolean? whether x, y and the residual must have the channels of all groups innermost
---@field counts {groups: integer?, inputs: integer?, channels: integer?}? that the kernel was built for
---@field strided boolean? whether to lay x and y backwards in memory
---@field depth integer? products of an output that it takes to reach all of the kernel's code
---@field channels integer? of output, likewise
---@field is_small boolean? whether each output is so much work that there must be few
---@field is_faint boolean? whether it must show that it keeps subnormal halves
---@field is_coarse boolean? whether it keeps only 11 bits of a float

--- Outputs along 1, 2 or 3 axes. Kernels store whole vectors in the first problem, and single elements
--- in the second.
local LAYER_SIZES = { { { 72 }, { 57 } }, { { 12, 6 }, { 19, 3 } }, { { 12, 3, 2 }, { 7, 3, 3 } } }
local FILTER_SIZES = { { 68, 6, 2 }, { 19, 35, 3 } }

local TAPS_OF_A_CHANNEL, TAPS_OF_AN_AXIS = 8, 4

--- A tap further than this from the middle of a layer's filter would only meet the padding.
local NEAR = 3

--- A deep problem has so many elements of x at most. They repeat a short list, which is quicker to make.
local MOST_INPUTS, DISTINCT_INPUTS = 1 << 20, 1021

---@param model lunacl.Problem
---@param needs lunacl.ProductTrial
---@param is_second boolean
---@return lunacl.Problem
local function problem_like(model, needs, is_second)
  local p, is_layer, which = problem.copy(model), not model.border, is_second and 2 or 1
  local sizes, area, plane = is_layer and LAYER_SIZES[#p.axes][which] or FILTER_SIZES[which], 1, 1
  for a, axis in ipairs(p.axes) do
    local like = needs.axes and needs.axes[a]
      or { taps = needs.pointwise and 1 or 3, stride = p.phased and a < 3 and 2 or 1, dilation = 1 }
    axis.taps, axis.stride, axis.dilation = like.taps, like.stride, like.dilation
    axis.outputs = needs.is_small and math.min(sizes[a], a == 1 and 11 or 2) or sizes[a]
    axis.outputs = a == 1 and needs.aligned and needs.pointwise and ceil_div(axis.outputs, 8) * 8 or axis.outputs
    axis.size = p.phased and ceil_div(axis.outputs, axis.stride) or (axis.outputs - 1) * axis.stride + 1
    if needs.keeps_sizes then
      axis.outputs, axis.size = like.outputs, like.size
    end
    axis.pad = needs.pad or axis.taps // 2 * axis.dilation
    area, plane = area * problem.axis(p, a).taps, plane * axis.size
  end
  local inputs = math.min(ceil_div(needs.depth or 1, area) + 1, ceil_div(MOST_INPUTS, plane))
  inputs = needs.aligned and ceil_div(inputs, 16) * 16 or inputs | 1
  local is_single = not is_layer or needs.depthwise or area > 1 << 12
  local few = needs.aligned and needs.channels_last and 8 or 7
  p.batches, p.images = problem.loop(1), problem.loop(is_second and 1 or 2)
  p.groups = problem.loop(is_layer and is_second and area <= 1 << 12 and 2 or 1)
  p.inputs = problem.loop(is_single and 1 or inputs)
  p.channels = problem.loop(is_single and 1 or (needs.is_small or not is_second) and needs.channels or few)
  for name, count in pairs(needs.counts or {}) do
    p[name] = problem.loop(count)
  end
  p.has_residual = is_layer and is_second and not p.is_numbered
  p.relu = p.has_residual and dtypes.of[p.real].family == "f"
  p.border, p.outside = not is_layer and (is_second and "reflect" or "constant") or nil, is_layer and 0 or 2
  p.w_start, p.bias_step, p.is_trial = 0, is_layer and 1 or nil, true
  return p
end

--- A tap that is not zero: its input channel and its place along each axis, all from 0.
---@alias lunacl.TrialTap {input: integer, weight: number, [integer]: integer}

--- A buffer of zeroes, but for a few elements.
---@param trial lunacl.Trial
---@param dtype lunacl.Dtype
---@param sparse table<integer, number> by their offsets
---@param count integer
---@return lunacl.View
local function upload(trial, dtype, sparse, count)
  local parts, places, done, size = {}, {}, 0, dtypes.of[dtype].size
  for place in pairs(sparse) do
    places[#places + 1] = place
  end
  table.sort(places)
  for i, place in ipairs(places) do
    local element = core.convert(string.pack("d", sparse[place]), "float64", dtype)
    parts[i], done = ("\0"):rep((place - done) * size) .. element, place + 1
  end
  local own, buffer = trial:given(dtype, count)
  buffer:write(table.concat(parts), { first = 1 })
  return own
end

---@param trial lunacl.Trial
---@param p lunacl.Problem
---@param innermost "inputs"|"channels"|nil
---@param dice fun(count: integer): integer
---@param draw fun(): number
---@return lunacl.TrialTap[][] taps of each output channel
---@return lunacl.View w
---@return lunacl.View? column of a separable filter
local function draw_weights(trial, p, innermost, dice, draw)
  local sparse, taps, count = {}, {}, problem.lay_out(p, "w")
  local moved = innermost == "channels" and p.groups.count * p.channels.count or p.inputs.count
  for _, loop in ipairs(innermost and { p.inputs, table.unpack(p.axes) } or {}) do
    loop.w = loop == p[innermost] and 1 or loop.w * moved
  end
  if innermost == "channels" then
    p.channels.w, p.groups.w = 1, p.channels.count
  end
  if p.separable then
    local down, width, height = {}, p.axes[1].taps, p.axes[2].taps
    p.axes[2].w = 1
    for _ = 1, TAPS_OF_AN_AXIS do
      sparse[dice(width)], down[dice(height)] = draw(), draw()
    end
    for row, factor in pairs(down) do
      for column, weight in pairs(sparse) do
        taps[#taps + 1] = { column, row, input = 0, weight = factor * weight }
      end
    end
    return { taps }, upload(trial, p.weight, sparse, width), upload(trial, p.weight, down, height)
  end
  for filter = 1, p.groups.count * p.channels.count do
    taps[filter] = {}
    for _ = 1, TAPS_OF_A_CHANNEL do
      local tap = { input = dice(p.inputs.count) }
      local place = (filter - 1) * p.channels.w + tap.input * p.inputs.w
      for a, axis in ipairs(p.axes) do
        local reach = p.border and axis.taps or math.min(axis.taps, 2 * NEAR + 1)
        tap[a] = axis.taps // 2 - reach // 2 + dice(reach)
        place = place + tap[a] * axis.w
      end
      if not sparse[place] then
        tap.weight = draw()
        sparse[place], taps[filter][#taps[filter] + 1] = tap.weight, tap
      end
    end
  end
  return taps, upload(trial, p.weight, sparse, count)
end

--- Where a tap lies in a plane of x for each output of a plane, or false in a constant border.
---@param p lunacl.Problem
---@param tap lunacl.TrialTap
---@return (integer|false)[]
local function sources(p, tap)
  local places = { 0 }
  for a = #p.axes, 1, -1 do
    local axis, longer = p.axes[a], {}
    local shift = tap[a] * axis.dilation - axis.pad
    for output = 0, axis.outputs - 1 do
      local place = not p.phased and output * axis.stride + shift
        or (output - shift) % axis.stride == 0 and (output - shift) // axis.stride
        or -1
      local from = place >= 0 and place < axis.size and place
        or p.border == "reflect" and problem.fold(place, axis.size, p.border)
      for i, outer in ipairs(places) do
        longer[(i - 1) * axis.outputs + output + 1] = from and outer and outer + from * axis.x
      end
    end
    places = longer
  end
  return places
end

--- Adds the products to y.
---@param p lunacl.Problem
---@param x number[] which repeats
---@param taps lunacl.TrialTap[][]
---@param y number[]
local function convolve(p, x, taps, y)
  local sources_of, outside, period, step = {}, p.outside, #x, p.axes[1].y
  for filter, own in ipairs(taps) do
    for _, tap in ipairs(own) do
      local key, weight = table.concat(tap, " "), tap.weight
      local places = sources_of[key] or sources(p, tap)
      sources_of[key] = places
      for image = 0, p.images.count - 1 do
        local from = image * p.images.x + (filter - 1) // p.channels.count * p.groups.x + tap.input * p.inputs.x
        local to = image * p.images.y + (filter - 1) * p.channels.y + 1
        for _, place in ipairs(places) do
          y[to], to = y[to] + weight * (place and x[(from + place) % period + 1] or outside), to + step
        end
      end
    end
  end
end

--- Makes x, y and the residual lie backwards in memory.
---@param p lunacl.Problem
local function turn_round(p)
  for _, loop in ipairs { p.groups, p.images, p.inputs, p.channels, table.unpack(p.axes) } do
    loop.x, loop.y, loop.r = -loop.x, -loop.y, p.is_numbered and loop.r or -loop.r
  end
end

--- Makes up an epilogue's operands, with the steps that it was built for, and gives its values for the sums.
---@param trial lunacl.Trial
---@param model lunacl.Epilogue
---@param sums number[]
---@param row integer results, which divides their count
---@return number[] values
---@return lunacl.Epilogue
local function with_epilogue(trial, model, sums, row)
  local values, bound = sample.operands(trial, model.formula, function(slot)
    local step = model.defines.SPLATS >> slot & 1 == 1 and 0 or 2 - (model.defines.UNITS >> slot & 1)
    local shape, is_alike = { #sums // row, row }, (model.defines.ALIKE or 0) >> slot & 1 == 1
    local strides = is_alike and { 0, step } or model.defines.STAGED == slot and { row, 1 }
    return strides and { shape = shape, strides = strides, offset = 0 } or sample.layout(shape, 1, step)
  end, sample.small, sums)
  ---@cast values number[]
  return values, with(model, { bound = bound, axes = epilogue.axes(bound.views, #sums) })
end

---@alias lunacl.TrialAdder fun(plan: lunacl.Plan, p: lunacl.Problem, is_second: boolean, arrays: lunacl.ProductArrays)

---@param build lunacl.Build
---@param model lunacl.Problem
---@param needs lunacl.ProductTrial
---@param is_second boolean
---@param add lunacl.TrialAdder
---@param own lunacl.Epilogue?
---@return boolean?
local function is_right(build, model, needs, is_second, add, own)
  local trial <close> = new_trial(build)
  local p, dice = problem_like(model, needs, is_second), known.dice()
  local turns_results = needs.channels_last or needs.turns_results
  local inputs, outputs = problem.lay_out(p, "x", needs.channels_last), problem.lay_out(p, "y", turns_results)
  problem.lay_out(p, "r", turns_results)
  if needs.is_turned then
    for _, axis in ipairs(p.axes) do
      axis.x = axis.x * p.inputs.count
    end
    p.inputs.x = 1
  end
  -- Floats have as many bits as the kernel must keep. Integers make results that need no rounding.
  local is_whole = dtypes.of[p.input].family ~= "f" or dtypes.of[p.output].family ~= "f"
  local unit = 1 << (dtypes.of[p.input].is_half and 7 or needs.is_coarse and 10 or 20)
  local function draw()
    return is_whole and dice(4) or (dice(2 * unit) - unit) / unit
  end
  local values, gain = {}, needs.is_faint and not is_second and 2 ^ 15 or 1
  for i = 1, DISTINCT_INPUTS do
    values[i] = gain > 1 and draw() / gain or draw()
  end
  local function repeating(dtype, count)
    local size = dtypes.of[dtype].size
    local bytes = core.convert(("d"):rep(#values):pack(table.unpack(values)), "float64", dtype)
    bytes = bytes:rep(ceil_div(count, #values)):sub(1, count * size)
    local given, buffer = trial:given(dtype, count)
    buffer:write(needs.strided and core.swap_bytes(bytes:reverse(), size) or bytes)
    return view.moved(given, needs.strided and count - 1 or 0)
  end

  local taps, w, column = draw_weights(trial, p, needs.innermost_of_w, dice, function()
    return draw() * gain
  end)
  local bias, expected = {}, {}
  for i = 1, #taps do
    bias[i] = p.bias_step and draw() or 0
  end
  for i = 0, outputs - 1 do
    expected[i + 1] = bias[i // p.channels.y % #taps + 1] + (p.has_residual and values[i % #values + 1] or 0)
  end
  convolve(p, values, taps, expected)
  for i = 1, p.relu and outputs or 0 do
    expected[i] = math.max(expected[i], 0)
  end
  if own then
    expected, own = with_epilogue(trial, own, expected, turns_results and #taps or p.axes[1].outputs)
  end

  local dtype = own and own.formula.dtype or p.output
  local y, buffer = trial:given(dtype, outputs)
  buffer:write(core.convert("c", "uint8", dtype):rep(outputs))
  if needs.strided then
    turn_round(p)
  end
  local arrays = { x = repeating(p.input, inputs), w = w, y = view.moved(y, needs.strided and outputs - 1 or 0) }
  arrays.bias, arrays.epilogue = trial:given(p.weight, bias), own
  arrays.extra = p.has_residual and repeating(p.weight, outputs) or column
  add(trial.plan, p, is_second, arrays)
  local actual = trial:read(y)
  for i = 1, needs.strided and outputs // 2 or 0 do
    actual[i], actual[outputs + 1 - i] = actual[outputs + 1 - i], actual[i]
  end
  return sample.judge(actual, expected, dtype, own and 4 * known.tolerance(p.output))
end

--- Whether a kernel that was built for problems like `model` gives the known answers.
---@param build lunacl.Build
---@param model lunacl.Problem
---@param needs lunacl.ProductTrial
---@param add lunacl.TrialAdder
---@param own lunacl.Epilogue?
---@return boolean?
return function(build, model, needs, add, own)
  return is_right(build, model, needs, false, add, own) and is_right(build, model, needs, true, add, own)
end
