-- Plans a function for any device, from a tape that never runs.
local core = require "lunacl.core"
local graphs = require "lunacl.plan.graph"
local jobs = require "lunacl.compile.jobs"
local steps = require "lunacl.compile.steps"

-- The function returns one buffer, and reads no value. The plan's operands come second.
return function(info, level, work, ...)
  local tracer = core.tracer(steps.tree "fused")
  local result = core.trace(tracer, work, ...)
  local step, tape, count = core.open_tape(tracer, true)
  local kept = core.promise_of(result) and { [core.promise_of(result)] = true } or {}
  return graphs.plan(jobs.new(step, count, kept, false).task.graph, info, nil, level), { table.unpack(tape, 1, count) }
end
