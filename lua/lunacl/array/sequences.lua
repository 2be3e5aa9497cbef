--- Ranges and seeded random arrays.
local check = require "lunacl.support.check"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local invalid = require("lunacl.support.errors").invalid
local known = require "lunacl.runtime.known"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local render = require "lunacl.array.render"
local sequence_tests = require "lunacl.array.trials.sequences"
local shapes = require "lunacl.support.shapes"
local view = require "lunacl.plan.view"
local work_size = require "lunacl.runtime.work_size"

local sequences = { methods = {} }

--- The default dtype, and up to where it holds every integer.
local DEFAULT, EXACT_BY_DEFAULT = "float32", 1 << 24

--- For each element, by kernel.
local OPERATIONS = { arange = 8, uniform = 64, normal = 256 }

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param work number of an element
---@param x lunacl.View
---@param ... any the kernel's last arguments
local function add_launch(plan, build, work, x, ...)
  local count = view.count(x)
  plan:launch(build, { groups = shapes.ceil_div(count, build.group), work = work * count, job = {} }, x, count, ...)
end

---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype
---@param name string of a kernel in sequences.cl
---@return lunacl.Variant
local function variant_of(info, dtype, name)
  local type_info = dtypes.of[dtype]
  return {
    name = ("%s of %s"):format(name, dtype),
    prelude = render.prelude(dtype),
    files = { "array/sequences" },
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
    has_job = true,
    is_right = function(build)
      local trial <close> = new_trial(build)
      local expected, arguments, value_at = {}, sequence_tests[name](type_info)
      for i = 1, build.group + 9 do
        expected[i] = value_at(i - 1)
      end
      local x = trial:given(dtype, #expected)
      add_launch(trial.plan, build, 1, x, table.unpack(arguments))
      return known.match(trial:read(x), expected, dtype)
    end,
  }
end

---@type lunacl.Operation
local SEQUENCE = {
  plan = function(plan, node)
    local info, name, x = plan.info, node.name, node.outputs[1]
    local real = name == "arange" and dtypes.of[x.dtype].family == "f" and dtypes.widest_float(info) or x.dtype
    if view.count(x) > 0 then
      local build = plan:choose("sequence", { variant_of(info, x.dtype, name) })
      local work = effort.computing(info, OPERATIONS[name], real) + effort.moving(x.dtype, 1)
      add_launch(plan, build, work, x, table.unpack(node.operands))
    end
  end,
}

local sequence = operation.define(function(call, device, dtype, shape, name)
  call:on(device)
  dtypes.check_supported(call.info, dtype)
  local x = call:new(dtype, shapes.check(shape[1], "shape"))
  return call:add(SEQUENCE, { name = name, operands = call.numbers, outputs = { x } })
end, { takes_numbers = true })

---@param device lunacl.Device
---@param dtype lunacl.Dtype
---@param shape integer|integer[]
---@param name string of a kernel in sequences.cl
---@param ... number its last arguments
---@return lunacl.Buffer
local function generate(device, dtype, shape, name, ...)
  return (sequence(device, dtype, { shape }, name, ...))
end

--- Nobody asked for the default dtype, so it may not round an integer.
---@param value any
---@param name string
---@param asked lunacl.Dtype? nil for the default
---@return number
local function check_element(value, name, asked)
  local dtype = asked or DEFAULT
  value = dtypes.of[dtype].family == "f" and check.number(value, name) or check.integer(value, name)
  if not dtypes.holds(dtypes.of[dtype], value) then
    invalid("%s is %s, which %s cannot hold", name, value, dtype)
  end
  local may_round = not asked and math.type(value) == "integer" and math.abs(value) > EXACT_BY_DEFAULT
  if may_round and dtypes.stored(value, dtype) ~= value then
    invalid('%s is %d, which the default dtype, %s, would round; give a dtype, such as "int64"', name, value, dtype)
  end
  return value
end

--- How many elements a range has, exactly if it is of integers.
---@param start number
---@param stop number
---@param step number
---@return number
local function count_of(start, stop, step)
  if step == 0 then
    return math.huge
  elseif start == stop or (start < stop) ~= (step > 0) then
    return 0
  elseif math.type(start + stop + step) == "float" then
    return math.ceil((stop + 0.0 - start) / step)
  end
  -- Both are unsigned, since a range may be longer than the greatest integer.
  local reach, stride = step > 0 and stop - start - 1 or start - stop - 1, math.abs(step)
  local steps = stride < 0 and 0 or (reach >> 1) // stride << 1
  steps = steps + (math.ult(reach - steps * stride, stride) and 0 or 1)
  return math.ult(steps, shapes.MOST_ELEMENTS) and steps + 1 or math.huge
end

--- Raises unless the dtype holds every element of a range. The two at each end have the most digits.
---@param start number
---@param step number
---@param count integer
---@param asked lunacl.Dtype?
local function check_elements(start, step, count, asked)
  local far = math.max(math.abs(start + 0.0), math.abs(start + (count - 1.0) * step))
  start = math.type(step) == "integer" and far < 2 ^ 63 and math.tointeger(start) or start
  local last = check_element(start + (count - 1) * step, "the last element", asked)
  if far > EXACT_BY_DEFAULT then
    for _, place in ipairs { 1, math.min(2, count), math.max(count - 1, 1) } do
      check_element(start + (place - 1) * step, ("element %d"):format(place), asked)
    end
  end
  -- A negative number stands for a great uint64, so such a range must not pass zero.
  if asked == "uint64" and (start < 0) ~= (last < 0) then
    invalid("%s is %d, which uint64 cannot hold", start < 0 and "start" or "the last element", math.min(start, last))
  end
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
  local asked
  if type(given[given.n]) == "string" then
    asked, given[given.n] = dtypes.check(given[given.n], "dtype"), nil
  end
  local dtype = asked or DEFAULT
  if dtype == "bool" then
    invalid "dtype is bool, which cannot count"
  end
  check.no_more("the call is dev:arange(start, stop, step, dtype)", table.unpack(given, 4, given.n))
  local start, stop, step = table.unpack(given[2] == nil and { 0, given[1], given[3] } or given, 1, 3)
  local check_kind = dtypes.of[dtype].family == "f" and check.number or check.integer
  start, stop = check_element(start, "start", dtype), check_kind(stop, "stop")
  step = step == nil and 1 or check_kind(step, "step")
  local count = count_of(start, stop, step)
  if count > shapes.MOST_ELEMENTS then
    invalid("dev:arange(start, stop, step, dtype) from %s to %s by %s would make over 2^59 elements", start, stop, step)
  elseif count < 1 then
    return device:empty(dtype, 0)
  end
  ---@cast count integer
  check_elements(start, step, count, asked)
  if dtypes.of[dtype].family ~= "f" then
    return generate(device, dtype, count, "arange", start, step)
  end
  step = count > 1 and step or 0 -- which may be past the range of floats
  local real = dtypes.widest_float(devices.info_of(device))
  return generate(
    device,
    dtype,
    count,
    "arange",
    start,
    step,
    start - dtypes.stored(start, real),
    step - dtypes.stored(step, real)
  )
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
  local dtype = options.dtype == nil and DEFAULT or dtypes.check(options.dtype, "dtype")
  local floating = dtypes.of[dtype].family == "f"
  local low = options.low == nil and 0 or check_element(options.low, "low", options.dtype)
  local high = options.high ~= nil and check_element(options.high, "high", options.dtype)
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
  local dtype = options.dtype == nil and DEFAULT or dtypes.check(options.dtype, "dtype")
  if dtypes.of[dtype].family ~= "f" then
    invalid("dtype must be one of the floats, got %s", check.show(dtype))
  end
  local mean = options.mean == nil and 0 or check_element(options.mean, "mean", options.dtype)
  local deviation = options.deviation == nil and 1 or check.number(options.deviation, "deviation", 0)
  return generate(device, dtype, shape, "normal", seed_of(options), mean, check_element(deviation, "deviation", dtype))
end

return sequences
