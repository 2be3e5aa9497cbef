--- The variants of transforms.cl, for a GPU: Winograd's method, in stages.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local matrices_of = require "lunacl.conv.transform_matrices"
local problem = require "lunacl.linalg.problem"
local stages = require "lunacl.conv.stages"
local watchdog = require "lunacl.runtime.watchdog"
local with = require("lunacl.plan.nodes").with

local loop = problem.loop

local transforms = {}

--- The numbers of points along an axis that are weighed, for a filter that is long on one axis and for one that is on
--- two.
local CHOICES = { { 6, 8 }, { 4, 6, 7, 8 } }

--- With fewer channels on either side, the transforms take longer than they save.
local LEAST_CHANNELS = 32

--- A work-item keeps two totals for each output of a tile, if it must sum them directly.
local MOST_OUTPUTS = 25

--- A larger tile has more points, and was no quicker.
local WIDEST_SQUARE = 4

--- Patches are padded to a multiple of this, so that the rows of a stage start on lines of memory.
local LINE = 32

--- The layer that a weight gradient is of, as far as x goes.
---@param p lunacl.Problem
---@return lunacl.Problem
local function layer_of(p)
  local own = problem.copy(p)
  own.images, own.inputs = own.inputs, own.images
  for _, axis in ipairs(own.axes) do
    axis.taps, axis.outputs, axis.stride, axis.dilation = axis.outputs, axis.taps, axis.dilation, axis.stride
  end
  return own
end

--- A setting has the layer's outputs across and down that share a patch.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return integer[][]
function transforms.settings(info, p)
  -- A work-item may have to go through the whole depth, with the loads for all its outputs in flight.
  if
    not stages.suit(info, p)
    or #p.axes > 2
    or p.phased
    or p.precision == "direct"
    or problem.extents(p).depth > 2 * watchdog.item_steps(info)
  then
    return {}
  end
  local layer, list = p.is_weight_gradient and layer_of(p) or p, {}
  local across, down = layer.axes[1], problem.axis(layer, 2)
  local applies = across.stride * down.stride == 1 and across.taps * down.taps > 2
  applies = applies and math.min(layer.inputs.count, layer.channels.count) >= LEAST_CHANNELS
  for _, count in ipairs(applies and CHOICES[math.min(across.taps, down.taps, 2)] or {}) do
    local tile = { across.taps > 1 and count + 1 - across.taps or 1, down.taps > 1 and count + 1 - down.taps or 1 }
    local outputs = p.is_weight_gradient and across.taps * down.taps or 0
    local is_useful = count > math.max(across.taps, down.taps) and math.max(tile[1] * tile[2], outputs) <= MOST_OUTPUTS
    list[#list + 1] = is_useful and math.min(tile[1], tile[2]) <= WIDEST_SQUARE and tile or nil
  end
  return list
end

--- Of a layer with such tiles.
---@class lunacl.TransformSizes
---@field points integer
---@field outputs integer of a tile
---@field patches integer of all images
---@field share integer of them in a round
---@field inputs integer of all groups, as is the next
---@field channels integer
---@field filters integer
---@field turns_x boolean whether the stage for x has its channels innermost, as x has
---@field turns_y boolean the same for y, or for its gradient

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile integer[]
---@return lunacl.TransformSizes
local function sizes_of(info, p, tile)
  local layer = p.is_weight_gradient and layer_of(p) or p
  local points, patches = 1, layer.images.count
  for a, axis in ipairs(layer.axes) do
    points = points * (tile[a] + axis.taps - 1)
    patches = patches * axis.dilation * ceil_div(axis.outputs, tile[a] * axis.dilation)
  end
  local inputs, channels = p.groups.count * layer.inputs.count, p.groups.count * p.channels.count
  return {
    points = points,
    outputs = tile[1] * tile[2],
    patches = patches,
    share = LINE * stages.share(info, p, ceil_div(patches, LINE), 4.0 * LINE * points * (inputs + channels)),
    inputs = inputs,
    channels = channels,
    filters = channels * layer.inputs.count,
    turns_x = layer.inputs.x == 1,
    turns_y = (p.is_weight_gradient and p.channels.w or p.channels.y) == 1,
  }
end

--- The products for `count` patches.
---@param p lunacl.Problem
---@param sizes lunacl.TransformSizes
---@param count integer
---@return lunacl.Problem
local function product_of(p, sizes, count)
  local q, groups = stages.product "float32", p.groups.count
  local inputs, channels = sizes.inputs // groups, sizes.channels // groups
  -- The steps between channels and between patches, in the stages for x and for y.
  local x, x_patch = sizes.turns_x and 1 or count, sizes.turns_x and sizes.inputs or 1
  local y, y_patch = sizes.turns_y and 1 or count, sizes.turns_y and sizes.channels or 1
  if p.is_weight_gradient then
    q.batches = loop(sizes.points, sizes.channels * count, sizes.inputs * count, sizes.filters)
    q.groups = loop(groups, channels * y, inputs * x, channels * inputs)
    q.inputs, q.channels = loop(count, y_patch, x_patch), loop(inputs, 0, x, 1)
    q.axes[1] = problem.pointwise_axis(loop(channels, y, 0, inputs))
  else
    q.batches = loop(sizes.points, sizes.inputs * count, sizes.filters, sizes.channels * count)
    q.groups = loop(groups, inputs * x, channels * inputs, channels * y)
    q.inputs, q.channels = loop(inputs, x, 1), loop(channels, 0, inputs, y)
    q.axes[1] = problem.pointwise_axis(loop(count, x_patch, 0, y_patch))
  end
  -- The errors grow up to 5 times with 6 by 6 points, 10 times with 7 by 7, and 19 times with 8 by 8.
  q.carries_sooner = sizes.points > 49 and 8 or sizes.points > 36 and 4 or 2
  return q
end

local FILTERS, PATCHES, RESULTS = 1, 2, 3

--- The work of a product in a direct sum, which only a tile that is not finite needs.
local DIRECT_WORK = 4

---@param plan lunacl.Plan
---@param p lunacl.Problem
---@param steps lunacl.StageSteps
---@param sizes lunacl.TransformSizes
local function add(plan, p, steps, sizes)
  local points, extents = sizes.points, problem.extents(p)
  local function launch_of(kernel, channels, first, count, is_turned)
    local items, outputs = channels * count, p.is_weight_gradient and extents.outputs / sizes.filters or sizes.outputs
    local work = items * watchdog.work(kernel == RESULTS and DIRECT_WORK * outputs * extents.depth or 0, 8 * points)
    return { kernel = kernel, items = items, work = work, first = first, count = count, is_turned = is_turned }
  end
  local filters = not p.is_weight_gradient
    and steps.derive(launch_of(FILTERS, sizes.filters, 0, 1), "float32", points * sizes.filters)
  local earlier ---@type lunacl.View?
  for first = 0, sizes.patches - 1, sizes.share do
    local count = math.min(sizes.share, ceil_div(sizes.patches - first, LINE) * LINE)
    local q = product_of(p, sizes, count)
    -- Each round has arrays of its own, since the product's kernel may derive one from its second factor.
    local of_x = plan:workspace("float32", points * sizes.inputs * count)
    local of_y = plan:workspace("float32", points * sizes.channels * count)
    steps.launch(launch_of(PATCHES, sizes.inputs, first, count, sizes.turns_x), of_x)
    if filters then
      steps.multiply(q, { x = of_x, w = filters, y = of_y })
      steps.launch(launch_of(RESULTS, sizes.channels, first, count, sizes.turns_y), of_y)
    else -- each round adds to the products of the one before
      local products = plan:workspace("float32", points * sizes.filters)
      steps.launch(launch_of(FILTERS, sizes.channels, first, count, sizes.turns_y), of_y)
      q.has_residual = earlier ~= nil
      steps.multiply(q, { x = of_y, w = of_x, y = products, extra = earlier })
      earlier = products
    end
  end
  if earlier then
    steps.launch(launch_of(RESULTS, sizes.channels, 0, p.images.count), earlier)
  end
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param tile integer[]
---@return lunacl.ProductVariant?
function transforms.variant(info, p, tile)
  local sizes, in_blocks = sizes_of(info, p, tile), p.is_weight_gradient == true
  local filter_bytes = 4.0 * sizes.points * sizes.filters
  if sizes.share == 0 or stages.share(info, p, 1, filter_bytes) == 0 then
    return nil
  end
  local taps, trial = {}, { axes = in_blocks and {} or p.axes, channels = 5, keeps_sizes = in_blocks }
  for a = 1, 2 do
    taps[a] = problem.axis(p, a)[in_blocks and "outputs" or "taps"]
    if in_blocks then
      trial.axes[a] = with(p.axes[a], { outputs = taps[a], size = 9, taps = 7, stride = 1, dilation = 1 })
    end
  end
  local rounds, is_kept = ceil_div(sizes.patches, sizes.share), p.has_fixed_weights and not in_blocks
  local per_patch = (sizes.inputs + sizes.channels) * (4 * sizes.points + dtypes.of[p.input].size * sizes.outputs)
  local copies = in_blocks and math.min(rounds, 2) or 1
  return stages.variant(info, tile, {
    inner = product_of(p, sizes, sizes.share),
    needs_all_digits = sizes.points > 36,
    rounds = rounds,
    launches = 2 * rounds + (is_kept and 0 or 1),
    bytes = 1.0 * sizes.patches * per_patch + (is_kept and 0 or 1.25 * filter_bytes),
    workspace = copies * math.floor(filter_bytes) + 4 * sizes.points * (sizes.inputs + sizes.channels) * sizes.share,
    add = function(plan, q, _, steps)
      add(plan, q, steps, sizes_of(info, q, tile))
    end,
  }, {
    tiling = ("transforms %dx%d"):format(tile[2], tile[1]),
    name = (" for %s%dx%d"):format(in_blocks and "the gradient of " or "", taps[2], taps[1]),
    files = { "conv/stage", "conv/transforms" },
    kernels = { "stage_filters", "stage_patches", "stage_results" },
    defines = with(in_blocks and matrices_of(taps, tile) or matrices_of(tile, taps), { IN_BLOCKS = in_blocks }),
    grid = { tile[1] * p.axes[1].dilation, tile[2] * problem.axis(p, 2).dilation },
    trial = trial,
  })
end

return transforms
