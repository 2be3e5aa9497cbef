--- Sharing ROMix among the host's cores and vector lanes, in the memory that is allowed. Pure.
local LARGEST_GAP = require("lunacl.scrypt.plan").LARGEST_GAP
local ceil_div = require("lunacl.support.shapes").ceil_div
local costs = require("lunacl.runtime.tuning.host").scrypt

local host_plan = {}

--- The ways of each of its mixers, in ascending order: how many hashes it computes side by side.
---@class lunacl.InstructionSet
---@field name string
---@field [integer] integer

---@class lunacl.HostMachine
---@field cores integer
---@field instructions lunacl.InstructionSet

---@class lunacl.HostProblem: lunacl.ScryptCost
---@field core "salsa"|"chacha"
---@field items integer passwords or labels; each is p hashes
---@field length integer of a result

---@class lunacl.HostPlan
---@field workers integer threads
---@field ways integer hashes that each computes at once
---@field gap integer one table entry in this many is stored
---@field bytes integer in all
---@field seconds number estimated

--- Beside its table a hash has X twice, and a spare.
local SCRATCH_ENTRIES = 3

---@param problem lunacl.HostProblem
---@param gap integer
---@return number
local function way_bytes(problem, gap)
  return 128.0 * problem.r * (ceil_div(problem.n, gap) + SCRATCH_ENTRIES)
end

--- For one worker to compute that many hashes at once.
---@param problem lunacl.HostProblem
---@param set lunacl.InstructionSet
---@param ways integer
---@param gap integer
---@return number
local function round_seconds(problem, set, ways, gap)
  local widest, narrower = set[#set], set[#set - 1] or set[1]
  local rest = ways % widest
  local core = ways // widest * (#set > 1 and costs.widest_core or costs.core)
    + (rest > narrower and costs.widest_core or rest > 0 and costs.core or 0)
  local blocks = 10 * problem.r + 8 + problem.length / 16 / problem.p
  return problem.n * (problem.r * core * (gap + 3) + costs.fetch) + ways * blocks * costs.sha256_block
end

--- The quickest plan, or nil if not even one hash fits. A hash whose table just fits is allowed
--- its scratch entries on top.
---@param problem lunacl.HostProblem
---@param machine lunacl.HostMachine
---@param budget integer bytes
---@return lunacl.HostPlan?
function host_plan.choose(problem, machine, budget)
  local entries = budget // (128 * problem.r)
  local gap = entries >= problem.n and 1 or entries > SCRATCH_ENTRIES and ceil_div(problem.n, entries - SCRATCH_ENTRIES)
  if not gap or gap > LARGEST_GAP then
    return nil
  end
  local set, bytes = machine.instructions, way_bytes(problem, gap)
  local hashes, tables = problem.items * problem.p, math.max(1, math.floor(budget / bytes))
  -- For r = 1 a fetch takes as long as a mix, so two mixers take turns.
  local most_ways = gap > 1 and 1 or set[#set] * (problem.r == 1 and 2 or 1)
  local best
  for ways = 1, math.min(most_ways, hashes, tables) do
    local claims = ceil_div(hashes, ways)
    local seconds = round_seconds(problem, set, ways, gap)
    local useful = math.floor(math.sqrt(claims * seconds / costs.thread)) -- threads start one after another
    local workers = math.max(1, math.min(machine.cores, claims, tables // ways, useful))
    seconds = seconds * ceil_div(claims, workers) + ways * bytes * costs.fresh_byte + (workers - 1) * costs.thread
    if not best or seconds < best.seconds then
      local total = math.floor(workers * ways * bytes)
      best = { workers = workers, ways = ways, gap = gap, bytes = total, seconds = seconds }
    end
  end
  return best
end

--- The fewest bytes in which the problem can be done at all.
---@param problem lunacl.HostProblem
---@return number
function host_plan.least_bytes(problem)
  return math.min(way_bytes(problem, LARGEST_GAP), 128.0 * problem.r * problem.n)
end

return host_plan
