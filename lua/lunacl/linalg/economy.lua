--- Choosing the variants of a job's products together, so that they need few programs. Each takes about half a second
--- to build, and a layer often runs as quickly with the tile of another. Pure: no device is needed.
local candidates = require "lunacl.linalg.candidates"
local defines_of = require("lunacl.runtime.defines").preamble
local epilogue = require "lunacl.linalg.epilogue"
local launch = require "lunacl.linalg.launch"
local problem = require "lunacl.linalg.problem"
local product = require "lunacl.linalg.product"
local render = require "lunacl.array.render"
local simplify = require "lunacl.linalg.simplify"
local with = require("lunacl.plan.nodes").with

--- A program is built if it saves this share of the time that all the products take.
local PROGRAM_SHARE = 0.04

--- The tiles at the edges of a picture do little of its work, so they take another's programs unless those lose this.
local EDGE_SHARE = 0.5

--- A function on a new size takes the programs that it has unless one saves this. That holds for a job within such a
--- factor of the work that they were chosen for, so a small first call does not slow the large ones.
local NEW_SIZE_SHARE, NEAR = 0.25, 8

---@alias lunacl.Option {variant: lunacl.ProductVariant, problem: lunacl.Problem, program: string?}

--- Products with one problem, one epilogue and one room, and for each program the quickest way to do them with it.
---@alias lunacl.Demand {nodes: lunacl.Node[], options: table<string, lunacl.Option>, best: number}

--- The problem, and the same with a second axis, which lets it share the programs of the layers that have two.
---@param p lunacl.Problem
---@return lunacl.Problem[]
local function shapes_of(p)
  local wider = p.operation == "conv" and not p.axes[2] and problem.copy(p) or nil
  if wider then
    wider.axes[2] = problem.pointwise_axis(problem.loop(1))
  end
  return { p, wider }
end

---@param plan lunacl.Plan
---@param p lunacl.Problem
---@param own lunacl.Epilogue?
---@param text string of its formula
---@return lunacl.Demand
local function demand_of(plan, p, own, text)
  local first = product.candidates(plan, p)
  local demand = { nodes = {}, options = {}, best = product.quickest(plan, p).time }
  for _, shaped in ipairs(first.is_measured and { p } or shapes_of(p)) do
    local list, common = product.candidates(plan, shaped), defines_of(launch.defines(shaped, own)) .. text
    for i = 1, first.is_measured and 1 or #list - 1 do
      local variant = list[i]
      plan.notes[variant] = plan.notes[variant]
        or table.concat(variant.files) .. variant.group .. defines_of(variant.defines)
      local program = common .. plan.notes[variant]
      local suits = not variant.has_twin and candidates.takes(variant, shaped, own)
      if suits and not demand.options[program] and product.has_room(plan, shaped, variant) then
        demand.options[program] = { variant = variant, problem = shaped, program = program }
      end
    end
  end
  return demand
end

--- The share of the products' time that a new program must save.
---@param total number that time
---@param kin lunacl.Kin|lunacl.TileTerms|nil
---@return number
local function share_for(total, kin)
  for _, earlier in ipairs(kin and kin.totals or {}) do
    if total < earlier * NEAR and earlier < total * NEAR then
      return NEW_SIZE_SHARE
    end
  end
  if kin and kin.totals and total > 0 then
    table.insert(kin.totals, total)
  end
  return kin and kin.is_like_another and EDGE_SHARE or PROGRAM_SHARE
end

--- Adds programs, each time the one that saves the most, for as long as one saves its price or serves a product that
--- has none. Then it drops those that the later ones have made needless.
---@param demands lunacl.Demand[]
---@param known table<string, boolean> the programs that cost nothing more. It gets the new ones.
---@param total number the time of all the products
---@param price number
---@return (lunacl.Option|false)[] # the quickest of each demand
local function cover(demands, known, total, price)
  local chosen, unserved, programs = with(known, {}), 4 * total, {}
  for _, demand in ipairs(demands) do
    for program in pairs(demand.options) do
      programs[#programs + 1], programs[program] = not programs[program] and program or nil, true
    end
  end
  table.sort(programs)
  local function time_of(demand, without)
    local least = unserved
    for program in pairs(chosen) do
      local option = program ~= without and demand.options[program]
      least = option and math.min(least, #demand.nodes * option.variant.time) or least
    end
    return least
  end
  repeat
    local best, most, times = nil, price, {}
    for i, demand in ipairs(demands) do
      times[i] = time_of(demand)
    end
    for _, program in ipairs(programs) do
      local saved = 0
      for i, demand in ipairs(demands) do
        local option = demand.options[program]
        saved = saved + (option and math.max(times[i] - #demand.nodes * option.variant.time, 0) or 0)
      end
      if saved > most then
        best, most = program, saved
      end
    end
    chosen[best or ""] = best and true
  until not best
  for _, program in ipairs(programs) do
    local saved = 0
    for _, demand in ipairs(chosen[program] and demands or {}) do
      saved = saved + time_of(demand, program) - time_of(demand)
    end
    chosen[program] = chosen[program] and saved > price or known[program]
    known[program] = chosen[program]
  end
  local bests = {}
  for i, demand in ipairs(demands) do
    bests[i] = false
    for program in pairs(chosen) do
      local option, best = demand.options[program], bests[i]
      bests[i] = option and (not best or candidates.is_quicker(option.variant, best.variant)) and option or best
    end
  end
  return bests
end

--- For a variant with a product among its steps, the same with each program for that, of the kind that it has.
---@param plan lunacl.Plan
---@param nodes lunacl.Node[]
---@param outer lunacl.Option
---@return lunacl.Demand
local function inner_demand(plan, nodes, outer)
  local variant = outer.variant
  local inner, options = assert(variant.inner), {}
  local added = variant.time - variant.around(inner.variant).time -- to its family's estimate
  plan.enter(nodes[1])
  for program, option in pairs(demand_of(plan, inner.problem, nil, "").options) do
    if option.problem == inner.problem and option.variant.work.kind == inner.variant.work.kind then
      local own = variant.around(option.variant)
      own.time = own.time + added + 1e-6 * option.variant.time -- which decides where the host sets the pace
      options[program] = { variant = own, problem = outer.problem }
    end
  end
  return { nodes = nodes, options = options, best = variant.time }
end

--- An operation's `together`. It leaves each node's preference in the plan's notes.
---@param plan lunacl.Plan
---@param nodes lunacl.Node[] whose operations have a `problem`
---@param kin lunacl.Kin|lunacl.TileTerms|nil
return function(plan, nodes, kin)
  local demands, total = {}, 0
  for _, node in ipairs((nodes[2] or kin) and nodes or {}) do
    plan.enter(node)
    local whole, form = (node.operation --[[@as table]]).problem(plan, node)
    if whole then
      local p, own = simplify(whole), epilogue.of(form or node --[[@as lunacl.ProductNode]])
      local text = own and own.formula.dtype .. render.formula(plan.info, own.formula) or ""
      local key = ("%p %s %s %s"):format(
        product.candidates(plan, p),
        plan.room + plan.whole_room,
        own and defines_of(own.defines),
        text
      )
      if not demands[key] then
        demands[key] = demand_of(plan, p, own, text)
        demands[#demands + 1] = demands[key]
      end
      table.insert(demands[key].nodes, node)
      plan.notes[node], total = { problem = p }, total + (next(demands[key].options) and demands[key].best or 0)
    end
  end
  total = total / (kin and kin.share or 1)
  -- A first choice tells which products go in stages. Those then choose the program of their inner product, with the
  -- others again.
  local known, price = kin and kin.programs or {}, total * share_for(total, kin)
  for i, best in ipairs(cover(demands, with(known, {}), total, price)) do
    if best and best.variant.inner then
      known[best.program], demands[i] = true, inner_demand(plan, demands[i].nodes, best)
    end
  end
  for i, best in ipairs(cover(demands, known, total, price)) do
    if best then
      for _, node in ipairs(demands[i].nodes) do
        local p = plan.notes[node].problem
        plan.notes[node] = { variant = best.variant, problem = shapes_of(p)[#best.problem.axes > #p.axes and 2 or 1] }
      end
    end
  end
end
