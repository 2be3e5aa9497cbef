--- Launching histogram.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local forms = require "lunacl.array.forms"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local known = require "lunacl.runtime.known"
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local new_scope = require "lunacl.runtime.scope"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local histogram = {}

local MOST_BINS = 1 << 30

--- A work-group counts in 32 bits.
local MOST_OF_A_GROUP = 1 << 24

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
  local values, arrays = sample.operands(scope, formula, function()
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
    form.launcher(built)(counts, arrays[1], -2, 2)
    if not known.holds(counts, expected) then
      return false
    end
  end
  return true
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
---@param indexing lunacl.Indexing
---@return lunacl.Order
function histogram.order(info, dtype, indexing)
  local tuned, real = tuning.of(info).arrays, dtypes.of[dtypes.widest_float(info)].compute
  local form =
    { name = "in groups", files = { "histogram" }, indexing = indexing, group = work_size.group(info, tuned.group) }
  local local_bins = math.min(tuned.local_bins, forms.power_of_two(info.local_memory // 8))
  form.defines = { REAL = real, EDGE = dtype == "float32" and "float" or real, LOCAL_BINS = local_bins }
  function form.launcher(built)
    return function(counts, x, low, high)
      local shared = ceil_div(#x, info.compute_units * tuned.groups_per_unit * built.group)
      local span = math.min(math.max(tuned.span, shared), MOST_OF_A_GROUP // built.group)
      local job, items =
        walk.pack(indexing, { span, #counts }, axes_of(x)), ceil_div(#x, span * built.group) * built.group
      built[1](items, job, counts, low, high, (high - low) / #counts, x)
    end
  end
  local formula = graph.formula("histogram", graph.operand(dtype))
  return {
    family = "histogram",
    name = "histogram of " .. dtype,
    stored = "int64",
    formula = formula,
    forms = { form },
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
    return check.number(given, name) + 0.0
  elseif #x == 0 then
    return name == "low" and 0.0 or 1.0
  end
  local value = (name == "low" and x.min or x.max)(x)
  value = value == true and 1 or value or 0
  if value - value ~= 0 then
    invalid("%s holds NaN or an infinity, so histogram needs low and high", shapes.show(x.shape, x.dtype))
  end
  return x.dtype == "uint64" and value < 0 and value + 2.0 ^ 64 or value + 0.0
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
  elseif high == low then
    low, high = low - 0.5, high + 0.5
  end
  local counts = device:buffer("int64", bins)
  if #self > 0 then
    local key = core.key(self)
    local launch = launchers[key]
      or remember(key, forms.launcher(device, info, histogram.order(info, self.dtype, walk.indexing { axes_of(self) })))
    launch(counts, self, low, high)
  end
  return counts
end

return histogram
