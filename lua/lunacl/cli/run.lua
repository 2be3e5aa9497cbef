--- lunacl run
local check = require "lunacl.support.check"
local cl = require "lunacl"
local discover = require "lunacl.cli.discovery"
local edges = require "lunacl.onnx.edges"
local files = require "lunacl.support.files"
local formats = require "lunacl.formats"
local invalid = require("lunacl.support.errors").invalid
local layouts = require "lunacl.onnx.picture_layouts"
local meters = require "lunacl.cli.progress"
local models = require "lunacl.onnx.model"
local npy_header = require "lunacl.formats.npy_header"
local picture = require "lunacl.formats.picture"
local results = require "lunacl.onnx.results"
local shapes = require "lunacl.support.shapes"

local command = {}

---@param parser table
function command.define(parser)
  local own = parser:command("run", "Run an ONNX model on a picture of any size, or on arrays.")
  own:argument("model", "A .onnx file.")
  own:argument("input", "A .png, .jpg, .tif or .npy file; or a .npz or .safetensors file with the inputs by name.")
  own:argument("output", "The same.")
  own:option("--dtype", "Of the weights and the products."):choices { "float32", "float16" }
  own:option("--precision", "Of products in float32: tf32 allows an error of about 1e-3."):choices { "float32", "tf32" }
  own:option("--quality", "Of a JPEG, from 1 to 100.", "90"):convert(tonumber)
  own:option("--device", "An index, a type or part of a name.")
end

--- What floats are loaded as. NumPy's are float64 unless one takes care, and a device may have none.
---@param model lunacl.Model
---@return lunacl.Dtype?
local function floats_for(model)
  return not model.device:info().float64 and "float32" or nil
end

--- A .npy file streams, unless it is stored in a way that has to be converted first.
---@param model lunacl.Model
---@param path string
---@return lunacl.HostArray|lunacl.Buffer argument
---@return integer[] shape
local function array_in(model, path)
  if #model.inputs ~= 1 then
    local format = "%s holds one array, but the model takes %d inputs (%s); give a .npz file"
    invalid(format, path, #model.inputs, edges.names(model.inputs))
  end
  local file <close> = files.open(path)
  local header = npy_header.read(file)
  local dtype = header.dtype == "float64" and floats_for(model) or nil
  local streams = not (dtype or header.swapped or header.fortran_order) and shapes.count(header.shape) > 0
  local array = streams and { file = path } or cl.load(path, { device = model.device, dtype = dtype })
  ---@cast array lunacl.HostArray|lunacl.Buffer
  return array, header.shape
end

--- The model's arguments, from a file that may hold other arrays too. Where both have just one, any name will do.
---@param model lunacl.Model
---@param path string
---@return lunacl.Buffer[] arguments
---@return integer[][] shapes
local function arrays_in(model, path)
  local listed, is_listed, names = cl.list(path), {}, {}
  for _, array in ipairs(listed) do
    is_listed[array.name] = true
  end
  for i, input in ipairs(model.inputs) do
    names[i] = is_listed[input.name] and input.name
      or #listed == 1 and #model.inputs == 1 and listed[1].name
      or invalid("%s lacks the input %s; it has %s", path, edges.names { input }, edges.names(listed))
  end
  local arrays = cl.load(path, { device = model.device, dtype = floats_for(model), names = names })
  local arguments, extents = {}, {}
  for i, name in ipairs(names) do
    arguments[i], extents[i] = arrays[name], arrays[name].shape
  end
  return arguments, extents
end

--- Arrays have no depth to keep, so their picture has bytes, or in a TIFF floats.
---@param job lunacl.ModelJob
---@param args table
local function run_on_arrays(job, args)
  local arguments, extents, format = {}, {}, formats.of(args.output)
  if formats.of(args.input) == "npy" then
    arguments[1], extents[1] = array_in(job.model, args.input)
  else
    arguments, extents = arrays_in(job.model, args.input)
  end
  if not picture.FORMATS[format] then
    return results.save_arrays(job, models.alone, args.output, table.unpack(arguments))
  end
  local outputs, problem = job.model:check(table.unpack(extents))
  local index, layout = results.find_picture(outputs or invalid("%s", problem), nil, args.output)
  picture.check_alpha(format --[[@as "png"]], "the result", layout.C)
  picture.check_size(format --[[@as "png"]], args.output, layout.H, layout.W)
  local function work(model, ...)
    local y = layouts.reordered(select(index, model(...)), layout.order, "NCHW")
    return picture.rescaled(y, format == "tiff" and y.dtype ~= "uint8" and "float32" or "uint8")
  end
  results.save_picture(args.output, results.stream(job, work, nil, table.unpack(arguments))[1], args.quality)
end

---@param args table
---@return integer
function command.run(args)
  local onnx, pictures = require "lunacl.onnx", require "lunacl.onnx.pictures" -- which other commands need not load
  args.quality = check.integer(args.quality, "--quality", 1, 100)
  local is_picture = picture.FORMATS[formats.of(args.input)]
  files.open(args.input):close()
  results.check_path(args.output)
  discover()
  local meter <close> = meters.work()
  local progress = meters.tiles(meter)
  local options = { device = args.device, dtype = args.dtype, precision = args.precision }
  if is_picture then
    options.quality, options.progress = args.quality, progress
    for _, remark in ipairs(pictures.run(args.model, args.input, args.output, options)) do
      meters.remark(remark)
    end
  else
    local model <close> = onnx.load(args.model, options)
    run_on_arrays({ model = model, progress = progress }, args)
  end
  return 0
end

return command
