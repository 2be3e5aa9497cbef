--- Taps for conv.filter2d: the forms that it takes, and the common filters.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local shapes = require "lunacl.support.shapes"

local taps = {}

--- The filter whose tap in row i and column j is y[i] * x[j].
---@class lunacl.SeparableTaps
---@field x number[]|lunacl.Buffer
---@field y number[]|lunacl.Buffer

---@alias lunacl.Taps number[][]|number[]|lunacl.Buffer|lunacl.SeparableTaps

local LARGEST_RADIUS = 1 << 20

---@param sigma number
---@param truncate number
---@return number[]
local function bell(sigma, truncate)
  if truncate * sigma > LARGEST_RADIUS then
    errors.invalid(
      "sigma = %s and truncate = %s make a filter of more than %d taps",
      sigma,
      truncate,
      2 * LARGEST_RADIUS
    )
  end
  local radius, weights, total = math.floor(truncate * sigma + 0.5), {}, 0
  for offset = -radius, radius do
    weights[#weights + 1] = offset == 0 and 1 or math.exp(-0.5 * (offset / sigma) ^ 2)
    total = total + weights[#weights]
  end
  for i = 1, #weights do
    weights[i] = weights[i] / total
  end
  return weights
end

---@class lunacl.GaussianOptions
---@field truncate number? how many deviations the taps reach; 4 by default

--- A Gaussian blur, with the taps of scipy.ndimage.gaussian_filter.
---@param sigma number the standard deviation, in pixels
---@param options lunacl.GaussianOptions?
---@return lunacl.SeparableTaps
function taps.gaussian(sigma, options)
  options = check.options(options, { "truncate" })
  sigma = check.number(sigma, "sigma", 0)
  local truncate = options.truncate == nil and 4 or check.number(options.truncate, "truncate", 0)
  return { x = bell(sigma, truncate), y = bell(sigma, truncate) }
end

--- The mean over a rectangle, which is a square if `width` is left out.
---@param height integer
---@param width integer?
---@return lunacl.SeparableTaps
function taps.box(height, width)
  local function flat(count)
    local weights = {}
    for i = 1, count do
      weights[i] = 1 / count
    end
    return weights
  end
  height = check.integer(height, "height", 1, 2 * LARGEST_RADIUS)
  return { y = flat(height), x = flat(width == nil and height or check.integer(width, "width", 1, 2 * LARGEST_RADIUS)) }
end

--- Sobel's derivative: "x" grows to the right, and "y" downwards.
---@param axis "x"|"y"
---@return lunacl.SeparableTaps
function taps.sobel(axis)
  local slope, smooth = { -1, 0, 1 }, { 1, 2, 1 }
  return check.choice(axis, "axis", { "x", "y" }) == "x" and { x = slope, y = smooth } or { x = smooth, y = slope }
end

---@param scope lunacl.Scope
---@param value any
---@param name string
---@param real lunacl.Dtype
---@param most_dimensions integer
---@return lunacl.Buffer
local function on_device(scope, value, name, real, most_dimensions)
  if type(value) == "table" then
    value = scope:add(errors.renaming("data", name, scope.device.array, scope.device, value, real))
  elseif core.class(value) ~= "Buffer" then
    errors.invalid("%s must be a buffer or a table of numbers, got %s", name, check.show(value))
  end
  check.buffer_on(value, name, scope.device)
  if dtypes.of[value.dtype].family ~= "f" or #value.shape > most_dimensions then
    errors.invalid(
      "%s is %s, but must be of floats, with %s",
      name,
      shapes.show(value.shape, value.dtype),
      most_dimensions == 1 and "1 dimension" or "1 or 2 dimensions"
    )
  end
  return value.dtype == real and value or scope:add(value:astype(real))
end

--- Any form of taps as buffers of the scope's device.
---@param scope lunacl.Scope
---@param value any
---@param real lunacl.Dtype
---@return lunacl.Buffer taps or a separable filter's row
---@return lunacl.Buffer? column
function taps.weights(scope, value, real)
  if type(value) == "table" and (value.x ~= nil or value.y ~= nil) then
    check.options(value, { "x", "y" }, "taps")
    return on_device(scope, value.x, "taps.x", real, 1), on_device(scope, value.y, "taps.y", real, 1)
  end
  return on_device(scope, value, "taps", real, 2)
end

return taps
