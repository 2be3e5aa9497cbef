--- RoiAlign, MaxRoiPool and NonMaxSuppression.
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local pool_regions = require "lunacl.onnx.operators.spatial.kernels.regions"
local suppress = require "lunacl.onnx.operators.spatial.kernels.suppress"
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"
local windows = require "lunacl.onnx.operators.spatial.windows"

--- One work-item takes a row of a bin's samples, and a region's batch index is a float.
local LONGEST_SIDE, MOST_IMAGES, MOST_RATIO = 1 << 14, 1 << 24, 1 << 8

--- The plan has two launches for each 128 candidates of a class.
local MOST_CANDIDATES = 1 << 20

---@param rois lunacl.Tensor
---@param columns integer
local function check_rois(rois, columns)
  if rois:ranked("rois", 2).shape[2] ~= columns or not rois:is_float() then
    invalid("rois is %s, but must have %d floats for each region", rois:show(), columns)
  end
end

---@param x lunacl.Tensor
---@param regions lunacl.Tensor the batch index and the corners of each
---@param how lunacl.RegionPooling
---@return lunacl.Tensor
local function pooled(x, regions, how)
  windows.check_floats(x:ranked("x", 4))
  local wide, shape, is_empty = x:widened(), windows.shape(regions.shape[1], x.shape[2], how.bins)
  if is_empty then
    return x:scalar(0):expand(shape)
  elseif x.count == 0 then
    invalid("x is %s, which is empty, but there are regions", x:show())
  elseif math.max(x.shape[3], x.shape[4]) > LONGEST_SIDE or x.shape[1] > MOST_IMAGES then
    invalid("x is %s, but the limits are 2^24 images and sides of 2^14", x:show())
  end
  return tensor.of(pool_regions(wide:buffer(), regions:astype(wide.dtype):buffer(), how)):astype(x.dtype)
end

local ALIGN = { mode = { "avg", "max" }, output_height = 1, output_width = 1, sampling_ratio = 0, spatial_scale = 1.0 }
ALIGN.coordinate_transformation_mode = { "half_pixel", "output_half_pixel" }

define("RoiAlign", "x rois batch_indices", ALIGN, function(node, x, rois, images)
  check_rois(rois, 4)
  if images.count ~= rois.shape[1] or images:is_float() then
    invalid("batch_indices is %s, but must have an integer for each row of %s", images:show(), rois:show())
  elseif node.sampling_ratio < 0 or node.sampling_ratio > MOST_RATIO then
    invalid("sampling_ratio must be from 0 to %d, got %d", MOST_RATIO, node.sampling_ratio)
  end
  local corners = rois:widened()
  return pooled(x, views.concat({ images:astype(corners.dtype):along(1, 2), corners }, 2), {
    bins = windows.list({ node.output_height, node.output_width }, "output_height and output_width", 2, 1),
    scale = node.spatial_scale,
    ratio = node.sampling_ratio,
    is_aligned = true,
    is_greatest = node.mode == "max",
    is_centred = node.opset >= 16 and node.coordinate_transformation_mode == "half_pixel",
  })
end)

define("MaxRoiPool", "x rois", { pooled_shape = "ints", spatial_scale = 1.0 }, function(node, x, rois)
  check_rois(rois, 5)
  local bins = node.pooled_shape[1] and windows.list(node.pooled_shape, "pooled_shape", 2, 1)
    or invalid "pooled_shape is empty"
  local how =
    { bins = bins, scale = node.spatial_scale, ratio = 0, is_aligned = false, is_greatest = true, is_centred = false }
  return pooled(x, rois, how)
end)

--- An input that is empty counts as left out.
---@param input lunacl.Tensor?
---@return lunacl.Tensor?
local function given(input)
  return input and input.count > 0 and input or nil
end

--- The best boxes of each row in order, and how many of those are candidates. Nil if no row has any.
---@param scores lunacl.Tensor
---@param least number? that a candidate's score must pass
---@return lunacl.Buffer?
---@return lunacl.Tensor?
local function ranked(scores, least)
  local rows, count = table.unpack(scores.shape)
  local passes = least and scores:gt(least) or scores:eq(scores)
  local lengths = least and passes:fold("sum", { 2 }):astype "int64" or scores:scalar(count, "int64"):expand { rows }
  local longest, taken = least and lengths:fold("max", { 1 }):integer "a count" or count, 64
  if longest == 0 then
    return nil
  elseif longest > MOST_CANDIDATES then
    invalid("a class has %d candidates, and the limit is 2^20; set or raise score_threshold", longest)
  end
  while taken < longest do -- few different counts, so that few plans are made
    taken = 2 * taken
  end
  return select(2, passes:where(scores, -math.huge):buffer():topk(math.min(taken, count))), lengths
end

local SUPPRESSION = "boxes scores max_output_boxes_per_class? iou_threshold? score_threshold?"

define("NonMaxSuppression", SUPPRESSION, { center_point_box = 0 }, function(node, boxes, scores, limit, iou, least)
  local images, classes, count = table.unpack(scores:ranked("scores", 3).shape)
  local most = given(limit) and limit:integer "max_output_boxes_per_class" or 0
  local how = { threshold = given(iou) and iou:number "iou_threshold" or 0, is_centred = node.center_point_box ~= 0 }
  if boxes:ranked("boxes", 3).shape[1] ~= images or boxes.shape[2] ~= count or boxes.shape[3] ~= 4 then
    invalid("boxes is %s, but scores is %s and needs [%d, %d, 4]", boxes:show(), scores:show(), images, count)
  elseif not (how.threshold >= 0 and how.threshold <= 1) then
    invalid("iou_threshold must be from 0 to 1, got %s", how.threshold)
  end
  local order, lengths
  if most > 0 and scores.count > 0 then
    local rows = scores:astype("float32"):reshape { images * classes, count }
    order, lengths = ranked(rows, given(least) and least:number "score_threshold")
  end
  if not order or not lengths then
    return scores:scalar(0, "int64"):expand { 0, 3 }
  end
  how.most = math.min(most, order.shape[2])
  local kept = tensor.of(suppress(boxes:astype("float32"):buffer(), order, lengths:buffer(), how)):reshape { -1 }
  local places = (tensor.of(kept:known():nonzero()) - 1):reshape { -1 }
  local rows = places // how.most
  return views.stack({ rows // classes, rows % classes, kept:take(1, places) - 1 }, 2)
end)
