--- Checks of an operator's inputs. Each gives back the tensor that has passed.
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"
local views = require "lunacl.onnx.views"

local checks = {}

---@param name string
---@param x lunacl.Tensor
---@param shape integer[]
---@return lunacl.Tensor
function checks.shaped(name, x, shape)
  return shapes.equal(x.shape, shape) and x or invalid("%s is %s, but must be %s", name, x:show(), shapes.show(shape))
end

---@param name string
---@param x lunacl.Tensor
---@param rank integer
---@return lunacl.Tensor
function checks.at_least(name, x, rank)
  return x:ranked(name, rank, shapes.MOST_DIMENSIONS)
end

---@param name string
---@param x lunacl.Tensor
---@return lunacl.Tensor
function checks.floats(name, x)
  return x:is_float() and x or invalid("%s must be floats, but is %s", name, x:show())
end

--- As int64.
---@param name string
---@param x lunacl.Tensor
---@return lunacl.Tensor
function checks.integers(name, x)
  return x:is_float() and invalid("%s must be integers, but is %s", name, x:show()) or x:astype "int64"
end

--- Integers from 0 up to `count` and without that, as int64. The host checks those that it has. On the device, a
--- negative one becomes `count`, so that any operation that takes them as indices raises.
---@param name string
---@param x lunacl.Tensor
---@param count integer
---@return lunacl.Tensor
function checks.below(name, x, count)
  x = checks.integers(name, x)
  for _, value in ipairs(x.is_host and x.list or {}) do
    if value < 0 or value >= count then
      invalid("%s has %d, but must be from 0 to %d", name, value, count - 1)
    end
  end
  return x.is_host and x or x:lt(0):where(count, x)
end

--- The lengths of so many sequences of at most so many steps.
---@param x lunacl.Tensor
---@param batch integer
---@param steps integer
---@return lunacl.Tensor
function checks.lengths(x, batch, steps)
  x = checks.below("sequence_lens", checks.shaped("sequence_lens", x, { batch }), steps + 1)
  return x.is_host and x or views.counting(x.device, steps + 1):take(1, x)
end

return checks
