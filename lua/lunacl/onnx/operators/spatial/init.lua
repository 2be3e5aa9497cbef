--- The operators of images, signals and volumes.
require "lunacl.onnx.operators.spatial.detection"
require "lunacl.onnx.operators.spatial.layers"
require "lunacl.onnx.operators.spatial.padding"
require "lunacl.onnx.operators.spatial.pooling"
require "lunacl.onnx.operators.spatial.resizing"
require "lunacl.onnx.operators.spatial.sampling"
require "lunacl.onnx.operators.spatial.spreading"
