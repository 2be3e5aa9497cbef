--- Conv and ConvTranspose.
local conv = require "lunacl.conv.layers"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local span = require("lunacl.linalg.problem").span
local tensor = require "lunacl.onnx.tensor"
local windows = require "lunacl.onnx.operators.spatial.windows"

local layers = {}

local FEW_CHANNELS, LEAST_PATCH = 4, 8

--- Those that `convolve` reads.
layers.ATTRIBUTES = windows.attributes { group = 1 }

--- Checks a layer's inputs, and gives the channels of its result.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param w lunacl.Tensor
---@param bias lunacl.Tensor?
---@param is_transposed boolean?
---@return integer
function layers.channels(node, x, w, bias, is_transposed)
  windows.check_floats(x:ranked("x", 3, 5), { w = w:ranked("w", #x.shape), bias = bias })
  local groups = windows.list({ node.group }, "group", 1, 1)[1]
  local inputs = is_transposed and w.shape[1] or w.shape[2] * 1.0 * groups
  if inputs ~= x.shape[2] or w.shape[1] % groups ~= 0 then
    invalid("x is %s and w is %s, whose channels do not fit with group = %d", x:show(), w:show(), groups)
  end
  local channels = is_transposed and tensor.count { w.shape[2], groups } or w.shape[1]
  if bias and bias.count ~= channels then
    invalid("bias is %s, but the result has %d channels", bias:show(), channels)
  end
  return channels
end

--- The result of a layer that has nothing to sum.
---@param x lunacl.Tensor
---@param bias lunacl.Tensor?
---@param shape integer[]
---@return lunacl.Tensor
function layers.of_nothing(x, bias, shape)
  return (bias and bias:along(2, #shape) or x:scalar(0)):expand(shape)
end

---@param node lunacl.OnnxNode
---@param own lunacl.OnnxWindows
---@param x lunacl.Tensor
---@param bias lunacl.Tensor?
---@return table
local function options_of(node, own, x, bias)
  local options = { stride = own.stride, dilation = own.dilation, padding = own.padding, groups = node.group }
  options.bias, options.precision = bias and bias:buffer(), x.dtype == "float32" and node.precision or nil
  return options
end

--- Whether a layer cuts a picture of a few channels into large patches, as a vision transformer's first does.
---@param node lunacl.OnnxNode
---@param own lunacl.OnnxWindows
---@param x lunacl.Tensor
---@return boolean
local function embeds_patches(node, own, x)
  local does = #own.taps == 2 and node.group == 1 and x.shape[2] <= FEW_CHANNELS
  for i, taps in ipairs(does and own.taps or {}) do
    does = does and taps >= LEAST_PATCH and own.stride[i] == taps and own.dilation[i] == 1 and own.padding[i][1] == 0
    does = does and x.shape[2 + i] == taps * own.outputs[i]
  end
  return does
end

--- Such a layer as a product of matrices, with a row for each patch. A layer's kernel would gather single elements.
---@param node lunacl.OnnxNode
---@param own lunacl.OnnxWindows
---@param x lunacl.Tensor
---@param w lunacl.Tensor
---@param bias lunacl.Tensor?
---@return lunacl.Tensor
local function embedded(node, own, x, w, bias)
  local images, down, across, channels = x.shape[1], own.outputs[1], own.outputs[2], w.shape[1]
  local patches = x:reshape({ images, x.shape[2], down, own.taps[1], across, own.taps[2] }):permute { 1, 3, 5, 2, 4, 6 }
  local y =
    patches:reshape({ images, down, across, -1 }):matmul(w:reshape({ channels, -1 }):moved(1, 2), node.precision)
  return (bias and y + bias:reshape { channels } or y):moved(4, 2)
end

--- Conv, for floats of one dtype.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor
---@param w lunacl.Tensor
---@param bias lunacl.Tensor?
---@return lunacl.Tensor
function layers.convolve(node, x, w, bias)
  local channels, own = layers.channels(node, x, w, bias), windows.over(node, windows.extents(x), windows.extents(w))
  local shape, is_empty = windows.shape(x.shape[1], channels, own.outputs)
  if is_empty or x.count == 0 then
    return layers.of_nothing(x, bias, shape)
  elseif embeds_patches(node, own, x) then
    return embedded(node, own, x, w, bias)
  end
  return tensor.of(conv.forward[#own.taps](x:buffer(), w:buffer(), options_of(node, own, x, bias)))
end

define("Conv", "x w bias?", layers.ATTRIBUTES, layers.convolve)

--- The windows of a transposed layer, and the outputs that lie after the last of them.
---@param node lunacl.OnnxNode
---@param extents integer[]
---@param taps integer[]
---@return lunacl.OnnxWindows
---@return integer[]
local function transposed_windows(node, extents, taps)
  local count, asked = #extents, node.output_shape
  local own, more = windows.declared(node, count, taps), windows.list(node.output_padding, "output_padding", count, 0)
  asked = asked
    and asked[1]
    and windows.list(#asked == count + 2 and { table.unpack(asked, 3) } or asked, "output_shape", count, 0)
  for i, size in ipairs(extents) do
    local stride, most = own.stride[i], math.max(own.stride[i], own.dilation[i]) - 1
    local scaled, whole = tensor.count { size, stride }, span(size, stride, taps[i], own.dilation[i])
    if asked or windows.is_same(node) then
      own.padding[i] = windows.shared(node, whole + more[i] - (asked and asked[i] or scaled))
    end
    local before, after = table.unpack(own.padding[i])
    own.outputs[i] = asked and asked[i] or size > 0 and whole + more[i] - before - after or 0
    after = whole - before - own.outputs[i]
    if more[i] > most then
      invalid("output_padding is %d, but must be less than the stride or the dilation", more[i])
    elseif size > 0 and -after > most then
      invalid("output_shape asks for %d places, but the layer gives at most %d", own.outputs[i], whole + most)
    elseif own.outputs[i] < 0 then
      invalid("pads take more than all of the %d places of the result", whole + more[i])
    end
    own.padding[i][2], more[i] = math.max(after, 0), math.max(-after, 0)
  end
  return own, more
end

local TRANSPOSED = windows.attributes { group = 1, output_padding = "ints?", output_shape = "ints?" }

define("ConvTranspose", "x w bias?", TRANSPOSED, function(node, x, w, bias)
  local channels = layers.channels(node, x, w, bias, true)
  local own, more = transposed_windows(node, windows.extents(x), windows.extents(w))
  local shape, is_empty = windows.shape(x.shape[1], channels, own.outputs)
  if is_empty or x.count == 0 then
    return layers.of_nothing(x, bias, shape)
  end
  local options = options_of(node, own, x, bias)
  options.output_padding = more
  return tensor.of(conv.transposed[#more](x:buffer(), w:buffer(), options))
end)

return layers
