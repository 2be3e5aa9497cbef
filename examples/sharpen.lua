-- Sharpens a picture with a kernel that takes images and a sampler.
assert(arg[2], "usage: lua5.4 examples/sharpen.lua IN OUT")

local cl = require "lunacl"
local dev = cl.device()

local sharpen = dev:kernel [[
  kernel void sharpen(read_only image2d_t in, sampler_t edge, write_only image2d_t out) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1)), x = (int2)(1, 0), y = (int2)(0, 1);
    const float4 around = read_imagef(in, edge, at - x) + read_imagef(in, edge, at + x) +
                          read_imagef(in, edge, at - y) + read_imagef(in, edge, at + y);
    write_imagef(out, at, 5 * read_imagef(in, edge, at) - around);
  }]]

local photo = dev:image(cl.load(arg[1]))
local result = dev:image { dtype = photo.dtype, channels = photo.channels, shape = photo.shape }
sharpen({ photo.shape[2], photo.shape[1] }, photo, dev:sampler { address = "clamp_to_edge" }, result)
cl.save(arg[2], result:to_buffer())
