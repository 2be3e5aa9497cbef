-- A small convolutional network learns to tell which of four ways the stripes in a noisy picture run.
--
--   lua5.4 examples/train.lua [START.npz]     that file gets the data and the first weights
local cl, conv = require "lunacl", require "lunacl.conv"
local dev, COUNT, RATE, MOMENTUM = cl.device(), 256, 0.02, 0.9

local examples = cl.compile(function(seed)
  local classes, side = (dev:arange(COUNT) % 4):reshape(-1, 1, 1, 1), dev:arange(16)
  local angle, phase = classes * (math.pi / 4), dev:random(classes.shape, { seed = seed }) * 2 * math.pi
  local stripes = (side * angle:cos() + side:reshape(-1, 1) * angle:sin() + phase):sin()
  return stripes + dev:normal(stripes.shape, { seed = seed }), classes:eq(dev:arange(4):reshape(4, 1, 1))
end)

-- The last layer covers all that is left of the picture, and so gives one logit for each class.
local layers = { { 8, 1, 3, 3, padding = 1 }, { 16, 8, 4, 4, stride = 4 }, { 4, 16, 4, 4 } }
for i, layer in ipairs(layers) do
  layer.w = dev:normal({ table.unpack(layer) }, { seed = 10 + i, deviation = (layer[2] * layer[3] * layer[4]) ^ -0.5 })
  layer.b = dev:buffer("float32", layer[1])
  layer.dw, layer.db = dev:buffer("float32", layer.w.shape), dev:buffer("float32", layer[1])
end

-- Gives each class's share, and the input of each layer.
local function forward(x)
  local inputs = {}
  for i, layer in ipairs(layers) do
    inputs[i] = i > 1 and x:relu() or x
    x = conv.conv2d(inputs[i], layer.w, { bias = layer.b, stride = layer.stride, padding = layer.padding })
  end
  return x:softmax(2), inputs
end

-- One step of gradient descent, as one job. It gives the loss before the step.
local train = cl.compile(function(x, labels)
  local shares, inputs = forward(x)
  local dy = (shares - labels) / COUNT -- the loss's gradient with respect to the layer's output
  for i = #layers, 1, -1 do
    local layer = layers[i]
    local how = { stride = layer.stride, padding = layer.padding }
    layer.dw = MOMENTUM * layer.dw + conv.weight_gradient(inputs[i], layer.w.shape, dy, how)
    layer.db = MOMENTUM * layer.db + dy:sum { 1, 3, 4 }
    dy = i > 1 and conv.input_gradient(inputs[i].shape, layer.w, dy, how) * inputs[i]:gt(0)
    layer.w, layer.b = layer.w - RATE * layer.dw, layer.b - RATE * layer.db
  end
  return -cl.where(labels, shares:log(), 0):sum(2):mean(1)
end)

local x, labels = examples(1)
if arg[1] then
  cl.save(arg[1], { x = x, labels = labels, w1 = layers[1].w, w2 = layers[2].w, w3 = layers[3].w })
end
for step = 0, 80 do
  local loss = train(x, labels)
  if step % 10 == 0 then
    print(("step %2d  loss %.5f"):format(step, loss:sum()))
  end
end
x, labels = examples(2)
print(("%.1f%% of new pictures right"):format(100 * forward(x)[labels]:gt(0.5):mean()))
