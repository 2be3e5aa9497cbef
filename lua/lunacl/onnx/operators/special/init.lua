--- The recurrent, quantized and other operators that few kinds of model use.
require "lunacl.onnx.operators.special.integer_products"
require "lunacl.onnx.operators.special.quantizing"
require "lunacl.onnx.operators.special.random"
require "lunacl.onnx.operators.special.recurrent"
