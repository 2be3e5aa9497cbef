--- The one form of product that the kernels know, of which matmul and every convolution is a case.
--- kernels/matmul/product.cl defines it. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local check = require "lunacl.support.check"
local dtypes = require "lunacl.support.dtypes"

local problem = {}

---@alias lunacl.Precision "float32"|"tf32"|"direct"

---@param value any the option
---@return lunacl.Precision?
function problem.check_precision(value)
  return value ~= nil and check.choice(value, "precision", { "float32", "tf32", "direct" }) or nil
end

--- A count, and its steps in x, w, y and the residual, in elements.
---@class lunacl.Loop
---@field count integer
---@field x integer
---@field w integer
---@field y integer
---@field r integer

--- An axis that a filter slides along, with steps as a loop has them.
---@class lunacl.FilterAxis
---@field size integer of x
---@field outputs integer
---@field taps integer
---@field stride integer
---@field dilation integer
---@field pad integer before x; or before y, if the problem is phased
---@field x integer
---@field w integer
---@field y integer
---@field r integer

---@class lunacl.Problem
---@field operation "conv"|"matmul"
---@field families lunacl.Family[]? of kernels, besides those that serve every problem
---@field batches lunacl.Loop
---@field groups lunacl.Loop
---@field images lunacl.Loop
---@field inputs lunacl.Loop the input channels of one group
---@field channels lunacl.Loop the output channels of one group
---@field axes lunacl.FilterAxis[] 1 to 3, the innermost first
---@field phased boolean? whether it is a transposed convolution: input i and tap t meet at output
--- i * stride + t * dilation - pad
---@field w_start integer the offset of the first tap
---@field offsets {x: integer, w: integer, y: integer, r: integer} of the arrays in their storages
---@field real lunacl.Dtype the arithmetic
---@field input lunacl.Dtype
---@field weight lunacl.Dtype
---@field output lunacl.Dtype
---@field precision lunacl.Precision?
---@field bias_step integer? if there is a bias
---@field has_residual boolean?
---@field is_numbered boolean? whether the residual's steps count the results, for an epilogue
---@field has_fixed_weights boolean? whether what is derived from w is kept between calls, and so takes no time
---@field is_weight_gradient boolean?
---@field is_trial boolean? whether it is a known-answer test's
---@field carries_sooner integer? so many times, since the errors of its sums will be magnified
---@field relu boolean?
---@field border lunacl.Border? only a filter has one
---@field outside number? what a constant border holds
---@field separable boolean?
---@field outer_sums number[]? of the factor of each axis but the first, if a constant border needs them

problem.LOOPS = { "batches", "groups", "images", "inputs", "channels" }

---@generic T: table
---@param record T
---@return T
local function copy(record)
  local own = {}
  for key, value in pairs(record) do
    own[key] = value
  end
  return own
end

--- A copy that shares no loop and no axis.
---@param p lunacl.Problem
---@return lunacl.Problem
function problem.copy(p)
  local own = copy(p)
  for _, name in ipairs(problem.LOOPS) do
    own[name] = copy(p[name])
  end
  own.axes, own.offsets = {}, copy(p.offsets)
  for a, axis in ipairs(p.axes) do
    own.axes[a] = copy(axis)
  end
  return own
end

---@param count integer
---@param x integer?
---@param w integer?
---@param y integer?
---@param r integer? y's step by default
---@return lunacl.Loop
function problem.loop(count, x, w, y, r)
  return { count = count, x = x or 0, w = w or 0, y = y or 0, r = r or y or 0 }
end

--- An axis on which each output has one tap.
---@param loop lunacl.Loop
---@return lunacl.FilterAxis
function problem.pointwise_axis(loop)
  local axis = { size = loop.count, outputs = loop.count, taps = 1, stride = 1, dilation = 1, pad = 0 }
  axis.x, axis.w, axis.y, axis.r = loop.x, 0, loop.y, loop.r
  return axis
end

--- A problem with one of everything, whose arrays all have one dtype.
---@param operation "conv"|"matmul"
---@param dtype lunacl.Dtype
---@return lunacl.Problem
function problem.new(operation, dtype)
  local info = dtypes.of[dtype]
  local p = { operation = operation, axes = {}, w_start = 0, offsets = { x = 0, w = 0, y = 0, r = 0 } }
  p.real = (info.family == "f" and "float" or "uint") .. (info.size == 8 and "64" or "32")
  p.input, p.weight, p.output = dtype, dtype, dtype
  for _, name in ipairs(problem.LOOPS) do
    p[name] = problem.loop(1)
  end
  return p
end

--- Gives one array the steps of a new buffer: images, groups, channels, axes; for w, groups first.
---@param p lunacl.Problem
---@param array "x"|"w"|"y"|"r"
---@param is_channels_last boolean? true to put the axes before the groups
---@return integer elements
function problem.lay_out(p, array, is_channels_last)
  local step, extent = 1, array == "x" and "size" or array == "w" and "taps" or "outputs"
  local loops = array == "w" and { p.inputs, p.channels, p.groups, p.batches }
    or { array == "x" and p.inputs or p.channels, p.groups, p.images, p.batches }
  for a, axis in ipairs(p.axes) do
    table.insert(loops, is_channels_last and a + 2 or a, axis)
  end
  for _, loop in ipairs(loops) do
    loop[array], step = step, step * (loop.count or loop[extent])
  end
  p.offsets[array] = 0
  return step
end

--- The places of the input that so many neighbouring outputs reach over, along one axis.
---@param outputs integer
---@param stride integer
---@param taps integer
---@param dilation integer
---@return integer
function problem.span(outputs, stride, taps, dilation)
  return (outputs - 1) * stride + (taps - 1) * dilation + 1
end

--- What the border repeats at place i of `count`, as fold() in product.cl has it.
---@param i integer
---@param count integer
---@param border lunacl.Border other than "constant"
---@return integer
function problem.fold(i, count, border)
  if border == "nearest" or count == 1 then
    return math.max(0, math.min(i, count - 1))
  end
  local period = border == "wrap" and count or border == "reflect" and 2 * count or 2 * count - 2
  local phase = i % period
  return phase < count and phase or period - phase - (border == "reflect" and 1 or 0)
end

--- How far apart the taps of a phase lie, and the dilation's inverse, as enter_phase() needs them.
---@param axis lunacl.FilterAxis
---@return integer period
---@return integer inverse
function problem.period(axis)
  local a, b, factor, next_factor = axis.dilation, axis.stride, 1, 0
  while b ~= 0 do -- Euclid's algorithm; a is always factor * dilation, modulo the stride
    a, b, factor, next_factor = b, a % b, next_factor, factor - a // b * next_factor
  end
  local period = axis.stride // a
  return period, factor % period
end

--- The axis as a kernel meets it: if the problem is phased, that of its largest phase.
---@param p lunacl.Problem
---@param a integer
---@return lunacl.FilterAxis
function problem.axis(p, a)
  local axis = p.axes[a] or problem.pointwise_axis(problem.loop(1))
  if p.phased then
    local period, stride = problem.period(axis), axis.stride
    axis = copy(axis)
    axis.outputs, axis.taps = ceil_div(axis.outputs, stride), ceil_div(axis.taps, period)
    axis.stride, axis.dilation = 1, axis.dilation * period // stride
  end
  return axis
end

---@class lunacl.Extents
---@field stacks integer
---@field phases integer
---@field channels integer
---@field pixels integer the most that a phase has, as is the next
---@field depth integer
---@field outputs number of all stacks and phases: a float, which cannot wrap

---@type table<lunacl.Problem, lunacl.Extents>
local extents_of = setmetatable({}, { __mode = "k" })

--- The problem as matrices. It must not change afterwards.
---@param p lunacl.Problem
---@return lunacl.Extents
function problem.extents(p)
  if not extents_of[p] then
    local phases, pixels, depth = 1, p.images.count, p.inputs.count
    for a, whole in ipairs(p.axes) do
      local axis = problem.axis(p, a)
      phases = phases * (p.phased and math.min(whole.stride, whole.outputs) or 1)
      pixels, depth = pixels * axis.outputs, depth * axis.taps
    end
    local stacks, channels = p.batches.count * p.groups.count, p.channels.count
    extents_of[p] = {
      stacks = stacks,
      phases = phases,
      channels = channels,
      pixels = pixels,
      depth = depth,
      outputs = stacks * 1.0 * phases * channels * pixels,
    }
  end
  return extents_of[p]
end

--- Each of n additions to a float32 may be off by 2^-24 of the sum so far, and on flat data all are off
--- the same way: n / 2^25 in all. So many in a row stay under the promised error of 1e-5.
problem.LONGEST_SUM = 300

--- A kernel's CARRY_EVERY.
---@param p lunacl.Problem
---@param additions integer in a row, if the kernel never carried
---@param steps integer between two carries, if it must
---@return integer
function problem.carry_every(p, additions, steps)
  -- Halves are rounded to 2^-11 at best, which leaves room for far longer sums.
  local longest = problem.LONGEST_SUM * (dtypes.of[p.output].is_half and 16 or 1)
  local sooner = p.carries_sooner or 1
  return p.real == "float32" and additions * sooner > longest and ceil_div(steps, sooner) or 0
end

return problem
