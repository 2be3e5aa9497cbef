--- Launching softmax.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local forms = require "lunacl.array.forms"
local fuse = require "lunacl.array.fuse"
local graph = require "lunacl.array.graph"
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local new_scope = require "lunacl.runtime.scope"
local pieces = require "lunacl.runtime.pieces"
local promotion = require "lunacl.array.promotion"
local sample = require "lunacl.array.trials.sample"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local softmax = {}

--- Fewer rows than compute units, of more elements than this, would leave most of a device idle.
local LONG_ROW = 1 << 16

--- For each element: mostly two exponentials.
local OPERATIONS = 64

---@param x lunacl.Layout
---@param axis integer
---@return lunacl.Axes rows
---@return lunacl.Axis along
local function axes_of(x, axis)
  local arrays = { layout.contiguous(x.shape), x }
  return walk.joined(walk.axes(x.shape, arrays, ~(1 << axis))), walk.axes(x.shape, arrays, 1 << axis)[1]
end

--- Rows for a team, and then columns for one work-item each.
---@param built lunacl.Built
---@param form lunacl.Form
---@param formula lunacl.Formula
---@param dtype lunacl.Dtype of the result
---@return boolean
local function is_right(built, form, formula, dtype)
  local scope <close> = new_scope(built[1].device, false)
  local shape = { 5, 259 } -- long enough for a team that merges in two steps
  local values, arrays = sample.operands(scope, formula, function()
    return sample.layout(shape, 1, 2)
  end, sample.small)
  ---@cast values number[]
  for axis = 2, 1, -1 do
    local totals, expected = {}, {}
    for i, row in ipairs(sample.rows(values, shape, 1 << axis)) do
      for _, value in ipairs(row) do
        totals[i] = (totals[i] or 0) + math.exp(value)
      end
    end
    for i, value in ipairs(values) do
      expected[i] = math.exp(value) / totals[(axis == 2 and (i - 1) // shape[2] or (i - 1) % shape[2]) + 1]
    end
    local out, holds = sample.result(scope, dtype, layout.contiguous(shape))
    form.launcher(built, axes_of(arrays[1], axis))(out, arrays[1])
    if not holds(expected) then
      return false
    end
  end
  return true
end

---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype of x
---@return lunacl.Dtype result
---@return lunacl.Dtype real
local function dtypes_for(info, dtype)
  local result = promotion.of_operands({ dtype }, true, info.float64)
  return result, dtypes.of[result].is_half and "float32" or result
end

--- How a work-group shares rows out.
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype of x
---@param group integer
---@param rows lunacl.Axes
---@param along lunacl.Axis
---@return integer team
---@return number work of an element
local function team_of(info, dtype, group, rows, along)
  -- Neighbouring work-items read neighbouring elements, unless that leaves too few of them with work.
  local is_across, result, real = walk.distance(rows[1], 2) < walk.distance(along, 2), dtypes_for(info, dtype)
  local most = is_across and info.compute_units * group * 4 // walk.count(rows) or along.extent // 8
  local inner = is_across and rows[1] or along
  return forms.power_of_two(math.min(most, along.extent, group)),
    effort.computing(info, OPERATIONS, real) + 3 * effort.moving(dtype, inner[2]) + effort.moving(result, inner[1])
end

--- Whether softmax.cl serves: its teams must fill the device, and walk their rows in good time.
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype of x
---@param rows lunacl.Axes
---@param along lunacl.Axis
---@return boolean
local function suits_teams(info, dtype, rows, along)
  local group = work_size.group(info, tuning.of(info).arrays.group)
  local team, work = team_of(info, dtype, group, rows, along)
  return (along.extent <= LONG_ROW or walk.count(rows) >= info.compute_units)
    and along.extent // team <= effort.most_steps(info, group, work)
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype of x
---@param indexing lunacl.Indexing
---@return lunacl.Order
function softmax.order(info, dtype, indexing)
  local tuned, result, real = tuning.of(info).arrays, dtypes_for(info, dtype)
  local form = { name = "in teams", files = { "softmax" }, indexing = indexing }
  form.group, form.defines = work_size.group(info, tuned.group), { REAL = dtypes.of[real].compute }
  function form.launcher(built, rows, along)
    local count, team, work = walk.count(rows), team_of(info, dtype, built.group, rows, along)
    local turns = built.group == 1 and ceil_div(tuned.span, 8 * along.extent) or 1
    local job = walk.pack(indexing, { team, turns, along.extent, along[1], along[2] }, rows)
    local groups = ceil_div(ceil_div(count, turns) * team, built.group)
    local launch = pieces.launcher(built[1], groups, built.group, work * count * along.extent)
    return function(out, x)
      launch(job, out, x)
    end
  end
  return {
    family = "softmax",
    name = "softmax of " .. dtype,
    stored = result,
    formula = graph.formula("softmax", graph.convert(graph.operand(dtype), real)),
    forms = { form },
    is_right = function(built, _, formula)
      return is_right(built, form, formula, result)
    end,
  }
end

local exponentials = fuse(function(x, greatest, like)
  return (x:astype(like.dtype) - greatest:astype(like.dtype)):exp()
end, { name = "softmax_terms" })

local shares = fuse(function(terms, total, like)
  return (terms / total):astype(like.dtype)
end, { name = "softmax_shares" })

--- The same with folds, which spread a long row over the whole device.
---@param out lunacl.Buffer
---@param x lunacl.Buffer
---@param axis integer
---@param real lunacl.Dtype
local function by_folds(out, x, axis, real)
  local options = { axis = axis, keepdims = true }
  local wider <close> = real ~= out.dtype and x.device:empty(real, x.shape) or nil
  local terms = wider or out
  local greatest <close> = x:max(options)
  local total <close> = exponentials(x, greatest, terms, { out = terms }):sum(options)
  shares(terms, total, out, { out = out })
end

---@param x lunacl.Buffer
---@param axis integer
---@return fun(x: lunacl.Buffer): lunacl.Buffer
local function plan_of(x, axis)
  local info, rows, along = devices.info_of(x.device), axes_of(x, axis)
  dtypes.check_supported(info, x.dtype)
  local result, real = dtypes_for(info, x.dtype)
  local make, launch = core.maker(x.device, result, x.shape), nil
  if #x == 0 then
    return make
  elseif suits_teams(info, x.dtype, rows, along) then
    local order = softmax.order(info, x.dtype, walk.indexing { rows, { along } })
    launch = forms.launcher(x.device, info, order, rows, along)
  end
  return function(source)
    local out = make();
    (launch or by_folds)(out, source, axis, real)
    return out
  end
end

local plans, remember = memo.bounded()

---@param self lunacl.Buffer
---@param axis integer?
---@return lunacl.Buffer
function softmax.softmax(self, axis)
  check.self(self, "Buffer")
  axis = layout.axis(axis == nil and -1 or axis, check.buffer(self, "self").shape)
  local key = string.char(axis) .. core.key(self)
  return (plans[key] or remember(key, plan_of(self, axis)))(self)
end

return softmax
