--- Planning the kernels of chain.cl, which scan long rows in one launch on NVIDIA's cards. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local totals = require "lunacl.array.totals"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local warps = require "lunacl.array.warps"

--- As in chain.cl. Each has a note for every 32 of the one before.
local LEVELS = 4

--- A warp for each level, and some more.
local GROUP = 256

--- For the watchdog: for each term, with its share of those that a warp makes together.
local ADDITIONS = 8

---@alias lunacl.ScanAxes fun(arrays: lunacl.Layout[], job: lunacl.ScanJob): lunacl.Axes, lunacl.Axes, lunacl.Axes?

---@param axes_of lunacl.ScanAxes
---@param folding lunacl.Folding
---@return fun(plan: lunacl.Plan, build: lunacl.ArrayBuild, results: lunacl.View, x: lunacl.View, job: lunacl.ScanJob)
local function adder_of(axes_of, folding)
  return function(plan, build, results, x, job)
    local defines, kept, along, packed = build.variant.defines, axes_of({ results, x }, job)
    local rows, length = walk.count(kept), walk.count(along)
    local fields = { tiles = ceil_div(length, build.variant.tile), pitch = 0, levels = {} }
    for level = 1, LEVELS do
      fields.levels[level], fields.pitch = fields.pitch, fields.pitch + ceil_div(fields.tiles, 1 << 5 * level - 5)
    end
    fields.levels[LEVELS + 1], fields.pitch = fields.pitch, fields.pitch + fields.tiles * (GROUP // 32)
    local tuned = tuning.of(plan.info).arrays.chain
    local lag = packed and tuned.mask_lag
      or ceil_div(tuned.lag_bytes, build.variant.tile * dtypes.of[folding.output].size)
    fields.lag = math.min(lag, rows * fields.tiles)
    fields.words = (1 + rows * fields.pitch) * (defines.COMPENSATED and 4 or dtypes.of[folding.total].size // 4)
    fields.kept, fields.along, fields.packed = walk.fields(kept), walk.fields(along), walk.fields(packed or {})
    local notes = plan:workspace("uint64", fields.words)
    local work = ADDITIONS * effort.adding(plan.info, folding.total)
      + effort.moving(folding.output, along[1][1])
      + effort.moving(x.dtype, along[1][2])
    for _, launch in ipairs {
      { kernel = 2, groups = ceil_div(fields.words, build.group), work = 0, job = fields },
      { kernel = 1, groups = rows * fields.tiles + fields.lag, work = work * rows * length, job = fields },
    } do
      plan:launch(build, launch, results, job.packed or results, notes, job.count or 0, x)
    end
  end
end

--- The variant, if it suits these rows.
---@param info lunacl.DeviceInfo
---@param scan {use: string, name: string, folding: lunacl.Folding, indexing: lunacl.Indexing, axes_of: lunacl.ScanAxes}
---@param arrays lunacl.View[] the results and the terms
---@param job lunacl.ScanJob
---@return lunacl.ArrayVariant?
return function(info, scan, arrays, job)
  if not warps.are_on(info) then
    return nil
  end
  local tuned, folding, kept, along, packed = tuning.of(info).arrays.chain, scan.folding, scan.axes_of(arrays, job)
  local is_flat, length = #along == 1 and along[1][1] == 1 and along[1][2] == 1, walk.count(along)
  local defines = { USE = scan.use, LANES = 1, ITEMS = tuned.single_items }
  if packed then
    defines.FLAT = is_flat and #packed == 1 and packed[1][1] == 1
    defines.ITEMS = defines.FLAT and tuned.mask_items or tuned.strided_items
    folding =
      { fold = folding.fold, total = scan.indexing.INDEX == "int" and "uint32" or "uint64", output = folding.output }
  else
    local lanes = math.min(tuned.most_lanes, 16 // dtypes.of[folding.output].size)
    if walk.splats(along, kept, arrays, lanes, 1) then
      defines.LANES, defines.ITEMS = lanes, tuned.vector_items
    end
  end
  local tile = GROUP * defines.ITEMS * defines.LANES
  if not (packed or is_flat) or length < tuned.least or length > tile << 5 * LEVELS then
    return nil
  end
  return warps.variant {
    name = "in a chain",
    files = { "total", "chain", packed and "mask_chained" or "scan_chained" },
    kernels = { "array_" .. scan.name, "array_clear_notes" },
    defines = totals.define(defines, folding),
    indexing = scan.indexing,
    group = GROUP,
    tile = tile,
    add = adder_of(scan.axes_of, folding),
  }
end
