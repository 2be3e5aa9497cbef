--- Why drivers give no devices. The loader skips a broken one in silence.
local core = require "lunacl.core"
local paths = require "lunacl.support.paths"

local drivers = {}

local INSTALL = "Install your GPU's OpenCL driver, or "
  .. (
    paths.ON_WINDOWS and "Intel's runtime to run on the CPU"
    or "PoCL to run on the CPU (Debian and Ubuntu: apt-get install pocl-opencl-icd)"
  )

local RUSTICL = "Mesa's rusticl lists a device only if RUSTICL_ENABLE names its driver: radeonsi, iris, "
  .. "nouveau or, for the CPU, llvmpipe"

--- What the loader is told to load: ICD files, and libraries that a variable names.
---@return {path: string, variable: string?}[]
---@return string place where it looks for ICD files
function drivers.list()
  local files, place, is_folder = core.icd_files()
  local list = {}
  table.sort(files)
  for i, file in ipairs(files) do
    list[i] = { path = file }
  end
  if #files == 0 and not is_folder and place == core.getenv "OCL_ICD_VENDORS" then
    list[1] = { path = place, variable = "OCL_ICD_VENDORS" }
  end
  for library in (core.getenv "OCL_ICD_FILENAMES" or ""):gmatch(paths.ON_WINDOWS and "[^;]+" or "[^:]+") do
    list[#list + 1] = { path = library, variable = "OCL_ICD_FILENAMES" }
  end
  return list, place
end

--- The devices, and a string for each driver that gives none.
---@return lunacl.Device[]
---@return string[] problems
function drivers.discover()
  local devices, problems, platforms = core.discover()
  for i, problem in ipairs(problems) do
    problems[i] = problem:find "^rusticl: .*CL_DEVICE_NOT_FOUND" and ("%s. %s"):format(problem, RUSTICL) or problem
  end
  local list = drivers.list()
  -- With no count of platforms, this process may not load any.
  for _, driver in ipairs(platforms and platforms < #list and list or {}) do
    local _, problem = core.icd_check(driver.path)
    if not problem and platforms == 0 and driver.variable == "OCL_ICD_FILENAMES" then
      problem = "it is sound, but this OpenCL loader ignores that variable; name it in OCL_ICD_VENDORS"
    end
    local name = driver.variable and ("%s names %s"):format(driver.variable, driver.path) or driver.path
    problems[#problems + 1] = problem and ("%s: %s"):format(name, problem)
  end
  return devices, problems
end

--- What to do when there is no device, and no driver to blame.
---@return string
function drivers.advice_for_none()
  local folder = core.getenv "OCL_ICD_VENDORS" or ""
  if folder == "" or paths.ON_WINDOWS then
    return INSTALL
  end
  return ("OCL_ICD_VENDORS is %s, which holds no ICD file; correct or unset it. If there is none elsewhere: %s"):format(
    folder,
    INSTALL
  )
end

return drivers
