--- The record of a layer's nodes: their problems, their plans and their parts. Pure: no device is needed.
local candidates = require "lunacl.linalg.candidates"
local economy = require "lunacl.linalg.economy"
local epilogue = require "lunacl.linalg.epilogue"
local halos = require "lunacl.conv.halos"
local nodes = require "lunacl.plan.nodes"
local problems = require "lunacl.conv.problems"
local product = require "lunacl.linalg.product"
local simplify = require "lunacl.linalg.simplify"
local staging = require "lunacl.conv.staging"
local tuning = require "lunacl.runtime.tuning"

--- Its operands are x and w, as its kind of problem has them.
---@class lunacl.LayerNode: lunacl.ProductNode
---@field kind "forward"|"transposed"|"input_gradient"|"weight_gradient"
---@field geometry lunacl.Geometry
---@field precision lunacl.Precision?

---@type lunacl.Operation|{problem: function, problem_of: function, add_part: function, needs: function}
local LAYER = { together = economy, writes_any_view = true }

--- The problem on the arrays as they lie.
---@param node lunacl.LayerNode
---@param fixed table<integer, boolean> the operands that stay the same from call to call
---@return lunacl.Problem
function LAYER.problem_of(node, fixed)
  local x, w, y, g = node.operands[1] --[[@as lunacl.View]], node.operands[2], node.outputs[1], node.geometry
  local bias, numbers = node.operands[node.bias], node.root and epilogue.numbers(node)
  g = node.channel_axis == 2 and nodes.with(g, { images = y.shape[1] }) or g
  local p = problems[node.kind](g, x.dtype, { x = x, w = w, y = y, r = numbers or node.operands[node.residual] })
  p.precision, p.relu, p.bias_step = node.precision, node.relu, bias and bias.strides[1]
  p.has_residual, p.is_numbered = node.residual ~= nil, node.root ~= nil
  p.has_fixed_weights = fixed[w.storage]
  return p
end

---@param plan lunacl.Plan
---@param node lunacl.LayerNode
function LAYER.wants_channels_last(plan, node)
  if not node.channel_axis then
    return nil
  end
  local turned = staging.whole(node, { is_last = true, x = true, y = true })
  return candidates.wants_channels_last(plan.info, simplify(LAYER.problem_of(turned, plan.fixed)))
end

--- A way to do a layer.
---@class lunacl.LayerForm
---@field node lunacl.LayerNode as the kernels see it
---@field problem lunacl.Problem of that
---@field time number estimated
---@field way lunacl.Staging? if it works on copies

---@param plan lunacl.Plan
---@param node lunacl.LayerNode
---@param way lunacl.Staging?
---@param copying number the time for that
---@return lunacl.LayerForm
local function form_of(plan, node, way, copying)
  local p = LAYER.problem_of(node, plan.fixed)
  return { node = node, problem = p, way = way, time = copying + product.quickest(plan, simplify(p)).time }
end

--- Estimates err, and copies need programs and memory. So they must save this share of the time.
local LEAST_GAIN = 0.1

--- The quickest way by estimate. Only a plan that may take any workspace makes copies.
---@param plan lunacl.Plan
---@param node lunacl.LayerNode
---@return lunacl.LayerForm
local function best_form(plan, node)
  local best = form_of(plan, node, nil, 0)
  local most = best.time * (1 - LEAST_GAIN)
  if not (plan.is_ample and node.channel_axis) or most < tuning.of(plan.info).products.staging.launch then
    return best
  end
  local is_last = LAYER.wants_channels_last(plan, node) == true
  for _, way in ipairs { { x = true }, { y = true }, { x = true, y = true } } do
    way.is_last = is_last
    local copying = select(2, staging.slabs(plan.info, node, way))
    local form = copying < most and form_of(plan, (staging.whole(node, way)), way, copying)
    best = form and form.time < math.min(best.time, most) and form or best
  end
  return best
end

---@param plan lunacl.Plan
---@param node lunacl.LayerNode
function LAYER.time(plan, node)
  return best_form(plan, node).time
end

--- The best form, worked out once for a plan.
---@param plan lunacl.Plan
---@param node lunacl.LayerNode
---@return lunacl.LayerForm
local function form_for(plan, node)
  plan.notes[LAYER] = plan.notes[LAYER] or {}
  plan.notes[LAYER][node] = plan.notes[LAYER][node] or best_form(plan, node)
  return plan.notes[LAYER][node]
end

---@param plan lunacl.Plan
---@param node lunacl.LayerNode
---@return lunacl.Problem
---@return lunacl.LayerNode # whose epilogue it has
function LAYER.problem(plan, node)
  local form = form_for(plan, node)
  return form.problem, form.node
end

--- What it takes for a part of the node to get the bits that it would in the whole.
---@param plan lunacl.Plan
---@param node lunacl.LayerNode
---@return integer bytes of workspace
---@return integer[]? grid along each axis, what the part must start at a multiple of
function LAYER.needs(plan, node)
  local form = best_form(plan, node)
  local p = simplify(form.problem)
  local variant = product.quickest(plan, p)
  return (variant.workspace and variant.workspace(p) or 0)
    + (form.way and tuning.of(plan.info).products.staging.bytes or 0),
    variant.grid
end

--- Adds the steps of a node or of a part of it. A part takes the order of sums that the whole would.
---@param plan lunacl.Plan
---@param node lunacl.LayerNode
---@param part lunacl.LayerNode
function LAYER.add_part(plan, node, part)
  local form = form_for(plan, node)
  local slabs = form.way and staging.slabs(plan.info, part, form.way)
  local function add(own)
    local operands, p = own.operands, LAYER.problem_of(own, plan.fixed)
    local arrays = { x = operands[1], w = operands[2], y = own.outputs[1], epilogue = epilogue.of(own) }
    arrays.bias, arrays.extra = operands[own.bias], operands[own.residual]
    if part == node and not (slabs and slabs[2]) then
      product.add(plan, p, arrays, plan.notes[node])
    else
      product.add_part(plan, form.problem, p, arrays, plan.notes[node])
    end
  end
  if not slabs then
    return add(part)
  end
  for _, slab in ipairs(slabs) do
    staging.add(plan, slab, form.way, add)
  end
end

---@param plan lunacl.Plan
---@param node lunacl.LayerNode
function LAYER.plan(plan, node)
  LAYER.add_part(plan, node, node)
end

---@param node lunacl.LayerNode
---@param axis integer
function LAYER.follows(node, axis)
  return axis == 1 and node.channel_axis == 2 and epilogue.follows(node, axis, { 1, false }) or nil
end

---@param node lunacl.LayerNode
---@param axis integer
function LAYER.reach(node, axis)
  local own = node.geometry.axes[#node.outputs[1].shape + 1 - axis]
  if not own or node.kind ~= "forward" and node.kind ~= "transposed" then
    return LAYER.follows(node, axis)
  end
  return epilogue.follows(node, axis, { axis, false, run = halos.run(own, node.kind == "transposed") })
end

---@param node lunacl.LayerNode
---@param phases table<integer, integer>
function LAYER.part(node, phases)
  local axes, rank = {}, #node.outputs[1].shape
  for a, whole in ipairs(node.geometry.axes) do
    axes[a] = phases[rank + 1 - a] and halos.part(whole, node, rank + 1 - a, phases) or whole
  end
  return { geometry = nodes.with(node.geometry, { axes = axes }) }
end

---@param node lunacl.LayerNode
function LAYER.operations(node)
  local count = node.geometry.inputs
  for _, axis in ipairs(node.geometry.axes) do
    count = count * axis.taps / (node.kind == "transposed" and axis.stride or 1)
  end
  return count
end

return LAYER
