-- A small convolutional network learns to tell which of four ways the stripes in a noisy picture run.
--
--   lua5.4 examples/train.lua [START.npz]     that file gets the data and the first weights
local cl, conv = require "lunacl", require "lunacl.conv"
local dev, COUNT, RATE, MOMENTUM = cl.device(), 256, 0.02, 0.9

local stripes = cl.fuse(function(class, x, y, phase, noise)
  local angle = class * (math.pi / 4)
  return (x * angle:cos() + y * angle:sin() + phase * 2 * math.pi):sin() + noise
end)
local function examples(seed)
  local classes, side = (dev:arange(COUNT) % 4):reshape(-1, 1, 1, 1), dev:arange(16)
  local phases, noise = dev:random(classes.shape, { seed = seed }), dev:normal({ COUNT, 1, 16, 16 }, { seed = seed })
  return stripes(classes, side, side:reshape(-1, 1), phases, noise), classes:eq(dev:arange(4):reshape(4, 1, 1))
end

-- The last layer covers all that is left of the picture, and so gives one logit for each class.
local layers = { { 8, 1, 3, 3, padding = 1 }, { 16, 8, 4, 4, stride = 4 }, { 4, 16, 4, 4 } }
for i, layer in ipairs(layers) do
  layer.w = dev:normal({ table.unpack(layer) }, { seed = 10 + i, deviation = (layer[2] * layer[3] * layer[4]) ^ -0.5 })
  layer.b, layer.dw, layer.db = dev:buffer("float32", layer[1]), 0, 0
end

local function forward(x)
  for i, layer in ipairs(layers) do
    layer.x = x
    x = conv.conv2d(x, layer.w, { bias = layer.b, stride = layer.stride, padding = layer.padding, relu = i < #layers })
  end
  return x:softmax(2)
end

-- `dy` is the gradient of the loss with respect to the logits.
local function descend(dy)
  for i = #layers, 1, -1 do
    local layer = layers[i]
    local how = { stride = layer.stride, padding = layer.padding }
    local dx = i > 1 and conv.input_gradient(layer.x.shape, layer.w, dy, how) * layer.x:gt(0)
    layer.dw = MOMENTUM * layer.dw + conv.weight_gradient(layer.x, layer.w.shape, dy, how)
    layer.db = MOMENTUM * layer.db + dy:sum { 1, 3, 4 }
    layer.w, layer.b, dy = layer.w - RATE * layer.dw, layer.b - RATE * layer.db, dx
  end
end

local x, labels = examples(1)
if arg[1] then
  cl.save(arg[1], { x = x, labels = labels, w1 = layers[1].w, w2 = layers[2].w, w3 = layers[3].w })
end
for step = 0, 80 do
  local shares = forward(x)
  if step % 10 == 0 then
    print(("step %2d  loss %.5f"):format(step, -shares[labels]:log():mean()))
  end
  descend((shares - labels) / COUNT)
end
x, labels = examples(2)
print(("%.1f%% of new pictures right"):format(100 * forward(x)[labels]:gt(0.5):mean()))
