--- cl.attention
local ATTENTION = require "lunacl.linalg.attention.record"
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local elementwise = require "lunacl.array.elementwise"
local errors = require "lunacl.support.errors"
local layout = require "lunacl.support.layout"
local maps = require "lunacl.array.maps"
local nodes = require "lunacl.plan.nodes"
local operation = require "lunacl.plan.operation"
local problem = require "lunacl.linalg.problem"
local shapes = require "lunacl.support.shapes"
local view = require "lunacl.plan.view"

local invalid, show = errors.invalid, shapes.show

local OPTIONS = { "scale", "mask", "causal", "precision", "out" }

---@class lunacl.AttentionOptions
---@field scale number? of the products. By default 1 over the square root of the length of a query.
---@field mask lunacl.Buffer? floats to add to the scores, or bools that are true where a query sees a key
---@field causal boolean? whether query i sees only the first i keys
---@field precision "float32"|"tf32"|nil as for `matmul`
---@field out lunacl.Buffer? that takes the result

---@param shape integer[] of a stack of matrices
---@param rows integer
---@param columns integer
---@return integer[]
local function with_matrices(shape, rows, columns)
  return table.move({ rows, columns }, 1, 2, #shape - 1, { table.unpack(shape) })
end

--- The result's shape, and how many heads of q share each of k and v, if that is neither one nor all.
---@param q lunacl.View
---@param k lunacl.View
---@param v lunacl.View
---@return integer[]
---@return integer?
local function shape_of(q, k, v)
  local function refuse(cause)
    invalid(
      "q is %s, k is %s and v is %s, but %s",
      show(q.shape, q.dtype),
      show(k.shape, k.dtype),
      show(v.shape, v.dtype),
      cause
    )
  end
  if dtypes.of[q.dtype].family ~= "f" or k.dtype ~= q.dtype or v.dtype ~= q.dtype then
    refuse "they must be floats of one dtype"
  elseif math.min(#q.shape, #k.shape, #v.shape) < 2 then
    refuse "each needs an axis of tokens and one of features"
  elseif q.shape[#q.shape] ~= k.shape[#k.shape] then
    refuse "the rows of q and k must have one length"
  elseif k.shape[#k.shape - 1] ~= v.shape[#v.shape - 1] then
    refuse "k and v must have the same number of rows"
  end
  local fits, shape = errors.try(layout.broadcast, with_matrices(k.shape, 1, 1), with_matrices(v.shape, 1, 1))
  local heads, shared, sharers = q.shape[#q.shape - 2] or 1, fits and shape[#shape - 2] or 1, nil
  if shared > 1 and heads > shared and heads % shared == 0 then
    shape[#shape - 2], sharers = heads, heads // shared
  end
  if fits then
    fits, shape = errors.try(layout.broadcast, with_matrices(q.shape, 1, 1), shape)
  end
  if not fits then
    refuse "their leading axes must broadcast, except that q may have a multiple of the others' heads"
  end
  return with_matrices(shape, q.shape[#q.shape - 1], v.shape[#v.shape]), sharers
end

---@param call lunacl.Call
---@param mask any
---@param shape integer[] of the scores
---@return lunacl.View
local function mask_of(call, mask, shape)
  local own = call:view(check.buffer_on(mask, "mask", call.device))
  if own.dtype ~= "bool" and dtypes.of[own.dtype].family ~= "f" then
    invalid("mask is %s, but must have bools or floats; convert it with astype", own.dtype)
  elseif not layout.stretches(own.shape, shape) then
    invalid("mask is %s, which does not broadcast to the scores, %s", show(own.shape), show(shape))
  end
  dtypes.check_supported(call.info, own.dtype)
  return view.stretched(own, shape)
end

local attention = operation.define(function(call, q_buffer, k_buffer, v_buffer, options)
  local q = call:view(check.buffer(q_buffer, "q"))
  local k, v =
    call:view(check.buffer_on(k_buffer, "k", call.device)), call:view(check.buffer_on(v_buffer, "v", call.device))
  local shape, sharers = shape_of(q, k, v)
  local rank, keys, depth = #shape, k.shape[#k.shape - 1], q.shape[#q.shape]
  dtypes.check_supported(call.info, q.dtype)
  local node = { name = "attention", precision = problem.check_precision(options.precision), clears = "empty" }
  node.horizon = check.optional(options.causal, "causal", "boolean") and 1 or nil
  local mask = options.mask ~= nil and mask_of(call, options.mask, with_matrices(shape, shape[rank - 1], keys))
  local y, result = elementwise.target(call, options.out, q.dtype, shape)
  if keys == 0 or view.count(y) == 0 then
    maps.fill(call, y, 0)
    return result
  elseif depth == 0 then -- each product is 0
    q = maps.fill(call, call:new(q.dtype, { 1, 1 }), 0)
    k, depth = q, 1
  end
  local function stacked(x, rows, columns, is_shared)
    local own = with_matrices(shape, rows, columns)
    if not (sharers and is_shared and (x.shape[#x.shape - 2] or 1) > 1) then
      x = view.stretched(x, own)
      return sharers and view.split(x, rank - 2, sharers) or x
    end
    own[rank - 2] = own[rank - 2] // sharers
    x = view.split(view.stretched(x, own), rank - 2, 1)
    table.insert(own, rank - 1, sharers)
    return view.stretched(x, own)
  end
  local queries, width = shape[rank - 1], shape[rank]
  node.operands = { stacked(q, queries, depth), stacked(k, keys, depth, true), stacked(v, keys, width, true) }
  table.move({ mask and stacked(mask, queries, keys) or 0, call:number(), 1, 1, 1, -math.huge }, 1, 6, 4, node.operands)
  node.outputs = { stacked(y, queries, width) }
  call:add(ATTENTION, node)
  return result
end, { takes_numbers = true })

---@param q lunacl.Buffer
---@param k lunacl.Buffer
---@param v lunacl.Buffer
---@param options lunacl.AttentionOptions?
---@return lunacl.Buffer
return function(q, k, v, options)
  options = check.options(options, OPTIONS)
  local shape, out, scale = check.buffer(q, "q").shape, options.out, options.scale
  scale = scale == nil and 1 / math.sqrt(math.max(shape[#shape], 1)) or check.number(scale, "scale", -1e38, 1e38) + 0.0
  if options.scale ~= nil then -- one plan serves any
    options = nodes.with(options, {})
    options.scale = nil
  end
  for _, operand in ipairs(core.class(out) == "Buffer" and { q, k, v, options.mask } or {}) do
    if core.class(operand) == "Buffer" and out:overlaps(operand) then
      local apart <close> =
        attention(q, k, v, { mask = options.mask, causal = options.causal, precision = options.precision }, scale)
      return elementwise.check_out(out, apart.device, apart.dtype, apart.shape):assign(apart)
    end
  end
  return attention(q, k, v, options, scale) or out
end
