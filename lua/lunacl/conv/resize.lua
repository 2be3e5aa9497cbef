--- conv.resize: launching resample.cl along the rows, and then down the columns.
local alpha = require "lunacl.conv.alpha"
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local forms = require "lunacl.array.forms"
local gathering = require "lunacl.conv.gathering"
local graph = require "lunacl.array.graph"
local info_of = require("lunacl.runtime.devices").info_of
local interpolation = require "lunacl.conv.interpolation"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local new_scope = require "lunacl.runtime.scope"
local operands = require "lunacl.conv.operands"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local resize = {}

local OPTIONS = { "method", "antialias", "alpha", "dtype" }

--- Lua works out the weights of each place of an axis.
local LONGEST_SIDE = 1 << 24

--- A result with more neighbours is summed in parts, so that no work-item outlasts a display's watchdog.
local LONGEST_SUM = 1 << 13

--- From uint8 to uint8, weights have Pillow's fixed point, and so results have its bits.
local FRACTION = 22

--- The dtypes of one pass.
---@class lunacl.Resampling
---@field input lunacl.Dtype
---@field real lunacl.Dtype
---@field output lunacl.Dtype
---@field fraction integer bits of a weight after the point, where `real` is an integer

--- The walk over the results, and one along the axis of x.
---@param x lunacl.Layout
---@param axis integer
---@param outputs integer
---@return lunacl.Axes
---@return lunacl.Axes
local function axes_of(x, axis, outputs)
  local shape = { table.unpack(x.shape) }
  shape[axis] = outputs
  return gathering.lines(layout.contiguous(shape), axis, x), { { extent = x.shape[axis], 0, x.strides[axis], 1 } }
end

--- Whole weights down the columns of a view, from one neighbour to four.
---@param built lunacl.Built
---@param form lunacl.Form
---@param formula lunacl.Formula
---@param kind lunacl.Resampling
---@return boolean
local function is_right(built, form, formula, kind)
  local scope <close> = new_scope(built[1].device, false)
  local values, arrays = sample.operands(scope, formula, function()
    return sample.layout({ 2, 9, 41 }, 1, 2)
  end, function(family, dice)
    return dice(family == "b" and 2 or 9)
  end)
  ---@cast values number[]
  local function interpolator(place)
    return place, { table.unpack({ 1, 3, 0, 2 }, 1, place % 4 + 1) }
  end
  local expected = {}
  for at = 0, 2 * 6 * 41 - 1 do
    local first, weights = interpolator(at // 41 % 6)
    for i, weight in ipairs(weights) do
      expected[at + 1] = (expected[at + 1] or 0) + weight * values[(at // 246 * 9 + first + i - 1) * 41 + at % 41 + 1]
    end
  end
  local out, holds = sample.result(scope, kind.output, layout.contiguous { 2, 6, 41 })
  local tables = interpolation.tables(interpolator, 6, kind.real, kind.fraction)
  form.launcher(built, arrays[1], 2, tables)(out, arrays[1], function(dtype, count)
    return scope:scratch(dtype, count)
  end)
  return holds(expected)
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param kind lunacl.Resampling
---@param indexing lunacl.Indexing
---@return lunacl.Order
function resize.order(info, kind, indexing)
  local tuned, real = tuning.of(info).arrays, dtypes.of[kind.real]
  local form = { name = "in " .. kind.real, files = { "conv/resample" }, indexing = indexing }
  form.group = work_size.group(info, tuned.group)
  form.defines = {
    REAL = real.compute,
    FRACTION = kind.fraction,
    ROUNDS = real.family == "f" and dtypes.of[kind.output].family ~= "f",
  }
  function form.launcher(built, x, axis, tables)
    local numbers, axes = { tables.taps, x.strides[axis] }, axes_of(x, axis, tables.outputs)
    local launch = gathering.launcher(info, built[1], built.group, indexing, numbers, axes, tables.taps)
    return function(out, source, allocate)
      local spans = allocate("int64", 2 * tables.outputs):write(tables.spans)
      launch(out, spans, allocate(kind.real, tables.outputs * tables.taps):write(tables.weights), source)
    end
  end
  return {
    family = "resizing",
    name = ("resize of %s to %s"):format(kind.input, kind.output),
    stored = kind.output,
    formula = graph.formula("resize", graph.convert(graph.operand(kind.input), kind.real)),
    forms = { form },
    is_right = function(built, _, formula)
      return is_right(built, form, formula, kind)
    end,
  }
end

---@param x lunacl.Buffer
---@param size any
---@return integer[]
local function check_shape(x, size)
  local shape = x.shape
  local sides = type(size) == "table" and check.integers(size, "size", 1, LONGEST_SIDE) or {}
  if #sides ~= 2 then
    invalid("size must be {height, width}, got %s", type(size) == "table" and "a list of " .. #size or check.show(size))
  elseif #shape < 2 or shapes.count(shape, #shape - 1) == 0 then
    invalid("x is %s, but must end in a height and a width of at least 1", shapes.show(shape, x.dtype))
  end
  return shapes.check(table.move(sides, 1, 2, #shape - 1, shape), "the result's shape")
end

---@param x lunacl.Buffer
---@param shape integer[] of the result
---@param kind lunacl.Resampling of the whole
---@param method lunacl.ResizeMethod
---@param antialias boolean
---@return {dtype: lunacl.Dtype, shape: integer[], launch: function}[]
---@return integer bytes of their tables
local function passes_of(x, shape, kind, method, antialias)
  local info, rank, passes, bytes = info_of(x.device), #shape, {}, 0
  ---@type lunacl.Layout|lunacl.Buffer, lunacl.Dtype
  local from, dtype = x, kind.input
  local function add(axis, tables, output, fraction)
    local own = { input = dtype, real = kind.real, output = output, fraction = fraction }
    local axes, along = axes_of(from, axis, tables.outputs)
    local order = resize.order(info, own, walk.indexing({ axes, along }, walk.count(axes)))
    local launch, next_shape = forms.launcher(x.device, info, order, from, axis, tables), { table.unpack(from.shape) }
    next_shape[axis], dtype, bytes = tables.outputs, output, bytes + #tables.spans + #tables.weights
    from, passes[#passes + 1] = layout.contiguous(next_shape), { dtype = dtype, shape = next_shape, launch = launch }
  end
  local has_second = shape[rank - 1] ~= x.shape[rank - 1]
  for axis = rank, rank - 1, -1 do
    local size, outputs = from.shape[axis], shape[axis]
    if size ~= outputs or axis < rank and #passes == 0 then
      local interpolator = interpolation.of(size, outputs, size == outputs and "nearest" or method, antialias)
      local tables = interpolation.tables(interpolator, outputs, kind.real, kind.fraction)
      if tables.taps > LONGEST_SUM then
        local first
        first, tables = interpolation.split(tables, LONGEST_SUM, kind.real)
        add(axis, first, kind.real, 0)
      end
      local between = kind.fraction > 0 and kind.output or kind.real
      add(axis, tables, axis == rank and has_second and between or kind.output, kind.fraction)
    end
  end
  return passes, bytes
end

---@param x lunacl.Buffer
---@param output lunacl.Dtype
---@param method lunacl.ResizeMethod
---@return lunacl.Resampling
local function kind_of(x, output, method)
  local kind = { input = x.dtype, output = output, fraction = 0 }
  if method:find "^nearest" and output == x.dtype then
    kind.input, kind.real, kind.output = dtypes.bits(output), dtypes.bits(output), dtypes.bits(output)
  elseif output == "bool" then
    invalid 'only the methods "nearest" and "nearest-exact" keep bools; ask for a dtype of floats'
  elseif x.dtype == "uint8" and output == "uint8" then
    kind.real, kind.fraction = "int32", FRACTION
  else
    kind.real = operands.arithmetic(info_of(x.device), x.dtype, output)
  end
  return kind
end

local plans, remember = memo.bounded()

---@param x lunacl.Buffer
---@param shape integer[] of the result
---@param output lunacl.Dtype
---@param method lunacl.ResizeMethod
---@param antialias boolean
---@return lunacl.Buffer
local function resample(x, shape, output, method, antialias)
  -- A size that does not fit is refused before its weights are worked out.
  local kind, out = kind_of(x, output, method), x.device:empty(output, shape)
  if #x == 0 then
    return out
  end
  local key = ("%d %d %s %s %s "):format(shape[#shape - 1], shape[#shape], output, method, antialias) .. core.key(x)
  local passes, from = plans[key] or remember(key, passes_of(x, shape, kind, method, antialias)), x:bitcast(kind.input)
  local scope <close> = new_scope(x.device, false)
  local function allocate(dtype, count)
    return scope:empty(dtype, count)
  end
  for i, pass in ipairs(passes) do
    local to = i < #passes and allocate(pass.dtype, pass.shape) or out:bitcast(pass.dtype)
    pass.launch(to, from, allocate)
    from = to
  end
  return out
end

---@param x any
---@param size any
---@param options any
---@return lunacl.Buffer
function resize.run(x, size, options)
  options = check.options(options, OPTIONS)
  local shape = check_shape(check.buffer(x, "x"), size)
  local method = options.method == nil and "bicubic" or check.choice(options.method, "method", interpolation.METHODS)
  local antialias = check.optional(options.antialias, "antialias", "boolean") ~= false
  local output = options.dtype == nil and x.dtype or dtypes.check(options.dtype, "dtype")
  local has_alpha = check.optional(options.alpha, "alpha", "boolean")
  if has_alpha then
    alpha.check(x, 2, "x")
  end
  if not has_alpha or method:find "^nearest" or shapes.equal(shape, x.shape) then
    return resample(x, shape, output, method, antialias)
  end
  local kind = kind_of(x, output, method)
  return alpha.resize(x, kind.fraction > 0 and "uint8" or kind.real, output, function(weighted)
    return resample(weighted, shape, weighted.dtype, method, antialias)
  end)
end

return resize
