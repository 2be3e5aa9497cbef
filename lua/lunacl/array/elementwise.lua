--- Launching elementwise.cl.
local builder = require "lunacl.builder"
local ceil_div = require("lunacl.shapes").ceil_div
local kernel_files = require "lunacl.kernel_files"
local known = require "lunacl.known"
local new_scope = require "lunacl.scope"
local operands = require "lunacl.array.operands"
local recipes = require "lunacl.array.recipes"
local sample = require "lunacl.array.sample"
local work_size = require "lunacl.work_size"

local elementwise = {}

---@param built lunacl.Built
---@param lanes integer
---@param out lunacl.Buffer
---@param arguments any[]
local function launch(built, lanes, out, arguments)
  built[1](ceil_div(#out, lanes * built.group) * built.group, out, #out, table.unpack(arguments))
end

--- Small numbers, zero among them, that every dtype holds exactly.
---@param family string
---@param dice fun(count: integer): integer
---@return number
local function draw(family, dice)
  return family == "f" and (dice(21) - 10) / 4 or dice(11) - (family == "i" and 5 or 0)
end

--- More than one group, and where the kernel allows it a last vector that is not full.
---@param built lunacl.Built
---@param call lunacl.Call
---@param walk lunacl.Walk
---@return boolean
local function is_right(built, call, walk)
  local scope <close> = new_scope(call.device, false)
  local count = (built.group + 7) * walk.lanes - (walk.rank == 1 and 1 or 0)
  local arguments, values = sample(scope, call, walk, count, draw)
  local out = scope:scratch(call.result, count):fill(99)
  launch(built, walk.lanes, out, arguments)
  return known.holds(out, values)
end

--- The kernel with vectors, and then with one element a work-item.
---@param call lunacl.Call
---@param order integer[]?
---@return lunacl.Recipe[]
function elementwise.recipes(call, order)
  local list = {}
  for i, form in ipairs { "in vectors", "plain" } do
    list[i] = recipes.of(call, operands.walk(call, order, nil, i == 2), {
      file = "elementwise",
      form = form,
      suffixes = { "" },
      defines = {},
      group = work_size.group(call.info, i == 1 and 256 or 64),
      is_right = is_right,
    })
  end
  return list
end

--- Fills `out`, which has as many elements as the call, and overlaps none of its operands.
---@param call lunacl.Call
---@param out lunacl.Buffer
---@param order integer[]? in which to walk the call's axes
---@return lunacl.Buffer out
function elementwise.into(call, out, order)
  local walk, chosen = operands.walk(call, order), kernel_files.built_for(call.device)
  local choice = chosen[walk.key]
  if not choice then
    choice = { builder.first(call.device, "elementwise", elementwise.recipes(call, order)) }
    chosen[walk.key] = choice
  end
  if choice[2] > 1 then
    walk = operands.walk(call, order, nil, true)
  end
  launch(choice[1], walk.lanes, out, walk.arguments)
  return out
end

---@param expression lunacl.Expression
---@param ... any its operands
---@return lunacl.Buffer
function elementwise.apply(expression, ...)
  local call = operands.check(expression, ...)
  return elementwise.into(call, call.device:empty(call.result, call.shape))
end

return elementwise
