-- ResNet-18 on a photo. WEIGHTS is the model.safetensors of timm/resnet18.a1_in1k, or a folder that has it.
local cl, conv = require "lunacl", require "lunacl.conv"
assert(arg[2], "usage: lua5.4 examples/classify.lua PHOTO WEIGHTS [tf32]")
local w, dev = cl.load(arg[2]:find "%.safetensors$" and arg[2] or arg[2] .. "/model.safetensors"), cl.device()
local zero, one = dev:array { 0 }, dev:array { 1 }
local norm = cl.fuse(function(x, mean, variance, epsilon, gain, shift)
  return (x - mean) / (variance + epsilon):sqrt() * gain + shift
end)

local function layer(name, stride, relu) -- its batch norm is folded into the weights and a bias
  local bn = name:gsub("conv", "bn"):gsub("0$", "1")
  local variance, gain = w[bn .. ".running_var"], w[bn .. ".weight"]
  local taps = norm(w[name .. ".weight"], zero, variance:reshape(-1, 1, 1, 1), 1e-5, gain:reshape(-1, 1, 1, 1), zero)
  local bias, pad = norm(zero, w[bn .. ".running_mean"], variance, 1e-5, gain, w[bn .. ".bias"]), taps.shape[3] // 2
  return function(x, residual)
    local how = { bias = bias, stride = stride, padding = pad, relu = relu, residual = residual, precision = arg[3] }
    return conv.conv2d(x, taps, how)
  end
end

local stem, head, blocks = layer("conv1", 2, true), w["fc.weight"]:reshape(1000, 512, 1, 1), {}
for i = 0, 7 do
  local name, stride = ("layer%d.%d."):format(i // 2 + 1, i % 2), i > 0 and 2 - i % 2 or 1
  local shortcut = stride == 2 and layer(name .. "downsample.0", 2)
  blocks[i + 1] = { layer(name .. "conv1", stride, true), layer(name .. "conv2", 1, true), shortcut = shortcut }
end

local function resnet18(x)
  x = conv.max_pool2d(stem(x), 3, { stride = 2, padding = 1 })
  for _, block in ipairs(blocks) do
    x = block[2](block[1](x), block.shortcut and block.shortcut(x) or x)
  end
  return conv.conv2d(conv.avg_pool2d(x, 7), head, { bias = w["fc.bias"] })
end

-- As the model was tested: the shorter side becomes 235 pixels, and the middle 224 x 224 are kept.
local photo = cl.load(arg[1], { orient = true })
local channels, height, width = table.unpack(photo.shape)
height, width = 235 * height // math.min(height, width), 235 * width // math.min(height, width)
local top, left = (height - 224 + height // 2 % 2) // 2, (width - 224 + width // 2 % 2) // 2
local crop = { { 1, channels < 3 and 1 or 3 }, { top + 1, top + 224 }, { left + 1, left + 224 } }
local x = conv.resize(photo, { height, width })[crop] / (photo.dtype == "uint16" and 65535 or 255)
local colours = dev:array({ { 0.485, 0.456, 0.406 }, { 0.229 ^ 2, 0.224 ^ 2, 0.225 ^ 2 } }):reshape(2, 3, 1, 1)

local logits = resnet18(norm(x, colours[1], colours[2], 0.0, one, zero)):reshape(1000)
local shares, classes = logits:softmax():topk(5)
for i = 1, 5 do
  print(("class %3d  %5.1f%%  logit %.4f"):format(classes[i] - 1, 100 * shares[i], logits[classes[i]]))
end
return resnet18, logits
