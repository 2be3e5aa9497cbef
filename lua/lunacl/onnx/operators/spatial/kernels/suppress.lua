--- Non-maximum suppression of boxes that are in order: planning suppress.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local effort = require "lunacl.array.effort"
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local sample = require "lunacl.array.trials.sample"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local watchdog = require "lunacl.runtime.watchdog"
local work_size = require "lunacl.runtime.work_size"

--- One work-item compares the candidates of a block with each other, and each block takes two launches.
local BLOCK = 128

local GROUP = 32

--- Of comparing two boxes.
local PAIR_WORK = watchdog.work(40, 24)

---@param plan lunacl.Plan
---@param build lunacl.ArrayBuild
---@param kept lunacl.View
---@param given lunacl.View[] the boxes, their order and its lengths
---@param how {threshold: number, is_centred: boolean}
---@param most_steps integer? of a work-item in one launch
local function add_launches(plan, build, kept, given, how, most_steps)
  local rows, most, boxes, order, lengths = kept.shape[1], kept.shape[2], table.unpack(given)
  local counts, struck = plan:workspace("int64", rows), plan:workspace("uint8", rows * BLOCK)
  local job = { rows = rows, classes = rows // boxes.shape[1], most = most, first_kept = 0 }
  job.boxes_step, job.order_step, job.lengths_step = boxes.strides, order.strides, lengths.strides[1]
  job.threshold, job.is_centred = how.threshold, how.is_centred
  job.steps = math.min(most_steps or effort.most_steps(plan.info, build.group, PAIR_WORK), most)
  local function add(kernel, items, steps)
    local launch =
      { kernel = kernel, groups = ceil_div(items, build.group), work = PAIR_WORK * items * steps, job = job }
    plan:launch(build, launch, kept, counts, struck, boxes, order, lengths)
  end
  plan:host("fill", nil, kept, 0)
  plan:host("fill", nil, counts, 0)
  for first = 0, order.shape[2] - 1, BLOCK do
    job.first = first
    for first_kept = 0, math.min(first, most) - 1, job.steps do
      job.first_kept = first_kept
      add(1, rows * BLOCK, math.min(job.steps, first))
    end
    add(2, rows, BLOCK * math.min(BLOCK // 2, most))
  end
end

--- A line of boxes, each of which hides the next two on either side. One class goes up it, and another comes down.
---@param build lunacl.ArrayBuild
---@return boolean?
local function is_right(build)
  local trial <close> = new_trial(build)
  local count, most, corners, order, expected = 3 * BLOCK, BLOCK - 8, {}, {}, {}
  for i = 1, count do
    table.move({ 1, i, 0, i + 4 }, 1, 4, 4 * i - 3, corners)
    order[i], order[count + i] = i, count + 1 - i
  end
  for i = 1, most do
    expected[i], expected[most + i] = 3 * i - 2, i <= 50 and count + 3 - 3 * i or 0
  end
  local kept, holds = sample.result(trial, "int64", layout.contiguous { 2, most })
  add_launches(trial.plan, build, kept, {
    view.reshaped(trial:given("float32", corners), { 1, count, 4 }),
    view.reshaped(trial:given("int64", order), { 2, count }),
    (trial:given("int64", { count, 150 })),
  }, { threshold = 0.25, is_centred = false }, 30)
  return holds(expected)
end

local SUPPRESS = {}

function SUPPRESS.plan(plan, node)
  local variant = { name = "in blocks", files = { "onnx/suppress" }, kernels = { "onnx_strike", "onnx_settle" } }
  variant.indexing, variant.defines = { INDEX = "long", RANK = 4, ARRAYS = 1 }, { BLOCK = BLOCK }
  variant.group, variant.add = work_size.group(plan.info, GROUP), add_launches
  local family = { family = "suppression", name = "suppression of boxes", stored = "int64", variants = { variant } }
  family.is_right = is_right
  variants.add(plan, family, node.outputs[1], node.operands, node)
end

--- `boxes` is float32[images, boxes, 4]. `order` has a row for each class of each image, whose first `lengths` entries
--- name boxes from 1. The result has a row of `most` for each of those: the entries that are kept, and then zeroes.
---@type fun(boxes: lunacl.Buffer, order: lunacl.Buffer, lengths: lunacl.Buffer, how: table): lunacl.Buffer
return operation.define(function(call, boxes, order, lengths, how)
  local node = { name = "suppress", threshold = how.threshold, is_centred = how.is_centred }
  node.operands = { call:view(boxes), call:view(order), call:view(lengths) }
  node.outputs = { call:new("int64", { order.shape[1], how.most }) }
  return call:add(SUPPRESS, node)
end)
