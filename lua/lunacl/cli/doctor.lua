--- lunacl doctor. Whatever touches a driver runs in a child process, which may crash or hang.
local check = require "lunacl.check"
local core = require "lunacl.core"
local json = require "dkjson"
local system = require "lunacl.system"
local trial = require "lunacl.cli.trial"

local command = {}

---@param parser table
function command.define(parser)
  local own = parser:command("doctor", "Check the drivers, and test each device.")
  own:flag("--json", "Print the report as JSON.")
  own:option("--timeout", "Seconds that each device may take.", "120"):convert(tonumber)
end

--- Runs one function of trial.lua. Returns its findings, and how it ended if that was badly.
---@alias lunacl.Child fun(name: string, argument: string?): table[], string?

---@param argv string[]
---@param seconds number
---@return lunacl.Child
local function child_runner(argv, seconds)
  local first = 0
  while argv[first - 1] do
    first = first - 1
  end
  return function(name, argument)
    local code = ("package.path, package.cpath = %q, %q require('lunacl.cli.trial').%s(%q) os.exit(0)"):format(
      package.path,
      package.cpath,
      name,
      argument or ""
    )
    local output, ending, detail = system.run(seconds, argv[first], "-e", code)
    if not output then
      return {}, "could not be started: " .. ending
    end
    local findings = {}
    for line in output:gmatch("\n" .. trial.MARK .. "([^\n]*)") do
      findings[#findings + 1] = json.decode(line)
    end
    local said = output:gsub("\n" .. trial.MARK .. "[^\n]*\n", ""):sub(-300):gsub("%s+", " ")
    local fate = ending == "timeout" and ("hung: no answer in %g s"):format(seconds)
      or ending == "signal" and "crashed: " .. detail
      or detail ~= 0 and "exited with code " .. detail
    return findings, fate and fate .. (said:find "%S" and (" (%s)"):format(said) or "") or nil
  end
end

---@param child lunacl.Child
---@param device table
local function test_device(child, device)
  local findings, fate = child("device", tostring(device.index))
  local running = "start"
  device.tests, device.ok = {}, not fate
  for _, finding in ipairs(findings) do
    running = finding.starting or running
    if finding.name then
      table.insert(device.tests, finding)
      device.ok = device.ok and finding.ok
    end
  end
  device.tests[#device.tests + 1] = fate and { name = running, ok = false, error = "the process " .. fate }
end

---@param report table
---@return string[]
local function advise(report)
  local advice, sound = {}, nil
  for _, driver in ipairs(report.drivers) do
    advice[#advice + 1] = driver.problem
      and ("Reinstall the driver that %s names, or remove that file."):format(driver.file)
  end
  for _, device in ipairs(report.devices) do
    local last = device.tests[#device.tests] or {}
    sound = sound or device.ok and device
    advice[#advice + 1] = not device.ok
        and (
          last.kind == "out_of_memory"
            and "Device %d is short of memory. Stop what else uses it, or raise LUNACL_MEMORY_LIMIT."
          or last.kind == "invalid" and "Device %d could not be tested. Correct the setting that its error names."
          or "Device %d fails with no script of yours involved. Update its driver, and undo any overclock."
        ):format(device.index)
      or nil
  end
  if #report.devices == 0 then
    advice[#advice + 1] = "Install your GPU's OpenCL driver, or PoCL for the CPU (apt-get install pocl-opencl-icd)."
  elseif sound then
    advice[#advice + 1] = report.ok
        and "Every device works. If a script loses one, look in its kernels for an access out of bounds."
      or ("Meanwhile, LUNACL_DEVICE=%d picks a device that works."):format(sound.index)
  end
  return advice
end

---@param child lunacl.Child
---@return table
local function examine(child)
  local paths, place = core.icd_files()
  local report = { searched = place, drivers = {}, devices = {}, problems = {} }
  table.sort(paths)
  for i, path in ipairs(paths) do
    local findings, fate = child("driver", path)
    local found = findings[1] or {}
    report.drivers[i] =
      { file = path, library = found.library, problem = fate and "loading it " .. fate or found.problem }
  end
  local findings, fate = child "survey"
  for _, finding in ipairs(findings) do
    table.insert(finding.problem and report.problems or report.devices, finding.problem or finding)
  end
  report.problems[#report.problems + 1] = fate and "the search for devices " .. fate
  report.ok = #report.devices > 0
  for _, device in ipairs(report.devices) do
    test_device(child, device)
    report.ok = report.ok and device.ok
  end
  report.advice = advise(report)
  return report
end

---@param report table
local function print_report(report)
  print(("Drivers, from %s%s"):format(report.searched, #report.drivers == 0 and ": no ICD files" or ""))
  for _, driver in ipairs(report.drivers) do
    print(("  %-6s  %s: %s"):format(driver.problem and "FAILED" or "ok", driver.file, driver.problem or driver.library))
  end
  for _, problem in ipairs(report.problems) do
    print("  FAILED  " .. problem)
  end
  for _, device in ipairs(report.devices) do
    print(
      ("Device %d: %s (%s, %s, driver %s)"):format(
        device.index,
        device.name,
        device.type,
        device.platform,
        device.driver
      )
    )
    for _, test in ipairs(device.tests) do
      print(("  %-6s  %s%s"):format(test.ok and "ok" or "FAILED", test.name, test.error and ": " .. test.error or ""))
    end
  end
  print("What to do next\n  " .. table.concat(report.advice, "\n  "))
end

---@param args table
---@param argv string[]
---@return integer
function command.run(args, argv)
  local report = examine(child_runner(argv, check.number(args.timeout, "--timeout", 0)))
  if args.json then
    print(json.encode(report, { indent = true }))
  else
    print_report(report)
  end
  return report.ok and 0 or 1
end

return command
