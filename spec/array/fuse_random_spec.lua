-- Seeded random functions: fused against plain, and cut into parts against whole.
local cl = require "lunacl"
local known = require "lunacl.runtime.known"
local sampling = require "spec.support.sampling"

local dev = cl.device()

local function pick(dice, list)
  return list[dice(#list) + 1]
end

--- Each takes two buffers and a number. The first few are all that the short run has, so that it builds little.
-- stylua: ignore
local MOVES = {
  function(a, b) return a + b end,
  function(a, b) return a - b end,
  function(a, _, k) return a * k end,
  function(a) return a:abs() end,
  function(a, b) return a * b end,
  function(a, _, k) return k - a end,
  function(a, b, k) return cl.where(a:lt(b), a, k) end,
  function(a, _, k) return a:ge(k) end,
  function(a, b) return a:maximum(b) end,
  function(a, b) return a:astype(b.dtype) end,
  function(a, _, k) return a // k end,
  function(a, b) return a ~ b end,
  function(a, _, k) return a >> k end,
  function(a) return a ^ 2 end,
}

--- A function of two buffers and a number, which also holds a buffer and a number.
local function random_function(dice, length, kinds, held)
  local script = {}
  for i = 1, length do
    script[i] = { move = MOVES[dice(kinds) + 1], first = i + 2 - dice(2), second = dice(i + 2) + 1, own = dice(2) }
  end
  return function(x, y, k)
    local values = { held.buffer, x, y }
    for i, line in ipairs(script) do
      values[i + 3] = line.move(values[line.first], values[line.second], line.own == 0 and k or held.number)
    end
    return values[#values]
  end
end

--- The dtype, the shape and the elements, or the kind of error.
local function outcome_of(work, ...)
  local ok, result = pcall(work, ...)
  if not ok then
    return assert(cl.error_kind(result), result)
  end
  local elements = result:reshape(-1):totable()
  for i, element in ipairs(elements) do
    elements[i] = element ~= element and "NaN" or ("%q"):format(element)
  end
  return { result.dtype, tostring(result.shape), elements }
end

local function compare(dice, functions, length, kinds, dtypes, numbers)
  local results = 0
  for round = 1, functions do
    local held, own = {}, { pick(dice, dtypes), pick(dice, dtypes), pick(dice, dtypes) }
    local work = random_function(dice, length, kinds, held)
    local fused = cl.fuse(work)
    local function operand(place)
      local elements = {}
      for i = 1, 15 do
        elements[i] = own[place]:find "float" and (dice(2001) - 1000) / 300 or dice(own[place] == "bool" and 2 or 100)
      end
      local all = dev:array(elements, own[place]):reshape(3, 5)
      return pick(dice, { all, all, all[2], all:view(2, { 3, 1 }), all:view(1, 4) })
    end
    for call = 1, 25 do
      held.buffer, held.number = operand(1), pick(dice, numbers)
      local x, y, k = operand(2), operand(3), pick(dice, numbers)
      local expected, place = outcome_of(work, x, y, k), ("function %d, call %d"):format(round, call)
      assert.same(expected, outcome_of(fused, x, y, k), place)
      results = results + (type(expected) == "table" and 1 or 0)
    end
  end
  assert.is_true(results > 3 * functions)
end

describe("a random function", function()
  it("gives the same fused and plain, while its numbers, buffers and shapes change", function()
    compare(known.dice(), 2, 14, 4, { "float32" }, { 2, -3, 0.1, -0.0, 1 / 0, true, 1e39 })
  end)

  if sampling.IS_EXHAUSTIVE then
    it("does so for every kind of dtype", function()
      local dtypes = { "float32", "float16", "bfloat16", "uint8", "int32", "uint64", "bool" }
      compare(known.dice(), 24, 5, #MOVES, dtypes, { 2, 3, -3, 300, 0.1, true })
    end)
  end
end)
