--- sort, argsort and topk.
local add_sort = require "lunacl.array.sort_parts"
local check = require "lunacl.support.check"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local nodes = require "lunacl.plan.nodes"
local operation = require "lunacl.plan.operation"
local shapes = require "lunacl.support.shapes"

local sorting = {}

---@type lunacl.Operation
local SORT = {
  plan = function(plan, node)
    local values, places = node.gives_values and node.outputs[1], node.gives_places and node.outputs[#node.outputs]
    add_sort(
      plan,
      node.operands[1] --[[@as lunacl.View]],
      { values = values, places = places },
      node.axis,
      node.descends
    )
  end,
  follows = function(node, axis)
    return axis ~= node.axis and nodes.all_along(node, axis) or nil
  end,
}

---@param call lunacl.Call
---@param self lunacl.Buffer
---@param axis any
---@param k any nil for all
---@param node table with the name, `descends`, `gives_values` and `gives_places`
---@return lunacl.View ...
local function add(call, self, axis, k, node)
  check.self(self, "Buffer")
  local x = call:view(check.buffer(self, "self"))
  local shape = { table.unpack(x.shape) }
  node.axis = axis == nil and #shape or layout.axis(axis, shape)
  if k and k > shape[node.axis] then
    invalid("k is %d, but axis %d of %s has only %d elements", k, node.axis, shapes.show(shape), shape[node.axis])
  end
  shape[node.axis], node.operands, node.outputs = k or shape[node.axis], { x }, {}
  node.outputs[1] = node.gives_values and call:new(x.dtype, shape) or nil
  node.outputs[#node.outputs + 1] = node.gives_places and call:new("int64", shape) or nil
  return call:add(SORT, node)
end

for name, gives_values in pairs { sort = true, argsort = false } do
  local apply = operation.define(function(call, self, axis)
    local options = type(axis) == "table" and check.options(axis, { "axis", "descending" }) or { axis = axis }
    local descends = check.optional(options.descending, "descending", "boolean") == true
    local node = { name = name, descends = descends, gives_values = gives_values, gives_places = not gives_values }
    return add(call, self, options.axis, nil, node)
  end)
  sorting[name] = function(self, axis)
    return (apply(self, axis))
  end
end

local topk = operation.define(function(call, self, k, options)
  options = check.options(options, { "axis", "largest" })
  local descends = check.optional(options.largest, "largest", "boolean") ~= false
  local node = { name = "topk", descends = descends, gives_values = true, gives_places = true }
  return add(call, self, options.axis, check.integer(k, "k", 0), node)
end)

---@param self lunacl.Buffer
---@param k integer
---@param options lunacl.TopOptions?
---@return lunacl.Buffer values
---@return lunacl.Buffer places
function sorting.topk(self, k, options)
  return topk(self, k, options)
end

return sorting
