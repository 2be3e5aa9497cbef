--- The known-answer test of a build of attention.
local dtypes = require "lunacl.support.dtypes"
local known = require "lunacl.runtime.known"
local launch = require "lunacl.linalg.attention.launch"
local new_trial = require "lunacl.plan.trial"
local sample = require "lunacl.array.trials.sample"
local view = require "lunacl.plan.view"

--- Queries repeat after so many, so that Lua has few to work out.
local PERIOD = 5

--- So many of the first queries do not see the last key.
local SHORT_SIGHTED = 3

local FILL = -3

--- The result of one query, from the elements of the arrays.
---@param p lunacl.Attention
---@param given table<string, number[]>
---@param scale number
---@param query integer from 0
---@return number[]
local function answer(p, given, scale, query)
  local sums, total, q, k, v = {}, 0, given.q, given.k, given.v
  for key = 0, math.min(p.keys, p.node.horizon + query) - 1 do
    local score, element = 0, given.mask and given.mask[query * p.keys + key + 1] or 0
    for d = 1, p.depth do
      score = score + q[query * p.depth + d] * k[key * p.depth + d]
    end
    local is_chosen = p.mask and p.mask.dtype == "bool"
    local share = math.exp(not is_chosen and score * scale + element or element == 1 and score * scale or FILL)
    for column = 1, p.width do
      sums[column] = (sums[column] or 0) + share * v[key * p.width + column]
    end
    total = total + share
  end
  for column, sum in ipairs(sums) do
    sums[column] = sum / total
  end
  return sums
end

--- Two heads with the same operands. The keys take several steps and the queries two tiles, of which the last are
--- not full. It runs in one part and in two.
---@param build lunacl.Build
---@param dtype lunacl.Dtype
---@param mask_dtype lunacl.Dtype?
---@return boolean
return function(build, dtype, mask_dtype)
  local trial <close> = new_trial(build)
  local variant = build.variant --[[@as lunacl.AttentionVariant]]
  local dice, given = known.dice(), {}
  local queries, keys = variant.queries + 3, (variant.steps or 2) * variant.keys + 5
  local depth, width = variant.trial_depth, variant.trial_width
  local function operand(name, kind, rows, columns, period, draw)
    local pitch, stored, elements = columns + 8, {}, {}
    for i = 0, rows * pitch - 1 do
      stored[i + 1] = i < period * pitch and draw() or stored[i + 1 - period * pitch]
      elements[#elements + 1] = i % pitch < columns and stored[i + 1] or nil
    end
    given[name] = elements
    local is_one_row = period == 1
    return view.restrided(trial:given(kind, stored), 0, { 2, rows, columns }, { 0, is_one_row and 0 or pitch, 1 })
  end
  local function small()
    return dice(9) / 2 - 2
  end
  local function truth()
    return math.min(dice(3), 1)
  end
  local mask_period, scale = variant.defines.MASK_BY_KEY and 1 or PERIOD, 2 / math.sqrt(depth)
  local node = { horizon = keys - SHORT_SIGHTED }
  node.operands = {
    operand("q", dtype, queries, depth, PERIOD, small),
    operand("k", dtype, keys, depth, keys, small),
    operand("v", dtype, keys, width, keys, small),
    mask_dtype and operand("mask", mask_dtype, queries, keys, mask_period, mask_dtype == "bool" and truth or small)
      or 0,
    scale * 3,
    2,
    0.25,
    1.5,
    FILL,
  }
  local expected, answers = {}, {}
  local tolerance = variant.is_coarse and 2 ^ -8 or 2 ^ (2 - dtypes.of[dtype].digits)
  for _, part_keys in ipairs { keys, variant.keys * (variant.steps or 2) } do
    local y, _, read = sample.view(trial, dtype, sample.layout({ 2, queries, width }, 8, 1), small)
    node.outputs = { y }
    local p = launch.problem(node)
    for row = 0, 2 * queries - 1 do
      local query = row % queries
      query = query < SHORT_SIGHTED and query or SHORT_SIGHTED + (query - SHORT_SIGHTED) % PERIOD
      answers[query] = answers[query] or answer(p, given, scale, query)
      table.move(answers[query], 1, width, row * width + 1, expected)
    end
    launch.add(trial.plan, build, p, { tile_queries = variant.queries, part_keys = part_keys })
    if not known.match(read(), expected, dtype, tolerance) then
      return false
    end
  end
  return true
end
