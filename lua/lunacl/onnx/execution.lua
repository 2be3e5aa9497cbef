--- Running a model's program as a compiled function, on buffers or streamed, and again if float16 has overflowed.
local attributes = require "lunacl.onnx.attributes"
local compile = require "lunacl.compile"
local core = require "lunacl.core"
local edges = require "lunacl.onnx.edges"
local errors = require "lunacl.support.errors"
local halves = require "lunacl.onnx.halves"
local interpreter = require "lunacl.onnx.interpreter"
local recordings = require "lunacl.compile.recordings"
local resuming = require "lunacl.onnx.resuming"
local streams = require "lunacl.compile.streams"
local stretches_of = require "lunacl.onnx.stretches"
local tensor = require "lunacl.onnx.tensor"

local invalid = errors.invalid

local OVERFLOW = {}

---@class lunacl.ModelParts
---@field program lunacl.OnnxProgram
---@field device lunacl.Device
---@field weights lunacl.Tensor[]
---@field max_iterations integer
---@field halves lunacl.OnnxHalves?

---@class lunacl.Execution: lunacl.ModelParts
---@field net lunacl.Compiled
---@field run function the same, by recordings. In float16 it first gives whether the results are finite.
---@field streamers table<function, lunacl.Compiled>
---@field has_overflowed boolean? in a streamed job, which cannot be measured, so that all such now take float32
local Execution = {}
Execution.__index = Execution

---@param arguments any[] a caller's
---@param state lunacl.OnnxHalves?
---@param walk function? as for interpreter.run
---@return any[]
function Execution:interpret(arguments, state, walk)
  local program, inputs = self.program, {}
  for i, input in ipairs(program.inputs) do
    inputs[i] = edges.input(program, input, arguments[i], self.device)
  end
  return interpreter.run(program, inputs, { max_iterations = self.max_iterations, halves = state }, walk)
end

--- The graph's outputs in the dtypes that the model declares.
---@param results any[] which it changes
---@param state lunacl.OnnxHalves?
---@return lunacl.Tensor[]
function Execution:declared(results, state)
  for i, output in ipairs(self.program.outputs) do
    local x = tensor.is(results[i]) and results[i]
      or invalid("the output %s is a sequence", attributes.quoted(output.name))
    results[i] = state and x:is_float() and x:astype(output.dtype or "float32") or x
  end
  return results
end

--- The outputs' tensors for a caller's arguments.
---@param arguments any[]
---@param state lunacl.OnnxHalves?
---@return lunacl.Tensor[]
function Execution:evaluate(arguments, state)
  return self:declared(self:interpret(arguments, state), state)
end

--- Makes `run`, which has no recordings yet.
function Execution:record_anew()
  local stretches = stretches_of(self.program.graph, self.program.constants)
  local function conclude(results, arguments)
    results = self:declared(results, self.halves)
    if self.halves then
      table.insert(results, 1, halves.are_finite(results, self.device))
    end
    return edges.outputs(results, arguments or {})
  end
  local whole = recordings.compile(function(...)
    return table.unpack(conclude(self:interpret({ ... }, self.halves), { ... }))
  end)
  local walk = (stretches[2] or stretches[1].settings[1]) and resuming(self, stretches, conclude)
  self.run = not walk and whole
    or function(...)
      if core.is_tracing() then
        return whole(...)
      end
      -- Stretches hand on whole arrays. One tape can compute just the value that is read, in tiles.
      local fitted, results = errors.if_memory_allows(self.interpret, self, { ... }, self.halves, walk)
      return table.unpack(fitted and results or { whole(...) })
    end
end

---@param arguments any[] of which none is on the host
---@return lunacl.Buffer[]
function Execution:call(arguments)
  local state = self.halves
  for i, input in ipairs(self.program.inputs) do
    arguments[i] = edges.uploaded(input, arguments[i], self.device)
  end
  if not state then
    return { self.run(table.unpack(arguments)) }
  elseif streams.are_open() then -- a caller's own streamed function, which cannot stop for a look at the results
    return edges.outputs(self:evaluate(arguments, halves.NONE), arguments)
  end
  local results = { self.run(table.unpack(arguments)) }
  local verdict = table.remove(results, 1)
  local _ <close> = verdict.base or verdict
  if not verdict:read():find "\0" then
    return results
  end
  for _, result in ipairs(results) do
    result:free()
  end
  local _ <close> = halves.measure(state)
  results = { self.net(table.unpack(arguments)) }
  halves.learn(state)
  self:record_anew()
  return results
end

---@param work fun(model: function, ...): ...
---@return lunacl.Compiled
function Execution:streamer(work)
  return compile(function(...)
    local state, watched = self.has_overflowed and halves.NONE or self.halves, {}
    local function model(...)
      local results = self:evaluate({ ... }, state)
      table.move(results, 1, #results, #watched + 1, watched)
      return table.unpack(edges.outputs(results, { ... }))
    end
    local results = { work(model, ...) }
    if self.halves and not self.has_overflowed then
      results[#results + 1] = halves.are_finite(watched, self.device, true):buffer()
    end
    return table.unpack(results)
  end)
end

--- Streams a function that calls the model, and gives its results on the host.
---@param work fun(model: function, ...): ... gets a function that stands for the model, and the arguments
---@param options {out: table[]?, progress: function?} with a list for `out`
---@param ... any
---@return lunacl.HostArray[]
function Execution:stream(work, options, ...)
  self.streamers[work] = self.streamers[work] or self:streamer(work)
  local net, own = self.streamers[work], { device = self.device, out = options.out, progress = options.progress }
  if not self.halves or self.has_overflowed then
    return { net:stream(own, ...) }
  end
  own.out = own.out and table.move(own.out, 1, #own.out, 1, { [#own.out + 1] = false })
  function own.check(...)
    self.has_overflowed = select(-1, ...).data:find "\0" ~= nil
    return self.has_overflowed and error(OVERFLOW)
  end
  local results = table.pack(pcall(net.stream, net, own, ...))
  if results[1] then
    return { table.unpack(results, 2, results.n - 1) }
  end
  return results[2] == OVERFLOW and self:stream(work, options, ...) or error(results[2], 0) --[[@as table]]
end

---@param parts lunacl.ModelParts
---@return lunacl.Execution
return function(parts)
  local self = setmetatable(parts, Execution) --[[@as lunacl.Execution]]
  self.streamers = setmetatable({}, { __mode = "k" })
  self.net = compile(function(...)
    return table.unpack(edges.outputs(self:evaluate({ ... }, self.halves), { ... }))
  end)
  self:record_anew()
  return self
end
