--- Which arrays a job keeps whole between its passes, and where. Pure: no device is needed.
---
--- The results and the totals must be kept. Any other array is made anew by each tile that needs it, unless keeping it
--- is quicker: because the halos of a deep network would be most of a tile, or because many passes need it.
local cuts = require "lunacl.compile.tiling.cuts"
local nodes = require "lunacl.plan.nodes"
local regions = require "lunacl.compile.tiling.regions"
local sizes = require "lunacl.compile.tiling.sizes"

local schedules = {}

--- Arrays are kept on the device while they leave the tiles the rest of its room.
local DEVICE_SHARE = 3 / 4

--- An array that tiles cannot cut is kept at once if it takes less than this share.
local SMALL_SHARE = 1 / 16

--- A pass that takes so much longer than a single tile would may be cut in two.
local TOLERANCE = 1.2

--- Transfers to and from the host pass through this share of the room, up to so many bytes.
local TRANSFER_SHARE, MOST_TRANSFER_BYTES = 1 / 8, 256 << 20

--- A tile gives at most so much for each element of a total.
local PARTIAL_BYTES = 16

--- With less room than this, tiles would be too many to wait for.
schedules.LEAST_ROOM = 16 << 10

---@class lunacl.SizedPass: lunacl.Pass
---@field sizing lunacl.TileSizing
---@field ideal number its time as a single tile
---@field kept integer bytes of the arrays that are whole on the device while it runs, its goals among them
---@field fits boolean

--- Passes in order. They are never changed, so a try that does not pay is simply dropped.
---@class lunacl.Schedule
---@field [integer] lunacl.SizedPass
---@field graph lunacl.LoweredGraph
---@field homes table<integer, lunacl.Home> of what is whole after them
---@field time number
---@field fits boolean

--- What a job asks for.
---@class lunacl.Scheduling
---@field graph lunacl.LoweredGraph
---@field info lunacl.DeviceInfo
---@field room number
---@field share number of that for the arrays that need not be on the device
---@field sinks table<integer, any> the results that go to the host

--- What a pass holds beside its tiles.
---@param pass lunacl.Pass
---@return number share of the rest of its room, for transfers
---@return integer bytes of a tile's shares of its totals, while they are read
local function overheads_of(pass)
  local share, bytes = 0, 0
  for _, homes in ipairs { pass.sources, pass.homes } do
    for _, home in pairs(homes) do
      share = home == "host" and TRANSFER_SHARE or share
    end
  end
  for _, storage in ipairs(pass.goals) do
    local stored = pass.graph.stored[storage]
    bytes = bytes + (stored.total and PARTIAL_BYTES * stored.frame.count or 0)
  end
  return share, bytes
end

--- How a pass divides what the whole arrays leave.
---@param pass lunacl.Pass
---@param room number
---@return number tiles
---@return number transfers
function schedules.divided(pass, room)
  local share, reads = overheads_of(pass)
  local transfers = math.min((room - reads) * share, MOST_TRANSFER_BYTES)
  return room - reads - transfers, transfers
end

--- The room that leaves a pass's tiles so many bytes.
---@param pass lunacl.Pass
---@param bytes number
---@return number
function schedules.room_for(pass, bytes)
  local share, reads = overheads_of(pass)
  return reads + math.min(bytes / (1 - share), bytes + MOST_TRANSFER_BYTES)
end

--- Homes for some storages, and the bytes that are then whole on the device and may still be needed.
---@param job lunacl.Scheduling
---@param storages integer[]
---@param homes table<integer, lunacl.Home>
---@return table<integer, lunacl.Home>
---@return integer
local function placed(job, storages, homes)
  local graph, own, kept = job.graph, {}, 0
  local reads = regions.pass(graph, regions.pending(graph.goals, homes), homes).reads
  for storage, home in pairs(homes) do
    kept = kept + (home == "device" and (reads[storage] or graph.results[storage]) and graph.stored[storage].bytes or 0)
  end
  for _, storage in ipairs(storages) do
    local stored = graph.stored[storage]
    local has_room = stored.bytes <= job.info.max_allocation and kept + stored.bytes <= job.share * job.room
    local stays = stored.total or not job.sinks[storage] and (graph.results[storage] or has_room)
    own[storage], kept = stays and "device" or "host", kept + (stays and stored.bytes or 0)
  end
  return own, kept
end

--- The time to write some storages to their homes, and to read them again.
---@param job lunacl.Scheduling
---@param storages integer[]
---@param homes table<integer, lunacl.Home>
---@return number
local function keeping_time(job, storages, homes)
  local time = 0
  for storage, home in pairs((placed(job, storages, homes))) do
    time = time + 2 * sizes.moving(job.info, home, job.graph.stored[storage].bytes)
  end
  return time
end

---@param job lunacl.Scheduling
---@param goals integer[]
---@param homes table<integer, lunacl.Home>
---@return lunacl.SizedPass
local function sized(job, goals, homes)
  local pass = regions.pass(job.graph, goals, homes)
  ---@cast pass lunacl.SizedPass
  pass.homes, pass.kept = placed(job, goals, homes)
  local room = schedules.divided(pass, job.room - pass.kept)
  local sizing, whole = sizes.choose(pass, room, job.info)
  pass.sizing = sizing
  pass.ideal, pass.fits = whole.time, room >= schedules.LEAST_ROOM and sizes.fits(pass.sizing, room, job.info)
  pass.fits = pass.fits and select(2, sizes.worst_corner(pass)) <= room
  return pass
end

---@param schedule lunacl.Schedule
---@param pass lunacl.SizedPass
---@return lunacl.Schedule
local function with_pass(schedule, pass)
  local own = nodes.with(schedule, { homes = nodes.with(schedule.homes, nodes.with(pass.homes, {})) })
  own[#schedule + 1], own.time, own.fits = pass, schedule.time + pass.sizing.time, schedule.fits and pass.fits
  return own
end

--- The first of some storages, with the others that can share its tiles.
---@param job lunacl.Scheduling
---@param storages integer[] in order
---@param homes table<integer, lunacl.Home>
---@return integer[]
local function first_group(job, storages, homes)
  local stored, group = job.graph.stored, { storages[1] }
  local shape = regions.shape_of(stored[storages[1]])
  for i = 2, #storages do
    local own = regions.shape_of(stored[storages[i]])
    local is_alike = own[#own] == shape[#shape] and own[#own - 1] == shape[#shape - 1]
    if is_alike and select(2, regions.pass(job.graph, { storages[i] }, homes)) then
      break
    end
    group[#group + 1] = is_alike and storages[i] or nil
  end
  return group
end

local with_all

--- The schedule with the passes that make some goals.
---@param job lunacl.Scheduling
---@param schedule lunacl.Schedule
---@param goals integer[] that can share their tiles
---@return lunacl.Schedule
local function with_group(job, schedule, goals)
  local homes = schedule.homes
  local pass = sized(job, goals, homes)
  local waste, at_once = pass.fits and pass.sizing.time - pass.ideal or math.huge, with_pass(schedule, pass)
  local cut = waste > (TOLERANCE - 1) * pass.ideal
    and (cuts.narrow(pass, homes, SMALL_SHARE * job.share * job.room) or cuts.middle(pass, homes))
  local staged
  if cut and keeping_time(job, cut, homes) < waste then
    staged = with_all(job, with_all(job, schedule, cut), goals)
  elseif not pass.fits and goals[2] then
    staged = with_all(job, with_group(job, schedule, { goals[1] }), goals)
  end
  local is_better = staged and (not pass.fits or staged.fits == schedule.fits and staged.time < at_once.time)
  return is_better and staged or at_once
end

--- The same for any storages.
---@param job lunacl.Scheduling
---@param schedule lunacl.Schedule
---@param storages integer[]
---@return lunacl.Schedule
function with_all(job, schedule, storages)
  local list = regions.pending(storages, schedule.homes)
  regions.sort(list, job.graph.stored)
  while list[1] do
    schedule = with_group(job, schedule, first_group(job, list, schedule.homes))
    list = regions.pending(list, schedule.homes)
  end
  return schedule
end

--- As one rents skis until that has cost their price, it makes arrays again until that has cost as much as keeping
--- them. For a long chain of totals, that comes to the best distance between the arrays that are kept.
---@param job lunacl.Scheduling
---@return lunacl.Schedule
local function schedule_of(job)
  local schedule, rent = { graph = job.graph, homes = {}, time = 0, fits = true }, 0
  for storage, stored in pairs(job.graph.stored) do
    schedule.homes[storage] = stored.source and "host"
  end
  local goals = job.graph.goals
  while goals[1] do
    local homes, group = schedule.homes, first_group(job, goals, schedule.homes)
    local frontier = cuts.frontier(job.graph, group, homes)
    for _, storage in ipairs(frontier) do
      local pass = regions.pass(job.graph, { storage }, homes)
      rent = rent + sizes.estimate(pass, pass.shape, job.info).computing
    end
    if frontier[1] and rent >= keeping_time(job, frontier, homes) then
      rent, group = 0, table.move(frontier, 1, #frontier, #group + 1, group)
    end
    schedule = with_all(job, schedule, group)
    goals = regions.pending(goals, schedule.homes)
  end
  return schedule
end

--- The quickest schedule that it finds. If that does not fit, neither may any other.
---@param graph lunacl.LoweredGraph
---@param info lunacl.DeviceInfo
---@param room number with 0 it is the one that needs the least
---@param sinks table<integer, any> the results that go to the host
---@return lunacl.Schedule
function schedules.choose(graph, info, room, sinks)
  local job = { graph = graph, info = info, room = room, share = DEVICE_SHARE, sinks = sinks }
  local schedule = schedule_of(job)
  return (schedule.fits or room == 0) and schedule or schedule_of(nodes.with(job, { share = SMALL_SHARE }))
end

return schedules
