--- The launches of a build of attention. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local watchdog = require "lunacl.runtime.watchdog"

local launch = {}

--- Its operands are q, k, v, the mask or else 0, and five numbers: three factors and a divisor of the products, and
--- what stands for a score that a mask of bools leaves out. All views are stacks of matrices with like leading axes.
---@class lunacl.AttentionNode: lunacl.Node
---@field horizon integer? the keys that the first query sees, if it is causal
---@field drops boolean? whether a mask of bools is true for the scores that are left out
---@field clears "empty"|"nan"|nil which queries give every key a share of 0: those that see none, or all that give NaN
---@field precision string?

--- A node's views, in the order of a kernel's, and its extents.
---@class lunacl.Attention
---@field [integer] lunacl.View y, q, k, v, and the mask or else y
---@field node lunacl.AttentionNode
---@field mask lunacl.View?
---@field loops lunacl.Axes over the heads
---@field heads integer
---@field queries integer
---@field keys integer
---@field depth integer
---@field width integer

--- A Job has so many loops over heads. Further ones take more launches.
launch.LOOPS = 3

local NAMES = { "y", "q", "k", "v", "mask" }

---@param v lunacl.View
---@return {row: integer, column: integer} # 0 along an axis of 1
function launch.steps(v)
  local rank = #v.shape
  return {
    row = v.shape[rank - 1] > 1 and v.strides[rank - 1] or 0,
    column = v.shape[rank] > 1 and v.strides[rank] or 0,
  }
end

---@param node lunacl.AttentionNode
---@return lunacl.Attention
function launch.problem(node)
  local y, q, k, v, mask = node.outputs[1], table.unpack(node.operands --[[@as lunacl.View[] ]], 1, 4)
  local p, rank, leading = { y, q, k, v, view.is(mask) and mask or y, node = node }, #y.shape, {}
  local shape = { table.unpack(y.shape, 1, rank - 2) }
  for slot, own in ipairs(p) do
    leading[slot] = { shape = shape, strides = own.strides }
  end
  p.mask, p.loops = view.is(mask) and mask or nil, walk.joined(walk.axes(shape, leading))
  p.heads, p.queries, p.keys = walk.count(p.loops), y.shape[rank - 1], k.shape[rank - 1]
  p.depth, p.width = q.shape[rank], y.shape[rank]
  return p
end

--- The type that holds any index into the views, or among the results of so many parts.
---@param p lunacl.Attention
---@param parts integer
---@return "int"|"long"
function launch.index(p, parts)
  local most = math.max(1.0 * p.heads * p.queries * (p.width + 2) * parts, p.keys + p.queries)
  for _, v in ipairs(p) do
    local low, high = view.range(v)
    most = math.max(most, high - low + 512 * math.abs(launch.steps(v).row)) -- a tile may pass the last row
  end
  return most < 1 << 30 and "int" or "long"
end

---@param count integer
---@return table # a Divisor of heads.cl
local function divisor(count)
  local fields = walk.fields { { extent = count } }
  return { count = count, magic = fields.magic[1], shift = fields.shift[1] }
end

--- How a build's work-groups share the work.
---@class lunacl.AttentionShares
---@field tile_queries integer
---@field part_keys integer

--- Adds the launches. The width is at most the build's.
---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Attention
---@param shares lunacl.AttentionShares
function launch.add(plan, build, p, shares)
  local variant = build.variant --[[@as lunacl.AttentionVariant]]
  local node, defines = p.node, variant.defines
  local job = { queries = p.queries, keys = p.keys, depth = p.depth, width = p.width, heads = 1, loops = {} }
  job.tile_queries, job.tiles = shares.tile_queries, ceil_div(p.queries, shares.tile_queries)
  job.part_keys, job.parts = shares.part_keys, ceil_div(p.keys, shares.part_keys)
  job.by_tiles, job.by_parts = divisor(job.tiles), divisor(job.parts)
  job.horizon, job.keeps, job.clears_empty =
    math.min(node.horizon or p.keys, p.keys), not node.drops, node.clears ~= nil
  for i = 1, launch.LOOPS do
    local loop = p.loops[i] or { extent = 1, 0, 0, 0, 0, 0 }
    job.loops[i], job.heads = { count = divisor(loop.extent) }, job.heads * loop.extent
    for slot, name in ipairs(NAMES) do
      job.loops[i][name], job[name] = loop[slot], launch.steps(p[slot])
    end
  end
  local results, real = job.heads * p.queries, defines.REAL == "double" and "float64" or "float32"
  local partial = job.parts > 1 and plan:workspace(real, results * job.parts * (p.width + 2))
  local groups = job.heads * job.tiles * job.parts
  local work = 1.0 * groups * shares.part_keys * variant.work_of(p)
  local function add(level, y, ...)
    local loop = p.loops[level]
    for i = 0, loop and loop.extent - 1 or -1 do
      local own = { y, ... }
      for slot, v in ipairs(own) do
        own[slot] = view.moved(v, i * loop[slot])
      end
      add(level + 1, table.unpack(own))
    end
    if not loop then
      local arguments = table.move(node.operands, 5, 9, 7, { y, partial or y, ... })
      plan:launch(build, { groups = groups, work = work, job = job }, table.unpack(arguments))
      if partial then
        local merging = { kernel = 2, groups = ceil_div(results * p.width, build.group), job = job }
        merging.work = watchdog.work(0, view.count(partial) * dtypes.of[real].size)
        plan:launch(build, merging, table.unpack(arguments))
      end
    end
  end
  add(launch.LOOPS + 1, table.unpack(p))
end

return launch
