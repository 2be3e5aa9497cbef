--- conv.tune: what there is to tune, for each way of calling it.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local find_device = require("lunacl.runtime.devices").find
local geometry = require "lunacl.conv.geometry"
local layers = require "lunacl.conv.layers"
local problem = require "lunacl.linalg.problem"
local tune = require "lunacl.linalg.tune"

--- Layers of the usual kinds, few of whose kernels differ: batch on a GPU, inputs, side, outputs, taps,
--- stride and groups.
local USUAL_LAYERS = {
  { 16, 64, 56, 64, 3, 1, 1 },
  { 16, 128, 28, 256, 3, 2, 1 },
  { 16, 256, 14, 256, 3, 1, 1 },
  { 1, 512, 7, 512, 3, 1, 1 },
  { 8, 96, 56, 32, 3, 1, 1 },
  { 16, 64, 56, 256, 1, 1, 1 },
  { 16, 1024, 14, 512, 1, 1, 1 },
  { 4, 144, 56, 24, 1, 1, 1 },
  { 16, 144, 56, 144, 3, 1, 144 },
  { 16, 576, 14, 576, 3, 1, 576 },
}

---@param options table
---@return fun()
local function usual_work(options)
  local device, dtype = find_device(options.device), dtypes.check(options.dtype or "float32", "dtype")
  if dtypes.of[dtype].family ~= "f" then
    errors.invalid("dtype must be one of floats, got %s", dtype)
  end
  local precision = problem.check_precision(options.precision)
  return function()
    for _, layer in ipairs(USUAL_LAYERS) do
      local batch, inputs, side, outputs, taps, stride, groups = table.unpack(layer)
      local x <close> = device:buffer(dtype, { device.type == "cpu" and 1 or batch, inputs, side, side })
      local w <close> = device:buffer(dtype, { outputs, inputs // groups, taps, taps })
      layers.forward[2](x, w, { stride = stride, padding = taps // 2, groups = groups, precision = precision }):free()
    end
  end
end

--- The call of one layer, and the options that are not the layer's.
---@param x lunacl.Buffer
---@param w any
---@param options any
---@return fun()
---@return table
local function layer_work(x, w, options)
  local own, shape = {}, check.buffer(w, "w").shape
  for name, value in pairs(check.optional(options, "options", "table") or {}) do
    own[name] = value
  end
  local progress = own.progress
  own.progress = nil
  local axes = geometry.count_axes(shape)
  return function()
    local y = layers.forward[axes](x, w, own)
    local _ <close> = own.out == nil and y or nil
  end, { progress = progress }
end

---@param subject any
---@param w any
---@param options any
---@return lunacl.Tuned[]
return function(subject, w, options)
  local work, is_usual = subject, subject == nil or type(subject) == "table"
  if core.class(subject) == "Buffer" then
    work, options = layer_work(subject, w, options)
  elseif type(subject) == "function" then
    check.no_more("the call is conv.tune(work, options)", options)
    options = check.options(w, { "progress" })
  elseif is_usual then
    check.options(subject, { "progress", "device", "dtype", "precision" })
    check.no_more("the call is conv.tune(options)", w, options)
    options = subject or {}
    work = usual_work(options)
  else
    errors.invalid("subject must be a buffer, a function or a table of options, got %s", check.show(subject))
  end
  local progress = check.optional(options.progress, "progress", "function")
  return tune.run(tune.gather(work), progress, is_usual)
end
