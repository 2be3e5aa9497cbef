--- The layers that the planner was not fitted to, and matmul, beside PyTorch: cuDNN and cuBLAS on a card, oneDNN
--- on a CPU. It prints each job, and then a summary of each class.
---
---   lua5.4 bench/layers.lua [JOBS [PART PARTS]]
---
--- JOBS is Lua patterns for "class: name", between commas. With PART and PARTS it only builds the kernels for that
--- share of the jobs, so that several processes can fill the cache at once.
local cl = require "lunacl"
local forget_plans = require("lunacl.plan.operation").forget_plans
local jobs = require "bench.support.jobs"
local new_case = require "bench.support.conv_case"
local pytorch = require "bench.support.pytorch"
local timing = require "bench.support.timing"

local device = cl.device()
local info, on_cpu = require("lunacl.runtime.devices").info_of(device), device.type == "cpu"
local part, parts = tonumber(arg[2]), tonumber(arg[3])

local all = {}
for _, list in ipairs { jobs.matmuls "unseen", jobs.layers("unseen", on_cpu and { 1, 8 } or { 1, 8, 64 }) } do
  for _, job in ipairs(list) do
    local suits = not on_cpu or job.class == "float32" or job.class == "matmul float32" and job.x[1] <= 2048
    all[#all + 1] = suits and jobs.matches(job, arg[1]) and job or nil
  end
end

--- Calls `work` with the planner taking the card for one of another make.
---@param work fun(): number?
---@return number?
local function portably(work)
  local architecture = info.nvidia_architecture
  info.nvidia_architecture = nil
  forget_plans()
  local result = work()
  info.nvidia_architecture = architecture
  forget_plans()
  return result
end

---@param job bench.Job
---@return number? seconds
---@return number? portable seconds
---@return number? error
local function measure(job)
  local case <close> = new_case(device, job, part ~= nil)
  local relative
  local function time()
    relative = part and 0 or case:error_of(case.work)
    assert(relative < case:bound(), ("%s: %s: the relative error is %g"):format(job.class, job.name, relative))
    return part and case.work() or not part and timing.briefly(device, 5, case.work) or nil
  end
  local portable = job.class == "float32" and info.nvidia_architecture and portably(time) or nil
  return time(), portable, relative
end

if part then
  for i = (part - 1) * #all // parts + 1, part * #all // parts do
    measure(all[i])
    measure(setmetatable({ class = "reference", dtype = "float64" }, { __index = all[i] }))
    device:trim()
  end
  return
end

local rows, order = {}, {}

---@param class string
---@param name string
---@param ours number?
---@param theirs number?
local function count(class, name, ours, theirs)
  if ours and theirs then
    order[#order + 1], rows[class] = not rows[class] and class or nil, rows[class] or { worst = math.huge }
    local row, ratio = rows[class], theirs / ours
    row[#row + 1], row.name, row.worst = ratio, ratio < row.worst and name or row.name, math.min(ratio, row.worst)
  end
end

--- The two sides take turns, so that a change in the machine's speed hits both. A shared CPU's changes often, so
--- there each side has several rounds, and its best counts.
local JOBS_A_TURN, ROUNDS = on_cpu and 12 or 400, on_cpu and 3 or 1

---@param best table<integer, number>
---@param times table<integer, number>
local function keep_best(best, times)
  for i, seconds in pairs(times) do
    best[i] = math.min(seconds, best[i] or math.huge)
  end
end

print(("class\tjob\tlunacl us on %s\tportable\tpeer\tpeer's defaults\terror"):format(device.name))
for first = 1, #all, JOBS_A_TURN do
  local turn, plain, places = { table.unpack(all, first, math.min(#all, first + JOBS_A_TURN - 1)) }, {}, {}
  for i, job in ipairs(turn) do
    plain[#plain + 1] = job.class == "float32" and job or nil
    places[i] = job.class == "float32" and #plain
  end
  local tuned, defaults, own, portables, errors = {}, {}, {}, {}, {}
  for _ = 1, ROUNDS do
    device:trim()
    keep_best(tuned, pytorch(device, turn, "tuned"))
    keep_best(defaults, pytorch(device, plain, "default"))
    local times = {}
    for i, job in ipairs(turn) do
      times[i], portables[i], errors[i] = measure(job)
    end
    keep_best(own, times)
  end
  local default
  for i, job in ipairs(turn) do
    local ours, portable, relative = own[i], portables[i], errors[i]
    default = defaults[places[i]] or job.class == "tf32" and default or nil
    local cells = { job.class, job.name, ours, portable or 0, tuned[i] or 0, default or 0, ("%.1e"):format(relative) }
    for column = 3, 6 do
      cells[column] = cells[column] > 0 and ("%.1f"):format(1e6 * cells[column]) or "-"
    end
    io.stdout:write(table.concat(cells, "\t"), "\n"):flush()
    count(job.class, job.name, ours, tuned[i])
    count(job.class .. " against the defaults", job.name, ours, default)
    count(job.class .. ", portable kernels", job.name, portable, tuned[i])
  end
end

table.sort(order)
print(("\n%-34s %5s %6s %6s"):format("times the peer's speed", "jobs", "mean", "worst"))
for _, class in ipairs(order) do
  local row = rows[class]
  print(("%-34s %5d %6.2f %6.2f  %s"):format(class, #row, timing.geometric_mean(row), row.worst, row.name))
end
