--- Sorting in the room that there is: some rows at a time, or else a part of a row at a time, which sort_join.cl
--- merges into the result. Pure: no device is needed.
local boxes = require "lunacl.plan.boxes"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local layout = require "lunacl.support.layout"
local maps = require "lunacl.array.maps"
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"
local sort_variants = require "lunacl.array.sort_variants"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

--- The loads of a bisection, for the watchdog.
local BISECTING_LOADS = 128

--- Merges the sorted `part` into the first `held` of the results, a piece at a time. The last piece goes first, so
--- that none overwrites what another still needs.
---@param plan lunacl.Plan
---@param build lunacl.ArrayBuild
---@param x lunacl.View of one axis, as are the others
---@param results lunacl.SortResults
---@param part lunacl.View places in x after the first `skipped`, or else elements
---@param how {held: integer, skipped: integer, piece: integer, descends: boolean}
local function add_join(plan, build, x, results, part, how)
  local items, span = results.places or results.values --[[@as lunacl.View]], build.group > 1 and 8 or 4096
  local total, values = math.min(how.held + part.shape[1], items.shape[1]), results.places and results.values
  for first = (total - 1) // how.piece * how.piece, 0, -how.piece do
    local count = math.min(how.piece, total - first)
    local piece = plan:workspace(items.dtype, count)
    local job = { first = first, count = count, span = span, held = how.held, fresh = part.shape[1] }
    job.skipped, job.descends, job.gives_values = how.skipped, how.descends, values and true or false
    job.x_step, job.held_step, job.values_step = x.strides[1], items.strides[1], (values or x).strides[1]
    local work = effort.moving(x.dtype) * count * (4 + BISECTING_LOADS / span)
    plan:launch(
      build,
      { groups = ceil_div(count, span * build.group), work = work, job = job },
      x,
      items,
      part,
      piece,
      values or piece
    )
    maps.add_copy(plan, view.narrowed(items, 1, first, count), piece)
  end
end

--- Two runs that interleave, with ties, in pieces that end inside both.
---@param build lunacl.ArrayBuild
---@param dtype lunacl.Dtype
---@return boolean?
local function is_right(build, dtype)
  local trial <close> = new_trial(build)
  local has_places, elements, order, expected = build.variant.defines.PLACES, {}, {}, {}
  for i = 1, 60 do
    elements[i], order[i] = dtype == "bool" and (i - 1) % 30 // 20 or (i - 1) % 30 // 2 * (i > 30 and 2 or 3), i
  end
  table.sort(order, function(a, b)
    return elements[a] < elements[b] or elements[a] == elements[b] and a < b
  end)
  local held, part = {}, {}
  for i = 1, 60 do
    held[i], part[i] = has_places and i or elements[i], has_places and i or elements[30 + (i - 1) % 30 + 1]
    expected[i] = has_places and order[i] or elements[order[i]]
  end
  local kind = has_places and "int64" or dtype
  local x, merged, holds = trial:given(dtype, elements), sample.result(trial, kind, layout.contiguous { 53 })
  local job = { first = 7, count = 53, span = 5, held = 30, fresh = 30, skipped = 30, descends = false }
  job.gives_values, job.x_step, job.held_step, job.values_step = false, 1, 1, 1
  local launch = { groups = ceil_div(11, build.group), work = 0, job = job }
  trial.plan:launch(build, launch, x, (trial:given(kind, held)), (trial:given(kind, part)), merged, merged)
  return holds { table.unpack(expected, 8) }
end

--- Sorts one row in parts of `length`.
---@param plan lunacl.Plan
---@param x lunacl.View of one axis, as are the results
---@param results lunacl.SortResults
---@param descends boolean
---@param length integer
local function add_row(plan, x, results, descends, length)
  local items = results.places or results.values --[[@as lunacl.View]]
  local has_places = results.places and true or false
  local indexing =
    walk.indexing { { { extent = x.shape[1], x.strides[1], items.strides[1], (results.values or x).strides[1] } } }
  local variant = { name = "in parts", files = { "sort_keys", "sort_join" }, kernels = { "array_sort_join" } }
  variant.indexing, variant.defines, variant.add = indexing, sort_variants.defines(x.dtype, has_places), add_join
  variant.group = work_size.group(plan.info, tuning.of(plan.info).arrays.plain_group)
  local family =
    { family = "sort", name = "merge of " .. x.dtype, stored = dtypes.bits(x.dtype), variants = { variant } }
  function family.is_right(build)
    return is_right(build, x.dtype)
  end
  for skipped = 0, x.shape[1] - 1, length do
    local own = view.narrowed(x, 1, skipped, math.min(length, x.shape[1] - skipped))
    local part = plan:workspace(items.dtype, math.min(own.shape[1], items.shape[1]))
    sort_variants.add(plan, own, { [has_places and "places" or "values"] = part }, 1, descends)
    variants.add(plan, family, x, results, part, {
      held = math.min(skipped, items.shape[1]),
      skipped = skipped,
      piece = length,
      descends = descends,
    })
  end
end

---@param plan lunacl.Plan
---@param x lunacl.View
---@param results lunacl.SortResults
---@param axis integer
---@param descends boolean
return function(plan, x, results, axis, descends)
  local like, length = results.values or results.places --[[@as lunacl.View]], x.shape[axis]
  if view.count(like) == 0 then
    return
  end
  -- The passes take turns between two arrays of keys, and of places.
  local each = 2 * (dtypes.of[x.dtype].size + (results.places and (length > 1 << 30 and 8 or 4) or 0)) + 1
  boxes.each(boxes.with(boxes.whole(x.shape), axis, 0, 1), plan.share, function(box)
    return boxes.count(box) * 1.0 * length * each
  end, function(box)
    local own, parts = view.boxed(x, boxes.with(box, axis, 0, length)), {}
    local fits = view.count(own) * 1.0 * each <= plan.share
    for name, v in pairs(results) do
      local part = v and view.boxed(v, boxes.with(box, axis, 0, like.shape[axis])) or nil
      parts[name] = part and (fits and part or view.reshaped(part, { like.shape[axis] }))
    end
    if fits then
      sort_variants.add(plan, own, parts, axis, descends)
    else
      add_row(
        plan,
        view.reshaped(own, { length }) --[[@as lunacl.View]],
        parts,
        descends,
        math.floor(plan.share / (each + 8))
      )
    end
  end)
end
