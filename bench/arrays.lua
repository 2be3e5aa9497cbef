--- Array operations beside the copy speed, PyTorch and CuPy. An argument picks the cases whose label has it.
local ceilings = require "bench.support.ceilings"
local cl = require "lunacl"
local peers_of = require "bench.support.array_peers"
local shapes = require "lunacl.support.shapes"
local timing = require "bench.support.timing"

local device = cl.device()
local on_cpu = device.type == "cpu"

--- Indices of one element, somewhere in the middle of each axis.
---@param shape integer[]
---@return integer[]
local function somewhere(shape)
  local indices = {}
  for axis, extent in ipairs(shape) do
    indices[axis] = extent * (axis + 3) // (axis + 5) + 1
  end
  return indices
end

---@param actual number
---@param expected number
---@param dtype lunacl.Dtype
---@return boolean
local function near(actual, expected, dtype)
  return math.abs(actual - expected) <= (dtype == "float16" and 1e-3 or 1e-5) * (1 + math.abs(expected))
end

--- An operation, how often it reads as much as x holds, and whether a result is right at one place.
---@alias bench.Operation {run: function, reads: number?, is_right: fun(r: any, x: any, y: any, axes: any): boolean}

---@param run function
---@param reads number
---@param answer fun(x: number, y: number, first_row: number): number
---@return bench.Operation
local function of_elements(run, reads, answer)
  local function is_right(result, x, y)
    local at = somewhere(x.shape)
    return near(result[at], answer(x[at], y[at], y[1][at[2]]), x.dtype)
  end
  return { run = run, reads = reads, is_right = is_right }
end

---@param name string
---@param answer fun(count: integer, total: number, squares: number, most: number, place: integer): number
---@return bench.Operation
local function of_rows(name, answer)
  local function run(x, _, axes)
    return x[name](x, { axis = axes, keepdims = true })
  end
  local function is_right(result, x, _, axes)
    local at, region = somewhere(result.shape), somewhere(result.shape)
    for _, axis in ipairs(axes) do
      region[axis] = {}
    end
    local row, total, squares, most, place = x[region]:reshape(-1), 0, 0, -1, 0
    for first = 1, #row, 1 << 20 do
      for i, value in ipairs(row:slice(first, math.min(#row, first + (1 << 20) - 1)):totable()) do
        total, squares, most, place =
          total + value, squares + value * value, math.max(most, value), value > most and first + i - 1 or place
      end
    end
    return near(result[at], answer(#row, total, squares, most, place), x.dtype)
  end
  return { run = run, is_right = is_right }
end

---@param sorted lunacl.Buffer
---@param x lunacl.Buffer
---@return boolean
local function is_sorted(sorted, x)
  local rows = sorted:reshape(-1, x.shape[#x.shape])
  return rows[{ {}, { 2, -1 } }]:ge(rows[{ {}, { 1, -2 } }]):all() and near(sorted:sum(), x:sum(), x.dtype)
end

---@param x any
---@param y any
---@return any
local function five(x, y)
  return ((x * 2 + 1) * y - 3):abs()
end

local fused = cl.fuse(five)

-- stylua: ignore
---@type table<string, bench.Operation>
local OPERATIONS = {
  add = of_elements(function(x, y) return x + y end, 2, function(x, y) return x + y end),
  add_row = of_elements(function(x, y) return x + y[1] end, 1, function(x, _, row) return x + row end),
  exp = of_elements(function(x) return x:exp() end, 1, math.exp),
  five = of_elements(function(x, y) return fused(x, y) end, 2, function(x, y) return 3 - (x * 2 + 1) * y end),
  crop = {
    run = function(x) return x[{ { 2, -2 }, { 2, -2 } }]:copy() end,
    is_right = function(r, x) return r[-1][-1] == x[-2][-2] end,
  },
  transpose = {
    run = function(x, _, axes) return x:transpose(axes) end,
    is_right = function(r, x, _, axes) return r:eq(x:permute(axes)):all() end,
  },
  sum = of_rows("sum", function(_, total) return total end),
  max = of_rows("max", function(_, _, _, most) return most end),
  argmax = of_rows("argmax", function(_, _, _, _, place) return place end),
  var = of_rows("var", function(count, total, squares) return squares / count - (total / count) ^ 2 end),
  sort = { run = function(x) return x:sort() end, is_right = is_sorted },
  argsort = { run = function(x) return x:argsort() end, is_right = function(r, x) return is_sorted(x[r], x) end },
  topk = { run = function(x) return (x:topk(5)) end, is_right = function(r, x) return r[-1][1] == x[-1]:max() end },
  cumsum = {
    run = function(x) return x:cumsum(1) end,
    is_right = function(r, x) return near(r:slice(-1):sum(), x:sum(), x.dtype) end,
  },
  histogram = {
    run = function(x) return x:histogram(256, { low = 0, high = 1 }) end,
    is_right = function(r, x) return r:slice(1, 128):sum() == x:lt(0.5):sum() and r:sum() == #x end,
  },
  mask = {
    run = function(x) return x[x:gt(0.5)] end,
    is_right = function(r, x) return near(r:sum(), cl.where(x:gt(0.5), x, 0):sum(), x.dtype) end,
  },
}

local cases, labels = {}, {}
for _, case in ipairs(require "bench.support.array_cases") do
  local axes = case[3] and " " .. table.concat(case[3], ",") or ""
  local label = ("%s%s %s%s"):format(case[1], axes, shapes.show(case[2], case.dtype), case.unseen and " unseen" or "")
  if label:find(arg[1] or "") then
    cases[#cases + 1], labels[#labels + 1] = case, label
  end
end

local peers, bandwidth = arg[2] == "alone" and {} or peers_of(device, cases), ceilings.copy(device)
local LAYOUT = "%-52s %9s %8s %9s %9s %7s"
print(("arrays on %s: copy %.0f GB/s"):format(device.name, bandwidth / 1e9))
print(LAYOUT:format("", "lunacl ms", "of copy", "PyTorch", "CuPy", "x best"))

for i, case in ipairs(cases) do
  local operation, peer = OPERATIONS[case[1]], peers[i] or {}
  local high = (case.dtype or ""):find "^int" and 1 << 30 or nil -- as the peers have it
  local x <close> = device:random(case[2], { seed = 1, dtype = case.dtype, low = high and 0, high = high })
  local y <close> = device:random(case[2], { seed = 2, dtype = case.dtype, low = high and 0, high = high })
  local result <close> = operation.run(x, y, case[3])
  assert(operation.is_right(result, x, y, case[3]), "a wrong result: " .. labels[i])
  local seconds = timing.per_call(device, on_cpu and 3 or 5, on_cpu and 1 or 40, function()
    operation.run(x, y, case[3]):free()
  end)
  local function cell(time)
    return time and ("%.3f"):format(time * 1e3) or "-"
  end
  local share = ("%.0f%%"):format(100 * ((operation.reads or 1) * x.bytes + result.bytes) / seconds / bandwidth)
  local ratio = peer.torch and ("%.2f"):format(math.min(peer.torch, peer.cupy or math.huge) / seconds) or "-"
  print(LAYOUT:format(labels[i], cell(seconds), share, cell(peer.torch), cell(peer.cupy), ratio))
  device:collect()
end
