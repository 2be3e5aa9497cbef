--- Large filters and Gaussian blurs beside CuPy. An argument picks the cases whose label has it.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local fold = require("lunacl.linalg.problem").fold
local shapes = require "lunacl.support.shapes"
local system = require "lunacl.system"
local timing = require "bench.support.timing"

local device = cl.device()
local on_cpu = device.type == "cpu"
local SQUARE = on_cpu and { 2048, 2048 } or { 4096, 4096 }

--- A kind, a shape, and the taps or the sigma along each axis. The planner's costs were fitted to none that is unseen.
local CASES = {}
for _, taps in ipairs { 15, 31, 63, 101, 127, 255 } do
  CASES[#CASES + 1] = { "dense", SQUARE, { taps, taps } }
end
for _, sigma in ipairs { 1, 2, 3, 5, 10, 25, 50, 100 } do
  CASES[#CASES + 1] = { "gaussian", SQUARE, { sigma, sigma } }
end
for _, case in ipairs {
  { "dense", { 3, 2160, 3840 }, { 45, 77 } },
  { "dense", { 16, 700, 500 }, { 151, 151 } },
  { "dense", { 1000, 1100 }, { 15, 15 } },
  { "dense", { 1000, 1100 }, { 127, 127 } },
  { "dense", { 2, 5000000 }, { 4801 } },
  { "dense", { 200, 220, 240 }, { 21, 25, 25 } },
  { "gaussian", { 3, 2160, 3840 }, { 7.5, 7.5 } },
  { "gaussian", { 3, 1080, 1920 }, { 70, 18 } },
  { "gaussian", { 600, 800 }, { 4, 4 } },
  { "gaussian", { 2, 5000000 }, { 33 } },
  { "gaussian", { 200, 220, 240 }, { 1, 2.5, 2.5 } },
  { "gaussian", { 200, 220, 240 }, { 12, 12, 12 } },
} do
  CASES[#CASES + 1], case.unseen = case, true
end

--- One output near a corner by the definition, with a reflecting border.
---@param x lunacl.Buffer
---@param taps any
---@param axes integer
---@return integer[] place
---@return number
local function sample_of(x, taps, axes)
  local place, window = {}, x
  for axis, extent in ipairs(x.shape) do
    local a, indices = #x.shape + 1 - axis, {}
    local count = a > axes and 1 or type(taps) == "table" and #taps[("xyz"):sub(a, a)] or taps.shape[axes + 1 - a]
    place[axis] = math.max(1, extent - 7)
    for i = 1, count do
      indices[i] = fold(place[axis] + i - 2 - count // 2, extent, "reflect") + 1
    end
    window = window:take(indices, axis)
  end
  for a = 1, type(taps) == "table" and axes or 0 do
    window = window * device:array(taps[("xyz"):sub(a, a)]):reshape { -1, table.unpack({ 1, 1 }, 1, a - 1) }
  end
  return place, (type(taps) == "table" and window or window * taps):sum()
end

local cases, words, peers = {}, {}, {}
for _, case in ipairs(CASES) do
  local word = ("%s:%s:%s"):format(case[1], table.concat(case[2], ","), table.concat(case[3], ","))
  case.label = ("%s %s on %s%s"):format(
    case[1],
    table.concat(case[3], " x "),
    shapes.show(case[2]),
    case.unseen and " unseen" or ""
  )
  if case.label:find(arg[1] or "") then
    cases[#cases + 1], words[#words + 1] = case, word
  end
end
local output = device:info().nvidia_architecture
  and arg[2] ~= "alone"
  and system.run(500, "python3", "-B", "bench/peers/filters.py", table.concat(words, " "))
for first, second in (output or ""):gmatch "seconds (%S+) ?(%S*)" do
  peers[#peers + 1] = { tonumber(first), tonumber(second) }
end

local LAYOUT = "%-52s %10s %9s %7s %11s"
print("filters on " .. device.name)
print(LAYOUT:format("", "lunacl ms", "CuPy", "ratio", "oaconvolve"))
for i, case in ipairs(cases) do
  local x <close> = device:random(case[2], { seed = 1 })
  local taps = case[1] == "dense" and device:random(case[3], { seed = 2 }) or conv.gaussian(case[3])
  local place, expected = sample_of(x, taps, #case[3])
  assert(math.abs(conv.filter(x, taps)[place] / expected - 1) < 1e-5, "a wrong result: " .. case.label)
  local seconds = timing.per_call(device, 5, on_cpu and 1 or 10, function()
    conv.filter(x, taps):free()
  end)
  local function cell(time)
    return time and ("%.3f"):format(time * 1e3) or "-"
  end
  local peer = peers[i] or {}
  local ratio = peer[1] and ("%.2f"):format(peer[1] / seconds) or "-"
  print(LAYOUT:format(case.label, cell(seconds), cell(peer[1]), ratio, cell(peer[2])))
  device:collect()
end
