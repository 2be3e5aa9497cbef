-- Runs ONNX's own test cases: folders with model.onnx and test_data_set_0/.
local cl = require "lunacl"
local errors = require "lunacl.support.errors"
local external = require "lunacl.onnx.external"
local field = require("spec.support.onnx_writer").field
local files = require "lunacl.support.files"
local interpreter = require "lunacl.onnx.interpreter"
local onnx = require "lunacl.onnx"
local schema = require "lunacl.onnx.schema"
local shapes = require "lunacl.support.shapes"
local shell = require "spec.support.shell"
local tensor = require "lunacl.onnx.tensor"
local weights = require "lunacl.onnx.weights"

local cases = {}

cases.FOLDER = (os.getenv "ONNX_TESTDATA" or "/usr/share/libonnx-testdata/data") .. "/node"

-- ONNX's own bounds, and wider ones for the floats that have fewer digits than those ask for.
local RELATIVE, ABSOLUTE = { float16 = 4e-3, bfloat16 = 2e-2 }, { float16 = 1e-3, bfloat16 = 1e-2 }

local function load(path)
  local file <close> = files.open(path)
  local sources <close> = external.sources(file)
  return weights.load(schema.decode(file, schema.TENSOR), sources, { device = cl.device() })
end

-- Older cases store bfloat16 as uint16.
local function typed(x, dtype)
  return dtype == "bfloat16" and x.dtype == "uint16" and x:mapped("bitcast", dtype) or x
end

local function fault_of(actual, expected)
  if actual.dtype ~= expected.dtype or not shapes.equal(actual.shape, tensor.with_axes(expected.shape)) then
    return ("is %s, not %s"):format(shapes.show(actual.shape, actual.dtype), expected:show())
  end
  local own = tensor.of(actual):values()
  local relative, absolute = RELATIVE[actual.dtype] or 1e-3, ABSOLUTE[actual.dtype] or 1e-6
  for i, value in ipairs(expected:values()) do
    local bound = absolute + relative * math.min(math.abs(value), 1e300)
    local is_near = expected:is_float() and math.abs(own[i] - value) <= bound
    if own[i] ~= value and not is_near and (own[i] == own[i] or value == value) then
      return ("has %s, not %s, as its element %d"):format(own[i], value, i)
    end
  end
end

-- A copy of the model whose inputs are weights, so that the host computes what is small.
local function with_weights(path, data, copy)
  local file <close> = files.open(path)
  local spans = schema.decode(file, { [7] = { "graph", "span" }, [8] = { "opsets", "span" } })
  local graph, opsets = file:seek(spans.graph[1]):read(spans.graph[2]), ""
  for i = 1, #spans.opsets, 2 do
    opsets = opsets .. field(8, file:seek(spans.opsets[i]):read(spans.opsets[i + 1]))
  end
  for i, input in ipairs(onnx.load(path).inputs) do
    graph = graph .. field(5, shell.read(data:format("input", i - 1)) .. field(8, input.name))
  end
  return shell.write(copy, field(7, graph) .. opsets)
end

local function run(folder, scratch)
  local path, inputs, data = folder .. "/model.onnx", {}, folder .. "/test_data_set_0/%s_%d.pb"
  local model <close> = onnx.load(scratch and with_weights(path, data, scratch) or path)
  for i, input in ipairs(model.inputs) do
    inputs[i] = typed(load(data:format("input", i - 1)), input.dtype):buffer()
  end
  for i, actual in ipairs { model(table.unpack(inputs)) } do
    local fault = fault_of(actual, typed(load(data:format("output", i - 1)), actual.dtype))
    if fault then
      return ("the output %s %s"):format(model.outputs[i].name, fault)
    end
  end
end

-- Gives "passed"; or else "not plain", "refused" or "wrong", and why. With a path to write to, the inputs are weights.
function cases.run(folder, scratch)
  local ok, result = pcall(run, folder, scratch)
  if ok then
    return result and "wrong" or "passed", result
  end
  local kind, message = errors.kind(result), errors.message(result)
  if kind == "io" and message:find ": its %l+put \"" then
    return "not plain", message
  end
  local is_named = (kind == "io" or kind == "invalid") and not message:find(interpreter.UNFORESEEN, 1, true)
  return is_named and "refused" or "wrong", message
end

return cases
