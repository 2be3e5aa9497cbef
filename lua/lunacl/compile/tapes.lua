--- Running tapes, and keeping their promises. src/binding/pending.h says when the core calls the hooks here.
---
--- A tape's job computes only the promises that are wanted afterwards, and fuses the others away. Which those are is
--- learnt when the job is made, from a full collection. If a later run keeps another, that is worked out when it is
--- first touched, from the tape's operands. So those must stay as they are while such a promise may be alive: one that
--- is written to leaves the tape a copy, and one that is freed leaves it its memory.
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local jobs = require "lunacl.compile.jobs"
local steps = require "lunacl.compile.steps"
local tiling = require "lunacl.compile.tiling"

local fulfil, open_tape, promise_of = core.fulfil, core.open_tape, core.promise_of

local tapes = {}

local NOTHING = {}

--- A tape's operands, by their positions.
---@class lunacl.Tape
---@field [integer] any
---@field step lunacl.TapeStep? at which it ended, once it is watched; so are the next two
---@field promises table<integer, lunacl.Buffer> by their numbers; it does not keep them alive
---@field running table<integer, boolean>? those that its job is computing
---@field heirs lunacl.Buffer[]? that hold what was freed while it was open
---@field is_spoilt boolean? whether its job failed after it may have written to an operand

--- The tapes whose promises may be alive. Only those keep a tape alive.
---@type table<lunacl.Tape, boolean>
local watched = setmetatable({}, { __mode = "k" })

--- Is told of each job before it runs, while a function is being explained.
---@type fun(job: lunacl.CompiledJob)?
tapes.observer = nil

--- Counts the tapes that have ended.
tapes.closed = 0

--- The numbers of the promises that may be alive, but for those that are being computed.
---@param promises table<integer, lunacl.Buffer>
---@param running table<integer, boolean>?
---@return table<integer, boolean>
local function outstanding(promises, running)
  local numbers = {}
  for number, promise in pairs(promises) do
    numbers[number] = promise_of(promise) and not (running and running[number]) or nil
  end
  return numbers
end

---@param tape lunacl.Tape
---@param step lunacl.TapeStep
---@param promises table<integer, lunacl.Buffer>
local function watch(tape, step, promises)
  tape.step, tape.promises, watched[tape] = step, promises, true
  core.watch(true, table.unpack(tape))
end

--- The job for a tape that ends at this step.
---@param step lunacl.TapeStep
---@param count integer of its operands
---@param promises table<integer, lunacl.Buffer>
---@param collects boolean whether to find the promises that are alive, if this is the first time
---@param tape lunacl.Tape
---@param ... any what the function has returned
---@return lunacl.CompiledJob
function tapes.job(step, count, promises, collects, tape, ...)
  if not step.kept and collects then
    collectgarbage()
  end
  step.kept = step.kept or collects and outstanding(promises) or {}
  for i = 1, select("#", ...) do
    local number, own = promise_of((select(i, ...)))
    if number and own == tape and not step.kept[number] then
      step.kept[number], step.job = true, nil
    end
  end
  local job = step.job
  if not job or job.is_stale then
    step.job = jobs.new(step, count, step.kept, job and job.varying or {})
  end
  return step.job
end

---@param job lunacl.CompiledJob
---@param tape lunacl.Tape
---@param outlet lunacl.Outlet?
local function run_job(job, tape, outlet)
  if not outlet then
    return fulfil(tape.promises, job.numbers, jobs.run(job, tape))
  end
  for i, buffer in ipairs { jobs.run(job, tape, outlet) } do
    if buffer then
      fulfil(tape.promises, { job.numbers[i] }, buffer)
    else -- it stays a promise
      outlet.sinks[-job.numbers[i]].is_filled = true
    end
  end
end

--- Closes the open tape, if there is one. It gives no step for one whose only operations have raised.
---@param tracer userdata? to which it must belong
---@return lunacl.TapeStep?
---@return lunacl.Tape
---@return integer count of its operands
---@return table<integer, lunacl.Buffer> promises
local function close(tracer)
  local step, tape, count, promises = open_tape(tracer, true)
  tapes.closed = tapes.closed + (step and 1 or 0)
  while step and tape[count + 1] ~= nil do -- what an operation listed before it raised
    tape[#tape] = nil
  end
  return step and step.previous and step, tape, count, promises
end

--- Runs the open tape.
---@param tracer userdata? if the function has returned, with these values
---@param outlet lunacl.Outlet? with no sinks yet
---@param sinks table<integer, lunacl.Store>? for some of the values, which a job in tiles fills
---@param ... any
---@return any ...
function tapes.deliver(tracer, outlet, sinks, ...)
  local step, tape, count, promises = close(tracer)
  if not step or step.generation ~= step.device.generation then
    return ...
  elseif tracer and step.tree.is_narrow then
    local job = tapes.job(step, count, promises, false, tape, ...)
    fulfil(promises, job.numbers, jobs.run(job, tape))
    if job.task[1] and not job.numbers[2] then
      core.shortcut(step, job.task[1], job.numbers[1] or 0)
    end
  else
    watch(tape, step, promises)
    tape.is_spoilt = step.writes
    local job = tapes.job(step, count, promises, true, tape, ...)
    if tapes.observer then
      tapes.observer(job)
    end
    for i, sink in pairs(sinks or NOTHING) do
      local number, own = promise_of((select(i, ...)))
      if outlet and own == tape then
        outlet.sinks[-number] = sink
      end
    end
    tape.running = step.kept
    local ok, err = pcall(run_job, job, tape, outlet)
    tape.running, tape.is_spoilt = nil, tape.is_spoilt and not ok
    if not ok then
      error(err, 0)
    end
  end
  for i = 1, tape.heirs and #tape.heirs or 0 do
    tape.heirs[i]:free()
  end
  return ...
end

--- The same, for results that stay on the device.
---@param tracer userdata?
---@param ... any
---@return any ...
function tapes.finish(tracer, ...)
  return tapes.deliver(tracer, nil, nil, ...)
end

--- Ends the open tape with no launch. Each promise is kept when it is touched.
function tapes.put_off()
  local step, tape, _, promises = close(nil)
  if step then
    watch(tape, step, promises)
  end
end

--- Computes one promise of the open tape, which stays open. That must have written to no operand.
---@param number integer
---@param outlet lunacl.Outlet?
local function run_alone(number, outlet)
  local step, tape, count, promises = open_tape()
  ---@cast step -nil
  step.alone = step.alone or {}
  local job = step.alone[number]
  if not job or job.is_stale then
    job = jobs.new(step, count, { [number] = true }, job and job.varying or {})
    step.alone[number] = job
  end
  if tapes.observer then
    tapes.observer(job)
  end
  run_job(job, { promises = promises, table.unpack(tape, 1, count) }, outlet)
end

--- Takes a buffer's elements to the host, if it is all of a promise of the open tape that tiles could compute.
---@param buffer lunacl.Buffer
---@param sink lunacl.Store
function tapes.pour(buffer, sink)
  local step, open = open_tape()
  local number, tape = promise_of(buffer)
  if step and number and tape == open and not step.writes and not buffer.base then
    run_alone(number, { sinks = { [-number] = sink }, done = 0 })
  end
end

--- A promise of the open tape is about to be read. If all that the function holds would not fit, as with a picture
--- whose mean it wants, only this one is computed, and the others stay promises.
---@param buffer lunacl.Buffer
function core.hooks.peek(buffer)
  local step, tape, count, promises = open_tape()
  ---@cast step -nil
  if not step.previous or step.writes or step.tree.is_narrow or step.generation ~= step.device.generation then
    return
  end
  local job = step.crowded or tapes.job(step, count, promises, true, tape)
  local fits = tiling.fits_whole(job.task) and tiling.has_results(job.task)
  if fits == (step.crowded ~= nil) then -- a tape that ends here now keeps other promises
    step.crowded, step.kept, step.job = not fits and job or nil, nil, nil
  end
  if not fits then
    run_alone((promise_of(buffer)) --[[@as integer]])
  end
end

core.hooks.extend = steps.extend

function core.hooks.flush()
  tapes.finish(nil)
end

--- The function has raised. What it wrote before that must be there, as it would be without a tape.
function core.hooks.abandon()
  if (open_tape() or NOTHING).writes then
    errors.try(tapes.finish, nil)
  else
    tapes.put_off()
  end
end

--- Computes the promises of a tape that has ended. The next job that ends at its step computes them with the others.
---@param buffer lunacl.Buffer
function core.hooks.revive(buffer)
  local tape = select(2, promise_of(buffer))
  local step = tape.step
  if not step then
    errors.invalid "this buffer is from inside a fused function, which keeps only what it returns; cl.compile keeps all"
  elseif tape.is_spoilt or tape.running then
    errors.invalid "this buffer was never computed, since the compiled function that made it failed or is still running"
  end
  collectgarbage()
  local wanted = outstanding(tape.promises)
  run_job(jobs.new(step, #tape, wanted, false), tape)
  for number in pairs(step.kept and wanted or {}) do
    step.kept[number], step.job = true, step.kept[number] and step.job or nil
  end
end

--- The tapes that have the buffer among their operands, and whose promises are not known to be dead. A step of the
--- collector mostly shows that they are, since in generational mode it finds all young garbage.
---@param buffer lunacl.Buffer
---@param has_stepped boolean?
---@return lunacl.Tape[]
local function holders_of(buffer, has_stepped)
  local holders = {}
  for tape in pairs(watched) do
    local holds = core.redirect(tape, buffer) and next(outstanding(tape.promises, tape.running))
    holders[#holders + 1] = holds and tape or nil
  end
  if holders[1] and not has_stepped then
    collectgarbage "step"
    return holders_of(buffer, true)
  end
  return holders
end

--- The buffer is about to be written to.
---@param buffer lunacl.Buffer
function core.hooks.preserve(buffer)
  local whole = buffer.base or buffer
  if holders_of(whole)[1] then
    local fitted, copy = errors.if_memory_allows(whole.copy, whole)
    for _, tape in ipairs(holders_of(whole, true)) do
      core.redirect(tape, whole, fitted and copy or error(copy, 0))
      core.watch(true, copy)
    end
  end
  core.watch(false, whole)
end

--- The buffer is about to be freed.
---@param buffer lunacl.Buffer
function core.hooks.bequeath(buffer)
  local step, open = open_tape()
  local is_open, base = step and core.redirect(open, buffer), buffer.base
  local holders = holders_of(buffer, base ~= nil)
  holders[#holders + 1] = is_open and open or nil
  local heir = holders[1] and (base or core.inherit(buffer))
  for _, tape in ipairs(holders) do
    core.redirect(tape, buffer, heir)
  end
  if is_open and not base then
    open.heirs = open.heirs or {}
    table.insert(open.heirs, heir)
  end
end

return tapes
