-- The operators of images, where ONNX's own cases do not reach.
local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local onnx = require "lunacl.onnx"
local shell = require "spec.support.shell"
local writer = require "spec.support.onnx_writer"

local dev = cl.device()

local NAN, INF = 0 / 0, 1 / 0

-- The elements of one node's last output. Its first inputs are the buffers, which are named a, b and c.
local function run(node, weights, ...)
  local folder <close> = shell.folder()
  local inputs = {}
  for i, buffer in ipairs { ... } do
    inputs[i] = { string.char(96 + i), buffer.dtype }
  end
  local model = { inputs = inputs, outputs = { node[3]:match "%S+$" }, weights = weights, nodes = { node } }
  local loaded <close> = onnx.load(writer.save(folder / "model.onnx", model))
  return numbers.flat(loaded(...))
end

local function image(rows, dtype)
  return dev:array({ { rows } }, dtype)
end

describe("GridSample", function()
  it("stays within x, wherever its points are #kernels", function()
    local x = image { { 1, 2, 3 }, { 4, 5, 6 } }
    local grid = image { { 0, 0 }, { 1e30, -1 }, { -INF, INF }, { NAN, 1 }, { 3, 1 } }
    local node = { "GridSample", "a b", "y", align_corners = 1 }
    assert.same({ 3.5, 0, 0, 0, 0 }, run(node, {}, x, grid))
    node.padding_mode = "border"
    assert.same({ 3.5, 3, 4, 4, 6 }, run(node, {}, x, grid))
    node.padding_mode = "reflection"
    assert.same({ 3.5, 1, 1, 4, 4 }, run(node, {}, x, grid))
  end)

  it("keeps an infinity at the edge from the zeroes beyond it #kernels", function()
    assert.same({ 0 }, run({ "GridSample", "a b", "y" }, {}, image { { INF, INF } }, image { { 5, 5 } }))
  end)
end)

describe("RoiAlign", function()
  local node = { "RoiAlign", "a b c", "y" }

  it("samples only the part of a region that is near x #kernels", function()
    local x = image { { 8, 8 }, { 8, 8 } }
    local rois = dev:array { { -30, 0, 34, 2 }, { 0, 0, 1e18, 1e18 }, { NAN, 0, 1, 1 }, { 2, 2, 0, 0 }, { 0, 0, 2, 2 } }
    assert.close_to({ 0.5, 0, 0, 0, 8 }, run(node, {}, x, rois, dev:array({ 0, 0, 0, 0, 0 }, "int64")))
  end)

  it("refuses a batch index that names no image #kernels", function()
    for _, index in ipairs { -1, 1, math.maxinteger } do
      local rois, indices = dev:array { { 0, 0, 1, 1 } }, dev:array({ index }, "int64")
      assert.raises("invalid", "the batch index of a region", run, node, {}, image { { 1 } }, rois, indices)
    end
  end)
end)

describe("MaxRoiPool", function()
  it("takes the greatest element of each bin, and 0 for one outside x #kernels", function()
    local x, rois = image { { -1, -2, -3, -4 }, { -5, -6, 7, -8 } }, { { 0, 0, 0, 3, 1 }, { 0, 3, 0, 6, 0 } }
    rois[3] = { 0, -INF, NAN, INF, 1e30 }
    local y = run({ "MaxRoiPool", "a b", "y", pooled_shape = { 1, 2 } }, {}, x, dev:array(rois))
    assert.same({ -1, 7, -4, 0, 0, 0 }, y)
  end)
end)

describe("NonMaxSuppression", function()
  it("goes through many boxes of each class by their scores, and takes equal ones in order", function()
    local count, boxes, scores, expected = 300, {}, { {}, {}, {} }, {}
    for i = 1, count do -- each hides its neighbours
      boxes[i], scores[1][i], scores[2][i], scores[3][i] = { 0, i, 1, i + 3 }, 1, NAN, i - 20
    end
    for class, range in ipairs { { 0, 298 }, { 1, 0 }, { 299, 21, -2 } } do
      for box = range[1], range[2], range[3] or 2 do
        table.move({ 0, class - 1, box }, 1, 3, #expected + 1, expected)
      end
    end
    local weights = { most = { "int64", {}, { math.maxinteger } }, iou = { "float32", {}, { 0.3 } } }
    weights.least = { "float32", {}, { 0 } }
    local node = { "NonMaxSuppression", "a b most iou least", "y" }
    assert.same(expected, run(node, weights, dev:array { boxes }, dev:array { scores }))
  end)
end)

describe("Pad", function()
  it("takes places off before it adds any, and takes its value from the device", function()
    local weights, x = { pads = { "int64", { 2 }, { -1, 3 } } }, dev:array { 1, 2, 3 }
    assert.same({ 2, 3, 9, 9, 9 }, run({ "Pad", "a pads b", "y" }, weights, x, dev:array { 9 }))
    assert.same({ 2, 3, 2, 3, 2 }, run({ "Pad", "a pads", "y", mode = "wrap" }, weights, x))
  end)
end)

describe("Resize", function()
  it("rounds a tie as ONNX Runtime does", function()
    local node = { "Resize", { "a", "", "scales" }, "y", coordinate_transformation_mode = "half_pixel_symmetric" }
    local y = run(node, { scales = { "float32", { 1 }, { 0.6 } } }, dev:array(numbers.range(12)))
    assert.same({ 1, 3, 5, 6, 8, 10, 11 }, y)
  end)

  it("crops an axis that keeps its size", function()
    local node = { "Resize", "a roi scales", "y", coordinate_transformation_mode = "tf_crop_and_resize" }
    local weights = { roi = { "float32", { 2 }, { 1, -1 } }, scales = { "float32", { 1 }, { 1 } } }
    assert.same({ 5, 3, 1, 0, 0 }, run(node, weights, dev:array { 1, 2, 3, 4, 5 }))
  end)
end)

describe("MaxPool", function()
  it("never gives the index of its padding #long", function()
    local node = { "MaxPool", "a", "y indices", kernel_shape = { 2 }, pads = { 1, 1 } }
    assert.same({ 0, 0, 2, 2 }, run(node, {}, image({ 0, 0, 5 }, "uint8")))
  end)
end)

describe("MaxUnpool", function()
  it("refuses an index that is outside its result #long", function()
    for _, index in ipairs { -1, 2, math.maxinteger } do
      local node = { "MaxUnpool", "a b", "y", kernel_shape = { 2 } }
      assert.raises("invalid", "indices", run, node, {}, image { 1 }, image({ index }, "int64"))
    end
  end)
end)
