--- cl.compile
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local explain = require "lunacl.compile.explain"
local finish = require("lunacl.compile.tapes").finish
local invalid = require("lunacl.support.errors").invalid
local streams = require "lunacl.compile.streams"
local traced = require "lunacl.compile.traced"

core.fields.Buffer.data = streams.data_of

---@class lunacl.CompileOptions
---@field name string? of its fused kernels, for profiles

--- A compiled function.
---@class lunacl.Compiled
---@overload fun(...): ...
local Compiled = { __name = "compiled function" }
Compiled.__index = Compiled

---@type table<lunacl.Compiled, {work: function, tracer: fun(): userdata}>
local parts_of = setmetatable({}, { __mode = "k" })

---@param self any
---@return {work: function, tracer: fun(): userdata}
local function checked_parts(self)
  return parts_of[self]
    or invalid("self must be a compiled function, got %s; call methods with a colon", check.show(self))
end

function Compiled:__call(...)
  local parts, arrays = parts_of[self], streams.arrays_among(false, ...)
  if arrays then
    return streams.call(parts.work, parts.tracer, nil, arrays, ...)
  elseif core.is_tracing() then -- it is just more of the function that calls it
    return parts.work(...)
  end
  local tracer = parts.tracer()
  return finish(tracer, core.trace(tracer, parts.work, ...))
end

--- A call whose buffers come back as host arrays, with options. Its arguments and its results may be larger than the
--- device. After an error no file is left.
---@param options lunacl.StreamOptions?
---@param ... any
---@return any ...
function Compiled:stream(options, ...)
  local parts = checked_parts(self)
  return streams.call(parts.work, parts.tracer, options, streams.arrays_among(true, ...) or {}, ...)
end

--- Prints what a call with these arguments does, and returns its steps, the names of its programs, and the most bytes
--- that it holds beside its operands. It runs the function, but builds nothing unless that reads a value.
---@param ... any
---@return lunacl.ExplainedStep[] steps
---@return string[] programs
---@return integer peak
function Compiled:explain(...)
  local parts, arrays = checked_parts(self), streams.arrays_among(false, ...)
  if core.is_tracing() then
    invalid "explain cannot be called inside a compiled function"
  end
  return explain(parts.tracer(), arrays and streams.wrapped(parts.work, arrays) or parts.work, arrays ~= nil, ...)
end

--- Makes one job of a Lua function's operations. Each call runs the function and gives what that would by itself, to
--- within rounding, with fewer launches and less memory.
---@param work function
---@param options lunacl.CompileOptions?
---@return lunacl.Compiled
return function(work, options)
  local net = setmetatable({}, Compiled --[[@as table]])
  work = parts_of[work] and parts_of[work].work or check.type(work, "work", "function")
  parts_of[net] = { work = work, tracer = traced(options) }
  return net
end
