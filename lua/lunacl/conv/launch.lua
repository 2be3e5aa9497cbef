--- Building a variant's kernel, and launching it.
local BORDERS = require("lunacl.conv.problem").BORDERS
local dtypes = require "lunacl.dtypes"
local errors = require "lunacl.errors"
local kernel_files = require "lunacl.kernel_files"
local plan = require "lunacl.conv.plan"

local launch = {}

--- The buffers of a convolution other than its input and output.
---@class lunacl.ConvWeights
---@field w lunacl.Buffer
---@field bias lunacl.Buffer?
---@field column_taps lunacl.Buffer? of a separable filter, whose row of taps is `w`

--- Queues the convolution. It returns an event only if asked to.
---@alias lunacl.ConvLauncher
---| fun(x: lunacl.Buffer, weights: lunacl.ConvWeights, y: lunacl.Buffer, event: boolean?): lunacl.Event?

local BORDER_BITS = {}
for i, border in ipairs(BORDERS) do
  BORDER_BITS[border] = (i - 1) << 3
end

--- The kernels' `shape` argument.
---@param p lunacl.ConvProblem
---@return integer[]
local function shape_of(p)
  return {
    p.images,
    p.groups,
    p.in_channels,
    p.out_channels,
    p.height,
    p.width,
    p.out_height,
    p.out_width,
    p.filter_height,
    p.filter_width,
    p.stride_y,
    p.stride_x,
    p.dilation_y,
    p.dilation_x,
    p.top,
    p.left,
  }
end

---@param device lunacl.Device
---@param p lunacl.ConvProblem
---@param variant lunacl.ConvVariant
---@return lunacl.Kernel
local function build(device, p, variant)
  local index = plan.needs_long_indices(p) and "long" or "int"
  local key = table.concat(
    { variant.name, p.real, p.input, p.output, index, p.separable and "separable" or p.border and "filter" or "" },
    " "
  )
  local built = kernel_files.built_for(device)
  if not built[key] then
    ---@type table<string, integer|string|boolean>
    local defines = {
      REAL = dtypes.of[p.real].c,
      INPUT = dtypes.of[p.input].c,
      OUTPUT = dtypes.of[p.output].c,
      ROUNDS = dtypes.of[p.output].family ~= "f",
      INDEX = index,
      FILTERS = p.border ~= nil,
      SEPARABLE = p.separable == true,
    }
    for name, value in pairs(variant.defines) do
      defines[name] = value
    end
    built[key] = device:kernel(kernel_files.source("conv_common", variant.file), { defines = defines })
  end
  return built[key]
end

---@param device lunacl.Device
---@param p lunacl.ConvProblem
---@param variant lunacl.ConvVariant
---@return lunacl.ConvLauncher
function launch.with(device, p, variant)
  local kernel, items = build(device, p, variant), variant.groups(p) * variant.group
  local shape = shape_of(p)
  local options = (p.relu and 2 or 0) | (p.flip and 4 or 0) | (BORDER_BITS[p.border] or 0)
  local outside = p.outside or 0
  local function start(...)
    return kernel:start(...)
  end
  return function(x, weights, y, event)
    local w, bias = weights.w, weights.bias
    return (event and start or kernel)(
      items,
      x,
      w,
      bias or w,
      weights.column_taps or w,
      y,
      shape,
      options | (bias and 1 or 0),
      outside
    )
  end
end

--- The quickest variant that the device's compiler accepts, within the limits that it then gives.
---@param device lunacl.Device
---@param problem lunacl.ConvProblem
---@return lunacl.ConvVariant
function launch.choose(device, problem)
  local info, built = kernel_files.info_of(device), kernel_files.built_for(device)
  local candidates = plan.candidates(info, problem)
  for i = 1, math.min(#candidates - 1, 4) do
    local variant = candidates[i]
    local refusal = "refused " .. variant.name
    if not built[refusal] then
      local ok, kernel = pcall(build, device, problem, variant)
      if not ok and errors.kind(kernel) ~= "build" then
        error(kernel, 0)
      elseif ok and kernel.max_group_size >= variant.group and kernel.local_memory <= info.local_memory then
        return variant
      end
      built[refusal] = true
    end
  end
  return candidates[#candidates]
end

--- Plans are forgotten all at once when there are this many.
local MOST_PLANS = 1024

--- The launcher of the best variant. Planning takes longer than a small convolution, so it is
--- done once for each problem.
---@param device lunacl.Device
---@param p lunacl.ConvProblem
---@return lunacl.ConvLauncher
function launch.best(device, p)
  local key = string.pack("jjjjjjjjjjjjjjjj", table.unpack(shape_of(p)))
    .. string.pack(
      "nBzzzz",
      p.outside or 0,
      (p.relu and 1 or 0) | (p.flip and 2 or 0) | (p.separable and 4 or 0) | (p.padded and 8 or 0),
      p.real,
      p.input,
      p.output,
      p.border or ""
    )
  local built = kernel_files.built_for(device)
  if not built.conv_plans or not built.conv_plans[key] then
    local launcher, count = launch.with(device, p, launch.choose(device, p)), built.conv_plan_count or 0
    built.conv_plans = count % MOST_PLANS > 0 and built.conv_plans or {}
    built.conv_plans[key], built.conv_plan_count = launcher, count + 1
  end
  return built.conv_plans[key]
end

return launch
