--- One of the processes of bench/layers.lua.
---
---   lua5.4 bench/support/layers_run.lua SIGNAL SECONDS NUMBER...
---
--- It builds and checks those of the unseen jobs, or as many as it can in that time, and prints "ready". Once the file
--- SIGNAL exists, it times them.
local cl = require "lunacl"
local families = require "lunacl.runtime.tuning.families"
local forget_plans = require("lunacl.plan.operation").forget_plans
local new_case = require "bench.support.conv_case"
local system = require "lunacl.system"
local timing = require "bench.support.timing"
local with = require("lunacl.plan.nodes").with

local all, device = require("bench.support.jobs").unseen(), cl.device()
local info = require("lunacl.runtime.devices").info_of(device)

--- Has the planner take the card for one of another make, until the result is closed.
---@return table
local function portably()
  local architecture, family_of = info.nvidia_architecture, families.of
  info.nvidia_architecture = nil
  local family = family_of(with(info, {})) -- that of `info` itself is known already, and has tensor cores
  function families.of()
    return family
  end
  forget_plans()
  return setmetatable({}, {
    __close = function()
      info.nvidia_architecture, families.of = architecture, family_of
      forget_plans()
    end,
  })
end

--- The ways to do a job that may be the quickest. On tensor cores, planes are so only for odd counts of channels.
---@param job bench.Job
---@return string[]
local function ways_of(job)
  if job.operation == "matmul" then
    return { "planes" }
  elseif job.class == "float32" then
    return { "planes", "last", "portable" }
  end
  local is_rough = job.class == "float16" or job.class == "tf32"
  return { "last", (not is_rough or (job.x[2] | job.w[1]) % 8 ~= 0) and "planes" or nil }
end

--- Calls `use` with a case for each way.
---@param job bench.Job
---@param use fun(case: bench.Case, way: string)
local function each_way(job, use)
  for _, way in ipairs(ways_of(job)) do
    local case <close> = new_case(device, setmetatable({ channels_last = way == "last" }, { __index = job }))
    local _ <close> = way == "portable" and portably() or nil
    use(case, way)
  end
end

---@param case bench.Case
---@param way string
local function check(case, way)
  local relative = case:error_of(case.work)
  assert(relative < case:bound(), ("in %s the relative error is %g"):format(way, relative))
end

io.stdout:setvbuf "line"
local deadline, reached = cl.now() + tonumber(arg[2]), {}
for i = 3, #arg do
  if cl.now() < deadline then
    reached[#reached + 1] = { number = arg[i], is_checked = pcall(each_way, all[tonumber(arg[i])], check) }
    device:trim()
  end
end
print "ready"
while not system.status(arg[1]) do
  system.sleep(0.01)
end
for _, own in ipairs(reached) do
  local job = all[tonumber(own.number)]
  local ok, err = pcall(each_way, job, function(case, way)
    if not own.is_checked then -- the others may have had the memory
      check(case, way)
    end
    print(("%s/%s is %s"):format(own.number, way, timing.briefly(device, 5, case.work)))
  end)
  if not ok then
    print(("FAILED: %s: %s: %s"):format(job.class, job.name, err))
  end
end
