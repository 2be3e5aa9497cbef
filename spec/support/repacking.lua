-- Until it is closed, layers want their channels last, and every product's kernel reads a copy of its weights that
-- the plan derives. So layouts and kept weights are tested whichever kernels the device has.
local access = require "lunacl.linalg.access"
local candidates = require "lunacl.linalg.candidates"
local launch = require "lunacl.linalg.launch"
local maps = require "lunacl.array.maps"
local operation = require "lunacl.plan.operation"
local view = require "lunacl.plan.view"
local with = require("lunacl.plan.nodes").with

local function add_with_copy(plan, build, p, arrays, parts)
  local w, low, high = arrays.w, access.range(p, "w")
  local start, count = (w.offset + low) % 16, high - low + 1
  local source = view.restrided(w, w.offset + low, { count }, { 1 })
  local copy = plan:derived("a copy", source, w.dtype, start + count, function(own, from, out)
    maps.add_copy(own, view.narrowed(out, 1, start, count), from)
  end)
  local variant = build.variant
  variant.add = nil
  launch.add(plan, build, p, with(arrays, { w = view.moved(copy, start - low) }), parts)
  variant.add = add_with_copy
end

-- Both take a problem. By default all want it, and are far quicker so.
return function(wants, slowness)
  local list, wanted = candidates.list, candidates.wants_channels_last
  function candidates.wants_channels_last(_, p)
    return not wants or wants(p) == true
  end
  function candidates.list(info, p, ...)
    local variants = list(info, p, ...)
    for i = 1, #variants - 1 do
      variants[i].add = variants[i].add or not p.border and add_with_copy or nil
      variants[i].time = variants[i].time / (p.has_fixed_weights and 1000 or 1)
      variants[i].time = variants[i].time
        * (slowness and slowness(p) or p.inputs.x == 1 and p.channels.y == 1 and 1e-3 or 1)
    end
    return variants
  end
  operation.forget_plans()
  return setmetatable({}, {
    __close = function()
      candidates.list, candidates.wants_channels_last = list, wanted
      operation.forget_plans()
    end,
  })
end
