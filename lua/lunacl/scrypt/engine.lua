--- Choosing between the host and a device for a request.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local errors = require "lunacl.support.errors"
local gpu = require("lunacl.runtime.tuning.gpu").scrypt
local keys = require "lunacl.scrypt.keys"
local memo = require "lunacl.support.memo"
local new_forecast = require "lunacl.scrypt.forecast"
local on_host = require "lunacl.scrypt.on_host"
local pipeline = require "lunacl.scrypt.pipeline"

local engine = {}

---@class lunacl.EngineSettings: lunacl.HostSettings
---@field device lunacl.Device|"host"|nil nil for the quicker

--- What the best of GPUs might have saved so far, while no driver is loaded.
local forgone_seconds, has_searched = 0, false

--- Threads share caches and memory, so they have a forecast of their own.
local one_thread, several_threads = new_forecast(), new_forecast()
local forecast_of = memo.per_device(new_forecast)

--- After these the host does the work, unless the device was asked for.
local DEVICE_TROUBLE = { build = true, device_lost = true, no_device = true, out_of_memory = true }

--- Call it after the other checks of the arguments, since it may load drivers.
---@param options lunacl.KeyOptions|lunacl.VerifyOptions|lunacl.LabelOptions
---@param max_memory integer?
---@return lunacl.EngineSettings
function engine.settings(options, max_memory)
  local settings = { sleep = check.optional(options.sleep, "sleep", "function"), max_memory = max_memory }
  local named = options.device
  if named == nil then
    named = devices.named_by_environment()
  end
  if named ~= nil then
    settings.device = devices.is_host(named) and "host" or devices.find(options.device)
  end
  return settings
end

---@param plan lunacl.HostPlan
---@return lunacl.Forecast
local function host_forecast(plan)
  return plan.workers > 1 and several_threads or one_thread
end

--- The default device. Drivers are loaded only once that would have repaid its cost.
---@param hope number the seconds that a GPU might save now
---@return lunacl.Device?
local function default_device(hope)
  forgone_seconds = forgone_seconds + hope
  if not has_searched and forgone_seconds > gpu.start_seconds and not devices.best_known() then
    has_searched = true
    devices.list()
  end
  return devices.best_known()
end

--- A device that would be quicker than the host.
---@param request lunacl.KeyRequest
---@param plan lunacl.HostPlan? nil if the request does not fit there
---@return lunacl.Device?
local function quicker_device(request, plan)
  local quickest = 4.0 * request.n * request.r * gpu.least_core_seconds + gpu.least_call_seconds
  if plan and plan.seconds <= quickest then
    return nil
  end
  local seconds = plan and host_forecast(plan):seconds(plan.seconds) or math.huge
  local device = default_device(math.max(0, seconds - quickest))
  -- A driver for the CPU has the same cores, and is slower on them.
  if not device or device.type == "cpu" then
    return nil
  end
  local estimate = pipeline.estimate(device, keys.problem(request))
  return estimate and forecast_of(device):seconds(estimate) < seconds and device or nil
end

---@param device lunacl.Device
---@param request lunacl.KeyRequest
---@param sleep fun(seconds: number)?
---@return string[]
local function keys_on_device(device, request, sleep)
  local began = core.now()
  local results, estimate = keys.derive(device, request, sleep)
  if not sleep then
    forecast_of(device):record(estimate, core.now() - began)
  end
  return results
end

--- Calls `work`, and returns its result, or nil if the device is in trouble.
---@param work function
---@param ... any
---@return any
local function unless_in_trouble(work, ...)
  local ok, result = pcall(work, ...)
  if not ok and not DEVICE_TROUBLE[errors.kind(result)] then
    error(result, 0)
  end
  return ok and result or nil
end

--- A limit on a default device that is the CPU is about the host's memory, so it holds here too.
---@param max_memory integer
---@return integer
local function within_default_limit(max_memory)
  local device = devices.best_known()
  return device and device.type == "cpu" and math.min(device:memory().limit, max_memory) or max_memory
end

---@param request lunacl.KeyRequest
---@param settings lunacl.EngineSettings
---@return string[]
function engine.keys(request, settings)
  local device, sleep, max_memory = settings.device, settings.sleep, settings.max_memory or math.maxinteger
  if #request.passwords == 0 then
    return {}
  elseif device and device ~= "host" then
    ---@cast device lunacl.Device
    if not pipeline.has_long_steps(device, keys.problem(request)) then
      return keys_on_device(device, request, sleep)
    end
  end
  max_memory = not device and unless_in_trouble(within_default_limit, max_memory) or max_memory
  local outlook = on_host.outlook(on_host.key_problem(request), max_memory)
  local quicker = not device and unless_in_trouble(quicker_device, request, outlook.plan)
  local from_device = quicker and unless_in_trouble(keys_on_device, quicker, request, sleep)
  if from_device then
    return from_device
  end
  local results, plan, seconds = on_host.keys(request, { outlook = outlook, sleep = sleep })
  host_forecast(plan):record(plan.seconds, seconds)
  return results
end

return engine
