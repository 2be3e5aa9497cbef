--- The operation of attention: its planner, and how it can be cut. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local launch = require "lunacl.linalg.attention.launch"
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local variants = require "lunacl.linalg.attention.variants"
local view = require "lunacl.plan.view"
local watchdog = require "lunacl.runtime.watchdog"

--- A part has no more keys than this, so that the roundings of its sums cannot add up to much.
local MOST_KEYS = { fine = 1 << 14, coarse = 1 << 16 }

--- Nor fewer than this, unless the watchdog demands it: they would save less than merging them takes.
local LEAST_KEYS = 512

--- A CPU's cores end at about the same time if each has so many work-groups.
local GROUPS_PER_CORE = 6

--- The queries of a work-group. On a CPU, more of them share each copy of the keys.
---@param info lunacl.DeviceInfo
---@param p lunacl.Attention
---@param variant lunacl.AttentionVariant
---@return integer
local function tile_queries(info, p, variant)
  local most = variant.most_queries
  if not most then
    return variant.queries
  end
  local unit = variant.defines.VECTORS * variant.defines.LANES
  local tiles = math.max(ceil_div(p.queries, most), ceil_div(GROUPS_PER_CORE * info.compute_units, p.heads))
  return math.min(ceil_div(ceil_div(p.queries, tiles), unit) * unit, most)
end

--- The keys are cut into parts where a work-group would take too long, or where too few would have work.
---@param plan lunacl.Plan
---@param p lunacl.Attention
---@param variant lunacl.AttentionVariant
---@return lunacl.AttentionShares
local function shares_of(plan, p, variant)
  local info, queries = plan.info, tile_queries(plan.info, p, variant)
  local part_bytes = p.heads * p.queries * (p.width + 2.0) * math.max(dtypes.of[p[1].dtype].size, 4)
  local idle = info.compute_units // (p.heads * ceil_div(p.queries, queries))
  local parts = math.max(1, math.min(idle, p.keys // LEAST_KEYS, plan.room // part_bytes))
  local is_coarse = variant.is_coarse or dtypes.of[p[1].dtype].is_half
  local most =
    math.min(is_coarse and MOST_KEYS.coarse or MOST_KEYS.fine, watchdog.group_work(info) / variant.work_of(p))
  local steps = ceil_div(ceil_div(p.keys, variant.keys), math.floor(parts))
  steps = math.min(steps, math.max(1, math.floor(most / variant.keys)))
  return { tile_queries = queries, part_keys = steps * variant.keys }
end

--- Every tile of a GPU reads all keys and values, by rows. So where there is room, those with gaps are copied first.
---@param plan lunacl.Plan
---@param node lunacl.AttentionNode
---@return lunacl.AttentionNode
local function with_dense_rows(plan, node)
  return nodes.with_views(node, function(v, place)
    local own = view.distinct(v)
    local has_gaps = (place == 2 or place == 3) and math.abs(launch.steps(v).column) > 1
    if plan.info.type == "cpu" or not has_gaps or 2 * view.bytes(own) > plan.room then
      return v
    end
    local dense = plan:workspace(v.dtype, own.shape)
    maps.add_copy(plan, dense, own)
    return view.stretched(dense, v.shape)
  end) --[[@as lunacl.AttentionNode]]
end

---@type lunacl.Operation|{pays: function}
local ATTENTION = { writes_any_view = true }

---@param plan lunacl.Plan
---@param node lunacl.AttentionNode
function ATTENTION.plan(plan, node)
  node = with_dense_rows(plan, node)
  local p, rank = launch.problem(node), #node.outputs[1].shape
  local list = variants.list(plan.info, p)
  for _, variant in ipairs(list) do
    variant.defines.INDEX = launch.index(p, ceil_div(p.keys, shares_of(plan, p, variant).part_keys))
  end
  local build = plan:choose("attention", list)
  local variant = build.variant --[[@as lunacl.AttentionVariant]]
  local most = variant.defines.WIDTH
  for first = 0, p.width - 1, most do
    local own = launch.problem(nodes.with_views(node, function(v, place)
      return (place or 3) == 3 and view.narrowed(v, rank, first, math.min(most, p.width - first)) or v
    end) --[[@as lunacl.AttentionNode]])
    launch.add(plan, build, own, shares_of(plan, p, variant))
  end
end

---@param node lunacl.AttentionNode
---@param axis integer
function ATTENTION.follows(node, axis)
  local rank = #node.outputs[1].shape
  if axis == rank - 1 then
    return not node.horizon and { axis, false, false, axis } or nil
  end
  return axis < rank and nodes.all_along(node, axis) or { false, false, axis, false }
end

--- What a causal query sees depends on its place, which is the phase.
---@param node lunacl.AttentionNode
---@param axis integer
function ATTENTION.reach(node, axis)
  local function run(first, count)
    return first, count, first
  end
  return ATTENTION.follows(node, axis) or { axis, false, false, axis, run = run }
end

---@param node lunacl.AttentionNode
---@param phases table<integer, integer>
function ATTENTION.part(node, phases)
  return { horizon = node.horizon and node.horizon + (phases[#node.outputs[1].shape - 1] or 0) }
end

--- The outer part of the queries becomes the last of the leading axes.
---@param node lunacl.AttentionNode
---@param axis integer
---@param inner integer
function ATTENTION.split(node, axis, inner)
  local shape = node.outputs[1].shape
  if axis == #shape or axis == #shape - 1 and node.horizon then
    return nil
  end
  return nodes.with_views(node, function(v, place)
    if axis < #shape - 1 or place ~= 2 and place ~= 3 then
      return view.split(v, axis, inner)
    end
    local extents, strides = { table.unpack(v.shape) }, { table.unpack(v.strides) }
    table.insert(extents, axis, shape[axis] // inner)
    table.insert(strides, axis, 0)
    return view.restrided(v, v.offset, extents, strides)
  end)
end

---@param node lunacl.AttentionNode
function ATTENTION.operations(node)
  local p = launch.problem(node)
  return p.keys * (p.depth + p.width) / p.width
end

--- Fewer keys fill too little of a step, and fewer queries too little of a CPU's vector.
local FEW_KEYS, FEW_QUERIES = 16, 4

--- With no more scores than this, what counts is the number of launches.
local FEW_SCORES = 1 << 13

--- Whether the node is quicker than its steps one by one.
---@param info lunacl.DeviceInfo
---@param node lunacl.AttentionNode
---@return boolean
function ATTENTION.pays(info, node)
  local p = launch.problem(node)
  local is_full = p.keys >= FEW_KEYS and (info.type ~= "cpu" or p.queries >= FEW_QUERIES)
  return (is_full or p.heads * p.queries * p.keys <= FEW_SCORES) and variants.list(info, p)[1].is_quick or false
end

return ATTENTION
