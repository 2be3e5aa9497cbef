--- Convolution: layers as in PyTorch and ONNX, and image filters as in scipy.ndimage.
require "lunacl.classes"
local check = require "lunacl.support.check"
local check_writable = require("lunacl.array.elementwise").check_writable
local dtypes = require "lunacl.support.dtypes"
local find_device = require("lunacl.runtime.devices").find
local errors = require "lunacl.support.errors"
local host_array = require "lunacl.conv.host_array"
local info_of = require("lunacl.runtime.devices").info_of
local launch = require "lunacl.conv.launch"
local new_scope = require "lunacl.runtime.scope"
local problem = require "lunacl.conv.problem"
local shapes = require "lunacl.support.shapes"
local stream = require "lunacl.conv.stream"
local taps = require "lunacl.conv.taps"

local invalid = errors.invalid

local conv = { gaussian = taps.gaussian, box = taps.box, sobel = taps.sobel }

---@class lunacl.ConvOptions
---@field bias lunacl.Buffer? one number for each output channel
---@field stride integer|integer[]|nil 1 by default
---@field padding integer|integer[]|"same"|"valid"|nil zeroes around the input; none by default
---@field dilation integer|integer[]|nil 1 by default
---@field groups integer? 1 by default
---@field relu boolean? true to raise negative results to zero
---@field out lunacl.Buffer|{file: string}|nil where the result goes
---@field device lunacl.Device|string|integer|nil that of the buffers

---@class lunacl.FilterOptions
---@field border lunacl.Border? "reflect" by default
---@field cval number? what the "constant" border holds; 0 by default
---@field convolve boolean? true to flip the taps
---@field dtype lunacl.Dtype? of the result; an integer type rounds and saturates
---@field out lunacl.Buffer|{file: string}|nil where the result goes
---@field device lunacl.Device|string|integer|nil for an image on the host

local LAYER_OPTIONS = { "padding", "stride", "out", "bias", "groups", "dilation", "relu", "device" }
local FILTER_OPTIONS = { "border", "cval", "convolve", "dtype", "out", "device" }

---@param value any
---@param name string
---@return any input a buffer or a host array
local function check_input(value, name)
  return type(value) == "table" and host_array.check(value, name) or check.buffer(value, name)
end

---@param selector any the device option
---@param buffer lunacl.Buffer?
---@param name string of the buffer
---@return lunacl.Device
local function choose_device(selector, buffer, name)
  if buffer and selector == nil then
    return buffer.device
  end
  local device = find_device(selector)
  return buffer and check.buffer_on(buffer, name, device).device or device
end

---@param out lunacl.Buffer
---@param dtype lunacl.Dtype
---@param shape integer[]
---@param x lunacl.Buffer
---@param weights lunacl.ConvWeights
local function check_out(out, dtype, shape, x, weights)
  check.buffer_on(out, "out", x.device)
  if out.dtype ~= dtype or not shapes.equal(out.shape, shape) then
    invalid("out is %s, but the result is %s", shapes.show(out.shape, out.dtype), shapes.show(shape, dtype))
  end
  if not out.is_contiguous then
    check_writable(out)
  end
  local clash = out:overlaps(x) and x
  for _, buffer in pairs(weights) do
    clash = clash or out:overlaps(buffer) and buffer
  end
  if clash then
    invalid(
      "out (%s) overlaps the %s (%s); a convolution cannot work in place",
      shapes.show(shape, dtype),
      clash == x and "input" or "weights",
      shapes.show(clash.shape, clash.dtype)
    )
  end
end

--- Every output reads all the weights, so any that are not contiguous are copied first. The tiles of a
--- stream take them at an aligned place too.
---@param device lunacl.Device
---@param weights lunacl.ConvWeights
---@param aligns boolean
---@return lunacl.Scope? copies
local function pack(device, weights, aligns)
  local scope
  for name, buffer in pairs(weights) do
    if not buffer.is_contiguous or aligns and name == "w" and buffer.offset % 4 ~= 0 then
      scope = scope or new_scope(device, false)
      weights[name] = scope:add(buffer:copy())
    end
  end
  return scope
end

--- A problem, with the shape of its result and, once it has run on the device, its launcher.
---@class lunacl.ConvTask
---@field problem lunacl.ConvProblem
---@field shape integer[]
---@field launcher lunacl.ConvLauncher?

---@param device lunacl.Device
---@param task lunacl.ConvTask
---@param x lunacl.Buffer|lunacl.HostArray
---@param weights lunacl.ConvWeights
---@param out any
---@return any result of the same kind as x
local function run(device, task, x, weights, out)
  local p = task.problem
  if p.real == "float64" then
    dtypes.check_supported(info_of(device), p.real)
  end
  if type(x) ~= "table" and out ~= nil then
    check_out(out, p.output, task.shape, x --[[@as lunacl.Buffer]], weights)
  end
  local _ <close> = pack(device, weights, type(x) == "table")
  if type(x) == "table" then
    return stream.run(device, p, x --[[@as lunacl.HostArray]], weights, host_array.check_out(out, p.output, task.shape))
  end
  ---@cast x lunacl.Buffer
  out = out or device:empty(p.output, task.shape)
  local of_views = problem.of_views(p, x, weights.w, out)
  if of_views and p.images > 0 then
    launch.best(device, of_views)(x, weights, out)
  elseif p.images > 0 then
    task.launcher = task.launcher or launch.best(device, p)
    task.launcher(x, weights, out)
  end
  return out
end

local GEOMETRY = { "stride", "padding", "dilation", "groups", "relu" }

--- The task that each buffer of weights last had. Working one out takes longer than a small layer runs.
---@type table<lunacl.Buffer, table>
local last_tasks = setmetatable({}, { __mode = "k" })

---@param x_shape integer[]
---@param w lunacl.Buffer
---@param options table
---@param axes integer
---@return lunacl.ConvTask
local function task_for(x_shape, w, options, axes)
  local task = last_tasks[w]
  local is_same = task and task.axes == axes and shapes.equal(task.x_shape, x_shape)
  for i = 1, is_same and #GEOMETRY or 0 do
    local value = options[GEOMETRY[i]]
    is_same = is_same and value == task[i] and type(value) ~= "table"
  end
  if not is_same then
    task = { axes = axes, x_shape = x_shape }
    task.problem, task.shape = problem.of_layer(x_shape, w.shape, w.dtype --[[@as "float32"]], options, axes)
    for i, name in ipairs(GEOMETRY) do
      task[i] = options[name]
    end
    last_tasks[w] = task
  end
  return task
end

---@param x any
---@param w any
---@param options lunacl.ConvOptions?
---@param axes integer
---@return any
local function layer(x, w, options, axes)
  options = check.options(options, LAYER_OPTIONS)
  x, w = check_input(x, "x"), check.buffer(w, "w")
  local device, real, bias = choose_device(options.device, w, "w"), x.dtype, options.bias
  if type(x) ~= "table" then
    check.buffer_on(x, "x", device)
  end
  if w.dtype ~= real or (real ~= "float32" and real ~= "float64") then
    invalid(
      "x is %s and w is %s: both must be float32, or both float64",
      shapes.show(x.shape, real),
      shapes.show(w.shape, w.dtype)
    )
  end
  local task = task_for(x.shape, w, options, axes)
  local shape = task.shape
  if bias ~= nil and (check.buffer_on(bias, "bias", device).dtype ~= real or #bias ~= shape[2]) then
    invalid(
      "bias is %s, but w is %s and needs %s[%d]",
      shapes.show(bias.shape, bias.dtype),
      shapes.show(w.shape, real),
      real,
      shape[2]
    )
  end
  return run(device, task, x, { w = w, bias = bias }, options.out)
end

--- Cross-correlates NCHW input with OIHW weights, as torch.nn.functional.conv2d does.
--- Input on the host streams through the device in tiles, and so does its result.
---@param x lunacl.Buffer
---@param w lunacl.Buffer
---@param options lunacl.ConvOptions?
---@return lunacl.Buffer
---@overload fun(x: lunacl.HostArray, w: lunacl.Buffer, options: lunacl.ConvOptions?): lunacl.HostArray
function conv.conv2d(x, w, options)
  return layer(x, w, options, 2)
end

--- Cross-correlates NCL input with OIL weights, as torch.nn.functional.conv1d does.
---@param x lunacl.Buffer
---@param w lunacl.Buffer
---@param options lunacl.ConvOptions?
---@return lunacl.Buffer
---@overload fun(x: lunacl.HostArray, w: lunacl.Buffer, options: lunacl.ConvOptions?): lunacl.HostArray
function conv.conv1d(x, w, options)
  return layer(x, w, options, 1)
end

--- float32 holds the integers up to 2^24, so wider ones are filtered in float64 where there is any.
---@param info lunacl.DeviceInfo
---@param input lunacl.Dtype
---@param output lunacl.Dtype
---@return "float32"|"float64" real
---@return integer? largest input that an integer result can be trusted for, if the dtype holds larger ones
local function arithmetic_for(info, input, output)
  local from, to = dtypes.of[input], dtypes.of[output]
  local has_wide_integers = (from.family ~= "f" and from.size >= 4) or (to.family ~= "f" and to.size >= 4)
  local is_double = input == "float64" or output == "float64" or (has_wide_integers and info.float64)
  local may_round = from.family ~= "f" and to.family ~= "f" and from.size >= (is_double and 8 or 4)
  return is_double and "float64" or "float32", may_round and 1 << (is_double and 53 or 24) or nil
end

--- Filters each channel of an HW or CHW image, as scipy.ndimage.correlate does. The result is
--- float32 unless the image is float64, or `dtype` or `out` says otherwise.
---@param image lunacl.Buffer
---@param filter lunacl.Taps rows of taps, or {x = row, y = column} for a separable filter
---@param options lunacl.FilterOptions?
---@return lunacl.Buffer
---@overload fun(image: lunacl.HostArray, filter: lunacl.Taps, options: lunacl.FilterOptions?): lunacl.HostArray
function conv.filter2d(image, filter, options)
  options = check.options(options, FILTER_OPTIONS)
  image = check_input(image, "image")
  local shape, out, on_host = image.shape, options.out, type(image) == "table"
  if #shape ~= 2 and #shape ~= 3 then
    invalid("image is %s, but must be [H, W] or [C, H, W]", shapes.show(shape, image.dtype))
  end
  local guide = not on_host and image or type(filter) == "userdata" and check.buffer(filter, "taps") or nil
  local device = choose_device(options.device, guide --[[@as lunacl.Buffer?]], on_host and "taps" or "image")
  local output = options.dtype ~= nil and dtypes.check(options.dtype, "dtype")
    or out ~= nil and not on_host and check.buffer(out, "out").dtype
    or image.dtype == "float64" and "float64"
    or "float32"
  for _, dtype in ipairs { image.dtype, output } do
    if dtypes.of[dtype].is_half or dtype == "bool" then
      invalid("filter2d takes and gives integers, float32 and float64, not %s; convert with astype", dtype)
    end
  end
  local real, largest = arithmetic_for(info_of(device), image.dtype, output)
  local border = options.border == nil and "reflect" or check.choice(options.border, "border", shapes.BORDERS)
  local cval = check.optional(options.cval, "cval", "number")

  local scope <close> = new_scope(device, false)
  local weights, filter_shape = taps.weights(scope, filter, real)
  local p = problem.of_filter(shape, filter_shape, check.optional(options.convolve, "convolve", "boolean"))
  p.real, p.input, p.output, p.largest = real, image.dtype, output, largest
  p.border, p.outside, p.separable = border, cval, weights.column_taps ~= nil
  return run(device, { problem = p, shape = shape }, image, weights, out)
end

return check.arities(conv, "conv.")
