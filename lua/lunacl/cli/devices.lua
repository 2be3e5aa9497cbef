--- lunacl devices
local cl = require "lunacl"
local discover = require "lunacl.cli.discovery"
local errors = require "lunacl.support.errors"
local json = require "dkjson"
local printable = require("lunacl.system").printable

local command = {}

---@param parser table
function command.define(parser)
  parser:command("devices", "List the OpenCL devices."):flag("--json", "Print every limit and feature, as JSON.")
end

---@param args table
---@return integer
function command.run(args)
  local devices, problems = discover()
  local _, default = errors.try(cl.device)
  local described = {}
  for i, device in ipairs(devices) do
    local info = device:info() --[[@as table]]
    info.index, info.default = i, device == default
    described[i] = args.json and info or tostring(device) .. (device == default and "  <- default" or "")
  end
  if args.json then
    print(json.encode({ devices = described, problems = problems }, { indent = true }))
    return #devices > 0 and 0 or 1
  elseif #devices == 0 then
    error(default, 0)
  end
  print(printable(table.concat(described, "\n"), true))
  for _, problem in ipairs(problems) do
    io.stderr:write("problem: ", printable(problem), "\n")
  end
  return 0
end

return command
