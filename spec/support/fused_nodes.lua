-- The nodes of the job that a model runs for some inputs, after fusion.
local jobs = require "lunacl.compile.jobs"

return function(model, ...)
  local run, nodes = jobs.run, nil
  jobs.run = function(job, ...)
    nodes = job.task.graph.nodes
    return run(job, ...)
  end
  local ok, err = pcall(model, ...)
  jobs.run = run
  return ok and nodes or error(err, 0)
end
