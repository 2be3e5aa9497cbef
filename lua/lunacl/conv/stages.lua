--- A layer in stages, on a GPU: a matrix product by the quickest kernel for that, between kernels that rearrange the
--- layer's arrays. kernels/conv/stage.cl has what those share. Pure: no device is needed.
local candidates = require "lunacl.linalg.candidates"
local ceil_div = require("lunacl.support.shapes").ceil_div
local families = require "lunacl.runtime.tuning.families"
local launch = require "lunacl.linalg.launch"
local plain = require "lunacl.linalg.plain"
local problem = require "lunacl.linalg.problem"
local product = require "lunacl.linalg.product"
local simplify = require "lunacl.linalg.simplify"
local tuning = require "lunacl.runtime.tuning"
local view = require "lunacl.plan.view"
local with = require("lunacl.plan.nodes").with

local stages = {}

stages.GROUP = 128

--- Whether a problem is a layer in floats or halves, on a device that takes layers in stages.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@return boolean
function stages.suit(info, p)
  return tuning.of(info).products.stages ~= nil and not p.border and p.real == "float32"
end

--- How many of a layer's places go into one round of stages: equal shares that keep to the largest workspace.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param count integer
---@param bytes number of workspace for each
---@return integer # 0 if not even one does, unless the problem is a known answer's
function stages.share(info, p, count, bytes)
  local most = math.floor(math.min(tuning.of(info).products.stages.workspace_bytes, info.max_allocation) / bytes)
  return (most > 0 or p.is_trial) and ceil_div(count, ceil_div(count, math.max(most, 1))) or 0
end

--- What a family of such variants says about one.
---@class lunacl.Stages
---@field inner lunacl.Problem the matrix product of one round
---@field needs_all_digits boolean? of float32 in that, which tensor cores do not give
---@field rounds integer
---@field launches integer of its own kernels
---@field bytes number that those read and write
---@field workspace integer bytes
---@field add fun(plan: lunacl.Plan, p: lunacl.Problem, arrays: lunacl.ProductArrays, steps: lunacl.StageSteps)

--- What adds the steps of one.
---@class lunacl.StageSteps
---@field derive fun(own: lunacl.StageLaunch, dtype: lunacl.Dtype, count: integer): lunacl.View from the weights
---@field launch fun(own: lunacl.StageLaunch, stage: lunacl.View, w: lunacl.View?)
---@field multiply fun(q: lunacl.Problem, arrays: lunacl.ProductArrays)

---@class lunacl.StageLaunch
---@field kernel integer
---@field items integer
---@field work number
---@field first integer? as in stage.cl, as are the next two
---@field count integer?
---@field is_turned boolean?

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Problem
---@param arrays lunacl.ProductArrays
---@param inner lunacl.ProductVariant of the matrix product, in every round
---@return lunacl.StageSteps
local function steps_of(plan, build, p, arrays, inner)
  local steps, epilogue = {}, arrays.epilogue
  local function add(own_plan, own, given, stage)
    local adder = launch.adder(own_plan, build, p, given, { parts = 1, part_depth = 0, band = 1 })
    local groups, first, count = ceil_div(own.items, stages.GROUP), own.first or 0, own.count or 0
    adder(own.kernel, groups, own.work, given.x, given.y, stage, first, count, own.is_turned and 1 or 0)
  end
  function steps.launch(own, stage, w)
    add(plan, own, with(arrays, { w = w }), stage)
  end
  function steps.derive(own, dtype, count)
    local variant = build.variant --[[@as lunacl.ProductVariant]]
    return plan:derived(variant.tiling, arrays.w, dtype, count, function(own_plan, w, out)
      -- The plan of an array that is kept has none of the epilogue's operands, and this kernel reads none.
      local unused = {}
      for i, operand in ipairs(epilogue and epilogue.bound.arguments or {}) do
        unused[i] = view.is(operand) and w or 0
      end
      local given =
        { x = w, w = w, y = out, epilogue = epilogue and with(epilogue, { bound = { arguments = unused } }) }
      add(own_plan, own, given, out)
    end)
  end
  function steps.multiply(whole, factors)
    -- A known-answer test takes the plain kernel, which is quick to build and serves all such tests.
    local q = simplify(whole)
    local variant = p.is_trial and plain.variant(plan.info, q) or inner.remake(q)
    product.add_step(plan, q, factors, { variant = variant, problem = q })
  end
  return steps
end

---@param info lunacl.DeviceInfo
---@param q lunacl.Problem
---@param needs_all_digits boolean?
---@return lunacl.ProductVariant
local function quickest(info, q, needs_all_digits)
  local list, i = candidates.list(info, q), 1
  while needs_all_digits and i < #list and list[i].work.kind ~= "tiles" do
    i = i + 1
  end
  return list[i]
end

--- Completes a variant.
---@param info lunacl.DeviceInfo
---@param setting table which keeps the product's variant for the parts of the problem
---@param staging lunacl.Stages
---@param variant table
---@return lunacl.ProductVariant?
function stages.variant(info, setting, staging, variant)
  local costs, q = tuning.of(info).products.stages, simplify(staging.inner)
  local inner = setting.inner or quickest(info, q, staging.needs_all_digits)
  if inner.tiling == "plain" then
    return nil
  end
  setting.inner = inner
  local launches = staging.launches + staging.rounds * (inner.parts > 1 and 2 or 1)
  -- Estimates take each compute unit for one of the fitted card's, so it has only its share of the memory's speed.
  local slowness = costs.compute_units / info.compute_units * (families.of(info).slow_float64 and costs.consumer or 1)
  local passing = staging.bytes * 1e-6 * costs.megabyte * slowness
  local on_card = staging.rounds * inner.time + staging.launches * costs.launch + passing
  variant.defines.HAS_WORKSPACE, variant.defines.CARRY_EVERY = true, 0
  return with(variant, {
    group = stages.GROUP,
    suits_channels_last = true,
    inner = { problem = q, variant = inner },
    work = { kind = variant.tiling:match "%a+", counts = {} },
    time = math.max(on_card, (launches + 1) * costs.call),
    workspace = function()
      return staging.workspace + 4 * launch.partial_sums(q, inner.parts) + (inner.workspace and inner.workspace(q) or 0)
    end,
    add = function(plan, build, p, arrays)
      staging.add(plan, p, arrays, steps_of(plan, build, p, arrays, inner))
    end,
  }) --[[@as lunacl.ProductVariant]]
end

--- The product of a layer's stages, but for its pixels and its steps.
---@param dtype lunacl.Dtype of its factors
---@return lunacl.Problem
function stages.product(dtype)
  local q = problem.new("conv", dtype)
  q.output = "float32"
  return q
end

return stages
