--- Times the variants that the planner weighs, and prints a line of JSON for each job. bench/fit_costs.py
--- fits the planner's costs to those lines.
---
---   lua5.4 bench/conv_variants.lua [JOBS [MOST [PART PARTS]]] > times.json
---
--- JOBS is Lua patterns for "class: name", between commas. MOST bounds the variants of a job. With PART and
--- PARTS it only builds that share of them, so that several processes can fill the cache at once.
local builder = require "lunacl.runtime.builder"
local candidates = require "lunacl.linalg.candidates"
local cl = require "lunacl"
local costs = require "lunacl.linalg.costs"
local jobs = require "bench.support.jobs"
local json = require "dkjson"
local launch = require "lunacl.linalg.launch"
local new_case = require "bench.support.conv_case"
local operation = require "lunacl.plan.operation"
local product = require "lunacl.linalg.product"
local simplify = require "lunacl.linalg.simplify"
local timing = require "bench.support.timing"
local tune = require "lunacl.linalg.tune"

local device = cl.device()
local info, on_cpu = device:info(), device.type == "cpu"
local most, part, parts = tonumber(arg[2]) or 16, tonumber(arg[3]), tonumber(arg[4])

--- The problem that a case's call makes, and the buffers that it would be launched on.
---@param case bench.Case
---@return lunacl.Problem
---@return lunacl.Buffer[]
local function intercept(case)
  local add, problem, buffers = product.add, nil, nil
  local operands = case.job.operation == "input_gradient" and { case.b, case.a } or { case.a, case.b }
  operation.forget_plans()
  function product.add(_, p, arrays)
    local x = arrays.x.storage < arrays.w.storage and 1 or 2
    local w = operands[3 - x]
    problem, buffers = simplify(p), { operands[x], w, w, w, case.y }
  end
  case.work()
  product.add = add
  return problem, buffers
end

--- The likeliest variants. Those that other cards would get are among them, with a few of each kind.
---@param p lunacl.Problem
---@return lunacl.ProductVariant[]
local function variants_for(p)
  local chosen, best, counts, list = {}, {}, {}, candidates.list(info, p)
  table.remove(list) -- the plain kernel has no costs
  for _, variant in ipairs(list) do
    local kind, tiling = variant.work.kind, variant.tiling
    local is_twin = kind == "tiles" and p.precision == nil and p.input == "float32" or kind:find "^mma"
    best[kind], counts[kind], counts[tiling] = best[kind] or variant.time, counts[kind] or 0, counts[tiling] or 0
    local is_near = variant.time < 2.5 * (is_twin and math.min(best[kind], 2 * list[1].time) or list[1].time)
    if is_near and counts[tiling] < 3 and counts[kind] < most // (kind:find "^mma" and 8 or is_twin and 3 or 1) then
      chosen[#chosen + 1], counts[kind], counts[tiling] = variant, counts[kind] + 1, counts[tiling] + 1
    end
  end
  return chosen
end

local turns, distinct = {}, 0

---@param p lunacl.Problem
local function build_share(p)
  for _, variant in ipairs(variants_for(p)) do
    local completed = launch.completed(info, p, variant)
    local name = completed.name .. variant.defines.CARRY_EVERY
    if not turns[name] then
      turns[name], distinct = true, distinct + 1
      local _ = distinct % parts == part - 1 and builder.build(device, completed)
    end
  end
end

---@param case bench.Case
---@param p lunacl.Problem
---@param buffers lunacl.Buffer[]
local function time_variants(case, p, buffers)
  local rows = {}
  for i, variant in ipairs(variants_for(p)) do
    local work = tune.runner(p, variant, buffers)
    local relative = work and case:error_of(work)
    rows[i] = { label = candidates.label(variant), name = variant.name, is_refused = not work, error = relative }
    if relative and relative < case:bound() then
      rows[i].microseconds, rows[i].estimate = 1e6 * timing.briefly(device, 3, work), variant.time
      rows[i].work, rows[i].load = variant.work, costs.load(info, p, variant)
    end
  end
  print(json.encode { class = case.job.class, name = case.job.name, flops = case.flops, variants = rows })
  io.stdout:flush()
end

local layers = jobs.layers("fitted", on_cpu and { 1, 8 } or { 1, 8, 64 })
for _, list in ipairs { layers, jobs.matmuls "fitted", jobs.listed() } do
  for _, job in ipairs(list) do
    local is_wanted = not job.class:find "bfloat16" and (not on_cpu or job.dtype == "float32" and not job.precision)
    if is_wanted and jobs.matches(job, arg[1]) then
      local case <close> = new_case(device, job, part ~= nil)
      local p, buffers = intercept(case)
      if part then
        case:__close()
        device:trim() -- the other processes need the memory
        build_share(p)
      else
        time_variants(case, p, buffers)
      end
    end
  end
end
