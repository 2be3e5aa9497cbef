--- The shapes that convolution is timed on.

---@class bench.ConvShape
---@field name string
---@field group string
---@field x integer[] NCHW
---@field w integer[] OIHW
---@field stride integer
---@field padding integer
---@field groups integer

-- Name, group, batch, input channels, side, output channels, filter side, stride, padding, groups.
local ROWS = {
  { "remora-3x16-k4", "small", 4, 3, 134, 16, 4, 1, 0, 1 },
  { "remora-3x16-k8", "small", 4, 3, 138, 16, 8, 1, 0, 1 },
  { "remora-8x32-k4", "small", 4, 8, 134, 32, 4, 1, 0, 1 },
  { "resnet-stem", "cnn", 32, 3, 224, 64, 7, 2, 3, 1 },
  { "resnet-56-3x3", "cnn", 32, 64, 56, 64, 3, 1, 1, 1 },
  { "resnet-56-1x1", "cnn", 32, 64, 56, 256, 1, 1, 0, 1 },
  { "resnet-28-3x3", "cnn", 32, 128, 28, 128, 3, 1, 1, 1 },
  { "resnet-28-3x3-s2", "cnn", 32, 128, 56, 128, 3, 2, 1, 1 },
  { "resnet-14-3x3", "cnn", 32, 256, 14, 256, 3, 1, 1, 1 },
  { "resnet-14-1x1", "cnn", 32, 1024, 14, 256, 1, 1, 0, 1 },
  { "resnet-7-3x3", "cnn", 32, 512, 7, 512, 3, 1, 1, 1 },
  { "vgg-224-3x3", "cnn", 8, 64, 224, 64, 3, 1, 1, 1 },
  { "mobilenet-dw-112", "depthwise", 32, 96, 112, 96, 3, 2, 1, 96 },
  { "convnext-dw-56", "depthwise", 32, 96, 56, 96, 7, 1, 3, 96 },
  { "photo-3x3", "image", 1, 3, 4096, 3, 3, 1, 1, 3 },
  { "photo-9x9", "image", 1, 1, 4096, 1, 9, 1, 4, 1 },
  { "photo-31x31", "image", 1, 1, 4096, 1, 31, 1, 15, 1 },
}

---@type bench.ConvShape[]
local shapes = {}
for i, row in ipairs(ROWS) do
  local name, group, batch, channels, side, outputs, filter, stride, padding, groups = table.unpack(row)
  shapes[i] = {
    name = name,
    group = group,
    x = { batch, channels, side, side },
    w = { outputs, channels // groups, filter, filter },
    stride = stride,
    padding = padding,
    groups = groups,
  }
end

return shapes
