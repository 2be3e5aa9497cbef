--- Arrays that are computed from weights and kept between calls: a job's constants, and what a plan derives from its
--- weights. Those with one signature and the same sources are one buffer. A trim or a shortage drops them all.
local core = require "lunacl.core"

local shelf = {}

local WEAK_KEYS, WEAK_VALUES = { __mode = "k" }, { __mode = "v" }

--- An operand that is found changed in so many runs in a row is no weight.
local MOST_CHANGES = 2

---@class lunacl.KeptArray
---@field signature string what it has in common with the same array of another job, on the same operands
---@field positions integer[] of the operands that it depends on

--- The arrays that one job or plan keeps.
---@class lunacl.Keeping
---@field [integer] lunacl.KeptArray
---@field positions integer[] of all that they depend on
---@field changes table<integer, integer> for each of those, in how many runs in a row it has changed
---@field stamp string? of the positions, in the last run
---@field on_varying fun(position: integer)? is told of one that turns out to be no weight

---@param arrays lunacl.KeptArray[] which it completes
---@param on_varying fun(position: integer)?
---@return lunacl.Keeping
function shelf.keeping(arrays, on_varying)
  local positions, is_listed = {}, {}
  for _, array in ipairs(arrays) do
    for _, position in ipairs(array.positions) do
      positions[#positions + 1], is_listed[position] = not is_listed[position] and position or nil, true
    end
  end
  ---@cast arrays lunacl.Keeping
  arrays.positions, arrays.changes, arrays.on_varying = positions, {}, on_varying
  return arrays
end

--- A device's buffers by who keeps them, and the same by what they were computed from.
---@param device lunacl.Device
---@return {held: table<lunacl.Keeping, lunacl.Buffer[]>, known: table<string, lunacl.Buffer>}
local function shelf_of(device)
  local cache = device.cache
  cache[shelf] = cache[shelf] or { held = setmetatable({}, WEAK_KEYS), known = setmetatable({}, WEAK_VALUES) }
  return cache[shelf]
end

--- Counts the changes since the last run.
---@param keeping lunacl.Keeping
---@param stamp string
local function note_changes(keeping, stamp)
  local size, changes, last = #stamp // math.max(#keeping.positions, 1), keeping.changes, keeping.stamp or stamp
  for i, position in ipairs(keeping.positions) do
    local has_changed = stamp:sub((i - 1) * size + 1, i * size) ~= last:sub((i - 1) * size + 1, i * size)
    changes[position] = has_changed and (changes[position] or 0) + 1 or 0
    if changes[position] >= MOST_CHANGES and keeping.on_varying then
      keeping.on_varying(position)
    end
  end
  keeping.stamp = stamp
end

--- The arrays as they are for these operands. Only those that depend on one that has changed are computed.
---@param device lunacl.Device
---@param keeping lunacl.Keeping
---@param operands any[]
---@param compute fun(array: any, operands: any[]): lunacl.Buffer
---@param prepare fun(missing: any[])? is first shown those that will be
---@return lunacl.Buffer[]
function shelf.buffers(device, keeping, operands, compute, prepare)
  local own, stamp = shelf_of(device), core.stamp(operands, keeping.positions)
  if own.held[keeping] and stamp == keeping.stamp then
    keeping.changes = next(keeping.changes) and {} or keeping.changes
    return own.held[keeping]
  end
  local list, keys, missing = {}, {}, {}
  for i, array in ipairs(keeping) do
    keys[i] = array.signature .. core.stamp(operands, array.positions)
    list[i] = own.known[keys[i]] or false
    missing[#missing + 1] = not list[i] and array or nil
  end
  own.held[keeping] = nil
  if prepare then
    prepare(missing)
  end
  for i, array in ipairs(keeping) do
    list[i] = list[i] or own.known[keys[i]] or compute(array, operands)
    own.known[keys[i]] = list[i]
  end
  note_changes(keeping, stamp)
  own.held[keeping] = list
  return list
end

---@param device lunacl.Device
---@param keeping lunacl.Keeping
---@return boolean
function shelf.holds(device, keeping)
  return shelf_of(device).held[keeping] ~= nil
end

--- Leaves the buffers to the collector, unless another keeps them too.
---@param device lunacl.Device
---@param keeping lunacl.Keeping
function shelf.drop(device, keeping)
  shelf_of(device).held[keeping] = nil
end

return shelf
