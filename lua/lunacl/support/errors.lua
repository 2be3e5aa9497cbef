--- Errors are strings: "FILE:LINE: lunacl: KIND: MESSAGE".
local core = require "lunacl.core"

local errors = {}

---@alias lunacl.ErrorKind "out_of_memory"|"device_lost"|"no_device"|"build"|"timeout"|"invalid"|"io"

local KINDS = {
  out_of_memory = true,
  device_lost = true,
  no_device = true,
  build = true,
  timeout = true,
  invalid = true,
  io = true,
}

--- Raises an error at the file and line that called into lunacl.
---@param kind lunacl.ErrorKind
---@param format string
---@param ... any
---@return any # never, so that it can end an expression
function errors.raise(kind, format, ...)
  return core.raise(kind, format:format(...))
end

---@param format string
---@param ... any
---@return any
function errors.invalid(format, ...)
  return errors.raise("invalid", format, ...)
end

--- The kind of a lunacl error, also inside a traceback; nil for any other value.
---@param err any
---@return lunacl.ErrorKind?
function errors.kind(err)
  if type(err) == "string" then
    for kind in err:gmatch "lunacl: ([%l_]+): " do
      if KINDS[kind] then
        return kind
      end
    end
  end
  return nil
end

--- An error's message, without its place and kind.
---@param err any
---@return string
function errors.message(err)
  return tostring(err):match "lunacl: [%l_]+: (.*)" or tostring(err)
end

--- Whether this is the error that Lua raises on Ctrl-C.
---@param err any
---@return boolean
function errors.is_interrupt(err)
  return type(err) == "string" and err:find "interrupted!$" ~= nil and not errors.kind(err)
end

---@param ok boolean
---@param ... any
---@return boolean
---@return any ...
local function unless_interrupted(ok, ...)
  if not ok and errors.is_interrupt((...)) then
    error((...), 0)
  end
  return ok, ...
end

--- Lua's pcall, but Ctrl-C goes on its way. It is for work whose errors have no kind to tell them by.
---@param work function
---@param ... any
---@return boolean
---@return any ...
function errors.try(work, ...)
  return unless_interrupted(pcall(work, ...))
end

--- Calls `work`. Returns true and its first result, or false and the error if memory ran out.
--- Any other error goes on its way.
---@param work function
---@param ... any
---@return boolean fitted
---@return any result
function errors.if_memory_allows(work, ...)
  local ok, result = pcall(work, ...)
  if not ok and errors.kind(result) ~= "out_of_memory" then
    error(result, 0)
  end
  return ok, result
end

--- Calls `work`, whose `invalid` errors speak of an argument that the user knows as `name`.
---@param inner string
---@param name string
---@param work function
---@param ... any
---@return any
function errors.renaming(inner, name, work, ...)
  local ok, result = pcall(work, ...)
  if not ok and errors.kind(result) == "invalid" then
    errors.invalid("%s", (errors.message(result):gsub("%f[%w_]" .. inner .. "%f[^%w_]", name)))
  elseif not ok then
    error(result, 0)
  end
  return result
end

return errors
