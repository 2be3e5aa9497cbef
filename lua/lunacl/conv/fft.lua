--- A filter through Fourier transforms: building and launching blocks.cl.
local access = require "lunacl.linalg.access"
local blocks = require "lunacl.conv.blocks"
local builder = require "lunacl.runtime.builder"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local info_of = require("lunacl.runtime.devices").info_of
local job_of = require "lunacl.linalg.job"
local kernel_files = require "lunacl.runtime.kernel_files"
local launch = require "lunacl.linalg.launch"
local memo = require "lunacl.support.memo"
local new_scope = require "lunacl.runtime.scope"
local parts = require "lunacl.conv.parts"
local passes_trial = require "lunacl.linalg.trial"
local pieces = require "lunacl.runtime.pieces"
local tuning = require "lunacl.runtime.tuning"
local vector_defines = require("lunacl.linalg.panel").vector_defines
local watchdog = require "lunacl.runtime.watchdog"
local work_size = require "lunacl.runtime.work_size"

local fft = {}

local DOWN, DEEP, ACROSS, DEEP_BACK, DOWN_BACK = 0, 1, 2, 3, 4

--- The pairs start at a multiple of so many elements, which any vector divides.
local ALIGNMENT = 32

--- A Note of pairs.cl. What is noted of the taps comes first, and takes as much room.
local NOTE, NOTE_WORDS, NEEDS_DIRECT = "I4I4I4I4I4I4", 6, 1 << 31

--- What faint.cl allows an output, as docs/convolution.md promises.
local TOLERANCES = { float32 = "1e-5f", float64 = "1e-10" }

--- Of one cell in one launch, for the watchdog. A stage reads and writes its cells.
local CELL_OPERATIONS = 200

local known_roots, remember_roots = memo.bounded()

--- The roots of unity for a line.
---@param length integer
---@param real lunacl.Dtype
---@return string
local function roots_of(length, real)
  local known = known_roots[real .. length]
  if not known then
    local roots, format = {}, dtypes.of[real].format:rep(2)
    for k = 0, length - 1 do
      roots[k + 1] = format:pack(math.cos(2 * math.pi * k / length), -math.sin(2 * math.pi * k / length))
    end
    known = remember_roots(real .. length, { table.concat(roots) })
  end
  return known[1]
end

--- One launch.
---@class lunacl.FftStage
---@field kernel lunacl.Kernel
---@field number integer? of the stage in blocks.cl
---@field groups integer for each pair
---@field taken integer? pairs in its last launch
---@field launch function? for so many

---@param built lunacl.Built
---@param b lunacl.Blocks
---@param is_whole boolean?
---@return lunacl.FftStage[] of_taps
---@return lunacl.FftStage[] of_pairs
local function stages_of(built, b, is_whole)
  local width, height, depth = table.unpack(b.size)
  local strips, columns = width // b.lanes, b.skew > 0 and b.skew or b.step[1]
  local function stage(number, groups)
    return { kernel = built[1], number = number, groups = groups }
  end
  local function forward()
    local stages = { stage(DOWN, strips * depth), depth > 1 and stage(DEEP, strips * height) or nil }
    stages[#stages + 1] = stage(ACROSS, height // b.lanes * depth)
    return stages
  end
  local of_taps, of_pairs = forward(), forward()
  of_taps[#of_taps + 1] = { kernel = built[2], groups = 1 }
  of_pairs[#of_pairs + 1] = depth > 1 and stage(DEEP_BACK, strips * height) or nil
  of_pairs[#of_pairs + 1] = stage(DOWN_BACK, ceil_div(columns, b.lanes) * b.step[3])
  if not is_whole then
    table.insert(of_pairs, #of_pairs, { kernel = built[3], groups = 2 * ceil_div(height, 32) * depth })
  end
  if not is_whole and b.most_tiles > 0 then
    table.insert(of_pairs, { kernel = built[4], groups = 2 * ceil_div(b.step[2], blocks.TILE_ROWS) })
  end
  return of_taps, of_pairs
end

--- Sorts out the pairs of a round that are not done.
---@param notes string
---@param most_tiles integer that were patched
---@param is_last boolean whether no round may follow
---@param left integer[] gets the numbers of those that need a direct kernel
---@return string notes for the next round
local function next_round(notes, most_tiles, is_last, left)
  local again = {}
  for place = 0, #notes // NOTE:packsize() - 1 do
    local faint_tiles, bright, _, skipped = NOTE:unpack(notes, place * NOTE:packsize() + 1)
    if faint_tiles >= NEEDS_DIRECT or faint_tiles > most_tiles and is_last then
      left[#left + 1] = place + skipped
    elseif faint_tiles > most_tiles then
      again[#again + 1] = NOTE:pack(0, 0, bright, place + skipped - #again, 0, 0)
    end
  end
  return table.concat(again)
end

--- The function takes all pairs through, at most `batch` at a time, and then again those with faint windows, for at
--- most `rounds` in all. It gives the numbers of the pairs that are left for a direct kernel.
---@param built lunacl.Built
---@param p lunacl.Problem
---@param b lunacl.Blocks
---@param is_long boolean
---@param rounds integer
---@return fun(x: lunacl.Buffer, w: lunacl.Buffer, y: lunacl.Buffer, batch: integer, allocate: function): integer[]
local function launcher_of(built, p, b, is_long, rounds)
  local element, each, cells = dtypes.of[p.real].size, blocks.count(b, p), b.size[1] * b.size[2] * b.size[3]
  local head = ceil_div(2 * (b.size[1] + b.size[2] + b.size[3]), ALIGNMENT) * ALIGNMENT
  local job = job_of(p, { parts = b.bytes // element, part_depth = head, band = each }, is_long)
  local size = { b.size[1], b.size[2], b.size[3], b.skew }
  local step = { b.step[1], b.step[2], b.step[3], b.skew > 0 and b.skew or b.step[1] }
  local is_whole = (p --[[@as lunacl.FilterProblem]]).is_whole
  local of_taps, of_pairs = stages_of(built, b, is_whole)
  local pair_work = watchdog.work(CELL_OPERATIONS * cells, 2 * b.bytes)
  return function(x, w, y, batch, allocate)
    local count, left = each * p.images.count, {}
    batch = ceil_div(count, ceil_div(count, batch))
    local roots = roots_of(b.size[1], p.real) .. roots_of(b.size[2], p.real) .. roots_of(b.size[3], p.real)
    local work = allocate(p.real, head + (1 + batch) * b.bytes // element):write(roots, { first = 1 })
    local notes = allocate("uint32", (1 + count) * NOTE_WORDS):fill(0)
    local function run(stages, first, taken)
      for _, stage in ipairs(stages) do
        if stage.taken ~= taken then
          stage.launch = pieces.launcher(stage.kernel, taken * stage.groups, built.group, taken * pair_work)
          stage.taken = taken
        end
        stage.launch(job, x, w, notes, work, y, size, step, first, is_whole and 1 or 0, b.most_tiles, stage.number or 0)
      end
    end
    run(of_taps, -1, 1)
    for round = 1, rounds do
      for first = 0, count - 1, batch do
        run(of_pairs, first, math.min(batch, count - first))
      end
      local noted = notes:read { first = NOTE_WORDS + 1, count = count * NOTE_WORDS }
      local again = next_round(noted, b.most_tiles, round == rounds, left)
      if again == "" then
        break
      end
      count = #again // NOTE:packsize()
      notes:write(again, { first = NOTE_WORDS + 1 })
    end
    return left
  end
end

--- Small blocks that have every radix between them, and then skewed ones.
---@param built lunacl.Built
---@param model lunacl.Problem
---@param b lunacl.Blocks
---@param is_long boolean
---@return boolean
local function is_right(built, model, b, is_long)
  local device, deep, is_flagged = built[1].device, model.axes[3], false
  for _, is_skewed in ipairs { false, not deep or nil } do
    local trial = { axes = {} }
    for a, taps in ipairs(is_skewed and { 37, 1 } or { 5, 11, 2 }) do
      trial.axes[a] = { taps = taps, stride = 1, dilation = 1 }
    end
    local passes = passes_trial(device, model, trial, function(p, is_second, maker)
      local size = is_skewed and { 32, 16, 1 } or { is_second and 16 or 32, is_second and 48 or 16, deep and 3 or 1 }
      local own = blocks.of(info_of(device), p, size, is_skewed) --[[@as lunacl.Blocks]]
      ---@cast p lunacl.FilterProblem
      own.lanes, p.is_whole = b.lanes, nil
      return function(x, w, y)
        local left = launcher_of(built, p, own, is_long, 3)(x, w, y, 3, function(dtype, count)
          return maker(dtype, count)()
        end)
        is_flagged = is_flagged or #left > 0
      end
    end)
    if not passes then
      return false
    end
  end
  return not is_flagged
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param b lunacl.Blocks
---@return lunacl.Recipe
function fft.recipe(info, p, b)
  local tuned, is_long = tuning.of(info).products.fft, access.needs_long_indices(p)
  local defines, files = launch.defines(p), { "common/macros", "common/halves", "matmul/product" }
  defines.IN_VECTORS, defines.LANES, defines.LONGEST = tuned.in_vectors == true, b.lanes, b.longest
  local digits, suffix = dtypes.of[p.real].digits, p.real == "float32" and "f" or ""
  defines.ROUNDING, defines.TINY = ("0x1p-%d%s"):format(digits, suffix), ("0x1p-%d%s"):format(3 * digits, suffix)
  defines.TOLERANCE = TOLERANCES[p.real]
  defines.PATCHED_SIDES, defines.TILE_ROWS = blocks.PATCHED_SIDES, blocks.TILE_ROWS
  defines.CARRY_EVERY, defines.MASK = 0, vector_defines(info, p).MASK
  files[#files + 1] = tuned.in_vectors and "matmul/vectors" or nil
  table.move({ "conv/fft", "conv/pairs", "conv/faint", "conv/blocks" }, 1, 4, #files + 1, files)
  files[#files + 1] = tuned.in_vectors and "conv/patch" or nil
  return {
    name = ("FFT in %d lanes, of %s to %s in %s, on %d axes"):format(b.lanes, p.input, p.output, p.real, #p.axes),
    source = kernel_files.source(table.unpack(files)),
    defines = defines,
    kernels = { "conv_blocks", "conv_weigh", "conv_mark", tuned.in_vectors and "conv_patch" or nil },
    group = work_size.group(info, tuned.group),
    elastic = true,
    is_right = function(built)
      return is_right(built, p, b, is_long)
    end,
  }
end

--- The part of a problem that a pair does.
---@param p lunacl.Problem
---@param b lunacl.Blocks
---@param number integer from 0
---@return lunacl.Region
local function region_of(p, b, number)
  local region = {}
  for a, axis in ipairs(p.axes) do
    local reach = blocks.reach(b, a)
    local along = ceil_div(axis.outputs, reach)
    local first = number % along * reach
    region[a], number = { first = first, count = math.min(reach, axis.outputs - first) }, number // along
  end
  region.images = { first = number, count = 1 }
  return region
end

---@param device lunacl.Device
---@param whole lunacl.Problem
---@param b lunacl.Blocks
---@param direct lunacl.Method for the pairs that hold what a transform would spread
---@return lunacl.Method
function fft.method(device, whole, b, direct)
  local info, grid = info_of(device), {}
  for a in ipairs(whole.axes) do
    grid[a] = blocks.reach(b, a)
  end
  local method = { time = b.time, grid = grid }
  -- Rounds go on until they have cost as much as the direct method would.
  local rounds = math.max(2, math.ceil(direct.time / b.time))
  function method.least()
    return 2 * b.bytes
  end
  function method.launcher(p)
    local built = builder.try(device, fft.recipe(info, p, b))
    if not built then
      return nil
    end
    local launcher = launcher_of(built, p, b, access.needs_long_indices(p), rounds)
    return function(x, taps, y, budget)
      local scope <close> = new_scope(device, false)
      local batch = math.min(budget - b.bytes, tuning.of(info).products.fft.cache_bytes) // b.bytes
      local left = launcher(x, taps[1], y, math.max(1, batch), function(dtype, count)
        return scope:empty(dtype, count)
      end)
      for _, number in ipairs(left) do
        local part, x_start, y_start = parts.of(p, region_of(p, b, number))
        direct.launcher(part)(parts.from(x, x_start), taps, parts.from(y, y_start), 0)
      end
    end
  end
  return method
end

return fft
