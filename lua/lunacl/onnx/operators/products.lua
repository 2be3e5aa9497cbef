--- The products of matrices.
local define = require("lunacl.onnx.registry").define

define("MatMul", "a b", {}, function(node, a, b)
  return a:matmul(b, node.precision)
end)

define("Gemm", "a b c?", { alpha = 1.0, beta = 1.0, transA = 0, transB = 0 }, function(node, a, b, c)
  a = node.transA ~= 0 and a.shape[2] and a:moved(#a.shape, #a.shape - 1) or a
  local y = a:matmul(b:ranked("b", 2):moved(1, node.transB ~= 0 and 2 or 1), node.precision)
  y = node.alpha == 1 and y or y * node.alpha
  if c and node.beta ~= 0 then
    y = y + (node.beta == 1 and c or c * node.beta):expand(y.shape)
  end
  return y:astype(a.dtype)
end)
