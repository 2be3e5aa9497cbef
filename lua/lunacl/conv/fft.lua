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
local tuning = require "lunacl.runtime.tuning"
local vector_defines = require("lunacl.linalg.panel").vector_defines
local work_size = require "lunacl.runtime.work_size"

local fft = {}

local DOWN, DEEP, ACROSS, DEEP_BACK, DOWN_BACK = 0, 1, 2, 3, 4

--- The pairs start at a multiple of so many elements, which any vector divides.
local ALIGNMENT = 32

local known_roots, remember = memo.bounded()

--- The roots of unity for a line.
---@param length integer
---@param real lunacl.Dtype
---@return string
local function roots_of(length, real)
  local roots, format = {}, dtypes.of[real].format:rep(2)
  for k = 0, known_roots[real .. length] and -1 or length - 1 do
    roots[k + 1] = format:pack(math.cos(2 * math.pi * k / length), -math.sin(2 * math.pi * k / length))
  end
  return known_roots[real .. length] or remember(real .. length, table.concat(roots))
end

--- Each launch that takes a pair through, as its stage and its work-groups.
---@param b lunacl.Blocks
---@return integer[][]
local function stages_of(b)
  local width, height, depth = table.unpack(b.size)
  local strips, columns = width // b.lanes, b.skew > 0 and b.skew or b.step[1]
  local stages = {
    { DOWN, strips * depth },
    { ACROSS, height // b.lanes * depth },
    { DOWN_BACK, ceil_div(columns, b.lanes) * b.step[3] },
  }
  if depth > 1 then
    table.insert(stages, 2, { DEEP, strips * height })
    table.insert(stages, 4, { DEEP_BACK, strips * height })
  end
  return stages
end

--- Takes all pairs through, `batch` at a time. The function gives the flag of each as four bytes.
---@param built lunacl.Built
---@param p lunacl.Problem
---@param b lunacl.Blocks
---@param is_long boolean
---@return fun(x: lunacl.Buffer, w: lunacl.Buffer, y: lunacl.Buffer, batch: integer, allocate: function): string
local function launcher_of(built, p, b, is_long)
  local roots = roots_of(b.size[1], p.real) .. roots_of(b.size[2], p.real) .. roots_of(b.size[3], p.real)
  local element, each, stages = dtypes.of[p.real].size, blocks.count(b, p), stages_of(b)
  local head, count = ceil_div(#roots // element, ALIGNMENT) * ALIGNMENT, each * p.images.count
  local job = job_of(p, { parts = 1, part_depth = head, band = each }, is_long)
  local size = { b.size[1], b.size[2], b.size[3], b.skew }
  local step = { b.step[1], b.step[2], b.step[3], b.skew > 0 and b.skew or b.step[1] }
  return function(x, w, y, batch, allocate)
    batch = ceil_div(count, ceil_div(count, batch))
    local work = allocate(p.real, head + (1 + batch) * b.bytes // element):write(roots, { first = 1 })
    local flags = allocate("uint32", count):fill(0)
    for _, stage in ipairs(stages) do
      if stage[1] <= ACROSS then
        built[1](stage[2] * built.group, job, x, w, flags, work, y, size, step, -1, stage[1])
      end
    end
    for first = 0, count - 1, batch do
      for _, stage in ipairs(stages) do
        local items = math.min(batch, count - first) * stage[2] * built.group
        built[1](items, job, x, w, flags, work, y, size, step, first, stage[1])
      end
    end
    return flags:read()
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
      own.lanes = b.lanes
      return function(x, w, y)
        local flags = launcher_of(built, p, own, is_long)(x, w, y, 3, function(dtype, count)
          return maker(dtype, count)()
        end)
        is_flagged = is_flagged or flags:find "[^\0]" ~= nil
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
  defines.HUGE = ("0x1p%d%s"):format(2 * dtypes.of[p.real].digits, p.real == "float32" and "f" or "")
  defines.CARRY_EVERY, defines.MASK = 0, vector_defines(info, p).MASK
  files[#files + 1] = tuned.in_vectors and "matmul/vectors" or nil
  table.move({ "conv/fft", "conv/blocks" }, 1, 2, #files + 1, files)
  return {
    name = ("FFT in %d lanes, of %s to %s in %s, on %d axes"):format(b.lanes, p.input, p.output, p.real, #p.axes),
    source = kernel_files.source(table.unpack(files)),
    defines = defines,
    kernels = { "conv_blocks" },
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
  function method.least()
    return 2 * b.bytes
  end
  function method.launcher(p)
    local built = builder.try(device, fft.recipe(info, p, b))
    if not built then
      return nil
    end
    local launcher = launcher_of(built, p, b, access.needs_long_indices(p))
    return function(x, taps, y, budget)
      local scope <close> = new_scope(device, false)
      local batch = math.min(budget - b.bytes, tuning.of(info).products.fft.cache_bytes) // b.bytes
      local flags = launcher(x, taps[1], y, math.max(1, batch), function(dtype, count)
        return scope:empty(dtype, count)
      end)
      for place in flags:gmatch "()\1" do
        local part, x_start, y_start = parts.of(p, region_of(p, b, place // 4))
        direct.launcher(part)(parts.from(x, x_start), taps, parts.from(y, y_start), 0)
      end
    end
  end
  return method
end

return fft
