--- Listing devices, and choosing one.
local core = require "lunacl.core"
local drivers = require "lunacl.runtime.drivers"
local errors = require "lunacl.support.errors"
local families = require "lunacl.runtime.tuning.families"
local memo = require "lunacl.support.memo"

local devices = {}

--- The result of a search that met no problem, which need not be repeated.
---@type lunacl.Device[]?
local settled

--- The devices of the last search, which cl.device() does not repeat while there are any.
---@type lunacl.Device[]
local latest = {}

--- Every usable device, and a string for each driver that failed. Never raises.
---@return lunacl.Device[] devices
---@return string[] problems
function devices.list()
  local problems = {}
  if not settled then
    latest, problems = drivers.discover()
    settled = #problems == 0 and #latest > 0 and latest or nil
  end
  return table.move(latest, 1, #latest, 1, {}), problems
end

--- device:info(), made once. It is not to be changed.
---@type fun(device: lunacl.Device): lunacl.DeviceInfo
devices.info_of = memo.per_device(function(device)
  return device:info()
end)

--- Cards with their own memory come first, then other GPUs, accelerators and CPUs.
---@param device lunacl.Device
---@return integer class
---@return integer power
local function merit(device)
  local info = device:info()
  local class = ({ gpu = info.shares_host_memory and 3 or 4, accelerator = 2, cpu = 1 })[info.type]
  return class, info.compute_units * families.of(info).lanes * math.max(info.clock_mhz, 1)
end

---@param candidates lunacl.Device[]
---@return lunacl.Device?
local function best(candidates)
  if #candidates == 1 then
    return candidates[1]
  end
  local chosen, best_class, best_power = nil, 0, 0
  for _, device in ipairs(candidates) do
    local class, power = merit(device)
    if class > best_class or (class == best_class and power > best_power) then
      chosen, best_class, best_power = device, class, power
    end
  end
  return chosen
end

---@param fits fun(device: lunacl.Device): any
---@return lunacl.Device?
local function best_that(fits)
  local matches = {}
  for _, device in ipairs(latest) do
    matches[#matches + 1] = fits(device) and device or nil
  end
  return best(matches)
end

---@param wanted string in lower case
---@param field "type"|"platform"
---@return lunacl.Device?
local function best_with(wanted, field)
  return best_that(function(device)
    return device[field]:lower():find(wanted, 1, true)
  end)
end

---@param selector integer|string|nil
---@return lunacl.Device?
local function match(selector)
  if type(selector) ~= "string" then
    return selector and latest[selector] or not selector and best(latest) or nil
  end
  local wanted = selector:lower():match "^%s*(.-)%s*$"
  if wanted == "gpu" or wanted == "cpu" or wanted == "accelerator" then
    return best_with(wanted, "type")
  elseif wanted:find "^%d%d?$" then -- longer numbers are model names, such as "4090"
    return latest[tonumber(wanted)]
  end
  -- A maker's cards need not bear its name: AMD calls them gfx1100 and the like.
  local by_maker_or_name = best_that(function(device)
    return families.maker_of(device:info()) == wanted or device.name:lower():find(wanted, 1, true)
  end)
  local by_whole_name = best_that(function(device)
    return device.name:lower() == wanted
  end)
  return by_whole_name or by_maker_or_name or best_with(wanted, "platform")
end

---@param selector integer|string|nil
---@param source string
---@param problems string[]
local function raise_no_device(selector, source, problems)
  local lines = {}
  if #latest == 0 then
    lines[1] = ("no OpenCL device was found%s. `lunacl doctor` says more"):format(
      #problems > 0 and ", for these reasons" or ". " .. drivers.advice_for_none()
    )
  else
    lines[1] = ("no device matches %s%s. There are:"):format(source, core.show(selector))
  end
  for _, device in ipairs(latest) do
    lines[#lines + 1] = tostring(device)
  end
  table.move(problems, 1, #problems, #lines + 1, lines)
  errors.raise("no_device", "%s", table.concat(lines, "\n  "))
end

--- The best of the devices that have been found so far. It loads no driver.
---@return lunacl.Device?
function devices.best_known()
  return best(latest)
end

---@return string?
function devices.named_by_environment()
  return (core.getenv "LUNACL_DEVICE" or ""):match ".*%S.*"
end

--- Whether a selector asks for no device, where the host can do the work itself.
---@param selector any
---@return boolean
function devices.is_host(selector)
  return type(selector) == "string" and selector:lower():find "^%s*host%s*$" ~= nil
end

--- A device by index from 1, by type, by maker, or by part of its name in any case. With no selector:
--- LUNACL_DEVICE, else the best GPU, else the CPU. A device is the same object each time.
---@param selector integer|string|lunacl.Device|nil
---@return lunacl.Device
function devices.find(selector)
  if core.class(selector) == "Device" then
    return selector --[[@as lunacl.Device]]
  end
  ---@cast selector integer|string|nil
  local source = ""
  if selector == nil then
    selector = devices.named_by_environment()
    source = "LUNACL_DEVICE="
  elseif type(selector) ~= "string" and not (math.type(selector) and math.tointeger(selector)) then
    errors.invalid("device must be a device, an index, a type or part of a name, got %s", core.show(selector))
  end

  local device = match(selector)
  if not device then
    local _, problems = devices.list()
    device = match(selector) or raise_no_device(selector, source, problems)
  end
  return device --[[@as lunacl.Device]]
end

return devices
