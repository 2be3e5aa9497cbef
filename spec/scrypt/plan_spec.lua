local backlog = require "lunacl.scrypt.backlog"
local devices = require "spec.support.devices"
local numbers = require "spec.support.numbers"
local planner = require "lunacl.scrypt.plan"
local variants = require "lunacl.scrypt.variants"

local function choose(info, budget, n, r, items, p)
  local problem = { core = "salsa", n = n, r = r, p = p or 1, items = items, item_bytes = 500 }
  return planner.choose(info, problem, budget, variants.candidates(info, r))
end

describe("a scrypt plan", function()
  it("stays within the budget and the largest allocation, for any cost", function()
    local random, planned = numbers.generator(7), 0
    for _ = 1, 1000 do
      local info = devices[random.pick { "h100", "small", "tiny", "cpu" }]
      local budget = info.memory >> random.integer(0, 14)
      local n, r, p = 1 << random.integer(1, 22), random.pick { 1, 2, 3, 8, 16, 100 }, random.pick { 1, 1, 7, 1000 }
      local plan = choose(info, budget, n, r, 1 << random.integer(0, 30), p)
      if plan then
        planned = planned + 1
        assert.is_true(plan.bytes <= budget and plan.tiles_per_table * plan.tile_bytes <= info.max_allocation)
        assert.is_true(plan.wave >= 1 and plan.batch >= plan.wave and plan.variant.group <= info.max_group_size)
      end
    end
    assert.is_true(planned > 800)
  end)

  it("fills a large card with whole waves of labels, keeping every entry", function()
    local plan = choose(devices.h100, 76 << 30, 8192, 1, 1 << 30)
    assert.same({ "staged-ptx", 1, 0 }, { plan.variant.name, plan.gap, plan.tiles % 132 })
    assert.is_true(plan.bytes > 60 << 30)
  end)

  it("trades work for memory where a card holds too few tables", function()
    assert.equal(1, choose(devices.h100, 76 << 30, 16384, 8, 100).gap)
    assert.is_true(choose(devices.h100, 1 << 30, 16384, 8, 100000).gap > 1)
  end)

  it("fills every scheduler of a card that has little memory, though the last round is not full", function()
    local plan = choose(devices.h100, 1 << 30, 8192, 1, 1 << 30)
    assert.same({ "solo", 16 }, { plan.variant.name, plan.gap })
    assert.is_true(plan.wave > 16000 and choose(devices.h100, 4 << 30, 16384, 8, 1 << 30).wave > 4000)
  end)

  it("keeps X in local memory on Hopper alone", function()
    assert.equal("local-ptx", choose(devices.h100, 76 << 30, 16384, 8, 100000).variant.name)
    local ampere = setmetatable({ nvidia_architecture = 8 }, { __index = devices.h100 })
    assert.equal("quad-ptx", choose(ampere, 76 << 30, 16384, 8, 100000).variant.name)
  end)

  it("keeps NVIDIA's instructions from other cards", function()
    assert.equal("quad-ptx", choose(devices.h100, 1 << 30, 16384, 8, 100).variant.name)
    assert.equal("quad", choose(devices.small, 1 << 30, 16384, 8, 100).variant.name)
  end)

  it("keeps vectors from a CPU device that has none, since Mesa takes minutes to compile them", function()
    local mesa = setmetatable({ vector_width = 1 }, { __index = devices.cpu })
    assert.equal("wide", choose(devices.cpu, 1 << 30, 16, 1, 1000).variant.name)
    local plan = choose(mesa, 1 << 30, 16, 1, 1000)
    assert.same({ "serial", 8 }, { plan.variant.name, plan.tile })
  end)

  it("keeps Hopper's instructions from older NVIDIA cards", function()
    local ampere = setmetatable({ nvidia_architecture = 8 }, { __index = devices.h100 })
    assert.equal("staged", choose(ampere, 76 << 30, 8192, 1, 1 << 30).variant.name)
  end)
end)

describe("a backlog", function()
  it("gives the lowest items first, takes them back, and holds back those past its horizon", function()
    local items = backlog.new(0, 10)
    items:put(20, 5)
    assert.same({ { 0, 4 }, { 4, 6 } }, { { items:take(4) }, { items:take(100) } })
    items:put(4, 6)
    items:put(0, 4)
    items.horizon = 20
    assert.same({ { 0, 10 }, { nil, 0 } }, { { items:take(100) }, { items:take(100) } })
    items.horizon = 21
    assert.same({ 20, 5 }, { items:take(100) })
  end)
end)
