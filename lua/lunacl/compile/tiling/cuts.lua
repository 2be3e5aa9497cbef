--- The storages at which a pass could be cut in two, by keeping them whole. Pure: no device is needed.
local nodes = require "lunacl.plan.nodes"
local regions = require "lunacl.compile.tiling.regions"
local sizes = require "lunacl.compile.tiling.sizes"

local cuts = {}

--- A storage that a pass makes and reads, with places among its units.
---@class lunacl.Span
---@field storage integer
---@field begun integer that of its first writer
---@field made integer? of its last, if the pass makes all of it and reads it afterwards, and so could keep it
---@field read integer of its last reader

---@param pass lunacl.Pass
---@param homes table<integer, lunacl.Home>
---@return lunacl.Span[] keepable
---@return lunacl.Span[] all
local function spans_of(pass, homes)
  local stored, spans, known, keepable = pass.graph.stored, {}, {}, {}
  for place, unit in ipairs(pass.units) do
    for _, access in ipairs(unit.reads) do
      local span = known[access.view.storage]
      if span then
        spans[#spans + 1], span.read = not span.read and span or nil, place
      end
    end
    for _, access in ipairs(unit.writes) do
      local storage = access.view.storage
      local span = known[storage] or { storage = storage, begun = place }
      span.made = access.framed and stored[storage].last == unit.index and not homes[storage] and place or nil
      known[storage] = span
    end
  end
  for _, span in ipairs(spans) do
    span.made = span.made and span.made < span.read and span.made or nil
    keepable[#keepable + 1] = span.made and span or nil
  end
  return keepable, spans
end

--- The storages at which to cut a pass in two: the fewest bytes that cross a place near its middle, where none is only
--- partly written. Those that skip half of the pass are left to be made again, unless nothing else crosses.
---@param pass lunacl.Pass
---@param homes table<integer, lunacl.Home>
---@return integer[]?
function cuts.middle(pass, homes)
  local count, keepable, spans = #pass.units, spans_of(pass, homes)
  local crossing, best, least = {}, keepable[1] and { keepable[(#keepable + 1) // 2].storage }, math.huge
  for _, span in ipairs(spans) do
    local counts = pass.graph.stored[span.storage].is_heavy and span.read - span.begun <= (count + 1) // 2
    for place = span.begun, counts and span.read - 1 or 0 do
      crossing[place] = crossing[place] or {}
      table.insert(crossing[place], span)
    end
  end
  for place = 1, count - 1 do
    local cut, bytes = {}, 0
    for i, span in ipairs(crossing[place] or {}) do
      local is_whole = (span.made or count) <= place
      cut[i], bytes = span.storage, bytes + (is_whole and pass.graph.stored[span.storage].bytes or math.huge)
    end
    local distance = math.abs(2 * place - count) / count
    bytes = bytes * (1 + distance) * (distance > 0.5 and 1e6 or 1)
    if cut[1] and bytes < least then
      best, least = cut, bytes
    end
  end
  return best
end

--- The last small storage that even the smallest tile needs all of, such as a classifier's features.
---@param pass lunacl.SizedPass
---@param homes table<integer, lunacl.Home>
---@param most number bytes that it may have
---@return integer[]?
function cuts.narrow(pass, homes, most)
  local can_keep = {}
  for _, span in ipairs((spans_of(pass, homes))) do
    can_keep[span.storage] = true
  end
  for _, slot in ipairs(regions.of(pass, sizes.middle(pass, pass.sizing.shape)).slots) do
    local stored = can_keep[slot.storage] and pass.graph.stored[slot.storage]
    if stored and stored.is_heavy and slot.bytes == stored.bytes and slot.bytes <= most then
      return { slot.storage }
    end
  end
  return nil
end

--- The storages that a pass makes on the way, at which the passes after it could start.
---@param graph lunacl.LoweredGraph
---@param goals integer[]
---@param homes table<integer, lunacl.Home>
---@return integer[]
function cuts.frontier(graph, goals, homes)
  local after, list = nodes.with(homes, {}), {}
  local spans = spans_of(regions.pass(graph, goals, homes), homes)
  for _, span in ipairs(spans) do
    after[span.storage] = graph.stored[span.storage].is_heavy and "host" or nil
  end
  for _, goal in ipairs(goals) do
    after[goal] = "host"
  end
  local reads = regions.pass(graph, regions.pending(graph.goals, after), after).reads
  for _, span in ipairs(spans) do
    list[#list + 1] = reads[span.storage] and span.storage or nil
  end
  return list
end

return cuts
