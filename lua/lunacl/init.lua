--- OpenCL for Lua 5.4. Loading this module touches no driver and sets no global.
local core = require "lunacl.core"

-- First, so that errors from every other module point at the user's code.
require("lunacl.installed").folder = core.mark_library()

local devices = require "lunacl.devices"
local errors = require "lunacl.errors"
local program = require "lunacl.program"

core.Device.program = program.build
core.Device.kernel = program.build_kernel
core.Program.kernel = program.kernel

---@class lunacl
local cl = {
  version = "dev",
  devices = devices.list,
  device = devices.find,
  error_kind = errors.kind,
  now = core.now,
}

return cl
