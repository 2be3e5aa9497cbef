local builder = require "lunacl.runtime.builder"
local cl = require "lunacl"
local host = require "lunacl.scrypt.host"
local is_turn = require("spec.support.variants").is_turn
local new_scope = require "lunacl.runtime.scope"
local numbers = require "spec.support.numbers"
local planner = require "lunacl.scrypt.plan"
local romix = require "lunacl.scrypt.romix"
local scrypt = require "lunacl.scrypt"
local variants = require "lunacl.scrypt.variants"
local vectors = require "spec.support.vectors"

local dev = cl.device()

-- Those for a GPU and those for a CPU, whichever the device is. The drivers for the CPU take turns.
local function every_variant(r, core)
  local all, names = {}, {}
  for _, type in ipairs { "gpu", "cpu" } do
    local info = dev:info()
    -- A real GPU tells of no vectors either, but compiles those of a CPU's kernel well.
    info.type, info.vector_width = type, dev.type == "gpu" and 4 or info.vector_width
    for _, variant in ipairs(variants.candidates(info, r)) do
      local is_wanted = not names[variant.name] and is_turn(dev, variant.name .. core)
      all[#all + 1], names[variant.name] = is_wanted and variant or nil, true
    end
  end
  return all
end

local function expect_right(variant, problem, gap)
  local info = dev:info()
  info.compute_units = 2
  problem.items, problem.item_bytes = 2 * variant.tile + 3, 0
  local plan = planner.with(info, problem, 1 << 24, variant, gap)
  plan.wave_seconds = 0.2 -- so that each phase takes several launches
  local scope <close> = new_scope(dev, false)
  local run = romix.open(scope, assert(builder.build(dev, romix.variant(problem, plan)))[1], problem, plan)
  local hashes = math.min(problem.items, plan.batch)
  local blocks = numbers.generator(gap).bytes(hashes * 128 * problem.r)
  run.state:write(blocks, { first = 1 })
  run:mix(hashes)
  assert.is_true(run.state:read { count = #blocks // 4 } == host.romix(problem.core, blocks, problem.n, problem.r))
end

describe("ROMix #kernels", function()
  for _, case in ipairs { { "chacha", 1 }, { "salsa", 3 } } do
    local core, r = table.unpack(case)
    for _, variant in ipairs(every_variant(r, core)) do
      it(("%s agrees with the host for %s, with and without a gap"):format(variant.name, core), function()
        for _, gap in ipairs(variant.largest_gap == 1 and { 1 } or { 1, 3 }) do
          expect_right(variant, { core = core, n = 8, r = r, p = 1 }, gap)
        end
      end)
    end
  end

  if is_turn(dev, "quads of 8") then
    it("in quads agrees with the host for the usual r of 8", function()
      expect_right(variants.quad(dev:info(), 8, false), { core = "salsa", n = 8, r = 8, p = 1 }, 3)
    end)
  end

  -- Only Hopper gets this kernel. Its form without PTX is a model, whose barriers PoCL miscompiles.
  if dev.type == "gpu" or dev.name:find "Oclgrind" then
    it("in local memory agrees with the host, with a tile smaller than its group", function()
      for r, gap in pairs { [3] = 1, [4] = 3 } do
        expect_right(variants.in_local(r, 12 * 256 * r, false), { core = "salsa", n = 16, r = r, p = 1 }, gap)
      end
    end)
  end

  if dev:info().nvidia_architecture == 9 then
    it("in Hopper's local memory agrees with the host for small and large r", function()
      for _, r in ipairs { 5, 7, 8, 11, 16 } do
        expect_right(variants.in_local(r, 227 << 10, true), { core = "salsa", n = 32, r = r, p = 1 }, r % 4 + 1)
      end
    end)
  end

  it("is given and relieved of its blocks rightly by both kinds of PBKDF2", function()
    local key, labels = vectors.keys[9], vectors.labels[1]
    local options = { n = key.cost.n, r = key.cost.r, length = #key.key // 2, device = dev }
    assert.equal(key.key, numbers.hex(scrypt.derive(numbers.unhex(key.password), numbers.unhex(key.salt), options)))
    assert.equal(
      labels.labels,
      numbers.hex(scrypt.labels(numbers.unhex(labels.commitment), 0, 8, { n = 2, size = 32 }))
    )
  end)
end)
