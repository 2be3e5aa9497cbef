--- Keys and labels from the host's cores and vector instructions. No OpenCL is used.
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local host = require "lunacl.scrypt.host"
local host_plan = require "lunacl.scrypt.host_plan"
local host_queue = require "lunacl.scrypt.host_queue"

local on_host = {}

--- The benchmarks and the specs also try the slower ones.
on_host.instructions = host.instruction_sets()[1]

--- Between two looks for Ctrl-C.
local WAIT_SECONDS = 0.02

--- Labels are handed over about this often.
local BATCH_SECONDS = 1

--- Less than this is taken without asking the system what it has, which takes longer than such a hash.
local TRIFLE_BYTES = 4 << 20

--- Counting reads the files of the cgroups, which takes longer than a small hash. So a count serves for a second.
local cores, counted_at = 1, -math.huge

---@return integer
local function count_cores()
  if core.now() > counted_at + 1 then
    cores, counted_at = host.cores(), core.now()
  end
  return cores
end

---@class lunacl.HostSettings
---@field max_memory integer?
---@field sleep fun(seconds: number)?
---@field outlook lunacl.HostOutlook? if the caller has it already

---@class lunacl.HostOutlook
---@field plan lunacl.HostPlan? nil if the problem does not fit
---@field budget integer bytes for this problem
---@field room integer bytes for all jobs of this Lua state

---@param problem lunacl.HostProblem
---@param max_memory integer?
---@return lunacl.HostOutlook
function on_host.outlook(problem, max_memory)
  local machine = { cores = count_cores(), instructions = on_host.instructions }
  local function within(room)
    local budget = math.min(room, max_memory or room)
    return { plan = host_plan.choose(problem, machine, budget), budget = budget, room = room }
  end
  local outlook = within(core.host_limit(false))
  return outlook.plan and outlook.plan.bytes <= TRIFLE_BYTES and outlook or within(core.host_limit(true))
end

--- Returns how the job ended: "done", "orphan", or "new" if there was no memory to start it.
---@param ticket lunacl.HostTicket
---@param sleep fun(seconds: number)?
---@return string
local function see_through(ticket, sleep)
  local job, began = ticket.job, core.now()
  if sleep then
    host_queue.join(ticket)
  else
    ticket.refused = not job:start(ticket.plan.workers, ticket.plan.ways, false)
  end
  while true do
    if sleep then
      host_queue.serve(count_cores())
    end
    local state, needs_us = job:wait(sleep and 0 or WAIT_SECONDS)
    if ticket.refused or state ~= "new" and state ~= "running" then
      return state
    elseif sleep then
      sleep(core.pause(needs_us and 0 or core.now() - began))
    end
  end
end

---@param problem lunacl.HostProblem
---@param outlook lunacl.HostOutlook
---@return lunacl.HostPlan
local function plan_of(problem, outlook)
  return outlook.plan
    or errors.raise(
      "out_of_memory",
      "scrypt with n = %d and r = %d does not fit on the host, even if it recomputes most of its table: %.0f bytes "
        .. "asked for, %d bytes allowed by max_memory, the memory limit and the system. Lower n or r, or allow more",
      problem.n,
      problem.r,
      host_plan.least_bytes(problem),
      outlook.budget
    )
end

---@param problem lunacl.HostProblem
---@param plan lunacl.HostPlan
---@param ... string[]|string
---@return lunacl.HostJob
local function new_job(problem, plan, ...)
  local task = setmetatable({ gap = plan.gap, instructions = on_host.instructions.name }, { __index = problem })
  local made, job = pcall(host.job, task, ...)
  if not made and job == "not enough memory" then
    local advice = "the host has no memory for %d results of %d bytes; ask for less at a time"
    errors.raise("out_of_memory", advice, problem.items, problem.length)
  end
  return made and job --[[@as lunacl.HostJob]] or error(job, 0)
end

--- If the system refuses memory, it plans again with less.
---@param problem lunacl.HostProblem
---@param first_input string[]|string as for host.job, and so is the second
---@param second_input string[]|string
---@param settings lunacl.HostSettings
---@param use fun(job: lunacl.HostJob, plan: lunacl.HostPlan): ...
---@return ... from `use`, which gets the job when it is done
local function compute(problem, first_input, second_input, settings, use)
  local outlook, has_collected = settings.outlook or on_host.outlook(problem, settings.max_memory), false
  while true do
    local plan = plan_of(problem, outlook)
    local job <close> = new_job(problem, plan, first_input, second_input)
    local ending = see_through({ job = job, plan = plan, room = outlook.room }, settings.sleep)
    if ending == "done" then
      return use(job, plan)
    elseif ending == "new" and not has_collected then
      has_collected = true
      collectgarbage()
    elseif ending == "new" then
      outlook = on_host.outlook(problem, math.min(outlook.budget, plan.bytes // plan.workers) // 2)
    end
  end
end

---@param request lunacl.KeyRequest
---@return lunacl.HostProblem
function on_host.key_problem(request)
  local items = #request.passwords
  return { core = "salsa", n = request.n, r = request.r, p = request.p, items = items, length = request.length }
end

---@param request lunacl.KeyRequest with at least one password
---@param settings lunacl.HostSettings
---@return string[] keys
---@return lunacl.HostPlan
---@return number seconds that the work took
function on_host.keys(request, settings)
  local problem = on_host.key_problem(request)
  return compute(problem, request.passwords, request.salts, settings, function(job, plan)
    local keys = {}
    for i = 1, problem.items do
      keys[i] = job:results(i - 1, 1)
    end
    return keys, plan, select(2, job:results(0, 0))
  end)
end

--- Hands the labels to `deliver`, in order, a batch at a time.
---@param request lunacl.LabelRequest
---@param settings lunacl.HostSettings
---@param deliver fun(labels: string, first: integer, count: integer)
function on_host.labels(request, settings, deliver)
  local problem = { core = "chacha", n = request.n, r = 1, p = 1, items = 1 << 20, length = request.size }
  local plan = plan_of(problem, on_host.outlook(problem, settings.max_memory))
  local wave = plan.workers * plan.ways
  local batch = math.ceil(math.min(1, BATCH_SECONDS / plan.seconds) * problem.items / wave) * wave
  for first = 0, request.count - 1, batch do
    problem.items = math.min(batch, request.count - first)
    local indices = request.indices and request.indices(first, problem.items)
      or host.sample(request.first, request.count, request.count, first, problem.items, 0)
    local labels = compute(problem, request.commitment, indices, settings, function(job)
      return job:results(0, problem.items)
    end)
    deliver(labels, first, problem.items)
  end
end

return on_host
