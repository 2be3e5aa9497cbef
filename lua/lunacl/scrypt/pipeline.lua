--- Streaming passwords or labels through ROMix in batches, in whatever memory there is.
---
--- The host takes one batch while the device computes the next. When memory runs out, at any
--- point, the pipeline puts back what it has not delivered, and plans again with less.
local BYTE_SECONDS = require("lunacl.runtime.tuning.gpu").scrypt.byte_seconds
local backlog = require "lunacl.scrypt.backlog"
local builder = require "lunacl.runtime.builder"
local devices = require "lunacl.runtime.devices"
local errors = require "lunacl.support.errors"
local families = require "lunacl.runtime.tuning.families"
local hashing = require "lunacl.scrypt.hashing"
local new_scope = require "lunacl.runtime.scope"
local now = require("lunacl.core").now
local planner = require "lunacl.scrypt.plan"
local reference = require "lunacl.scrypt.reference"
local romix = require "lunacl.scrypt.romix"
local runner = require "lunacl.plan.runner"
local take_turn = require "lunacl.scrypt.turns"
local variants = require "lunacl.scrypt.variants"

local pipeline = {}

local info_of = devices.info_of

--- Items are counted from 0. `enqueue` queues a batch, and starts reading its results. It gets the launchers of
--- `file`, and `mix`, which takes a number of hashes through ROMix.
---@class lunacl.ScryptJob
---@field problem lunacl.RomixProblem
---@field result_bytes integer of each item
---@field secret boolean whether to wipe device memory afterwards
---@field file lunacl.HashingFile
---@field enqueue fun(launch: table, state: lunacl.Buffer, mix: function, first: integer, count: integer): lunacl.Event
---@field expected fun(item: integer, sleep: fun(seconds: number)?): string? one result, computed on the host
---@field deliver fun(results: string, first: integer, count: integer): boolean? true stops the job
---@field backlog lunacl.Backlog? shared with other devices; by default all of the problem's items
---@field always_check boolean? true to check every batch, however much that costs the host
---@field next_check number? when the host has rested enough for another
---@field wait fun(event: lunacl.Event)? how to wait; it may yield
---@field sleep fun(seconds: number)? set by pipeline.run

--- Drivers need some of the card for themselves.
local CARD_SHARE = 0.97

--- Of the time, for checking results on the host.
local CHECK_SHARE = 0.1

---@class lunacl.ScryptBatch
---@field first integer
---@field count integer
---@field reading lunacl.Event?

--- Compares one result with the host's, which is computed while the device works.
---@param device lunacl.Device
---@param job lunacl.ScryptJob
---@param run lunacl.Romix
---@param batch lunacl.ScryptBatch
---@return string results
local function receive(device, job, run, batch)
  local reading <close> = assert(batch.reading)
  -- The last of the first batch, and then all over the place.
  local sample = ((batch.first * 0x9E3779B97F4A7C15 >> 16) + batch.count - 1) % batch.count
  local start, expected = now(), nil
  if job.always_check or start >= (job.next_check or start) and reference.affordable(device, job.problem) then
    expected = job.expected(batch.first + sample, job.sleep)
    job.next_check = start + (now() - start) / CHECK_SHARE
  end
  run.wait(reading)
  local results, size = reading:result(), job.result_bytes
  if expected and results:sub(sample * size + 1, (sample + 1) * size) ~= expected then
    device:fail(
      ("it computed a wrong scrypt result for item %d; suspect its memory, its clocks or its driver"):format(
        batch.first + sample + 1
      )
    )
  end
  return results
end

---@class lunacl.ScryptProgress
---@field backlog lunacl.Backlog
---@field taken lunacl.ScryptBatch[] and not yet delivered, from the oldest
---@field stopped boolean?
---@field obtained integer? the bytes that the last try had, if it could not get all it planned

---@param device lunacl.Device
---@param job lunacl.ScryptJob
---@param plan lunacl.BuiltRomixPlan
---@param progress lunacl.ScryptProgress
local function stream(device, job, plan, progress)
  local scope <close> = new_scope(device, job.secret)
  local fitted, run = errors.if_memory_allows(romix.open, scope, plan.build[1], job.problem, plan, job.wait)
  if not fitted then
    progress.obtained = scope.bytes
    error(run, 0)
  end

  local function mix(hashes)
    run:mix(hashes)
  end
  local taken, launch = progress.taken, hashing.launchers(hashing.build(device, job.file), run.wait)
  repeat
    local first, count = progress.backlog:take(math.max(1, plan.batch // job.problem.p))
    if first then
      taken[#taken + 1] = { first = first, count = count }
      taken[#taken].reading = job.enqueue(launch, run.state, mix, first, count)
    end
    if #taken > (first and 1 or 0) then
      local results = receive(device, job, run, taken[1])
      local batch = table.remove(taken, 1)
      progress.stopped = job.deliver(results, batch.first, batch.count)
    end
  until progress.stopped or #taken == 0
end

---@param progress lunacl.ScryptProgress
local function put_back(progress)
  for _, batch in ipairs(progress.taken) do
    local _ <close> = batch.reading
    progress.backlog:put(batch.first, batch.count)
  end
  progress.taken = {}
end

---@param device lunacl.Device
---@return integer
local function free_bytes(device)
  local memory = device:memory()
  return math.min(memory.limit, math.floor(memory.total * CARD_SHARE)) - memory.used
end

---@param device lunacl.Device
---@param job lunacl.ScryptJob
---@param budget integer
---@param candidates lunacl.RomixVariant[]
---@return lunacl.RomixPlan?
local function choose(device, job, budget, candidates)
  return planner.choose(info_of(device), job.problem, budget, candidates)
end

--- The free bytes; after a collection if garbage could be what makes the job slow or impossible.
---@param device lunacl.Device
---@param job lunacl.ScryptJob
---@param candidates lunacl.RomixVariant[]
---@return integer
local function first_budget(device, job, candidates)
  local budget, used = free_bytes(device), device:memory().used
  if used > 0 then
    local current, ideal = choose(device, job, budget, candidates), choose(device, job, budget + used, candidates)
    if not current or (ideal and ideal.seconds < 0.95 * current.seconds) then
      device:collect()
      device:collect() -- for buffers that a finalizer dropped
    end
  end
  return free_bytes(device)
end

---@param device lunacl.Device
---@param problem lunacl.RomixProblem
---@param last_error string?
local function raise_shortage(device, problem, last_error)
  local memory = device:memory()
  errors.raise(
    "out_of_memory",
    "scrypt with n = %d and r = %d does not fit, even with 1 table entry in %d kept: %.0f bytes asked for, "
      .. "%d bytes in use, %d bytes allowed. Lower n or r, or free memory\n%s",
    problem.n,
    problem.r,
    math.min(problem.n, planner.LARGEST_GAP),
    planner.least_bytes(problem),
    memory.used,
    memory.limit,
    last_error and errors.message(last_error) or device:memory_report()
  )
end

--- OpenCL cannot tell how much of a card is free, but a failed try can.
---@param plan lunacl.RomixPlan
---@param obtained integer?
---@param failures integer so far
---@return integer
local function smaller_budget(plan, obtained, failures)
  local ceiling = plan.bytes * (failures < 4 and 7 or 4) // 8
  if not obtained then
    return ceiling
  end
  -- Less than one more table buffer is free, beyond what was obtained.
  local one_table = plan.tiles_per_table * plan.tile_bytes
  return math.min(ceiling, obtained > one_table and obtained or obtained + one_table)
end

--- The planner's costs are fitted to NVIDIA's compute units, which have 128 lanes.
---@param device lunacl.Device
---@param plan lunacl.RomixPlan
---@return number
local function seconds_of(device, plan)
  local slowness = device.type == "cpu" and 1 or 128 / families.of(info_of(device)).lanes
  return plan.seconds * slowness + plan.bytes * BYTE_SECONDS
end

--- No launch is shorter than one step of ROMix, and one longer than this is too near a display watchdog's 2 s.
local LONGEST_STEP_SECONDS = 0.25

---@param device lunacl.Device
---@param problem lunacl.RomixProblem
---@return lunacl.RomixPlan? plan in the memory that is free
---@return boolean has_long_steps
local function foresee(device, problem)
  local info = info_of(device)
  local plan = planner.choose(info, problem, free_bytes(device), variants.candidates(info, problem.r))
  return plan, plan ~= nil and device.type ~= "cpu" and plan.wave_seconds / problem.n > LONGEST_STEP_SECONDS
end

--- With a smaller r a step is short enough at any gap, and planning to find that out would only take time.
local LEAST_RISKY_R = 32

--- Whether r is so large that no cut would make the device's launches short enough.
---@param device lunacl.Device
---@param problem lunacl.RomixProblem
---@return boolean
function pipeline.has_long_steps(device, problem)
  return problem.r >= LEAST_RISKY_R and select(2, foresee(device, problem))
end

--- About how many seconds the problem would take in the memory that is free; nil if it does not fit, or has long steps.
---@param device lunacl.Device
---@param problem lunacl.RomixProblem
---@return number?
function pipeline.estimate(device, problem)
  local plan, has_long_steps = foresee(device, problem)
  return plan and not has_long_steps and seconds_of(device, plan) or nil
end

---@class lunacl.BuiltRomixPlan: lunacl.RomixPlan
---@field build lunacl.Build

--- The quickest plan within a budget whose kernel works.
---@param device lunacl.Device
---@param job lunacl.ScryptJob
---@param budget integer
---@param shortage string? that the last plan ran into
---@return lunacl.BuiltRomixPlan
local function plan_within(device, job, budget, shortage)
  local candidates, refusals = variants.candidates(info_of(device), job.problem.r), {}
  return builder.realise(device, function(outcomes)
    local plan = candidates[1] and choose(device, job, budget, candidates) ---@type any
    if not plan and refusals[1] and not (shortage and candidates[1]) then
      builder.give_up(outcomes, "scrypt", refusals) -- the variants that would fit are refused
    end
    plan = plan or raise_shortage(device, job.problem, shortage)
    local build, refusal = builder.usable(outcomes, romix.variant(job.problem, plan))
    if build then
      plan.build, build.sleep = build, job.sleep
      return { build }, plan
    end
    refusals[#refusals + 1] = refusal
    for i = #candidates, 1, -1 do
      if candidates[i] == plan.variant then
        table.remove(candidates, i)
      end
    end
    return nil, nil
  end) --[[@as lunacl.BuiltRomixPlan]]
end

--- Runs the job to its end, or until `deliver` stops it.
---@param device lunacl.Device
---@param job lunacl.ScryptJob
---@param sleep fun(seconds: number)? to wait with
---@return number seconds that its plan was estimated to take
function pipeline.run(device, job, sleep)
  local turn <close> = sleep and take_turn(device, sleep)
  if turn then
    job.sleep = turn.sleep
    function job.wait(event)
      event:await { sleep = turn.sleep }
    end
  end
  hashing.build(device, job.file, job.sleep)
  local progress, failures = { backlog = job.backlog or backlog.new(0, job.problem.items), taken = {} }, 0
  local _ <close> = setmetatable(progress, { __close = put_back })
  local budget = first_budget(device, job, variants.candidates(info_of(device), job.problem.r))
  return runner.shrinking(plan_within(device, job, budget), function(plan)
    progress.obtained = nil
    stream(device, job, plan, progress)
    return seconds_of(device, plan)
  end, function(plan, shortage)
    put_back(progress)
    failures = failures + 1
    local is_done = progress.stopped or progress.backlog:is_empty()
    return not is_done and plan_within(device, job, smaller_budget(plan, progress.obtained, failures), shortage) or nil
  end)
end

return pipeline
