--- A layer that is quicker on copies of its arrays in another layout: mostly with channels last, where the caller has
--- them in planes. It is done in slabs, so the copies take little memory. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local epilogue = require "lunacl.linalg.epilogue"
local layout = require "lunacl.support.layout"
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local shapes = require "lunacl.support.shapes"
local tuning = require "lunacl.runtime.tuning"
local view = require "lunacl.plan.view"

local staging = {}

--- A slab starts at a multiple of so many rows, times their dilation. That is on any kernel's grid, and leaves its
--- margins a small part.
local GRAIN = 12

--- Which arrays are copied, and to what.
---@class lunacl.Staging
---@field is_last boolean whether they get their channels last, or else in planes
---@field x boolean
---@field y boolean and with it the residual

--- An array like this in a layout.
---@param v lunacl.View
---@param axis integer of its channels
---@param is_last boolean
---@param storage integer
---@return lunacl.View
local function laid_out(v, axis, is_last, storage)
  local strides = layout.strides_of(v.shape)
  for own = axis, is_last and #strides or 0 do
    strides[own] = own == axis and 1 or strides[own] * v.shape[axis]
  end
  return view.restrided(view.whole(storage, v.dtype, v.shape), 0, v.shape, strides)
end

--- The node on its copies. `copy` gives the storage for each, and is called only for an array that lies otherwise.
---@param node lunacl.LayerNode
---@param way lunacl.Staging
---@param copy fun(v: lunacl.View, place: integer?): integer
---@return lunacl.LayerNode
local function on_copies(node, way, copy)
  local axis = node.channel_axis --[[@as integer]]
  return nodes.with_views(node, function(v, place)
    local is_named = place == 1 and way.x or (not place or place == node.residual) and way.y
    local own = is_named and laid_out(v, axis, way.is_last, 0)
    local differs = own and not shapes.equal(layout.packed(own).strides, layout.packed(v).strides)
    return differs and laid_out(v, axis, way.is_last, copy(v, place)) or v
  end) --[[@as lunacl.LayerNode]]
end

--- The node as the kernels would see it if it were one slab, and the bytes of each copy.
---@param node lunacl.LayerNode
---@param way lunacl.Staging
---@return lunacl.LayerNode
---@return integer[]
function staging.whole(node, way)
  local sizes = {}
  return on_copies(node, way, function(v)
    sizes[#sizes + 1] = view.bytes(v)
    return 0
  end), sizes
end

--- The node for some places along an axis of its output.
---@param node lunacl.LayerNode
---@param axis integer
---@param first integer
---@param count integer
---@return lunacl.LayerNode
local function cut(node, axis, first, count)
  local reach, from, length, phase = node.operation.reach(node, axis), first, count, nil
  ---@cast reach -nil
  if reach.run then
    from, length, phase = reach.run(first, count)
  end
  local own = nodes.with_views(node, function(v, place)
    local along = not place and axis or reach[place]
    return along and view.narrowed(v, along, place == 1 and from or first, place == 1 and length or count) or v
  end)
  return nodes.with(own, node.operation.part(own, { [axis] = phase })) --[[@as lunacl.LayerNode]]
end

--- The slabs: whole images, or else rows of one. Nil if the copies are too large, and the node cannot be cut.
---@param node lunacl.LayerNode
---@param bytes number of all its copies
---@param most number for a slab
---@return lunacl.LayerNode[]?
local function slabs_of(node, bytes, most)
  local shape, list = node.outputs[1].shape, {}
  local axis = node.channel_axis == 2 and shape[1] > 1 and 1 or node.channel_axis + 1
  if bytes <= most then
    return { node }
  elseif not node.operation.reach(node, axis) then
    return nil
  end
  local grain = axis < node.channel_axis and 1 or GRAIN * node.geometry.axes[#shape + 1 - axis].dilation
  local grains = ceil_div(shape[axis], grain)
  local step = ceil_div(grains, ceil_div(grains, math.max(math.floor(grains * most / bytes), 1))) * grain
  for first = 0, shape[axis] - 1, step do
    local part = cut(node, axis, first, math.min(step, shape[axis] - first))
    local own = axis == 1 and step == 1 and slabs_of(part, bytes / shape[1], most)
      or bytes * step / shape[axis] <= 2 * most and { part }
    if not own then
      return nil
    end
    table.move(own, 1, #own, #list + 1, list)
  end
  return list
end

--- The slabs of a node, and the microseconds that their copies take.
---@param info lunacl.DeviceInfo
---@param node lunacl.LayerNode
---@param way lunacl.Staging
---@return lunacl.LayerNode[]? # nil if nothing would be copied, or too much
---@return number
function staging.slabs(info, node, way)
  local tuned, bytes, sizes = tuning.of(info).products.staging, 0, select(2, staging.whole(node, way))
  for _, size in ipairs(sizes) do
    bytes = bytes + size
  end
  local aligned = epilogue.aligned(node) --[[@as lunacl.LayerNode]]
  local slabs = bytes > 0 and slabs_of(aligned, bytes, tuned.bytes) or nil
  return slabs, slabs and (#slabs * (#sizes + 1) - 1) * tuned.launch + bytes * 1e-6 * tuned.megabyte or math.huge
end

--- Adds a slab's steps.
---@param plan lunacl.Plan
---@param slab lunacl.LayerNode
---@param way lunacl.Staging
---@param add fun(node: lunacl.LayerNode) adds the product
function staging.add(plan, slab, way, add)
  local own = on_copies(slab, way, function(v)
    return plan:workspace(v.dtype, v.shape).storage
  end)
  for place, v in nodes.views(own) do
    if v ~= slab.operands[place] then
      maps.add_copy(plan, v, slab.operands[place] --[[@as lunacl.View]])
    end
  end
  add(own)
  if own.outputs[1] ~= slab.outputs[1] then
    maps.add_copy(plan, slab.outputs[1], own.outputs[1])
  end
end

return staging
