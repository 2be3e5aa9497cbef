--- The variants of the kernels that compute a formula for each element. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local cost = require "lunacl.array.cost"
local in_registers = require "lunacl.array.register_blocks"
local is_right = require "lunacl.array.trials.elementwise"
local render_lanes = require "lunacl.array.render_lanes"
local terms = require "lunacl.array.terms"
local transposing = require "lunacl.array.transposing"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

---@param arrays lunacl.Layout[] the result, and then the operands
---@return lunacl.Axes
local function axes_of(arrays)
  return walk.joined(walk.sorted(walk.axes(arrays[1].shape, arrays), 1))
end

--- A variant whose `add` takes the result, the formula's arguments, and their work.
---@param variant table
---@param job_of fun(group: integer, axes: lunacl.Axes): integer, table the work-groups and the Job
---@return lunacl.ArrayVariant
local function with_launch(variant, job_of)
  function variant.add(plan, build, out, bound, work)
    local groups, job = job_of(build.group, axes_of { out, table.unpack(bound.views) })
    plan:launch(build, { groups = groups, work = work, job = job }, out, table.unpack(bound.arguments))
  end
  return variant
end

---@param indexing lunacl.Indexing
---@param group integer
---@param defines {LANES: integer, SPLATS: integer?, ITEMS: integer}
---@return lunacl.ArrayVariant
local function in_groups(indexing, group, defines)
  local lanes, items = defines.LANES, defines.ITEMS
  local variant = { name = lanes > 1 and "in vectors" or "strided", files = { "elementwise" }, group = group }
  variant.indexing, variant.defines = indexing, defines
  return with_launch(variant, function(size, axes)
    local vectors = walk.in_vectors(axes, lanes, false)
    return math.max(1, ceil_div(walk.count(vectors), size * items)),
      { tail = axes[1].extent % lanes, steps = axes[1], walk = walk.fields(vectors) }
  end)
end

--- Starting a run costs as much as a few elements. So a CPU goes across an axis as short as those of a channel shuffle.
local SHORTEST_RUN = 4

---@param indexing lunacl.Indexing
---@param name string
---@param group integer
---@param span integer
---@param lanes integer? of a CPU's vectors
---@return lunacl.ArrayVariant
local function in_runs(indexing, name, group, span, lanes)
  local variant = { name = name, indexing = indexing, defines = { LANES = lanes }, group = group }
  variant.files = { "elementwise_runs" }
  return with_launch(variant, function(size, axes)
    if group == 1 and axes[2] and axes[1].extent <= SHORTEST_RUN and axes[2].extent > 2 * SHORTEST_RUN then
      axes[1], axes[2] = axes[2], axes[1]
    end
    return ceil_div(walk.count(axes), size * span), { span = span, walk = walk.fields(axes) }
  end)
end

--- The lanes of a CPU's vectors, unless many elements would have to be gathered into them, for a light formula.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param axes lunacl.Axes
---@return integer?
local function lanes_of(info, formula, axes)
  local lanes, tuned = render_lanes.width(info, formula), tuning.of(info).arrays
  local gathers = axes[1].extent < (lanes or 0)
  for _, step in ipairs(axes[1]) do
    gathers = gathers or step ~= 0 and step ~= 1
  end
  local is_light = cost.operations(info, formula) * math.min(axes[1].extent, lanes or 0) < tuned.gathering
  return not (gathers and is_light and walk.count(axes) > tuned.span) and lanes or nil
end

--- Adds the launch that fills `out` from operands which stretch to it.
---@param plan lunacl.Plan
---@param calculation lunacl.Calculation
---@param out lunacl.View
return function(plan, calculation, out)
  if view.count(out) == 0 then
    return
  elseif calculation.root.position then
    local x = view.bits(calculation.operands[calculation.root.position] --[[@as lunacl.View]])
    calculation, out = { name = "copy", root = terms.operand(x.dtype), operands = { x } }, view.bits(out)
  end
  local info, formula = plan.info, terms.formula(calculation)
  local arrays = { out, table.unpack(formula.views) }
  local tuned, axes, list = tuning.of(info).arrays, axes_of(arrays), {}
  local indexing, group, size = walk.indexing { axes }, work_size.group(info, tuned.group), variants.widest(formula)
  local tiled, job = transposing.variant(info, indexing, arrays, axes, size)
  if calculation.root.position then
    local blocked, blocks_job = transposing.in_blocks(info, indexing, axes, size)
    if not blocked then
      blocked, blocks_job = in_registers(info, indexing, arrays, axes)
    end
    list[1] = blocked and blocks_job and with_launch(blocked, blocks_job)
  end
  list[#list + 1] = tiled and job and with_launch(tiled, job)
  if tuned.in_runs then
    local lanes = lanes_of(info, formula, axes)
    list[#list + 1] = lanes and in_runs(indexing, "in vectors", 1, tuned.span, lanes)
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
  local family = { family = "elementwise", name = name, stored = formula.dtype, formula = formula, variants = list }
  family.is_right = is_right
  variants.add(plan, family, out, formula, cost.if_long(info, formula, arrays))
end
