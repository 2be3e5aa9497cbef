local cl = require "lunacl"
local recordings = require "lunacl.compile.recordings"

local dev = cl.device()

-- The function by recordings, and how often it has run.
local function counted(work)
  local seen = { runs = 0 }
  return recordings.compile(function(...)
    seen.runs = seen.runs + 1
    return work(...)
  end), seen
end

describe("a recorded function", function()
  local weights = dev:array { 10, 20 }

  it("runs once for each layout and each number, and gives each call its own results", function()
    local net, seen = counted(function(x, more)
      return (x + weights + more):reshape(-1)
    end)
    local first, second = net(dev:array { { 1, 2 } }, 1), net(dev:array { { 3, 4 } }, 1)
    assert.same({ { 12, 23 }, { 14, 25 }, 1 }, { first:totable(), second:totable(), seen.runs })
    assert.same({ 15, 26 }, net(dev:array { { 3, 4 } }, 2):totable())
    local square = dev:array { { 1, 2 }, { 3, 4 } }
    for _ = 1, 2 do
      assert.same({ 12, 23, 14, 25 }, net(square, 1):totable())
      assert.same({ 12, 24, 13, 25 }, net(square:permute(), 1):totable())
    end
    assert.equal(4, seen.runs)
  end)

  it("finds the views that it takes of its arguments, wherever those start and whatever they share", function()
    local net, seen = counted(function(a, b)
      return a[2] + b[1] + 0
    end)
    local rows, other = dev:arange(128):reshape(4, 2, 16), dev:arange(32):reshape(2, 16)
    for _, case in ipairs { { 1, 2 }, { 3, 4 }, { 1, 3 }, { 2, 4 }, { 4, 1 }, { 2, 2 } } do
      assert.equal(16 + 32 * (case[1] + case[2] - 2), net(rows[case[1]], rows[case[2]])[1])
    end
    assert.same({ 48, 112, 5 }, { net(rows[2], other)[1], net(rows[4], other)[1], seen.runs })
  end)

  it("runs each time if it says so, makes a buffer outside the tape, or takes several tapes", function()
    local x = dev:array { 1, 2 }
    for _, work in ipairs {
      function(own)
        recordings.forbid()
        return own + own[1]
      end,
      function(own)
        return own + dev:array { own[1], own[1] }
      end,
      function(own)
        return own + ((own + 0):read() == x:read() and 1 or 3)
      end,
    } do
      local net = recordings.compile(work)
      assert.same({ { 2, 3 }, { 6, 7 } }, { net(x):totable(), net(dev:array { 3, 4 }):totable() })
    end
  end)

  it("computes its constants again after a trim, and runs in tiles when memory is short #long", function()
    local net, seen = counted(function(x)
      return (x + (weights + weights):sum { keepdims = true }):softmax():sum { axis = 2 }
    end)
    local x = dev:buffer("float32", { 4096, 256 })
    net(x)
    dev:trim()
    local limit = dev:memory().limit
    finally(function()
      dev:set_limit(limit)
    end)
    dev:collect()
    dev:set_limit(dev:memory().used + (2 << 20))
    assert.near(1, net(x)[4096], 1e-5)
    assert.equal(1, seen.runs)
  end)

  it("refuses a freed argument", function()
    local net, x = counted(function(own)
      return own + 1
    end), dev:array { 1, 2 }
    net(x)
    x:free()
    assert.raises("invalid", "freed", net, x)
  end)
end)
