--- Times every variant that the planner weighs, beside its estimate. The cost models in
--- lua/lunacl/conv/ are fitted to this table.
---
---   lua5.4 bench/conv_variants.lua [SHAPES [VARIANTS [MOST [PART PARTS]]]]
---
--- SHAPES and VARIANTS are Lua patterns. MOST bounds the variants of each kernel. With PART and
--- PARTS it only builds that share of them, so that several processes can fill the cache at once.
local cl = require "lunacl"
local launch = require "lunacl.conv.launch"
local new_case = require "bench.support.conv_case"
local plan = require "lunacl.conv.plan"
local problem = require "lunacl.conv.problem"
local timing = require "bench.support.timing"

local device = cl.device()
local most, part, parts = tonumber(arg[3]) or 32, tonumber(arg[4]), tonumber(arg[5])

---@param shape bench.ConvShape
---@return lunacl.ConvProblem
---@return lunacl.ConvVariant[]
local function variants_for(shape)
  local p = problem.of_layer(shape.x, shape.w, "float32", shape --[[@as lunacl.ConvOptions]], 2)
  local candidates, chosen, counts = plan.candidates(device:info(), p), {}, {}
  for _, variant in ipairs(candidates) do
    if variant.name:find(arg[2] or "") and variant.cycles < 4 * candidates[1].cycles then
      counts[variant.file] = (counts[variant.file] or 0) + 1
      chosen[#chosen + 1] = counts[variant.file] <= most and variant or nil
    end
  end
  return p, chosen
end

local turns, distinct = {}, 0
for _, shape in ipairs(require "bench.support.conv_shapes") do
  if device.type == "cpu" then
    shape.x[1] = math.min(shape.x[1], 2)
  end
  local p, variants = variants_for(shape)
  local case <close> = not part and shape.name:find(arg[1] or "") and new_case(device, shape) or nil
  for _, variant in ipairs(shape.name:find(arg[1] or "") and variants or {}) do
    if not turns[variant.name] then
      turns[variant.name], distinct = distinct, distinct + 1
    end
    local launcher = (case or turns[variant.name] % parts == part - 1)
      and launch.with(assert(launch.build(device, p, variant)), p)
    if case and launcher then
      local function work()
        launcher(case.x, { w = case.w }, case.y)
      end
      local relative = case:error_of(work)
      local seconds = timing.per_call(device, 3, device.type == "cpu" and 2 or 10, work)
      local estimate = variant.cycles / device:info().clock_mhz / 1e3
      print(
        ("%s\t%s\t%.4f ms\t%.4f estimated\t%.1e%s"):format(
          shape.name,
          variant.name,
          seconds * 1e3,
          estimate,
          relative,
          relative < 1e-5 and "" or " WRONG"
        )
      )
    end
  end
end
