--- Running a pass: each tile's inputs go to its blocks, its plan is replayed, and its outputs go to their homes.
local boxes = require "lunacl.plan.boxes"
local ceil_div = require("lunacl.support.shapes").ceil_div
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local move = require("lunacl.array.copies").move
local new_courier = require "lunacl.compile.tiling.courier"
local regions = require "lunacl.compile.tiling.regions"
local runner = require "lunacl.plan.runner"
local schedules = require "lunacl.compile.tiling.schedules"
local sizes = require "lunacl.compile.tiling.sizes"
local tile_graphs = require "lunacl.compile.tiling.tile_graphs"
local tile_plans = require "lunacl.compile.tiling.tile_plans"
local totals = require "lunacl.compile.tiling.totals"
local view = require "lunacl.plan.view"

--- After a shortage the tiles take at most this share of what they did.
local SHRINKAGE = 0.8

--- If that makes a pass so many times as slow, another schedule is likely to be better.
local MOST_SLOWING = 3

--- What a pass needs of its job.
---@class lunacl.PassContext
---@field operands any[]
---@field whole table<integer, lunacl.Buffer|lunacl.Store> the homes, by storage
---@field room fun(): number
---@field measure fun(shortage: string) learns what the device really has
---@field progress fun(left: integer) is told of each tile, and how many the pass has after it
---@field is_last_resort boolean whether no schedule needs less

--- A pass that is under way.
---@class lunacl.Running
---@field pass lunacl.PlannedPass
---@field context lunacl.PassContext
---@field left lunacl.Box[] what is still to do, from the last
---@field totals table<integer, lunacl.Total> by storage
---@field reads {total: lunacl.Total, box: lunacl.Box, [integer]: table}[] of the last tile's shares of those
---@field blocks lunacl.Buffer[] that its tiles borrow
---@field derived table<string, lunacl.Buffer> what the last tile has derived from weights
local Running = {}
Running.__index = Running

function Running:__close()
  for i = #self.blocks, 1, -1 do
    table.remove(self.blocks, i):free()
  end
  self:derive({}, {})
end

--- Has the arrays that a plan keeps, and no others.
---@param kept lunacl.Derived[]
---@param operands any[]
---@return lunacl.Buffer[]
function Running:derive(kept, operands)
  local list, places = {}, {}
  for i, derived in ipairs(kept) do
    places[derived.positions[1] .. derived.signature] = i
  end
  for key, buffer in pairs(self.derived) do
    if not places[key] then
      self.derived[key] = nil
      buffer:free()
    end
  end
  for key, i in pairs(places) do
    self.derived[key] = self.derived[key] or runner.derive(kept[i], operands)
    list[i] = self.derived[key]
  end
  return list
end

--- Has a block for each that a plan borrows. They are made again only if one is too small.
---@param memory lunacl.PlanMemory
---@return table<lunacl.Block, lunacl.Buffer>
function Running:lend(memory)
  local wanted, lent, suffice = {}, {}, true
  for _, block in ipairs(memory.blocks) do
    if block.is_lent then
      wanted[#wanted + 1] = block
      suffice = suffice and #(self.blocks[#wanted] or "") >= block.bytes
    end
  end
  if not suffice then
    self:__close()
  end
  for i, block in ipairs(wanted) do
    self.blocks[i] = self.blocks[i] or self.pass.device:empty("uint8", block.bytes)
    lent[i], lent[block] = self.blocks[i], self.blocks[i]
  end
  return lent
end

--- Merges what the last tile gave for the totals.
function Running:merge()
  for _, read in ipairs(self.reads) do
    for _, part in ipairs(read) do
      part.bytes = part.bytes or part.event:result()
      part.event:free()
    end
  end
  for _, read in ipairs(self.reads) do
    totals.add(read.total, read.box, read)
  end
  self.reads = {}
end

--- Queues a tile. It can be queued again if that fails.
---@param found lunacl.Regions
---@param task lunacl.Task
---@param level integer
---@param courier lunacl.Courier
function Running:queue(found, task, level, courier)
  local pass, operands, whole = self.pass, self.context.operands, self.context.whole
  local stored = pass.graph.stored
  if not task.plans[level].replay then
    runner.build({ task }, level)
  end
  local plan, graph = task.plans[level], task.graph --[[@as lunacl.TileGraph]]
  local lent = self:lend(plan.memory)
  local function buffer_of(v, as_bytes)
    local place = plan.memory.places[v.storage]
    return view.buffer(as_bytes and view.whole(0, "uint8", { view.bytes(v) }) or v, lent[place.block], place.offset)
  end
  for number, slot in ipairs(found.slots) do
    local home = whole[slot.storage] or operands[slot.storage] ---@type any
    if slot.from == "host" then
      courier:upload(home, stored[slot.storage].frame, slot.box, buffer_of(graph.inputs[number], true))
    elseif slot.from then
      move(buffer_of(graph.inputs[number]), view.buffer(slot.source, home))
    end
  end
  local list, count = table.move(operands, 1, pass.graph.operand_count, 1, {}), pass.graph.operand_count
  for i, storage in ipairs(graph.homes) do
    list[count + i] = whole[storage]
  end
  count = tile_graphs.add_numbers(found, list, count + #graph.homes)
  for _, more in ipairs { self:derive(plan.kept, list), lent } do
    table.move(more, 1, #more, count + 1, list)
    count = count + #more
  end
  core.replay(plan.replay, table.unpack(list, 1, count))
  self:merge()
  local reads = {}
  for i, goal in ipairs(found.goals) do
    local outputs, frame, home = graph.outputs[i], stored[goal.storage].frame, whole[goal.storage]
    if not goal.slot then
      reads[#reads + 1] = { total = self.totals[goal.storage], box = goal.box }
      for k, v in ipairs(outputs) do
        reads[#reads][k] = { dtype = v.dtype, event = buffer_of(v):start_read() }
      end
    elseif goal.slot.to == "host" then
      courier:download(home --[[@as lunacl.Store]], frame, goal.box, buffer_of(outputs[1], true))
    elseif outputs[1] then
      local part = view.boxed(view.whole(0, frame.dtype, frame.shape), goal.box)
      move(view.buffer(part, home --[[@as lunacl.Buffer]]), buffer_of(outputs[1]))
    end
  end
  self.reads = reads
end

--- Cuts the next tile off what is left, and leaves it there as the last box. One that needs more than most, as at a
--- border that wraps around, is halved until it fits.
---@param fitted lunacl.Fitted
---@return lunacl.Regions? # nil if not even one place does
---@return lunacl.Task?
---@return integer? level
function Running:next_tile(fitted)
  local left, pass = self.left, self.pass
  for axis, count in ipairs(fitted.sizing.shape) do
    local box = left[#left]
    local run = box[axis]
    if run.count > count then
      left[#left] = boxes.with(box, axis, run.first + count, run.count - count)
      left[#left + 1] = boxes.with(box, axis, run.first, count)
    end
  end
  local found = regions.of(pass, left[#left])
  local task = tile_plans.task(pass, found)
  local level, bytes = tile_plans.level(task, fitted.room)
  if level then
    return found, task, level
  end
  local halves = sizes.halves(pass, left[#left])
  if not halves then
    pass.misfit = bytes
    return nil
  end
  left[#left], left[#left + 1] = halves[2], halves[1]
  return self:next_tile(fitted)
end

---@param shape integer[]
---@return integer
function Running:tiles_left(shape)
  local total = 0
  for _, box in ipairs(self.left) do
    local count = 1
    for axis, run in ipairs(box) do
      count = count * ceil_div(run.count, shape[axis])
    end
    total = total + count
  end
  return total
end

--- Does what is left in tiles of one size, or as much of it as memory allows.
---@param fitted lunacl.Fitted
---@param transfers number bytes for those
---@return string? shortage
function Running:proceed(fitted, transfers)
  local shape, limit = fitted.sizing.shape, select(2, core.room(self.pass.device))
  local courier <close> = new_courier(self.pass.device, math.min(transfers, 2 * fitted.sizing.traffic))
  local _ <close> = self
  local has_finished, shortage = errors.if_memory_allows(function()
    if not fitted.task.plans[fitted.level].replay then
      runner.build({ fitted.task }, fitted.level)
    end
    self:lend(fitted.task.plans[fitted.level].memory) -- the blocks of a typical tile serve those at the edges
    while self.left[1] do
      local found, task, level = self:next_tile(fitted)
      if not (found and task and level) then
        return
      end
      self:queue(found, task, level, courier)
      table.remove(self.left)
      self.context.progress(self:tiles_left(shape))
      if self.left[1] and select(2, core.room(self.pass.device)) < limit then
        errors.raise("out_of_memory", "the limit was lowered during the job")
      end
    end
  end)
  courier:flush()
  self:merge()
  return not has_finished and shortage or nil
end

--- Fills the homes of a pass's goals.
---@param pass lunacl.PlannedPass
---@param context lunacl.PassContext
---@return boolean is_done false if the job should be scheduled anew
return function(pass, context)
  local running = setmetatable({ pass = pass, context = context, totals = {}, reads = {}, blocks = {} }, Running)
  running.left, running.derived = { boxes.whole(pass.shape) }, {}
  for _, storage in ipairs(pass.goals) do
    local unit = pass.graph.stored[storage].total
    running.totals[storage] = unit and totals.new(unit)
  end
  local most, shortage = math.huge, nil
  repeat
    local room, transfers = schedules.divided(pass, context.room())
    local fitted = tile_plans.fitted(pass, math.min(room, most))
    local most_time = shortage and not context.is_last_resort and MOST_SLOWING * pass.sizing.time or math.huge
    if not fitted or fitted.sizing.time > most_time then
      return false
    end
    shortage = running:proceed(fitted, transfers)
    if shortage then
      context.measure(shortage)
      local memory = fitted.task.plans[fitted.level].memory
      most = SHRINKAGE * (memory.peak + memory.kept) - 1
    end
  until not shortage
  for storage, total in pairs(running.left[1] and {} or running.totals) do
    local home = context.whole[storage] --[[@as lunacl.Buffer]]
    home:write(totals.bytes(total))
  end
  return not running.left[1]
end
