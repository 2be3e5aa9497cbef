--- Attention, and the operators for its positions and its caches.
local attention = require "lunacl.linalg.attention"
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local parts = require "lunacl.onnx.operators.special.parts"
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"
local with = require("lunacl.plan.nodes").with

local shaped = checks.shaped

--- A product for each head of x, with the head of `shared` that is for its group.
---@param node lunacl.OnnxNode
---@param x lunacl.Tensor [batch, heads, rows, depth]
---@param shared lunacl.Tensor [batch, groups, depth, columns]
---@return lunacl.Tensor
local function by_groups(node, x, shared)
  local batch, heads, rows, depth = table.unpack(x.shape)
  local groups = shared.shape[2]
  local grouped = x:reshape { batch, groups, heads // math.max(groups, 1), rows, depth }
  return parts.joined(grouped:matmul(shared:astype(x.dtype):unsqueeze(3), node.precision), 2)
end

--- The shape of the scores, and their scale. All three are [batch, heads, steps, width].
---@param node lunacl.OnnxNode
---@param q lunacl.Tensor
---@param k lunacl.Tensor
---@param v lunacl.Tensor
---@return integer[]
---@return number
local function check_heads(node, q, k, v)
  local batch, heads, queries, width = table.unpack(checks.floats("q", q:ranked("q", 4)).shape)
  local groups, keys = k:ranked("k", 4).shape[2], k.shape[3]
  shaped("k", k, { batch, groups, keys, width })
  shaped("v", v:ranked("v", 4), { batch, groups, keys, v.shape[4] })
  if heads ~= groups and (groups == 0 or heads % groups ~= 0) then
    invalid("the %d heads of q are no multiple of the %d of k", heads, groups)
  end
  return { batch, heads, queries, keys }, node.scale or (1 / math.sqrt(math.max(width, 1)))
end

--- The scaled products of queries and keys, in float32 at least.
---@param node lunacl.OnnxNode
---@param q lunacl.Tensor
---@param k lunacl.Tensor
---@param v lunacl.Tensor
---@return lunacl.Tensor
local function scores_of(node, q, k, v)
  local _, scale = check_heads(node, q, k, v)
  return by_groups(node, q:widened(), k:moved(3, 4)) * scale
end

---@param scores lunacl.Tensor
---@return lunacl.Tensor
local function softmax(scores)
  return scores.count > 0 and scores:mapped("softmax") or scores
end

--- What is added to the scores: the mask's numbers, and minus infinity where a query may not see a key.
---@param node lunacl.OnnxNode
---@param shape integer[] of the scores
---@param zero lunacl.Tensor in their dtype
---@param mask lunacl.Tensor?
---@param past integer keys that came before these queries
---@param lengths lunacl.Tensor? of each sequence's keys, where the queries are the last of those
---@return lunacl.Tensor? nil for nothing
local function bias_of(node, shape, zero, mask, past, lengths)
  local batch, _, queries, keys = table.unpack(shape)
  local bias
  if mask then
    bias = mask.dtype == "bool" and mask:where(zero, -math.huge) or mask:astype(zero.dtype)
    local rank = #mask:ranked("attn_mask", 1, 4).shape
    bias = node.opset >= 24 and parts.padded(bias, rank, keys, -math.huge) or bias
    bias:expand(shape)
  end
  local left, right = node.left_window_size, node.is_causal ~= 0 and 0 or node.right_window_size
  if math.min(left, node.right_window_size) < -1 then
    invalid("a window's size must be -1 or more, got %d and %d", left, node.right_window_size)
  elseif left < 0 and right < 0 and not lengths then
    return bias
  end
  local key = parts.places(node, keys, 4, 4)
  lengths = lengths and checks.integers("nonpad_kv_seqlen", shaped("nonpad_kv_seqlen", lengths, { batch })):along(1, 4)
  local ahead = key - (parts.places(node, queries, 3, 4) + (lengths and lengths - queries or past))
  bias = lengths and key:lt(lengths):where(bias or zero, -math.huge) or bias
  bias = left >= 0 and ahead:ge(-left):where(bias or zero, -math.huge) or bias
  return right >= 0 and ahead:le(right):where(bias or zero, -math.huge) or bias
end

--- The result by way of the scores, and those at the stage that the node asks for.
---@param node lunacl.OnnxNode
---@param scores lunacl.Tensor
---@param bias lunacl.Tensor?
---@param v lunacl.Tensor
---@return lunacl.Tensor
---@return lunacl.Tensor
local function in_stages(node, scores, bias, v)
  local capped = node.softcap > 0 and (scores / node.softcap):tanh() * node.softcap or scores
  local biased = bias and capped + bias or capped
  local shares = softmax(biased)
  if bias and shares.count > 0 then -- a query that may see no key gives zeroes
    shares = bias:fold("max", { #bias.shape }, true):eq(-math.huge):where(0, shares)
  end
  return by_groups(node, shares, v), ({ scores, capped, biased, shares })[node.qk_matmul_output_mode + 1]
end

local ATTENTION = {
  is_causal = 0,
  kv_num_heads = "int?",
  left_window_size = -1,
  q_num_heads = "int?",
  qk_matmul_output_mode = 0,
  right_window_size = -1,
  scale = "float?",
  softcap = 0.0,
  softmax_precision = "int?",
}

define("Attention", "q k v attn_mask? past_key? past_value? nonpad_kv_seqlen?", ATTENTION, function(node, q, k, v, ...)
  local is_packed, mask, past_key, past_value, lengths = #q:ranked("q", 3, 4).shape == 3, ...
  if is_packed then
    q = parts.by_heads("q", q, node.q_num_heads):moved(2, 3)
    k = parts.by_heads("k", k, node.kv_num_heads):moved(2, 3)
    v = parts.by_heads("v", v, node.kv_num_heads):moved(2, 3)
  end
  if not past_key ~= not past_value or past_key and lengths then
    invalid "past_key and past_value come together, and without nonpad_kv_seqlen"
  elseif past_key and past_value then
    k, v =
      views.concat({ past_key:ranked("past_key", 4), k }, 3), views.concat({ past_value:ranked("past_value", 4), v }, 3)
  end
  if node.qk_matmul_output_mode < 0 or node.qk_matmul_output_mode > 3 then
    invalid("qk_matmul_output_mode must be from 0 to 3, got %d", node.qk_matmul_output_mode)
  end
  local shape, scale = check_heads(node, q, k, v)
  local is_one_kernel = node.softcap <= 0 and not node.wanted[4] and k.dtype == q.dtype and v.dtype == q.dtype
  local causal = is_one_kernel and node.is_causal ~= 0 and not (past_key or lengths)
  local own, past = causal and with(node, { is_causal = 0 }) or node, past_key and past_key.shape[3] or 0
  local bias = bias_of(own, shape, q:scalar(0):widened(), mask, past, lengths)
  local y, shown
  if is_one_kernel then
    local options = { scale = scale, mask = bias and bias:buffer(), causal = causal, precision = node.precision }
    y = tensor.of(attention(q:buffer(), k:buffer(), v:buffer(), options))
  else
    y, shown = in_stages(node, scores_of(node, q, k, v), bias, v)
    y, shown = y:astype(q.dtype), shown:astype(q.dtype)
  end
  return is_packed and parts.joined(y:moved(2, 3), 3) or y, k, v, shown
end)

local FLEX = { prob_mod = "graph?", scale = "float?", score_mod = "graph?", softmax_precision = "int?" }

--- x after one of FlexAttention's graphs, if it has that.
---@param run lunacl.OnnxRun
---@param name string
---@param x lunacl.Tensor
---@return lunacl.Tensor
local function modified(run, name, x)
  local graph = run.node[name]
  local y = not graph and x or run:graph(graph, { x })[1]
  return tensor.is(y) and shaped("the result of " .. name, y, x.shape):astype(x.dtype)
    or invalid("%s must give a tensor", name)
end

---@type function
local function flex_attention(node, run, q, k, v)
  if not (tensor.is(q) and tensor.is(k) and tensor.is(v)) then
    invalid "its inputs must be tensors"
  end
  local scores = modified(run, "score_mod", scores_of(node, q, k, v))
  return by_groups(node, modified(run, "prob_mod", softmax(scores)), v):astype(v.dtype)
end

define("ai.onnx.preview.FlexAttention", "q k v", FLEX, flex_attention).has_graphs = true

local ROTARY = { interleaved = 0, num_heads = "int?", rotary_embedding_dim = 0 }

define("RotaryEmbedding", "x cos_cache sin_cache position_ids?", ROTARY, function(node, x, cos, sin, positions)
  local is_packed = #checks.floats("x", x:ranked("x", 3, 4)).shape == 3
  local heads = is_packed and parts.by_heads("x", x, node.num_heads):moved(2, 3) or x
  local batch, _, steps, width = table.unpack(heads.shape)
  local turned = node.rotary_embedding_dim ~= 0 and node.rotary_embedding_dim or width
  if turned < 0 or turned > width or turned % 2 ~= 0 then
    invalid("it cannot turn %d of a head's %d elements in pairs", turned, width)
  end
  local half = turned // 2
  local function for_steps(name, cache)
    if positions then
      cache = cache:take(1, checks.below("position_ids", positions, cache:ranked(name, 2).shape[1]))
    end
    return shaped(name, cache, { cache.shape[1] == 1 and 1 or batch, steps, half }):widened():unsqueeze(2)
  end
  cos, sin = for_steps("cos_cache", cos), for_steps("sin_cache", sin)
  local is_mixed = node.interleaved ~= 0
  local a = heads:narrow(4, 0, half, is_mixed and 2 or 1)
  local b = heads:narrow(4, is_mixed and 1 or half, half, is_mixed and 2 or 1)
  local both =
    views.stack({ (a * cos - b * sin):astype(x.dtype), (a * sin + b * cos):astype(x.dtype) }, is_mixed and 5 or 4)
  local y = views.concat({ parts.joined(both, 4), heads:narrow(4, turned, width - turned) }, 4)
  return is_packed and parts.joined(y:moved(2, 3), 3) or y
end)

local SCATTER = { axis = -2, mode = { "linear", "circular" } }

define("TensorScatter", "past_cache update write_indices?", SCATTER, function(node, cache, update, starts)
  local axis, rank, shape = cache:axis(node.axis), #cache.shape, { table.unpack(cache.shape) }
  local room, count = shape[axis], update:ranked("update", rank).shape[axis]
  if axis == 1 or count > room then
    invalid("%s cannot be written along the axis %d of %s", update:show(), node.axis, cache:show())
  end
  shape[axis] = count
  if shaped("update", update, shape).count == 0 then
    return cache
  end
  local places = parts.places(node, count, axis, rank)
  if starts then
    starts = checks.integers("write_indices", shaped("write_indices", starts, { shape[1] })):along(1, rank)
    places = node.mode == "circular" and (starts % room + places) % room or starts:lt(0):where(room, starts + places)
  end
  return parts.run("ScatterElements", node, {}, cache, places:expand(shape), update)
end)
