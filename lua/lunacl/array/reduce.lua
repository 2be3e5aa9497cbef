--- Launching reduce.cl.
local check = require "lunacl.check"
local dtypes = require "lunacl.dtypes"
local kernel_files = require "lunacl.kernel_files"
local new_scope = require "lunacl.scope"
local operands = require "lunacl.array.operands"
local promotion = require "lunacl.array.promotion"
local shapes = require "lunacl.shapes"
local work_size = require "lunacl.work_size"

local ceil_div = shapes.ceil_div

local reduce = {}

---@alias lunacl.Fold "sum"|"product"|"mean"|"min"|"max"|"argmin"|"argmax"

---@type lunacl.Fold[]
reduce.FOLDS = { "sum", "product", "mean", "min", "max", "argmin", "argmax" }

local MACROS = {
  sum = "SUM",
  product = "PRODUCT",
  mean = "SUM",
  min = "LEAST",
  max = "GREATEST",
  argmin = "LEAST",
  argmax = "GREATEST",
}

--- The dtypes to fold in and to give. Integers are summed in 64 bits, and floats as doubles.
---@param call lunacl.Call
---@param fold lunacl.Fold
---@param whole boolean whether the result becomes a Lua number
---@return lunacl.Dtype total
---@return lunacl.Dtype output
local function dtypes_for(call, fold, whole)
  local own, family = call.result, dtypes.of[call.result].family
  local widest_float = call.info.float64 and "float64" or "float32"
  if MACROS[fold] == "LEAST" or MACROS[fold] == "GREATEST" then
    return own, fold:find "^arg" and "int64" or own
  elseif family == "f" or fold == "mean" then
    return widest_float, (whole or not call.info.float64) and widest_float or promotion.of_pair(own, "float32")
  end
  local wide = family == "u" and "uint64" or "int64"
  return wide, wide
end

--- Enough teams to fill the device, each with enough work to be worth its partial result.
---@param info lunacl.DeviceInfo
---@param rows integer
---@param length integer
---@param team integer
---@param lanes integer
---@return integer parts
---@return integer span of each
local function cut(info, rows, length, team, lanes)
  local teams = info.compute_units * (info.type == "cpu" and 8 or 4096 // team)
  local parts = math.max(1, math.min(teams // rows, length // (8 * team * lanes), team > 1 and 4096 or 256))
  local span = ceil_div(length, parts * team * lanes) * team * lanes
  return ceil_div(length, span), span
end

--- The order of the axes with `axis` last, and the shape without it.
---@param shape integer[]
---@param axis integer
---@return integer[] order
---@return integer[] shape
local function without(shape, axis)
  local order, rest = {}, {}
  for other, extent in ipairs(shape) do
    if other ~= axis then
      order[#order + 1], rest[#rest + 1] = other, extent
    end
  end
  order[#shape] = axis
  return order, rest
end

--- Folds all elements to a number, or one axis away.
---@param call lunacl.Call
---@param fold lunacl.Fold
---@param axis any
---@return number|lunacl.Buffer
function reduce.run(call, fold, axis)
  local info, order, shape = call.info, nil, {}
  if axis ~= nil then
    axis = check.integer(axis, "axis", 1, #call.shape)
    order, shape = without(call.shape, axis)
  end
  local rows = shapes.count(shape)
  local length, whole = shapes.count(call.shape) // rows, #shape == 0
  local total, output = dtypes_for(call, fold, whole)
  local group = info.type == "cpu" and 1 or work_size.group(info, 256)
  local across_rows = axis and shapes.count(call.shape, axis + 1) >= 32
  local team = not whole and (length < group or across_rows) and 1 or group
  local walk = operands.walk(call, order, not whole and length or nil)

  local built, key = kernel_files.built_for(call.device), table.concat({ walk.key, fold, output, team }, "\0")
  if not built[key] then
    local program <close> = operands.build(call, walk, "reduce", {
      GROUP = group,
      TEAM = team,
      UNROLL = info.type == "cpu" and 1 or 4,
      FOLD = MACROS[fold],
      TOTAL = dtypes.of[total].c,
      OUTPUT = dtypes.of[output].c,
      PLACES = fold:find "^arg" ~= nil,
      MEAN = fold == "mean",
    })
    local name = "array_" .. call.expression.name
    built[key] = { program:kernel(name), program:kernel(name .. "_parts") }
  end

  local scope <close> = new_scope(call.device, false)
  local parts, span = cut(info, rows, length, team, walk.lanes)
  local results = whole and scope:empty(output, 1) or call.device:empty(output, shape)
  local partials = parts > 1 and rows * parts or 1
  local totals, places = scope:empty(total, partials), scope:empty("int64", partials)
  local items = ceil_div(rows * parts * team, group) * group
  built[key][1](items, results, totals, places, rows, length, parts, span, table.unpack(walk.arguments))
  if parts > 1 then
    built[key][2](ceil_div(rows * team, group) * group, results, totals, places, rows, length, parts)
  end
  return whole and results:totable()[1] or results
end

return reduce
