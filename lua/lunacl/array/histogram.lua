--- buffer:histogram, and planning histogram.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local check = require "lunacl.support.check"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local from_origin = require "lunacl.array.from_origin"
local invalid = require("lunacl.support.errors").invalid
local known = require "lunacl.runtime.known"
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local terms = require "lunacl.array.terms"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local MOST_BINS = 1 << 30

--- A work-group counts in 32 bits.
local MOST_OF_A_GROUP = 1 << 24

--- For each element: finding its bin, and waiting for others that count in the same one.
local OPERATIONS, COUNTING_WORK = 16, 256

local GREATEST = { float32 = 0x1.fffffep127, float64 = 0x1.fffffffffffffp1023 }

---@param x lunacl.Layout
---@return lunacl.Axes
local function axes_of(x)
  return walk.joined(walk.sorted(walk.axes(x.shape, { layout.contiguous { 1 }, x }), 2))
end

--- A few bins, which are counted in local memory, and more than fit there.
---@param build lunacl.ArrayBuild|{variant: {zoom: number}}
---@param formula lunacl.Formula
---@return boolean
local function is_right(build, formula)
  local trial <close> = new_trial(build)
  local values, bound = sample.operands(trial, formula, function()
    return sample.layout({ 3, 211 }, 1, 2)
  end, sample.small)
  for _, bins in ipairs { 4, 2 * build.variant.defines.LOCAL_BINS } do
    local counts, expected = trial:given("int64", bins), {}
    for bin = 1, bins do
      expected[bin] = 0
    end
    for _, value in ipairs(values or {}) do
      local bin = math.min(math.floor((value + 2) / 4 * bins) + 1, bins)
      if math.abs(value) <= 2 then
        expected[bin] = expected[bin] + 1
      end
    end
    local zoom = build.variant.zoom
    build.variant.add(trial.plan, build, counts, { -2, 2, -2 * zoom, 4 * zoom / bins }, bound)
    if not known.match(trial:read(counts), expected, "int64") then
      return false
    end
  end
  return true
end

--- The nearest number that a float holds. No infinity lies in a range, however wide that is.
---@param value number
---@param dtype lunacl.Dtype
---@return number
local function within(value, dtype)
  return math.max(-GREATEST[dtype], math.min(value, GREATEST[dtype]))
end

---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
---@param zoom integer the exponent of histogram.cl's ZOOM
---@param local_bins integer
---@param variant table with its name and indexing
---@return lunacl.ArrayVariant
local function variant_of(info, dtype, zoom, local_bins, variant)
  local tuned, real = tuning.of(info).arrays, dtypes.widest_float(info)
  local edge = dtype == "float32" and dtype or real
  variant.zoom = 2.0 ^ zoom
  variant.files, variant.group = { "histogram" }, work_size.group(info, tuned.group)
  variant.defines = {
    REAL = dtypes.of[real].compute,
    EDGE = dtypes.of[edge].compute,
    ZOOM = ("0x1p%df"):format(zoom),
    LOCAL_BINS = local_bins,
  }
  function variant.add(plan, build, counts, range, bound)
    local axes, group, bins = axes_of(bound.views[1]), build.group, counts.shape[1]
    local count, work = walk.count(axes), effort.computing(info, OPERATIONS, real) + COUNTING_WORK
    work = work + effort.moving(dtype, axes[1][2]) + (bins > local_bins and 2 * effort.moving "int64" or 0)
    local shared = ceil_div(count, info.compute_units * tuned.groups_per_unit * group)
    local longest = math.min(MOST_OF_A_GROUP // group, effort.most_steps(info, group, work))
    local span = math.min(math.max(tuned.span, shared), longest)
    local launch = { groups = ceil_div(count, span * group), work = work * count }
    launch.job = { span = span, bins = bins, walk = walk.fields(axes) }
    plan:launch(build, launch, counts, range[1], range[2], range[3], range[4], table.unpack(bound.arguments))
  end
  return variant
end

--- Its operands are x, the origin that x is counted from, and the four numbers of histogram.cl's range.
local HISTOGRAM = {}

function HISTOGRAM.plan(plan, node)
  local info, counts, x = plan.info, node.outputs[1], node.operands[1] --[[@as lunacl.View]]
  local local_bins = math.min(tuning.of(info).arrays.local_bins, variants.power_of_two(info.local_memory // 8))
  local root, indexing = terms.operand(x.dtype), walk.indexing { axes_of(x) }
  root = from_origin.is_needed(info, x.dtype) and from_origin.term(root, { position = 2, value = 0 }) or root
  local formula = terms.formula { name = "histogram", root = root, operands = node.operands }
  plan:host("fill", nil, counts, 0)
  if view.count(x) > 0 then
    variants.add(plan, {
      family = "histogram",
      name = "histogram of " .. x.dtype,
      stored = "int64",
      formula = formula,
      variants = {
        variant_of(info, x.dtype, node.zoom, local_bins, { name = "in groups", indexing = indexing }),
        variant_of(info, x.dtype, node.zoom, 1, { name = "plain", indexing = indexing }),
      },
      is_right = is_right,
    }, counts, { table.unpack(node.operands, 3) }, formula)
  end
end

local count_in = operation.define(function(call, x, how)
  local operands = table.move(call.numbers, 1, 5, 2, { call:view(x) })
  local counts = call:new("int64", { how.bins })
  return call:add(HISTOGRAM, { name = "histogram", operands = operands, outputs = { counts }, zoom = how.zoom })
end, { takes_numbers = true })

--- An end of the range: the one given, or else that of the elements.
---@param x lunacl.Buffer
---@param given any
---@param name "low"|"high"
---@return number
local function end_of(x, given, name)
  if given ~= nil then
    return check.number(given, name)
  elseif #x == 0 then
    return name == "low" and 0.0 or 1.0
  end
  local value = (name == "low" and x.min or x.max)(x)
  value = value == true and 1 or value or 0
  if value - value ~= 0 then
    invalid("%s holds NaN or an infinity, so histogram needs low and high", shapes.show(x.shape, x.dtype))
  end
  return x.dtype == "uint64" and value < 0 and value + 2.0 ^ 64 or value
end

--- The exponent of a factor that keeps the range, a bin's width and its inverse well within a float.
---@param low number
---@param high number
---@param bins integer
---@param real lunacl.Dtype
---@return integer
local function zoom_of(low, high, bins, real)
  local limit = GREATEST[real] / 8
  return math.max(-low, high) > limit and -4 or (high - low) / bins < 2 ^ 32 / limit and high > low and 96 or 0
end

--- The element of an integer dtype that is nearest below a number, or else its least.
---@param low number
---@param dtype lunacl.Dtype
---@return integer
local function origin_of(low, dtype)
  local lowest, highest = dtypes.range(dtypes.of[dtype])
  return math.floor(math.max(lowest, math.min(low, highest < 0 and math.maxinteger or highest)))
end

---@param self lunacl.Buffer
---@param bins integer?
---@param options lunacl.HistogramOptions?
---@return lunacl.Buffer
return function(self, bins, options)
  check.self(self, "Buffer")
  local device = check.buffer(self, "self").device
  local info = devices.info_of(device)
  bins, options =
    bins == nil and 10 or check.integer(bins, "bins", 1, MOST_BINS), check.options(options, { "low", "high" })
  dtypes.check_supported(info, self.dtype)
  local low, high = end_of(self, options.low, "low"), end_of(self, options.high, "high")
  if high < low then
    invalid("high is %s, which is below low, %s", high, low)
  end
  local real, origin = dtypes.widest_float(info), {}
  if from_origin.is_needed(info, self.dtype) then
    origin[1] = origin_of(low, self.dtype)
    -- Across zero, a difference of integers could wrap.
    low, high = low - origin[1], ((high < 0) == (origin[1] < 0) and high or high + 0.0) - origin[1]
  end
  low, high = low + 0.0, high + 0.0
  if high == low then
    low, high = low - 0.5, high + 0.5
  end
  if math.max(-low, high) > GREATEST[real] then
    invalid("low and high are %s and %s, but %s has no float64, and float32 cannot hold both", low, high, info.name)
  end
  local zoom, edge = zoom_of(low, high, bins, real), self.dtype == "float32" and self.dtype or real
  local start, width = low * 2.0 ^ zoom, (high * 2.0 ^ zoom - low * 2.0 ^ zoom) / bins
  local how = { bins = bins, zoom = zoom }
  return (count_in(self, how, origin[1] or 0, within(low, edge), within(high, edge), start, width))
end
