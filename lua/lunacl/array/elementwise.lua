--- Functions that compute a formula for each element, in one kernel.
---
--- Planning takes several times as long as a launch. So a plan is kept under the core's key of its arguments.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local cost = require "lunacl.array.cost"
local forms = require "lunacl.array.forms"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local operands = require "lunacl.array.operands"
local order_of = require "lunacl.array.elementwise_forms"
local shapes = require "lunacl.support.shapes"

local clashes, is_traced, key_of = core.clashes, core.is_traced, core.key

local OPTIONS = { "out" }

local elementwise = {}

--- Raises for a buffer in which several elements are one.
---@param buffer lunacl.Buffer
function elementwise.check_writable(buffer)
  for _, stride in ipairs(buffer.strides) do
    if stride == 0 then
      local shown = shapes.show(buffer.shape, buffer.dtype)
      invalid("cannot write to this %s: it was expanded, so several of its elements are one", shown)
    end
  end
end

---@param call lunacl.Call
---@param out lunacl.Layout
---@param count integer of arguments
---@return fun(out: lunacl.Buffer, ...)
local function launcher_of(call, out, count)
  if shapes.count(out.shape) == 0 then
    return function() end
  end
  local arrays, arrange = { out, table.unpack(call.arrays) }, operands.arranger(call.formula, count)
  local order = order_of(call.info, call.formula, arrays)
  local launch = forms.launcher(call.device, call.info, order, arrays, cost.if_long(call.info, call.formula, arrays))
  return arrange and function(result, ...)
    launch(result, arrange(...))
  end or launch
end

--- A function of a buffer and the operands, which fills that buffer. No operand may clash with it.
---@param definition lunacl.Definition
---@param check_call fun(call: lunacl.Call, out: lunacl.Buffer)? is given each call that is planned
---@return fun(out: lunacl.Buffer, ...): lunacl.Buffer
function elementwise.into(definition, check_call)
  local plans, remember = memo.bounded()
  return function(out, ...)
    local key = key_of(out, ...)
    local launch = plans[key]
    if not launch then
      elementwise.check_writable(check.buffer(out, "out"))
      local call = operands.trace(definition, out.dtype, ...)
      if check_call then
        check_call(call, out)
      end
      launch = remember(key, launcher_of(call, out, select("#", ...)))
    end
    launch(out, ...)
    return out
  end
end

--- Raises unless `out` has the result's device, dtype and shape.
---@param out any
---@param device lunacl.Device
---@param dtype lunacl.Dtype
---@param shape integer[]
function elementwise.check_out(out, device, dtype, shape)
  if check.buffer_on(out, "out", device).dtype ~= dtype or not shapes.equal(out.shape, shape) then
    invalid("out is %s, but the result is %s", shapes.show(out.shape, out.dtype), shapes.show(shape, dtype))
  end
end

---@param call lunacl.Call
---@param out lunacl.Buffer
local function check_out(call, out)
  elementwise.check_out(out, call.device, call.formula.dtype, call.shape)
end

--- What makes a call's result, and what fills that from the operands.
---@alias lunacl.ElementwisePlan {[1]: (fun(): lunacl.Buffer), [2]: fun(out: lunacl.Buffer, ...)}

---@param definition lunacl.Definition
---@param ... any the operands
---@return lunacl.ElementwisePlan
function elementwise.plan(definition, ...)
  local call = operands.trace(definition, nil, ...)
  local make = core.maker(call.device, call.formula.dtype, call.shape)
  return { make, launcher_of(call, layout.contiguous(call.shape), select("#", ...)) }
end

--- A function of the operands, which gives a new buffer.
---@param definition lunacl.Definition
---@return fun(...): lunacl.Buffer
local function applier_of(definition)
  local plans, remember = memo.bounded()
  local record = definition.record
  return function(...)
    local key = key_of(...)
    if not key and record and is_traced(...) then
      return record(...)
    end
    local plan = plans[key] or remember(key, elementwise.plan(definition, ...))
    local out = plan[1]()
    plan[2](out, ...)
    return out
  end
end

--- A function of a buffer and the operands, which fills that buffer, also if they overlap it.
---@param definition lunacl.Definition
---@return fun(out: lunacl.Buffer, ...): lunacl.Buffer
function elementwise.filler_of(definition)
  local into = elementwise.into(definition, check_out)
  return function(out, ...)
    if clashes(out, ...) then
      local result <close> = out.device:empty(out.dtype, out.shape)
      return out:assign(into(result, ...))
    end
    return into(out, ...)
  end
end

--- The buffer in the options of a call, if there is one.
---@param options table
---@return lunacl.Buffer?
function elementwise.out_of(options)
  local out = check.options(options, OPTIONS).out
  return out ~= nil and check.buffer(out, "out") or nil
end

--- A function of the operands, which gives a new buffer.
---@param definition lunacl.Definition
---@param takes_options boolean? whether {out = buffer} may follow the operands
---@return fun(...): lunacl.Buffer
function elementwise.function_of(definition, takes_options)
  local apply = applier_of(definition)
  if not takes_options then
    return apply
  end
  local fill = elementwise.filler_of(definition)
  local operand_count = definition.variables and #definition.variables or 1
  return function(...)
    local count = select("#", ...)
    if count <= operand_count or type((select(count, ...))) ~= "table" then
      return apply(...)
    end
    local arguments = { ... }
    local out = elementwise.out_of(arguments[count])
    if out then
      return fill(out, table.unpack(arguments, 1, count - 1))
    end
    return apply(table.unpack(arguments, 1, count - 1))
  end
end

return elementwise
