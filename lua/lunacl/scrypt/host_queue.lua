--- The host's scrypt jobs whose callers sleep. They start in order, and only as many as cores and
--- memory allow: a thousand logins at once must not take a thousand tables.
---
--- Any caller that wakes starts whichever jobs are due, and a job ends by itself. So one whose
--- coroutine was dropped holds nobody up.
local host_queue = {}

---@class lunacl.HostTicket
---@field job lunacl.HostJob
---@field plan lunacl.HostPlan
---@field room integer the bytes that all jobs together may have when this one starts
---@field refused boolean? the system had no memory for it

--- Tickets by their number. Only its caller keeps one alive.
---@type table<integer, lunacl.HostTicket>
local waiting = setmetatable({}, { __mode = "v" })
local next_to_start, last_number = 1, 0

---@type table<lunacl.HostTicket, boolean>
local running = setmetatable({}, { __mode = "k" })

--- Starts the jobs that are due.
---@param cores integer
function host_queue.serve(cores)
  local jobs, bytes = 0, 0
  for ticket in pairs(running) do
    if ticket.job:wait(0) == "running" then
      jobs, bytes = jobs + 1, bytes + ticket.plan.bytes
    else
      running[ticket] = nil
    end
  end
  -- Two even on one core, so that a quick hash need not wait for a slow one.
  while next_to_start <= last_number and jobs < math.max(2, cores) do
    local ticket = waiting[next_to_start]
    if ticket and ticket.job:wait(0) == "new" then
      if jobs > 0 and bytes + ticket.plan.bytes > ticket.room then
        return
      elseif ticket.job:start(ticket.plan.workers, ticket.plan.ways, true) then
        running[ticket], jobs, bytes = true, jobs + 1, bytes + ticket.plan.bytes
      elseif jobs > 0 then
        return -- there may be memory once another has ended
      else
        ticket.refused = true
      end
    end
    waiting[next_to_start], next_to_start = nil, next_to_start + 1
  end
end

---@param ticket lunacl.HostTicket
function host_queue.join(ticket)
  last_number = last_number + 1
  waiting[last_number] = ticket
end

return host_queue
