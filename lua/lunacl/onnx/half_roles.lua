--- What each node does in a model that runs in float16: see halves.lua. Pure: no device is needed.
local links = require "lunacl.onnx.rewriting.links"

local roles = {}

---@param names string
---@param value any
---@param set table?
---@return table<string, any>
local function set_of(names, value, set)
  set = set or {}
  for name in names:gmatch "%S+" do
    set[name] = value
  end
  return set
end

roles.PRODUCTS = set_of("Conv ConvTranspose Gemm MatMul", 3)

--- The operators that take float16 as it is, with how many of their first inputs are elements and not settings. They
--- move elements, round once, or compute in float32 by themselves. None of them makes an infinity finite, unless a
--- very large number would give the same.
roles.KEEPERS = set_of(
  [[AveragePool BatchNormalization Cast DepthToSpace Expand Flatten Gather Gelu GlobalAveragePool GlobalMaxPool
  GroupNormalization Identity InstanceNormalization LayerNormalization LeakyRelu MaxPool Pad ReduceMean Relu Reshape
  Resize Slice SpaceToDepth Split Squeeze Swish Tile Transpose Unsqueeze Upsample]],
  1,
  { Add = 2, Sub = 2, PRelu = 2, Concat = math.maxinteger }
)

--- The keepers that may overflow.
roles.GROWING =
  set_of("Add BatchNormalization GroupNormalization InstanceNormalization LayerNormalization LeakyRelu PRelu Sub", true)

--- The operators whose result is about as large as their inputs, and so may be stored in float16.
local TAME = set_of(
  [[Abs Add BatchNormalization Clip Div Elu Gelu HardSigmoid HardSwish LayerNormalization LeakyRelu Max Min Mish Mul Neg
  PRelu RMSNormalization Relu Selu Sigmoid Softmax Softplus Sub Sum Swish Tanh Where]],
  true
)

--- Those, and the others that fuse with their neighbours into one kernel.
local CHAINED = setmetatable(
  set_of("Cast Erf Exp IsNaN Log Pow Reciprocal ReduceL2 ReduceMax ReduceMean ReduceSum Sqrt", true),
  { __index = TAME }
)

--- Beside the keepers, those that give an infinity or NaN for an infinity, or that NaN would not pass either.
local SHOWING = set_of("Abs HardSwish IsNaN Mul Neg RMSNormalization ReduceL2 ReduceSum Sqrt Sum Where", true)

---@class lunacl.OnnxRole
---@field narrows boolean? whether its result is stored in float16, although it computes in float32
---@field hides boolean? whether an infinity in its inputs could end as a finite number that is wrong

--- The values that depend on a product, and are not just statistics of such.
---@param graph lunacl.OnnxGraph
---@return table<integer, boolean>
local function activations_of(graph)
  local is_activation = {}
  for _, node in ipairs(graph.nodes) do
    local own = roles.PRODUCTS[node.op] ~= nil
    for _, slot in ipairs((node.op:find "^Reduce" or node.op == "Shape" or node.op == "Size") and {} or node.reads) do
      own = own or is_activation[slot]
    end
    for _, slot in ipairs(node.targets) do
      is_activation[slot] = own
    end
  end
  return is_activation
end

--- Whether the node by itself could make an infinity finite. The softmax of attention gives NaN for one, and must take
--- the negative ones of a mask.
---@param node lunacl.OnnxNode
---@param constants table<integer, lunacl.Tensor>
---@param feeds_product boolean?
---@return boolean
local function hides(node, constants, feeds_product)
  if node.op == "Div" or node.op == "Pow" then
    local given = constants[node.sources[2]]
    return not (given and (node.op == "Div" or given.count == 1 and given.list[1] > 0))
  end
  return not (roles.KEEPERS[node.op] or SHOWING[node.op] or node.op == "Softmax" and feeds_product)
end

--- The roles of a graph's nodes. A chain of nodes that one kernel computes stays in float32 to its end. That is
--- narrowed if it lies between two products: what follows the last one, such as a detector's boxes, keeps its digits.
---@param graph lunacl.OnnxGraph
---@param constants table<integer, lunacl.Tensor>
---@return table<lunacl.OnnxNode, lunacl.OnnxRole>
function roles.of(graph, constants)
  local readers, is_activation = select(2, links.of(graph)), activations_of(graph)
  local found, ends, feeds_product = {}, {}, {}
  for i = #graph.nodes, 1, -1 do
    local node, last, is_taken, is_hidden = graph.nodes[i], nil, true, false
    for _, slot in ipairs(node.targets) do
      for _, reader in ipairs(readers[slot]) do
        local is_product = roles.PRODUCTS[reader.op]
        last = (last == nil or last == ends[reader]) and ends[reader] or false
        is_taken = is_taken and (is_product or roles.KEEPERS[reader.op] or CHAINED[reader.op])
        is_hidden = is_hidden or not is_product and found[reader] and found[reader].hides
        feeds_product[node] = feeds_product[node] or is_product or feeds_product[reader]
      end
    end
    ends[node] = CHAINED[node.op] and (last or node) or nil
    local is_tame = TAME[node.op] and not (node.op == "Mul" and node.sources[1] == node.sources[2])
    local narrows = ends[node] == node
      and is_tame
      and is_taken
      and feeds_product[node]
      and is_activation[node.targets[1]]
    local passes_on = is_hidden and not narrows
    found[node] = { narrows = narrows, hides = passes_on or hides(node, constants, feeds_product[node]) }
  end
  return found
end

return roles
