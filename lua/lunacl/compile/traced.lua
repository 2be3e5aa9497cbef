--- The tracer of a function whose operations are recorded, with its tree of steps.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local operation = require "lunacl.plan.operation"
local steps = require "lunacl.compile.steps"

--- A function forgets its tree when that has grown by so many steps since its first job.
local MOST_GROWTH = 16384

---@param options any
---@param is_narrow boolean?
---@return fun(): userdata tracer gives the one for the next call
---@return string name
return function(options, is_narrow)
  local name = check.kernel_name(check.options(options, { "name" }).name, "fused")
  local tree, tracer, edition
  return function()
    if edition ~= operation.edition or tree.size > MOST_GROWTH + (tree.first_size or 0) then
      tree, edition = steps.tree(name, is_narrow), operation.edition
      tracer = core.tracer(tree, is_narrow)
    end
    return tracer
  end,
    name
end
