--- What take and scatter share: indices, of which only the device can tell whether each names an element.
local check = require "lunacl.support.check"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local layout = require "lunacl.support.layout"
local shapes = require "lunacl.support.shapes"
local view = require "lunacl.plan.view"

local picking = {}

--- Indices stay in memory until they are checked, so a loop that picks at each turn waits after so many.
local MOST_WATCHED = 64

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

--- What some indices must keep to.
---@class lunacl.IndexRange
---@field count integer of the elements that they pick among
---@field owner string what those are of
---@field from_zero boolean? whether they count from 0, as ONNX's do

--- Raises for the first index that names no element.
---@param indices lunacl.Buffer
---@param range lunacl.IndexRange
local function check_range(indices, range)
  for i, index in ipairs(indices:reshape(-1):totable()) do
    local wraps = index < 0 and indices.dtype == "uint64"
    if range.from_zero and (wraps or index < -range.count or index >= range.count) then
      local message = "the index %d is out of range for an axis of %d of %s; it is element %d of the indices"
      errors.invalid(message, index, range.count, range.owner, i)
    elseif not range.from_zero and (wraps or not layout.place(index, range.count)) then
      layout.refuse_place(index, range.count, ("element %d of indices"):format(i), range.owner)
    end
  end
end

--- The word that kernels set if they meet a wrong index, and the indices of those. All that come before the plan's
--- deferred steps share one, so a job waits once.
---@param plan lunacl.Plan
---@return {fault: lunacl.View, ranges: lunacl.IndexRange[], [integer]: lunacl.View}
local function watch_of(plan)
  if not plan.notes[picking] then
    local watch = { fault = plan:workspace("uint32", 1), ranges = {} }
    plan.notes[picking] = watch
    plan:host("fill", nil, watch.fault, 0)
    plan:defer(function()
      plan.notes[picking] = nil
      plan:host("check the indices", function(fault, ...)
        for i, indices in ipairs(fault:totable()[1] ~= 0 and { ... } or {}) do
          check_range(indices, watch.ranges[i])
        end
      end, watch.fault, table.unpack(watch))
    end)
  end
  return plan.notes[picking]
end

--- Adds the steps of `add`, and one that waits for its kernels' word on the indices.
---@param plan lunacl.Plan
---@param indices lunacl.View
---@param count integer of the elements that they pick among
---@param x lunacl.View
---@param add fun(fault: lunacl.View)? nil if there is nothing to launch, and the host must look
---@param from_zero boolean?
function picking.checking(plan, indices, count, x, add, from_zero)
  local range = { count = count, owner = shapes.show(x.shape, x.dtype), from_zero = from_zero }
  if not add then
    return plan:host("check the indices", check_range, view.distinct(indices), range)
  end
  local watch = watch_of(plan)
  watch[#watch + 1], watch.ranges[#watch + 1] = view.distinct(indices), range
  add(watch.fault)
  if #watch == MOST_WATCHED then
    plan:add_deferred()
  end
end

return picking
