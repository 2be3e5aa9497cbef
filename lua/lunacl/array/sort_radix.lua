--- Planning sort_radix.cl, for long rows on NVIDIA's cards. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local tuning = require "lunacl.runtime.tuning"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local warps = require "lunacl.array.warps"

local DIGITS = 256

--- A note has 30 bits for a place in a row, which a last tile may pass by its length.
local MOST_ELEMENTS = (1 << 30) - (1 << 16)

--- For the watchdog: the operations on an element in a pass.
local RANKING_WORK = 100

--- The passes write to two sides in turn. The last reads side 1, so a result can serve as side 0 until then.
---@param plan lunacl.Plan
---@param passes integer
---@param dtype lunacl.Dtype
---@param x lunacl.View which stands for a side that no pass uses
---@param result lunacl.View|false|nil
---@return table<integer, lunacl.View>
local function sides_of(plan, passes, dtype, x, result)
  local count = view.count(x)
  return {
    [0] = passes <= 2 and x or result and view.is_contiguous(result) and result or plan:workspace(dtype, count),
    passes > 1 and plan:workspace(dtype, count) or x,
  }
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
  local rows = walk.joined(walk.axes(x.shape, { values, x }, ~(1 << axis)))
  local passes, bits, count, length = dtypes.of[x.dtype].size, dtypes.bits(x.dtype), walk.count(rows), x.shape[axis]
  local tiles = ceil_div(length, build.group * build.variant.defines.ITEMS)
  local counters =
    math.min(tiles, ceil_div(plan.info.compute_units * tuning.of(plan.info).arrays.radix.counters, count))
  local totals = plan:workspace("uint32", (count * DIGITS + 1) * passes)
  local notes = plan:workspace("uint32", 2 * count * tiles * DIGITS)
  local keys = sides_of(plan, passes, bits, x, results.values)
  local places = results.places and sides_of(plan, passes, "uint32", x, results.places) or keys
  local work = (RANKING_WORK + 2 * effort.moving(results.places and "uint64" or bits, 1)) * count * length
  local function add(kernel, groups, pass, from, from_places, to, to_places)
    local job = { length = length, tiles = tiles, counters = counters, pass = pass, rows = walk.fields(rows) }
    job.descends, job.gives_values = descends, results.values and true or false
    local launch = { kernel = kernel, groups = groups, work = kernel > 1 and work or 0, job = job }
    plan:launch(build, launch, from, from_places, to, to_places, totals, notes)
  end
  add(1, ceil_div(view.count(totals), build.group), 0, x, x, totals, totals)
  add(2, count * counters, 0, x, x, totals, totals)
  for pass = 1, passes do
    local side, is_last = (passes - pass) % 2, pass == passes
    local from, from_places = pass == 1 and x or keys[1 - side], pass == 1 and x or places[1 - side]
    add(
      3,
      count * tiles,
      pass - 1,
      from,
      from_places,
      is_last and values or keys[side],
      is_last and indices or places[side]
    )
  end
end

--- The variant, if it suits these rows.
---@param info lunacl.DeviceInfo
---@param x lunacl.View
---@param result lunacl.View
---@param axis integer
---@param indexing lunacl.Indexing
---@param defines table<string, any> of sort_keys.cl
---@return lunacl.ArrayVariant?
return function(info, x, result, axis, indexing, defines)
  local tuned, size, length = tuning.of(info).arrays.radix, dtypes.of[x.dtype].size, x.shape[axis]
  local is_whole = x.strides[axis] == 1 and result.strides[axis] == 1 and result.shape[axis] == length
  local fits = indexing.INDEX == "int" and length <= MOST_ELEMENTS
  if not (warps.are_on(info) and is_whole and fits and length >= tuned.least[size]) then
    return nil
  end
  defines.ITEMS = tuned.items[defines.PLACES and "places" or "values"][size]
  return warps.variant {
    name = "by digits",
    files = { "sort_keys", "sort_radix" },
    kernels = { "array_radix_clear", "array_radix_count", "array_radix_pass" },
    defines = defines,
    indexing = indexing,
    group = DIGITS,
    keeps_all = true,
    add = add_passes,
  }
end
