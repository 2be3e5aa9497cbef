--- Fits the costs in lua/lunacl/runtime/tuning/hopper.lua to the fitted half of the layers, with channels last.
---
---   lua5.4 bench/hopper_costs.lua > times.json    times the likely tiles of each, on an H100 or H200
---   lua5.4 bench/hopper_costs.lua times.json      prints the costs, and needs no card
local candidates = require "lunacl.linalg.candidates"
local cl = require "lunacl"
local geometry = require "lunacl.conv.geometry"
local jobs = require "bench.support.jobs"
local json = require "dkjson"
local layout = require "lunacl.support.layout"
local new_case = require "bench.support.conv_case"
local problem = require "lunacl.linalg.problem"
local problems = require "lunacl.conv.problems"
local simplify = require "lunacl.linalg.simplify"
local tune = require "lunacl.linalg.tune"

local costs = require("lunacl.runtime.tuning.hopper").costs

--- What the profile of a launch adds to its share of a stream of them, in microseconds.
local PROFILING = 2.5

---@param job bench.Job
---@return lunacl.Problem
local function problem_of(job)
  local g = geometry.forward(job.x, job.w, job.options, #job.w - 2)
  local arrays = { x = layout.contiguous(job.x), w = layout.contiguous(job.w), y = layout.contiguous(g.shape) }
  local p = problems.forward(g, job.dtype, arrays)
  for _, array in ipairs { "x", "y", "r" } do
    problem.lay_out(p, array, true)
  end
  p.precision, p.has_fixed_weights = job.precision, true
  return simplify(p)
end

--- Hopper's variants for a job, by their labels too.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table<integer|string, lunacl.ProductVariant>
local function variants_of(info, p)
  local own = {}
  for _, variant in ipairs(candidates.list(info, p)) do
    if variant.tiling:find "^hopper" then
      own[#own + 1], own[variant.tiling] = variant, variant
    end
  end
  return own
end

---@param device lunacl.Device
---@param job bench.Job
local function measure(device, job)
  local p, rows = problem_of(job), {}
  local variants = variants_of(device:info(), p)
  local case <close> = variants[1] and new_case(device, job) or nil
  for _, variant in ipairs(variants) do
    local work = variant.time < 1.7 * variants[1].time
      and tune.runner(p, variant, { case.a, case.b, case.b, case.b, case.y })
    if work then
      assert(case:error_of(work) < case:bound(), "a wrong result")
      local row = { label = variant.tiling, device = math.huge }
      for _ = 1, 3 do
        row.device = math.min(row.device, 1e6 * device:profile(work, { quiet = true })[1].seconds)
      end
      rows[#rows + 1] = row
    end
  end
  print(json.encode { class = job.class, name = job.name, variants = rows })
end

--- The mean square of the estimates' errors in logarithms. What all of a job's share counts less: it changes no choice.
---@param samples {problem: lunacl.Problem, [integer]: {variant: lunacl.ProductVariant, time: number}}[]
---@return number
---@return number # how much longer the first choices take than the best, at the geometric mean
local function misfit(samples)
  local total, lost = 0, 0
  for _, sample in ipairs(samples) do
    local sum, squares, best, chosen, least = 0, 0, math.huge, 0, math.huge
    for _, row in ipairs(sample) do
      local estimate = row.variant.remake(sample.problem).time
      local off = math.log(estimate / row.time)
      sum, squares, best = sum + off, squares + off * off, math.min(best, row.time)
      chosen, least = estimate < least and row.time or chosen, math.min(least, estimate)
    end
    total, lost = total + squares / #sample - 0.75 * (sum / #sample) ^ 2, lost + math.log(chosen / best)
  end
  return total / #samples, math.exp(lost / #samples)
end

---@param path string
---@param all table<string, bench.Job>
local function fit(path, all)
  local info, samples, names = require("spec.support.devices").h100, {}, {}
  require("lunacl.runtime.tuning.gpu_costs").common.call = 0 -- the times are the device's alone
  for line in io.lines(path) do
    local record = json.decode(line) --[[@as table]]
    local job = all[record.class .. record.name]
    local sample = { problem = job and problem_of(job) }
    local variants = job and variants_of(info, sample.problem) or {}
    for _, row in ipairs(record.variants) do
      sample[#sample + 1] = variants[row.label] and { variant = variants[row.label], time = row.device - PROFILING }
    end
    samples[#samples + 1] = sample[1] and sample or nil
  end
  for name in pairs(costs) do
    names[#names + 1] = name
  end
  table.sort(names)
  local least = misfit(samples)
  for _, step in ipairs { 1.5, 1.5, 1.2, 1.2, 1.1, 1.1, 1.04, 1.04 } do
    for _, name in ipairs(names) do
      for _, factor in ipairs { step, 1 / step } do
        costs[name] = costs[name] * factor
        local own = misfit(samples)
        costs[name], least = costs[name] / (own < least and 1 or factor), math.min(own, least)
      end
    end
  end
  for _, name in ipairs(names) do
    print(("%s = %.3g,"):format(name, costs[name]))
  end
  print(
    ("-- off by %.1f%%; the first choices take %.3f times the best"):format(
      100 * least ^ 0.5,
      select(2, misfit(samples))
    )
  )
end

local all = {}
for _, job in ipairs(jobs.layers("fitted", { 1, 8, 64 })) do
  if job.operation == "conv" and #job.w < 5 then
    job.channels_last, all[job.class .. job.name] = true, job
    if not arg[1] then
      measure(cl.device(), job)
    end
  end
end
if arg[1] then
  fit(arg[1], all)
end
