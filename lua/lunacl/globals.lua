--- The globals of lunacl's own files. A host may leave out any standard library, or take one away later, so lunacl
--- has copies of those that it uses, which the host's scripts do not get. Other names are looked up in `_G`.

-- An older Lua would fail to load the core, with no word of why. So any Lua can parse this file and its callers.
if _VERSION < "Lua 5.4" or 0x7fffffff + 1 < 0 then
  local found = _VERSION < "Lua 5.4" and (rawget(_G, "jit") and "LuaJIT" or _VERSION) or _VERSION .. " with LUA_32BITS"
  error("lunacl: needs Lua 5.4.4 to 5.5 with 64-bit numbers, but this is " .. found, 0)
end

local core = require "lunacl.core"

-- First, so that errors from every other module point at the user's code.
local folder = core.mark_library()

--- The metatable of strings, in a host that gave them none.
local strings = {}

local globals = core.standard_libraries(strings)
local debug, string = globals.debug, globals.string
local error, ipairs, package, require, type = error, ipairs, package, require, type

local BASIC = [[_G assert collectgarbage error getmetatable ipairs next package pairs pcall rawequal rawget rawlen
  rawset select setmetatable tonumber tostring type xpcall]]
for name in string.gmatch(BASIC, "%S+") do
  globals[name] = _G[name]
end
setmetatable(globals, { __index = _G })

--- How the names of lunacl's chunks start. On Windows either separator may follow.
local OWN_SOURCES = string.match(debug.getinfo(1, "S").source, "^(@.*)[/\\]")

--- Whether the function that called the caller is in one of lunacl's files.
---@return boolean
local function serves_lunacl()
  local source = debug.getinfo(3, "S").source
  local start = OWN_SOURCES and string.sub(source, 1, #OWN_SOURCES + 1)
  return not start or start == OWN_SOURCES .. "/" or start == OWN_SOURCES .. "\\"
end

function strings.__index(_, method)
  if not serves_lunacl() then
    error("attempt to index a string value", 2)
  end
  return string[method]
end

--- Lua's `require`, but that a module which it loads has these globals.
---@param name string
---@return any
function globals.require(name)
  for _, search in ipairs(package.loaded[name] and {} or package.searchers) do
    local loader, place = search(name)
    if type(loader) == "function" then
      core.set_globals(loader, globals)
      package.loaded[name] = loader(name, place, globals) or true
      break
    end
  end
  return (require(name))
end

globals.require("lunacl.support.installed").folder = folder

--- Gives these globals to the file that calls it. Each module that users require does that first.
return function()
  if serves_lunacl() then
    core.set_globals(debug.getinfo(2, "f").func, globals)
  end
end
