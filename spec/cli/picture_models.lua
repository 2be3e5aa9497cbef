-- Small models of pictures, whose results are known.
local writer = require "spec.support.onnx_writer"

local models = {}

local function save(path, dtype, shape, nodes, weights, outputs)
  local inputs = { { "x", dtype, shape } }
  return writer.save(path, { inputs = inputs, outputs = outputs or { "y" }, nodes = nodes, weights = weights })
end

-- White less each sample.
function models.negative(path, shape, dtype)
  local white = { dtype or "float32", {}, { dtype == "uint8" and 255 or 1 } }
  return save(path, white[1], shape or { 1, 3, "h", "w" }, { { "Sub", "white x", "y" } }, { white = white })
end

-- Each pixel twice along each side. Like a U-Net, it takes only sides that are multiples of 4.
function models.doubling(path)
  return save(path, "float32", { "n", 3, "h", "w" }, {
    { "SpaceToDepth", "x", "deep", blocksize = 4 },
    { "DepthToSpace", "deep", "flat", blocksize = 4 },
    { "Resize", { "flat", "", "scales" }, "y", mode = "nearest" },
  }, { scales = { "float32", { 4 }, { 1, 1, 2, 2 } } })
end

-- The mean of each 2 x 2 pixels, in their place. It takes any size, but drops an odd row or column.
function models.coarse(path)
  return save(path, "float32", { 1, 1, "h", "w" }, {
    { "AveragePool", "x", "half", kernel_shape = { 2, 2 }, strides = { 2, 2 } },
    { "Resize", { "half", "", "scales" }, "y", mode = "nearest" },
  }, { scales = { "float32", { 4 }, { 1, 1, 2, 2 } } })
end

-- The picture itself, by way of samples that float16 cannot hold.
function models.overflowing(path)
  local weights = { up = { "float32", { 1, 1, 1, 1 }, { 1024 } }, down = { "float32", {}, { 1 << 20 } } }
  local nodes = { { "Conv", "x up", "a" }, { "Conv", "a up", "b" }, { "Div", "b down", "y" } }
  return save(path, "float32", { 1, 1, "h", "w" }, nodes, weights)
end

-- Red, green and blue, each times its own gain.
function models.tinting(path, channels, gains)
  local weights = { gains = { "float32", { 3, 1, 1 }, gains } }
  return save(path, "float32", { 1, channels, "h", "w" }, { { "Mul", "x gains", "y" } }, weights)
end

-- The mean of each channel, which is no picture, and if asked the picture too.
function models.means(path, outputs)
  local nodes = { { "GlobalAveragePool", "x", "y" }, { "Identity", "x", "same" } }
  return save(path, "float32", { 1, 3, "h", "w" }, nodes, nil, outputs)
end

return models
