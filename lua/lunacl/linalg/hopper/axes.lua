--- A problem's pixels along the four axes of hopper_job.cl, and the box of them that a tile takes.
--- Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local problem = require "lunacl.linalg.problem"
local with = require("lunacl.plan.nodes").with

local axes = {}

--- The copy engine's limits: the alignment of addresses and strides, a box's side, and the places that it may skip.
local CHUNK, LONGEST_SIDE, LONGEST_STRIDE = 16, 256, 8

--- Coordinates have 32 bits, and strides 40.
local LONGEST_AXIS, LONGEST_STEP = 1 << 30, 1 << 37

---@class lunacl.BoxAxis: lunacl.FilterAxis
---@field bias integer? if it is a stack, its step in channels

local UNIT = problem.pointwise_axis(problem.loop(1))

--- Whether the copy engine can start a row so many elements on.
---@param p lunacl.Problem
---@param step integer
---@return boolean
function axes.is_aligned(p, step)
  return step >= 0 and step < LONGEST_STEP and step * dtypes.of[p.input].size % CHUNK == 0
end

---@param axis lunacl.FilterAxis
---@return boolean
local function is_loop(axis)
  return axis.taps == 1 and axis.pad == 0 and axis.stride == 1 and axis.size == axis.outputs
end

---@param p lunacl.Problem
---@return lunacl.BoxAxis[] # with loops joined where they can be
local function pixel_axes(p)
  local list, given = {}, { table.unpack(p.axes) }
  given[#given + 1] = problem.pointwise_axis(p.images)
  for _, axis in ipairs(given) do
    local last, is_plain = list[#list], is_loop(axis)
    local joins = last and is_plain and is_loop(last) and last.size * axis.size < LONGEST_AXIS
    if joins and axis.x == last.x * last.size and axis.y == last.y * last.size and axis.r == last.r * last.size then
      list[#list] = with(last, { size = last.size * axis.size, outputs = last.size * axis.size })
    elseif not is_plain or axis.size > 1 then
      list[#list + 1] = axis
    end
  end
  return list
end

---@param p lunacl.Problem
---@param axis lunacl.BoxAxis
---@return boolean
local function can_copy(p, axis)
  local function runs(count, step)
    return count == 1 or step > 0 and axes.is_aligned(p, step)
  end
  local reach = math.abs(axis.pad) + axis.outputs * 1.0 * axis.stride + axis.taps * 1.0 * axis.dilation
  return runs(axis.size, axis.x)
    and runs(axis.outputs, axis.y)
    and (not p.has_residual or runs(axis.outputs, axis.r))
    and axis.stride <= LONGEST_STRIDE
    and math.max(axis.size, axis.outputs, reach) < LONGEST_AXIS
end

--- Nil if the copy engine cannot move the problem's x, y and residual.
---@param p lunacl.Problem
---@return lunacl.BoxAxis[]?
function axes.of(p)
  local inputs, channels, offsets = p.inputs, p.channels, p.offsets
  if p.phased or inputs.x ~= 1 or channels.y ~= 1 or (p.has_residual or p.is_numbered) and channels.r ~= 1 then
    return nil
  end
  local starts = (offsets.x | offsets.y | (p.has_residual and offsets.r or 0)) % CHUNK | inputs.count | channels.count
  local list, stacks = pixel_axes(p), {}
  for i, loop in ipairs { p.groups, p.batches } do
    local axis = with(problem.pointwise_axis(loop), { w = loop.w, bias = i == 1 and channels.count or 0 })
    stacks[#stacks + 1] = loop.count > 1 and with(axis, loop.x == 0 and { size = 1, stride = 0 } or {}) or nil
  end
  if #list + #stacks > 4 or not axes.is_aligned(p, starts) or starts >= LONGEST_AXIS then
    return nil
  end
  for a = 1, 4 do
    list[a] = list[a] or stacks[a - 4 + #stacks] or UNIT
    if not can_copy(p, list[a]) then
      return nil
    end
  end
  return list
end

--- A patch holds the pixels for all taps along the first `halo` axes. Along the others each tap has its own.
---@class lunacl.PixelBox
---@field [integer] integer outputs along each axis
---@field sides integer[] of its patch
---@field halo integer
---@field rows integer of its patch
---@field patch_taps integer that share one
---@field count number of boxes

--- More rows than this, beyond twice those of a tile, would leave too little room for the weights.
local SPARE_ROWS = 64

--- The sides worth trying: those that cover the axis evenly in a few boxes, and powers of two.
---@param outputs integer
---@param most integer
---@return integer[]
local function sides_for(outputs, most)
  local list = {}
  for i = 0, 12 do
    local side = math.min(i == 0 and most or i <= 4 and ceil_div(outputs, i) or 1 << 12 - i, outputs)
    list[#list + 1], list[-side] = side <= most and not list[-side] and side or nil, true
  end
  return list
end

--- The box with the least work. A row of a patch takes about as long to copy as a pixel takes under one tap.
---@param list lunacl.BoxAxis[]
---@param pixels integer of a tile
---@return lunacl.PixelBox
function axes.box(list, pixels)
  local best, least, box, sides = nil, math.huge, {}, {}
  local function try(a, halo, room, count, rows, patch_taps)
    local axis = list[a]
    if not axis then
      -- Eight neighbouring pixels are fetched at once, and collide in local memory if a patch's edge parts them.
      local work = count * (pixels * (halo > 0 and box[1] % 8 > 0 and 1.02 or 1) + rows / patch_taps)
      if work < least and rows <= 2 * pixels + SPARE_ROWS then
        least, best = work, { halo = halo, rows = rows, patch_taps = patch_taps, count = count, table.unpack(box) }
        best.sides = { table.unpack(sides) }
      end
      return
    end
    local most = axis.bias and 1 or math.min(room, LONGEST_SIDE // axis.stride)
    local is_last = a > halo and (a == 4 or list[a + 1].bias or list[a + 1] == UNIT)
    for _, side in ipairs(is_last and { math.min(most, axis.outputs) } or sides_for(axis.outputs, most)) do
      box[a], sides[a] = side, a <= halo and problem.span(side, 1, axis.taps, axis.dilation) or side
      if sides[a] <= LONGEST_SIDE then
        local boxes, shared = ceil_div(axis.outputs, side), a <= halo and axis.taps or 1
        try(a + 1, halo, room // side, count * boxes, rows * sides[a], patch_taps * shared)
      end
    end
  end
  for halo = 0, list[1].stride > 1 and 0 or list[2].stride > 1 and 1 or 2 do
    if halo == 0 or list[halo].taps > 1 then
      try(1, halo, pixels, 1.0, 1, 1)
    end
  end
  return best --[[@as lunacl.PixelBox]]
end

return axes
