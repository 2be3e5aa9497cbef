-- In a child process: repeats `step` until the fault layer's count of that name has the value.
local faults = require "spec.faults"

return function(name, count, step)
  for _ = 1, 2000 do
    if faults.counts()[name] ~= count then
      step()
    end
  end
  assert.equal(count, faults.counts()[name])
end
