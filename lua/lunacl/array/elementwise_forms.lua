--- The forms of the kernels that compute a formula for each element. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local forms = require "lunacl.array.forms"
local is_right = require "lunacl.array.trials.elementwise"
local pieces = require "lunacl.runtime.pieces"
local transposing = require "lunacl.array.transposing"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

---@param arrays lunacl.Layout[] the result, and then the operands
---@return lunacl.Axes
local function axes_of(arrays)
  return walk.joined(walk.sorted(walk.axes(arrays[1].shape, arrays), 1))
end

--- A form whose launcher takes the arrays, and their work if that is too much for one launch. It gives a function of
--- the result and the operands.
---@param form table
---@param job fun(group: integer, axes: lunacl.Axes): integer, string the work-groups and the Job
---@return lunacl.Form
local function with_launcher(form, job)
  function form.launcher(built, arrays, long_work)
    local groups, packed = job(built.group, axes_of(arrays))
    local kernel, items = built[1], groups * built.group
    if long_work then
      local launch = pieces.launcher(kernel, groups, built.group, long_work)
      return function(...)
        launch(packed, ...)
      end
    end
    return function(...)
      kernel(items, packed, ...)
    end
  end
  return form
end

---@param indexing lunacl.Indexing
---@param group integer
---@param defines {LANES: integer, SPLATS: integer?, ITEMS: integer}
---@return lunacl.Form
local function in_groups(indexing, group, defines)
  local lanes, items = defines.LANES, defines.ITEMS
  local form = { name = lanes > 1 and "in vectors" or "strided", files = { "elementwise" }, group = group }
  form.indexing, form.defines = indexing, defines
  return with_launcher(form, function(size, axes)
    local vectors = walk.in_vectors(axes, lanes, false)
    return math.max(1, ceil_div(walk.count(vectors), size * items)),
      walk.pack(indexing, { axes[1].extent % lanes, table.unpack(axes[1]) }, vectors)
  end)
end

---@param indexing lunacl.Indexing
---@param name string
---@param group integer
---@param span integer
---@return lunacl.Form
local function in_runs(indexing, name, group, span)
  local form = { name = name, files = { "elementwise_runs" }, indexing = indexing, defines = {}, group = group }
  return with_launcher(form, function(size, axes)
    return ceil_div(walk.count(axes), size * span), walk.pack(indexing, { span }, axes)
  end)
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param arrays lunacl.Layout[] the result, and then the operands
---@return lunacl.Order
return function(info, formula, arrays)
  local tuned, axes, list = tuning.of(info).arrays, axes_of(arrays), {}
  local indexing, group, size = walk.indexing { axes }, work_size.group(info, tuned.group), forms.widest(formula)
  local tiled, job = transposing.form(info, indexing, arrays, axes, size)
  list[1] = tiled and job and with_launcher(tiled, job)
  if tuned.in_runs then
    list[#list + 1] = in_runs(indexing, "in runs", 1, tuned.span)
    list[#list + 1] = in_groups(indexing, work_size.group(info, 64), { LANES = 1, ITEMS = 1 })
  else
    local lanes = math.min(tuned.most_lanes, tuned.vector_bytes // size)
    local is_whole = lanes > 1 and axes[1][1] == 1 and (#axes == 1 or axes[1].extent % lanes == 0)
    local splats = is_whole and walk.splats(axes, {}, arrays, lanes, 1)
    local items = math.max(tuned.items // #formula.arrays, 1)
    list[#list + 1] = splats
        and in_groups(indexing, group, { LANES = lanes, SPLATS = splats, ITEMS = tuned.vector_items })
      or in_groups(indexing, group, { LANES = 1, ITEMS = items })
    list[#list + 1] = in_runs(indexing, "plain", work_size.group(info, tuned.plain_group), 1)
  end
  local name = ("%s of %s"):format(formula.name, formula.arrays[1].dtype)
  return {
    family = "elementwise",
    name = name,
    stored = formula.dtype,
    formula = formula,
    forms = list,
    is_right = is_right,
  }
end
