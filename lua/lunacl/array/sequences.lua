--- Ranges and seeded random arrays.
local builder = require "lunacl.runtime.builder"
local check = require "lunacl.support.check"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local invalid = require("lunacl.support.errors").invalid
local kernel_files = require "lunacl.runtime.kernel_files"
local known = require "lunacl.runtime.known"
local memo = require "lunacl.support.memo"
local new_scope = require "lunacl.runtime.scope"
local render = require "lunacl.array.render"
local sequence_tests = require "lunacl.array.trials.sequences"
local shapes = require "lunacl.support.shapes"
local work_size = require "lunacl.runtime.work_size"

local sequences = { methods = {} }

---@param built lunacl.Built
---@param x lunacl.Buffer
---@param ... any the kernel's last arguments
---@return lunacl.Buffer x
local function launch(built, x, ...)
  if #x > 0 then
    built[1](work_size.covering(#x, built.group), x, #x, ...)
  end
  return x
end

---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
---@param name string of a kernel in sequences.cl
---@return lunacl.Recipe
function sequences.recipe(info, dtype, name)
  local type_info = dtypes.of[dtype]
  return {
    name = ("%s of %s"):format(name, dtype),
    source = render.prelude(dtype) .. kernel_files.source "array/sequences",
    defines = {
      T = type_info.compute,
      HALF = type_info.is_half,
      REAL = info.float64 and "double" or "float",
      FLOATING = type_info.family == "f",
      [name:upper()] = true,
    },
    kernels = { name },
    group = work_size.group(info, 128),
    elastic = true,
    is_right = function(built)
      local scope <close> = new_scope(built[1].device, false)
      local expected, arguments, value_at = {}, sequence_tests[name](type_info)
      for i = 1, built.group + 9 do
        expected[i] = value_at(i - 1)
      end
      return known.holds(launch(built, scope:scratch(dtype, #expected), table.unpack(arguments)), expected)
    end,
  }
end

--- Putting a recipe together takes several times as long as a launch.
local built_for = memo.per_device_and_key(function(device, _, dtype, name)
  local info = devices.info_of(device)
  dtypes.check_supported(info, dtype)
  return (builder.first(device, "sequence", { sequences.recipe(info, dtype, name) }))
end)

---@param device lunacl.Device
---@param dtype lunacl.Dtype
---@param shape integer|integer[]
---@param name string of a kernel in sequences.cl
---@param ... any its last arguments
---@return lunacl.Buffer
local function generate(device, dtype, shape, name, ...)
  return launch(built_for(device, name .. " " .. dtype, dtype, name), device:empty(dtype, shape), ...)
end

---@param value any
---@param name string
---@param dtype lunacl.Dtype
---@return number
local function check_element(value, name, dtype)
  value = dtypes.of[dtype].family == "f" and check.number(value, name) or check.integer(value, name)
  return dtypes.holds(dtypes.of[dtype], value) and value
    or invalid("%s is %s, which %s cannot hold", name, value, dtype)
end

---@param device lunacl.Device
---@param ... number|lunacl.Dtype
---@return lunacl.Buffer
function sequences.methods.arange(device, ...)
  check.self(device, "Device")
  local given = table.pack(...)
  while given.n > 0 and given[given.n] == nil do
    given.n = given.n - 1
  end
  local dtype = "float32"
  if type(given[given.n]) == "string" then
    dtype, given[given.n] = dtypes.check(given[given.n], "dtype"), nil
  end
  if dtype == "bool" then
    invalid "dtype is bool, which cannot count"
  end
  check.no_more("the call is dev:arange(start, stop, step, dtype)", table.unpack(given, 4, given.n))
  local start, stop, step = table.unpack(given[2] == nil and { 0, given[1], given[3] } or given, 1, 3)
  local check_kind = dtypes.of[dtype].family == "f" and check.number or check.integer
  start, stop = check_element(start, "start", dtype), check_kind(stop, "stop")
  step = step == nil and 1 or check_kind(step, "step")
  local exact = math.type(start + stop + step) == "integer" and step ~= 0 and (stop - start > 0) == (stop > start)
  local count = exact and -((start - stop) // step) or step ~= 0 and math.ceil((stop + 0.0 - start) / step) or 0
  if step == 0 or count > shapes.MOST_ELEMENTS then
    invalid("dev:arange(start, stop, step, dtype) from %s to %s by %s would make over 2^59 elements", start, stop, step)
  elseif count < 1 then
    return device:empty(dtype, 0)
  end
  check_element(start + (count - 1) * step, "the last element", dtype)
  if dtypes.of[dtype].family ~= "f" then
    return generate(device, dtype, count, "arange", start, step)
  end
  step = count > 1 and step or 0 -- which may be past the range of floats
  local rests = { start - dtypes.stored(start, "float32"), step - dtypes.stored(step, "float32") }
  return generate(device, dtype, count, "arange", start, step, devices.info_of(device).float64 and { 0, 0 } or rests)
end

--- Seeds for the calls that give none. The user's math.random is left alone.
local next_seed = math.floor(require("lunacl.core").now() * 1e9)

---@param options table
---@return integer
local function seed_of(options)
  next_seed = next_seed + 1
  return check.integer_option(options, "seed", next_seed)
end

---@param device lunacl.Device
---@param shape integer|integer[]
---@param options lunacl.RandomOptions?
---@return lunacl.Buffer
function sequences.methods.random(device, shape, options)
  check.self(device, "Device")
  options = check.options(options, { "seed", "dtype", "low", "high" })
  local dtype = options.dtype == nil and "float32" or dtypes.check(options.dtype, "dtype")
  local floating = dtypes.of[dtype].family == "f"
  local low = options.low == nil and 0 or check_element(options.low, "low", dtype)
  local high = options.high ~= nil and check_element(options.high, "high", dtype)
    or floating and 1
    or select(2, dtypes.range(dtypes.of[dtype]))
  if (dtype == "uint64" and math.ult(high, low)) or (dtype ~= "uint64" and high < low) then
    invalid("high is %s, which is below low, %s", high, low)
  end
  if dtypes.of[dtype].is_half then
    low, high = dtypes.stored(low, dtype), dtypes.stored(high, dtype)
  end
  return generate(device, dtype, shape, "uniform", seed_of(options), low, high)
end

---@param device lunacl.Device
---@param shape integer|integer[]
---@param options lunacl.NormalOptions?
---@return lunacl.Buffer
function sequences.methods.normal(device, shape, options)
  check.self(device, "Device")
  options = check.options(options, { "seed", "dtype", "mean", "deviation" })
  local dtype = options.dtype == nil and "float32" or dtypes.check(options.dtype, "dtype")
  if dtypes.of[dtype].family ~= "f" then
    invalid("dtype must be one of the floats, got %s", check.show(dtype))
  end
  local mean = options.mean == nil and 0 or check_element(options.mean, "mean", dtype)
  local deviation = options.deviation == nil and 1 or check.number(options.deviation, "deviation", 0)
  return generate(device, dtype, shape, "normal", seed_of(options), mean, check_element(deviation, "deviation", dtype))
end

return sequences
