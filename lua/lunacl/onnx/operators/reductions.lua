--- The operators that fold axes, or run along one.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local shapes = require "lunacl.support.shapes"
local views = require "lunacl.onnx.views"

--- A fold along the node's axes.
---@alias lunacl.OnnxFold fun(x: lunacl.Tensor, name: string, keepdims: boolean?): lunacl.Tensor

--- An extreme, which for no elements is the other end of the dtype.
---@param name "min"|"max"
---@return fun(x: lunacl.Tensor, fold: lunacl.OnnxFold): lunacl.Tensor
local function extreme(name)
  return function(x, fold)
    if x.count > 0 then
      return fold(x, name)
    end
    local other = x.dtype == "bool" and name == "max" and 0 or name == "min" and math.huge or -math.huge
    return x:scalar(other):expand(fold(x, "sum").shape)
  end
end

---@type table<string, fun(x: lunacl.Tensor, fold: lunacl.OnnxFold): lunacl.Tensor>
local REDUCTIONS = { Max = extreme "max", Min = extreme "min" }

for name, own in pairs { Sum = "sum", Mean = "mean", Prod = "product" } do
  REDUCTIONS[name] = function(x, fold)
    return fold(x, own)
  end
end

function REDUCTIONS.L1(x, fold)
  return fold(x:abs(), "sum")
end

function REDUCTIONS.SumSquare(x, fold)
  return fold(x * x, "sum")
end

function REDUCTIONS.L2(x, fold)
  return fold(x * x, "sum"):sqrt()
end

function REDUCTIONS.LogSum(x, fold)
  return fold(x, "sum"):log()
end

function REDUCTIONS.LogSumExp(x, fold)
  if x.count == 0 then
    return fold(x, "sum"):log()
  end
  local peak = fold(x, "max", true)
  peak = peak:isfinite():where(peak, 0)
  local result = fold((x - peak):exp(), "sum"):log()
  return result + peak:reshape(result.shape)
end

for name, reduce in pairs(REDUCTIONS) do
  local attributes = { axes = "ints?", keepdims = 1, noop_with_empty_axes = 0 }
  define("Reduce" .. name, "x axes?", attributes, function(node, x, given)
    local axes = x:axes(given and given:integers "axes" or node.axes or {})
    axes = (axes[1] or node.noop_with_empty_axes ~= 0) and axes or x:all_axes()
    return reduce(x:widened(), function(terms, fold, keepdims)
      return terms:fold(fold, axes, keepdims or node.keepdims ~= 0)
    end):astype(x.dtype)
  end)
end

for name, fold in pairs { GlobalAveragePool = "mean", GlobalMaxPool = "max" } do
  define(name, "x", {}, function(_, x)
    return x:fold(fold, checks.at_least("x", x, 2):all_axes(3), true)
  end)
end

define("GlobalLpPool", "x", { p = 2 }, function(node, x)
  return ((x:widened():abs() ^ node.p):fold("sum", x:all_axes(3), true) ^ (1 / node.p)):astype(x.dtype)
end)

for name, fold in pairs { ArgMax = "argmax", ArgMin = "argmin" } do
  define(name, "x", { axis = 0, keepdims = 1, select_last_index = 0 }, function(node, x)
    local axis, is_last = x:axis(node.axis), node.select_last_index ~= 0
    local place = (is_last and x:flipped(axis) or x):fold(fold, { axis }, node.keepdims ~= 0)
    return is_last and x.shape[axis] - place or place - 1
  end)
end

--- x moved on by so many places along an axis, with a value in those that it leaves.
---@param x lunacl.Tensor
---@param axis integer
---@param places integer
---@param value number
---@return lunacl.Tensor
local function shifted(x, axis, places, value)
  local filler = x:scalar(value):expand(x:narrow(axis, 0, places).shape)
  return views.concat({ filler, x:narrow(axis, 0, x.shape[axis] - places) }, axis)
end

for name, neutral in pairs { CumSum = 0, CumProd = 1 } do
  define(name, "x axis", { exclusive = 0, reverse = 0 }, function(node, x, given)
    local axis, reach = x:axis(given:integer "axis"), 1
    local running = node.reverse ~= 0 and x:flipped(axis) or x
    running = node.exclusive ~= 0 and x.count > 0 and shifted(running, axis, 1, neutral) or running
    running = name == "CumSum" and running:mapped("cumsum", axis) or running
    while name == "CumProd" and reach < x.shape[axis] do
      running, reach = running * shifted(running, axis, reach, 1), 2 * reach
    end
    return (node.reverse ~= 0 and running:flipped(axis) or running):astype(x.dtype)
  end)
end

---@type table<string, fun(x: lunacl.Tensor, axis: integer): lunacl.Tensor>
local OF_ROWS = {}

function OF_ROWS.Softmax(x, axis)
  return x:mapped("softmax", axis)
end

function OF_ROWS.LogSoftmax(x, axis)
  local lowered = x:widened() - x:fold("max", { axis }, true)
  return lowered - lowered:exp():fold("sum", { axis }, true):log()
end

function OF_ROWS.Hardmax(x, axis)
  return (views.counting(x.device, x.shape[axis]) + 1):along(axis, #x.shape):eq(x:fold("argmax", { axis }, true))
end

for name, of_rows in pairs(OF_ROWS) do
  define(name, "x", { axis = "int?" }, function(node, x)
    local is_old = node.opset < 13 -- then a row is all the axes from that one on
    local axis, rows = x:axis(node.axis or is_old and math.min(1, #x.shape - 1) or -1), x
    if is_old and axis < #x.shape then
      rows, axis = x:reshape { shapes.count(x.shape, 1, axis - 1), shapes.count(x.shape, axis) }, 2
    end
    return x.count > 0 and of_rows(rows, axis):astype(x.dtype):reshape(x.shape) or x
  end)
end
