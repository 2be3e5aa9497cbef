local memory = require "lunacl.plan.memory"
local numbers = require "spec.support.numbers"
local view = require "lunacl.plan.view"

-- Each step makes one storage, and reads some of the last few.
local function random_plan(random)
  local plan, lives = { steps = {}, sizes = {}, uncounted = {}, kept = {} }, {}
  for i = 1, 30 do
    plan.sizes[i], plan.steps[i], lives[i] = random.integer(1, 1 << random.integer(4, 16)), {}, { i, i }
    for j = 1, 3 do
      local used = j == 1 and i or math.max(1, i - random.integer(1, 1 << j))
      plan.steps[i][j], lives[used][2] = view.whole(-used, "uint8", { plan.sizes[used] }), i
    end
  end
  return plan, { nodes = {}, results = { plan.steps[30][1] }, is_repeatable = true }, lives
end

describe("the memory of a plan #driverless", function()
  it("never has two living storages in one place, and is well under their sum", function()
    for seed = 1, 40 do
      local plan, graph, lives = random_plan(numbers.generator(seed))
      local own, total = memory(plan, graph, seed % 2 == 0), 0
      for i, size in ipairs(plan.sizes) do
        local a = own.places[-i]
        assert(a.offset % 256 == 0 and a.offset + size <= a.block.bytes)
        assert(a.block.first <= lives[i][1] and a.block.last >= lives[i][2])
        for j = 1, i - 1 do
          local b = own.places[-j]
          local meet = a.block == b.block and a.offset < b.offset + plan.sizes[j] and b.offset < a.offset + size
          assert(not meet or lives[j][2] < lives[i][1], seed)
        end
        total = total + size
      end
      assert.is_true(own.peak < total)
    end
  end)
end)

describe("a view through another #driverless", function()
  local function places(v)
    local list = { v.offset }
    for axis, extent in ipairs(v.shape) do
      local longer = {}
      for i = 0, #list * extent - 1 do
        longer[i + 1] = list[i // extent + 1] + i % extent * v.strides[axis]
      end
      list = longer
    end
    return list
  end

  local function shuffled(random, v)
    for axis, extent in ipairs(v.shape) do
      local count = random.pick { extent, extent, random.integer(1, extent) }
      local skipped, step = random.integer(0, extent - count), random.pick { 1, 1, -1 }
      v = view.narrowed(v, axis, step == 1 and skipped or skipped + count - 1, count, step)
    end
    return v
  end

  it("names the same elements, or is refused", function()
    local random, found = numbers.generator(1), 0
    for _ = 1, 400 do
      local target = shuffled(random, view.whole(1, "int8", { 3, 4, 6 }))
      local count = view.count(target)
      local shape = random.pick { target.shape, { count }, { target.shape[3], count // target.shape[3] } }
      local v = shuffled(random, view.whole(-1, "int8", shape))
      local own, stored, expected = view.through(v, target), places(target), {}
      for i, place in ipairs(own and places(v) or {}) do
        expected[i] = stored[place + 1]
      end
      assert.same(expected, own and places(own) or {})
      found = found + (own and 1 or 0)
    end
    assert.is_true(found > 150)
  end)
end)
