--- From a tape's graph to the tasks that compute what is wanted of it, and running those.
local constants = require "lunacl.compile.constants"
local fused = require "lunacl.compile.fusion"
local graphs = require "lunacl.plan.graph"
local in_place = require "lunacl.compile.in_place"
local info_of = require("lunacl.runtime.devices").info_of
local laid_out = require "lunacl.compile.layouts"
local nodes = require "lunacl.plan.nodes"
local refined = require "lunacl.compile.refining"
local runner = require "lunacl.plan.runner"
local shelf = require "lunacl.plan.shelf"
local steps = require "lunacl.compile.steps"
local tiling = require "lunacl.compile.tiling"
local with_attention = require "lunacl.compile.attention"

local jobs = {}

--- A job counts as so many steps of its tree, for its programs.
local JOB_SIZE = 512

---@class lunacl.CompiledJob
---@field step lunacl.TapeStep
---@field numbers integer[] of the promises that it computes
---@field task lunacl.Task whose last operands are the constants
---@field constants lunacl.Keeping|lunacl.Constant[]
---@field plain lunacl.Task? that needs no constants
---@field is_stale boolean? whether it should be made anew
---@field varying table<integer, boolean> the positions that are known to change

---@param step lunacl.TapeStep
---@param whole lunacl.TapeGraph
---@param graph lunacl.Graph a part of that
---@param fixed table<integer, boolean>? its operands that are weights or constants
---@return lunacl.TiledTask
local function task_of(step, whole, graph, fixed)
  local info = info_of(step.device)
  local function fused_from(own)
    own = nodes.with(refined(own), { aliases = whole.aliases, kin = step.tree.kin, fixed = fixed })
    return laid_out(fused(with_attention(own, info) --[[@as lunacl.TapeGraph]], info, step.tree), info)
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
  local own, tree, fixed = graph, step.tree, {} ---@type lunacl.Graph, lunacl.Tree, table<integer, boolean>
  if not tree.is_narrow then
    local makers, is_input
    graph.nodes, makers, is_input = constants.marked(graph, kept, varying or {})
    if varying then
      graph.nodes = graphs.pruned(graph, results).nodes
      own, found = constants.taken_out(graph, makers, is_input)
      for position = 1, own.operand_count do
        fixed[position] = not is_input[position] or nil
      end
    end
  end
  local job = { step = step, numbers = numbers, varying = varying }
  local function on_varying(position)
    job.varying[position], job.is_stale = true, true
  end
  job.constants, job.task = shelf.keeping(found, on_varying), task_of(step, graph, graphs.pruned(own, results), fixed)
  job.task.has_tiles, job.task.on_varying = not (tree.is_narrow or step.writes), on_varying
  for _, constant in ipairs(found) do
    constant.task = task_of(step, graph, constant.graph)
  end
  tree.size = tree.size + JOB_SIZE
  tree.first_size = tree.first_size or tree.size
  return job
end

---@param constant lunacl.Constant
---@param operands any[]
---@return lunacl.Buffer
local function computed(constant, operands)
  return runner.run(constant.task, table.unpack(operands))
end

--- The constants as they are for these operands. The programs of those that are missing are built with the job's.
---@param job lunacl.CompiledJob
---@param operands any[]
---@return lunacl.Buffer[]
local function constants_for(job, operands)
  return shelf.buffers(job.step.device, job.constants, operands, computed, function(missing)
    local tasks = { not job.task.plans[0] and tiling.fits_whole(job.task) and job.task or nil }
    for _, constant in ipairs(missing) do
      tasks[#tasks + 1] = not constant.task.plans[0] and constant.task or nil
    end
    if tasks[1] then
      runner.build(tasks, 0)
    end
  end)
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
    job.plain = job.plain or jobs.new(job.step, #operands, kept, false).task
    shelf.drop(task.device, job.constants)
    return task ~= job.plain and not (has_begun and job.step.writes) and job.plain or nil
  end)
end

return jobs
