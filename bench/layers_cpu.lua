--- Single layers on a CPU beside ONNX Runtime: those that the planner was not fitted to, large pictures with few
--- channels, and the products of transformers. Each side has fixed weights and its quicker layout, and the least of its
--- times counts. It prints each job, and then the median and the worst of those that take the peer 0.04 ms or more.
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

--- Seconds in the quicker layout: planes, channels last, or for a picture's few channels, from one to the other.
---@param job bench.Job
---@return number
local function measure(job)
  local case <close>, least = new_case(device, job), math.huge
  local name = (job.operation == "conv" and "conv%dd" or "conv_transpose%dd"):format(#job.w - 2)
  local apply, w = job.operation == "matmul" and case.a.matmul or conv[name], case.b
  local layer = cl.compile(function(x, y)
    apply(x, w, with(job.options, { out = y }))
  end)
  local function work()
    layer(case.a, case.y)
  end
  for _, array in ipairs(job.operation == "matmul" and { "" } or { "", "y", "a" }) do
    case[array] = case[array] and turned(case[array])
    if array ~= "y" or job.x[2] <= 4 then
      local relative = case:error_of(work)
      assert(relative < case:bound(), ("%s: the relative error is %g"):format(job.name, relative))
      local start, runs = cl.now(), 0
      while runs < LEAST_RUNS or cl.now() - start < SECONDS do
        local calls, before = math.max(1, math.min(10, math.floor(0.001 / least))), cl.now()
        for _ = 1, calls do
          work()
        end
        device:finish()
        least, runs = math.min(least, (cl.now() - before) / calls), runs + 1
      end
    end
  end
  return least
end

--- The two sides take turns, so that a change in the machine's speed hits both. A job that is short enough to fall
--- within one slow spell gets a second round.
local JOBS_A_TURN, SHORT_SECONDS, LEAST_SECONDS = 16, 2e-3, 4e-5

--- Adds a round to the least seconds of each job.
---@param turn bench.Job[]
---@param ours table<bench.Job, number>
---@param theirs table<bench.Job, number> 0 without the peer
local function add_round(turn, ours, theirs)
  local times = peer(python, "layers_onnxruntime.py", turn, tostring(device:info().compute_units))
  for i, job in ipairs(turn) do
    ours[job] = math.min(measure(job), ours[job] or math.huge)
    theirs[job] = math.min(times[i] or 0, theirs[job] or math.huge)
  end
end

local classes = { { name = "all layers" } }
print(("class\tjob\tlunacl us on %s\tpeer\ttimes the peer's speed"):format(device.name))
for first = 1, #all, JOBS_A_TURN do
  local turn = { table.unpack(all, first, math.min(#all, first + JOBS_A_TURN - 1)) }
  local own, theirs, short = {}, {}, {}
  add_round(turn, own, theirs)
  for _, job in ipairs(turn) do
    short[#short + 1] = theirs[job] >= LEAST_SECONDS and theirs[job] < SHORT_SECONDS and job or nil
  end
  add_round(short, own, theirs)
  for _, job in ipairs(turn) do
    local ours, other = own[job], theirs[job]
    print(("%s\t%s\t%.1f\t%.1f\t%.2f"):format(job.class, job.name, 1e6 * ours, 1e6 * other, other / ours))
    io.stdout:flush()
    if other >= LEAST_SECONDS then
      if not classes[job.class] then
        classes[job.class] = { name = job.class }
        table.insert(classes, classes[job.class])
      end
      for _, class in ipairs { classes[job.class], job.class ~= "matmul" and classes[1] or nil } do
        local ratio = other / ours
        class[#class + 1], class.worst =
          ratio, ratio <= math.min(ratio, table.unpack(class)) and job.name or class.worst
      end
    end
  end
  device:trim()
end

print(("\n%-26s %5s %6s %6s"):format("times ONNX Runtime's speed", "jobs", "median", "worst"))
for _, class in ipairs(classes) do
  if class[1] then
    local median = timing.median(class)
    print(("%-26s %5d %6.2f %6.2f  %s"):format(class.name, #class, median, class[1], class.worst))
  end
end
