-- Commands, temporary folders and files.
local lfs = require "lfs"
local system = require "lunacl.system"

local shell = {}

-- The specs run on Windows only under Wine, where Linux's paths and commands serve too.
shell.ON_WINDOWS = require("lunacl.support.paths").ON_WINDOWS
shell.SO, shell.EXE = shell.ON_WINDOWS and ".dll" or ".so", shell.ON_WINDOWS and ".exe" or ""
shell.LUA_VERSION = _VERSION:match "%d%.%d"

-- Starts a command that finds no Lua module of the checkout's.
shell.WITHOUT_PATHS = ("env -u LUA_PATH_@ -u LUA_CPATH_@ "):gsub("@", (shell.LUA_VERSION:gsub("%.", "_")))

shell.TOP = shell.ON_WINDOWS and lfs.currentdir():sub(3):gsub("\\", "/") or lfs.currentdir()
shell.BUILD = os.getenv "LUNACL_SPEC_BUILD" or shell.TOP .. "/build"
shell.LUA = os.getenv "LUA" or "lua5.4"

-- What starts a program of ours so that it can load the driver under test.
shell.LAUNCHER = os.getenv "LUNACL_SPEC_LAUNCHER" or "env"

function shell.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

local run = shell.ON_WINDOWS and require "spec.support.wine" or function(seconds, command)
  return system.run(seconds, "sh", "-c", command)
end

-- Returns all that it printed, and its exit code, or how else it ended.
function shell.try(format, ...)
  local words = {}
  for i, word in ipairs { ... } do
    words[i] = shell.quote(word)
  end
  local output, ending, code = run(900, format:format(table.unpack(words)))
  -- The lunacl command says so if a build takes long, which depends on the machine's load.
  output = output and output:gsub("building kernels, [^\n]*\r?\n", "")
  return output, ending == "exit" and code or ending .. " " .. code
end

function shell.run(format, ...)
  local output, code = shell.try(format, ...)
  if code ~= 0 then
    error(("%s ended with %s:\n%s"):format(format, code, output), 2)
  end
  return output
end

-- It goes when it is closed. `folder / "name"` is a path in it.
function shell.folder()
  local path = shell.run("mktemp -d"):match "[^\n]+"
  return setmetatable({ path = path }, {
    __div = function(_, name)
      return path .. "/" .. name
    end,
    __close = function()
      shell.run("rm -rf %s", path)
    end,
  })
end

function shell.read(path)
  local file <close> = assert(system.open(path, "drain"))
  return assert(file:read((select(4, system.status(path)))))
end

function shell.write(path, contents)
  local file <close> = assert(system.open(path, "update"))
  assert(system.truncate(file, 0) and file:write(contents))
  return path
end

function shell.list(path)
  local names = assert(system.list(path))
  table.sort(names)
  return names
end

-- Returns `found`. A spec whose tool is missing is left pending, but fails in CI.
function shell.need(found, name)
  if not found then
    shell.running_spec.env.pending(name .. " is missing")
  end
  return found
end

function shell.program(name)
  return shell.need(select(2, shell.try("command -v %s", name)) == 0, name)
end

-- A function that runs Python code, with an interpreter that has the modules.
function shell.python(modules)
  local found
  for _, interpreter in ipairs { os.getenv "PYTHON" or "/usr/bin/python3", "python3" } do
    found = found or select(2, shell.try("%s -c %s", interpreter, "import " .. modules)) == 0 and interpreter
  end
  shell.need(found, "Python's " .. modules)
  return function(code, ...)
    return shell.run("%s -W ignore -c %s" .. (" %s"):rep(select("#", ...)), found, code, ...)
  end
end

-- A folder for OCL_ICD_VENDORS with the drivers in use and Oclgrind, as a second platform.
function shell.two_platforms()
  local library = os.getenv "OCLGRIND_ICD" or "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
  shell.need(system.status(library), "Oclgrind")
  local folder = shell.folder()
  shell.run('cp "${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}"/*.icd %s', folder.path)
  shell.write(folder / "oclgrind.icd", library .. "\n")
  return folder
end

return shell
