--- Launching histogram.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local forms = require "lunacl.array.forms"
local from_origin = require "lunacl.array.from_origin"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local known = require "lunacl.runtime.known"
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local new_scope = require "lunacl.runtime.scope"
local pieces = require "lunacl.runtime.pieces"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local histogram = {}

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
---@param built lunacl.Built
---@param form lunacl.Form
---@param formula lunacl.Formula
---@return boolean
local function is_right(built, form, formula)
  local scope <close> = new_scope(built[1].device, false)
  local values, _, operands = sample.operands(scope, formula, function()
    return sample.layout({ 3, 211 }, 1, 2)
  end, sample.small)
  for _, bins in ipairs { 4, 2 * form.defines.LOCAL_BINS } do
    local counts, expected = scope:scratch("int64", bins), {}
    for bin = 1, bins do
      expected[bin] = 0
    end
    for _, value in ipairs(values or {}) do
      local bin = math.min(math.floor((value + 2) / 4 * bins) + 1, bins)
      if math.abs(value) <= 2 then
        expected[bin] = expected[bin] + 1
      end
    end
    form.launcher(built)(counts, -2, 2, table.unpack(operands))
    if not known.holds(counts, expected) then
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
---@param form table with its name and indexing
---@return lunacl.Form
local function form_of(info, dtype, zoom, local_bins, form)
  local tuned, real, factor = tuning.of(info).arrays, dtypes.widest_float(info), 2.0 ^ zoom
  local edge = dtype == "float32" and dtype or real
  form.files, form.group = { "histogram" }, work_size.group(info, tuned.group)
  form.defines = {
    REAL = dtypes.of[real].compute,
    EDGE = dtypes.of[edge].compute,
    ZOOM = ("0x1p%df"):format(zoom),
    LOCAL_BINS = local_bins,
  }
  function form.launcher(built)
    local arithmetic = effort.computing(info, OPERATIONS, real) + COUNTING_WORK
    return function(counts, low, high, x, ...)
      local axes, group, bins = axes_of(x), built.group, #counts
      local work = arithmetic + effort.moving(dtype, axes[1][2])
      work = work + (bins > local_bins and 2 * effort.moving "int64" or 0)
      local shared = ceil_div(#x, info.compute_units * tuned.groups_per_unit * group)
      local longest = math.min(MOST_OF_A_GROUP // group, effort.most_steps(info, group, work))
      local span = math.min(math.max(tuned.span, shared), longest)
      local launch = pieces.launcher(built[1], ceil_div(#x, span * group), group, work * #x)
      local least, most = within(low, edge), within(high, edge)
      local width = (high * factor - low * factor) / bins
      launch(walk.pack(form.indexing, { span, bins }, axes), counts, least, most, low * factor, width, x, ...)
    end
  end
  return form
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
---@param indexing lunacl.Indexing
---@param zoom integer? the exponent of histogram.cl's ZOOM
---@return lunacl.Order
function histogram.order(info, dtype, indexing, zoom)
  local local_bins = math.min(tuning.of(info).arrays.local_bins, forms.power_of_two(info.local_memory // 8))
  local term = graph.operand(dtype)
  if from_origin.is_needed(info, dtype) then
    local origin = graph.operand(nil, 2)
    origin.value = 0
    term = from_origin.node(term, origin)
  end
  local formula = graph.formula("histogram", term)
  return {
    family = "histogram",
    name = "histogram of " .. dtype,
    stored = "int64",
    formula = formula,
    forms = {
      form_of(info, dtype, zoom or 0, local_bins, { name = "in groups", indexing = indexing }),
      form_of(info, dtype, zoom or 0, 1, { name = "plain", indexing = indexing }),
    },
    is_right = is_right,
  }
end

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

local launchers, remember = memo.bounded()

---@param self lunacl.Buffer
---@param bins integer?
---@param options lunacl.HistogramOptions?
---@return lunacl.Buffer
function histogram.histogram(self, bins, options)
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
  local counts = device:buffer("int64", bins)
  if #self > 0 then
    local zoom = zoom_of(low, high, bins, real)
    local key = string.pack("b", zoom) .. core.key(self)
    local launch = launchers[key]
    if not launch then
      local order = histogram.order(info, self.dtype, walk.indexing { axes_of(self) }, zoom)
      launch = remember(key, forms.launcher(device, info, order))
    end
    launch(counts, low, high, self, table.unpack(origin))
  end
  return counts
end

return histogram
