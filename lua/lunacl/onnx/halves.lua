--- Running a model of float32 in float16. Products take float16, and what only moves or bounds elements keeps it. All
--- else, which sums, squares and exponentials are, takes float32.
---
--- A product may still overflow, which shows in the outputs. The model then runs once in float32 and measures each
--- node, and those that come near float16's limit stay in float32.
local tensor = require "lunacl.onnx.tensor"

local halves = {}

---@class lunacl.OnnxHalves
---@field wide table<lunacl.OnnxNode, boolean> the nodes that stay in float32
---@field peaks {node: lunacl.OnnxNode, peak: lunacl.Tensor}[]? while they are measured

--- The state in which all stays in float32, but for the weights.
---@type lunacl.OnnxHalves
halves.NONE = { wide = {} }

local PRODUCTS = { Conv = true, ConvTranspose = true, Gemm = true, MatMul = true }

--- How many of the first inputs are elements, and not settings.
local KEEPERS = { Add = 2, Sub = 2, PRelu = 2, Concat = math.maxinteger }
for name in
  ([[AveragePool Cast Clip DepthToSpace Expand Flatten Gather HardSigmoid HardSwish Identity LeakyRelu MaxPool
  Pad Relu Reshape Resize Shape Sigmoid Size Slice SpaceToDepth Split Squeeze Tanh Tile Transpose Unsqueeze
  Upsample]]):gmatch "%S+"
do
  KEEPERS[name] = 1
end

--- An eighth of the greatest float16, since the next input may be stronger than the one that was measured.
local MOST_PEAK = 8188

--- Whether a float32 may join float16. A matrix of the file's is float32 only because float16 would not hold it.
---@param x lunacl.Tensor
---@param is_product boolean?
---@return boolean
local function may_narrow(x, is_product)
  for _, value in ipairs(x.list or {}) do
    if math.abs(value) > MOST_PEAK then
      return false
    end
  end
  if x.is_weight and not x.list then
    return x.count == math.max(table.unpack(x.shape))
  end
  return is_product or x.list ~= nil
end

--- The inputs in the dtype that the node should compute in.
---@param state lunacl.OnnxHalves
---@param node lunacl.OnnxNode
---@param inputs table with a count
---@return table
function halves.prepare(state, node, inputs)
  local is_product, own = PRODUCTS[node.op], { n = inputs.n }
  local is_all_wide = state == halves.NONE or state.peaks
  local count = not (is_all_wide or state.wide[node]) and (is_product and 3 or KEEPERS[node.op]) or 0
  local narrows, has_half = true, is_product
  for i = 1, math.min(count, inputs.n) do
    local dtype = tensor.is(inputs[i]) and inputs[i].dtype
    narrows = narrows and (dtype ~= "float32" or may_narrow(inputs[i], is_product))
    has_half = has_half or dtype == "float16"
  end
  for i = 1, inputs.n do
    local x = inputs[i]
    local is_real = tensor.is(x) and (x.dtype == "float16" or x.dtype == "float32")
    own[i] = is_real and x:astype(narrows and has_half and i <= count and "float16" or "float32") or x
    if own[i] ~= x and x.dtype == "float16" and not (x.is_weight or x.is_host or is_all_wide) then
      own[i] = own[i] * 0 + own[i] -- NaN for an infinity, which a sigmoid or a division would hide
    end
  end
  return own
end

--- Notes the greatest magnitudes around a node, if they are being measured.
---@param state lunacl.OnnxHalves
---@param node lunacl.OnnxNode
---@param inputs table
---@param outputs table
function halves.watch(state, node, inputs, outputs)
  local can_overflow = state.peaks and (PRODUCTS[node.op] or (KEEPERS[node.op] or 0) > 1)
  for _, x in ipairs(can_overflow and { outputs[1], table.unpack(inputs, 1, inputs.n) } or {}) do
    if x.dtype == "float32" and x.count > 0 then
      table.insert(state.peaks, { node = node, peak = x:abs():fold("max", x:all_axes()) })
    end
  end
end

--- Has the next run measured.
---@param state lunacl.OnnxHalves
---@return table # to be closed after it
function halves.measure(state)
  state.peaks = {}
  return setmetatable({}, {
    __close = function()
      state.peaks = nil
    end,
  })
end

--- Keeps in float32 the nodes that have come near the limit.
---@param state lunacl.OnnxHalves
function halves.learn(state)
  for _, seen in ipairs(state.peaks) do
    local is_safe = seen.peak:number "a peak" <= MOST_PEAK
    state.wide[seen.node] = state.wide[seen.node] or not is_safe
  end
end

--- One bool, which says whether all the floats of these tensors are finite.
---@param list lunacl.Tensor[]
---@param device lunacl.Device
---@return lunacl.Tensor
function halves.are_finite(list, device)
  local verdict = tensor.listed(device, { 1 }, "bool", {})
  for _, x in ipairs(list) do
    verdict = x:is_float() and verdict & x:isfinite():fold("all", x:all_axes()) or verdict
  end
  return verdict
end

return halves
