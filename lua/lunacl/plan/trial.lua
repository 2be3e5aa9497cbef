--- The plan of a known-answer test: it launches a build, on buffers that the memory limit does not count.
local builder = require "lunacl.runtime.builder"
local core = require "lunacl.core"
local info_of = require("lunacl.runtime.devices").info_of
local memory = require "lunacl.plan.memory"
local new_plan = require "lunacl.plan"
local new_scope = require "lunacl.runtime.scope"
local replay_of = require "lunacl.plan.replay"
local view = require "lunacl.plan.view"

---@class lunacl.Trial
---@field plan lunacl.Plan that the test adds steps to
---@field scope lunacl.Scope
local Trial = {}
Trial.__index = Trial

--- A view of a new buffer of one axis.
---@param dtype lunacl.Dtype
---@param contents integer|number[] the elements, or how many zeroes
---@return lunacl.View
---@return lunacl.Buffer
function Trial:given(dtype, contents)
  local buffer = self.scope:scratch(dtype, contents)
  return view.of(buffer, #self.scope.buffers), buffer
end

--- Runs the steps that were added, and gives all the elements of a given view's buffer.
---@param v lunacl.View
---@return number[]
function Trial:read(v)
  local plan, buffers = self.plan, self.scope.buffers
  ---@cast plan lunacl.WholePlan
  if plan.steps[1] then
    for _, build in ipairs(plan.builds) do -- such as one that repacks weights for the build under test
      local own = build[1] and build or builder.build(self.scope.device, build.variant, build.variant.name)
      table.move(own, 1, #own, 1, build)
    end
    for i in ipairs(plan.sizes) do
      plan.uncounted[-i] = true
    end
    plan.graph = { nodes = {}, sizes = {}, results = {}, operand_count = #buffers }
    plan.memory = memory(plan, plan.graph, false)
    core.replay(replay_of(self.scope.device, plan), table.unpack(buffers))
    plan.steps = {}
  end
  return buffers[v.storage]:totable()
end

function Trial:__close()
  local _ <close> = self.scope
end

---@param build lunacl.Build
---@return lunacl.Trial
return function(build)
  local device = build[1].device
  return setmetatable({ plan = new_plan(info_of(device), device), scope = new_scope(device, false) }, Trial)
end
