--- Checking, planning and running the calls for layers: convolutions, transposed ones and gradients.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local elementwise = require "lunacl.array.elementwise"
local geometry = require "lunacl.conv.geometry"
local host_array = require "lunacl.formats.host_array"
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local LAYER = require "lunacl.conv.layer"
local maps = require "lunacl.array.maps"
local new_plan = require "lunacl.plan"
local nodes = require "lunacl.plan.nodes"
local operands = require "lunacl.conv.operands"
local operation = require "lunacl.plan.operation"
local problem = require "lunacl.linalg.problem"
local shapes = require "lunacl.support.shapes"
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
  node.operands, node.bias = { view.whole(0, x.dtype, x.shape), view.of(w, 1), bias and view.of(bias, 2) }, bias and 3
  node.outputs = { view.whole(0, x.dtype, g.shape) }
  node.operation, node.channel_axis = LAYER, #g.shape - axes
  local p, variant = LAYER.problem_of(node, {}), { buffers = { w, bias or w } }
  function variant.add(plan, tile, input, output, weights, own_bias)
    local sizes, outputs, own = { table.unpack(x.shape) }, { table.unpack(g.shape) }, {}
    for a, axis in ipairs(tile.axes) do
      sizes[#sizes + 1 - a], outputs[#sizes + 1 - a] = axis.size, axis.outputs
      own[a] = nodes.with(g.axes[a], { size = axis.size, outputs = axis.outputs, pad = axis.pad })
    end
    if node.channel_axis == 2 then
      sizes[1], outputs[1] = tile.images.count, tile.images.count
    end
    local part = { operands = { view.reshaped(input, sizes), weights, bias and own_bias } }
    part.outputs, part.geometry = { view.reshaped(output, outputs) }, nodes.with(g, { axes = own })
    LAYER.add_part(plan, node, nodes.with(node, part))
  end
  local least, grid = LAYER.needs(new_plan(info_of(device), device), node)
  local roomy = nodes.with(variant, {
    grid = grid,
    least = function()
      return least
    end,
  })
  return stream.run(device, p, x, 2 * least <= core.room(device) and { roomy, variant } or { variant }, out)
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
