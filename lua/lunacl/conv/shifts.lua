--- The variants of shifts.cl, for a GPU: a layer with few output channels, in stages.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local problem = require "lunacl.linalg.problem"
local stages = require "lunacl.conv.stages"
local view = require "lunacl.plan.view"
local watchdog = require "lunacl.runtime.watchdog"

local loop = problem.loop

local shifts = {}

--- More output channels fill a tile by themselves, and fewer input channels are quicker to sum directly.
local MOST_CHANNELS, LEAST_INPUTS = 16, 16

--- The taps that meet an output are added with no carry, in a loop that is unrolled.
local MOST_MEETING = 128

--- From this stride on, neighbouring outputs of a transposed layer find their products side by side if the stage has
--- its rows innermost.
local TURNED_STRIDE = 8

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return table[]
function shifts.settings(info, p)
  local applies, area = stages.suit(info, p) and p.channels.count <= MOST_CHANNELS and p.inputs.count >= LEAST_INPUTS, 1
  for _, axis in ipairs(p.axes) do
    applies = applies and not (p.phased and (axis.pad < 0 or axis.stride > 1 and axis.dilation > 1))
    area = area * axis.taps
  end
  return { applies and area > 1 and problem.extents(p).depth <= MOST_MEETING * p.inputs.count and {} or nil }
end

--- Of one image of a layer.
---@class lunacl.ShiftSizes
---@field pixels integer of x
---@field outputs integer of a channel
---@field rows integer of a group's matrix
---@field share integer images in a round
---@field is_turned boolean

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return lunacl.ShiftSizes
local function sizes_of(info, p)
  local pixels, outputs, rows = 1, 1, p.channels.count
  for _, axis in ipairs(p.axes) do
    pixels, outputs, rows = pixels * axis.size, outputs * axis.outputs, rows * axis.taps
  end
  return {
    pixels = pixels,
    outputs = outputs,
    rows = rows,
    share = stages.share(info, p, p.images.count, 4.0 * p.groups.count * rows * pixels),
    is_turned = p.phased == true and p.axes[1].stride >= TURNED_STRIDE,
  }
end

--- The products for `count` images from `first` on.
---@param p lunacl.Problem
---@param sizes lunacl.ShiftSizes
---@param first integer
---@param count integer
---@return lunacl.Problem
local function product_of(p, sizes, first, count)
  local q, rows, inputs = stages.product(p.input), sizes.rows, p.inputs.count
  local row, step = count * sizes.pixels, 1
  if sizes.is_turned then
    row, step = 1, p.groups.count * rows
  end
  for a, axis in ipairs(p.axes) do
    q.axes[a], step = problem.pointwise_axis(loop(axis.size, axis.x, 0, step)), step * axis.size
  end
  q.images, q.groups = loop(count, p.images.x, 0, step), loop(p.groups.count, p.groups.x, rows * inputs, rows * row)
  q.inputs, q.channels = loop(inputs, p.inputs.x, 1), loop(rows, 0, inputs, row)
  q.precision, q.offsets.x = p.precision, p.offsets.x + first * p.images.x
  return q
end

--- A work-item's output channels.
---@param p lunacl.Problem
---@return integer
local function item_of(p)
  return problem.extents(p).depth > 32 * p.inputs.count and 1 or math.min(p.channels.count, 4)
end

---@param plan lunacl.Plan
---@param p lunacl.Problem
---@param arrays lunacl.ProductArrays
---@param steps lunacl.StageSteps
---@param sizes lunacl.ShiftSizes
---@param item integer
local function add(plan, p, arrays, steps, sizes, item)
  local groups = p.groups.count
  local rows, elements = groups * sizes.rows, groups * sizes.rows * (p.inputs.count + 1)
  local repacking = { kernel = 1, items = rows * stages.GROUP, work = watchdog.work(0, 64 * elements) }
  local matrix = steps.derive(repacking, p.weight, elements)
  local products = plan:workspace("float32", rows * sizes.pixels * sizes.share)
  local meeting = problem.extents(p).depth // p.inputs.count
  for first = 0, p.images.count - 1, sizes.share do
    local count = math.min(sizes.share, p.images.count - first)
    local x = view.moved(arrays.x, first * p.images.x)
    steps.multiply(product_of(p, sizes, first, count), { x = x, w = matrix, y = products })
    local items = count * groups * ceil_div(p.channels.count, item) * sizes.outputs
    local own = { kernel = 2, items = items, first = first, count = count, is_turned = sizes.is_turned }
    own.work = items * item * (meeting + 1) * watchdog.work(16, 8)
    steps.launch(own, products, matrix)
  end
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param setting table
---@return lunacl.ProductVariant?
function shifts.variant(info, p, setting)
  local sizes, item = sizes_of(info, p), item_of(p)
  if sizes.share == 0 then
    return nil
  end
  local defines, filter = { ITEM_C = item }, {}
  for a = 1, 3 do
    local axis = p.axes[a] or problem.axis(p, a)
    defines["TAPS_" .. a - 1], defines["STRIDE_" .. a - 1] = axis.taps, axis.stride
    filter[#p.axes + 1 - a] = ("%d/%d"):format(axis.taps, axis.stride)
  end
  local rounds, size, groups = ceil_div(p.images.count, sizes.share), dtypes.of[p.output].size, p.groups.count
  local products = 4 * groups * sizes.rows * sizes.pixels
  return stages.variant(info, setting, {
    inner = product_of(p, sizes, 0, sizes.share),
    rounds = rounds,
    launches = rounds + (p.has_fixed_weights and 0 or 1),
    bytes = 1.0 * p.images.count * (products + size * groups * p.channels.count * sizes.outputs),
    workspace = products * sizes.share + size * groups * sizes.rows * (p.inputs.count + 1),
    add = function(plan, q, arrays, steps)
      add(plan, q, arrays, steps, sizes_of(info, q), item)
    end,
  }, {
    tiling = "shifts " .. item,
    name = " for " .. table.concat(filter, " by "),
    files = { "conv/stage", "conv/shifts" },
    kernels = { "stage_rows", "stage_sums" },
    defines = defines,
    trial = { axes = p.axes, channels = item + 1 },
  })
end

return shifts
