--- The variants of conv_gemm.cl, with an estimate of each one's time.
local carry_every = require("lunacl.conv.problem").carry_every
local ceil_div = require("lunacl.support.shapes").ceil_div
local tuning = require "lunacl.runtime.tuning"
local work_size = require "lunacl.runtime.work_size"

local gemm = {}

--- A step takes as long as its instructions do, or as the wait for its tiles if few groups are resident.
---@param tuned table
---@param tile integer[]
---@param tensor boolean
---@param group integer
---@param load integer work-groups a compute unit
---@param steps integer
---@return number
local function estimate(tuned, tile, tensor, group, load, steps)
  local m, n, item = table.unpack(tile)
  local gemm_tuned = tuned.gemm
  local costs = tensor and gemm_tuned.tensor or gemm_tuned.plain
  local issue = load * (costs.output * m * n + m + 2 * n)
  local latency = ceil_div(load, tuned.registers // (group * gemm_tuned.item_registers[item]))
    * 1.0
    * (gemm_tuned.fetch + costs.channel * item)
  return (steps + 2) * math.sqrt(issue ^ 2 + latency ^ 2) + gemm_tuned.start
end

---@param info lunacl.DeviceInfo
---@param problem lunacl.ConvProblem
---@param tile integer[]
---@param tensor boolean
---@return lunacl.ConvVariant?
local function variant(info, problem, tile, tensor)
  local m, n, item = table.unpack(tile)
  local group, size = m // (8 * item) * n, problem.real == "float64" and 8 or 4
  local local_bytes = 2 * 16 * (m + n + 4) * size + 1024
  if group > work_size.largest_group(info) or local_bytes > info.local_memory or item * size > 32 then
    return nil
  end
  local depth = problem.in_channels * problem.filter_height * problem.filter_width
  local pointwise = depth == problem.in_channels and not problem.padded
  local masked, aligned = problem.filter_height + problem.filter_width <= 31, depth % 4 == 0 and not problem.unaligned
  -- Tensor cores add a whole step of 16 at once.
  local carry = carry_every(problem, tensor and ceil_div(depth, 16) or depth, 16)
  ---@param p lunacl.ConvProblem
  local function groups(p)
    return ceil_div(p.out_channels, m) * ceil_div(p.images * p.out_height * p.out_width, n) * p.groups
  end
  return {
    name = ("gemm %dx%d/%d%s%s%s%s"):format(
      m,
      n,
      item,
      tensor and " tensor" or "",
      pointwise and " pointwise" or masked and "" or " unmasked",
      aligned and "" or " unaligned",
      carry > 0 and " long" or ""
    ),
    file = "conv_gemm",
    defines = {
      TILE_M = m,
      TILE_N = n,
      ITEM_M = item,
      TENSOR = tensor,
      POINTWISE = pointwise,
      MASKED = masked,
      ALIGNED = aligned,
      CARRY_EVERY = carry,
    },
    trial = { filter = pointwise and { 1, 1 } or nil, depth = 16 * carry + 32, aligned = aligned, channels = m + 3 },
    group = group,
    groups = groups,
    cycles = estimate(
      tuning.of(info).conv,
      tile,
      tensor,
      group,
      ceil_div(groups(problem), info.compute_units),
      ceil_div(depth, 16)
    ),
  }
end

---@param list lunacl.ConvVariant[]
---@param info lunacl.DeviceInfo
---@param problem lunacl.ConvProblem
function gemm.add_candidates(list, info, problem)
  local has_tensor_cores = (info.nvidia_architecture or 0) >= 8 and problem.real == "float32"
  for _, tile in ipairs(problem.border and {} or tuning.of(info).conv.gemm.tiles) do
    list[#list + 1] = variant(info, problem, tile, false)
    list[#list + 1] = has_tensor_cores and variant(info, problem, tile, true) or nil
  end
end

return gemm
