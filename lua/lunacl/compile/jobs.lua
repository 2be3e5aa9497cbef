--- From a tape's graph to the tasks that compute what is wanted of it, and running those.
local constants = require "lunacl.compile.constants"
local core = require "lunacl.core"
local fused = require "lunacl.compile.fusion"
local graphs = require "lunacl.plan.graph"
local in_place = require "lunacl.compile.in_place"
local info_of = require("lunacl.runtime.devices").info_of
local nodes = require "lunacl.plan.nodes"
local runner = require "lunacl.plan.runner"
local steps = require "lunacl.compile.steps"
local tiling = require "lunacl.compile.tiling"

local jobs = {}

local WEAK_KEYS, WEAK_VALUES = { __mode = "k" }, { __mode = "v" }

--- A job counts as so many steps of its tree, for its programs.
local JOB_SIZE = 512

--- An operand that is found changed in so many runs in a row is no weight.
local MOST_CHANGES = 2

---@class lunacl.CompiledJob
---@field step lunacl.TapeStep
---@field numbers integer[] of the promises that it computes
---@field task lunacl.Task whose last operands are the constants
---@field constants lunacl.Constant[]
---@field positions integer[] of all that those depend on
---@field plain lunacl.Task? that needs no constants
---@field is_stale boolean? whether it should be made anew
---@field varying table<integer, boolean> the positions that are known to change
---@field changes table<integer, integer> for each position, in how many runs in a row it has changed
---@field stamp string? of the positions, in the last run

---@param step lunacl.TapeStep
---@param whole lunacl.TapeGraph
---@param graph lunacl.Graph a part of that
---@return lunacl.TiledTask
local function task_of(step, whole, graph)
  local function fused_from(own)
    own = nodes.with(own, { aliases = whole.aliases })
    return nodes.with(fused(own --[[@as lunacl.TapeGraph]], info_of(step.device), step.tree), { kin = step.tree.kin })
  end
  local task = runner.task(step.device, fused_from(in_place(graph))) --[[@as lunacl.TiledTask]]
  function task.with_copies()
    return fused_from(graph)
  end
  return task
end

---@param step lunacl.TapeStep at which the tape ends
---@param operand_count integer
---@param kept table<integer, boolean> the promises that are wanted
---@param varying table<integer, boolean>|false the positions that are no weights; false to keep no constants
---@return lunacl.CompiledJob
function jobs.new(step, operand_count, kept, varying)
  local graph, numbers, results, found = steps.graph(step, operand_count), {}, {}, {}
  for number in pairs(kept) do
    numbers[#numbers + 1] = number
  end
  table.sort(numbers)
  for i, number in ipairs(numbers) do
    results[i] = graph.promised[number]
  end
  local own, tree = graph, step.tree ---@type lunacl.Graph, lunacl.Tree
  if not tree.is_narrow then
    local makers, is_input
    graph.nodes, makers, is_input = constants.marked(graph, kept, varying or {})
    if varying then
      graph.nodes = graphs.pruned(graph, results).nodes
      own, found = constants.taken_out(graph, makers, is_input)
    end
  end
  local job = { step = step, numbers = numbers, constants = found, positions = {}, varying = varying, changes = {} }
  job.task = task_of(step, graph, graphs.pruned(own, results))
  job.task.has_tiles = not (tree.is_narrow or step.writes)
  local is_listed = {}
  for _, constant in ipairs(found) do
    constant.task = task_of(step, graph, constant.graph)
    for _, position in ipairs(constant.positions) do
      job.positions[#job.positions + 1], is_listed[position] = not is_listed[position] and position or nil, true
    end
  end
  tree.size = tree.size + JOB_SIZE
  tree.first_size = tree.first_size or tree.size
  return job
end

--- The constants of a device's jobs, and the same by what they were computed from. A trim or a shortage drops them.
---@param device lunacl.Device
---@return {held: table<lunacl.CompiledJob, table>, known: table<string, lunacl.Buffer>}
local function shelf_of(device)
  local cache = device.cache
  cache[jobs] = cache[jobs] or { held = setmetatable({}, WEAK_KEYS), known = setmetatable({}, WEAK_VALUES) }
  return cache[jobs]
end

--- Counts the changes since the last run, and has the job made anew if an operand turns out to be no weight.
---@param job lunacl.CompiledJob
---@param stamp string
local function note_changes(job, stamp)
  local size = #stamp // math.max(#job.positions, 1)
  for i, position in ipairs(job.stamp and job.positions or {}) do
    local has_changed = stamp:sub((i - 1) * size + 1, i * size) ~= job.stamp:sub((i - 1) * size + 1, i * size)
    job.changes[position] = has_changed and (job.changes[position] or 0) + 1 or 0
    if job.changes[position] >= MOST_CHANGES then
      job.varying[position], job.is_stale = true, true
    end
  end
  job.stamp = stamp
end

--- The constants as they are for these operands. Only those that depend on one that has changed are computed.
---@param job lunacl.CompiledJob
---@param operands any[]
---@return lunacl.Buffer[]
local function constants_for(job, operands)
  local shelf, stamp, count = shelf_of(job.step.device), core.stamp(operands, job.positions), #operands
  local held = shelf.held[job]
  if held and stamp == job.stamp then
    job.changes = next(job.changes) and {} or job.changes
    return held
  end
  local list, keys, tasks = {}, {}, { not job.task.plans[0] and tiling.fits_whole(job.task) and job.task or nil }
  for i, constant in ipairs(job.constants) do
    keys[i] = constant.signature .. core.stamp(operands, constant.positions)
    list[i] = shelf.known[keys[i]] or false
    tasks[#tasks + 1] = not list[i] and not constant.task.plans[0] and constant.task or nil
  end
  shelf.held[job] = nil
  if tasks[1] then
    runner.build(tasks, 0)
  end
  for i, constant in ipairs(job.constants) do
    list[i] = list[i] or shelf.known[keys[i]] or runner.run(constant.task, table.unpack(operands, 1, count))
    shelf.known[keys[i]] = list[i]
  end
  note_changes(job, stamp)
  shelf.held[job] = list
  return list
end

--- Gives the buffers for the job's promises. If there is no room for its constants, it does without.
---@param job lunacl.CompiledJob
---@param operands any[]
---@param outlet lunacl.Outlet?
---@return any ... with false for one that went to its sink
function jobs.run(job, operands, outlet)
  if job.step.tree.is_narrow then
    return runner.run(job.task, table.unpack(operands))
  elseif not job.constants[1] then
    return tiling.run(job.task, operands, outlet)
  end
  local has_begun = false
  return runner.shrinking(job.task, function(task)
    if task == job.plain then
      return tiling.run(task, operands, outlet)
    end
    local list = constants_for(job, operands)
    has_begun = true
    return tiling.run(task, table.move(list, 1, #list, #operands + 1, { table.unpack(operands) }), outlet)
  end, function(task)
    local kept = {}
    for _, number in ipairs(job.numbers) do
      kept[number] = true
    end
    job.plain, shelf_of(task.device).held[job] = job.plain or jobs.new(job.step, #operands, kept, false).task, nil
    return task ~= job.plain and not (has_begun and job.step.writes) and job.plain or nil
  end)
end

return jobs
