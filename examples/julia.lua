-- Draws a Julia set with a kernel, and saves it beside its blur and its edges.
--
--   lua5.4 examples/julia.lua [OUT.png]
local cl = require "lunacl"
local conv = require "lunacl.conv"

local dev, side = cl.device(), 280

local julia = dev:kernel [[
  kernel void julia(global float *image, float2 c) {
    const int side = get_global_size(0), column = get_global_id(0), row = get_global_id(1);
    float2 z = (float2)(column, row) / side * 3.0f - 1.5f;
    int steps = 0;
    for (; steps < 300 && dot(z, z) < 256; steps++)
      z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    const float depth = sqrt(max(steps - log2(log2(max(dot(z, z), 2.0f))), 0.0f) / 300);
    for (int colour = 0; colour < 3; colour++)
      image[(colour * side + row) * side + column] = 255 * pow(sinpi(depth * 0.9f), 2.2f - 0.8f * colour);
  }
]]

local image = dev:empty("float32", { 3, side, side })
julia({ side, side }, image, { -0.8, 0.156 })

local blurred = conv.filter2d(image, conv.gaussian(3))
local length = cl.fuse(function(x, y)
  return (x ^ 2 + y ^ 2):sqrt() / 2
end)
local edges = length(conv.filter2d(image, conv.sobel "x"), conv.filter2d(image, conv.sobel "y"))

local path = arg[1] or "julia.png"
cl.save(path, cl.concat({ image, blurred, edges }, 3):astype "uint8")
print("saved " .. path)
