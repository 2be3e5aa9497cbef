--- Cutting a launch into pieces of whole work-groups, so that none outlasts a display's watchdog.
---
--- A kernel's first pieces are small, and are timed. Later ones hold what the card was seen to do in
--- watchdog.SECONDS, and never more than its published rates allow. The kernel takes its work-group's number from
--- GROUP_NUMBER in kernels/common/macros.cl, so the cuts change no result.
local builder = require "lunacl.runtime.builder"
local core = require "lunacl.core"
local info_of = require("lunacl.runtime.devices").info_of
local memo = require "lunacl.support.memo"
local new_pace = require "lunacl.runtime.pace"
local watchdog = require "lunacl.runtime.watchdog"

local pieces = {}

--- A replay leaves a launch to Lua if it has more work than is allowed, as one with infinite work always has.
local LARGEST = 1e300

---@type table<lunacl.Kernel, lunacl.Pace>
local paces = setmetatable({}, { __mode = "k" })

--- Known-answer tests are too small to be cut, so this one comes before a device's first cut. It raises if it fails.
local check_offsets = memo.per_device(function(device)
  local variant = {
    name = "a launch with an offset",
    files = { "common/macros", "common/numbers" },
    defines = {},
    kernels = { "number_items" },
    group = 2,
    is_right = function(build)
      local numbers <close> = core.scratch(device, "int32", 12)
      build[1]({ 4, offset = 3 }, numbers, #numbers)
      return table.concat(numbers:totable(), " ") == "0 0 0 0 0 0 7 8 9 10 0 0"
    end,
  }
  return builder.build(device, variant, "numbering")
end)

--- A function that launches a kernel, with the arguments that follow the work size. It waits for the device only
--- while the work is more than the kernel has been timed on.
---@param kernel lunacl.Kernel of one dimension, whose work-groups have about equal work
---@param groups integer
---@param group integer work-items a group
---@param work number of them all, from watchdog.work
---@param is_apart boolean? ends the launch with an event, so that it holds up no transfers but those of its buffers
---@param wait fun(event: lunacl.Event)? in the place of a wait that blocks
---@return fun(...: any)
function pieces.launcher(kernel, groups, group, work, is_apart, wait)
  local info, each = info_of(kernel.device), work / groups
  local most, round = watchdog.launch_work(info), info.compute_units
  local pace = paces[kernel] or new_pace(most < math.huge and watchdog.SAFE_WORK or most, most)
  paces[kernel] = pace
  local launch_last = is_apart and function(...)
    kernel:start(...):free()
  end or kernel
  return function(...)
    core.allow_work(kernel, math.min(pace.work, LARGEST))
    if work <= pace.work then
      return launch_last(groups * group, ...)
    end
    check_offsets(kernel.device)
    local first = 0
    while true do
      local count = math.floor(math.max(1, math.min(pace:allowed(wait) / each, groups)))
      if first + count >= groups then
        core.allow_work(kernel, pace.work)
        return launch_last({ (groups - first) * group, offset = first }, ...)
      end
      count = count > round and count - count % round or count -- whole rounds leave no compute unit idle
      pace:launch(count * each, count == 1, kernel, { count * group, offset = first }, ...)
      first = first + count
    end
  end
end

return pieces
