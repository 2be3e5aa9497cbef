-- Blurs a photo as a shaking camera would, undoes that by Richardson-Lucy, and saves the two side by side.
--
--   lua5.4 examples/deconvolve.lua PHOTO [OUT.png]
local cl, conv = require "lunacl", require "lunacl.conv"

local photo = cl.load(assert(arg[1], "name a photo"), { dtype = "float32", orient = true })
photo = photo:slice(1, photo.shape[1] < 3 and 1 or 3) * (255 / math.max(photo:max(), 255))

-- What a point of light becomes: a hook, 19 pixels wide.
local path = {}
for i = 0, 20 do
  path[i + 1] = {}
  for j = 0, 20 do
    local x, y = j - 10, i - 10
    path[i + 1][j + 1] = math.abs(x) < 10 and math.exp(-(y - x * x / 12 + x / 3 + 3) ^ 2) or 0
  end
end
local spread = photo.device:array(path)
spread = spread / spread:sum()

-- With a border that wraps, the filter unflipped is the blur's exact transpose, and the edges do not ring.
local function blur(image, flips)
  return conv.filter(image, spread, { convolve = flips, border = "wrap" })
end
local blurred = blur(photo, true):round()

local sharp = blurred
for _ = 1, 100 do
  sharp = sharp * blur(blurred / (blur(sharp, true) + 1e-3), false)
end

local squared_error = cl.reduction("mean", "x, y", "(x - y) * (x - y)")
local function decibels(image)
  return 10 * math.log(255 ^ 2 / squared_error(image, photo), 10)
end
print(("signal to noise: %.1f dB before, %.1f dB after"):format(decibels(blurred), decibels(sharp)))
cl.save(arg[2] or "deconvolved.png", cl.concat({ blurred, sharp }, 3):astype "uint8")
