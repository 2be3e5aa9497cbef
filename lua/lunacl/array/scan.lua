--- Launching scan.cl: running sums, and the elements that a mask picks.
local ceil_div = require("lunacl.support.shapes").ceil_div
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local forms = require "lunacl.array.forms"
local graph = require "lunacl.array.graph"
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local pieces = require "lunacl.runtime.pieces"
local records = require "lunacl.array.fold_records"
local shapes = require "lunacl.support.shapes"
local totals = require "lunacl.array.totals"
local trials = require "lunacl.array.trials.scan"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local scan = {}

---@class lunacl.ScanJob
---@field shape integer[]
---@field mask integer with bit `axis` set for each that the sum runs along
---@field packed lunacl.Layout? for a mask
---@field parts integer? a test sets this and the next
---@field team integer?

--- Each part adds up those before it.
local MOST_PARTS = 2048

--- For each term, with its share of those that a team makes together.
local ADDITIONS = 8

---@param packed lunacl.Layout
---@return lunacl.Axes
local function packed_axes(packed)
  return walk.joined(walk.axes(packed.shape, { packed }))
end

---@param arrays lunacl.Layout[] the results and the terms
---@param job lunacl.ScanJob
---@return lunacl.Axes kept
---@return lunacl.Axes along
---@return lunacl.Axes? packed
local function axes_of(arrays, job)
  return walk.joined(walk.sorted(walk.axes(job.shape, arrays, ~job.mask), 2)),
    walk.joined(walk.axes(job.shape, arrays, job.mask)),
    job.packed and packed_axes(job.packed)
end

---@param info lunacl.DeviceInfo
---@param form lunacl.Form
---@param folding lunacl.Folding
---@param dtype lunacl.Dtype of the terms
---@return function
local function launcher_of(info, form, folding, dtype)
  local tuned, items = tuning.of(info).arrays, form.defines.ITEMS
  return function(built, arrays, job, maker)
    local kept, along = axes_of(arrays, job)
    local group, rows, length = built.group, walk.count(kept), walk.count(along)
    local teams_lead = walk.distance(along[1], 2) <= walk.distance(kept[1], 2)
    local team = forms.power_of_two(math.min(2 * ceil_div(length, items) - 1, group))
    team = job.team
      or (teams_lead or group == 1) and team
      or math.min(team, forms.power_of_two(group // math.min(rows, tuned.warp)))
    local width, round = group // team, team * items
    local blocks, wanted = ceil_div(rows, width), info.compute_units * (group > 1 and tuned.groups_per_unit // 4 or 1)
    local inner = (teams_lead and along or kept)[1]
    local work = ADDITIONS * effort.adding(info, folding.total)
      + effort.moving(folding.output, inner[1])
      + effort.moving(dtype, inner[2])
    -- Parts also keep a work-group short, until adding up those before would be the longer task.
    local fewest = ceil_div(ceil_div(length, team), effort.most_steps(info, group, work))
    fewest = math.min(fewest, math.floor(math.sqrt(length)))
    local parts = job.parts or math.max(fewest, math.min(wanted // blocks, length // math.max(round, 1024), MOST_PARTS))
    local span = ceil_div(length, parts * round) * round
    parts = ceil_div(length, span)
    local function job_of(sums_parts)
      return walk.pack(form.indexing, { parts, span, sums_parts, team, teams_lead }, kept, along)
    end
    local launch = pieces.launcher(built[1], blocks * parts, group, work * rows * length)
    local of_parts, of_all, packs = job_of(true), job_of(false), job.packed ~= nil
    local make_partials = parts > 1 and maker("uint64", totals.words(form.defines) * parts * rows)
    return function(results, packed, terms)
      local last_walk = packs and walk.pack(form.indexing, {}, packed_axes(packed)) or ""
      local partials <close> = make_partials and make_partials() or nil
      if partials then
        launch(of_parts .. last_walk, results, packed, partials, terms)
      end
      launch(of_all .. last_walk, results, packed, partials or results, terms)
    end
  end
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param use "SUMS"|"SELECT"|"PLACE"
---@param dtype lunacl.Dtype of the terms, or of the elements that a mask picks
---@param arrays lunacl.Layout[]
---@param job lunacl.ScanJob
---@return lunacl.Order
function scan.order(info, use, dtype, arrays, job)
  local tuned, list = tuning.of(info).arrays, {}
  local indexing = walk.indexing({ axes_of(arrays, job) }, shapes.count(job.shape))
  local sums = use == "SUMS" and records.folding(info, records.of.sum, dtype, false)
  local stored, term = sums and sums.output or dtypes.bits(dtype), sums and dtype or "bool"
  local folding = sums or { fold = records.of.sum, total = "uint64", output = stored }
  for i, group in ipairs { work_size.group(info, tuned.group), tuned.group > 1 and 1 or nil } do
    list[i] = { name = group > 1 and "in teams" or "plain", indexing = indexing, group = group }
    list[i].defines = totals.define({ USE = use, ITEMS = i == 1 and tuned.scan_items or 1 }, folding)
    list[i].files, list[i].launcher = { "total", "scan" }, launcher_of(info, list[i], folding, term)
  end
  local name = sums and "cumsum" or use:lower()
  return {
    family = "scan",
    name = ("%s of %s"):format(name, sums and dtype or stored),
    stored = stored,
    formula = graph.formula(name, graph.operand(term)),
    forms = list,
    is_right = sums and trials.sums(stored) or trials.masking(stored, use == "SELECT"),
  }
end

local moves, remember_move = memo.bounded()

--- Moves the elements of x that a mask of its shape picks to `packed`, in row-major order, or back.
---@param use "SELECT"|"PLACE"
---@param x lunacl.Buffer
---@param mask lunacl.Buffer
---@param packed lunacl.Buffer with as many elements as the mask picks
function scan.move(use, x, mask, packed)
  -- How many are picked changes from call to call, and one plan serves any number of contiguous ones.
  local key = use .. core.key(x, mask, not packed.is_contiguous and packed)
  local launch = moves[key]
  if not launch then
    local info, arrays, job = devices.info_of(x.device), { x, mask }, { shape = x.shape, mask = -1, packed = packed }
    local order = scan.order(info, use, x.dtype, arrays, job)
    launch = remember_move(key, forms.launcher(x.device, info, order, arrays, job, forms.maker(x.device)))
  end
  launch(x, packed, mask)
end

---@param x lunacl.Buffer
---@param axis integer? nil for all
---@return fun(x: lunacl.Buffer): lunacl.Buffer
local function sums_of(x, axis)
  local device, shape = x.device, x.shape
  local info, job = devices.info_of(device), { shape = shape, mask = axis and 1 << axis or -1 }
  local arrays = { layout.contiguous(shape), x }
  dtypes.check_supported(info, x.dtype)
  local order = scan.order(info, "SUMS", x.dtype, arrays, job)
  local launch = #x > 0 and forms.launcher(device, info, order, arrays, job, forms.maker(device))
  local make = core.maker(device, order.stored, axis and shape or #x)
  return function(terms)
    local out = make()
    if launch then
      launch(out, out, terms)
    end
    return out
  end
end

local sums, remember_sums = memo.bounded()

---@param self lunacl.Buffer
---@param axis integer?
---@return lunacl.Buffer
function scan.cumsum(self, axis)
  check.self(self, "Buffer")
  check.buffer(self, "self")
  axis = axis ~= nil and layout.axis(axis, self.shape) or nil
  local key = string.char(axis or 0) .. core.key(self)
  return (sums[key] or remember_sums(key, sums_of(self, axis)))(self)
end

return scan
