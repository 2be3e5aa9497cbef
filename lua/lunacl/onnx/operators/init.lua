--- All the operators, by name. registry.lua says how one is written.
require "lunacl.onnx.operators.control"
require "lunacl.onnx.operators.elementwise"
require "lunacl.onnx.operators.indexing"
require "lunacl.onnx.operators.norms"
require "lunacl.onnx.operators.products"
require "lunacl.onnx.operators.reductions"
require "lunacl.onnx.operators.sequences"
require "lunacl.onnx.operators.shapes"
require "lunacl.onnx.operators.spatial"
require "lunacl.onnx.operators.special"

return require("lunacl.onnx.registry").operators
