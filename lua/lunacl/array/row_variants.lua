--- The variants of the kernels for rows, and how they share the work out. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local cost = require "lunacl.array.cost"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local extensions = require "lunacl.runtime.extensions"
local records = require "lunacl.array.fold_records"
local render_lanes = require "lunacl.array.render_lanes"
local terms = require "lunacl.array.terms"
local totals = require "lunacl.array.totals"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local row_variants = {}

--- Totals that a CPU keeps side by side.
local MOST_LANES = 32

--- Floats that a CPU's work-item keeps on its stack.
local MOST_KEPT = 1 << 16

--- Elements of rows that a CPU takes side by side. Each is a stream from memory, of which it follows only so many.
local MOST_ACROSS = 32

---@param out lunacl.View
---@param views lunacl.View[]
---@param mask integer
---@return lunacl.Axes kept
---@return lunacl.Axes along
function row_variants.axes(out, views, mask)
  local arrays = { out, table.unpack(views) }
  return walk.joined(walk.axes(out.shape, arrays, ~mask)), walk.joined(walk.axes(out.shape, arrays, mask))
end

--- How a work-group shares rows out.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param group integer
---@param kept lunacl.Axes
---@param along lunacl.Axis
---@return integer team
---@return number work of an element
---@return boolean is_across whether the rows lie closer together than their elements
function row_variants.team(info, formula, group, kept, along)
  -- Neighbouring work-items read neighbouring elements, unless that leaves too few of them with work.
  local is_across = walk.distance(kept[1], 2) < walk.distance(along, 2)
  local most = is_across and info.compute_units * group * 4 // walk.count(kept) or along.extent // 8
  local inner, pass = is_across and kept[1] or along, cost.operations(info, formula) / 2
  for slot, term in ipairs(formula.arrays) do
    pass = pass + effort.moving(term.dtype, inner[slot + 1])
  end
  local work = (#formula.held + 1) * pass + effort.moving(formula.dtype, inner[1])
  return variants.power_of_two(math.min(most, along.extent, group)), work, is_across
end

--- The macros that all the kernels have.
---@param formula lunacl.Formula
---@param least lunacl.Dtype? of the totals. A CPU's vectors have no compensated ones.
---@return table<string, any>
local function defines_of(formula, least)
  local stages, total, squares = {}, least or "float32", false
  for i, term in ipairs(formula.held) do
    local fold = term.fold --[[@as lunacl.FoldRecord]]
    local outcome, start = fold.outcome or "WHOLE_TOTAL", fold.macro == "LEAST" and "INFINITY" or "-INFINITY"
    stages[i] = fold.macro == "SUM"
        and ("SUMMED(%d, %s, %s, %d)"):format(i - 1, outcome, fold.squares and 1 or 0, term.ddof or 0)
      or ("EXTREME(%d, %s, %s, %s)"):format(i - 1, dtypes.of[term.dtype].compute, fold.macro, start)
    total, squares = term.dtype == "float64" and "float64" or total, squares or fold.squares == true
  end
  local defines = { STAGES = table.concat(stages, " "), FOLDS = #stages, CENTRED = true }
  return totals.define(defines, { fold = records.of[squares and "var" or "sum"], total = total, output = total })
end

--- For a CPU that has vectors for the formula, and doubles for its totals.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param indexing lunacl.Indexing
---@param length integer of a row
---@return lunacl.ArrayVariant?
local function in_vectors(info, formula, indexing, length)
  local lanes, defines = render_lanes.width(info, formula), defines_of(formula, "float64")
  if not lanes or totals.dtype(info, "float32") ~= "float64" then
    return nil
  end
  defines.LANES, defines.KEPT = lanes, render_lanes.kept(formula) and length <= MOST_KEPT and MOST_KEPT or 0
  local variant =
    { name = "in vectors", files = { "total", "rows", "rows_lanes" }, indexing = indexing, defines = defines }
  variant.group = 1
  function variant.add(plan, build, out, bound, mask)
    local kept, axes = row_variants.axes(out, bound.views, mask)
    local turns = ceil_div(tuning.of(info).arrays.span // 2, axes[1].extent)
    local job =
      { team = 1, lanes = 1, rows = turns, length = axes[1].extent, steps = axes[1], walk = walk.fields(kept) }
    local launch = { groups = ceil_div(walk.count(kept), turns), work = 0, job = job }
    plan:launch(build, launch, out, table.unpack(bound.arguments))
  end
  return variant
end

--- Whether a CPU gives each lane a row. That suits many rows that are shorter than a vector, or lie side by side.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param kept lunacl.Axes
---@param along lunacl.Axis
---@return boolean
function row_variants.lanes_across(info, formula, kept, along)
  local lanes = totals.dtype(info, "float32") == "float64" and render_lanes.width(info, formula, true)
  local most = walk.distance(kept[1], 2) < walk.distance(along, 2) and MOST_ACROSS or (lanes or 0) - 1
  local is_many = walk.count(kept) * along.extent > tuning.of(info).arrays.span // 8
  return lanes and is_many and along.extent <= most and kept[1].extent > along.extent or false
end

---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param indexing lunacl.Indexing
---@return lunacl.ArrayVariant
local function across(info, formula, indexing)
  local defines = defines_of(formula, "float64")
  defines.LANES, defines.ACROSS, defines.KEPT = info.vector_width, true, render_lanes.kept(formula) and MOST_ACROSS or 0
  local variant = { name = "across rows", files = { "total", "rows", "rows_across" }, defines = defines }
  variant.indexing, variant.group = indexing, 1
  function variant.add(plan, build, out, bound, mask)
    local kept, axes = row_variants.axes(out, bound.views, mask)
    local job = { team = 1, lanes = kept[1].extent, apart = kept[1], length = axes[1].extent, steps = axes[1] }
    job.rows = ceil_div(tuning.of(info).arrays.span // 2, job.length * defines.LANES)
    job.walk = walk.fields(walk.in_vectors(kept, defines.LANES, true))
    local launch = { groups = ceil_div(job.walk.count, job.rows), work = 0, job = job }
    plan:launch(build, launch, out, table.unpack(bound.arguments))
  end
  return variant
end

---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param indexing lunacl.Indexing
---@return lunacl.ArrayVariant
local function in_teams(info, formula, indexing)
  local tuned, defines = tuning.of(info).arrays, defines_of(formula)
  local group = work_size.group(info, tuned.group)
  defines.MOST_LANES = tuned.in_runs and MOST_LANES or 1
  local variant = {
    name = "in teams",
    files = { "total", "rows", "rows_strided" },
    indexing = indexing,
    group = group,
    defines = defines,
  }
  function variant.add(plan, build, out, bound, mask)
    local kept, axes = row_variants.axes(out, bound.views, mask)
    local along, count = axes[1], walk.count(kept)
    local team, work = row_variants.team(info, formula, build.group, kept, along)
    local turns = build.group == 1 and ceil_div(tuned.span, 8 * along.extent) or 1
    local lanes = math.min(defines.MOST_LANES, variants.power_of_two(along.extent // 8))
    local job = { team = team, rows = turns, length = along.extent, lanes = lanes, steps = along }
    job.walk = walk.fields(kept)
    plan:launch(build, {
      groups = ceil_div(ceil_div(count, turns) * team, build.group),
      work = work * count * along.extent,
      job = job,
    }, out, table.unpack(bound.arguments))
  end
  return variant
end

--- Which operands the folds need, as the bits of their slots, and whether plain floats serve for all the totals.
---@param formula lunacl.Formula
---@return integer early
---@return boolean are_brief
local function needs_of(formula)
  local needed, early, are_brief = {}, 0, true
  for _, fold in ipairs(formula.held) do
    are_brief = are_brief and (fold.is_brief or fold.fold.macro ~= "SUM")
    for _, term in ipairs(terms.formula({ name = "fold", root = fold, operands = {} }).arrays) do
      needed[term] = true
    end
  end
  for slot, term in ipairs(formula.arrays) do
    early = early | (needed[term] and 1 << slot or 0)
  end
  return early, are_brief
end

--- How many vectors of a row each work-item holds, and how many share a row, if a work-group is enough.
---@param info lunacl.DeviceInfo
---@param group integer
---@param vectors integer of a row
---@param count integer of rows
---@return integer? items
---@return integer? team
local function holding(info, group, vectors, count)
  local tuned, best, best_team = tuning.of(info).arrays, nil, nil
  local is_small = vectors <= group and vectors * count <= info.compute_units * tuned.few_vectors
  for _, items in ipairs(is_small and { 1 } or tuned.held_items) do
    local team = variants.power_of_two(2 * ceil_div(vectors, items) - 1)
    if team <= group and (not best or team * items < best_team * best) then
      best, best_team = items, team
    end
  end
  return best, best_team
end

--- For a GPU, if a work-group's registers hold a row, and its neighbouring elements lie together.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param indexing lunacl.Indexing
---@param arrays lunacl.View[] the result, and then the operands
---@param kept lunacl.Axes
---@param along lunacl.Axes
---@return lunacl.ArrayVariant?
local function in_registers(info, formula, indexing, arrays, kept, along)
  local tuned, defines, length = tuning.of(info).arrays, defines_of(formula), along[1].extent
  local group = work_size.group(info, tuned.group)
  local _, work, is_across = row_variants.team(info, formula, group, kept, along[1])
  local lanes = math.min(tuned.most_lanes, tuned.vector_bytes // variants.widest(formula), 8)
  while lanes > 1 and not (length % lanes == 0 and along[1][1] == 1 and walk.splats(along, kept, arrays, lanes, 1)) do
    lanes = lanes // 2
  end
  local items, team = holding(info, group, length // lanes, walk.count(kept))
  if is_across or not items or #arrays > 31 then
    return nil
  end
  local early, are_brief = needs_of(formula)
  defines.LANES, defines.SPLATS = lanes, lanes > 1 and walk.splats(along, kept, arrays, lanes, 1) or 0
  defines.ITEMS, defines.TEAM, defines.EARLY = items, team, items == 1 and -1 or early
  defines.COMPENSATED, defines.SHUFFLES = defines.COMPENSATED and not are_brief, extensions.shuffles(info, group) or 0
  local name = defines.SHUFFLES == 0 and "in registers" or "in registers with shuffles"
  local variant = { name = name, files = { "common/shuffles", "total", "rows", "rows_held" }, defines = defines }
  variant.indexing, variant.group, variant.is_rigid = indexing, group, true
  function variant.add(plan, build, out, bound, mask)
    local rows, axes = row_variants.axes(out, bound.views, mask)
    local job = { team = team, rows = 1, length = axes[1].extent, lanes = 1, steps = axes[1], walk = walk.fields(rows) }
    local launch =
      { groups = ceil_div(job.walk.count * team, group), work = work * job.walk.count * job.length, job = job }
    plan:launch(build, launch, out, table.unpack(bound.arguments))
  end
  return variant
end

--- Best first.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param out lunacl.View
---@param mask integer
---@return lunacl.ArrayVariant[]
function row_variants.list(info, formula, out, mask)
  local kept, along = row_variants.axes(out, formula.views, mask)
  local indexing, list = walk.indexing { kept, along }, {}
  if info.type == "cpu" then
    list[1] = row_variants.lanes_across(info, formula, kept, along[1]) and across(info, formula, indexing)
      or in_vectors(info, formula, indexing, along[1].extent)
  else
    list[1] = in_registers(info, formula, indexing, { out, table.unpack(formula.views) }, kept, along)
  end
  list[#list + 1] = in_teams(info, formula, indexing)
  return list
end

return row_variants
