--- Filtering a part of an array at a time, for the filters that make several arrays of their input's size.
local boxes = require "lunacl.plan.boxes"
local core = require "lunacl.core"
local fold = require("lunacl.linalg.problem").fold
local runner = require "lunacl.plan.runner"

--- Those arrays take at most about so many bytes for each element.
local BYTES_OF_AN_ELEMENT = 48

--- The first part has this much room, and a quarter of the input and the output. Each later try has a quarter of that.
local SPARE_BYTES, MOST_TRIES = 1 << 20, 3

--- The stretches of an axis that make up some places on it and beyond its ends, as indices of a buffer.
---@param first integer from 0
---@param count integer
---@param size integer
---@param border lunacl.Border
---@return {from: integer[], to: integer[]}[]
local function stretches_of(first, count, size, border)
  local list, place = {}, first
  while place < first + count do
    local source, length = fold(place, size, border), 1
    local step = place + 1 < first + count and fold(place + 1, size, border) - source or 1
    while
      math.abs(step) <= 1
      and place + length < first + count
      and fold(place + length, size, border) == source + length * step
    do
      length = length + (source == place and step == 1 and math.min(size, first + count) - place - length or 1)
    end
    local from = { source + 1, source + 1 + (length - 1) * step, step < 0 and length > 1 and -1 or 1 }
    list[#list + 1], place = { from = from, to = { place - first + 1, place - first + length } }, place + length
  end
  return list
end

---@param target lunacl.Buffer
---@param x lunacl.Buffer
---@param box lunacl.Box of x, which may reach past its edges
---@param border lunacl.Border
---@param from table
---@param to table
local function gather(target, x, box, border, from, to)
  local axis = #from + 1
  if not box[axis] then
    target[to] = x[from]
    return
  end
  for _, stretch in ipairs(stretches_of(box[axis].first, box[axis].count, x.shape[axis], border)) do
    from[axis], to[axis] = stretch.from, stretch.to
    gather(target, x, box, border, from, to)
    from[axis], to[axis] = nil, nil
  end
end

--- The box with what the taps reach around it. A filter adds a constant border itself, and any border to a whole axis.
---@param box lunacl.Box
---@param shape integer[]
---@param traits lunacl.FilterTraits
---@return lunacl.Box
local function widened(box, shape, traits)
  for a, taps in ipairs(traits.taps) do
    local axis = #shape + 1 - a
    local low, high = box[axis].first - taps // 2, box[axis].first + box[axis].count + taps // 2
    if traits.border == "constant" or box[axis].count == shape[axis] then
      low, high = math.max(low, 0), math.min(high, shape[axis])
    end
    box = boxes.with(box, axis, low, high - low)
  end
  return box
end

--- Has `work` filter all of x into out or, if memory is short, each part of x with its surroundings.
---@param x lunacl.Buffer
---@param out lunacl.Buffer
---@param traits lunacl.FilterTraits
---@param whole_axis integer? that is not cut
---@param work fun(x: lunacl.Buffer, out: lunacl.Buffer)
return function(x, out, traits, whole_axis, work)
  local shape = x.shape
  local function bytes_of(box)
    local wide = widened(whole_axis and boxes.with(box, whole_axis, 0, shape[whole_axis]) or box, shape, traits)
    return boxes.count(wide) * 1.0 * BYTES_OF_AN_ELEMENT
  end
  local function filter_part(box)
    local wide, inner, outer = widened(box, shape, traits), {}, {}
    local part <close> = x.device:empty(x.dtype, boxes.shape(wide))
    local result <close> = x.device:empty(out.dtype, part.shape)
    gather(part, x, wide, traits.border, {}, {})
    work(part, result)
    for axis, run in ipairs(box) do
      local skipped = run.first - wide[axis].first
      inner[axis], outer[axis] = { skipped + 1, skipped + run.count }, { run.first + 1, run.first + run.count }
    end
    out[outer] = result[inner]
  end
  core.at_once(runner.shrinking, 0, function(try)
    if try == 0 then
      return work(x, out)
    end
    boxes.each(boxes.whole(shape), (x.bytes + out.bytes + 4 * SPARE_BYTES) / 4 ^ try, bytes_of, filter_part)
  end, function(try)
    return try < MOST_TRIES and try + 1 or nil
  end)
end
