--- All the steps of a recurrent layer as one operation, and planning recurrence.cl, which gives the arrays' layouts.
local cells = require "lunacl.onnx.operators.special.cells"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local invalid = require("lunacl.support.errors").invalid
local known = require "lunacl.runtime.known"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local shapes = require "lunacl.support.shapes"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local with = require("lunacl.plan.nodes").with
local work_size = require "lunacl.runtime.work_size"

local recurrence = {}

local PANEL = 16
recurrence.PANEL = PANEL

--- With so many weights, a step takes a work-group much longer than a launch takes, so groups share its units.
local MANY_WEIGHTS = 1 << 20

--- Each launch costs planning. So many are made for speed, and so many for a display's watchdog.
local MOST_QUICK_LAUNCHES, MOST_LAUNCHES = 1 << 12, 1 << 16

local NAMES = { [1] = "RNN", [3] = "GRU", [4] = "LSTM" }

--- The arrays that a layer may lack, in the order of the kernel's parameters.
local OPTIONAL = { "extras", "lengths", "h0", "c0" }

--- The kernel's arrays in order, with the inputs in the place of any that is not there.
---@alias lunacl.RecurrentArrays lunacl.View[]

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param job table all that does not follow from the arrays
---@param arrays lunacl.RecurrentArrays
---@param parts integer the groups for each sequence
---@param span integer the most ticks of a launch
local function add_launches(plan, build, job, arrays, parts, span)
  local y, units = arrays[1], arrays[4].shape[3]
  job = with(job, { steps = y.shape[1], batch = y.shape[2], directions = y.shape[3], width = y.shape[4] })
  job.units, job.parts = units, parts
  local lines, ticks = job.batch * job.directions, job.steps * job.ticks
  local work = effort.moving(y.dtype, 1) * job.gates * units * job.width * lines
  for first = 0, ticks - 1, span do
    job.first_tick, job.end_tick = first, math.min(first + span, ticks)
    plan:launch(
      build,
      { groups = lines * parts, work = work * (job.end_tick - first), job = job },
      table.unpack(arrays)
    )
  end
end

--- Sequences of three lengths in both directions, with every array, and every function in turn.
---@param build lunacl.Build
---@param dtype lunacl.Dtype
---@param gates 1|3|4
---@param ticks 1|2
---@return boolean
local function is_right(build, dtype, gates, ticks)
  local trial <close> = new_trial(build)
  local dice, lengths, units, width = known.dice(), { 3, 0, 2 }, PANEL + 2, 2 * PANEL
  local function drawn(shape)
    local list = {}
    for i = 1, shapes.count(shape) do
      list[i] = (dice(31) - 15) / 67
    end
    return view.reshaped(trial:given(dtype, list), shape), list
  end
  local job = { gates = gates, ticks = ticks, clip = 0.6, is_reversed = false, alphas = {}, betas = {}, functions = {} }
  local arrays, lists = { [6] = trial:given("int32", lengths) }, {}
  for i, shape in ipairs { { 3, 3, 2, width }, { 18, width }, { 18 * gates, width }, { 2, 2, units, gates * PANEL } } do
    arrays[i], lists[i] = drawn(shape)
  end
  for _, i in ipairs { 5, 7, 8 } do
    arrays[i], lists[i] = drawn { 6, width }
  end
  for _, name in ipairs(OPTIONAL) do
    job["has_" .. name] = true
  end
  for round = 0, 1 do
    for i = 1, 6 do
      job.functions[i], job.alphas[i], job.betas[i] = (6 * round + i - 1) % #cells.FUNCTIONS + 1, i / 8, 1 - i / 8
    end
    job.is_coupled = round == 1
    add_launches(trial.plan, build, job, arrays, 1 + round, round == 0 and 5 or 1)
    local y, state = trial:read(arrays[1]), trial:read(arrays[2])
    for line = 0, 5 do
      local direction, length, row = line // 3, lengths[line % 3 + 1], 0
      local h, c = { table.unpack(lists[7], line * width + 1, line * width + units) }, {}
      table.move(lists[8], line * width + 1, line * width + units, 1, c)
      local given = { direction = direction }
      function given.input(gate, unit)
        return lists[3][(row * gates + gate) * width + unit + 1]
      end
      function given.extra(gate, unit)
        return lists[5][(direction * 3 + gate) * width + unit + 1]
      end
      function given.weight(gate, unit, source)
        return lists[4][(((direction * 2 + unit // PANEL) * units + source) * gates + gate) * PANEL + unit % PANEL + 1]
      end
      local function has(actual, place, expected)
        return known.match({ table.unpack(actual, place * width + 1, place * width + units) }, expected, "float32")
      end
      for step = 0, length - 1 do
        row = ((direction == 1 and length - 1 - step or step) * 3 + line % 3) * 2 + direction
        h = cells.step(job, given, h, c)
        local is_last = step == length - 1
        if not has(y, row, h) or is_last and not (has(state, line, h) and (gates < 4 or has(state, 6 + line, c))) then
          return false
        end
      end
    end
  end
  return true
end

--- A CPU's work-item takes a whole sequence with vectors. That needs no barrier, and so stands behind a GPU's too.
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
---@param cell lunacl.Cell
---@return lunacl.Variant[]
local function variants_of(info, dtype, cell)
  local list, gates, ticks = {}, cell.gates, cell.ticks
  for i, lanes in ipairs(info.type == "cpu" and { PANEL, 1 } or { 1, PANEL }) do
    list[i] = {
      name = ("%s of %s, %s"):format(NAMES[gates], dtype, lanes == 1 and "in teams" or "with vectors"),
      files = { "common/macros", "onnx/recurrence" },
      defines = { T = dtypes.of[dtype].compute, GATES = gates, TICKS = ticks, PANEL = PANEL, LANES = lanes },
      flags = variants.flags(info),
      kernels = { "recurrence" },
      group = lanes == 1 and work_size.group(info, 256) or 1,
      elastic = true,
      has_job = true,
      is_right = function(build)
        return is_right(build, dtype, gates, ticks)
      end,
    }
  end
  return list
end

---@type lunacl.Operation
local RECURRENCE = {
  plan = function(plan, node)
    local info, cell, y, weights = plan.info, node.cell, node.outputs[1], node.operands[2]
    local build = plan:choose("recurrence", variants_of(info, y.dtype, cell))
    local lanes, units, ticks = build.variant.defines.LANES, weights.shape[3], y.shape[1] * cell.ticks
    local rounds = shapes.ceil_div(y.shape[4], build.group * lanes)
    local span = effort.most_steps(info, build.group, effort.moving(y.dtype, 1) * cell.gates * lanes)
      // (rounds * units)
    local idle = info.compute_units // (y.shape[2] * y.shape[3])
    local is_parted = cell.gates * units * units >= MANY_WEIGHTS and ticks <= MOST_QUICK_LAUNCHES
    local parts = span == 0 and rounds or is_parted and math.max(math.min(idle, rounds), 1) or 1
    span = parts > 1 and 1 or math.max(span, 1)
    if ticks // span > MOST_LAUNCHES then
      invalid("%d steps of %d units would take over %d launches, which is the limit", y.shape[1], units, MOST_LAUNCHES)
    end
    local arrays = {
      y,
      node.outputs[2],
      table.unpack(node.operands --[[@as lunacl.View[] ]]),
    }
    add_launches(plan, build, cell, arrays, parts, span)
  end,
}

--- Takes a cell, the inputs, the weights and the optional arrays, and gives y and the state. The buffers are contiguous
--- and not empty, and their shapes suit each other.
recurrence.run = operation.define(function(call, cell, inputs, weights, ...)
  local operands, own = { call:view(inputs), call:view(weights) }, with(cell, {})
  dtypes.check_supported(call.info, inputs.dtype)
  for i, name in ipairs(OPTIONAL) do
    local buffer = select(i, ...)
    operands[2 + i], own["has_" .. name] = call:view(buffer or inputs), buffer ~= nil
  end
  local steps, batch, directions, width = inputs.shape[1], inputs.shape[2], weights.shape[1], weights.shape[2] * PANEL
  local y = call:new(inputs.dtype, { steps, batch, directions, width })
  local outputs = { y, call:new(inputs.dtype, { 3, directions, batch, width }) }
  return call:add(RECURRENCE, { name = NAMES[cell.gates], cell = own, operands = operands, outputs = outputs })
end)

return recurrence
