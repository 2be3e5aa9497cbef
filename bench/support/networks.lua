--- Four networks with random weights and their batch norms folded. bench/peers/networks.py has the same in PyTorch.
local cl = require "lunacl"
local conv = require "lunacl.conv"

local networks = {}

--- Makes the layers of one network, whose weights keep the activations near 1.
local function maker(device, dtype, precision)
  local seed = 0
  local function weights(shape, deviation)
    seed = seed + 1
    return device:normal(shape, { seed = seed, deviation = deviation, dtype = dtype })
  end
  return function(inputs, outputs, taps, stride, groups, gain)
    local depth = inputs // (groups or 1) * taps * taps
    local w, bias =
      weights({ outputs, inputs // (groups or 1), taps, taps }, (gain or 1.3) / depth ^ 0.5), weights(outputs, 0.1)
    return function(x, relu, residual)
      return conv.conv2d(x, w, {
        bias = bias,
        stride = stride,
        padding = taps // 2,
        groups = groups,
        precision = precision,
        relu = relu,
        residual = residual,
      })
    end
  end,
    weights
end

local function chain(layers)
  return function(x)
    for _, layer in ipairs(layers) do
      x = layer(x)
    end
    return x
  end
end

local function classifier(layer, features)
  local last = layer(features, 1000, 1)
  return function(x)
    return last(x:mean { axis = { 3, 4 }, keepdims = true }):reshape(-1, 1000)
  end
end

function networks.resnet50(...)
  local layer, inputs = maker(...), 64
  local stem = layer(3, 64, 7, 2)
  local layers = {
    function(x)
      return conv.max_pool2d(stem(x, true), 3, { stride = 2, padding = 1 })
    end,
  }
  for stage, blocks in ipairs { 3, 4, 6, 3 } do
    for block = 1, blocks do
      local width, stride = 32 << stage, stage > 1 and block == 1 and 2 or 1
      local a, b, c = layer(inputs, width, 1), layer(width, width, 3, stride), layer(width, 4 * width, 1, 1, 1, 0.3)
      local shortcut = block == 1 and layer(inputs, 4 * width, 1, stride)
      layers[#layers + 1], inputs = function(x)
        return c(b(a(x, true), true), true, shortcut and shortcut(x) or x)
      end, 4 * width
    end
  end
  layers[#layers + 1] = classifier(layer, inputs)
  return chain(layers)
end

--- Each stage's expansion, outputs, blocks and stride.
local MOBILE_STAGES = {
  { 1, 16, 1, 1 },
  { 6, 24, 2, 2 },
  { 6, 32, 3, 2 },
  { 6, 64, 4, 2 },
  { 6, 96, 3, 1 },
  { 6, 160, 3, 2 },
  { 6, 320, 1, 1 },
}

--- MobileNetV2, with SiLU.
function networks.mobilenet(...)
  local layer, inputs = maker(...), 32
  local function activated(...)
    local own = layer(...)
    return function(x)
      return own(x):silu()
    end
  end
  local layers = { activated(3, 32, 3, 2) }
  for _, stage in ipairs(MOBILE_STAGES) do
    local expansion, outputs, blocks, first_stride = table.unpack(stage)
    for block = 1, blocks do
      local width, stride = inputs * expansion, block == 1 and first_stride or 1
      local expand = expansion > 1 and activated(inputs, width, 1)
      local depthwise, project = activated(width, width, 3, stride, width), layer(width, outputs, 1)
      layers[#layers + 1], inputs = function(x)
        return project(depthwise(expand and expand(x) or x), nil, block > 1 and x or nil)
      end, outputs
    end
  end
  layers[#layers + 1] = activated(inputs, 1280, 1)
  layers[#layers + 1] = classifier(layer, 1280)
  return chain(layers)
end

--- 17 layers with PReLU, one to 48 channels, and a pixel shuffle by 4.
function networks.upscaler(...)
  local layers, layer, weights = {}, maker(...)
  for i = 1, 17 do
    local own, slope = layer(i == 1 and 3 or 64, 64, 3), weights({ 64, 1, 1 }, 0.2)
    layers[i] = function(x)
      x = own(x)
      return cl.where(x:gt(0), x, x * slope)
    end
  end
  local last = layer(64, 48, 3)
  layers[18] = function(x)
    local images, _, height, width = table.unpack(x.shape)
    return last(x)
      :reshape(images, 3, 4, 4, height, width)
      :permute(1, 2, 5, 3, 6, 4)
      :reshape(images, 3, 4 * height, 4 * width)
  end
  return chain(layers)
end

--- Four levels of 32 to 256 channels.
function networks.unet(...)
  local layer = maker(...)
  local function pair(inputs, outputs)
    local first, second = layer(inputs, outputs, 3), layer(outputs, outputs, 3)
    return function(x)
      return second(first(x, true), true)
    end
  end
  local function level(inputs, width)
    local down = pair(inputs, width)
    if width == 256 then
      return down
    end
    local below, up = level(width, 2 * width), pair(3 * width, width)
    return function(x)
      local skip = down(x)
      local raised = conv.resize(
        below(conv.max_pool2d(skip, 2)),
        { skip.shape[3], skip.shape[4] },
        { method = "nearest" }
      )
      return up(cl.concat({ skip, raised }, 2))
    end
  end
  return chain { level(3, 32), (layer(32, 3, 1)) }
end

return networks
