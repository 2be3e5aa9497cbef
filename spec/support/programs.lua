-- Seeded random programs, each run by itself in one world and compiled in another, call after call.
--
-- A world has weights that the program holds, a number, and the values that the program has kept. Between calls the
-- weights and the inputs are changed in place, replaced or freed. What is kept is looked at only at the very end.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local known = require "lunacl.runtime.known"

local programs = {}

local SHAPE = { 2, 4, 4, 8 }

local SHIFT = [[
  kernel void shift(global float *x, global const float *y, float by) {
    x[get_global_id(0)] = y[get_global_id(0)] + by;
  }]]

-- Each gets the world, two values of SHAPE and a number from 0, and gives such a value.
local MOVES = {}

local function move(name, work)
  MOVES[#MOVES + 1] = { name = name, work = work }
  MOVES[name] = MOVES[#MOVES]
end

move("add", function(_, a, b)
  return a + b
end)
move("scale", function(world, a)
  return a * world.number
end)
move("maximum", function(_, a, b)
  return a:maximum(b * -1.0)
end)
move("a weight", function(world, a, _, n)
  return a + (n % 2 == 0 and world.gain or world.whole)
end)
move("derived from weights", function(world, a)
  return a * (world.gain * world.number + world.gain):maximum(0.5)
end)
move("flip", function(_, a, _, n)
  return a:flip(n % 4 + 1)
end)
move("permute", function(_, a)
  return a:permute(1, 3, 2, 4)
end)
move("broadcast a slice", function(_, a, b, n)
  return a + b[{ {}, { n % 4 + 1, n % 4 + 1 } }]
end)
move("reshape", function(_, a)
  return (a:reshape(8, 32) * 0.5):reshape(SHAPE)
end)
move("concat", function(_, a, b, n)
  local axis, index = n % 2 + 1, { {}, {} }
  index[axis] = { 2, SHAPE[axis] + 1 }
  return cl.concat({ a, b }, axis)[index]
end)
move("centre", function(_, a, _, n)
  return a + a:mean { axis = n % 2 == 0 and 4 or { 1, 3 }, keepdims = true } * -1.0
end)
move("copy and write to a view", function(_, a, b, n)
  local own = a:copy()
  own[{ {}, n % 4 + 1 }] = n % 3 == 0 and 2 or b[{ {}, 1 }]
  return own
end)
move("write in place", function(_, a, b, n)
  return a:assign(n % 2 == 0 and a:flip(4) + b or a + b)
end)
move("write to a weight", function(world, a, _, n)
  local before = world.whole + a
  world.whole[n % 2 + 1] = a[1] * 0.5
  return before
end)
move("replace a weight", function(world, a)
  world.gain = world.gain * 0.5 + 0.5
  return a * world.gain
end)
move("branch on a value", function(_, a, b)
  return a[{ 1, 1, 1, 2 }] > 0.123 and a + b or b
end)
move("branch on an upvalue", function(world, a, b)
  return world.turn % 2 == 0 and a or b + a
end)
move("a user's kernel", function(world, a, b, n)
  local out = n % 2 == 0 and a + b or a.device:empty("float32", SHAPE)
  world.shift(#out, out, b, world.number)
  return out
end)
move("keep", function(world, a, b, n)
  local own = a + b
  world.kept[#world.kept + 1] = (n % 2 == 0 or world.turn > 2) and own or nil
  return own * 0.5
end)
move("free", function(_, a, b, n)
  local own <close> = n % 2 == 0 and a + b or a.device:empty("float32", SHAPE):fill(3)
  return own + a
end)
move("a caught error", function(_, a)
  local ok, err = pcall(a.maximum, a, a:reshape(-1))
  assert(not ok and err:find "do not broadcast")
  return a
end)
move("an error", function(world, a, b)
  world.kept[#world.kept + 1] = world.turn == 3 and a + b or nil
  return world.turn == 3 and error("mine", 0) or a
end)

programs.CHEAP = #MOVES

move("a layer", function(world, a, b, n)
  local y = conv.conv2d(a, world.taps * world.number, { padding = 1, residual = n % 3 == 0 and b or nil })
  return n % 2 == 0 and (y + world.gain):relu() * 0.25 or y:tanh()
end)
move("two layers, with another move between them", function(world, a, b, n)
  local y = conv.conv2d(a, world.taps, { padding = 1, bias = world.gain })
  y = MOVES[n + 1].work(world, y * 0.25, b, n // 2)
  return conv.conv2d(y, world.taps, { padding = 1, residual = n % 2 == 0 and y or nil }) * 0.125
end)
move("matmul with a bias and a residual", function(world, a, b)
  return (a:matmul(world.matrix) + world.matrix[2] + b):relu()
end)
move("matmul", function(world, a)
  return (a:matmul(world.matrix) + world.matrix[1]):tanh()
end)
move("softmax", function(_, a, _, n)
  return (a * 0.5):softmax(n % 4 + 1)
end)
move("layer_norm", function(world, a)
  return a:layer_norm(world.matrix[2], nil, { epsilon = 0.5 })
end)
move("deviation", function(_, a)
  return a / (a:std { axis = 4, keepdims = true, ddof = 1 } + 1)
end)
move("take", function(_, a)
  return a:take({ 2, 2, -1, 1 }, 2)
end)
move("pad and pool", function(_, a)
  return conv.max_pool2d(a:pad({ 0, 0, { 0, 1 }, { 1, 0 } }, { border = "mirror" }), 2, { stride = 1 })
end)
move("sort and cumsum", function(_, a)
  return a:sort():cumsum(1) * 0.5
end)
move("a mask", function(_, a, b)
  local own = a:copy()
  own[b:gt(0.123)] = 1
  return own
end)

programs.ALL = #MOVES

local function filled(device, shape, seed)
  local values = {}
  for i = 1, require("lunacl.support.shapes").count(shape) do
    values[i] = (known.scramble(seed * 1000 + i) % 17 - 8) / 4
  end
  return device:array(values):reshape(shape)
end

local function new_world(device, shift, moves)
  local world = { kept = {}, shift = shift, number = 0.5 }
  world.gain, world.whole = filled(device, { 4, 1, 1 }, 1), filled(device, SHAPE, 2)
  world.taps, world.matrix = filled(device, { 4, 4, 3, 3 }, 3), filled(device, { 8, 8 }, 4)
  function world.work(x, y)
    local values = { x, y }
    for _, own in ipairs(moves) do
      values[#values + 1] = own.work(world, values[own.a], values[own.b], own.n)
    end
    local last, other = values[#values], values[#values - 1 - world.turn // 4]
    return last, { other }
  end
  return world
end

-- What happens between calls.
local CHANGES = {
  function() end,
  function(world)
    world.number = world.number + 0.25
  end,
  function(world, x)
    world.gain[2], x[1] = 1.5, 0
  end,
  function(world, x)
    world.taps, world.whole = filled(x.device, { 4, 4, 3, 3 }, 7), filled(x.device, SHAPE, 8)
  end,
  function(world)
    world.taps[{ 2, 3 }], world.matrix[3] = 0.5, 1
  end,
  function(world, x)
    world.whole:write(filled(x.device, SHAPE, 9):read())
    x:free()
  end,
}

local function outcomes_of(world, work, changes)
  local outcomes, device = {}, world.whole.device
  for turn, change in ipairs(changes) do
    local x, y = filled(device, SHAPE, 10 + turn):copy(), filled(device, SHAPE, 20)
    world.turn = turn
    local ok, last, others = pcall(work, x, y)
    outcomes[#outcomes + 1] = (ok or last == "mine") and last or error(last, 0)
    outcomes[#outcomes + 1] = ok and others[1] or y
    change(world, x)
  end
  table.move(world.kept, 1, #world.kept, #outcomes + 1, outcomes)
  table.move({ world.whole, world.gain }, 1, 2, #outcomes + 1, outcomes)
  for i, outcome in ipairs(outcomes) do
    outcomes[i] = type(outcome) == "string" and outcome or outcome.freed and "freed" or outcome:read()
  end
  return outcomes
end

local function differs(plain, compiled)
  if #plain ~= #compiled or #plain % 16 ~= 0 then
    return plain ~= compiled and ("%q, not %q"):format(compiled:sub(1, 300), plain:sub(1, 300))
  end
  for at = 1, #plain, 4 do
    local expected, actual = ("f"):unpack(plain, at), ("f"):unpack(compiled, at)
    if math.abs(actual - expected) > 1e-3 * (1 + math.abs(expected)) or actual ~= actual then
      return ("%g, not %g, at element %d"):format(actual, expected, at // 4 + 1)
    end
  end
  return false
end

-- Raises unless the program of that seed does the same compiled. It takes the first `choice` of the moves.
-- `disturb` is called with true and false around a first compiled run, which may then end in an error of lunacl's.
-- The result says whether it did. Every third move is the one named `frequent`.
function programs.compare(device, seed, length, choice, disturb, frequent)
  local throws, moves, names, changes = seed * 1000, {}, {}, {}
  local function dice(count)
    throws = throws + 1
    return (known.scramble(throws * 0x9E3779B97F4A7C15) >> 1) % count
  end
  for i = 1, length do
    local own = i % 3 == 1 and MOVES[frequent] or MOVES[dice(choice) + 1]
    moves[i] = { work = own.work, a = i + 1 - dice(math.min(i + 1, 2)), b = dice(i + 1) + 1, n = dice(12) }
    names[i] = ("%s (%d, %d, %d)"):format(own.name, moves[i].a, moves[i].b, moves[i].n)
  end
  for turn = 1, 5 do
    changes[turn] = CHANGES[dice(#CHANGES) + 1]
  end
  local shift = device:kernel(SHIFT)
  local plain, compiled = new_world(device, shift, moves), new_world(device, shift, moves)
  local expected = outcomes_of(plain, plain.work, changes)
  local net, has_failed = cl.compile(function(...)
    return compiled.work(...)
  end), false
  local function check(actual)
    for i = 1, math.max(#expected, #actual) do
      local how = differs(expected[i] or "", actual[i] or "")
      if how then
        error(("seed %d: outcome %d is %s, in: %s"):format(seed, i, how, table.concat(names, "; ")), 3)
      end
    end
  end
  if disturb then
    disturb(true)
    local ok, actual = pcall(outcomes_of, compiled, net, changes)
    disturb(false)
    has_failed = not ok and assert(cl.error_kind(actual), actual)
    check(ok and actual or expected)
    compiled = new_world(device, shift, moves)
  end
  check(outcomes_of(compiled, net, changes))
  return has_failed
end

return programs
