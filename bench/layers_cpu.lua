--- Single layers on a CPU beside ONNX Runtime: those that the planner was not fitted to, large pictures with few
--- channels, and the products of transformers. Each side has fixed weights and its quicker layout, and the least of its
--- times counts. It prints each job, and then the median and the worst of those that take the peer 0.04 ms or more.
---
--- The peer's time is that of its node, from its profile. lunacl has two: that of its kernels, from its own profile,
--- and the wall-clock time of a whole call, which has the host's work too.
---
---   [PYTHON=python-with-onnxruntime] lua5.4 bench/layers_cpu.lua [JOBS]
---
--- JOBS is Lua patterns for "class: name", between commas.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local jobs = require "bench.support.jobs"
local new_case = require "bench.support.conv_case"
local peer = require "bench.support.peer"
local system = require "lunacl.system"
local timing = require "bench.support.timing"
local with = require("lunacl.plan.nodes").with

local device = cl.device()
if device.type ~= "cpu" then
  return print "This one is for a CPU."
end

local OWN_PYTHON = "build/models/.onnxruntime/bin/python" -- from `make models`
local python = os.getenv "PYTHON" or system.status(OWN_PYTHON) and OWN_PYTHON or "python3"

--- Inputs, height, width, outputs, taps and stride.
local PICTURES = {
  { 64, 360, 640, 64, 3, 1 },
  { 32, 540, 960, 32, 3, 1 },
  { 64, 270, 480, 48, 3, 1 },
  { 32, 512, 512, 64, 3, 2 },
  { 64, 512, 512, 32, 1, 1 },
  { 32, 256, 256, 32, 5, 1 },
}

--- Rows, depth and columns.
local PRODUCTS = { { 1, 4096, 4096 }, { 8, 768, 3072 }, { 50, 1024, 1024 }, { 256, 512, 2048 }, { 577, 4096, 1024 } }

local all = {}

---@param class string
---@param job table
local function add(class, job)
  job = setmetatable({ class = class, dtype = "float32" }, { __index = job })
  all[#all + 1] = jobs.matches(job, arg[1]) and job or nil
end

for _, job in ipairs(jobs.layers("unseen", { 1 })) do
  if job.dtype == "float32" and not job.precision and not job.operation:find "gradient" then
    add(job.operation == "transposed" and "transposed" or job.options.groups > 1 and "grouped" or "dense", job)
  end
end
for _, row in ipairs(PICTURES) do
  local inputs, height, width, outputs, taps, stride = table.unpack(row)
  add("large picture", {
    name = ("%dx%dx%d to %d by %d/%d"):format(table.unpack(row)),
    operation = "conv",
    x = { 1, inputs, height, width },
    w = { outputs, inputs, taps, taps },
    options = { stride = { stride, stride }, padding = { taps // 2, taps // 2 }, dilation = { 1, 1 }, groups = 1 },
  })
end
for _, row in ipairs(PRODUCTS) do
  local name, x, w = table.concat(row, "x"), { row[1], row[2] }, { row[2], row[3] }
  add("matmul", { name = name, operation = "matmul", x = x, w = w, options = {} })
end

--- A copy with its channels last. The original is freed.
---@param buffer lunacl.Buffer
---@return lunacl.Buffer
local function turned(buffer)
  local own <close>, order, back = buffer, { 1 }, { 1, #buffer.shape }
  for axis = 3, #own.shape do
    order[axis - 1], back[axis] = axis, axis - 1
  end
  order[#order + 1] = 2
  return own:permute(table.unpack(order)):copy():permute(table.unpack(back))
end

--- As in bench/peers/layers_onnxruntime.py.
local LEAST_RUNS, SECONDS = 3, 0.03

--- The least seconds so far.
---@alias bench.LayerTimes {kernels: number, call: number, peer: number}

---@param work fun()
---@param least bench.LayerTimes
local function time(work, least)
  local start, runs = cl.now(), 0
  while runs < LEAST_RUNS or cl.now() - start < 2 * SECONDS do
    local calls, before, kernels = math.max(1, math.min(10, math.floor(0.001 / least.call))), cl.now(), 0
    for _ = 1, calls do
      work()
    end
    device:finish()
    least.call = math.min(least.call, (cl.now() - before) / calls)
    for _, row in ipairs(device:profile(work, { quiet = true })) do
      kernels = kernels + row.seconds
    end
    least.kernels, runs = math.min(least.kernels, kernels), runs + 1
  end
end

--- Times a job in planes, with channels last, and for a picture's few channels, from the one to the other.
---@param job bench.Job
---@param least bench.LayerTimes
local function measure(job, least)
  local case <close> = new_case(device, job)
  local name = (job.operation == "conv" and "conv%dd" or "conv_transpose%dd"):format(#job.w - 2)
  local apply, w = job.operation == "matmul" and case.a.matmul or conv[name], case.b
  local layer = cl.compile(function(x, y)
    apply(x, w, with(job.options, { out = y }))
  end)
  local function work()
    layer(case.a, case.y)
  end
  local function check_and_time()
    local relative = case:error_of(work)
    assert(relative < case:bound(), ("%s: the relative error is %g"):format(job.name, relative))
    time(work, least)
  end
  check_and_time()
  if job.operation ~= "matmul" then
    case.y = turned(case.y)
    if job.x[2] <= 4 then
      check_and_time()
    end
    case.a = turned(case.a)
    check_and_time()
  end
end

--- The two sides take turns, so that a change in the machine's speed hits both. A job that is short enough to fall
--- within one slow spell gets a second round.
local JOBS_A_TURN, SHORT_SECONDS, LEAST_SECONDS = 16, 2e-3, 4e-5

---@type table<bench.Job, bench.LayerTimes>
local times = {}

---@param turn bench.Job[]
local function add_round(turn)
  local theirs = peer(python, "layers_onnxruntime.py", turn, tostring(device:info().compute_units))
  for i, job in ipairs(turn) do
    times[job] = times[job] or { kernels = math.huge, call = math.huge, peer = math.huge }
    times[job].peer = math.min(times[job].peer, theirs[i] or 0)
    measure(job, times[job])
  end
end

print(("class\tjob\tus of lunacl's kernels on %s\tof its call\tof the peer"):format(device.name))
for first = 1, #all, JOBS_A_TURN do
  local turn, short = { table.unpack(all, first, math.min(#all, first + JOBS_A_TURN - 1)) }, {}
  add_round(turn)
  for _, job in ipairs(turn) do
    short[#short + 1] = times[job].peer >= LEAST_SECONDS and times[job].peer < SHORT_SECONDS and job or nil
  end
  add_round(short)
  for _, job in ipairs(turn) do
    local own = times[job]
    print(("%s\t%s\t%.1f\t%.1f\t%.1f"):format(job.class, job.name, 1e6 * own.kernels, 1e6 * own.call, 1e6 * own.peer))
  end
  io.stdout:flush()
  device:trim()
end

for _, side in ipairs { "kernels", "call" } do
  print(("\n%-34s %5s %6s %6s"):format(side .. ", times the peer's speed", "jobs", "median", "worst"))
  for _, class in ipairs { "all layers", "dense", "grouped", "transposed", "large picture", "matmul" } do
    local ratios, worst, name = {}, math.huge, nil
    for _, job in ipairs(all) do
      if
        times[job].peer >= LEAST_SECONDS and (job.class == class or class == "all layers" and job.class ~= "matmul")
      then
        local ratio = times[job].peer / times[job][side]
        ratios[#ratios + 1], worst, name = ratio, math.min(ratio, worst), ratio < worst and job.name or name
      end
    end
    if name then
      print(("%-34s %5d %6.2f %6.2f  %s"):format(class, #ratios, timing.median(ratios), worst, name))
    end
  end
end
