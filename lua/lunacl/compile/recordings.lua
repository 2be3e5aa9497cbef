--- Compiling a function that need not run again: one whose operations follow from its arguments' layouts alone, and
--- whose weights stay as they are. A call that was one tape is recorded, and the next like it only runs that job.
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local jobs = require "lunacl.compile.jobs"
local steps = require "lunacl.compile.steps"
local tapes = require "lunacl.compile.tapes"
local traced = require "lunacl.compile.traced"

local recordings = {}

--- A function forgets its recordings when it has so many.
local MOST_RECORDINGS = 1024

--- An array in the storage of one of a list of buffers.
---@class lunacl.Alias
---@field place integer of that buffer in the list
---@field shape integer[]? unless it is that buffer itself; so are the next three
---@field strides integer[]?
---@field dtype lunacl.Dtype?
---@field bytes integer? from that buffer's first element to its own

---@class lunacl.Recording
---@field step lunacl.TapeStep? at which the tape ended, if there was one
---@field operands any[] with false for each input
---@field inputs table<integer, lunacl.Alias> among the arguments, by their positions
---@field results any[] with false for each buffer
---@field made table<integer, lunacl.Alias> for those, among the promises by their numbers
---@field passed table<integer, lunacl.Alias> or else among the arguments

--- Counts what has made a run unlike others.
local surprises = 0

--- The function that is running says so before it uses anything that may differ in the next call: the elements of a
--- buffer, or a random seed.
function recordings.forbid()
  surprises = surprises + 1
end

---@param buffer lunacl.Buffer
---@return integer
local function start_of(buffer)
  return buffer.offset * dtypes.of[buffer.dtype].size
end

---@param buffer lunacl.Buffer
---@param place integer
---@param source lunacl.Buffer that is at that place
---@return lunacl.Alias
local function alias_of(buffer, place, source)
  if rawequal(buffer, source) then
    return { place = place }
  end
  local bytes = start_of(buffer) - start_of(source)
  return { place = place, shape = buffer.shape, strides = buffer.strides, dtype = buffer.dtype, bytes = bytes }
end

---@param alias lunacl.Alias
---@param list lunacl.Buffer[]
---@return lunacl.Buffer
local function buffer_of(alias, list)
  local source = list[alias.place]
  if not alias.shape then
    return source
  end
  local offset = (start_of(source) + alias.bytes) // dtypes.of[alias.dtype].size
  return core.restride(source, offset, alias.shape, alias.strides, alias.dtype)
end

--- Gives a function that finds a buffer among the arguments.
---@param arguments any[]
---@return fun(buffer: lunacl.Buffer): lunacl.Alias?
local function finder_of(arguments)
  local places = {}
  for place = #arguments, 1, -1 do
    local given = arguments[place]
    places[core.class(given) == "Buffer" and (given.base or given) or places] = place
  end
  return function(buffer)
    local place = places[buffer.base or buffer]
    return place and alias_of(buffer, place, arguments[place])
  end
end

--- The recording of a call whose tape is still open. There is none if an operand is neither an argument nor a weight,
--- or a result is neither an argument nor from the tape.
---@param tracer userdata
---@param arguments any[]
---@param returned any[]
---@return lunacl.Recording?
local function recorded(tracer, arguments, returned)
  local last, tape, count = core.open_tape(tracer)
  if last and (not last.previous or last.writes or tape.heirs) then
    return nil
  end
  local own, find = { step = last, inputs = {}, results = {}, made = {}, passed = {} }, finder_of(arguments)
  own.operands = last and table.move(tape, 1, count, 1, {})
  for _, step in ipairs(last and steps.graph(last, count).steps or {}) do
    for _, operand in ipairs(step.operands) do
      if operand.is_input then
        own.operands[operand.place], own.inputs[operand.place] = false, find(tape[operand.place])
        if not own.inputs[operand.place] then
          return nil
        end
      end
    end
  end
  for i, result in ipairs(returned) do
    local number, maker = core.promise_of(result)
    own.results[i] = core.class(result) ~= "Buffer" and result
    own.made[i] = number and maker == tape and alias_of(result, number, result.base or result) or nil
    own.passed[i] = not (own.results[i] or own.made[i]) and find(result) or nil
    if not (own.results[i] or own.made[i] or own.passed[i]) then
      return nil
    end
  end
  return own
end

--- Whether its step still has a job that makes its results. Other tapes may end at the same step.
---@param recording lunacl.Recording
---@return boolean
local function is_ready(recording)
  local step = recording.step
  local has_job = not step or step.job ~= nil and not step.job.is_stale
  for _, alias in pairs(has_job and recording.made or {}) do
    has_job = has_job and step and step.kept[alias.place] or false
  end
  return has_job
end

---@param recording lunacl.Recording
---@param arguments any[]
---@return any ...
local function replay(recording, arguments)
  local results, made = { table.unpack(recording.results) }, {}
  if recording.step then
    local job, operands = recording.step.job, { table.unpack(recording.operands) } ---@cast job -nil
    for position, alias in pairs(recording.inputs) do
      operands[position] = buffer_of(alias, arguments)
    end
    for i, buffer in ipairs { jobs.run(job, operands) } do
      made[job.numbers[i]] = buffer
    end
  end
  for i, alias in pairs(recording.made) do
    results[i] = buffer_of(alias, made)
  end
  for i, alias in pairs(recording.passed) do
    results[i] = buffer_of(alias, arguments)
  end
  return table.unpack(results)
end

--- As cl.compile, for a function that keeps nothing. Its arguments are buffers, a device, numbers, strings and
--- booleans. A result that is no buffer must be the same for the same call, and is never changed.
---@param work function
---@return function
function recordings.compile(work)
  local tracer_of, kept, count, owner = traced(), {}, 0, nil
  return function(...)
    if core.is_tracing() then
      return work(...)
    end
    local tracer, key = tracer_of(), core.key(...) or false
    if tracer ~= owner or count >= MOST_RECORDINGS then
      kept, count, owner = {}, 0, tracer
    end
    if kept[key] and is_ready(kept[key]) then
      return replay(kept[key], { ... })
    end
    local before = surprises + tapes.closed
    local results = { core.trace(tracer, work, ...) }
    local recording = key and surprises + tapes.closed == before and recorded(tracer, { ... }, results)
    tapes.finish(tracer, table.unpack(results))
    if key and recording and tracer == owner then
      kept[key], count = recording, count + 1
    end
    return table.unpack(results)
  end
end

return recordings
