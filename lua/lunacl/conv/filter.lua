--- Checking, planning and running an image filter.
local calls = require "lunacl.linalg.calls"
local check = require "lunacl.support.check"
local choose = require "lunacl.linalg.choose"
local contiguous = require("lunacl.array.layout").contiguous
local dtypes = require "lunacl.support.dtypes"
local host_array = require "lunacl.conv.host_array"
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local new_scope = require "lunacl.runtime.scope"
local operands = require "lunacl.conv.operands"
local problems = require "lunacl.conv.problems"
local shapes = require "lunacl.support.shapes"
local stream = require "lunacl.conv.stream"
local taps = require "lunacl.conv.taps"

local OPTIONS = { "border", "cval", "convolve", "dtype", "out", "device" }

--- float32 holds the integers up to 2^24, so wider ones are filtered in float64 where there is any.
---@param info lunacl.DeviceInfo
---@param input lunacl.Dtype
---@param output lunacl.Dtype
---@return "float32"|"float64" real
---@return fun(x: lunacl.Buffer)? check_exact if the input could hold integers that would spoil an integer result
local function arithmetic_for(info, input, output)
  local from, to = dtypes.of[input], dtypes.of[output]
  local has_wide_integers = (from.family ~= "f" and from.size >= 4) or (to.family ~= "f" and to.size >= 4)
  local is_double = input == "float64" or output == "float64" or (has_wide_integers and info.float64)
  local real, largest = is_double and "float64" or "float32", 1 << (is_double and 53 or 24)
  dtypes.check_supported(info, real)
  if from.family == "f" or to.family == "f" or from.size < (is_double and 8 or 4) then
    return real
  end
  return real,
    function(x)
      local low, high = x:min(), x:max()
      if high > largest or low < -largest or (input == "uint64" and high < 0) then
        invalid(
          "image has integers beyond %d, which %s, the widest float of %s, does not hold exactly; "
            .. "ask for a dtype of floats, or make them smaller",
          largest,
          real,
          info.name
        )
      end
    end
end

--- The problem of checked arguments.
---@param x lunacl.Buffer|lunacl.Layout
---@param w lunacl.Buffer
---@param y lunacl.Buffer|lunacl.Layout
---@param traits table its dtypes, its border, and a separable filter's column
---@return lunacl.Problem
local function problem_of(x, w, y, traits)
  local height = traits.column_taps or w.shape[#w.shape - 1] or 1
  if shapes.count(x.shape, #x.shape - 1) == 0 or #w * height == 0 then
    invalid("image is %s and the filter %d x %d: neither may be empty", shapes.show(x.shape), height, w.shape[#w.shape])
  end
  local p = problems.filter(x.shape, { height, w.shape[#w.shape] }, traits.is_flipped, { x = x, w = w, y = y })
  p.real, p.input, p.weight, p.output = w.dtype, traits.input, w.dtype, traits.output
  p.border, p.outside, p.separable = traits.border, traits.outside, traits.column_taps ~= nil
  p.axes[2].w = traits.column_step or p.axes[2].w
  return p
end

local launcher_of = calls.planner(function(x, w, traits)
  return choose.launcher(w.device, problem_of(x, w, traits.out, traits))
end)

---@param image any
---@param filter any
---@param options any
---@return any
return function(image, filter, options)
  options = check.options(options, OPTIONS)
  image = type(image) == "table" and host_array.check(image, "image") or check.buffer(image, "image")
  local shape, out, on_host = image.shape, options.out, type(image) == "table"
  if #shape ~= 2 and #shape ~= 3 then
    invalid("image is %s, but must be [H, W] or [C, H, W]", shapes.show(shape, image.dtype))
  end
  local guide = not on_host and image or type(filter) == "userdata" and check.buffer(filter, "taps") or nil
  local device = operands.device(options.device, guide --[[@as lunacl.Buffer?]], on_host and "taps" or "image")
  local output = options.dtype ~= nil and dtypes.check(options.dtype, "dtype")
    or out ~= nil and not on_host and check.buffer(out, "out").dtype
    or image.dtype == "float64" and "float64"
    or "float32"
  for _, dtype in ipairs { image.dtype, output } do
    if dtypes.of[dtype].is_half or dtype == "bool" then
      invalid("filter2d takes and gives integers, float32 and float64, not %s; convert with astype", dtype)
    end
  end
  local real, check_exact = arithmetic_for(info_of(device), image.dtype, output)
  local traits = {
    input = image.dtype,
    output = output,
    border = options.border == nil and "reflect" or check.choice(options.border, "border", shapes.BORDERS),
    outside = check.optional(options.cval, "cval", "number"),
    is_flipped = check.optional(options.convolve, "convolve", "boolean"),
  }

  local scope <close> = new_scope(device, false)
  local w, column = taps.weights(scope, filter, real)
  if traits.is_flipped then
    w, column = w:flip(), column and column:flip()
  end
  traits.column_taps, traits.column_step = column and #column, column and column.strides[1]
  if on_host then
    local p = problem_of(contiguous(shape), w, contiguous(shape), traits)
    local weights = { w = w, extra = column, inspect = check_exact }
    return stream.run(device, p, image --[[@as lunacl.HostArray]], weights, host_array.check_out(out, output, shape))
  end

  ---@cast image lunacl.Buffer
  if out ~= nil then
    operands.check_apart(calls.check_out(out, device, output, shape), image, "input")
    operands.check_apart(out, w, "weights")
    operands.check_apart(out, column, "weights")
  end
  traits.out = out or device:empty(output, shape)
  if #shape == 2 or shape[1] > 0 then
    local launcher = launcher_of(image, w, traits)
    if check_exact then
      check_exact(image)
    end
    launcher(image, w, traits.out, nil, column)
  end
  return traits.out
end
