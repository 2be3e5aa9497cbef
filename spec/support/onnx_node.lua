-- Models of one node.
--
--   node.run({ "Det" }, { "float32", { 1, 1 }, { 2 } })
--
-- An input is a weight as onnx_writer.lua has them, or false to leave it out. With `fed = true` it is an input of the
-- model instead, whose extents may vary. The node's second element is its count of outputs, 1 by default.
local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local onnx = require "lunacl.onnx"
local shell = require "spec.support.shell"
local writer = require "spec.support.onnx_writer"

local node = {}

local DOMAINS = { ["ai.onnx.ml"] = 1, ["ai.onnx.preview"] = 1, ["ai.onnx.preview.training"] = 1 }

function node.save(path, given, ...)
  local own = { given[1], {}, {} }
  local model = { opset = 29, domains = DOMAINS, inputs = {}, outputs = own[3], weights = {}, nodes = { own } }
  for name, value in pairs(given) do
    own[name] = own[name] or value
  end
  for i = 1, given[2] or 1 do
    own[3][i] = "y" .. i
  end
  for i, input in ipairs { ... } do
    own[2][i] = input and "x" .. i or ""
    if input and input.fed then
      table.insert(model.inputs, { own[2][i], input[1] })
    elseif input then
      model.weights[own[2][i]] = input
    end
  end
  return writer.save(path, model)
end

function node.load(...)
  local folder <close> = shell.folder()
  return onnx.load(node.save(folder / "model.onnx", ...))
end

-- The elements of each output.
function node.run(given, ...)
  local model <close>, buffers = node.load(given, ...), {}
  for _, input in ipairs { ... } do
    buffers[#buffers + 1] = input and input.fed and cl.device():array(input[3], input[1]):reshape(input[2]) or nil
  end
  local results = { model(table.unpack(buffers)) }
  for i, result in ipairs(results) do
    results[i] = numbers.flat(result)
  end
  return table.unpack(results)
end

return node
