local known = require "lunacl.runtime.known"
local turns = require "lunacl.compile.turns"
local view = require "lunacl.plan.view"

local function offsets_of(v)
  local list = { v.offset }
  for axis, extent in ipairs(v.shape) do
    local longer = {}
    for _, offset in ipairs(list) do
      for place = 0, extent - 1 do
        longer[#longer + 1] = offset + place * v.strides[axis]
      end
    end
    list = longer
  end
  return list
end

describe("a view of a turned storage", function()
  it("has the same elements, whatever reshapes, slices, flips and permutations led to it", function()
    local dice, whole, possible = known.dice(), view.whole(-1, "float32", { 2, 6, 4, 3 }), 0
    local turn = turns.of(whole, 1 << 2, view.bytes(whole))
    local reshapes = { whole.shape, { 2, 2, 3, 12 }, { 12, 12 }, { 2, 2, 36 }, { 144 }, { 9, 16 }, { 4, 3, 2, 6 } }
    for _ = 1, 500 do
      local v = view.reshaped(whole, reshapes[dice(#reshapes) + 1])
      for _ = 1, dice(3) do
        local axis = dice(#v.shape) + 1
        local first, step = dice(v.shape[axis]), 1 - 2 * dice(2)
        v = view.narrowed(v, axis, first, dice(step == 1 and v.shape[axis] - first or first + 1) + 1, step)
      end
      v = dice(2) == 0 and v or view.permuted(v, { #v.shape, table.unpack({ 1, 2, 3 }, 1, #v.shape - 1) })
      local copy = require("lunacl.array.maps").copying(view.whole(-2, v.dtype, v.shape), v)
      local turned, expected = turns.view(turns.parted(copy, -1, turn).operands[1], turn), {}
      for i, offset in ipairs(offsets_of(v)) do
        expected[i] = offset // 72 * 72 + offset % 12 * 6 + offset // 12 % 6
      end
      if turned then
        assert.same(expected, offsets_of(turned))
        possible = possible + 1
      end
    end
    assert.is_true(possible > 300 and possible < 500)
  end)
end)
