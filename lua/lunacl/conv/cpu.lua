--- The variants of conv_panel.cl and conv_lines.cl, which are shaped for a CPU.
local carry_every = require("lunacl.conv.problem").carry_every
local ceil_div = require("lunacl.support.shapes").ceil_div
local tuning = require "lunacl.runtime.tuning"

local cpu = {}

---@param info lunacl.DeviceInfo
---@param problem lunacl.ConvProblem
---@return integer
local function lanes_for(info, problem)
  local lanes = info.vector_width * 4 // (problem.real == "float64" and 8 or 4)
  return lanes >= 16 and 16 or lanes >= 8 and 8 or 4
end

---@param info lunacl.DeviceInfo
---@param problem lunacl.ConvProblem
---@param item_m integer
---@param vectors integer
---@return lunacl.ConvVariant
local function panel(info, problem, item_m, vectors)
  local tuned = tuning.of(info).conv
  local lanes, block = lanes_for(info, problem), tuned.panel_channels
  ---@param p lunacl.ConvProblem
  local function groups(p)
    return ceil_div(p.images * p.out_height * p.out_width, vectors * lanes) * ceil_div(p.out_channels, block) * p.groups
  end
  local depth = problem.in_channels * problem.filter_height * problem.filter_width
  local channels = ceil_div(ceil_div(problem.out_channels, ceil_div(problem.out_channels, block)), item_m) * item_m
  local gather = problem.stride_x == 1 and 2 or lanes
  local panel_depth = math.min(256, tuned.panel_bytes // (vectors * lanes * (problem.real == "float64" and 8 or 4)))
  local carry = carry_every(problem, math.min(depth, panel_depth) + depth // panel_depth, 2)
  return {
    name = ("panel %dx%dx%d%s"):format(item_m, vectors, lanes, carry > 0 and " long" or ""),
    file = "conv_panel",
    defines = {
      LANES = lanes,
      VECTORS = vectors,
      ITEM_M = item_m,
      BLOCK_M = block,
      PANEL_DEPTH = panel_depth,
      CARRY_EVERY = carry,
      MASK = problem.real == "float64" and "long" or "int",
    },
    trial = { depth = (carry + 1) * panel_depth },
    group = 1,
    groups = groups,
    cycles = groups(problem) * 1.0 * (tuned.panel_start + vectors * (depth * (channels / 2 + gather) + 4 * channels)),
  }
end

---@param info lunacl.DeviceInfo
---@param problem lunacl.ConvProblem
---@param vectors integer
---@return lunacl.ConvVariant
local function lines(info, problem, vectors)
  local tuned = tuning.of(info).conv
  local lanes, rows = lanes_for(info, problem), tuned.line_rows
  ---@param p lunacl.ConvProblem
  local function groups(p)
    return ceil_div(p.out_width, vectors * lanes) * ceil_div(p.out_height, rows) * p.images * p.groups * p.out_channels
  end
  -- What a line has beyond the image's edge is filled one element at a time.
  local overhang = -problem.out_width
    % (vectors * lanes)
    * problem.stride_x
    / ceil_div(problem.out_width, vectors * lanes)
  local per_tap = math.max(vectors * problem.stride_x * tuned.line_tap, tuned.line_least_tap)
  local per_row = problem.filter_height * (problem.filter_width * per_tap + 2 * vectors + tuned.line_tap_row)
    + (tuned.line_load + tuned.line_overhang * overhang) * problem.stride_y
  local row_sums = problem.in_channels
    * problem.filter_height
    * ceil_div(problem.filter_width, 256 // problem.dilation_x + 1)
  local carry = carry_every(problem, math.min(problem.filter_width, 257) + row_sums, 32)
  return {
    name = ("lines %dx%d stride %d%s"):format(vectors, lanes, problem.stride_x, carry > 0 and " long" or ""),
    file = "conv_lines",
    defines = { LANES = lanes, VECTORS = vectors, ITEM_Y = rows, STRIDE_X = problem.stride_x, CARRY_EVERY = carry },
    trial = { stride = { 1, problem.stride_x } },
    group = 1,
    groups = groups,
    cycles = groups(problem) * 1.0 * math.min(rows, problem.out_height) * problem.in_channels * per_row,
  }
end

---@param list lunacl.ConvVariant[]
---@param info lunacl.DeviceInfo
---@param problem lunacl.ConvProblem
function cpu.add_candidates(list, info, problem)
  local tuned = tuning.of(info).conv
  for _, sums in ipairs(problem.border and {} or tuned.panels) do
    list[#list + 1] = panel(info, problem, table.unpack(sums))
  end
  for _, vectors in ipairs(problem.stride_x <= 4 and tuned.line_vectors or {}) do
    list[#list + 1] = lines(info, problem, vectors)
  end
end

return cpu
