--- Where a plan's storages lie. Those whose lifetimes do not meet share memory. Pure: no device is needed.
local view = require "lunacl.plan.view"

--- Of a storage in its block. It suits any vector, and a card's widest transaction.
local ALIGNMENT = 256

--- One allocation, which is made before step `first` and, unless it is a result, freed after step `last`.
---@class lunacl.Block
---@field bytes integer
---@field first integer
---@field last integer
---@field result lunacl.View?
---@field is_uncounted boolean?
---@field is_lent boolean? whether the caller has made it, and passes it after the operands
---@field [integer] lunacl.Berth from the lowest

---@class lunacl.Berth
---@field storage integer
---@field bytes integer
---@field first integer
---@field last integer
---@field block lunacl.Block
---@field offset integer

---@class lunacl.PlanMemory
---@field blocks lunacl.Block[]
---@field places table<integer, lunacl.Berth> by storage
---@field written table<integer, boolean> the operands that the plan writes to
---@field peak integer bytes of the blocks that are there at once
---@field largest integer bytes of one block
---@field kept integer bytes of what the plan keeps between calls, which the peak leaves out
---@field has_workspace boolean or any of that

--- The lowest offset at which the place is clear of those that are alive with it, and its rank among the block's.
---@param block lunacl.Block
---@param place lunacl.Berth
---@param bytes number that the block may have
---@return integer?
---@return integer
local function gap_in(block, place, bytes)
  local offset = 0
  for _, other in ipairs(block) do
    if other.first <= place.last and place.first <= other.last then
      if offset + place.bytes <= other.offset then
        break
      end
      offset = math.max(offset, (other.offset + other.bytes + ALIGNMENT - 1) & -ALIGNMENT)
    end
  end
  local rank = #block + 1
  while rank > 1 and block[rank - 1].offset > offset do
    rank = rank - 1
  end
  return offset + place.bytes <= bytes and offset or nil, rank
end

--- Puts the place in the block that it keeps alive for the least longer, or in a new one.
---@param blocks lunacl.Block[]
---@param place lunacl.Berth
---@param is_tight boolean whether no block may live longer for it
local function settle(blocks, place, is_tight)
  local best, least, best_offset, best_rank = nil, is_tight and 1 or math.huge, 0, 1
  for _, block in ipairs(blocks) do
    local longer = (math.max(block.first - place.first, 0) + math.max(place.last - block.last, 0)) * 1.0 * block.bytes
    if longer < least then
      local offset, rank = gap_in(block, place, block.bytes)
      if offset then
        best, least, best_offset, best_rank = block, longer, offset, rank
      end
    end
  end
  if not best then
    best = { bytes = place.bytes, first = place.first, last = place.last }
    blocks[#blocks + 1] = best
  end
  best.first, best.last = math.min(best.first, place.first), math.max(best.last, place.last)
  place.block, place.offset = best, best_offset
  table.insert(best, best_rank, place)
end

--- Puts the place in the first of a tile's blocks that can grow to hold it, or in a new one.
---@param blocks lunacl.Block[]
---@param place lunacl.Berth
---@param most integer bytes of a block
---@param after integer the step after the last
local function lodge(blocks, place, most, after)
  for i = 1, #blocks + 1 do
    local block = blocks[i] or { bytes = 0, first = 1, last = after, is_lent = true }
    local offset, rank = gap_in(block, place, blocks[i] and most or math.huge)
    if offset then
      blocks[i], place.block, place.offset = block, block, offset
      block.bytes = math.max(block.bytes, offset + place.bytes, 1)
      return table.insert(block, rank, place)
    end
  end
end

--- The places, from the largest, and the first step that uses an operand which the plan writes to.
---@param plan lunacl.Plan
---@param written table<integer, boolean>
---@param tile lunacl.TileTerms?
---@return lunacl.Berth[] list
---@return table<integer, lunacl.Berth> places
---@return integer?
local function lifetimes(plan, written, tile)
  local list, places, committed = {}, {}, nil
  local function use(storage, number)
    if not places[storage] then
      places[storage] = { storage = storage, bytes = plan.sizes[-storage], first = number }
      list[#list + 1] = places[storage]
    end
    places[storage].last = number
  end
  for storage in pairs(tile and tile.given or {}) do
    use(storage, 1)
  end
  for number, step in ipairs(plan.steps) do
    for _, v in ipairs(step) do
      local storage = view.is(v) and v.storage or 0
      committed = committed or written[storage] and number
      if storage < 0 then
        use(storage, number)
      end
    end
  end
  for storage in pairs(tile and tile.wanted or {}) do
    use(storage, #plan.steps + 1)
  end
  table.sort(list, function(a, b)
    return a.bytes > b.bytes or a.bytes == b.bytes and a.storage > b.storage
  end)
  return list, places, committed
end

--- A plan that has written to an operand cannot start again, so it has all its blocks before that.
---@param plan lunacl.Plan
---@param graph lunacl.Graph
---@param is_tight boolean true for the least peak, with more allocations
---@return lunacl.PlanMemory
return function(plan, graph, is_tight)
  local written, shared, own, after = {}, {}, {}, #plan.steps + 1
  for _, node in ipairs(graph.nodes) do
    for _, output in ipairs(node.outputs) do
      written[output.storage] = output.storage > 0 or nil
    end
  end
  local list, places, committed = lifetimes(plan, written, graph.tile)
  for _, result in ipairs(graph.results) do
    local place = places[result.storage] or { first = after }
    own[#own + 1] = { bytes = view.bytes(result), first = place.first, last = after, result = result }
    places[result.storage], place.block, place.offset = place, own[#own], 0
  end
  for _, place in ipairs(list) do
    if plan.uncounted[place.storage] then
      own[#own + 1] = { bytes = place.bytes, first = place.first, last = place.last, is_uncounted = true }
      place.block, place.offset = own[#own], 0
    elseif graph.tile then
      lodge(shared, place, plan.info.max_allocation, after)
    elseif not place.block then
      settle(shared, place, is_tight and (graph.is_repeatable or not committed))
    end
  end
  local blocks, changes, bytes, peak, largest = table.move(shared, 1, #shared, #own + 1, own), {}, 0, 0, 0
  for _, block in ipairs(blocks) do
    local counted = block.is_uncounted and 0 or block.bytes
    largest = math.max(largest, block.bytes)
    block.first = graph.is_repeatable and block.first or math.min(block.first, committed or after)
    changes[block.first] = (changes[block.first] or 0) + counted
    changes[block.last + 1] = (changes[block.last + 1] or 0) - counted
  end
  for number = 1, after do
    bytes = bytes + (changes[number] or 0)
    peak = math.max(peak, bytes)
  end
  local memory = { blocks = blocks, places = places, written = written, peak = peak, largest = largest }
  memory.kept, memory.has_workspace = 0, #shared + #plan.kept > 0
  for _, derived in ipairs(plan.kept) do
    memory.kept, memory.largest =
      memory.kept + view.bytes(derived.out), math.max(memory.largest, view.bytes(derived.out))
  end
  return memory
end
