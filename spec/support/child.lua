-- Runs a function in a new process, for what a process can do only once: load drivers, fork, die.
--
-- The function may use no local from outside itself. It gets lunacl, the fault layer and
-- `options.data`, and `assert` is luassert there too.
local shell = require "spec.support.shell"

local child = {}

child.LAYER = shell.BUILD .. "/spec/faults" .. shell.SO

function child.dump(work)
  for index = 1, math.maxinteger do
    local name = debug.getupvalue(work, index)
    if not name then
      return string.dump(work)
    end
    assert(name == "_ENV", "the function uses the outer local " .. name)
  end
end

local function literal(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local fields = {}
  for key, field in pairs(value) do
    fields[#fields + 1] = ("[%q] = %s"):format(key, literal(field))
  end
  return "{" .. table.concat(fields, ", ") .. "}"
end

local SCRIPT = [[
  local work, settings, data = load(%q), %s, %s
  local faults = settings and require "spec.faults"
  if faults then faults.set(settings) end
  require "spec.support.assertions"
  assert = require "luassert"
  work(require "lunacl", faults, data)
  assert(not faults or faults.is_loaded(), "the loader has not loaded the fault layer")
]]

-- `options.faults` loads the layer with those settings; `options.env` sets variables.
-- Returns what the process printed, and how it ended. Warnings are on, so a finalizer's error shows.
function child.try(options, work)
  local folder <close> = shell.folder()
  local script =
    shell.write(folder / "child.lua", SCRIPT:format(child.dump(work), literal(options.faults), literal(options.data)))
  local command =
    { options.before or "", "exec env", options.faults and "OPENCL_LAYERS=" .. shell.quote(child.LAYER) or "" }
  for name, value in pairs(options.env or {}) do
    command[#command + 1] = name .. "=" .. shell.quote(value)
  end
  return shell.try(table.concat(command, " "):gsub("%%", "%%%%") .. " %s -W %s", shell.LUA, script)
end

-- The process must end well, and print nothing.
function child.run(options, work)
  local output, code = child.try(options, work)
  if code ~= 0 or output ~= "" then
    error(("the child ended with %s, and printed:\n%s"):format(code, output), 2)
  end
end

-- The same, with the fault layer and no cache of programs, or with `options.caches` one that is its own and empty.
function child.run_cold(options, work)
  local cache <close> = shell.folder()
  options.faults, options.env = options.faults or {}, options.env or {}
  options.env.LUNACL_CACHE_DIR = options.caches and cache.path or "off"
  child.run(options, work)
end

return child
