--- Cutting a launch into pieces of whole work-groups, so that none outlasts a display's watchdog.
---
--- A kernel's first pieces are small, and are timed. Later ones hold what the card was seen to do in
--- watchdog.SECONDS, and never more than its published rates allow. The kernel takes its work-group's number from
--- GROUP_NUMBER in kernels/common/macros.cl, so the cuts change no result.
local info_of = require("lunacl.runtime.devices").info_of
local watchdog = require "lunacl.runtime.watchdog"

local pieces = {}

--- What is known of a kernel's speed.
---@class lunacl.Pace
---@field work number that a launch may hold
---@field most number that it may ever hold
---@field is_settled boolean? whether a timed piece was about as large as that
---@field event lunacl.Event? of a piece whose time has not been read
---@field timed number? that piece's work

--- A short time says little of a long one, so a piece is at most so many times the last that was timed.
local MOST_GROWTH = 64

---@type table<lunacl.Kernel, lunacl.Pace>
local paces = setmetatable({}, { __mode = "k" })

--- Waits for the timed piece, and learns from it.
---@param pace lunacl.Pace
local function learn(pace)
  local event <close> = pace.event --[[@as lunacl.Event]]
  pace.event = nil
  local growth = math.min(watchdog.SECONDS / math.max(event:time(), 0), MOST_GROWTH)
  pace.work = math.min(pace.timed * growth, pace.most)
  pace.is_settled = pace.work <= 2 * pace.timed
end

--- A function that launches a kernel, with the arguments that follow the work size. It waits for the device only
--- while the work is more than the kernel has been timed on.
---@param kernel lunacl.Kernel of one dimension, whose work-groups have about equal work
---@param groups integer
---@param group integer work-items a group
---@param work number of them all, from watchdog.work
---@param is_apart boolean? gives the launch an event, so that it holds up no transfers but those of its buffers
---@return fun(...: any)
function pieces.launcher(kernel, groups, group, work, is_apart)
  local info, each = info_of(kernel.device), work / groups
  local most = watchdog.launch_work(info)
  local pace = paces[kernel] or { work = most < math.huge and watchdog.SAFE_WORK or most, most = most }
  paces[kernel] = pace
  local function launch(size, ...)
    if is_apart then
      kernel:start(size, ...):free()
    else
      kernel(size, ...)
    end
  end
  return function(...)
    if work <= pace.work then
      return launch(groups * group, ...)
    end
    local first = 0
    while first < groups do
      if pace.event and (not pace.is_settled or pace.event:done()) then
        learn(pace)
      end
      local count = math.floor(math.max(1, math.min(pace.work / each, groups)))
      -- Whole rounds leave no compute unit idle.
      count = math.min(groups - first, count > info.compute_units and count - count % info.compute_units or count)
      count = (groups - first) * each <= pace.work and groups - first or count
      local size = { count * group, offset = first }
      if pace.event or first > 0 and first + count == groups then
        launch(size, ...)
      else
        pace.event, pace.timed = kernel:start(size, ...), count * each
      end
      first = first + count
    end
  end
end

return pieces
