-- What the operators of images do with wrong and empty inputs. Models are only checked here, so nothing is built.
local numbers = require "spec.support.numbers"
local onnx = require "lunacl.onnx"
local shell = require "spec.support.shell"
local writer = require "spec.support.onnx_writer"

local UNFORESEEN = require("lunacl.onnx.interpreter").UNFORESEEN

local function given(dtype)
  return function(...)
    return { dtype = dtype, values = { ... } }
  end
end

local ints, floats = given "int64", given "float32"

local X, W = { 2, 4, 6, 6 }, { 4, 4, 3, 3 }

-- A sound node of each operator: its inputs, and then its attributes. An input is a shape, or else a weight's values.
local WINDOW = { kernel_shape = { 3, 3 }, strides = { 1, 1 }, dilations = { 1, 1 }, pads = { 0, 0, 0, 0 } }
local SOUND = {
  AffineGrid = { { { 2, 2, 3 }, ints(2, 4, 6, 6) }, { align_corners = 1 } },
  AveragePool = { { X }, { ceil_mode = 1, count_include_pad = 1 }, WINDOW },
  CenterCropPad = { { X, ints(3, 9) }, { axes = { 2, 3 } } },
  Col2Im = { { { 2, 8, 25 }, ints(6, 6), ints(2, 2) }, { strides = { 1, 1 }, pads = { 0, 0, 0, 0 } } },
  Conv = { { X, W, { 4 } }, { group = 1 }, WINDOW },
  ConvTranspose = { { X, W, { 4 } }, { group = 1, output_padding = { 0, 0 }, output_shape = { 8, 8 } }, WINDOW },
  DeformConv = { { X, W, { 2, 18, 4, 4 }, { 4 }, { 2, 9, 4, 4 } }, { group = 1, offset_group = 1 }, WINDOW },
  GridSample = { { X, { 2, 5, 5, 2 } }, { align_corners = 0 } },
  LRN = { { X }, { size = 3, beta = 0.5 } },
  LpPool = { { X }, { p = 2, ceil_mode = 0 }, WINDOW },
  MaxPool = { { X }, { ceil_mode = 0, storage_order = 1 }, WINDOW, outputs = "y z" },
  MaxRoiPool = { { X, { 3, 5 } }, { pooled_shape = { 2, 2 }, spatial_scale = 1.0 } },
  MaxUnpool = { { X, { dtype = "int64", 2, 4, 6, 6 } }, { kernel_shape = { 2, 2 }, strides = { 2, 2 } } },
  NonMaxSuppression = { { { 2, 9, 4 }, { 2, 3, 9 }, ints(5), floats(0.5) }, { center_point_box = 0 } },
  Pad = { { X, ints(1, -1, 2, 2), floats(1), ints(2, 3) }, {} },
  Resize = { { X, floats(), floats(2, 2) }, { axes = { 2, 3 }, mode = "cubic", antialias = 1, cubic_coeff_a = -0.5 } },
  RoiAlign = { { X, { 3, 4 }, { dtype = "int64", 3 } }, { output_height = 2, output_width = 2, sampling_ratio = 0 } },
  Upsample = { { X }, { scales = { 1.0, 1.0, 2.0, 2.0 } } },
}

-- The sound node, with other inputs by their places and other attributes by their names.
local function case_of(op, changes)
  local sound, case = SOUND[op], {}
  for _, part in ipairs { sound[1], sound[2], sound[3] or {}, changes } do
    for key, value in pairs(part) do
      case[key] = value
    end
  end
  return case
end

local folder

-- The result's shape, or nil and why.
local function check(op, changes)
  local node, model, shapes = { op, {}, SOUND[op].outputs or "y" }, { inputs = {}, outputs = {}, weights = {} }, {}
  local case = case_of(op, changes)
  for i, input in ipairs(case) do
    node[2][i] = "input" .. i
    if input.values then
      model.weights[node[2][i]] = { input.dtype, { #input.values }, input.values }
    else
      table.insert(model.inputs, { node[2][i], input.dtype or "float32" })
      table.insert(shapes, { table.unpack(input) })
    end
  end
  for name, value in pairs(case) do
    node[name] = node[name] or type(name) == "string" and value or nil
  end
  for name in node[3]:gmatch "%S+" do
    table.insert(model.outputs, name)
  end
  model.nodes = { node }
  local loaded <close> = onnx.load(writer.save(folder / "model.onnx", model))
  local outputs, why = loaded:check(table.unpack(shapes))
  return outputs and (outputs[1].shape or "open"), why
end

describe("an operator of images", function()
  setup(function()
    folder = shell.folder()
  end)

  teardown(function()
    local _ <close> = folder
  end)

  it("names what is wrong with its inputs and attributes", function()
    for _, case in ipairs {
      { "AffineGrid", { [2] = ints(2, 4, 6) }, "must have 4 or 5 elements" },
      { "AffineGrid", { [2] = ints(3, 4, 6, 6) }, "needs floats of [3, 2, 3]" },
      { "AveragePool", { { dtype = "int32", 1, 1, 4, 4 } }, "x must be floats" },
      { "AveragePool", { pads = { 0, 0, 3, 0 } }, "a window would hold nothing" },
      { "CenterCropPad", { [2] = ints(3, -1) }, "a negative extent" },
      { "Col2Im", { [3] = ints(2, 3) }, "has 20 blocks of 6 elements" },
      { "Conv", { [2] = { dtype = "float16", 4, 4, 3, 3 } }, "must have one dtype" },
      { "Conv", { group = 2 }, "do not fit with group = 2" },
      { "Conv", { [3] = { 5 } }, "the result has 4 channels" },
      { "Conv", { strides = { 1, 0 } }, "strides must hold integers from 1" },
      { "Conv", { pads = { 1, 1 } }, "pads has 2 entries, but needs 4" },
      { "Conv", { kernel_shape = { 3, 5 } }, "kernel_shape does not fit" },
      { "Conv", { dilations = { 3, 1 } }, "a window spans 7 places" },
      { "Conv", { dilations = { 1 << 30, 1 }, auto_pad = "SAME_UPPER" }, "the limit is 2^20" },
      { "Conv", { pads = { 1 << 30, 1 << 30, 0, 0 } }, "more than 2^38 elements" },
      { "ConvTranspose", { output_shape = { 8, 9 } }, "the layer gives at most 8" },
      { "ConvTranspose", { output_padding = { 1, 0 } }, "less than the stride or the dilation" },
      { "DeformConv", { [3] = { 2, 18, 4, 5 } }, "must be [2, 18, 4, 4]" },
      { "DeformConv", { offset_group = 3 }, "does not divide the channels" },
      { "GridSample", { [2] = { 2, 5, 5, 3 } }, "needs 2 floats for each point" },
      { "GridSample", { { 2, 4, 0, 6 } }, "which is empty" },
      { "LRN", { size = 0 }, "size must hold integers from 1" },
      { "MaxPool", { { 6, 6 } }, "must have 3 to 5 axes" },
      { "MaxRoiPool", { [2] = { 3, 4 } }, "5 floats for each region" },
      { "MaxUnpool", { [2] = X }, "must be int64[2, 4, 6, 6]" },
      { "NonMaxSuppression", { [4] = floats(0 / 0) }, "iou_threshold must be from 0 to 1" },
      { "NonMaxSuppression", { { 1, 1 << 21, 4 }, { 1, 1, 1 << 21 } }, "the limit is 2^20" },
      { "Pad", { [2] = ints(0, -4, 0, -3) }, "take more than all of the axis 3" },
      { "Pad", { [2] = ints(0, 1, 0, -6), mode = "edge" }, "nothing is left" },
      { "Pad", { [2] = ints(math.maxinteger, 0, math.maxinteger, 0) }, "past the limit" },
      { "Resize", { [3] = floats(2, 0 / 0) }, "scales must be above 0" },
      { "Resize", { [3] = floats(2, 1e6) }, "the limit of both is 1048576" },
      { "Resize", { [4] = ints(3, 3) }, "either scales or sizes" },
      { "Resize", { { 1, 1, 0, 6 }, [3] = floats(), [4] = ints(3, 3) }, "an empty axis cannot be resized" },
      { "RoiAlign", { sampling_ratio = 1 << 20 }, "sampling_ratio must be from 0 to 256" },
      { "RoiAlign", { [3] = { dtype = "int64", 2 } }, "an integer for each row" },
      { "Upsample", { scales = { 2.0, 2.0 } }, "scales has 2 entries" },
    } do
      assert.contains(select(2, check(case[1], case[2])), case[1], case[3])
    end
  end)

  it("takes empty tensors", function()
    local NONE = { 0, 4, 6, 6 }
    for _, case in ipairs {
      { "AffineGrid", { [2] = ints(2, 4, 0, 6) }, { 2, 0, 6, 2 } },
      { "AveragePool", { NONE }, { 0, 4, 4, 4 } },
      { "CenterCropPad", { { 2, 4, 0, 6 } }, { 2, 4, 3, 9 } },
      { "Col2Im", { { 0, 8, 25 } }, { 0, 2, 6, 6 } },
      { "Conv", { NONE }, { 0, 4, 4, 4 } },
      { "Conv", { { 2, 0, 6, 6 }, { 4, 0, 3, 3 } }, { 2, 4, 4, 4 } },
      { "Conv", { { 2, 4, 0, 6 }, auto_pad = "SAME_UPPER" }, { 2, 4, 0, 6 } },
      { "ConvTranspose", { NONE }, { 0, 4, 8, 8 } },
      { "DeformConv", { NONE, [3] = { 0, 18, 4, 4 }, [5] = { 0, 9, 4, 4 } }, { 0, 4, 4, 4 } },
      { "GridSample", { [2] = { 2, 0, 5, 2 } }, { 2, 4, 0, 5 } },
      { "LRN", { NONE }, NONE },
      { "LpPool", { { 2, 0, 6, 6 } }, { 2, 0, 4, 4 } },
      { "MaxPool", { NONE }, { 0, 4, 4, 4 } },
      { "MaxRoiPool", { [2] = { 0, 5 } }, { 0, 4, 2, 2 } },
      { "MaxUnpool", { NONE, { dtype = "int64", 0, 4, 6, 6 } }, { 0, 4, 12, 12 } },
      { "NonMaxSuppression", { { 2, 0, 4 }, { 2, 3, 0 } }, { 0, 3 } },
      { "Pad", { NONE, mode = "reflect" }, { 0, 4, 9, 7 } },
      { "Resize", { [3] = floats(0.1, 2) }, { 2, 4, 0, 12 } },
      { "RoiAlign", { [2] = { 0, 4 }, [3] = { dtype = "int64", 0 } }, { 0, 4, 2, 2 } },
      { "Upsample", { NONE }, { 0, 4, 12, 12 } },
    } do
      assert.same({ case[1], case[3] }, { case[1], check(case[1], case[2]) })
    end
  end)

  it("foresees any number, length or dtype in a node", function()
    local random, ops = numbers.generator(1), {}
    local EXTENTS, FLOATS = { 0, 1, 2, 5, 1 << 20, (1 << 31) - 1 }, { 0.0, -1.0, 1e-30, 0.3, 1e30, 1 / 0, 0 / 0 }
    local INTEGERS = { -1, -7, 1 << 37, 1 << 62, math.maxinteger, math.mininteger, table.unpack(EXTENTS) }
    local function spoilt(value, choices)
      if type(value) ~= "table" then
        return type(value) == "string" and value
          or random.pick(choices or math.type(value) == "float" and FLOATS or INTEGERS)
      elseif value.values then
        return { dtype = value.dtype, values = spoilt(value.values, value.dtype == "int64" and INTEGERS or FLOATS) }
      end
      local list, at = { dtype = value.dtype, table.unpack(value) }, random.integer(1, #value + 1)
      list[at] = spoilt(list[1] or 0, choices)
      list[#list] = (#list == 1 or random.integer(1, 8) > 1) and list[#list] or nil
      list.dtype = choices == EXTENTS and random.integer(1, 5) == 1 and random.pick { "bool", "int64", "float16" }
        or list.dtype
      return list
    end
    for op in pairs(SOUND) do
      ops[#ops + 1] = op
    end
    table.sort(ops)
    for _, op in ipairs(ops) do
      local keys = {}
      for key in pairs(case_of(op, {})) do
        keys[#keys + 1] = key
      end
      table.sort(keys, function(a, b)
        return tostring(a) < tostring(b)
      end)
      assert.same({ op }, { op, (select(2, check(op, {}))) })
      for _ = 1, 100 do
        local case = case_of(op, {})
        for _ = 1, random.integer(1, 3) do
          local key = random.pick(keys)
          case[key] = spoilt(case[key], math.type(key) and EXTENTS or nil)
        end
        local _, why = check(op, case)
        assert.is_falsy(why and why:find(UNFORESEEN, 1, true), why)
      end
    end
  end)
end)
