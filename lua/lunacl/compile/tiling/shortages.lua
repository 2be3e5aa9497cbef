--- The errors of a job that does not fit, with the operation that stands in the way and the bytes that would do.
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local info_of = require("lunacl.runtime.devices").info_of
local shapes = require "lunacl.support.shapes"

local shortages, show = {}, core.show_size

--- The figure is a limit, so it counts what is in use.
---@param device lunacl.Device
---@param subject string
---@param need number bytes beside those
---@param given number? of them, if the driver gives less than the limit allows
local function raise(device, subject, need, given)
  local memory = device:memory()
  local total = memory.used + math.ceil(need)
  local advice = ("the limit is %s. Free buffers, or raise it with dev:set_limit"):format(show(memory.limit))
  if given then
    advice = ("the driver gives about %s more. Free buffers, or see what else uses the device"):format(show(given // 1))
  end
  local format = "%s: %d bytes (%s) would do, counting the %s in use, but %s\n%s"
  errors.raise("out_of_memory", format, subject, total, show(total), show(memory.used), advice, device:memory_report())
end

--- A pass goes by the last of its nodes that is more than a copy, if there is one.
---@param job lunacl.TiledJob
---@param need number
---@param pass lunacl.SizedPass that needs the most
function shortages.of_pass(job, need, pass)
  local device, node = job.device, pass.units[#pass.units].node
  for _, unit in ipairs(pass.units) do
    node = (unit.node.label or unit.node.name) ~= "copy" and unit.node or node
  end
  local out = node.outputs[1]
  local subject = ("%s, which gives %s,"):format(node.label or node.name, shapes.show(out.shape, out.dtype))
  if need == math.huge then
    local format = "%s cannot be cut into tiles, and one buffer holds at most %s on %s. Split the data"
    errors.raise("out_of_memory", format, subject, show(info_of(device).max_allocation), device.name)
  end
  subject = ("%s does not fit on %s, even in tiles"):format(subject, device.name)
  raise(device, subject, need, job.missing > 0 and job:room() or nil)
end

--- Raises if a task writes to an operand, which a tile that is made twice would spoil, and passes the limit.
---@param task lunacl.Task
---@param memory lunacl.PlanMemory? the least that it needs
function shortages.of_writer(task, memory)
  local device = task.device
  local is_over = memory and memory.peak > core.room(device) and memory.largest <= info_of(device).max_allocation
  for _, node in ipairs(memory and is_over and task.graph.nodes or {}) do
    if node.outputs[1].storage > 0 then
      local format = "%s writes to a buffer that no operation of the job has made, so that cannot run in tiles on %s"
      raise(device, format:format(node.label or node.name, device.name), (memory --[[@as table]]).peak)
    end
  end
end

return shortages
