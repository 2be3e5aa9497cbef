--- The exact product with a matrix of bytes on a CPU: planning bytes.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local known = require "lunacl.runtime.known"
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local sample = require "lunacl.array.trials.sample"
local variants = require "lunacl.array.variants"

local byte_product = {}

--- A work-item keeps so many rows on its stack, as shorts. No sum of that depth overflows.
local ROWS, DEEPEST = 6, 16384

--- Work-items for each core, so that none waits long for the last.
local SHARES = 4

--- Whether the device has the kernel, for sums of that depth. With the short vectors of NEON, floats are quicker.
---@param info lunacl.DeviceInfo
---@param depth integer
---@return boolean
function byte_product.serves(info, depth)
  return info.type == "cpu" and info.vector_width >= 8 and depth <= DEEPEST
end

---@param plan lunacl.Plan
---@param build lunacl.ArrayBuild
---@param y lunacl.View
---@param a lunacl.View
---@param b lunacl.View
---@param zero lunacl.View
local function add_launches(plan, build, y, a, b, zero)
  local rows, depth, columns, defines = a.shape[1], a.shape[2], b.shape[2], build.variant.defines
  local tile, pairs, bands = defines.VECTORS * defines.WIDTH, ceil_div(depth, 2), ceil_div(rows, ROWS)
  local tiles = ceil_div(columns, tile)
  local span = ceil_div(tiles, ceil_div(SHARES * plan.info.compute_units, bands))
  local function job_of(source)
    local job = { rows = rows, depth = depth, columns = columns, span = span, source_step = source.strides }
    job.zero_step, job.flip = zero.strides[1], b.dtype == "uint8" and 128 or 0
    return job
  end
  local packed = plan:derived("pairs of bytes", b, "int8", { tiles, pairs, 2 * tile }, function(own, source, out)
    own:launch(build, { groups = pairs, work = 0, job = job_of(source) }, out, source, source, source)
  end)
  plan:launch(
    build,
    { kernel = 2, groups = bands * ceil_div(tiles, span), work = 0, job = job_of(a) },
    y,
    a,
    packed,
    zero
  )
end

--- An odd depth, and parts of a tile along both sides, with both kinds of bytes.
---@param build lunacl.ArrayBuild
---@return boolean?
local function is_right(build)
  local trial <close> = new_trial(build)
  local dice, rows, depth, columns, verdict = known.dice(), ROWS + 1, 37, 67, true ---@type any, any, any, any, boolean?
  for step, dtype in ipairs { "uint8", "int8" } do
    local function byte()
      return dice(256) - (dtype == "int8" and 128 or 0)
    end
    local a, left = sample.view(trial, "float32", sample.layout({ rows, depth }, 1, step), function()
      return dice(511) - 255
    end)
    local b, right = sample.view(trial, dtype, sample.layout({ depth, columns }, 1, step), byte)
    local zero, zeroes = sample.view(trial, dtype, sample.layout({ columns }, 1, step), byte)
    local expected = {}
    for at = 0, rows * columns - 1 do
      local row, column, sum = at // columns, at % columns + 1, 0
      for k = 0, depth - 1 do
        sum = sum + left[row * depth + k + 1] * (right[k * columns + column] - zeroes[column])
      end
      expected[at + 1] = sum
    end
    local y, holds = sample.result(trial, "int32", layout.contiguous { rows, columns })
    add_launches(trial.plan, build, y, a, b, zero)
    verdict = verdict and holds(expected)
  end
  return verdict
end

local BYTES = {}

function BYTES.plan(plan, node)
  local width, list = math.min(variants.power_of_two(plan.info.vector_width), 16), {}
  for i, name in ipairs { "in pairs", "plain" } do
    list[i] = { name = name, files = { "onnx/bytes" }, kernels = { "onnx_pack_bytes", "onnx_multiply_bytes" } }
    list[i].indexing, list[i].group, list[i].add = { INDEX = "long", RANK = 4, ARRAYS = 1 }, 1, add_launches
    -- The sums take 24 of AVX-512's 32 registers, and 12 of 16 elsewhere.
    list[i].defines =
      { WIDTH = width, VECTORS = width == 16 and 4 or 2, ROWS = ROWS, DEEPEST = DEEPEST, NATIVE = i == 1 }
  end
  local family = { family = "product of bytes", name = "product of bytes", stored = "int32", variants = list }
  family.is_right = is_right
  variants.add(plan, family, node.outputs[1], table.unpack(node.operands))
end

function BYTES.follows(_, axis)
  return axis == 1 and { 1, false, false } or { false, 2, 1 }
end

function BYTES.operations(node)
  return node.operands[2].shape[1]
end

--- The int32 product of `a`, a matrix of whole floats from -255 to 255, and `b - zero`. That has a byte for each
--- column. None is empty.
---@type fun(a: lunacl.Buffer, b: lunacl.Buffer, zero: lunacl.Buffer): lunacl.Buffer
byte_product.multiply = operation.define(function(call, a, b, zero)
  local node = { name = "integer matmul", operands = { call:view(a), call:view(b), call:view(zero) } }
  node.outputs = { call:new("int32", { a.shape[1], b.shape[2] }) }
  return call:add(BYTES, node)
end)

return byte_product
