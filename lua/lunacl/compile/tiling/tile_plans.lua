--- The plans of a pass's tiles: one for all that have the same graph. It builds nothing.
local graphs = require "lunacl.plan.graph"
local info_of = require("lunacl.runtime.devices").info_of
local regions = require "lunacl.compile.tiling.regions"
local runner = require "lunacl.plan.runner"
local sizes = require "lunacl.compile.tiling.sizes"
local tile_graphs = require "lunacl.compile.tiling.tile_graphs"

local tile_plans = {}

--- A pass forgets its tasks when it has so many.
local MOST_TASKS = 256

--- A smaller tile is better than the last of these.
local LEVELS = { 0, 1, graphs.LAST_LEVEL }

--- Tiles leave so much of their room to what they derive from weights, so as to do that once for a pass.
local KEPT_SHARE = 1 / 4

--- What is kept of a pass from one call to the next.
---@class lunacl.PlannedPass: lunacl.SizedPass
---@field device lunacl.Device
---@field programs table<string, boolean> of the whole job
---@field share number of its time
---@field tasks table<string, lunacl.Task> by the keys of their graphs
---@field task_count integer
---@field fitted lunacl.Fitted?
---@field misfit number? the bytes of a tile of one place that has not fitted

--- The tiles for some room.
---@class lunacl.Fitted
---@field room number
---@field sizing lunacl.TileSizing
---@field task lunacl.Task of a typical one
---@field level integer

--- Makes planned passes of a schedule's.
---@param schedule lunacl.Schedule
---@param device lunacl.Device
---@param programs table<string, boolean>
function tile_plans.prepare(schedule, device, programs)
  local time = 0
  for _, pass in ipairs(schedule) do
    time = time + pass.sizing.computing
  end
  for _, pass in ipairs(schedule) do
    ---@cast pass lunacl.PlannedPass
    pass.device, pass.programs, pass.share = device, programs, pass.sizing.computing / time
    pass.tasks, pass.task_count = {}, 0
  end
end

---@param pass lunacl.PlannedPass
---@param found lunacl.Regions
---@return lunacl.Task
function tile_plans.task(pass, found)
  local key = tile_graphs.key(found)
  if not pass.tasks[key] then
    local graph = tile_graphs.of(pass, found, info_of(pass.device))
    graph.tile.programs, graph.tile.share, graph.tile.is_like_another = pass.programs, pass.share, pass.task_count > 0
    pass.task_count = pass.task_count + 1
    pass.tasks = pass.task_count % MOST_TASKS > 0 and pass.tasks or {}
    pass.tasks[key] = runner.task(pass.device, graph)
  end
  return pass.tasks[key]
end

--- The first level at which a tile fits, and otherwise the fewest bytes that it needs.
---@param task lunacl.Task
---@param room number
---@param is_optional boolean? whether the tile could be smaller
---@return integer? level
---@return number bytes
function tile_plans.level(task, room, is_optional)
  local least = math.huge
  for i = 1, #LEVELS - (is_optional and 1 or 0) do
    local memory = runner.plan(task, LEVELS[i]).memory
    least = memory.largest <= info_of(task.device).max_allocation and math.min(least, memory.peak + memory.kept)
      or least
    if least <= room then
      return LEVELS[i], least
    end
  end
  return nil, least
end

--- The task of a tile that has its full shape, and others before it if there is one like that.
---@param pass lunacl.PlannedPass
---@param shape integer[]
---@return lunacl.Task
local function typical_task(pass, shape)
  local tile = {}
  for axis, count in ipairs(shape) do
    tile[axis] = { first = 2 * count <= pass.shape[axis] and count or 0, count = count }
  end
  return tile_plans.task(pass, regions.of(pass, tile))
end

--- The largest tiles whose plans fit, if any do. Estimates leave workspaces out, so a typical tile is planned.
---@param pass lunacl.PlannedPass
---@param room number
---@return lunacl.Fitted?
function tile_plans.fitted(pass, room)
  local known, info, budget = pass.fitted, info_of(pass.device), room
  if known and known.room <= room and room <= 1.1 * known.room then
    return known
  end
  repeat
    local sizing = sizes.choose(pass, budget, info)
    local can_shrink = sizes.fits(sizing, budget, info)
    sizing = can_shrink and sizes.evened(pass, sizing, budget, info) or sizing
    local task = typical_task(pass, sizing.shape)
    local level, bytes = tile_plans.level(task, room, can_shrink)
    local kept = runner.plan(task, 0).memory.kept
    if level ~= 0 and can_shrink and budget == room and kept > 0 and kept <= KEPT_SHARE * room then
      budget = room - kept
    elseif level then
      pass.fitted = { room = room, sizing = sizing, task = task, level = level }
      return pass.fitted
    else
      budget = math.min(budget, sizing.bytes) * math.max(math.min(room / bytes, 0.95), 0.5) - 1
    end
  until not can_shrink
  return nil
end

--- The most that one of a pass's scheduled tiles needs, with some to spare for those that start at other phases.
---@param pass lunacl.PlannedPass
---@return number
function tile_plans.need(pass)
  local most, corner = math.max(pass.sizing.bytes, pass.misfit or 0), sizes.worst_corner(pass)
  for _, task in ipairs { typical_task(pass, pass.sizing.shape), tile_plans.task(pass, corner) } do
    most = math.max(most, (select(2, tile_plans.level(task, 0))))
  end
  return most * (pass.sizing.count > 1 and 1.25 or 1)
end

return tile_plans
