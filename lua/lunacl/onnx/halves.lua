--- Running a model of float32 in float16. The arrays between its launches are float16, and a kernel computes in
--- float32. half_roles.lua says where each such array is made.
---
--- One may still overflow, which shows in the outputs. The model then runs once in float32 and measures each node, and
--- those that come near float16's limit stay in float32.
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local elements = require "lunacl.formats.elements"
local roles = require "lunacl.onnx.half_roles"
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"

local PRODUCTS, KEEPERS = roles.PRODUCTS, roles.KEEPERS

local halves = {}

---@class lunacl.OnnxHalves
---@field roles table<lunacl.OnnxNode, lunacl.OnnxRole> of the main graph's nodes
---@field copies table<lunacl.Tensor, lunacl.Tensor> in float16, of the vectors among the weights that may join it
---@field wide table<lunacl.OnnxNode, boolean> the nodes that stay in float32
---@field peaks {node: lunacl.OnnxNode, peak: lunacl.Tensor}[]? while they are measured

--- The state in which all stays in float32, but for the weights.
---@type lunacl.OnnxHalves
halves.NONE = { roles = {}, copies = {}, wide = {} }

--- That of a node in an inner graph.
local CAUTIOUS = { hides = true }

--- An eighth of the greatest float16, since the next input may be stronger than the one that was measured.
local MOST_PEAK = 8188

--- The host looks at a bool for each run of an output, which spares the launch that would join those.
local LEAST_RUN, MOST_RUNS = 1024, 2048

--- Makes NaN of an infinity, which a sigmoid or a division would hide.
local marked = tensor.function_of {
  name = "mark",
  variables = { "x" },
  text = "x * 0 + x",
  floating = true,
  answer = function(x)
    return x * 0.0 + x
  end,
}

---@param list number[]
---@return boolean
local function are_moderate(list)
  for _, value in ipairs(list) do
    if math.abs(value) > MOST_PEAK then
      return false
    end
  end
  return true
end

--- A copy in float16 of a bias or a like vector of float32, if that holds it. It is made on the host, and so needs no
--- program. A matrix of the file's is float32 only because float16 would not hold it.
---@param x lunacl.Tensor
---@param is_dry boolean?
---@return lunacl.Tensor?
local function copy_of(x, is_dry)
  local is_short = x.held and x.dtype == "float32" and 4 * x.count <= elements.PIECE_BYTES
  if not (is_short and (x.list or x.count == math.max(table.unpack(x.shape)))) then
    return nil
  elseif is_dry then
    return tensor.of(x.device:empty("float16", 1):expand(x.shape))
  end
  local bytes = x.held:read()
  return are_moderate(x.list or dtypes.unpacked(bytes, "float32"))
      and tensor.of(x.device:empty("float16", x.shape):write(core.convert(bytes, "float32", "float16")))
    or nil
end

---@param program lunacl.OnnxProgram
---@param weights lunacl.Tensor[] to which it adds its copies
---@param is_dry boolean? whether those are stand-ins
---@return lunacl.OnnxHalves
function halves.new(program, weights, is_dry)
  local state = { roles = roles.of(program.graph, program.constants), copies = {}, wide = {} }
  local is_met = {}
  for _, node in ipairs(program.nodes) do
    local count = next(node.wanted) and (PRODUCTS[node.op] or KEEPERS[node.op] == 2 and 2) or 0
    for i = 1, count do
      local x = program.constants[node.sources[i]]
      if x and not is_met[x] then
        state.copies[x], is_met[x] = copy_of(x, is_dry), true
        weights[#weights + 1] = state.copies[x]
      end
    end
  end
  return state
end

--- Whether a float32 may join float16.
---@param state lunacl.OnnxHalves
---@param x lunacl.Tensor
---@param is_product boolean
---@return boolean
local function may_narrow(state, x, is_product)
  if x.list then
    return are_moderate(x.list)
  end
  return state.copies[x] ~= nil or is_product and not x.is_weight
end

---@param state lunacl.OnnxHalves
---@return boolean
local function is_all_wide(state)
  return state == halves.NONE or state.peaks ~= nil
end

--- The inputs in the dtype that the node should compute in.
---@param state lunacl.OnnxHalves
---@param node lunacl.OnnxNode
---@param inputs table with a count
---@return table
function halves.prepare(state, node, inputs)
  if node.op == "Shape" or node.op == "Size" then
    return inputs
  end
  local is_product, own = PRODUCTS[node.op] ~= nil, { n = inputs.n }
  local count = not (is_all_wide(state) or state.wide[node]) and (PRODUCTS[node.op] or KEEPERS[node.op]) or 0
  local narrows, has_half = true, is_product
  for i = 1, math.min(count, inputs.n) do
    local dtype = tensor.is(inputs[i]) and inputs[i].dtype
    narrows = narrows and (dtype ~= "float32" or may_narrow(state, inputs[i], is_product))
    has_half = has_half or dtype == "float16"
  end
  local marks = not is_all_wide(state) and (state.roles[node] or CAUTIOUS).hides
  for i = 1, inputs.n do
    local x = inputs[i]
    if not tensor.is(x) or x.dtype ~= "float16" and x.dtype ~= "float32" then
      own[i] = x
    elseif narrows and has_half and i <= count then
      own[i] = state.copies[x] or x:astype "float16"
    elseif marks and x.dtype == "float16" and not (x.is_weight or x.is_host) then
      own[i] = marked(x:astype "float32")
    else
      own[i] = x:astype "float32"
    end
  end
  return own
end

--- Gives the node's first output the dtype in which it is stored, or notes the greatest magnitudes around the node if
--- they are being measured.
---@param state lunacl.OnnxHalves
---@param node lunacl.OnnxNode
---@param inputs table
---@param outputs table
function halves.finish(state, node, inputs, outputs)
  local narrows = (state.roles[node] or CAUTIOUS).narrows
  if narrows and not (is_all_wide(state) or state.wide[node]) and outputs[1].dtype == "float32" then
    outputs[1] = outputs[1]:astype "float16"
  end
  local is_watched = state.peaks and (narrows or PRODUCTS[node.op] or roles.GROWING[node.op])
  for i = 0, is_watched and inputs.n or -1 do
    local x = i == 0 and outputs[1] or (PRODUCTS[node.op] or i <= (KEEPERS[node.op] or 0)) and inputs[i]
    if x and x.dtype == "float32" and x.count > 0 then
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

--- The count of runs that a fold takes in one launch, and which still keep a GPU busy.
---@param x lunacl.Tensor
---@return integer
local function runs_of(x)
  local runs = x:buffer().is_contiguous and math.max(math.min(x.count // LEAST_RUN, MOST_RUNS), 1) or 1
  while x.count % runs ~= 0 do
    runs = runs - 1
  end
  return runs
end

--- A few bools, which are all true if all the floats of these tensors are finite.
---@param list lunacl.Tensor[]
---@param device lunacl.Device
---@param is_whole boolean? true for one bool a tensor, which tiles can compute
---@return lunacl.Tensor
function halves.are_finite(list, device, is_whole)
  local verdicts = {}
  for _, x in ipairs(list) do
    if x:is_float() then
      local runs = is_whole and 1 or runs_of(x)
      local rows = runs > 1 and x:reshape { runs, -1 } or x
      verdicts[#verdicts + 1] = rows:isfinite():fold("all", rows:all_axes(runs > 1 and 2 or 1)):reshape { runs }
    end
  end
  return verdicts[1] and views.concat(verdicts, 1) or tensor.listed(device, { 1 }, "bool")
end

return halves
