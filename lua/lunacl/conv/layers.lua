--- Checking, planning and running the calls for layers: convolutions, transposed ones and gradients.
local calls = require "lunacl.linalg.calls"
local check = require "lunacl.support.check"
local choose = require "lunacl.linalg.choose"
local contiguous = require("lunacl.array.layout").contiguous
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local geometry = require "lunacl.conv.geometry"
local host_array = require "lunacl.conv.host_array"
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local operands = require "lunacl.conv.operands"
local problem = require "lunacl.linalg.problem"
local problems = require "lunacl.conv.problems"
local shapes = require "lunacl.support.shapes"
local stream = require "lunacl.conv.stream"

local layers = {}

local GRADIENT_OPTIONS = { "padding", "stride", "out", "groups", "dilation", "precision", "device" }
local OPTIONS = { "bias", "residual", "relu", table.unpack(GRADIENT_OPTIONS) }
local TRANSPOSED_OPTIONS = { "output_padding", table.unpack(OPTIONS) }

---@param array lunacl.Buffer|lunacl.HostArray
---@return string
local function show(array)
  return shapes.show(array.shape, array.dtype)
end

--- The device of two factors, of which the second is a buffer.
---@param a lunacl.Buffer|lunacl.HostArray
---@param b any
---@param names string[]
---@param options table
---@return lunacl.Device
local function check_factors(a, b, names, options)
  local device = operands.device(options.device, check.buffer(b, names[2]), names[2])
  if type(a) ~= "table" then
    check.buffer_on(a, names[1], device)
  end
  if a.dtype ~= b.dtype or dtypes.of[b.dtype].family ~= "f" then
    local format = "%s is %s and %s is %s: both must be float32, or both float64, float16 or bfloat16"
    invalid(format, names[1], show(a), names[2], show(b))
  end
  dtypes.check_supported(info_of(device), b.dtype)
  return device
end

---@param p lunacl.Problem
---@param options table
---@return lunacl.Problem
local function with_options(p, options)
  local bias = options.bias
  p.precision = problem.check_precision(options.precision)
  p.relu = check.optional(options.relu, "relu", "boolean")
  p.bias_step = bias and (#bias.shape == 1 and bias.strides[1] or 1)
  return p
end

--- A bias of several axes is read as if it were contiguous.
---@param bias lunacl.Buffer?
---@return boolean
local function needs_copy(bias)
  return bias ~= nil and #bias.shape > 1 and not bias.is_contiguous
end

---@class lunacl.LayerPlan
---@field make fun(): lunacl.Buffer
---@field run lunacl.Launcher

---@param device lunacl.Device
---@param shape integer[] of the result
---@param arrays table lunacl.ConvLayouts without y
---@param options table
---@param problem_of fun(arrays: lunacl.ConvLayouts): lunacl.Problem
---@return lunacl.LayerPlan
local function plan_for(device, shape, arrays, options, problem_of)
  local dtype = arrays.w.dtype --[[@as lunacl.Dtype]]
  arrays.y = options.out ~= nil and calls.check_out(options.out, device, dtype, shape) or contiguous(shape)
  local p = with_options(problem_of(arrays), options)
  local plan = { make = core.maker(device, dtype, shape) }
  if p.images.count == 0 or p.inputs.count == 0 then
    function plan.run(_, _, y)
      y:fill(0)
    end
    return plan
  end
  local launcher = choose.launcher(device, p)
  local function with_copy(x, w, y, bias, residual)
    local copy <close> = bias:copy()
    launcher(x, w, y, copy, residual)
  end
  plan.run = needs_copy(options.bias) and with_copy or launcher
  return plan
end

---@param plan lunacl.LayerPlan
---@param x lunacl.Buffer
---@param w lunacl.Buffer
---@param options table?
---@param x_name string
---@param w_name string
---@return lunacl.Buffer
local function run(plan, x, w, options, x_name, w_name)
  local out, bias, residual
  if options then
    out, bias, residual = options.out, options.bias, options.residual
  end
  if out then
    operands.check_apart(out, x, x_name)
    operands.check_apart(out, w, w_name)
    operands.check_apart(out, bias, "bias")
    operands.check_apart(out, residual, "residual")
  end
  out = out or plan.make()
  plan.run(x, w, out, bias, residual)
  return out
end

--- Checks a layer's arguments.
---@param x lunacl.Buffer|lunacl.HostArray
---@param w any
---@param options table
---@param axes integer
---@param kind "forward"|"transposed"
---@return lunacl.Device
---@return lunacl.Geometry
local function check_layer(x, w, options, axes, kind)
  local device = check_factors(x, w, { "x", "w" }, options)
  local g, bias, residual = geometry[kind](x.shape, w.shape, options, axes), options.bias, options.residual
  if bias ~= nil and (check.buffer_on(bias, "bias", device).dtype ~= w.dtype or #bias ~= g.groups * g.channels) then
    invalid("bias is %s, but w is %s and needs %s[%d]", show(bias), show(w), w.dtype, g.groups * g.channels)
  elseif residual ~= nil and type(x) == "table" then
    invalid "residual needs x on the device, but x is on the host"
  elseif residual ~= nil and show(check.buffer_on(residual, "residual", device)) ~= shapes.show(g.shape, w.dtype) then
    invalid("residual is %s, but the result is %s", show(residual), shapes.show(g.shape, w.dtype))
  end
  return device, g
end

---@param x lunacl.HostArray
---@param w any
---@param options any
---@param axes integer
---@return lunacl.HostArray
local function streamed(x, w, options, axes)
  options, x = check.options(options, OPTIONS), host_array.check(x, "x")
  local device, g = check_layer(x, w, options, axes, "forward")
  local arrays = { x = contiguous(x.shape), w = w, y = contiguous(g.shape) }
  local p = with_options(problems.forward(g, w.dtype, arrays), options)
  local out = host_array.check_out(options.out, w.dtype, g.shape)
  local copy <close> = needs_copy(options.bias) and options.bias:copy() or nil
  local launcher_of, way = choose.for_parts(device, p), {}
  function way.launcher(tile, launch_options)
    local launcher = launcher_of(tile, launch_options)
    return function(input, output)
      launcher(input, w, output, copy or options.bias)
    end
  end
  return stream.run(device, p, x, { way }, out)
end

--- conv1d, conv_transpose2d, and so on.
---@param axes integer
---@param kind "forward"|"transposed"
---@return fun(x: any, w: any, options: any): any
local function layer_function(axes, kind)
  local plan_of = calls.planner(function(x, w, options)
    options = check.options(options, kind == "forward" and OPTIONS or TRANSPOSED_OPTIONS)
    local device, g = check_layer(check.buffer(x, "x"), w, options, axes, kind)
    return plan_for(device, g.shape, { x = x, w = w, r = options.residual }, options, function(arrays)
      return problems[kind](g, w.dtype, arrays)
    end)
  end)
  return function(x, w, options)
    if type(x) == "table" and kind == "forward" then
      return streamed(x, w, options, axes)
    end
    return run(plan_of(x, w, options), x, w, options, "input", "weights")
  end
end

--- By their number of axes.
layers.forward, layers.transposed = {}, {}
for axes = 1, 3 do
  layers.forward[axes], layers.transposed[axes] = layer_function(axes, "forward"), layer_function(axes, "transposed")
end

--- The layer that a gradient is of.
---@param x integer[]
---@param w integer[]
---@param dy lunacl.Buffer
---@param options table
---@return lunacl.Geometry
local function layer_of(x, w, dy, options)
  local g = geometry.forward(x, w, options, geometry.count_axes(w))
  if not shapes.equal(dy.shape, g.shape) then
    local format = "dy is %s, but x is %s and w is %s, which give %s with these options"
    invalid(format, shapes.show(dy.shape), shapes.show(x), shapes.show(w), shapes.show(g.shape))
  end
  return g
end

local input_gradient_plan = calls.planner(function(dy, w, options, x_shape)
  options, x_shape = check.options(options, GRADIENT_OPTIONS), shapes.check(x_shape, "x_shape")
  local device = check_factors(check.buffer(dy, "dy"), w, { "dy", "w" }, options)
  local g = layer_of(x_shape, w.shape, dy, options)
  return plan_for(device, x_shape, { x = dy, w = w }, options, function(arrays)
    return problems.input_gradient(g, w.dtype, arrays)
  end)
end)

local weight_gradient_plan = calls.planner(function(x, dy, options, w_shape)
  options, w_shape = check.options(options, GRADIENT_OPTIONS), shapes.check(w_shape, "w_shape")
  local device = check_factors(check.buffer(x, "x"), dy, { "x", "dy" }, options)
  local g = layer_of(x.shape, w_shape, dy, options)
  return plan_for(device, w_shape, { x = x, w = dy }, options, function(arrays)
    return problems.weight_gradient(g, x.dtype, arrays)
  end)
end)

---@param x_shape any
---@param w any
---@param dy any
---@param options any
---@return lunacl.Buffer
function layers.input_gradient(x_shape, w, dy, options)
  return run(input_gradient_plan(dy, w, options, x_shape), dy, w, options, "gradient dy", "weights")
end

---@param x any
---@param w_shape any
---@param dy any
---@param options any
---@return lunacl.Buffer
function layers.weight_gradient(x, w_shape, dy, options)
  return run(weight_gradient_plan(x, dy, options, w_shape), x, dy, options, "input", "gradient dy")
end

return layers
