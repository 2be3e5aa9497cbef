--- cl.attention beside PyTorch's scaled_dot_product_attention, which on a card is replayed as a CUDA graph.
local cl = require "lunacl"
local system = require "lunacl.system"
local timing = require "bench.support.timing"

local device = cl.device()
local on_cpu = device.type == "cpu"

--- Batch, heads, queries, keys and the size of a head; and then "mask" or "causal".
local CASES = {
  { 1, 12, 40, 40, 32, "mask" },
  { 1, 16, 257, 257, 64 },
  { 1, 12, 384, 384, 64, "mask" },
  { 1, 8, 100, 1200, 32 },
  { 1, 8, 1200, 1200, 32 },
  { 1, 8, 1500, 1500, 64 },
  { 1, 8, 1024, 77, 80 },
  { 1, 32, 700, 700, 128, "causal" },
  { 32, 12, 256, 256, 32, "mask" },
  { 48, 16, 257, 257, 64 },
  { 16, 12, 1024, 1024, 64, "causal" },
  { 4, 20, 1500, 1500, 64 },
  { 4, 16, 1500, 1500, 128 },
}

---@param case table
---@param dtype lunacl.Dtype
---@return number seconds
local function measure(case, dtype)
  local batch, heads, queries, keys, size, kind = table.unpack(case)
  local function drawn(tokens, seed)
    return device:normal({ batch, tokens, heads, size }, { dtype = dtype, seed = seed }):permute(1, 3, 2, 4)
  end
  local q, k, v = drawn(queries, 1), drawn(keys, 2), drawn(keys, 3)
  local mask = kind == "mask" and device:normal({ batch, 1, 1, keys }, { dtype = dtype }) or nil
  local options = { mask = mask, causal = kind == "causal", out = drawn(queries, 4) }
  local function work()
    cl.attention(q, k, v, options)
  end
  work()
  local scores = k[batch][heads]:astype("float32"):matmul(q[batch][heads][queries]:astype "float32") / math.sqrt(size)
  local expected = (mask and scores + mask[batch][1][1] or scores):softmax():matmul(v[batch][heads]:astype "float32")
  local distance = (options.out[batch][heads][queries] - expected):abs():max()
  assert(distance < (dtype == "float32" and 1e-5 or 2e-3), "a wrong result")
  return timing.briefly(device, 5, work)
end

local cases, names = {}, {}
for _, case in ipairs(CASES) do
  cases[#cases + 1] = (case[1] == 1 or not on_cpu) and case or nil
  names[#cases] = table.concat(cases[#cases], ",")
end

local place = on_cpu and "cpu" or device:info().nvidia_architecture and "cuda"
for _, dtype in ipairs { "float32", not on_cpu and "float16" or nil } do
  local python, ratios = os.getenv "PYTHON" or "python3", {}
  local output = place and system.run(600, python, "bench/peers/attention.py", place, dtype, table.unpack(names))
  local next_peer = (output or ""):gmatch "seconds (%S+)"
  print(("%-28s %10s %8s %11s %6s"):format(dtype, "lunacl, us", "TFLOP/s", "PyTorch, us", "ratio"))
  for i, case in ipairs(cases) do
    local seconds, peer = measure(case, dtype), tonumber(next_peer() or "")
    local work = (case[6] == "causal" and 2 or 4) * case[1] * case[2] * case[3] * case[4] * case[5]
    local beside = peer and ("%11.1f %6.2f"):format(peer * 1e6, peer / seconds) or ""
    ratios[#ratios + 1] = peer and peer / seconds
    print(("%-28s %10.1f %8.2f %s"):format(names[i], seconds * 1e6, work / seconds / 1e12, beside))
  end
  if ratios[1] then
    print(("median %.2f, worst %.2f\n"):format(timing.median(ratios), math.min(table.unpack(ratios))))
  end
end
