--- LinearAttention, whose steps are one operation, and planning linear_attention.cl, which gives the arrays' layouts.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local effort = require "lunacl.array.effort"
local invalid = require("lunacl.support.errors").invalid
local known = require "lunacl.runtime.known"
local new_trial = require "lunacl.plan.trial"
local operation = require "lunacl.plan.operation"
local parts = require "lunacl.onnx.operators.special.parts"
local shapes = require "lunacl.support.shapes"
local tensor = require "lunacl.onnx.tensor"
local variants = require "lunacl.array.variants"
local work_size = require "lunacl.runtime.work_size"

--- Each launch costs planning.
local MOST_LAUNCHES = 1 << 16

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param job table all but its range of steps
---@param arrays lunacl.View[]
local function add_launches(plan, build, job, arrays)
  local items, moves, moving =
    job.batch * job.heads * job.width, job.depth * (3 + job.readers), effort.moving("float32", 1)
  local span = effort.most_steps(plan.info, build.group, moving) // moves
  if job.steps > span * 1.0 * MOST_LAUNCHES then
    invalid("%d steps with keys of %d would take the device too long at a time", job.steps, job.depth)
  end
  for first = 0, job.steps - 1, span do
    job.first_step, job.end_step = first, math.min(first + span, job.steps)
    local work = moving * items * moves * (job.end_step - first)
    plan:launch(build, { groups = shapes.ceil_div(items, build.group), work = work, job = job }, table.unpack(arrays))
  end
end

--- Two steps of the gated delta rule, on a state of 2 by 2.
---@param build lunacl.Build
---@return boolean
local function is_right(build)
  local trial <close> = new_trial(build)
  local queries, keys, values, decays, rates =
    { 1, 2, -1, 3 }, { 2, 1, 1, -2 }, { 3, 5, 7, 1 }, { 0.5, 1, 2, 0.25 }, { 2, 0.5 }
  local state, expected = { 1, 2, 3, 4 }, {}
  local arrays = { trial:given("float32", 4), (trial:given("float32", 4)) }
  for i, list in ipairs { queries, keys, values, decays, rates, state } do
    arrays[2 + i] = trial:given("float32", list)
  end
  for at = 1, 4 do
    local first, column = at - (at - 1) % 2, (at - 1) % 2 + 1
    local a, b = state[column] * decays[first], state[2 + column] * decays[first + 1]
    local value = rates[(at + 1) // 2] * (values[at] - a * keys[first] - b * keys[first + 1])
    state[column], state[2 + column] = a + keys[first] * value, b + keys[first + 1] * value
    expected[at] = queries[first] * state[column] + queries[first + 1] * state[2 + column]
  end
  local job = { batch = 1, steps = 2, kept = 1, heads = 1, readers = 1, depth = 2, width = 2, is_delta = true }
  add_launches(trial.plan, build, job, arrays)
  return known.match(trial:read(arrays[1]), expected, "float32")
    and known.match(trial:read(arrays[2]), state, "float32")
end

---@type lunacl.Operation
local STEPS = {
  plan = function(plan, node)
    local variant = {
      name = "linear attention",
      files = { "common/macros", "onnx/linear_attention" },
      defines = {},
      flags = variants.flags(plan.info),
      kernels = { "linear_attention" },
      group = work_size.group(plan.info, 64),
      elastic = true,
      has_job = true,
      is_right = is_right,
    }
    local y, states, job = node.outputs[1], node.outputs[2], { is_delta = node.is_delta }
    job.batch, job.steps, job.heads, job.readers, job.width = table.unpack(y.shape)
    job.kept, job.depth = states.shape[2], states.shape[4]
    local arrays = {
      y,
      states,
      table.unpack(node.operands --[[@as lunacl.View[] ]]),
    }
    add_launches(plan, plan:choose("linear attention", { variant }), job, arrays)
  end,
}

--- Gives y and the states, for contiguous buffers whose shapes suit each other and are not empty.
local run_steps = operation.define(function(call, is_delta, keeps_all, ...)
  local operands = {}
  for i, buffer in ipairs { ... } do
    operands[i] = call:view(buffer)
  end
  local batch, steps, heads, readers, depth = table.unpack(operands[1].shape)
  local width = operands[3].shape[4]
  local y = call:new("float32", { batch, steps, heads, readers, width })
  local outputs = { y, call:new("float32", { batch, keeps_all and steps or 1, heads, depth, width }) }
  return call:add(STEPS, { name = "LinearAttention", is_delta = is_delta, operands = operands, outputs = outputs })
end)

--- Queries, keys and values with an axis for the heads of the state, and the queries with one for each head's readers.
---@param node lunacl.OnnxNode
---@param query lunacl.Tensor
---@param key lunacl.Tensor
---@param value lunacl.Tensor
---@return lunacl.Tensor, lunacl.Tensor, lunacl.Tensor
local function by_heads(node, query, key, value)
  local shared, heads = node.kv_num_heads, node.v_num_heads ~= 0 and node.v_num_heads or node.kv_num_heads
  local q, k = parts.by_heads("query", query, node.q_num_heads), parts.by_heads("key", key, shared)
  local v = parts.by_heads("value", value, heads)
  local batch, steps, queries, depth = table.unpack(q.shape)
  if queries % shared ~= 0 or heads % shared ~= 0 or node.v_num_heads ~= 0 and queries ~= shared then
    invalid("%d heads of queries, %d of keys and %d of values do not form groups", queries, shared, heads)
  elseif depth == 0 or v.shape[4] == 0 then
    invalid("the heads of %s and %s must not be empty", query:show(), value:show())
  end
  q = parts.repeated(q:reshape { batch, steps, shared, queries // shared, depth }, 3, heads // shared)
  k = parts.repeated(checks.shaped("key", k, { batch, steps, shared, depth }), 3, heads // shared)
  return q, k, checks.shaped("value", v, { batch, steps, heads, v.shape[4] })
end

local ATTRIBUTES = {
  chunk_size = 64,
  kv_num_heads = "int",
  q_num_heads = "int",
  scale = 0.0,
  update_rule = { "gated_delta", "linear", "gated", "delta" },
  v_num_heads = 0,
}

define("LinearAttention", "query key value past_state? decay? beta?", ATTRIBUTES, function(node, query, key, value, ...)
  local rule, past, decay, beta = node.update_rule, ...
  if not decay ~= not rule:find "gated" or not beta ~= not rule:find "delta" then
    invalid("the rule %s takes decay only if it is gated, and beta only if it has a delta", rule)
  end
  local q, k, v = by_heads(node, checks.floats("query", query), key, value)
  local batch, steps, heads, readers, depth = table.unpack(q.shape)
  local shape, one = { batch, heads, depth, v.shape[4] }, q:scalar(1, "float32")
  past = past and checks.shaped("past_state", past, shape) or q:scalar(0):expand(shape)
  local inputs = {
    q:astype "float32" * (node.scale ~= 0 and node.scale or 1 / math.sqrt(depth)),
    k,
    v,
    (decay and parts.by_heads("decay", decay, heads):astype("float32"):exp() or one):expand(k.shape),
    (beta and beta:ranked("beta", 3) or one):expand { batch, steps, heads },
    past,
  }
  local y_shape = { batch, steps, heads * readers * shape[4] }
  if q.count == 0 then
    return q:reshape(y_shape), past, past:unsqueeze(2):expand { batch, steps, table.unpack(shape, 2) }
  end
  local buffers = {}
  for i, x in ipairs(inputs) do
    buffers[i] = x:astype("float32"):buffer():contiguous()
  end
  local y, states = run_steps(beta ~= nil, node.wanted[3] == true, table.unpack(buffers))
  local kept = tensor.of(states):astype(past.dtype)
  return tensor.of(y):astype(query.dtype):reshape(y_shape), kept:select(2, kept.shape[2] - 1), kept
end)
