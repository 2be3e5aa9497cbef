--- Random data for one job, and a check of its result against the same job in float64.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local dtypes = require "lunacl.support.dtypes"
local geometry = require "lunacl.conv.geometry"
local shapes = require "lunacl.support.shapes"

---@class bench.Case
---@field job bench.Job
---@field a lunacl.Buffer the first factor
---@field b lunacl.Buffer
---@field y lunacl.Buffer the result
---@field work fun()
---@field flops number
---@field expected lunacl.Buffer?
local Case = {}
Case.__index = Case

--- A function of the two factors and `out`.
---@param job bench.Job
---@return fun(a: lunacl.Buffer, b: lunacl.Buffer, out: lunacl.Buffer?): lunacl.Buffer
local function call_of(job)
  local options = { precision = job.precision }
  for name, value in pairs(job.options) do
    options[name] = value
  end
  local operation, x, w = job.operation, job.x, job.w
  local layer = conv[("%s%dd"):format(operation == "conv" and "conv" or "conv_transpose", #w - 2)]
  return function(a, b, out)
    options.out = out
    if operation == "matmul" then
      return a:matmul(b, options)
    elseif operation == "input_gradient" then
      return conv.input_gradient(x, b, a, options)
    elseif operation == "weight_gradient" then
      return conv.weight_gradient(a, w, b, options)
    end
    return layer(a, b, options)
  end
end

local squared_error = cl.fuse(function(y, expected)
  return (y - expected) * (y - expected)
end)

--- Poisons y, runs `work`, and returns y's relative error: NaN if any of it was left unwritten.
---@param work fun()
---@return number
function Case:error_of(work)
  if not self.expected then
    local a <close>, b = self.a:astype "float64", self.b:astype "float64"
    self.expected = call_of(self.job)(a, b)
    self.size = self.expected:dot(self.expected)
    b:free()
  end
  self.y:fill(0 / 0)
  work()
  local errors <close> = squared_error(self.y, self.expected)
  return math.sqrt(errors:sum() / self.size)
end

--- The error that the job may have.
---@return number
function Case:bound()
  return self.job.precision == "tf32" and 1e-3 or math.max(1e-5, 2.0 ^ -dtypes.of[self.job.dtype].digits)
end

function Case:__close()
  for _, name in ipairs { "a", "b", "y", "expected" } do
    local _ <close> = self[name] and self[name].base or self[name]
  end
end

--- With `is_hollow`, the buffers hold whatever was in their memory.
---@param device lunacl.Device
---@param job bench.Job
---@param is_hollow boolean?
---@return bench.Case
return function(device, job, is_hollow)
  local kind = job.operation == "transposed" and "transposed" or "forward"
  local y = job.operation == "matmul" and { job.x[1], job.w[2] }
    or geometry[kind](job.x, job.w, job.options, #job.w - 2).shape
  local order = job.operation == "input_gradient" and { y, job.w, job.x }
    or job.operation == "weight_gradient" and { job.x, y, job.w }
    or { job.x, job.w, y }
  local function draw(seed)
    local shape, axes = { table.unpack(order[seed]) }, { 1, 2, 3, 4, 5 }
    if job.channels_last then
      table.insert(shape, table.remove(shape, 2))
      table.insert(axes, 2, #shape)
    end
    local own = (is_hollow or seed == 3) and device:empty(job.dtype, shape)
      or device:random(shape, { seed = seed, low = -1, high = 1, dtype = job.dtype })
    return job.channels_last and own:permute(table.unpack(axes, 1, #shape)) or own
  end
  local a, b, out, call = draw(1), draw(2), draw(3), call_of(job)
  local products = job.operation == "matmul" and shapes.count(y) * 1.0 * job.w[1]
    or shapes.count(kind == "forward" and y or job.x) * 1.0 * shapes.count(job.w, 2)
  return setmetatable({
    job = job,
    a = a,
    b = b,
    y = out,
    flops = 2 * products,
    work = function()
      call(a, b, out)
    end,
  }, Case)
end
