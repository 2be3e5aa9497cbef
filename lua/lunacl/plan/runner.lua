--- The runner: it has a plan's programs built, replays the plan, and takes a smaller one when memory is short.
local builder = require "lunacl.runtime.builder"
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local graphs = require "lunacl.plan.graph"
local info_of = require("lunacl.runtime.devices").info_of
local replay_of = require "lunacl.plan.replay"
local shelf = require "lunacl.plan.shelf"
local view = require "lunacl.plan.view"

local replay, room_of = core.replay, core.room

local runner = {}

--- A graph on its device, with the plans that have been made for it.
---@class lunacl.Task
---@field [1] userdata? the first plan's replay, if that has no workspace. The core then runs it without the runner.
---@field device lunacl.Device
---@field graph lunacl.Graph
---@field plans table<integer, lunacl.WholePlan> by level
---@field has_tiles boolean? whether tiles are tried if no level fits
---@field on_varying fun(position: integer)? is told of a fixed operand that keeps changing

---@param device lunacl.Device
---@param graph lunacl.Graph
---@return lunacl.Task
function runner.task(device, graph)
  return { device = device, graph = graph, plans = {} }
end

--- Calls `attempt` with ever smaller sizes, for as long as it runs out of memory and there is one.
---@generic T
---@param size T
---@param attempt function of the size
---@param smaller fun(size: T, shortage: string): T?
---@return any ...
function runner.shrinking(size, attempt, smaller)
  while true do
    local outcome = table.pack(pcall(attempt, size))
    if outcome[1] then
      return table.unpack(outcome, 2, outcome.n)
    end
    size = errors.kind(outcome[2]) == "out_of_memory" and smaller(size, outcome[2]) or error(outcome[2], 0)
  end
end

--- The plan of a level. It builds nothing.
---@param task lunacl.Task
---@param level integer
---@return lunacl.WholePlan
function runner.plan(task, level)
  task.plans[level] = task.plans[level] or graphs.plan(task.graph, info_of(task.device), task.device, level)
  return task.plans[level]
end

--- Builds the programs of several tasks' plans together.
---@param tasks lunacl.Task[] of one device
---@param level integer
function runner.build(tasks, level)
  local device, is_again = tasks[1].device, false
  builder.realise(device, function()
    local list = {}
    for _, task in ipairs(tasks) do
      task.plans[level] = not is_again and task.plans[level] or nil
      local builds = runner.plan(task, level).builds
      table.move(builds, 1, #builds, #list + 1, list)
    end
    is_again = true
    return list, nil
  end)
  for _, task in ipairs(tasks) do
    local plan = task.plans[level]
    if not plan.replay then
      shelf.keeping(plan.kept, task.on_varying)
      for _, derived in ipairs(plan.kept) do
        ---@cast derived lunacl.Derived
        derived.plan.replay = replay_of(device, derived.plan)
      end
      plan.replay = replay_of(device, plan)
    end
    task[1] = level == 0 and not plan.memory.has_workspace and plan.replay or task[1]
  end
end

--- The bytes that a plan would take now.
---@param plan lunacl.WholePlan
---@return integer
local function need_of(plan)
  local memory = plan.memory
  return memory.peak + (memory.kept > 0 and not shelf.holds(plan.device, plan.kept) and memory.kept or 0)
end

--- Whether a plan has the room.
---@param plan lunacl.WholePlan
---@return boolean
function runner.fits(plan)
  return need_of(plan) <= room_of(plan.device) and plan.memory.largest <= plan.info.max_allocation
end

--- Where tiles stand behind the levels, one that takes less of the batch must need less than this share of the last.
local LEAST_GAIN = 0.8

--- The first level from `first` on whose plan needs fewer than `below` bytes and fits in what is free, or else the
--- one that needs the least. With no `below`, there is always one.
---@param task lunacl.Task
---@param first integer
---@param below number?
---@return integer?
function runner.level(task, first, below)
  local device, best, has_collected = task.device, nil, below ~= nil
  below = below or math.huge
  for level = first, graphs.LAST_LEVEL do
    local plan = runner.plan(task, level)
    local memory, room, limit = plan.memory, room_of(device)
    local bytes = memory.peak + memory.kept
    if need_of(plan) > room and bytes <= limit and memory.has_workspace and not has_collected then
      device:collect()
      has_collected = true
    end
    if (bytes < below or best) and runner.fits(plan) then
      return level
    elseif task.has_tiles and level > 1 and bytes > LEAST_GAIN * below then
      break
    elseif bytes < below then
      best, below = level, bytes
    end
    if shelf.holds(device, plan.kept) then -- the next level may need that room
      shelf.drop(device, plan.kept)
      device:collect()
    end
    if not memory.has_workspace then
      break
    end
  end
  return best
end

--- Raises if the results alone do not fit, since planning for a huge one may take long.
---@param task lunacl.Task
local function check_results(task)
  for _, result in ipairs(task.graph.results) do
    if view.bytes(result) > math.min(room_of(task.device), info_of(task.device).max_allocation) then
      task.device:empty(result.dtype, result.shape):free()
    end
  end
end

--- Computes an array that a plan keeps.
---@param derived lunacl.Derived
---@param operands any[] of that plan
---@return lunacl.Buffer
function runner.derive(derived, operands)
  return replay(derived.plan.replay, table.unpack(operands, 1, derived.plan.graph.operand_count))
end

---@param plan lunacl.WholePlan whose programs are built
---@param ... any its operands
---@return any ...
local function run_plan(plan, ...)
  if not plan.kept[1] then
    return replay(plan.replay, ...)
  end
  local operands = { ... }
  local kept = shelf.buffers(plan.device, plan.kept, operands, runner.derive)
  return replay(plan.replay, table.unpack(table.move(kept, 1, #kept, plan.operand_count + 1, operands)))
end

---@param task lunacl.Task
---@param operands any[]
---@param shortage string? that the first plan has run into
---@return any ...
local function run_any(task, operands, shortage)
  local written, stamp = {}, nil
  local function attempt(level)
    if not runner.plan(task, level).replay then
      runner.build({ task }, level)
    end
    local plan = task.plans[level]
    for position in pairs(not stamp and not task.graph.is_repeatable and plan.memory.written or {}) do
      written[#written + 1] = position
    end
    stamp = stamp or core.stamp(operands, written)
    return run_plan(plan, table.unpack(operands, 1, task.graph.operand_count))
  end
  local function smaller(level)
    local is_untouched = not stamp or stamp == core.stamp(operands, written)
    local plan = is_untouched and task.plans[level]
    if plan then
      shelf.drop(task.device, plan.kept)
    end
    return plan and runner.level(task, level + 1, plan.memory.peak + plan.memory.kept) or nil
  end
  check_results(task)
  return runner.shrinking(shortage and (smaller(0) or error(shortage, 0)) or runner.level(task, 0), attempt, smaller)
end

--- Gives the task's results.
---@param task lunacl.Task
---@param ... any its operands
---@return any ...
function runner.run(task, ...)
  if task[1] then
    return replay(task[1], ...)
  end
  local plan = task.plans[0]
  local can_start_again = plan and (task.graph.is_repeatable or not next(plan.memory.written))
  if not (can_start_again and plan.replay and need_of(plan) <= room_of(task.device)) then
    return run_any(task, { ... })
  end
  local outcome = table.pack(pcall(run_plan, plan, ...))
  if outcome[1] then
    return table.unpack(outcome, 2, outcome.n)
  end
  return run_any(task, { ... }, errors.kind(outcome[2]) == "out_of_memory" and outcome[2] or error(outcome[2], 0))
end

--- A task for buffers like these, whose steps `add` plans. It may write to the last of them, and has no results.
---@param buffers lunacl.Buffer[]
---@param add fun(plan: lunacl.Plan, ...: lunacl.View)
---@return lunacl.Task
function runner.custom(buffers, add)
  local views = {}
  for i, buffer in ipairs(buffers) do
    views[i] = view.of(buffer, i)
  end
  local node = { name = "custom", operands = views, outputs = { views[#views] }, rewrites = true, operation = {} }
  function node.operation.plan(plan)
    add(plan, table.unpack(views))
  end
  local graph = { nodes = { node }, sizes = {}, results = {}, operand_count = #views, is_repeatable = true }
  return runner.task(buffers[1].device, graph)
end

return runner
