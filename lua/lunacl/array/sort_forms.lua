--- The forms of the merge sort, and its passes. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local forms = require "lunacl.array.forms"
local layout = require "lunacl.array.layout"
local pieces = require "lunacl.runtime.pieces"
local trial_of = require "lunacl.array.trials.sort"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

---@class lunacl.Sorting
---@field axis integer
---@field keep integer of each row
---@field descends boolean
---@field gives_values boolean

--- Insertion is quickest up to about this many elements.
local INSERTED = 16

--- Elements that a work-item merges by itself, after a bisection that then counts for little.
local PIECE = 4096

--- For the watchdog: the operations on an element in the first pass, and the most loads of a bisection.
local SORTING_WORK, BISECTING_LOADS = 256, 64

---@param x lunacl.Layout
---@param sorting lunacl.Sorting
---@return lunacl.Axes rows
---@return lunacl.Axis along
local function axes_of(x, sorting)
  local shape, axis = { table.unpack(x.shape) }, sorting.axis
  local length = shape[axis]
  shape[axis] = sorting.keep
  local results = layout.contiguous(shape)
  return walk.joined(walk.axes(x.shape, { results, x }, ~(1 << axis))),
    { extent = length, results.strides[axis], x.strides[axis] }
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

--- The launches of each pass, as a function, its Job and the pass's number.
---@param built lunacl.Built
---@param form lunacl.Form
---@param x lunacl.Layout
---@param sorting lunacl.Sorting
---@param bits lunacl.Dtype
---@return table[] launches
---@return lunacl.SortPass[] passes
---@return integer splits
local function launches_of(built, form, x, sorting, bits)
  local rows, along = axes_of(x, sorting)
  local group, items, count, launches, splits = built.group, form.defines.ITEMS, walk.count(rows), {}, 1
  local team = built[2] and forms.power_of_two(math.min(2 * ceil_div(along.extent, items) - 1, group)) or 1
  local passes, tile = passes_of(along.extent, sorting.keep, team * items), built[2] and group * items or PIECE
  for i, pass in ipairs(passes) do
    local tiles = i == 1 and 1 or ceil_div(math.min(pass.run, sorting.keep, along.extent), tile)
    local numbers =
      { along.extent, sorting.keep, pass.run, pass.runs, tile, tiles, (passes[i - 1] or pass).pitch, pass.pitch }
    table.move({ i == 1, i == #passes, sorting.descends, sorting.gives_values, along[1], along[2] }, 1, 6, 9, numbers)
    local job, runs = walk.pack(form.indexing, numbers, rows), count * pass.runs
    local function add(kernel, work_items, work)
      launches[#launches + 1] = { pieces.launcher(kernel, ceil_div(work_items, group), group, work), job, i }
    end
    if i == 1 then
      add(built[1], runs * team, (SORTING_WORK + effort.moving(bits, along[2])) * count * along.extent)
    elseif not built[2] then
      add(built[1], runs * tiles, 4 * effort.moving(bits) * count * pass.pitch)
    else
      splits = math.max(splits, runs * (tiles + 1))
      add(built[2], runs * (tiles + 1), BISECTING_LOADS * effort.moving(bits) * runs * (tiles + 1))
      add(built[3], runs * tiles * group, 4 * effort.moving(bits, i == #passes and along[1] or 1) * count * pass.pitch)
    end
  end
  return launches, passes, splits
end

--- The passes write to two sides in turn. The last reads side 1, so the results can serve as side 0 until then.
---@param form lunacl.Form
---@param bits lunacl.Dtype
---@return function
local function launcher_of(form, bits)
  local index = form.indexing.INDEX == "int" and "uint32" or "uint64"
  return function(built, x_layout, sorting, maker)
    local launches, passes, splits = launches_of(built, form, x_layout, sorting, bits)
    local rows, last = walk.count((axes_of(x_layout, sorting))), #passes
    local function side_maker(side, dtype, is_wanted, has_results)
      local first = passes[(last - side - 1) % 2 + 1]
      local is_needed = is_wanted
        and last > 2 - side
        and not (side == 0 and has_results and first.pitch <= sorting.keep)
      return is_needed and maker(dtype, rows * first.pitch) or function() end
    end
    local make_keys_0, make_keys_1 = side_maker(0, bits, true, sorting.gives_values), side_maker(1, bits, true)
    local make_places_0, make_places_1 =
      side_maker(0, index, form.defines.PLACES, true), side_maker(1, index, form.defines.PLACES)
    local make_splits = maker(index, splits)
    return function(x, values, indices)
      local keys_0 <close> = make_keys_0()
      local keys_1 <close> = make_keys_1()
      local places_0 <close> = make_places_0()
      local places_1 <close> = make_places_1()
      local split <close> = make_splits()
      local keys, places =
        { [0] = keys_0 or values, keys_1 or values }, { [0] = places_0 or indices, places_1 or indices }
      for _, launch in ipairs(launches) do
        local to = (last - launch[3]) % 2
        launch[1](launch[2], x, values, indices, keys[1 - to], places[1 - to], keys[to], places[to], split)
      end
    end
  end
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param x lunacl.Layout
---@param dtype lunacl.Dtype
---@param sorting lunacl.Sorting
---@param has_places boolean
---@return lunacl.Order
return function(info, x, dtype, sorting, has_places)
  local tuned, own, bits, rows, along =
    tuning.of(info).arrays, dtypes.of[dtype], dtypes.bits(dtype), axes_of(x, sorting)
  local indexing, list = walk.indexing { rows, { along } }, {}
  local function add(name, file, kernels, group, items)
    local form = { name = name, files = { "sort", file }, kernels = kernels, indexing = indexing, group = group }
    form.defines = {
      BITS = dtypes.of[bits].storage,
      KEY = own.size == 8 and "ulong" or "uint",
      FAMILY = ("'%s'"):format(own.family),
      INFINITE = own.family == "f" and (1 << 8 * own.size - 1) - (1 << own.digits - 1) or 0,
      PLACES = has_places,
      ITEMS = items,
    }
    form.launcher, list[#list + 1] = launcher_of(form, bits), form
  end
  if not tuned.in_runs then
    local group, size =
      work_size.group(info, tuned.group),
      math.max(own.size, 4) + (has_places and (indexing.INDEX == "int" and 4 or 8) or 0)
    local items = math.min(tuned.sort_items, tuned.sort_bytes // size, info.local_memory // size // (group + 2))
    add(
      "in tiles",
      "sort_tiles",
      { "array_sort", "array_sort_split", "array_sort_merge" },
      group,
      math.max(items - 1, 2) | 1
    )
  end
  add(
    tuned.in_runs and "in runs" or "plain",
    "sort_runs",
    { "array_sort" },
    work_size.group(info, tuned.plain_group),
    INSERTED
  )
  local name = ("%s of %s"):format(has_places and "argsort" or "sort", dtype)
  return { family = "sort", name = name, stored = bits, forms = list, is_right = trial_of(dtype) }
end
