--- cl.devices for the command, where Ctrl-C works even if a driver hangs while it is listed.
local cl = require "lunacl"
local system = require "lunacl.system"

---@return lunacl.Device[] devices
---@return string[] problems
return function()
  return system.abruptly(cl.devices)
end
