--- Nearest and bilinear resizing in one launch, with no tables: planning stretch.cl.
local dtypes = require "lunacl.support.dtypes"
local gathering = require "lunacl.conv.gathering"
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local terms = require "lunacl.array.terms"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local walk = require "lunacl.array.walk"
local with = require("lunacl.plan.nodes").with

local stretching = {}

--- Place i of an axis of the result lies at (i * slope + start) / denominator in x, or at the nearer end of it.
---@class lunacl.Line
---@field axis integer
---@field slope integer
---@field start integer
---@field denominator integer

--- The kernel's numerators must have 31 bits.
local LARGEST = 1 << 30

--- ONNX's places are float32s, a few roundings from the line.
local ROUNDING = 2 ^ -22

--- Where each place lies, or nil if one has other neighbours than a line would give it.
---@param interpolator lunacl.Interpolator
---@param outputs integer
---@param is_linear boolean
---@return number[]?
local function places_of(interpolator, outputs, is_linear)
  local places = {}
  for i = 1, outputs do
    local first, weights = interpolator(i - 1)
    local before, after = weights[1] or 0, weights[2] or 0
    if math.abs(before + after - 1) > ROUNDING or (weights[3] or 0) ~= 0 or #weights > (is_linear and 3 or 1) then
      return nil
    end
    places[i] = first + after
  end
  return places
end

--- The start that gives all the places, if there is one. An edge repeats, so a place on it sets only one bound.
---@param places number[]
---@param size integer
---@param slope integer
---@param denominator integer
---@param is_linear boolean
---@return integer?
local function start_of(places, size, slope, denominator, is_linear)
  local low, high = -LARGEST, LARGEST
  for i, place in ipairs(places) do
    local exact, slack = place * denominator - (i - 1) * slope, is_linear and (place + 1) * denominator * ROUNDING or 0
    low = place > 0 and math.max(low, math.ceil(exact - slack)) or low
    high = place < size - 1 and math.min(high, math.floor(exact + (is_linear and slack or denominator - 1))) or high
  end
  return low <= high and math.max(low, math.min(high, is_linear and (slope - denominator) // 2 or 0)) or nil
end

--- The line of a resized axis: one that matches the ends of the two axes, or their outer pixels.
---@param axis integer
---@param interpolator lunacl.Interpolator
---@param size integer
---@param outputs integer
---@param is_linear boolean
---@return lunacl.Line?
function stretching.line(axis, interpolator, size, outputs, is_linear)
  local places = 4.0 * size * outputs < LARGEST and places_of(interpolator, outputs, is_linear)
  for fewer = 0, places and math.min(1, outputs - 1) or -1 do
    local slope, denominator = 2 * (size - fewer), 2 * (outputs - fewer)
    local start = start_of(places --[[@as number[] ]], size, slope, denominator, is_linear)
    if start then
      local common = shapes.gcd(shapes.gcd(slope, denominator), math.abs(start))
      return { axis = axis, slope = slope // common, start = start // common, denominator = denominator // common }
    end
  end
  return nil
end

--- Whether a line of nearest places takes each so many times.
---@param line lunacl.Line
---@param times integer
---@return boolean
function stretching.repeats(line, times)
  return line.slope * times == line.denominator and line.start >= 0 and line.start < line.slope
end

---@param out lunacl.Layout
---@param x lunacl.Layout
---@param lines lunacl.Line[]
---@return lunacl.Axes
---@return lunacl.Axes # a walk that reaches all of a plane of x
local function axes_of(out, x, lines)
  local steps, plane = {}, {}
  for i, line in ipairs(lines) do
    steps[i], plane[i] = { line.axis, line.slope }, { extent = x.shape[line.axis], 0, x.strides[line.axis], 0, 0 }
  end
  return gathering.planes(out, x, steps), plane
end

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param out lunacl.View
---@param x lunacl.View
---@param lines lunacl.Line[]
local function add_launch(plan, build, out, x, lines)
  local axes = axes_of(out, x, lines)
  ---@type table<string, any>
  local job = { step = axes[1][1] }
  for i, name in ipairs { "outer", "inner" } do
    local line = lines[i] or { axis = 0, slope = 0, start = 0, denominator = 1 }
    job[name] = walk.fields { { extent = line.denominator } }
    job[name].slope, job[name].reciprocal = line.slope, 1 / line.denominator
    job[name].size, job[name].step, job[name].start = x.shape[line.axis] or 1, x.strides[line.axis] or 0, line.start
  end
  local loads = build.variant.defines.IS_LINEAR and 4 or 1
  gathering.add(plan, build, { job = job, axes = axes, loads = loads }, out, x)
end

--- Of a row-major array, along one axis.
---@param values number[]
---@param shape integer[] which this changes
---@param line lunacl.Line
---@param outputs integer
---@param is_linear boolean
---@return number[]
local function stretched(values, shape, line, outputs, is_linear)
  local size, step, results = shape[line.axis], shapes.count(shape, line.axis + 1), {}
  shape[line.axis] = outputs
  for at = 0, shapes.count(shape) - 1 do
    local place = math.max(0, math.min((at // step % outputs * line.slope + line.start) / line.denominator, size - 1))
    local from = (at // step // outputs * size + math.floor(place)) * step + at % step + 1
    local share = is_linear and place % 1 or 0
    results[at + 1] = share > 0 and values[from] * (1 - share) + values[from + step] * share or values[from]
  end
  return results
end

---@param build lunacl.ArrayBuild
---@param formula lunacl.Formula
---@param dtype lunacl.Dtype of the result
---@return boolean?
local function is_right(build, formula, dtype)
  local trial <close> = new_trial(build)
  local lines =
    { { axis = 3, slope = 2, start = -1, denominator = 4 }, { axis = 4, slope = 3, start = 0, denominator = 2 } }
  local given, is_linear = gathering.sample(build.variant, 5, 13), build.variant.defines.IS_LINEAR
  local values, bound = sample.operands(trial, formula, function()
    return given
  end, sample.small)
  local out, holds = sample.result(trial, dtype, gathering.sample(build.variant, 10, 9))
  add_launch(trial.plan, build, out, bound.views[1], lines)
  local shape = { table.unpack(given.shape) }
  for _, line in ipairs(lines) do
    values = stretched(values --[[@as number[] ]], shape, line, out.shape[line.axis], is_linear)
  end
  return holds(values --[[@as number[] ]])
end

--- Adds the launch.
---@param plan lunacl.Plan
---@param out lunacl.View
---@param x lunacl.View
---@param lines lunacl.Line[] one or two
---@param real lunacl.Dtype the arithmetic: floats to mix neighbours, and else integers to move bits
function stretching.add(plan, out, x, lines, real)
  local is_linear, axes, plane = dtypes.of[real].family == "f", axes_of(out, x, lines)
  local variant =
    { files = { "conv/cells", "conv/stretch" }, name = is_linear and "bilinear" or "nearest", add = add_launch }
  variant.defines = { REAL = dtypes.of[real].compute, IS_LINEAR = is_linear }
  local formula =
    terms.formula { name = "resize", root = terms.convert(terms.operand(x.dtype), real), operands = { x } }
  local list, first = gathering.in_cells(plan.info, variant, formula, out, axes, plane), axes[1]
  if
    tuning.of(plan.info).arrays.in_runs
    and lines[2]
    and first[2] == 0
    and first[3] == 0
    and first[4] == lines[2].slope
  then
    local defines = with(variant.defines, { IN_RUNS = true, IN_ROWS = true })
    table.insert(list, 1, with(variant, { name = variant.name .. " in rows", defines = defines }))
  end
  variants.add(plan, {
    family = "resizing",
    name = ("resize of %s to %s"):format(x.dtype, out.dtype),
    stored = out.dtype,
    formula = formula,
    variants = list,
    is_right = function(build, own)
      return is_right(build, own, out.dtype)
    end,
  }, out, x, lines)
end

return stretching
