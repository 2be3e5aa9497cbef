--- Det and LogCumSumExp.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local parts = require "lunacl.onnx.operators.special.parts"
local shapes = require "lunacl.support.shapes"
local views = require "lunacl.onnx.views"

--- Each row of a matrix takes a few operations.
local MOST_ROWS = 512

--- By Gaussian elimination, with the greatest of a column as its pivot.
define("Det", "x", {}, function(node, x)
  local rank = #checks.floats("x", checks.at_least("x", x, 2)).shape
  local size, outer = x.shape[rank], { table.unpack(x.shape, 1, rank - 2) }
  if x.shape[rank - 1] ~= size or size > MOST_ROWS then
    invalid("x is %s, but its matrices must be square, with at most %d rows", x:show(), MOST_ROWS)
  elseif x.count == 0 then
    return x:scalar(1):expand(outer)
  end
  local rest, pivots = x:widened():reshape { shapes.count(outer), size, size }, {}
  for left = size - 1, 1, -1 do
    local place = rest:narrow(3, 0, 1):abs():fold("argmax", { 2 }, true) - 1
    local is_chosen = parts.places(node, left + 1, 2, 3):eq(place)
    local row = is_chosen:where(rest, 0):fold("sum", { 2 }, true)
    local pivot, others = row:narrow(3, 0, 1), is_chosen:where(rest:narrow(2, 0, 1), rest):narrow(2, 1, left)
    pivots[#pivots + 1] = place:eq(0):where(pivot, -pivot)
    rest = others:narrow(3, 1, left) - pivot:eq(0):where(0, others:narrow(3, 0, 1) / pivot) * row:narrow(3, 1, left)
  end
  pivots[size] = rest
  return views.concat(pivots, 3):fold("product", { 3 }):astype(x.dtype):reshape(outer)
end)

--- Each round doubles the run that an element stands for.
define("LogCumSumExp", "x", { axis = 0 }, function(node, x)
  local axis, running, reach = x:axis(node.axis), checks.floats("x", x):widened(), 1
  while x.count > 0 and reach < x.shape[axis] do
    local count = x.shape[axis] - reach
    local a, b = running:narrow(axis, 0, count), running:narrow(axis, reach, count)
    local sums = a:maximum(b) + a:eq(b):where(0, -(a - b):abs()):exp():log1p()
    running, reach = views.concat({ running:narrow(axis, 0, reach), sums }, axis), 2 * reach
  end
  return running:astype(x.dtype)
end)
