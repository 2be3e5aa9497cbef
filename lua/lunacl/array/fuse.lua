--- cl.fuse. At every call the function runs on stand-ins for its buffers, which leads to a step in a tree (steps.lua).
--- That step keeps the plan: the parts of its graph (partition.lua), each with what launches it.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local elementwise = require "lunacl.array.elementwise"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local partition = require "lunacl.array.partition"
local render = require "lunacl.array.render"
local steps = require "lunacl.array.steps"
local walk = require "lunacl.array.walk"
require "lunacl.array.traced"

local trace, unpack = core.trace, table.unpack

--- The core passes no kernel more than this.
local MOST_ARGUMENT_BYTES = 4000

--- A function forgets its tree when that has grown by MOST_GROWTH steps since its first plan. Each new formula has
--- programs, and so counts as FORMULA_SIZE steps.
local MOST_GROWTH, FORMULA_SIZE = 16384, 512

---@param step lunacl.Step
---@param list any[] the run's operands
---@return lunacl.Room
local function room_for(step, list)
  local arrays = {}
  for _, operand in ipairs(list) do
    arrays[#arrays + 1] = type(operand) == "userdata" and operand or nil
  end
  local bytes = walk.argument_bytes(walk.indexing { walk.axes(step.shape, arrays) })
  local most = math.min(devices.info_of(step.device).max_parameter_size, MOST_ARGUMENT_BYTES)
  return { bytes = most - bytes.fixed, array = bytes.array, number = bytes.number }
end

--- A part, with what launches it.
---@class lunacl.PlannedPart: lunacl.Part
---@field definition lunacl.Definition
---@field fill fun(out: lunacl.Buffer, ...): lunacl.Buffer
---@field plan lunacl.ElementwisePlan? for a new result, once that was asked for
---@field leading integer|false how many operands it has, if they are the first of the list

--- Parts with the same formula share their definition, whatever their shapes are.
---@param name string
---@param step lunacl.Step
---@param list any[]
---@return lunacl.PlannedPart[]
local function parts_of(name, step, list)
  local tree, info = step.tree, devices.info_of(step.device)
  local parts = partition(step.node, room_for(step, list)) --[[@as lunacl.PlannedPart[] ]]
  for _, part in ipairs(parts) do
    local root, count = part.root, #part.positions
    local formula = graph.formula(name, root)
    local key = root.dtype .. render.formula(info, formula)
    if not tree.formulas[key] then
      local definition = { name = name, is_transient = true }
      function definition.trace()
        return root
      end
      tree.formulas[key], tree.size = { definition, elementwise.filler_of(definition) }, tree.size + FORMULA_SIZE
    end
    part.definition, part.fill = unpack(tree.formulas[key])
    part.leading = part.positions[1] == 1 and part.positions[count] == count and count
    tree.size = tree.size + #formula.steps
  end
  tree.first_size, step.parts = tree.first_size or tree.size, parts
  return parts
end

---@param part lunacl.PlannedPart
---@param out lunacl.Buffer?
---@param ... any its operands
---@return lunacl.Buffer
local function launch(part, out, ...)
  if out then
    return part.fill(out, ...)
  end
  local plan = part.plan or elementwise.plan(part.definition, ...)
  part.plan, out = plan, plan[1]()
  plan[2](out, ...)
  return out
end

---@param positions integer[]
---@param first integer
---@param list any[]
---@param results lunacl.Buffer[] of the earlier parts
---@return any ... the operands at those positions
local function pick(positions, first, list, results)
  local position = positions[first]
  if position then
    return list[position] or results[-position], pick(positions, first + 1, list, results)
  end
end

---@param parts lunacl.PlannedPart[]
---@param list any[]
---@param out lunacl.Buffer?
---@return lunacl.Buffer
local function launch_all(parts, list, out)
  local results = {}
  for i, part in ipairs(parts) do
    results[i] = launch(part, i == #parts and out or nil, pick(part.positions, 1, list, results))
    for _, position in ipairs(part.spent) do
      results[-position]:free()
    end
  end
  return results[#parts]
end

--- The result of a call whose function did not return a step.
---@param name string
---@param out lunacl.Buffer?
---@param count integer of values that it returned
---@param result any
---@return lunacl.Buffer
local function pass_on(name, out, count, result)
  if count ~= 1 then
    invalid("%s must return one buffer that it makes from its arguments, got %d values", name, count)
  elseif not out and core.is_traced(result) then
    return result -- of a fused function around this one
  elseif core.class(result) ~= "Buffer" then
    invalid("%s must return one buffer that it makes from its arguments, got %s", name, check.show(result))
  elseif out then
    elementwise.check_out(out, check.buffer(result, "the result").device, result.dtype, result.shape)
    return out:assign(result)
  end
  return result
end

--- Takes the options off a call's arguments. A function of any number of arguments gets a last table itself, unless
--- that has no other key than `out`.
---@param name string
---@param parameters string[]? of the function, unless it takes any number
---@param count integer of arguments
---@param last any
---@return integer count of those for the function
---@return lunacl.Buffer? out
local function without_options(name, parameters, count, last)
  local is_options = type(last) == "table"
  if is_options and not parameters then
    is_options = not getmetatable(last) and (next(last) == nil or next(last) == "out" and next(last, "out") == nil)
  end
  count = is_options and count - 1 or count
  if parameters and count > #parameters then
    invalid("%s takes %d operands (%s), got %d", name, #parameters, table.concat(parameters, ", "), count)
  end
  return count, is_options and elementwise.out_of(last) or nil
end

---@class lunacl.FuseOptions
---@field name string? for profiles and error messages

--- Makes one kernel of a Lua function that uses the operators, the functions of each element, astype and
--- cl.where. Each call runs the function, and gives what that would give by itself.
--- `{out = buffer}` after the arguments takes the result.
---@param work function that returns one buffer
---@param options lunacl.FuseOptions?
---@return fun(...): lunacl.Buffer
return function(work, options)
  local parameters = core.parameters(check.type(work, "work", "function"))
  local name, tree = check.kernel_name(check.options(options, { "name" }).name, "fused"), steps.tree()
  local named = parameters and #parameters or 1
  return function(...)
    local count, out = select("#", ...), nil
    if count > named then
      count, out = without_options(name, parameters, count, select(count, ...))
    end
    if tree.size > MOST_GROWTH + (tree.first_size or 0) then
      tree = steps.tree()
    end
    local returned, result, list = trace(work, tree, count, ...)
    if list then
      local parts = result.parts or parts_of(name, result, list)
      local leading = #parts == 1 and parts[1].leading
      if leading then
        return launch(parts[1], out, unpack(list, 1, leading))
      end
      return launch_all(parts, list, out)
    elseif returned then
      return pass_on(name, out, returned, result)
    elseif out then
      invalid("%s cannot write to out inside another fused function; give out to that one", name)
    end
    return work(unpack({ ... }, 1, count)) -- inside another fused function, this is just more of it
  end
end
