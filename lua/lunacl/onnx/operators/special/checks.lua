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

--- Integers from 0 to `most`, as int64. Those on the device are checked there, as indices, when the work is done.
---@param name string
---@param x lunacl.Tensor
---@param most integer
---@return lunacl.Tensor
function checks.up_to(name, x, most)
  x = checks.integers(name, x)
  for _, value in ipairs(x.list or {}) do
    if value < 0 or value > most then
      invalid("%s has %d, but must be from 0 to %d", name, value, most)
    end
  end
  return x.list and x or views.counting(x.device, most + 1):take(1, x:lt(0):where(most + 1, x))
end

return checks
