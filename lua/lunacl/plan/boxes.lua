--- Doing an operation a box of its result at a time, where its workspace would not fit. Pure: no device is needed.
local dtypes = require "lunacl.support.dtypes"
local view = require "lunacl.plan.view"

local boxes = {}

---@param shape integer[]
---@return lunacl.Box
function boxes.whole(shape)
  local box = {}
  for axis, extent in ipairs(shape) do
    box[axis] = { first = 0, count = extent }
  end
  return box
end

---@param box lunacl.Box
---@return integer[]
function boxes.shape(box)
  local shape = {}
  for axis, run in ipairs(box) do
    shape[axis] = run.count
  end
  return shape
end

---@param box lunacl.Box
---@return integer # of its elements
function boxes.count(box)
  local count = 1
  for axis = 1, #box do
    count = count * box[axis].count
  end
  return count
end

--- A copy with another run along one axis.
---@param box lunacl.Box
---@param axis integer
---@param first integer
---@param count integer
---@return lunacl.Box
function boxes.with(box, axis, first, count)
  local own = { table.unpack(box) }
  own[axis] = { first = first, count = count }
  return own
end

--- Halves a box until each part needs at most `room` bytes, or no cut saves a tenth, and visits the parts.
---@param box lunacl.Box
---@param room number
---@param bytes_of fun(box: lunacl.Box): number
---@param visit fun(box: lunacl.Box)
function boxes.each(box, room, bytes_of, visit)
  local bytes, best = bytes_of(box), nil
  local least = 0.9 * bytes
  for axis, run in ipairs(bytes > room and box or {}) do
    local half = run.count // 2
    local halves = { boxes.with(box, axis, run.first, half), boxes.with(box, axis, run.first + half, run.count - half) }
    local own = half > 0 and math.max(bytes_of(halves[1]), bytes_of(halves[2])) or math.huge
    if own < least then
      best, least = halves, 0.9 * own -- an outer axis keeps more elements together
    end
  end
  if not best then
    return visit(box)
  end
  boxes.each(best[1], room, bytes_of, visit)
  boxes.each(best[2], room, bytes_of, visit)
end

--- One of a chain of passes, each of which reads what the one before it made.
---@class lunacl.Stage
---@field dtype lunacl.Dtype of its result
---@field needs fun(box: lunacl.Box): lunacl.Box the part of its input for a part of its result
---@field add fun(out: lunacl.View, input: lunacl.View, box: lunacl.Box, input_box: lunacl.Box)
---@field bytes (fun(box: lunacl.Box, input_box: lunacl.Box): integer)? of its own workspace

--- Plans the chain from x to out. What lies between two stages is made only as far as the later one needs it next.
---@param plan lunacl.Plan
---@param stages lunacl.Stage[]
---@param x lunacl.View
---@param out lunacl.View
function boxes.chain(plan, stages, x, out)
  local function produce(number, target, whole)
    local stage, before = stages[number], stages[number - 1]
    boxes.each(whole, plan.share / #stages, function(box)
      local input = stage.needs(box)
      return (before and boxes.count(input) * 1.0 * dtypes.of[before.dtype].size or 0)
        + (stage.bytes and stage.bytes(box, input) or 0)
    end, function(box)
      local input_box, part = stage.needs(box), target
      local input = before and plan:workspace(before.dtype, boxes.shape(input_box)) or view.boxed(x, input_box)
      if before then
        produce(number - 1, input, input_box)
      end
      for axis, run in ipairs(box) do
        part = view.narrowed(part, axis, run.first - whole[axis].first, run.count)
      end
      stage.add(part, input, box, input_box)
    end)
  end
  produce(#stages, out, boxes.whole(out.shape))
end

return boxes
