--- Listing devices, and choosing one.
local core = require "lunacl.core"
local errors = require "lunacl.errors"

local devices = {}

local INSTALL = "Install your GPU's OpenCL driver, or PoCL to run on the CPU (Debian and Ubuntu: "
  .. "apt-get install pocl-opencl-icd). `lunacl doctor` says more"

--- The result of a search that met no problem, which need not be repeated.
---@type lunacl.Device[]?
local settled

--- The devices of the last search, which cl.device() does not repeat while there are any.
---@type lunacl.Device[]
local latest = {}

---@param platforms integer? how many the loader found; nil if it may not be asked
---@param problems string[]
local function add_broken_drivers(platforms, problems)
  local files = core.icd_files()
  if platforms and platforms < #files then
    table.sort(files)
    for _, file in ipairs(files) do
      local _, problem = core.icd_check(file)
      problems[#problems + 1] = problem and ("%s: %s"):format(file, problem)
    end
  end
end

--- Every usable device, and a string for each driver that failed. Never raises.
---@return lunacl.Device[] devices
---@return string[] problems
function devices.list()
  local problems = {}
  if not settled then
    local platforms
    latest, problems, platforms = core.discover()
    add_broken_drivers(platforms, problems)
    settled = #problems == 0 and #latest > 0 and latest or nil
  end
  return table.move(latest, 1, #latest, 1, {}), problems
end

--- Cards with their own memory come first, then other GPUs, accelerators and CPUs.
---@param device lunacl.Device
---@return integer class
---@return integer power
local function merit(device)
  local info = device:info()
  local class = ({ gpu = info.shares_host_memory and 3 or 4, accelerator = 2, cpu = 1 })[info.type]
  return class, info.compute_units * math.max(info.clock_mhz, 1)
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

---@param wanted string in lower case
---@param field "type"|"name"|"platform"
---@return lunacl.Device?
local function best_with(wanted, field)
  local matches = {}
  for _, device in ipairs(latest) do
    if device[field]:lower():find(wanted, 1, true) then
      matches[#matches + 1] = device
    end
  end
  return best(matches)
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
  return best_with(wanted, "name") or best_with(wanted, "platform")
end

---@param selector integer|string|nil
---@param source string
---@param problems string[]
local function raise_no_device(selector, source, problems)
  local lines = {}
  if #latest == 0 then
    lines[1] = "no OpenCL device was found. " .. INSTALL
  else
    lines[1] = ("no device matches %s%s. There are:"):format(source, core.show(selector))
  end
  for _, device in ipairs(latest) do
    lines[#lines + 1] = tostring(device)
  end
  table.move(problems, 1, #problems, #lines + 1, lines)
  errors.raise("no_device", "%s", table.concat(lines, "\n  "))
end

--- A device by index from 1, by type, or by part of its name in any case. With no selector:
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
    selector = (core.getenv "LUNACL_DEVICE" or ""):match ".*%S.*"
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
