--- What take and scatter share: indices, of which only the device can tell whether each names an element.
local check = require "lunacl.support.check"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local layout = require "lunacl.support.layout"
local shapes = require "lunacl.support.shapes"
local view = require "lunacl.plan.view"

local picking = {}

--- A new buffer for an argument that is a table.
---@param value any
---@param name string
---@param device lunacl.Device
---@param dtype lunacl.Dtype
---@return lunacl.Buffer?
function picking.listed(value, name, device, dtype)
  return type(value) == "table" and errors.renaming("data", name, device.array, device, value, dtype) or nil
end

---@param indices any
---@param device lunacl.Device
---@return lunacl.Buffer
function picking.check_indices(indices, device)
  if not dtypes.of[check.buffer_on(indices, "indices", device).dtype].family:find "[iu]" then
    errors.invalid("indices must be integers, got %s; x[mask] takes a mask", shapes.show(indices.shape, indices.dtype))
  end
  return indices
end

--- Raises for the first index that names no element, if a kernel has met one.
---@param fault lunacl.Buffer
---@param indices lunacl.Buffer
---@param count integer
---@param owner string
local function check_fault(fault, indices, count, owner)
  for i, index in ipairs(fault:totable()[1] ~= 0 and indices:reshape(-1):totable() or {}) do
    if not layout.place(index, count) or index < 0 and indices.dtype == "uint64" then
      layout.refuse_place(index, count, ("element %d of indices"):format(i), owner)
    end
  end
end

--- Surrounds the steps of `add` with those that wait for its kernels' word on the indices.
---@param plan lunacl.Plan
---@param indices lunacl.View
---@param count integer of the elements that they pick among
---@param x lunacl.View
---@param add fun(fault: lunacl.View)? nil if there is nothing to launch, and the host must look
function picking.checking(plan, indices, count, x, add)
  local fault = plan:workspace("uint32", 1)
  plan:host("fill", nil, fault, add and 0 or 1)
  if add then
    add(fault)
  end
  plan:host("check the indices", check_fault, fault, view.distinct(indices), count, shapes.show(x.shape, x.dtype))
end

return picking
