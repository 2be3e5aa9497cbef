--- Launching reduce.cl.
local builder = require "lunacl.builder"
local check = require "lunacl.check"
local dtypes = require "lunacl.dtypes"
local fold_test = require "lunacl.array.fold_test"
local kernel_files = require "lunacl.kernel_files"
local new_scope = require "lunacl.scope"
local operands = require "lunacl.array.operands"
local promotion = require "lunacl.array.promotion"
local recipes = require "lunacl.array.recipes"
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
  return "uint64", wide -- which wraps, where the overflow of int64 is undefined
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

--- What a fold's kernels are built for, beside its call.
---@class lunacl.Folding
---@field fold lunacl.Fold
---@field order integer[]? of the axes
---@field row integer? the length of a row, unless there is just one
---@field total lunacl.Dtype
---@field output lunacl.Dtype
---@field in_teams boolean whether a whole group works on one part of a row

---@param built lunacl.Built
---@param team integer
---@param partial fun(dtype: lunacl.Dtype, count: integer): lunacl.Buffer makes a buffer for the parts
---@param results lunacl.Buffer
---@param job {total: lunacl.Dtype, length: integer, parts: integer, span: integer, arguments: any[]}
local function launch(built, team, partial, results, job)
  local rows, group, length, parts = #results, built.group, job.length, job.parts
  local partials = parts > 1 and rows * parts or 1
  local totals, places = partial(job.total, partials), partial("int64", partials)
  local items = ceil_div(rows * parts * team, group) * group
  built[1](items, results, totals, places, rows, length, parts, job.span, table.unpack(job.arguments))
  if parts > 1 then
    built[2](ceil_div(rows * team, group) * group, results, totals, places, rows, length, parts)
  end
end

--- The kernels with vectors and teams, and then with neither.
---@param call lunacl.Call
---@param folding lunacl.Folding
---@return lunacl.Recipe[]
function reduce.recipes(call, folding)
  local list, fold, on_cpu = {}, folding.fold, call.info.type == "cpu"
  for i, form in ipairs { folding.in_teams and "in teams" or "in vectors", "plain" } do
    local in_teams = i == 1 and folding.in_teams
    list[i] = recipes.of(call, operands.walk(call, folding.order, folding.row, i == 2), {
      file = "reduce",
      form = form,
      suffixes = { "", "_parts" },
      group = on_cpu and 1 or work_size.group(call.info, i == 1 and 256 or 64),
      multiplies = fold == "product",
      is_right = fold_test(folding, in_teams, launch),
      defines = {
        TEAM = in_teams and "GROUP" or 1,
        UNROLL = (on_cpu or i == 2) and 1 or 4,
        FOLD = MACROS[fold],
        TOTAL = dtypes.of[folding.total].c,
        OUTPUT = dtypes.of[folding.output].c,
        PLACES = fold:find "^arg" ~= nil,
        MEAN = fold == "mean",
        CARRIES = MACROS[fold] == "SUM" and folding.total == "float32",
      },
    })
  end
  return list
end

--- The folding of all elements, or of one axis, and the shape that is left.
---@param call lunacl.Call
---@param fold lunacl.Fold
---@param axis any
---@return lunacl.Folding
---@return integer[] shape
function reduce.plan(call, fold, axis)
  local order, shape = nil, {}
  if axis ~= nil then
    axis = check.integer(axis, "axis", 1, #call.shape)
    order, shape = without(call.shape, axis)
  end
  local row = #shape > 0 and call.shape[axis] or nil
  local total, output = dtypes_for(call, fold, not row)
  -- Short rows, and those that lie across many others, do better with a work-item each.
  local in_teams = call.info.type ~= "cpu"
    and (not row or (row >= work_size.group(call.info, 256) and shapes.count(call.shape, axis + 1) < 32))
  return { fold = fold, order = order, row = row, total = total, output = output, in_teams = in_teams }, shape
end

--- Folds all elements to a number, or one axis away.
---@param call lunacl.Call
---@param fold lunacl.Fold
---@param axis any
---@return number|lunacl.Buffer
function reduce.run(call, fold, axis)
  local folding, shape = reduce.plan(call, fold, axis)
  local walk, chosen = operands.walk(call, folding.order, folding.row), kernel_files.built_for(call.device)
  local key = table.concat({ walk.key, fold, folding.output, folding.in_teams and "teams" or "" }, "\0")
  chosen[key] = chosen[key] or { builder.first(call.device, "fold", reduce.recipes(call, folding)) }
  local built, is_plain = chosen[key][1], chosen[key][2] > 1
  walk = is_plain and operands.walk(call, folding.order, folding.row, true) or walk

  local scope <close> = new_scope(call.device, false)
  local team = folding.in_teams and not is_plain and built.group or 1
  local job = { total = folding.total, length = folding.row or shapes.count(call.shape), arguments = walk.arguments }
  job.parts, job.span = cut(call.info, shapes.count(shape), job.length, team, walk.lanes)
  local results = folding.row and call.device:empty(folding.output, shape) or scope:empty(folding.output, 1)
  launch(built, team, function(dtype, count)
    return scope:empty(dtype, count)
  end, results, job)
  return folding.row and results or results:totable()[1]
end

return reduce
