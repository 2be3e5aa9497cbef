--- Writing a model's outputs to a file of arrays, or as a picture. None has to fit on the device.
local edges = require "lunacl.onnx.edges"
local files = require "lunacl.support.files"
local formats = require "lunacl.formats"
local invalid = require("lunacl.support.errors").invalid
local layouts = require "lunacl.onnx.picture_layouts"
local models = require "lunacl.onnx.model"
local picture = require "lunacl.formats.picture"

local results = {}

--- Raises unless this installation can write such a file there, so that no work is lost at the end.
---@param path any
function results.check_path(path)
  local format = formats.of(path)
  if format == "index" then
    invalid("%s would be an index of shards, which can only be loaded; write a .npz or .safetensors file", path)
  end
  formats.check_installed(format, "cannot save " .. path)
  files.replace(path):close()
end

---@class lunacl.ModelJob
---@field model lunacl.Model
---@field progress fun(done: integer, total: integer)?

--- The results of `work`, on the host.
---@param job lunacl.ModelJob
---@param work fun(model: function, ...): ... gets a function that stands for the model, and the arguments
---@param file string? for its one result
---@param ... any
---@return lunacl.HostArray[]
function results.stream(job, work, file, ...)
  local options = { progress = job.progress, out = file and { { file = file } } }
  return models.execution_of(job.model):stream(work, options, ...)
end

--- Streams the model's outputs to a file of arrays.
---@param job lunacl.ModelJob
---@param work function as for results.stream, which gives them
---@param path string
---@param ... any its arguments
function results.save_arrays(job, work, path, ...)
  local collection, outputs = formats.COLLECTIONS[formats.of(path)], job.model.outputs
  if collection then
    local list, arrays = results.stream(job, work, nil, ...), {}
    for i, output in ipairs(outputs) do
      arrays[output.name] = list[i]
    end
    local file <close> = files.replace(path)
    collection.save(file, arrays, {})
    file:commit()
  elseif #outputs ~= 1 then
    invalid("%s holds one array, but the model gives %d (%s); write a .npz file", path, #outputs, edges.names(outputs))
  else
    results.stream(job, work, path, ...)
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

--- Raises if the file's format would refuse the colours of a picture with so many channels, by trying one pixel.
---@param path string
---@param colours lunacl.Colours
---@param channels integer
function results.check_colours(path, colours, channels)
  local file <close> = files.replace(path)
  local pixel = { data = ("\0"):rep(channels), dtype = "uint8", shape = { channels, 1, 1 } }
  picture.encode(file, pixel, formats.of(path) --[[@as "png"]], 90, colours)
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
