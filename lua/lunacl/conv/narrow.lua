--- What the kernels for layers with few input channels in a group share. They write channels last, and repack their
--- weights. Pure: no device is needed.
local launch = require "lunacl.linalg.launch"
local maps = require "lunacl.array.maps"
local view = require "lunacl.plan.view"
local with = require("lunacl.plan.nodes").with

local narrow = {}

--- A picture has at most so many channels.
narrow.FEW_INPUTS = 4

--- If the channels of all groups follow one another in an array, the largest power of two up to 16 that divides each
--- pixel's place.
---@param p lunacl.Problem
---@param array "x"|"y"|"r"
---@return integer?
function narrow.alignment(p, array)
  local own, bits = array == "x" and p.inputs or p.channels, 16 | p.offsets[array] | p.images[array]
  for _, axis in ipairs(p.axes) do
    bits = bits | (axis[array == "x" and "size" or "outputs"] > 1 and axis[array] or 0)
  end
  local is_dense = (own.count == 1 or own[array] == 1) and (p.groups.count == 1 or p.groups[array] == own.count)
  return is_dense and bits & -bits or nil
end

--- Whether y and the residual have vectors of channels that are aligned to so many elements.
---@param p lunacl.Problem
---@param lanes integer
---@return boolean
function narrow.has_vectors(p, lanes)
  local residual = (p.has_residual or p.is_numbered) and (narrow.alignment(p, "r") or 0) or lanes
  return math.min(narrow.alignment(p, "y") or 0, residual) >= lanes
end

--- A count, and its step in w.
---@alias lunacl.WeightLoop {[1]: integer, [2]: integer, pitch: integer?}

--- A copy of the weights in another order. What lies between the rows of a loop with a pitch is undefined.
---@param plan lunacl.Plan
---@param p lunacl.Problem
---@param w lunacl.View
---@param dtype lunacl.Dtype
---@param loops lunacl.WeightLoop[]|{zeroes: integer?} from the innermost; so many zeroes follow the weights
---@return lunacl.View
function narrow.repacked(plan, p, w, dtype, loops)
  local shape, from, to, size, zeroes = { 1 }, { 0 }, { 0 }, 1, loops.zeroes or 0
  for _, loop in ipairs(loops) do
    if loop[1] > 1 then
      table.insert(shape, 1, loop[1])
      table.insert(from, 1, loop[2])
      table.insert(to, 1, size)
    end
    size = loop.pitch or size * loop[1]
  end
  local name = ("%s from %d by %s to %s"):format(
    table.concat(shape, "x"),
    p.w_start,
    table.concat(from, " "),
    table.concat(to, " ")
  )
  return plan:derived(name .. dtype .. zeroes, w, dtype, size + zeroes, function(own, source, out)
    maps.add_fill(own, view.narrowed(out, 1, size, zeroes), 0)
    local taps = view.restrided(source, source.offset + p.w_start, shape, from)
    maps.add_copy(own, view.restrided(out, out.offset, shape, to), taps)
  end)
end

--- Adds a product's one launch.
---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Problem
---@param arrays lunacl.ProductArrays
---@param w lunacl.View repacked
---@param band integer
---@param ... integer? the kernel's arguments after a product's
function narrow.add(plan, build, p, arrays, w, band, ...)
  local variant = build.variant --[[@as lunacl.ProductVariant]]
  local add = launch.adder(plan, build, p, with(arrays, { w = w }), { parts = 1, part_depth = 0, band = band })
  local groups = variant.groups(p, 1)
  add(1, groups, groups * variant.group_work, arrays.x, arrays.y, ...)
end

return narrow
