--- What a compiled function has done in all its runs, as a tree of steps.
---
--- A tape starts at the root, and each operation moves it on by one step. src/binding/tape.c does that, and comes here
--- only for a step that the tree lacks. So an operation's checks run once, and a step stands for the whole graph up to
--- it, with the dtypes and layouts of its operands, but none of their values.
local builder = require "lunacl.runtime.builder"
local new_plan = require "lunacl.plan"
local operation = require "lunacl.plan.operation"
local view = require "lunacl.plan.view"

local steps = {}

--- What the core says of one of an operation's operands.
---@class lunacl.TapeOperand
---@field value any only while its step is made
---@field place integer its position among the tape's operands, or the storage of a promise
---@field alias integer the first position that has its storage; 0 for a promise, a number, or one that is listed
---@field is_input boolean whether it is an argument of the function, or was made or changed in this run

---@class lunacl.TapeStep
---@field tree lunacl.Tree
---@field [string] lunacl.TapeStep the steps after it, by the key of an operation and its operands
---@field mark userdata the core's side of it
---@field previous lunacl.TapeStep?
---@field name string the key of its operation and options, with no layouts
---@field operands lunacl.TapeOperand[]
---@field nodes lunacl.Node[]
---@field made lunacl.View[] its new arrays
---@field results lunacl.View[] those that it gives promises for
---@field before integer the storages that the steps before it have made
---@field written integer? the position of the operand that it writes to
---@field writes boolean? whether it or an earlier step does
---@field is_number boolean?
---@field device lunacl.Device
---@field generation integer of that
---@field builds lunacl.Build[]? of a user's expression
---@field kept table<integer, boolean>? the promises that have been wanted after a tape that ended here
---@field job lunacl.CompiledJob? that computes those
---@field crowded lunacl.CompiledJob? that would compute all that is alive when a value is read here, if it does not fit
---@field alone table<integer, lunacl.CompiledJob>? that compute one promise each, by its number
---@field shortcut userdata? its replay, for cl.fuse

--- The step at which each tape starts.
---@class lunacl.Tree: lunacl.TapeStep
---@field size integer in steps, or what takes as much memory
---@field first_size integer? when its first job was made
---@field kin lunacl.Kin
---@field kernel_name string of its fused kernels
---@field is_narrow boolean? whether it is for cl.fuse

--- Whether a function is being explained.
steps.builds_nothing = false

---@param kernel_name string
---@param is_narrow boolean?
---@return lunacl.Tree
function steps.tree(kernel_name, is_narrow)
  local root = { size = 0, before = 0, made = {}, results = {}, kernel_name = kernel_name, is_narrow = is_narrow }
  root.tree, root.kin = root, { programs = {}, totals = {} }
  return root
end

--- Makes the step that follows `last` under a key.
---@param infer function of the operation
---@param last lunacl.TapeStep
---@param key string
---@param name string
---@param device lunacl.Device
---@param operands lunacl.TapeOperand[]|{clashes: boolean}
---@param ... any the call's arguments
---@return lunacl.TapeStep
function steps.extend(infer, last, key, name, device, operands, ...)
  local call = operation.call(operands, last.before + #last.made)
  call:on(device)
  local step = { results = { infer(call, ...) }, tree = last.tree, previous = last, name = name, device = device }
  step.nodes, step.made, step.before, step.is_number = call.nodes, call.made, call.before, call.is_number
  for _, node in ipairs(call.nodes) do
    node.clashes = operands.clashes or nil
    step.written = node.outputs[1].storage > 0 and node.outputs[1].storage or step.written
  end
  if call.nodes[1] and call.nodes[1].is_opaque and not steps.builds_nothing then
    -- A user's expression may not compile, which the function must learn where it calls that.
    step.builds = builder.realise(device, function()
      local plan = new_plan(call.info, device)
      call.nodes[1].operation.plan(plan, call.nodes[1])
      return plan.builds, plan.builds
    end)
  end
  for _, operand in ipairs(operands) do
    operand.value = nil
  end
  step.generation = device.generation
  step.operands, step.writes = operands, last.writes or step.written ~= nil
  last[key], last.tree.size = step, last.tree.size + 1
  return step
end

--- The graph of a tape, with the steps that it was made from.
---@class lunacl.TapeGraph: lunacl.Graph
---@field steps lunacl.TapeStep[]
---@field promised table<integer, lunacl.View> by their numbers
---@field aliases table<integer, integer> for each position, the first that has its storage

---@param last lunacl.TapeStep
---@param operand_count integer
---@return lunacl.TapeGraph
function steps.graph(last, operand_count)
  local graph, backwards = { steps = {}, nodes = {}, sizes = {}, results = {}, promised = {}, aliases = {} }, {}
  while last.previous do
    backwards[#backwards + 1], last = last, last.previous --[[@as lunacl.TapeStep]]
  end
  for i = #backwards, 1, -1 do
    local step = backwards[i]
    graph.steps[#graph.steps + 1] = step
    table.move(step.nodes, 1, #step.nodes, #graph.nodes + 1, graph.nodes)
    for _, made in ipairs(step.made) do
      graph.sizes[-made.storage] = view.bytes(made)
    end
    for _, result in ipairs(step.results) do
      graph.promised[-result.storage] = result
    end
    for _, operand in ipairs(step.operands) do
      graph.aliases[operand.place] = operand.alias > 0 and operand.alias or graph.aliases[operand.place]
    end
  end
  graph.operand_count = operand_count
  return graph
end

return steps
