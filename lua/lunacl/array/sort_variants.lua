--- The variants of the merge sort, and its passes. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local radix_variant = require "lunacl.array.sort_radix"
local trial_of = require "lunacl.array.trials.sort"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local sort_variants = {}

--- One of the two, or both. They have the shape of x, but may keep fewer of each row.
---@alias lunacl.SortResults {values: lunacl.View|false|nil, places: lunacl.View|false|nil}

--- Insertion is quickest up to about this many elements.
local INSERTED = 16

--- Elements that a work-item merges by itself, after a bisection that then counts for little.
local PIECE = 4096

--- For the watchdog: the operations on an element in the first pass, and the most loads of a bisection.
local SORTING_WORK, BISECTING_LOADS = 256, 64

---@param x lunacl.View
---@param results lunacl.View
---@param axis integer
---@return lunacl.Axes rows
---@return lunacl.Axis along
local function axes_of(x, results, axis)
  return walk.joined(walk.axes(x.shape, { results, x }, ~(1 << axis))),
    { extent = x.shape[axis], results.strides[axis], x.strides[axis] }
end

--- A pass: how many elements a run stands for, a row's runs, and the elements that it keeps of them.
---@alias lunacl.SortPass {run: integer, runs: integer, pitch: integer}

---@param length integer
---@param keep integer
---@param run integer of the first pass
---@return lunacl.SortPass[]
local function passes_of(length, keep, run)
  local passes = {}
  repeat
    local runs = ceil_div(length, run)
    local pitch = (runs - 1) * math.min(run, keep) + math.min(length - (runs - 1) * run, keep)
    passes[#passes + 1], run = { run = run, runs = runs, pitch = pitch }, 2 * run
  until runs == 1
  return passes
end

--- The passes write to two sides in turn. The last reads side 1, so a result can serve as side 0 until then.
---@param plan lunacl.Plan
---@param passes lunacl.SortPass[]
---@param rows integer
---@param dtype lunacl.Dtype
---@param result lunacl.View|false|nil
---@param other lunacl.View which stands for a side that no pass uses
---@return table<integer, lunacl.View>
local function sides_of(plan, passes, rows, dtype, result, other)
  local sides = {}
  for side = 0, 1 do
    local first = passes[(#passes - side - 1) % 2 + 1]
    local count = #passes > 2 - side and rows * first.pitch
    local serves = count and side == 0 and result and view.is_contiguous(result) and count <= view.count(result)
    sides[side] = serves and result or count and plan:workspace(dtype, count) or other
  end
  return sides
end

---@param plan lunacl.Plan
---@param build lunacl.ArrayBuild
---@param x lunacl.View
---@param results lunacl.SortResults
---@param axis integer
---@param descends boolean
local function add_passes(plan, build, x, results, axis, descends)
  local values, indices = results.values or results.places, results.places or results.values
  ---@cast values lunacl.View
  local rows, along = axes_of(x, values, axis)
  local variant, group, count, keep = build.variant, build.group, walk.count(rows), values.shape[axis]
  local items, bits, has_tiles = variant.defines.ITEMS, dtypes.bits(x.dtype), variant.kernels[2] ~= nil
  local team = has_tiles and variants.power_of_two(math.min(2 * ceil_div(along.extent, items) - 1, group)) or 1
  local passes, tile = passes_of(along.extent, keep, team * items), has_tiles and group * items or PIECE
  local index = variant.indexing.INDEX == "int" and "uint32" or "uint64"
  local keys = sides_of(plan, passes, count, bits, results.values, values)
  local places = results.places and sides_of(plan, passes, count, index, results.places, values) or keys
  for i, pass in ipairs(passes) do
    local tiles, to = i == 1 and 1 or ceil_div(math.min(pass.run, keep, along.extent), tile), (#passes - i) % 2
    local job = { length = along.extent, keep = keep, run = pass.run, runs = pass.runs, tile = tile, tiles = tiles }
    job.from_pitch, job.to_pitch, job.is_first, job.is_last =
      (passes[i - 1] or pass).pitch, pass.pitch, i == 1, i == #passes
    job.descends, job.gives_values, job.steps, job.rows =
      descends, results.values and true or false, along, walk.fields(rows)
    local runs = count * pass.runs
    local splits = has_tiles and i > 1 and plan:workspace(index, runs * (tiles + 1)) or values
    local function add(kernel, work_items, work)
      local launch = { kernel = kernel, groups = ceil_div(work_items, group), work = work, job = job }
      plan:launch(build, launch, x, values, indices, keys[1 - to], places[1 - to], keys[to], places[to], splits)
    end
    if i == 1 then
      add(1, runs * team, (SORTING_WORK + effort.moving(bits, along[2])) * count * along.extent)
    elseif not has_tiles then
      add(1, runs * tiles, 4 * effort.moving(bits) * count * pass.pitch)
    else
      add(2, runs * (tiles + 1), BISECTING_LOADS * effort.moving(bits) * runs * (tiles + 1))
      add(3, runs * tiles * group, 4 * effort.moving(bits, i == #passes and along[1] or 1) * count * pass.pitch)
    end
  end
end

--- The macros of sort_keys.cl.
---@param dtype lunacl.Dtype
---@param has_places boolean
---@return table<string, any>
function sort_variants.defines(dtype, has_places)
  local own = dtypes.of[dtype]
  return {
    BITS = dtypes.of[dtypes.bits(dtype)].storage,
    KEY = own.size == 8 and "ulong" or "uint",
    FAMILY = ("'%s'"):format(own.family),
    INFINITE = own.family == "f" and (1 << 8 * own.size - 1) - (1 << own.digits - 1) or 0,
    PLACES = has_places,
  }
end

--- Adds the launches that sort each row along an axis. Two results have the same strides.
---@param plan lunacl.Plan
---@param x lunacl.View
---@param results lunacl.SortResults
---@param axis integer
---@param descends boolean
function sort_variants.add(plan, x, results, axis, descends)
  local info, has_places, list = plan.info, results.places and true or false, {}
  local like = results.values or results.places --[[@as lunacl.View]]
  local tuned, rows, along = tuning.of(info).arrays, axes_of(x, like, axis)
  local indexing = walk.indexing { rows, { along } }
  list[1] = radix_variant(info, x, like, axis, indexing, sort_variants.defines(x.dtype, has_places))
  local function add(name, file, kernels, group, items)
    local defines = sort_variants.defines(x.dtype, has_places)
    defines.ITEMS = items
    list[#list + 1] = { name = name, files = { "sort_keys", "sort", file }, kernels = kernels, defines = defines }
    list[#list].indexing, list[#list].group, list[#list].add = indexing, group, add_passes
  end
  if not tuned.in_runs then
    local group, size = work_size.group(info, tuned.group), math.max(dtypes.of[x.dtype].size, 4)
    size = size + (has_places and (indexing.INDEX == "int" and 4 or 8) or 0)
    local items = math.min(tuned.sort_items, tuned.sort_bytes // size, info.local_memory // size // (group + 2))
    add(
      "in tiles",
      "sort_tiles",
      { "array_sort", "array_sort_split", "array_sort_merge" },
      group,
      math.max(items - 1, 2) | 1
    )
  end
  local group = work_size.group(info, tuned.plain_group)
  add(tuned.in_runs and "in runs" or "plain", "sort_runs", { "array_sort" }, group, INSERTED)
  local name = ("%s of %s"):format(has_places and "argsort" or "sort", x.dtype)
  local family =
    { family = "sort", name = name, stored = dtypes.bits(x.dtype), variants = list, is_right = trial_of(x.dtype) }
  variants.add(plan, family, x, results, axis, descends)
end

return sort_variants
