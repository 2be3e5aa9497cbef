--- Choosing a ROMix kernel, a lookup gap and a batch together, for the memory that is there.
--- Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local tuning = require "lunacl.runtime.tuning"

local plan = {}

---@class lunacl.ScryptCost
---@field n integer
---@field r integer
---@field p integer

---@class lunacl.RomixProblem: lunacl.ScryptCost
---@field core "salsa"|"chacha"
---@field items integer passwords or labels; each is p hashes
---@field item_bytes integer device memory that one needs beside ROMix's

---@class lunacl.RomixPlan
---@field variant lunacl.RomixVariant
---@field gap integer one table entry in this many is stored
---@field tile integer hashes a work-group
---@field tiles integer work-groups a launch
---@field tiles_per_table integer
---@field tile_bytes integer
---@field wave integer hashes in flight: tile * tiles
---@field batch integer hashes between two reads: whole waves
---@field bytes integer of device memory in all
---@field wave_seconds number estimated
---@field seconds number estimated for the whole problem

--- The kernels take this many table buffers.
plan.TABLES = 8

--- Time grows with the gap. Past this, an error serves better than the wait.
plan.LARGEST_GAP = 1024

local GAPS = { 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32 }

--- A larger gap, or a round that is not full, must promise this much more speed to be worth its risk.
local MARGIN = 1.03

--- A batch has at least this many hashes if they are quick, so that its fixed costs are small.
local LEAST_BATCH, LONGEST_BATCH_SECONDS = 2048, 2

---@param info lunacl.DeviceInfo
---@param problem lunacl.RomixProblem
---@param variant lunacl.RomixVariant
---@param gap integer
---@param tiles integer
---@return number
local function wave_seconds(info, problem, variant, gap, tiles)
  local load = ceil_div(tiles, info.compute_units) * variant.tile
  local fetch = tuning.of(info).scrypt.fetch
  local core
  if info.type == "cpu" then
    core, fetch = variant.latency * load / variant.tile, fetch * load / variant.tile
  elseif variant.sits_out then -- no wait is left for a second warp to fill
    core, fetch = math.max(variant.latency, load * variant.issue), 0
  else -- latency rules until the compute unit is full
    core = (variant.latency ^ 3 + (load * variant.issue) ^ 3) ^ (1 / 3)
  end
  local mix = 2 * problem.r * core
  local mixes = (variant.own_pace or variant.tile == 1) and (gap + 1) / 2 or gap
  local fetches = variant.own_pace and mixes or 1
  mixes = mixes + (variant.sits_out and 1 or 0)
  local hertz = (info.clock_mhz >= 100 and info.clock_mhz or 1000) * 1e6
  return problem.n * (mix * (1 + mixes) + fetch * fetches) / hertz
end

--- The bytes of one hash's table, as a float because it may pass 2^63.
---@param problem lunacl.RomixProblem
---@param variant lunacl.RomixVariant
---@param gap integer
---@return number
local function table_bytes(problem, variant, gap)
  return 128.0 * problem.r * (ceil_div(problem.n, gap) + variant.scratch)
end

--- How many tiles run at once, and how many hashes each has.
---@param info lunacl.DeviceInfo
---@param problem lunacl.RomixProblem
---@param variant lunacl.RomixVariant
---@param gap integer
---@param hashes integer to compute
---@param affordable integer hashes that the budget holds
---@param per_table integer hashes that one allocation holds
---@return integer tile
---@return integer tiles
local function arrange(info, problem, variant, gap, hashes, affordable, per_table)
  local units = info.compute_units
  local wave = math.min(hashes, affordable, per_table * plan.TABLES, variant.resident(gap > 1) * units)
  local tile = math.min(variant.tile, per_table, ceil_div(wave, units))
  local tiles = math.min(affordable // tile, ceil_div(wave, tile), per_table // tile * plan.TABLES)
  -- A launch lasts as long as its fullest compute unit, and on a GPU as the fullest of that one's
  -- four schedulers, which each take 32 work-items at a time.
  local round = units * (info.type == "cpu" and 1 or math.max(1, 128 // variant.group))
  round = tiles > round and round or units
  if tiles * tile < hashes and tiles > round then
    local fewer, more = tiles // round * round, ceil_div(tiles, round) * round
    local fewer_rate = fewer / wave_seconds(info, problem, variant, gap, fewer)
    tiles = tiles / wave_seconds(info, problem, variant, gap, more) > MARGIN * fewer_rate and tiles or fewer
  end
  -- Waves of equal size leave no short one at the end.
  local even = ceil_div(ceil_div(hashes, ceil_div(hashes, tiles * tile)), tile)
  return tile, math.min(tiles, ceil_div(even, round) * round)
end

--- The plan for one variant and gap, or nil if not even one hash fits.
---@param info lunacl.DeviceInfo
---@param problem lunacl.RomixProblem
---@param budget integer bytes
---@param variant lunacl.RomixVariant
---@param gap integer
---@return lunacl.RomixPlan?
function plan.with(info, problem, budget, variant, gap)
  local own_table, state = table_bytes(problem, variant, gap), 128 * problem.r
  -- Items are whole, so there may be one more of them than the hashes' shares pay for.
  local room = budget - (problem.p > 1 and problem.item_bytes or 0)
  local beside = state + ceil_div(problem.item_bytes, problem.p)
  local largest_batch = info.max_allocation // math.max(state, beside - state)
  local affordable = math.min(math.floor(room / (own_table + beside)), largest_batch)
  local per_table = math.floor(info.max_allocation / own_table)
  if affordable < 1 or per_table < 1 then
    return nil
  end

  local hashes = math.floor(math.min(problem.items * 1.0 * problem.p, 2.0 ^ 53))
  local tile, tiles = arrange(info, problem, variant, gap, hashes, affordable, per_table)
  local wave, tile_bytes = tile * tiles, math.floor(own_table) * tile
  local seconds = wave_seconds(info, problem, variant, gap, tiles)
  local waves = math.min(
    ceil_div(math.min(LEAST_BATCH, hashes), wave),
    math.ceil(LONGEST_BATCH_SECONDS / seconds),
    math.min((room - tiles * tile_bytes) // beside, largest_batch) // wave
  )
  return {
    variant = variant,
    gap = gap,
    tile = tile,
    tiles = tiles,
    tiles_per_table = ceil_div(tiles, plan.TABLES),
    tile_bytes = tile_bytes,
    wave = wave,
    batch = waves * wave,
    bytes = budget - room + tiles * tile_bytes + waves * wave * beside,
    wave_seconds = seconds,
    seconds = seconds * ceil_div(hashes, wave),
  }
end

--- The quickest plan within `budget` bytes, or nil if there is none.
---@param info lunacl.DeviceInfo
---@param problem lunacl.RomixProblem
---@param budget integer
---@param candidates lunacl.RomixVariant[]
---@return lunacl.RomixPlan?
function plan.choose(info, problem, budget, candidates)
  local best
  for step = 1, math.maxinteger do
    local gap = GAPS[step] or GAPS[#GAPS] + 8 * (step - #GAPS)
    if gap > math.min(problem.n, plan.LARGEST_GAP) or (best and not GAPS[step]) then
      break
    end
    for _, variant in ipairs(candidates) do
      local suits = gap >= (variant.least_gap or 1) and gap <= (variant.largest_gap or gap)
      local option = suits and plan.with(info, problem, budget, variant, gap)
      if option and (not best or option.seconds * (gap > best.gap and MARGIN or 1) < best.seconds) then
        best = option
      end
    end
  end
  return best
end

--- The fewest bytes in which the problem can be done at all.
---@param problem lunacl.RomixProblem
---@return number
function plan.least_bytes(problem)
  return 128.0 * problem.r * (ceil_div(problem.n, plan.LARGEST_GAP) + 4) + 2 * problem.item_bytes
end

return plan
