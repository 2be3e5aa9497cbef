-- An operation keeps its plan between calls. It must serve only the calls that it fits, and hold no buffer.
local against_numpy = require "spec.support.against_numpy"
local builder = require "lunacl.runtime.builder"
local child = require "spec.support.child"
local cl = require "lunacl"

local dev = cl.device()

local function views_of_one_shape()
  local flat = dev:arange(200)
  local square = flat:view(1, { 6, 6 })
  local crop = flat:reshape(10, 20)[{ { 2, 7 }, { 3, 8 } }]
  return { square, square:permute(), square:flip(2), flat:view(8, { 6, 6 }), crop }
end

local function use_each(x, threshold)
  local mask = x:gt(threshold)
  x[mask] = x[mask]
  return x + x, x:sum(1), x:cumsum(2), x:sort(), x:take({ 2, 1 }, 1), x:histogram(4)
end

describe("a kept plan", function()
  it("is not taken for another axis, other strides or another offset", function()
    against_numpy.judge(dev, function(add)
      local indices = dev:array({ 3, 1, 6, 2 }, "int32")
      for _, x in ipairs(views_of_one_shape()) do
        for axis = 0, 2 do
          local own, spelt = axis > 0 and axis or nil, axis > 0 and axis - 1 or "None"
          add({ python = ("x.cumsum(%s)"):format(spelt) }, x:cumsum(own), x)
          for _, picks in ipairs { indices, indices:flip() } do
            add({ python = ("x.take(y - 1, %s)"):format(spelt) }, x:take(picks, own), x, picks)
          end
        end
        add({ python = "np.histogram(x, 4, (0, 128))[0]" }, x:histogram(4, { low = 0, high = 128 }), x)
      end
    end)
  end)

  it("of a mask serves any number of picks, and values that lie in any way", function()
    against_numpy.judge(dev, function(add)
      for _, x in ipairs(views_of_one_shape()) do
        for _, divisor in ipairs { 9, 2, 1 } do
          local mask = (x % divisor):eq(0)
          local picked = x[mask]
          add({ python = "x[y]" }, picked, x, mask)
          for _, values in ipairs { -picked, (-picked):flip() } do
            local given = values:copy()
            add({ python = "assigned(x, y, z)" }, x:copy():set(mask, values), x, mask, given)
          end
        end
      end
    end)
  end)

  it("saves a second call from planning", function()
    use_each(dev:arange(35):reshape(5, 7), 10)
    local first = spy.on(builder, "choose")
    finally(function()
      first:revert()
    end)
    use_each(dev:arange(35):reshape(5, 7), 20)
    assert.equal(0, #first.calls)
    dev:arange(35):reshape(7, 5):cumsum(2)
    assert.equal(1, #first.calls)
  end)

  it("keeps no buffer alive", function()
    dev:collect()
    local before = dev:memory().used
    use_each(dev:arange(77):reshape(7, 11), 10)
    dev:collect()
    assert.equal(before, dev:memory().used)
  end)

  it("ends with a reset", function()
    child.run({}, function(own)
      local device = own.device()
      local stale
      for _ = 1, 2 do
        local x = device:array { 3, 1, 2 }
        assert.same({ 3, 4, 6 }, x:cumsum():totable())
        assert.same({ 2, 3 }, x:take({ 3, 1 }):totable())
        assert.same({ 3, 2 }, x[x:gt(1)]:totable())
        assert.same({ 1, 2 }, x:histogram(2):totable())
        stale = x
        device:reset()
      end
      assert.raises("invalid", "self", stale.cumsum, stale)
      assert.raises("invalid", "self", stale.take, stale, { 1 })
      assert.raises("invalid", "self", stale.histogram, stale)
    end)
  end)
end)
