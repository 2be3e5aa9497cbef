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
local MOST_RECORDINGS = 256

--- An array in the storage of one of a list of buffers.
---@class lunacl.Alias
---@field place integer of that buffer in the list
---@field shape integer[]? unless it is that buffer itself; so are the next three
---@field strides integer[]?
---@field dtype lunacl.Dtype?
---@field bytes integer? from that buffer's first element to its own

---@class lunacl.Recording
---@field step lunacl.TapeStep at which the tape ended
---@field operands any[] with false for each input
---@field inputs table<integer, lunacl.Alias> among the arguments, by their positions
---@field results lunacl.Alias[] among the promises, by their numbers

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

--- The open tape's operands, and where its inputs are among the arguments. Nothing, if one is neither there nor a
--- weight.
---@param last lunacl.TapeStep
---@param tape lunacl.Tape
---@param count integer of its operands
---@param arguments any[]
---@return any[]?
---@return table<integer, lunacl.Alias>?
local function operands_of(last, tape, count, arguments)
  local operands, inputs, places = table.move(tape, 1, count, 1, {}), {}, {}
  for place = #arguments, 1, -1 do
    local given = arguments[place]
    places[core.class(given) == "Buffer" and (given.base or given) or places] = place
  end
  for _, step in ipairs(steps.graph(last, count).steps) do
    for _, operand in ipairs(step.operands) do
      local buffer = tape[operand.place]
      local place = operand.is_input and places[buffer.base or buffer]
      if place then
        operands[operand.place], inputs[operand.place] = false, alias_of(buffer, place, arguments[place])
      elseif operand.is_input then
        return nil
      end
    end
  end
  return operands, inputs
end

--- The recording of the open tape, if it can have one.
---@param tracer userdata
---@param arguments any[]
---@param returned lunacl.Buffer[]
---@return lunacl.Recording?
local function recorded(tracer, arguments, returned)
  local step, tape, count = core.open_tape(tracer)
  if not step or not step.previous or step.writes or tape.heirs then
    return nil
  end
  local results, operands, inputs = {}, operands_of(step, tape, count, arguments)
  for i, result in ipairs(returned) do
    local number, own = core.promise_of(result)
    results[i] = own == tape and alias_of(result, number --[[@as integer]], result.base or result) or nil
    operands = results[i] and operands
  end
  return operands and { step = step, operands = operands, inputs = inputs, results = results }
end

---@param recording lunacl.Recording
---@param arguments any[]
---@return lunacl.Buffer ...
local function replay(recording, arguments)
  local operands, results = { table.unpack(recording.operands) }, {}
  for position, alias in pairs(recording.inputs) do
    operands[position] = buffer_of(alias, arguments)
  end
  local job, made = recording.step.job, {} ---@cast job -nil
  for i, buffer in ipairs { jobs.run(job, operands) } do
    made[job.numbers[i]] = buffer
  end
  for i, alias in ipairs(recording.results) do
    results[i] = buffer_of(alias, made)
  end
  return table.unpack(results)
end

--- As cl.compile, for a function of buffers, numbers and booleans that gives buffers and keeps nothing.
---@param work function
---@return function
function recordings.compile(work)
  local tracer_of, kept, count, owner = traced(), {}, 0, nil
  return function(...)
    if core.is_tracing() then
      return work(...)
    end
    local tracer, key = tracer_of(), core.key(...)
    if tracer ~= owner or count == MOST_RECORDINGS then
      kept, count, owner = {}, 0, tracer
    end
    local job = kept[key] and kept[key].step.job
    if job and not job.is_stale then
      return replay(kept[key], { ... })
    end
    local before = surprises + tapes.closed
    local results = { core.trace(tracer, work, ...) }
    local recording = key and surprises + tapes.closed == before and recorded(tracer, { ... }, results)
    tapes.finish(tracer, table.unpack(results))
    if recording and tracer == owner then
      kept[key], count = recording, count + 1
    end
    return table.unpack(results)
  end
end

return recordings
