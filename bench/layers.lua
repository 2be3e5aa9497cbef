--- The layers that the planner was not fitted to, and matmul, on an NVIDIA card beside cuDNN and cuBLAS at their best.
--- Each side takes its quicker layout. It prints each job, and then a summary of each class.
---
---   lua5.4 bench/layers.lua [JOBS]
---
--- JOBS is Lua patterns for "class: name", between commas. With --build and numbers of jobs after it, it only builds
--- their kernels, so that several processes can fill the cache at once.
local cl = require "lunacl"
local families = require "lunacl.runtime.tuning.families"
local forget_plans = require("lunacl.plan.operation").forget_plans
local jobs = require "bench.support.jobs"
local new_case = require "bench.support.conv_case"
local pytorch = require "bench.support.pytorch"
local start = require "bench.support.process"
local timing = require "bench.support.timing"
local with = require("lunacl.plan.nodes").with

--- A quicker job takes as long as the host's call, on both sides.
local LEAST_SECONDS = 40e-6

local BUILDERS = 12

local device = cl.device()
local info, only_builds = require("lunacl.runtime.devices").info_of(device), arg[2] == "--build"

local all = {}
for _, list in ipairs { jobs.matmuls "unseen", jobs.layers("unseen", { 1, 8, 64 }) } do
  for _, job in ipairs(list) do
    all[#all + 1] = jobs.matches(job, arg[1]) and job or nil
  end
end

--- Calls `work` with the planner taking the card for one of another make.
---@param work fun(): number
---@return number
local function portably(work)
  local architecture, family_of = info.nvidia_architecture, families.of
  info.nvidia_architecture = nil
  local family = family_of(with(info, {})) -- that of `info` itself is known already, and has tensor cores
  function families.of()
    return family
  end
  forget_plans()
  local result = work()
  info.nvidia_architecture, families.of = architecture, family_of
  forget_plans()
  return result
end

--- Seconds in one layout, and those of the portable kernels if the job counts for them.
---@param job bench.Job
---@return number
---@return number?
local function measure(job)
  local case <close> = new_case(device, job, only_builds)
  local function time()
    if only_builds then
      return case.work() or 0
    end
    local relative = case:error_of(case.work)
    assert(relative < case:bound(), ("%s: %s: the relative error is %g"):format(job.class, job.name, relative))
    return timing.briefly(device, 5, case.work)
  end
  return time(), job.class == "float32" and portably(time) or nil
end

---@param job bench.Job
---@param fields table
---@return bench.Job
local function changed(job, fields)
  return setmetatable(fields, { __index = job })
end

--- The same for each layout.
---@param job bench.Job
---@return number[] seconds
---@return number[] portable
local function measure_layouts(job)
  local seconds, portable = {}, {}
  for i = 1, job.operation == "matmul" and 1 or 2 do
    seconds[i], portable[i] = measure(changed(job, { channels_last = i == 2 }))
  end
  return seconds, portable
end

if only_builds then
  for i = 3, #arg do
    local job = all[tonumber(arg[i])]
    measure_layouts(job)
    measure_layouts(changed(job, { class = "reference", dtype = "float64" }))
    device:trim()
  end
  return
end

local theirs, counted, builders = pytorch(device, all, LEAST_SECONDS), {}, {}
for i = 1, #all do
  counted[#counted + 1] = theirs[i] and i or nil
end
if #counted == 0 then
  return print "bench/layers.lua needs an NVIDIA card, and PyTorch"
end
for part = 1, BUILDERS do
  local command = { arg[-1], arg[0], arg[1] or ".", "--build" }
  for i = (part - 1) * #counted // BUILDERS + 1, part * #counted // BUILDERS do
    command[#command + 1] = tostring(counted[i])
  end
  builders[part] = start(command)
end
for _, builder in ipairs(builders) do
  builder:finish()
end

local rows, classes = {}, {}

---@param class string
---@param name string
---@param ratio number
local function count(class, name, ratio)
  classes[#classes + 1], rows[class] = not rows[class] and class or nil, rows[class] or { worst = math.huge }
  local row = rows[class]
  row[#row + 1], row.name, row.worst = ratio, ratio < row.worst and name or row.name, math.min(ratio, row.worst)
end

print(("class\tjob\tpeer, us on %s\tlunacl\tchannels last\tportable\tchannels last"):format(device.name))
for _, i in ipairs(counted) do
  local job, seconds, portable = all[i], measure_layouts(all[i])
  local cells = { job.class, job.name, theirs[i], seconds[1], seconds[2] or 0, portable[1] or 0, portable[2] or 0 }
  for column = 3, #cells do
    cells[column] = cells[column] > 0 and ("%.1f"):format(1e6 * cells[column]) or "-"
  end
  io.stdout:write(table.concat(cells, "\t"), "\n"):flush()
  local ratio = theirs[i] / math.min(table.unpack(seconds))
  count(job.class, job.name, ratio)
  if job.name:find "^picture" then
    count(job.class .. ", large pictures", job.name, ratio)
  end
  if portable[1] then
    count("float32, portable kernels", job.name, theirs[i] / math.min(table.unpack(portable)))
  end
end

table.sort(classes)
print(("\n%-34s %5s %6s %6s"):format("times the peer's speed", "jobs", "median", "worst"))
for _, class in ipairs(classes) do
  local row = rows[class]
  print(("%-34s %5d %6.2f %6.2f  %s"):format(class, #row, timing.median(row), row.worst, row.name))
end
