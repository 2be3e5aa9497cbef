--- Times ROMix alone for given kernels, gaps and loads, beside the planner's estimate. The
--- constants in lua/lunacl/scrypt/variants.lua are fitted to this table.
---
---   lua5.4 bench/scrypt_variants.lua CORE:N:R:VARIANT:GROUP:GAPS:LOADS...
---
--- GAPS and LOADS are lists with commas; a load is hashes a compute unit. GROUP may be 0 for the
--- variant's own. For example: salsa:16384:8:quad-ptx:0:1,2:32,64
local builder = require "lunacl.runtime.builder"
local cl = require "lunacl"
local new_scope = require "lunacl.runtime.scope"
local planner = require "lunacl.scrypt.plan"
local romix = require "lunacl.scrypt.romix"
local timing = require "bench.support.timing"
local variants = require "lunacl.scrypt.variants"

local device = cl.device()
local info = device:info()

---@param problem lunacl.RomixProblem
---@param variant lunacl.RomixVariant
---@param gap integer
---@param load integer
local function measure(problem, variant, gap, load)
  problem.items = load * info.compute_units
  variant.resident = function()
    return load
  end
  local plan = planner.with(info, problem, device:memory().limit * 98 // 100, variant, gap)
  if not plan or plan.wave < problem.items then
    return
  end
  local scope <close> = new_scope(device, false)
  local run = romix.open(scope, assert(builder.build(device, romix.variant(problem, plan)))[1], problem, plan)
  run.state:write(require("lunacl.system").random(math.min(run.state.bytes, 1 << 24)), { first = 1 })
  local seconds = timing.per_call(device, 1, 1, function()
    run:mix(problem.items)
  end)
  print(
    ("%s r=%d\t%s/%d\tgap %d\tload %d\t%.0f /s\t%.4f s\t%.4f estimated"):format(
      problem.core,
      problem.r,
      variant.name,
      variant.group,
      gap,
      load,
      problem.items / seconds,
      seconds,
      plan.wave_seconds
    )
  )
end

for _, request in ipairs(arg) do
  local core, n, r, name, group, gaps, loads = request:match "^(%a+):(%d+):(%d+):([^:]+):(%d+):([%d,]+):([%d,]+)$"
  local problem = { core = core, n = tonumber(n), r = tonumber(r), p = 1, item_bytes = 0 }
  for _, variant in ipairs(variants.candidates(info, problem.r)) do
    if variant.name == name and group ~= "0" then
      variant.group, variant.tile = tonumber(group), variant.tile * tonumber(group) // variant.group
    end
    for gap in (variant.name == name and gaps or ""):gmatch "%d+" do
      for load in loads:gmatch "%d+" do
        measure(problem, variant, math.tointeger(gap), math.tointeger(load))
      end
    end
  end
end
