local cl = require "lunacl"
local devices = require "spec.support.devices"
local launches = require "spec.support.launches"
local node = require "spec.support.onnx_node"
local numbers = require "spec.support.numbers"
local planned = require "spec.support.planned"
local shapes = require "lunacl.support.shapes"
local watchdog = require "lunacl.runtime.watchdog"

local dev, random = cl.device(), numbers.generator(24)

local function drawn(...)
  return { "float32", { ... }, random.floats(shapes.count { ... }) }
end

local function sigmoid(x)
  return 1 / (1 + math.exp(-x))
end

local function tanh(x)
  return 2 * sigmoid(2 * x) - 1
end

-- ONNX's equations for one unit. `sum(gate, state)` gives the input's part of a gate, and the state's.
local function lstm(sum, _, c, peephole)
  local function gate(number, state)
    local a, b = sum(number)
    return a + b + (state and peephole(number) * state or 0)
  end
  c = sigmoid(gate(2, c)) * c + sigmoid(gate(0, c)) * tanh(gate(3))
  return sigmoid(gate(1, c)) * tanh(c), c
end

local function gru(sum, h)
  local z, r, candidate = { sum(0) }, { sum(1) }, { sum(2) }
  local update = sigmoid(z[1] + z[2])
  return (1 - update) * tanh(candidate[1] + sigmoid(r[1] + r[2]) * candidate[2]) + update * h
end

-- A bidirectional layer with one input, on sequences of these lengths, beside what the equations give.
local function compare(layer, cell, gates, units, lengths)
  local steps, batch, rows = math.max(table.unpack(lengths)), #lengths, gates * units
  local x, w, r, bias = drawn(steps, batch, 1), drawn(2, rows, 1), drawn(2, rows, units), drawn(2, 2 * rows)
  local h0, c0, p, y, last = drawn(2, batch, units), drawn(2, batch, units), drawn(2, 3 * units), {}, {}
  for i = 1, #r[3] do
    r[3][i] = r[3][i] / math.sqrt(units)
  end
  for line = 0, 2 * batch - 1 do
    local direction, length, first = line // batch, lengths[line % batch + 1], line * units
    local h, c = table.move(h0[3], first + 1, first + units, 1, {}), table.move(c0[3], first + 1, first + units, 1, {})
    for step = 0, steps - 1 do
      local time, old = direction == 1 and step < length and length - 1 - step or step, { table.unpack(h) }
      for unit = 1, units do
        local function sum(gate)
          local row = direction * rows + gate * units + unit
          local own = bias[3][row + (direction + 1) * rows]
          for i = 1, units do
            own = own + r[3][(row - 1) * units + i] * old[i]
          end
          return w[3][row] * x[3][time * batch + line % batch + 1] + bias[3][row + direction * rows], own
        end
        if step < length then
          h[unit], c[unit] = cell(sum, h[unit], c[unit], function(gate)
            return p[3][(direction * 3 + gate) * units + unit]
          end)
        end
        y[time * 2 * batch * units + first + unit] = step < length and h[unit] or 0
        last[first + unit] = length > 0 and h[unit] or 0
      end
    end
  end
  x.fed, layer[2], layer.direction = true, 2, "bidirectional"
  local inputs =
    { x, w, r, bias, { "int32", { batch }, lengths }, h0, gates == 4 and c0 or nil, gates == 4 and p or nil }
  local actual, actual_last = node.run(layer, table.unpack(inputs))
  assert.close_to(y, actual)
  assert.close_to(last, actual_last)
end

local function zeroes(units, gates)
  local w = { "float32", { 1, gates * units, 1 }, ("\0"):rep(4 * gates * units) }
  return { "float32", fed = true }, w, { "float32", { 1, gates * units, units }, w[3]:rep(units) }
end

describe("a recurrent layer", function()
  it("follows the equations of an LSTM in both directions, on sequences of several lengths #kernels", function()
    compare({ "LSTM" }, lstm, 4, 16, { 4, 0, 2 })
  end)

  it("follows those of a GRU, whatever its count of units #long", function()
    compare({ "GRU", linear_before_reset = 1 }, gru, 3, 19, { 1, 3 })
  end)

  it("is right where work-groups share the units of a step #long", function()
    compare({ "LSTM" }, lstm, 4, 520, { 3 })
  end)

  it("takes the batch first with layout = 1", function()
    local x, weights =
      { "float32", { 2, 3, 1 }, { 1, 2, 3, 10, 20, 30 }, fed = true }, { "float32", { 1, 1, 1 }, { 1 } }
    local layer, h0 = { "RNN", 2, layout = 1, activations = { "Relu" } }, { "float32", { 2, 1, 1 }, { 100, 200 } }
    local y, last = node.run(layer, x, weights, weights, false, false, h0)
    assert.same({ { 101, 103, 106, 210, 230, 260 }, { 106, 260 } }, { y, last })
  end)

  it("raises for a length past the steps that only the device knows #long", function()
    local x, one = { "float32", { 2, 1, 1 }, { 1, 2 }, fed = true }, { "float32", { 1, 1, 1 }, { 1 } }
    for _, length in ipairs { -1, 3 } do
      assert.raises(
        "invalid",
        "indices",
        node.run,
        { "RNN" },
        x,
        one,
        one,
        false,
        { "int32", { 1 }, { length }, fed = true }
      )
    end
  end)

  -- A slow card cuts the steps into a few launches, for its watchdog.
  it("takes hundreds of steps in a launch", function()
    local model <close> = node.load({ "LSTM" }, zeroes(16, 4))
    local few = launches(dev, model, dev:buffer("float32", { 9, 1, 1 }))
    assert.is_true(launches(dev, model, dev:buffer("float32", { 900, 1, 1 })) <= few + 3)
  end)

  it("cuts its steps into launches that a card with a display survives", function()
    local recurrence, cell = require "lunacl.onnx.operators.special.recurrence", { gates = 4, ticks = 1, clip = 1 }
    cell.is_reversed, cell.is_coupled, cell.functions, cell.alphas, cell.betas = false, false, {}, {}, {}
    for _, units in ipairs { 128, 2048 } do
      local inputs = dev:empty("float32", 1):expand { 20000, 1, 4 * units }
      local weights = dev:empty("float32", 1):expand { 1, units // 16, units, 4, 16 }
      local plan, work = planned(devices.radeon, 0, recurrence.run, cell, inputs, weights), 0
      for _, step in ipairs(plan.steps) do
        assert.is_true(step.work / step.groups <= watchdog.group_work(devices.radeon))
        work = work + step.work
      end
      assert.is_true(work >= 20000 * 4 * units * units)
    end
  end)
end)

describe("LinearAttention", function()
  it("gives for two calls, with the state between them, what it gives for one #kernels", function()
    local layer, inputs = { "LinearAttention", 2, q_num_heads = 4, kv_num_heads = 2 }, {}
    for i, width in ipairs { 12, 6, 10, 0, 6, 2 } do
      inputs[i] = drawn(1, 5, width)
    end
    local function run(first, count, state)
      local own = {}
      for i, input in ipairs(inputs) do
        local width = input[2][3]
        local list = table.move(input[3], first * width + 1, (first + count) * width, 1, {})
        own[i] = { "float32", { 1, count, width }, list, fed = true }
      end
      own[4] = state and { "float32", { 1, 2, 3, 5 }, state, fed = true } or false
      return node.run(layer, table.unpack(own))
    end
    local y, state = run(0, 3)
    local rest, last = run(3, 2, state)
    assert.same({ run(0, 5) }, { table.move(rest, 1, #rest, #y + 1, y), last })
    assert.are_not.same(rest, (run(3, 2)))
  end)
end)
