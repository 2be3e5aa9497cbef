--- Random data for one convolution, and a check of its result in float64.
local memo = require "lunacl.support.memo"
local problem = require "lunacl.conv.problem"

local SAMPLES = 16384

local SOURCE = [[
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

/* Each work-item recomputes one output of its share, and looks through all of it for NaN. */
kernel void sample(global const float *x, global const float *w, global const float *y, global double2 *pairs,
                   long count, long16 s) {
  const long id = get_global_id(0), share = (count - 1) / get_global_size(0) + 1;
  const long at = (id * share + id * 7919 % share) % count;
  const long column = at % s.s5, row = at / s.s5 % s.s4, channel = at / s.s5 / s.s4 % s.s3;
  const long first_plane = (at / s.s5 / s.s4 / s.s3 * s.sa + channel / (s.s3 / s.sa)) * s.s0;
  double sum = 0;
  for (long c = 0; c < s.s0; c++)
    for (long i = 0; i < s.s6; i++)
      for (long j = 0; j < s.s7; j++) {
        const long down = row * s.s8 + i - s.s9, right = column * s.s8 + j - s.s9;
        if (down >= 0 && down < s.s1 && right >= 0 && right < s.s2)
          sum += (double)x[((first_plane + c) * s.s1 + down) * s.s2 + right] *
                 w[((channel * s.s0 + c) * s.s6 + i) * s.s7 + j];
      }
  for (long i = id; i < count; i += get_global_size(0))
    sum += y[i] - y[i];
  pairs[id] = (double2)(y[at] - sum, sum);
}
]]

---@class bench.ConvCase
---@field x lunacl.Buffer
---@field w lunacl.Buffer
---@field y lunacl.Buffer
---@field options lunacl.ConvOptions
---@field problem lunacl.ConvProblem
---@field flops number
---@field bytes integer that must be read or written
---@field sample lunacl.Kernel
local Case = {}
Case.__index = Case

--- Poisons y, runs `work`, and returns y's relative error: NaN if any of it was left unwritten.
---@param work fun()
---@return number
function Case:error_of(work)
  local p = self.problem
  self.y:fill(0 / 0)
  work()
  local pairs_of <close> = self.y.device:empty("float64", { SAMPLES, 2 })
  self.sample(SAMPLES, self.x, self.w, self.y, pairs_of, #self.y, {
    p.in_channels,
    p.height,
    p.width,
    p.groups * p.out_channels,
    p.out_height,
    p.out_width,
    p.filter_height,
    p.filter_width,
    p.stride_x,
    p.left,
    p.groups,
    0,
    0,
    0,
    0,
    0,
  })
  local wrong, size = 0, 0
  for _, pair in ipairs(pairs_of:totable()) do
    wrong, size = wrong + pair[1] ^ 2, size + pair[2] ^ 2
  end
  return math.sqrt(wrong / size)
end

function Case:__close()
  self.x:free()
  self.w:free()
  self.y:free()
end

local program_of = memo.per_device(function(device)
  return device:program(SOURCE)
end)

---@param device lunacl.Device
---@param shape bench.ConvShape
---@return bench.ConvCase
return function(device, shape)
  local options = { stride = shape.stride, padding = shape.padding, groups = shape.groups }
  local p, y_shape = problem.of_layer(shape.x, shape.w, "float32", options, 2)
  local x = device:random(shape.x, { seed = 1, low = -1, high = 1 })
  local w = device:random(shape.w, { seed = 2, low = -1, high = 1 })
  local y = device:empty("float32", y_shape)
  options.out = y
  return setmetatable({
    x = x,
    w = w,
    y = y,
    options = options,
    problem = p,
    flops = 2.0 * #y * #w / shape.w[1],
    bytes = x.bytes + w.bytes + y.bytes,
    sample = program_of(device):kernel "sample",
  }, Case)
end
