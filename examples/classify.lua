-- ResNet-18 on a photo. WEIGHTS is the model.safetensors of timm/resnet18.a1_in1k, or a folder that has it.
local cl, conv = require "lunacl", require "lunacl.conv"
assert(arg[2], "usage: lua5.4 examples/classify.lua PHOTO WEIGHTS [tf32]")
local w, dev = cl.load(arg[2]:find "%.safetensors$" and arg[2] or arg[2] .. "/model.safetensors"), cl.device()

-- A layer's batch norm goes into its taps and a bias.
local fold = cl.compile(function(name, norm)
  local gain = w[norm .. ".weight"] * (w[norm .. ".running_var"] + 1e-5):rsqrt()
  return w[name .. ".weight"] * gain:reshape(-1, 1, 1, 1), w[norm .. ".bias"] - w[norm .. ".running_mean"] * gain
end)

local function layer(name, norm, stride)
  local taps, bias = fold(name, norm)
  local padding = taps.shape[3] // 2
  return function(x)
    return conv.conv2d(x, taps, { bias = bias, stride = stride, padding = padding, precision = arg[3] })
  end
end

local function block(name, stride)
  local first, second = layer(name .. "conv1", name .. "bn1", stride), layer(name .. "conv2", name .. "bn2", 1)
  local shortcut = stride == 2 and layer(name .. "downsample.0", name .. "downsample.1", 2)
  return function(x)
    return (second(first(x):relu()) + (shortcut and shortcut(x) or x)):relu()
  end
end

local stem, head, blocks = layer("conv1", "bn1", 2), w["fc.weight"]:reshape(1000, 512, 1, 1), {}
for stage = 1, 4 do
  table.insert(blocks, block(("layer%d.0."):format(stage), stage == 1 and 1 or 2))
  table.insert(blocks, block(("layer%d.1."):format(stage), 1))
end

-- Each layer becomes one launch, with its shortcut and its ReLU.
local resnet18 = cl.compile(function(x)
  x = conv.max_pool2d(stem(x):relu(), 3, { stride = 2, padding = 1 })
  for _, own in ipairs(blocks) do
    x = own(x)
  end
  return conv.conv2d(conv.avg_pool2d(x, 7), head, { bias = w["fc.bias"] })
end)

-- As the model was tested: the shorter side becomes 235 pixels, and the middle 224 x 224 are kept.
local prepare = cl.compile(function(photo)
  local channels, height, width = table.unpack(photo.shape)
  height, width = 235 * height // math.min(height, width), 235 * width // math.min(height, width)
  local top, left = (height - 224 + height // 2 % 2) // 2, (width - 224 + width // 2 % 2) // 2
  local crop = { { 1, channels < 3 and 1 or 3 }, { top + 1, top + 224 }, { left + 1, left + 224 } }
  local x = conv.resize(photo, { height, width })[crop] / (photo.dtype == "uint16" and 65535 or 255)
  local mean, deviation = dev:array { 0.485, 0.456, 0.406 }, dev:array { 0.229, 0.224, 0.225 }
  return (x - mean:reshape(1, 3, 1, 1)) / deviation:reshape(1, 3, 1, 1)
end)

local logits = resnet18(prepare(cl.load(arg[1], { orient = true }))):reshape(1000)
local shares, classes = logits:softmax():topk(5)
for i = 1, 5 do
  print(("class %3d  %5.1f%%  logit %.4f"):format(classes[i] - 1, 100 * shares[i], logits[classes[i]]))
end
return resnet18, logits
