--- OpenCL for Lua 5.4. Loading this module touches no driver and sets no global.
local core = require "lunacl.core"

-- First, so that errors from every other module point at the user's code.
require("lunacl.installed").folder = core.mark_library()

local array = require "lunacl.array"
local check = require "lunacl.check"
local devices = require "lunacl.devices"
local errors = require "lunacl.errors"
local formats = require "lunacl.formats"
local program = require "lunacl.program"

core.Device.program = program.build
core.Device.kernel = program.build_kernel
core.Device.profile = require "lunacl.profile"
core.Program.kernel = program.kernel
check.arities(core.Device, "dev:")
check.arities(core.Buffer, "buffer:")
check.arities(core.Program, "program:")

---@class lunacl
local cl = {
  version = "dev",
  devices = devices.list,
  device = devices.find,
  error_kind = errors.kind,
  elementwise = array.elementwise,
  reduction = array.reduction,
  load = formats.load,
  save = formats.save,
}

--- Seconds on a clock that never goes back, for timing.
---@return number
function cl.now()
  return core.now()
end

--- Prints what a function does, or what an object or a module offers. It takes names too, as in
--- cl.help "conv.conv2d".
---@param subject any
function cl.help(subject)
  require "lunacl.help"(subject)
end

return check.arities(cl, "cl.")
