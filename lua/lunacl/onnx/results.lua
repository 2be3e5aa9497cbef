--- Writing a model's outputs to a file of arrays, or as a picture. None has to fit on the device.
local compile = require "lunacl.compile"
local edges = require "lunacl.onnx.edges"
local files = require "lunacl.support.files"
local formats = require "lunacl.formats"
local invalid = require("lunacl.support.errors").invalid
local layouts = require "lunacl.onnx.picture_layouts"
local picture = require "lunacl.formats.picture"

local results = {}

--- Raises unless this installation can write such a file there, so that no work is lost at the end.
---@param path any
---@return string format
function results.check_path(path)
  local format = formats.of(path)
  if format == "index" then
    invalid("%s would be an index of shards, which can only be loaded; write a .npz or .safetensors file", path)
  end
  formats.check_installed(format, "cannot save " .. path)
  files.replace(path):close()
  return format
end

--- Streams a function that gives the model's outputs, to a file of arrays.
---@param model lunacl.Model
---@param work function
---@param path string
---@param progress fun(done: integer, total: integer)?
---@param ... any its arguments
function results.save_arrays(model, work, path, progress, ...)
  local collection = formats.COLLECTIONS[formats.of(path)]
  if not collection and #model.outputs ~= 1 then
    local format = "%s holds one array, but the model gives %d (%s); write a .npz file"
    invalid(format, path, #model.outputs, edges.names(model.outputs))
  end
  local options = { device = model.device, progress = progress, out = not collection and { file = path } or nil }
  local list, arrays = { compile(work):stream(options, ...) }, {}
  if collection then
    for i, output in ipairs(model.outputs) do
      arrays[output.name] = list[i]
    end
    local file <close> = files.replace(path)
    collection.save(file, arrays, {})
    file:commit()
  end
end

--- The first of the outputs that is a picture.
---@param outputs lunacl.ModelValue[]
---@param input lunacl.PictureLayout?
---@param path string where it is to go
---@return integer index
---@return lunacl.PictureLayout
function results.find_picture(outputs, input, path)
  local shown = {}
  for i, output in ipairs(outputs) do
    local layout = layouts.of_output(output, input)
    if layout then
      return i, layout
    end
    shown[i] = edges.show(output)
  end
  local format = "%s would be a picture, but the model gives %s, which is none; write a %s file"
  return invalid(format, path, table.concat(shown, " and "), #outputs == 1 and ".npy" or ".npz"), {}
end

---@param path string
---@param planes lunacl.HostArray
---@param quality integer?
---@param colours lunacl.Colours?
function results.save_picture(path, planes, quality, colours)
  local file <close> = files.replace(path)
  picture.encode(file, planes, formats.of(path) --[[@as "png"]], quality or 90, colours)
  file:commit()
end

return results
