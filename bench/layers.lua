--- The layers that the planner was not fitted to, and matmul, on an NVIDIA card beside cuDNN and cuBLAS at their best.
--- Each side takes its quicker layout. It prints each job, and then a summary of each class.
---
---   lua5.4 bench/layers.lua [JOBS [SECONDS]]
---
--- JOBS is Lua patterns for "class: name", between commas. Tuning and building them all takes over five minutes on 16
--- cores. With SECONDS each side stops that after so long, which leaves a random sample.
local cl = require "lunacl"
local jobs = require "bench.support.jobs"
local pytorch = require "bench.support.pytorch"
local start = require "bench.support.process"
local system = require "lunacl.system"
local timing = require "bench.support.timing"

--- A quicker job takes as long as the host's call, on both sides.
local LEAST_SECONDS = 40e-6

local device, seconds = cl.device(), tonumber(arg[2]) or 1e6
local workers = tonumber(os.getenv "JOBS" or system.run(10, "getconf", "_NPROCESSORS_ONLN"))

local chosen, numbers = {}, {}
for number, job in ipairs(jobs.unseen()) do
  if jobs.matches(job, arg[1]) then
    chosen[#chosen + 1], numbers[#chosen + 1] = job, number
  end
end
local theirs, shares, counted = pytorch(device, chosen, LEAST_SECONDS, seconds), {}, 0
for i = 1, #chosen do
  if theirs[i] then
    local worker = counted % workers + 1
    shares[worker], counted = shares[worker] or {}, counted + 1
    table.insert(shares[worker], i)
  end
end
if counted == 0 then
  return print "bench/layers.lua needs an NVIDIA card, and PyTorch"
end

io.stdout:setvbuf "line"
print(("%d jobs take the peer %g us or more on %s"):format(counted, 1e6 * LEAST_SECONDS, device.name))
local signal = os.tmpname()
for worker, share in ipairs(shares) do
  local command = { arg[-1], "bench/support/layers_run.lua", signal .. worker, tostring(seconds) }
  for _, i in ipairs(share) do
    command[#command + 1] = tostring(numbers[i])
  end
  share.process = start(command)
end
for _, share in ipairs(shares) do
  share.process:read "ready"
end

local rows, classes, has_failed = {}, {}, false

---@param class string
---@param name string
---@param ratio number
local function count(class, name, ratio)
  classes[#classes + 1], rows[class] = not rows[class] and class or nil, rows[class] or { worst = math.huge }
  local row = rows[class]
  row[#row + 1], row.name, row.worst = ratio, ratio < row.worst and name or row.name, math.min(ratio, row.worst)
end

---@param job bench.Job
---@param peer number seconds, as are the next three
---@param planes number?
---@param last number?
---@param portable number?
local function report(job, peer, planes, last, portable)
  local cells = { job.class, job.name }
  for i, own in ipairs { peer, planes or 0, last or 0, portable or 0 } do
    cells[2 + i] = own > 0 and ("%.1f"):format(1e6 * own) or "-"
  end
  print(table.concat(cells, "\t"))
  local ratio = peer / math.min(planes or math.huge, last or math.huge)
  count(job.class, job.name, ratio)
  if job.name:find "^picture" then
    count(job.class .. ", large pictures", job.name, ratio)
  end
  if portable then
    count("float32, portable kernels", job.name, peer / portable)
  end
end

print "class\tjob\tpeer, us\tplanes\tchannels last\tportable"
for worker, share in ipairs(shares) do
  assert(io.open(signal .. worker, "w")):close()
  local ours = share.process:finish()
  os.remove(signal .. worker)
  for _, line in ipairs(share.process.words) do
    print(line)
  end
  has_failed = has_failed or not ours or share.process.words[1] ~= nil
  for _, i in ipairs(ours and share or {}) do
    local planes, last = ours[numbers[i] .. "/planes"], ours[numbers[i] .. "/last"]
    if planes or last then
      report(chosen[i], theirs[i], planes, last, ours[numbers[i] .. "/portable"])
    end
  end
end
os.remove(signal)

table.sort(classes)
print(("\n%-34s %5s %6s %6s"):format("times the peer's speed", "jobs", "median", "worst"))
for _, class in ipairs(classes) do
  local row = rows[class]
  print(("%-34s %5d %6.2f %6.2f  %s"):format(class, #row, timing.median(row), row.worst, row.name))
end
assert(not has_failed, "some jobs have failed")
