--- Functions that compute a formula for each element, in one launch.
---
--- Planning takes several times as long as a launch. So a plan is kept under the core's key of its arguments.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local forms = require "lunacl.array.forms"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local operands = require "lunacl.array.operands"
local order_of = require "lunacl.array.elementwise_forms"
local shapes = require "lunacl.support.shapes"

local key_of = core.key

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
  local launch = forms.launcher(call.device, call.info, order_of(call.info, call.formula, arrays), arrays)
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

--- A function of the operands, which gives a new buffer.
---@param definition lunacl.Definition
---@param takes_options boolean? whether {out = buffer} may follow the operands
---@return fun(...): lunacl.Buffer
function elementwise.function_of(definition, takes_options)
  local plans, remember = memo.bounded()
  local into = elementwise.into(definition, check_out)

  local function apply(...)
    local key = key_of(...)
    local plan = plans[key]
    local traced = not key and definition.instead and definition.instead(...)
    if traced then
      return traced
    elseif not plan then
      local call = operands.trace(definition, nil, ...)
      local make = core.maker(call.device, call.formula.dtype, call.shape)
      plan = remember(key, { make, launcher_of(call, layout.contiguous(call.shape), select("#", ...)) })
    end
    local out = plan[1]()
    plan[2](out, ...)
    return out
  end

  local function with_options(arguments)
    local count = arguments.n - 1
    local out = check.options(arguments[arguments.n], { "out" }).out
    local clashes = false
    for i = 1, out ~= nil and check.buffer(out, "out") and count or 0 do
      clashes = clashes or core.clashes(out, arguments[i])
    end
    if out == nil then
      return apply(table.unpack(arguments, 1, count))
    elseif not clashes then
      return into(out, table.unpack(arguments, 1, count))
    end
    check_out(operands.trace(definition, nil, table.unpack(arguments, 1, count)), out)
    local result <close> = apply(table.unpack(arguments, 1, count))
    return out:assign(result)
  end

  local operand_count = definition.variables and #definition.variables or 1
  return takes_options
      and function(...)
        local last = select("#", ...) > operand_count and select(-1, ...)
        if type(last) == "table" and not operands.tracer_among(last) then
          return with_options(table.pack(...))
        end
        return apply(...)
      end
    or apply
end

return elementwise
