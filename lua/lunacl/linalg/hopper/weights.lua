--- How hopper.cl gets its weights: where they lie if the copy engine can take them so, and else repacked.
--- Pure: no device is needed.
local axes = require "lunacl.linalg.hopper.axes"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local watchdog = require "lunacl.runtime.watchdog"

local weights = {}

--- That of hopper_weights.cl.
local SIDE = 64

--- The counts and steps of the inputs, channels and taps, and of the last two axes.
---@alias lunacl.WeightLayout {counts: integer[], steps: integer[]}

---@param p lunacl.Problem
---@param list lunacl.BoxAxis[]
---@param planes integer 2 for split floats, else 1
---@return integer[]
local function counts_of(p, list, planes)
  local counts = { p.inputs.count, p.channels.count, list[1].taps * list[2].taps * list[3].taps * planes }
  for a = 3, 4 do
    counts[a + 1] = list[a].bias and list[a].w ~= 0 and list[a].outputs or 1
  end
  return counts
end

--- Their layout, if the copy engine can take them with that axis innermost: 1 for the inputs, and 2 for the channels.
---@param p lunacl.Problem
---@param list lunacl.BoxAxis[]
---@param inner integer
---@return lunacl.WeightLayout?
function weights.as_given(p, list, inner)
  local taps, tap_step = 1, 0
  for _, axis in ipairs(list) do
    tap_step = taps == 1 and axis.w or tap_step
    if axis.taps > 1 and axis.w ~= tap_step * taps then
      return nil
    end
    taps = taps * axis.taps
  end
  local counts, steps = counts_of(p, list, 1), { p.inputs.w, p.channels.w, tap_step, list[3].w, list[4].w }
  for i, step in ipairs(steps) do
    if i ~= inner and counts[i] > 1 and not (step > 0 and axes.is_aligned(p, step)) then
      return nil
    end
  end
  local is_ready = steps[inner] == 1 and axes.is_aligned(p, (p.offsets.w + p.w_start) % 16)
  return is_ready and { counts = counts, steps = steps } or nil
end

---@param p lunacl.Problem
---@param list lunacl.BoxAxis[]
---@param planes integer
---@return lunacl.WeightLayout
---@return integer elements
function weights.packed(p, list, planes)
  local counts, steps, step = counts_of(p, list, planes), {}, 1
  for i, count in ipairs(counts) do
    steps[i], step = step, step * count
  end
  return { counts = counts, steps = steps }, step
end

--- The repacked weights.
---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Problem
---@param list lunacl.BoxAxis[]
---@param w lunacl.View
---@param planes integer
---@return lunacl.View
function weights.add(plan, build, p, list, w, planes)
  local layout, count = weights.packed(p, list, planes)
  local counts, job = layout.counts, { start = p.w_start, input_step = p.inputs.w, channel_step = p.channels.w }
  job.inputs, job.channels, job.rows, job.stacks = counts[1], counts[2], counts[2] * counts[3] // planes, counts[4]
  job.taps, job.tap_steps = { list[1].taps, list[2].taps, list[3].taps }, { list[1].w, list[2].w, list[3].w }
  job.stack_steps = { list[3].w, list[4].w }
  local name = ("hopper %d %d %d"):format(job.start, job.input_step, job.channel_step)
  for _, numbers in ipairs { counts, job.taps, job.tap_steps, job.stack_steps } do
    name = name .. " " .. table.concat(numbers, " ")
  end
  return plan:derived(name, w, p.weight, count, function(own, source, out)
    local groups = ceil_div(job.inputs, SIDE) * ceil_div(job.rows, SIDE) * counts[4] * counts[5]
    local work = watchdog.work(0, 2 * count * dtypes.of[p.weight].size)
    own:launch(build, { kernel = 2, struct = "Packing", groups = groups, work = work, job = job }, source, out)
  end)
end

return weights
