--- The same problem with as few axes as its layout allows. Pure: no device is needed.
local problem = require "lunacl.linalg.problem"

--- With no stride, a transposed convolution is a plain one whose taps run backwards.
---@param p lunacl.Problem
local function drop_phases(p)
  for _, axis in ipairs(p.axes) do
    axis.stride = axis.size == 1 and 1 or axis.stride
  end
  for _, axis in ipairs(p.axes) do
    if axis.stride > 1 then
      return
    end
  end
  p.phased = nil
  for _, axis in ipairs(p.axes) do
    p.w_start, axis.w = p.w_start + (axis.taps - 1) * axis.w, -axis.w
    axis.pad = (axis.taps - 1) * axis.dilation - axis.pad
  end
end

--- An axis with no padding is a mere loop if it has only one tap, or only one output.
---@param axis lunacl.FilterAxis
---@return "outputs"|"taps"|false extent that the loop runs over
local function loop_of(axis)
  local is_inside = axis.pad == 0 and problem.span(axis.outputs, axis.stride, axis.taps, axis.dilation) <= axis.size
  return is_inside and (axis.taps == 1 and "outputs" or axis.outputs == 1 and "taps")
end

--- Whether an outer loop goes on where such an axis ends.
---@param outer lunacl.Loop|lunacl.FilterAxis
---@param inner lunacl.FilterAxis
---@param extent "outputs"|"taps"
---@return boolean
local function continues(outer, inner, extent)
  for _, array in ipairs(extent == "taps" and { "x", "w" } or { "x", "y", "r" }) do
    if outer[array] ~= inner[array] * inner.size then
      return false
    end
  end
  return true
end

---@param p lunacl.Problem
---@param whole lunacl.Problem
local function merge_axes(p, whole)
  local axes, last, last_extent = {}, p.axes[1], nil
  for a, axis in ipairs(p.axes) do
    local model = whole.axes[a]
    local extent = loop_of(model) and loop_of(axis)
    axis.stride, axis.dilation = model.outputs == 1 and 1 or axis.stride, axis.taps == 1 and 1 or axis.dilation
    if extent then
      axis.x, axis.size, axis.stride, axis.dilation = axis.x * axis.stride * axis.dilation, axis[extent], 1, 1
    end
    if extent and extent == last_extent and continues(axis, last, extent) then
      last.size = last.size * axis.size
      last[extent] = last.size
    elseif not extent or model[extent] > 1 then
      axes[#axes + 1], last, last_extent = axis, axis, extent
    end
  end
  if last_extent == "taps" and (p.inputs.count == 1 or continues(p.inputs, last, "taps")) then
    p.inputs, axes[#axes] = problem.loop(p.inputs.count * last.size, last.x, last.w), nil
  end
  if #axes == 0 then
    axes[1], p.images = problem.pointwise_axis(p.images), problem.loop(1)
  end
  p.axes = axes
end

---@param original lunacl.Problem
---@param whole lunacl.Problem? of which it is a tile. It keeps the axes that the whole does, and so its order of sums.
---@return lunacl.Problem
return function(original, whole)
  local p = problem.copy(original)
  if p.phased then
    drop_phases(p)
  end
  if not p.phased and not p.border then
    merge_axes(p, whole or p)
  end
  -- A step that is never taken must not spoil an alignment.
  for _, name in ipairs(problem.LOOPS) do
    p[name] = p[name].count == 1 and problem.loop(1) or p[name]
  end
  for array, offset in pairs(p.offsets) do
    p.offsets[array] = offset % 16
  end
  return p
end
