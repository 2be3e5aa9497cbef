--- The stand-ins on which a fused function runs. Each question to one gets a buffer's answer, or an error.
local arithmetic = require "lunacl.array.arithmetic"
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"
local steps = require "lunacl.array.steps"

local Traced = core.Traced
local operators, methods = arithmetic.class_of(steps.recorder)

---@param what string
---@return any # never
local function refuse(what)
  return invalid("a fused function works on single elements, so it %s; do that outside, and pass the result in", what)
end

local Shape = { __tostring = shapes.show }

--- An argument's stand-in means its buffer, and any other the step that made it.
---@type table<string, fun(meaning: lunacl.Buffer|lunacl.Step): any>
local fields = {}

function fields.dtype(meaning)
  return (type(meaning) == "table" and meaning.node or meaning).dtype
end

function fields.shape(meaning)
  return setmetatable({ table.unpack(meaning.shape) }, Shape)
end

function fields.device(meaning)
  return meaning.device
end

function fields.bytes(meaning)
  return shapes.count(meaning.shape) * dtypes.of[fields.dtype(meaning)].size
end

methods.astype, methods.free = steps.astype, Traced.__close
for name, operator in pairs(operators) do
  Traced[name] = operator
end
Traced.__name = "value that cl.fuse traces"

function Traced:__index(key)
  local method = methods[key]
  if method then
    return method
  end
  local meaning = core.meaning(self)
  if fields[key] then
    return fields[key](meaning)
  end
  local is_name = type(key) == "string" and key ~= "get" and key ~= "set"
  return refuse(is_name and "has no " .. check.show(key) or "cannot index a buffer")
end

function Traced.__newindex()
  refuse "cannot index a buffer, or write to one"
end

function Traced:__len()
  return shapes.count(core.meaning(self).shape)
end

function Traced.__tostring()
  refuse "cannot show a buffer, whose elements are not known yet"
end
