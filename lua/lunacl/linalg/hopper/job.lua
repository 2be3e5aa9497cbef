--- A schedule as the `Job` of kernels/matmul/hopper_job.cl. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local schedules = require "lunacl.linalg.hopper.schedule"
local walk = require "lunacl.array.walk"

---@param count integer
---@return table
local function divisor(count)
  local fields = walk.fields { { extent = count } }
  return { count = count, magic = fields.magic[1], shift = fields.shift[1] }
end

--- A Map. An axis of one place has a stride that is never taken, but must be valid.
---@param size integer of an element
---@param sizes integer[]
---@param strides integer[] in elements
---@param box integer[]
---@param steps integer[]?
---@return table
local function map_of(size, sizes, strides, box, steps)
  local map = { sizes = sizes, strides = {}, box = box, steps = steps or { 1, 1, 1, 1, 1 }, unused = 0 }
  for i = 2, 5 do
    map.strides[i - 1] = sizes[i] > 1 and strides[i] * size or 16
  end
  return map
end

--- The first, and then that field of each axis.
---@param first integer
---@param list lunacl.BoxAxis[]
---@param name string
---@return integer[]
local function column(first, list, name)
  return { first, list[1][name], list[2][name], list[3][name], list[4][name] }
end

---@param job table
---@param p lunacl.Problem
---@param tile lunacl.HopperTile
---@param schedule lunacl.HopperSchedule
---@param layout lunacl.WeightLayout
---@param output_size integer
local function add_maps(job, p, tile, schedule, layout, output_size)
  local list, box, size = schedule.axes, schedule.box, dtypes.of[p.input].size
  local step = 32 * tile.slices // size
  local spans, skips = { step }, { 1 }
  for a, axis in ipairs(list) do
    skips[a + 1] = math.max(axis.stride, 1)
    spans[a + 1] = box.sides[a] * skips[a + 1]
  end
  job.x_map = map_of(size, column(p.inputs.count, list, "size"), column(1, list, "x"), spans, skips)
  local outputs = column(p.channels.count, list, "outputs")
  local panel = { schedule.panel_row // output_size, table.unpack(box) }
  job.y_map = map_of(output_size, outputs, column(1, list, "y"), panel)
  job.r_map = map_of(size, outputs, column(1, list, "r"), panel)
  local counts, steps, slot = layout.counts, layout.steps, { step, tile.channels, tile.planes, 1, 1 }
  if tile.is_turned then
    counts, steps = { counts[2], counts[1], table.unpack(counts, 3) }, { steps[2], steps[1], table.unpack(steps, 3) }
    slot = { 64, step, 1, 1, 1 }
  end
  job.w_map = map_of(size, counts, steps, slot)
end

---@param job table
---@param schedule lunacl.HopperSchedule
local function add_rings(job, schedule)
  local start, barriers = schedules.swizzled(1), schedules.MOST_PANELS
  for _, name in ipairs { "patches", "weights", "biases", "panels" } do
    local slots = schedule.slots[name]
    job[name == "panels" and "residuals" or name] = { start = start, slots = slots, barriers = barriers }
    start, barriers = schedules.swizzled(start + slots * schedule.bytes[name]), barriers + slots
  end
  job.panels = { start = job.residuals.start, slots = job.residuals.slots, barriers = 0 }
end

---@param p lunacl.Problem
---@param tile lunacl.HopperTile
---@param schedule lunacl.HopperSchedule
---@param layout lunacl.WeightLayout
---@param arrays lunacl.ProductArrays
---@return table
return function(p, tile, schedule, layout, arrays)
  local list, box, row, epilogue = schedule.axes, schedule.box, 32 * tile.slices, arrays.epilogue
  local job, pitch = { axes = {}, numbers = {}, band = divisor(schedule.band) }, 1
  for a, axis in ipairs(list) do
    job.axes[a] = {
      tiles = divisor(ceil_div(axis.outputs, box[a])),
      box = divisor(box[a]),
      outputs = axis.outputs,
      stride = axis.stride,
      pad = axis.pad,
      dilation = axis.dilation,
      taps = a > box.halo and axis.taps or 1,
      pitch = pitch,
      weights = a > 2 and layout.counts[a + 1] > 1,
      bias = axis.bias or 0,
    }
    job.numbers[a], pitch = axis.r, pitch * box.sides[a]
  end
  add_maps(job, p, tile, schedule, layout, dtypes.of[epilogue and epilogue.formula.dtype or p.output].size)
  add_rings(job, schedule)
  job.tiles, job.groups, job.blocks, job.steps = schedule.tiles, schedule.groups, schedule.blocks, schedule.steps
  job.channels, job.taps = p.channels.count, schedule.steps // schedule.blocks
  job.patch_bytes, job.patch_span, job.keeps_weights =
    tile.spans * box.rows * row, schedule.bytes.patches // tile.spans, schedule.keeps_weights
  job.panel_bytes = box[1] * box[2] * box[3] * box[4] * schedule.panel_row
  job.patch_taps, job.row_taps, job.tap_bytes = box.patch_taps, list[1].taps, list[1].dilation * row
  job.row_bytes = (list[2].dilation * box.sides[1] - (list[1].taps - 1) * list[1].dilation) * row
  job.has_bias, job.has_residual, job.has_relu = p.bias_step ~= nil, p.has_residual == true, p.relu == true
  job.bias_step, job.start, job.walk = p.bias_step or 0, arrays.start or 0, epilogue and walk.fields(epilogue.axes)
  return job
end
