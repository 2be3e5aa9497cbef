--- Building a variant's kernel, and launching it.
local BORDERS = require("lunacl.support.shapes").BORDERS
local builder = require "lunacl.runtime.builder"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local info_of = require("lunacl.runtime.devices").info_of
local kernel_files = require "lunacl.runtime.kernel_files"
local memo = require "lunacl.support.memo"
local passes_trial = require "lunacl.conv.trial"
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

local NO_STRIDES = { 0, 0, 0, 0, 0, 0, 0, 0 }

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

--- Raises if the input has integers whose last digits the arithmetic would lose.
---@param x lunacl.Buffer
---@param p lunacl.ConvProblem
local function check_exact(x, p)
  local used = not x.is_contiguous and x or x:view(1, p.images * p.groups * p.in_channels * p.height * p.width)
  local low, high = used:min(), used:max()
  if high > p.largest or low < -p.largest or (p.input == "uint64" and high < 0) then
    errors.invalid(
      "image has integers beyond %d, which %s, the widest float of %s, does not hold exactly; "
        .. "ask for a dtype of floats, or make them smaller",
      p.largest,
      p.real,
      x.device.name
    )
  end
end

--- A variant, with its kernel.
---@class lunacl.ConvChoice
---@field variant lunacl.ConvVariant
---@field built lunacl.Built

---@param choice lunacl.ConvChoice
---@param p lunacl.ConvProblem
---@return lunacl.ConvLauncher
function launch.with(choice, p)
  local kernel, items = choice.built[1], choice.variant.groups(p) * choice.built.group
  local shape, strides = shape_of(p), p.strides or NO_STRIDES
  local options = (p.relu and 2 or 0) | (p.flip and 4 or 0) | (BORDER_BITS[p.border] or 0)
  local outside = p.outside or 0
  local function start(...)
    return kernel:start(...)
  end
  return function(x, weights, y, event)
    if p.largest then
      check_exact(x, p)
    end
    local w, bias = weights.w, weights.bias
    return (event and start or kernel)(
      items,
      "",
      x,
      w,
      bias or w,
      weights.column_taps or w,
      y,
      shape,
      strides,
      options | (bias and 1 or 0),
      outside
    )
  end
end

---@param p lunacl.ConvProblem
---@param variant lunacl.ConvVariant
---@return string
local function name_of(p, variant)
  return ("%s %s of %s to %s in %s%s%s"):format(
    p.separable and "separable filter" or p.border and "filter" or "layer",
    variant.name,
    p.input,
    p.output,
    p.real,
    p.strides and " with strides" or "",
    plan.needs_long_indices(p) and " with long indices" or ""
  )
end

---@param p lunacl.ConvProblem
---@param variant lunacl.ConvVariant
---@return lunacl.Recipe
function launch.recipe(p, variant)
  ---@type table<string, integer|string|boolean>
  local defines = {
    REAL = dtypes.of[p.real].compute,
    INPUT = dtypes.of[p.input].compute,
    OUTPUT = dtypes.of[p.output].compute,
    ROUNDS = dtypes.of[p.output].family ~= "f",
    INDEX = plan.needs_long_indices(p) and "long" or "int",
    STRIDED = p.strides ~= nil,
    FILTERS = p.border ~= nil,
    SEPARABLE = p.separable == true,
  }
  for name, value in pairs(variant.defines) do
    defines[name] = value
  end
  return {
    name = name_of(p, variant),
    source = kernel_files.source("common/macros", "conv/conv_common", "conv/" .. variant.file),
    defines = defines,
    kernels = { variant.file },
    group = variant.group,
    elastic = variant.file == "conv_plain",
    is_right = function(built)
      return passes_trial(built[1].device, p, variant.trial, function(own)
        return launch.with({ variant = variant, built = built }, own)
      end)
    end,
  }
end

--- A variant's kernel, built and tested on first use; or nil and why it cannot be trusted.
---@param device lunacl.Device
---@param p lunacl.ConvProblem
---@param variant lunacl.ConvVariant
---@return lunacl.ConvChoice?
---@return lunacl.Refusal?
function launch.build(device, p, variant)
  local built, refusal = builder.try(device, launch.recipe(p, variant))
  return built and { variant = variant, built = built }, refusal
end

--- A kernel that fails in so many variants would most likely fail in the others, each after a build.
local MOST_REFUSALS = 3

--- The quickest variant that the device's compiler accepts and gets right, within the limits that it
--- then gives.
---@param device lunacl.Device
---@param p lunacl.ConvProblem
---@return lunacl.ConvChoice
function launch.choose(device, p)
  local candidates, refusals, counts = plan.candidates(info_of(device), p), {}, {}
  local plain = table.remove(candidates)
  for _, variant in ipairs(candidates) do
    local kind = variant.file .. (variant.defines.TENSOR and " tensor" or "")
    if counts[kind] ~= MOST_REFUSALS then
      local choice, refusal = launch.build(device, p, variant)
      if choice then
        return choice
      end
      refusals[#refusals + 1], counts[kind] = refusal, (counts[kind] or 0) + 1
    end
  end
  return { variant = plain, built = builder.first(device, "convolution", { launch.recipe(p, plain) }, refusals) }
end

---@type fun(device: lunacl.Device): {[1]: table<string, lunacl.ConvLauncher>, [2]: function}
local plans_of = memo.per_device(function()
  return { memo.bounded() }
end)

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
      (p.relu and 1 or 0)
        | (p.flip and 2 or 0)
        | (p.separable and 4 or 0)
        | (p.padded and 8 or 0)
        | (p.unaligned and 16 or 0),
      p.real,
      p.input,
      p.output,
      p.border or ""
    )
  key = p.strides and key .. string.pack("jjjjjjjj", table.unpack(p.strides)) or key
  local plans, remember = table.unpack(plans_of(device))
  return plans[key] or remember(key, launch.with(launch.choose(device, p), p))
end

return launch
