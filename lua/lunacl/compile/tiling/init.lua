--- Running a compiled job whole if it fits, and else in tiles whose result is the same.
---
---   lowering     takes out the folds over a whole picture, and frames each storage
---   regions      works out what a tile needs of each node
---   sizes        chooses the tiles of a pass
---   schedules    chooses the passes, and the arrays that are kept between them
---   tile_plans   plans the tiles that have one graph once
---   passes       runs them, and shrinks them after a shortage
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local info_of = require("lunacl.runtime.devices").info_of
local lowered = require "lunacl.compile.tiling.lowering"
local new_job = require "lunacl.compile.tiling.jobs"
local new_scope = require "lunacl.runtime.scope"
local runner = require "lunacl.plan.runner"
local schedules = require "lunacl.compile.tiling.schedules"
local shortages = require "lunacl.compile.tiling.shortages"
local tile_plans = require "lunacl.compile.tiling.tile_plans"
local view = require "lunacl.plan.view"

local tiling = {}

--- A schedule that has failed is followed by one for this share of its room.
local SHRINKAGE = 0.7

--- A schedule serves until there is so many times the room that it was made for.
local MOST_GROWTH = 1.2

--- Each refusal by the driver costs collections. So what it gives is measured at most once in so many times as long.
local REST = 20

--- A smaller result is taken to be granted.
local LARGE_BYTES = 1 << 20

--- What a task keeps for its tiles.
---@class lunacl.TiledTask: lunacl.Task
---@field with_copies fun(): lunacl.Graph gives its graph with no array made in place in another
---@field lowered lunacl.LoweredGraph?
---@field programs table<string, boolean> of the products in them
---@field last {room: number, sinks: string, schedule: lunacl.Schedule}?
---@field granted number? bytes that the driver gave when it last refused more
---@field refusal {missing: number, ends: number}? what it then lacked, and until when that is taken to be so

--- The plan that the runner would take, if its results alone do not rule that out.
---@param task lunacl.Task
---@return lunacl.WholePlan?
local function whole_plan(task)
  local most = math.min(select(2, core.room(task.device)), info_of(task.device).max_allocation)
  for _, result in ipairs(task.graph.results) do
    if view.bytes(result) > most then
      return nil
    end
  end
  return runner.plan(task, runner.level(task, 0) --[[@as integer]])
end

---@param task lunacl.Task
---@return lunacl.PlanMemory? # of that plan
local function whole_memory(task)
  local plan = whole_plan(task)
  return plan and plan.memory
end

--- Whether the last schedule was made for about this room.
---@param task lunacl.TiledTask
---@param room number
---@return boolean
local function is_current(task, room)
  return task.last ~= nil and task.last.room <= room and room <= MOST_GROWTH * task.last.room
end

--- If it does not, garbage is collected, so that the tiles know their room.
---@param task lunacl.Task
---@return boolean
function tiling.fits_whole(task)
  if task.plans[0] and runner.fits(task.plans[0]) then
    return true
  end
  local plan = whole_plan(task)
  local fits = plan ~= nil and runner.fits(plan)
  if
    fits or is_current(task --[[@as lunacl.TiledTask]], (core.room(task.device)))
  then
    return fits
  end
  task.device:collect()
  return plan ~= nil and runner.fits(plan)
end

--- Whether the driver gives the memory for a task's large results. It is then in the block cache, for the run.
---@param task lunacl.Task
---@return boolean
function tiling.has_results(task)
  local scope <close> = new_scope(task.device, false)
  for _, result in ipairs(task.graph.results) do
    local bytes = view.bytes(result)
    if bytes >= LARGE_BYTES and not errors.if_memory_allows(scope.empty, scope, "uint8", bytes) then
      return false
    end
  end
  return true
end

--- Whether a schedule keeps an array that is written in parts, as a concat is. One of those might have been enough.
---@param schedule lunacl.Schedule
---@return boolean
local function keeps_joined(schedule)
  for _, pass in ipairs(schedule) do
    for _, storage in ipairs(pass.goals) do
      if pass.graph.stored[storage].is_joined and not pass.graph.results[storage] then
        return true
      end
    end
  end
  return false
end

---@param task lunacl.TiledTask
---@param room number
---@param sinks table<integer, any>
---@return lunacl.Schedule
local function schedule_for(task, room, sinks)
  local info, marks = info_of(task.device), {}
  for i, result in ipairs(task.graph.results) do
    marks[i] = sinks[result.storage] and "+" or "-"
  end
  if is_current(task, room) and task.last.sinks == table.concat(marks) then
    return task.last.schedule
  end
  task.lowered, task.programs = task.lowered or lowered(task.graph), task.programs or {}
  local schedule = schedules.choose(task.lowered, info, room, sinks)
  if room > 0 and keeps_joined(schedule) then
    local other = schedules.choose(lowered(task.with_copies()), info, room, sinks)
    schedule = other.fits and (other.time < schedule.time or not schedule.fits) and other or schedule
  end
  tile_plans.prepare(schedule, task.device, task.programs)
  task.last = schedule.fits and { room = room, sinks = table.concat(marks), schedule = schedule } or task.last
  return schedule
end

--- The room that a schedule needs, and the pass that needs it.
---@param schedule lunacl.Schedule
---@return number
---@return lunacl.SizedPass
local function need_of(schedule)
  local most, worst = -1, nil
  for _, pass in ipairs(schedule) do
    local tiles = tile_plans.need(pass --[[@as lunacl.PlannedPass]])
    local need = pass.kept + schedules.room_for(pass, tiles + 2 * schedules.LEAST_ROOM)
    if need > most then
      most, worst = need, pass
    end
  end
  return most, worst --[[@as lunacl.SizedPass]]
end

--- The schedule for some room. If none fits by its estimates, the one that needs the least may still.
---@param task lunacl.TiledTask
---@param room number
---@param sinks table<integer, any>
---@return lunacl.Schedule
---@return number? need of that one
---@return lunacl.SizedPass? worst
local function any_schedule(task, room, sinks)
  local schedule = room >= schedules.LEAST_ROOM and schedule_for(task, room, sinks)
  if schedule and schedule.fits then
    return schedule
  end
  schedule = schedule_for(task, 0, sinks)
  return schedule, need_of(schedule)
end

--- Runs the task in tiles.
---@param task lunacl.TiledTask
---@param job lunacl.TiledJob
---@return table<integer, lunacl.Buffer|lunacl.Store>? whole its results, by storage
---@return number need if there are none, as is the next
---@return lunacl.SizedPass worst
local function run_tiles(task, job)
  local room = math.huge
  while true do
    room = math.min(SHRINKAGE * room, job:room())
    local schedule, need, worst = any_schedule(task, room, job.outlet.sinks)
    ---@cast worst -nil
    if need and need > job:room() then
      return nil, need, worst
    end
    local has_run, outcome = errors.if_memory_allows(job.run, job, schedule, need ~= nil)
    if has_run and outcome then
      return outcome, 0, worst
    elseif not has_run then
      job:measure(outcome)
    end
    if need then
      need, worst = need_of(schedule)
      if job.shortage and need <= job:room() then
        error(job.shortage, 0)
      end
      return nil, need, worst
    end
  end
end

--- The same, or else with any of the levels that were passed over.
---@param task lunacl.TiledTask
---@param job lunacl.TiledJob
---@return lunacl.Buffer|false ...
local function run_somehow(task, job)
  local device, results = task.device, {}
  for _, result in ipairs(task.graph.results) do
    if view.bytes(result) > info_of(device).max_allocation and not job.outlet.sinks[result.storage] then
      device:empty(result.dtype, result.shape) -- which says what is wrong
    end
  end
  local whole, need, worst = run_tiles(task, job)
  task.granted = job.granted
  if not whole and task.refusal then -- that may be out of date
    task.refusal = nil
    return run_somehow(task, new_job(device, job.operands, job.outlet, job.granted))
  elseif not whole then
    local before, plain = core.room(device), runner.task(device, task.graph)
    device:trim() -- other jobs may hold what they have computed from weights
    local memory = whole_memory(plain)
    local peak = memory and memory.largest <= info_of(device).max_allocation and memory.peak + memory.kept or math.huge
    if peak <= job:room() then
      return runner.run(plain, table.unpack(job.operands))
    elseif core.room(device) > before then
      return run_somehow(task, job)
    end
    shortages.of_pass(job, math.min(need, peak), worst)
  end
  ---@cast whole -nil
  for i, result in ipairs(task.graph.results) do
    local own = whole[result.storage] or device:empty(result.dtype, result.shape)
    results[i] = type(own) ~= "table" and own
  end
  return table.unpack(results)
end

---@param task lunacl.TiledTask
---@param operands any[]
---@param outlet lunacl.Outlet?
---@param has_run boolean
---@param ... any
---@return lunacl.Buffer|false ...
local function unless_short(task, operands, outlet, has_run, ...)
  if has_run then
    return ...
  elseif errors.kind(...) ~= "out_of_memory" then
    error(..., 0)
  end
  local job = new_job(task.device, operands, outlet, task.granted)
  local start = core.now()
  job:measure(...)
  task.refusal = job.missing > 0 and { missing = job.missing, ends = start + REST * (core.now() - start) } or nil
  return run_somehow(task, job)
end

--- A task that has no tiles. If it writes to an operand, a shortage says that this is why.
---@param task lunacl.Task
---@param operands any[]
---@return lunacl.Buffer ...
local function run_whole(task, operands)
  if tiling.fits_whole(task) then
    return runner.run(task, table.unpack(operands))
  end
  local outcome = table.pack(pcall(runner.run, task, table.unpack(operands)))
  if not outcome[1] and errors.kind(outcome[2]) == "out_of_memory" then
    shortages.of_writer(task, whole_memory(task))
  end
  return table.unpack(outcome[1] and outcome or error(outcome[2], 0), 2, outcome.n)
end

--- Gives the task's results, with false for each that went to its sink.
---@param task lunacl.Task
---@param operands any[]
---@param outlet lunacl.Outlet?
---@return lunacl.Buffer|false ...
function tiling.run(task, operands, outlet)
  ---@cast task lunacl.TiledTask
  if not task.has_tiles then
    return run_whole(task, operands)
  end
  local refusal = task.refusal and core.now() < task.refusal.ends and task.refusal
  if not refusal and tiling.fits_whole(task) then
    return unless_short(task, operands, outlet, pcall(runner.run, task, table.unpack(operands)))
  end
  local job = new_job(task.device, operands, outlet, task.granted)
  job.missing = refusal and refusal.missing or 0
  return run_somehow(task, job)
end

--- The passes that a call would run under the device's limit, each with its tiles; nil if it would run whole, or fail.
---@param task lunacl.Task
---@param sinks table<integer, any>
---@return lunacl.PlannedPass[]?
function tiling.passes(task, sinks)
  if not task.has_tiles or tiling.fits_whole(task) then
    return nil
  end
  local room = core.room(task.device)
  local schedule, need = any_schedule(task --[[@as lunacl.TiledTask]], room, sinks)
  if (need or 0) > room then
    return nil
  end
  ---@cast schedule lunacl.PlannedPass[]
  for _, pass in ipairs(schedule) do
    if not tile_plans.fitted(pass, (schedules.divided(pass, room - pass.kept))) then
      return nil
    end
  end
  return schedule
end

return tiling
