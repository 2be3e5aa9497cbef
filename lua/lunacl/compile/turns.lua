--- Turning a storage: [images, channels, pixels] becomes [images, pixels, channels], and each of its views gets the
--- strides for that. Pure: no device is needed.
local dtypes = require "lunacl.support.dtypes"
local nodes = require "lunacl.plan.nodes"
local shapes = require "lunacl.support.shapes"
local view = require "lunacl.plan.view"

local turns = {}

---@class lunacl.Turn
---@field images integer
---@field channels integer
---@field pixels integer
---@field size integer bytes of an element

--- The turn that makes some axes of a view the innermost, or false if they are so, or none does.
---@param v lunacl.View
---@param mask integer with bit `axis` set for each
---@param bytes integer of its storage
---@return lunacl.Turn|false|nil # nil if the view does not move along them
function turns.of(v, mask, bytes)
  local size, pixels, span = dtypes.of[v.dtype].size, math.maxinteger, 0
  for axis, stride in ipairs(v.strides) do
    if mask >> axis & 1 == 1 and stride ~= 0 and v.shape[axis] > 1 then
      pixels, span = math.min(pixels, math.abs(stride)), math.max(span, math.abs(stride) * v.shape[axis])
    end
  end
  if span == 0 then
    return nil
  end
  local image = bytes // size
  for axis, stride in ipairs(v.strides) do
    image = v.shape[axis] > 1 and math.abs(stride) >= span and math.min(image, math.abs(stride)) or image
  end
  local divides = pixels > 1 and image % pixels == 0 and bytes % (image * size) == 0
  return divides and { images = bytes // (image * size), channels = image // pixels, pixels = pixels, size = size }
end

--- The view once its storage is turned, or nil if no strides give that.
---@param v lunacl.View
---@param turn lunacl.Turn
---@return lunacl.View?
function turns.view(v, turn)
  if view.count(v) == 0 then
    return v
  end
  local target = view.permuted(view.whole(v.storage, v.dtype, { turn.images, turn.pixels, turn.channels }), { 1, 3, 2 })
  return dtypes.of[v.dtype].size == turn.size and view.through(v, target) or nil
end

--- The node with two axes for each that runs on from a storage's pixels to its channels, or from those to its images.
---@param node lunacl.Node
---@param storage integer
---@param turn lunacl.Turn
---@return lunacl.Node
function turns.parted(node, storage, turn)
  local split = not node.operation.together and node.operation.split
  for _, v in ipairs(split and nodes.all_views(node) or {}) do
    for axis, extent in ipairs(v.storage == storage and #v.shape < shapes.MOST_DIMENSIONS and v.shape or {}) do
      for _, edge in ipairs { turn.pixels, turn.pixels * turn.channels } do
        local stride = math.abs(v.strides[axis])
        local inner = stride > 0 and edge % stride == 0 and edge // stride or 1
        if inner > 1 and inner < extent and extent % inner == 0 then
          return turns.parted((split --[[@as function]])(node, axis, inner), storage, turn)
        end
      end
    end
  end
  return node
end

--- The mask of a view's axes that run over its storage's channels.
---@param v lunacl.View
---@param turn lunacl.Turn
---@return integer
function turns.channels(v, turn)
  local mask = 0
  for axis, stride in ipairs(v.strides) do
    local place = math.abs(stride) // turn.pixels
    mask = mask | (v.shape[axis] > 1 and place >= 1 and place < turn.channels and 1 << axis or 0)
  end
  return mask
end

return turns
