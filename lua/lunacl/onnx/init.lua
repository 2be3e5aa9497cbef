--- ONNX models.
require "lunacl.globals"()
require "lunacl.classes"
local check = require "lunacl.support.check"
local files = require "lunacl.support.files"
local loading = require "lunacl.onnx.loading"
local read_program = require "lunacl.onnx.program"

local onnx = {}

---@class lunacl.ModelOptions
---@field device lunacl.Device|string|integer|nil
---@field dtype "float32"|"float16"|nil "float16" for weights and products in half floats, where those hold them
---@field precision lunacl.Precision? "float32" by default; "tf32" allows an error of about 1e-3
---@field max_iterations integer? of all the model's loops in one run; 25000 by default

--- Reads a .onnx file, and puts its weights on a device.
---@param path string
---@param options lunacl.ModelOptions?
---@return lunacl.Model
function onnx.load(path, options)
  options = loading.check(options)
  local file <close> = files.open(check.type(path, "path", "string"))
  return loading.model(read_program(file), file, options)
end

return check.arities(onnx, "onnx.")
