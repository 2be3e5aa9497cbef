local dev = require("lunacl").device()
local add = dev:kernel "kernel void add(global float *x, global float *y) { int i = get_global_id(0); x[i] += y[i]; }"
local x, y = dev:array { 1, 2, 3 }, dev:array { 10, 20, 30 }
add(#x, x, y)
print(x) -- 11  22  33
