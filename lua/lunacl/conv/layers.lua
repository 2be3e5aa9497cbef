--- Checking, planning and running the calls for layers: convolutions, transposed ones and gradients.
local candidates = require "lunacl.linalg.candidates"
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local economy = require "lunacl.linalg.economy"
local elementwise = require "lunacl.array.elementwise"
local epilogue = require "lunacl.linalg.epilogue"
local geometry = require "lunacl.conv.geometry"
local halos = require "lunacl.conv.halos"
local host_array = require "lunacl.formats.host_array"
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local operands = require "lunacl.conv.operands"
local operation = require "lunacl.plan.operation"
local problem = require "lunacl.linalg.problem"
local problems = require "lunacl.conv.problems"
local product = require "lunacl.linalg.product"
local shapes = require "lunacl.support.shapes"
local simplify = require "lunacl.linalg.simplify"
local stream = require "lunacl.conv.stream"
local streams = require "lunacl.compile.streams"
local view = require "lunacl.plan.view"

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

--- Its operands are x and w, as its kind of problem has them.
---@class lunacl.LayerNode: lunacl.ProductNode
---@field kind "forward"|"transposed"|"input_gradient"|"weight_gradient"
---@field geometry lunacl.Geometry
---@field precision lunacl.Precision?

---@type lunacl.Operation|{problem: function}
local LAYER = { together = economy, writes_any_view = true }

---@param plan {fixed: table<integer, boolean>}?
---@param node lunacl.LayerNode
---@return lunacl.Problem
function LAYER.problem(plan, node)
  local x, w, y, g = node.operands[1] --[[@as lunacl.View]], node.operands[2], node.outputs[1], node.geometry
  local bias, numbers = node.operands[node.bias], node.root and epilogue.numbers(node)
  g = node.channel_axis == 2 and nodes.with(g, { images = y.shape[1] }) or g
  local p = problems[node.kind](g, x.dtype, { x = x, w = w, y = y, r = numbers or node.operands[node.residual] })
  p.precision, p.relu, p.bias_step = node.precision, node.relu, bias and bias.strides[1]
  p.has_residual, p.is_numbered = node.residual ~= nil, node.root ~= nil
  p.has_fixed_weights = plan and plan.fixed[w.storage]
  return p
end

---@param info lunacl.DeviceInfo
---@param node lunacl.LayerNode
---@param fixed table<integer, boolean>
function LAYER.wants_channels_last(info, node, fixed)
  if not node.channel_axis then
    return nil
  end
  local p = LAYER.problem({ fixed = fixed }, node)
  for _, array in ipairs { "x", "y", "r" } do
    problem.lay_out(p, array, true)
  end
  return candidates.wants_channels_last(info, simplify(p))
end

---@param plan lunacl.Plan
---@param node lunacl.LayerNode
function LAYER.plan(plan, node)
  local operands_of = node.operands --[[@as lunacl.View[] ]]
  local arrays = { x = operands_of[1], w = operands_of[2], y = node.outputs[1], epilogue = epilogue.of(node) }
  arrays.bias, arrays.extra = operands_of[node.bias], operands_of[node.residual]
  product.add(plan, LAYER.problem(plan, node), arrays, plan.notes[node])
end

---@param node lunacl.LayerNode
---@param axis integer
function LAYER.follows(node, axis)
  return axis == 1 and node.channel_axis == 2 and epilogue.follows(node, axis, { 1, false }) or nil
end

---@param node lunacl.LayerNode
---@param axis integer
function LAYER.reach(node, axis)
  local own = node.geometry.axes[#node.outputs[1].shape + 1 - axis]
  if not own or node.kind ~= "forward" and node.kind ~= "transposed" then
    return LAYER.follows(node, axis)
  end
  return epilogue.follows(node, axis, { axis, false, run = halos.run(own, node.kind == "transposed") })
end

---@param node lunacl.LayerNode
---@param phases table<integer, integer>
function LAYER.part(node, phases)
  local axes, rank = {}, #node.outputs[1].shape
  for a, whole in ipairs(node.geometry.axes) do
    axes[a] = phases[rank + 1 - a] and halos.part(whole, node, rank + 1 - a, phases) or whole
  end
  return { geometry = nodes.with(node.geometry, { axes = axes }) }
end

---@param node lunacl.LayerNode
function LAYER.operations(node)
  local count = node.geometry.inputs
  for _, axis in ipairs(node.geometry.axes) do
    count = count * axis.taps / (node.kind == "transposed" and axis.stride or 1)
  end
  return count
end

--- A layer's node, with its options.
---@param kind string
---@param g lunacl.Geometry
---@param options table
---@return table
local function node_of(kind, g, options)
  local node = { name = kind, kind = kind, geometry = g, precision = problem.check_precision(options.precision) }
  node.relu = check.optional(options.relu, "relu", "boolean")
  return node
end

--- Adds the node, and gives its result unless that goes into `out`.
---@param call lunacl.Call
---@param node table from node_of
---@param x lunacl.Buffer
---@param w lunacl.Buffer
---@param shape integer[] of the result
---@param options table
---@return lunacl.View?
local function add_layer(call, node, x, w, shape, options)
  local list = { call:view(x), call:view(w) }
  local y, result = elementwise.target(call, options.out, w.dtype, shape)
  if #x == 0 or #w == 0 then
    maps.fill(call, y, 0)
    return result
  end
  if options.bias then -- one of several axes is read as if it were contiguous
    list[3], node.bias = maps.flattened(call, call:view(options.bias)), 3
  end
  list[#list + 1] = options.residual and call:view(options.residual)
  node.operands, node.outputs, node.dtype, node.residual = list, { y }, w.dtype, options.residual and #list
  node.channel_axis = node.kind ~= "weight_gradient" and #shape - #node.geometry.axes or nil
  call:add(LAYER, node)
  return result
end

--- Calls an operation whose options may name `out`, which must not overlap what it reads.
---@param apply function
---@param x_name string
---@param w_name string
---@return fun(x: any, w: any, options: any, shape: any): lunacl.Buffer
local function with_out(apply, x_name, w_name)
  return function(x, w, options, shape)
    local out = type(options) == "table" and options.out
    if out and core.class(out) == "Buffer" then
      operands.check_apart(out, x, x_name)
      operands.check_apart(out, w, w_name)
      operands.check_apart(out, options.bias, "bias")
      operands.check_apart(out, options.residual, "residual")
    end
    return apply(x, w, options, shape) or out --[[@as lunacl.Buffer]]
  end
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
  local out, node = host_array.check_out(options.out, w.dtype, g.shape), node_of("forward", g, options)
  local bias <close> = options.bias and options.bias:reshape(-1)
  node.operands, node.bias = { view.whole(0, x.dtype, x.shape), w, bias }, bias and 3
  node.outputs = { view.whole(0, x.dtype, g.shape) }
  local p, variant = LAYER.problem(nil, node), { buffers = { w, bias or w } }
  function variant.add(plan, tile, input, output, weights, own_bias)
    product.add_part(plan, p, tile, { x = input, w = weights, y = output, bias = own_bias })
  end
  return stream.run(device, p, x, { variant }, out)
end

--- conv1d, conv_transpose2d, and so on.
---@param axes integer
---@param kind "forward"|"transposed"
---@return fun(x: any, w: any, options: any): any
local function layer_function(axes, kind)
  local name = (kind == "forward" and "conv%dd" or "conv_transpose%dd"):format(axes)
  local apply = with_out(
    operation.define(function(call, x, w, options)
      options = check.options(options, kind == "forward" and OPTIONS or TRANSPOSED_OPTIONS)
      local _, g = check_layer(check.buffer(x, "x"), w, options, axes, kind)
      return add_layer(call, nodes.with(node_of(kind, g, options), { name = name }), x, w, g.shape, options)
    end),
    "input",
    "weights"
  )
  return function(x, w, options)
    if type(x) == "table" and kind == "forward" then
      return core.at_once(streamed, x, w, options, axes)
    end
    local others = streams.without_file(x, options)
    return others and streams.on_host(apply(x, w, others), options.out) or apply(x, w, options)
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

--- input_gradient(dy, w, options, x_shape)
layers.input_gradient = with_out(
  operation.define(function(call, dy, w, options, x_shape)
    options, x_shape = check.options(options, GRADIENT_OPTIONS), shapes.check(x_shape, "x_shape")
    check_factors(check.buffer(dy, "dy"), w, { "dy", "w" }, options)
    return add_layer(
      call,
      node_of("input_gradient", layer_of(x_shape, w.shape, dy, options), options),
      dy,
      w,
      x_shape,
      options
    )
  end),
  "gradient dy",
  "weights"
)

--- weight_gradient(x, dy, options, w_shape)
layers.weight_gradient = with_out(
  operation.define(function(call, x, dy, options, w_shape)
    options, w_shape = check.options(options, GRADIENT_OPTIONS), shapes.check(w_shape, "w_shape")
    check_factors(check.buffer(x, "x"), dy, { "x", "dy" }, options)
    return add_layer(
      call,
      node_of("weight_gradient", layer_of(x.shape, w_shape, dy, options), options),
      x,
      dy,
      w_shape,
      options
    )
  end),
  "input",
  "gradient dy"
)

return layers
