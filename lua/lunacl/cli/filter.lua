--- lunacl filter
local BORDERS = require("lunacl.support.shapes").BORDERS
local check = require "lunacl.support.check"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local discover = require "lunacl.cli.discovery"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local formats = require "lunacl.formats"
local parse_taps = require "lunacl.cli.taps_file"
local picture = require "lunacl.formats.picture"
local remark = require("lunacl.cli.progress").remark

local command = {}

local magnitude = cl.elementwise("x, y", "hypot(x, y)", { name = "magnitude" })

---@param parser table
function command.define(parser)
  local own = parser:command("filter", "Filter a picture or an array.")
  own:argument("input", "A .png, .jpg, .tif or .npy file.")
  own:argument("output", "The same. A .npy file gets floats.")
  own:mutex(
    own:option("--gaussian", "Blur, with this standard deviation in pixels."):argname("SIGMA"):convert(tonumber),
    own:flag("--sobel", "Find edges: the length of the gradient."),
    own:option("--taps", "Correlate with the taps in a text or .npy file."):argname "FILE"
  )
  own:option("--border", "What lies beyond the edges.", "reflect"):choices(BORDERS)
  own:option("--quality", "Of a JPEG, from 1 to 100.", "90"):convert(tonumber)
  own:option("--device", "An index, a type or part of a name.")
end

---@param args table
---@return any taps nil for Sobel's
local function taps_of(args)
  if args.gaussian then
    return conv.gaussian(check.number(args.gaussian, "--gaussian", 0))
  elseif args.taps then
    return args.taps:lower():find "%.npy$" and cl.load(args.taps, { device = args.device }):totable()
      or parse_taps(files.read_stream(args.taps), args.taps)
  elseif not args.sobel then
    errors.invalid "give one of --gaussian SIGMA, --sobel and --taps FILE"
  end
  return nil
end

---@param args table
---@return lunacl.Buffer
---@return lunacl.Colours? colours of a picture
local function read_input(args)
  if formats.of(args.input) == "npy" then
    local x = cl.load(args.input, { device = args.device })
    return x.dtype == "float64" and not x.device:info().float64 and x:astype "float32" or x --[[@as lunacl.Buffer]]
  end
  local file <close> = files.open(args.input)
  local image, colours, has_next_page = picture.load(file, cl.device(args.device), { orient = true })
  if has_next_page then
    remark(picture.ONE_PAGE:format(args.input))
  end
  return image, colours
end

--- The result in the input's depth, or the nearest that the format has. A picture's floats run from 0 to 1. An
--- array's have no scale, so they stay as they are, which only a TIFF can do without rounding them to bytes.
---@param result lunacl.Buffer
---@param dtype lunacl.Dtype of the input
---@param is_picture boolean
---@param format lunacl.PictureFormat
---@return lunacl.Buffer
local function samples_of(result, dtype, is_picture, format)
  if not is_picture and dtype ~= "uint16" and dtype ~= "uint8" then
    dtype = format == "tiff" and "float32" or "uint8"
  end
  return picture.rescaled(result, picture.nearest_dtype(format, dtype), picture.WHITE[dtype])
end

---@param args table
---@return integer
function command.run(args)
  discover()
  for _, path in ipairs { args.input, args.output } do
    if formats.COLLECTIONS[formats.of(path)] then
      errors.invalid("%s is a file of several arrays; give a .png, .jpg, .tif or .npy file", path)
    end
  end
  local format, taps = formats.of(args.output), taps_of(args)
  local quality = check.integer(args.quality, "--quality", 1, 100)
  local image, colours = read_input(args)
  local has_alpha = colours ~= nil and image.shape[1] % 2 == 0
  if has_alpha and format ~= "npy" then
    picture.check_alpha(format --[[@as "png"]], args.input, image.shape[1])
  end
  local function filtered(with)
    return conv.filter2d(image, with, { border = args.border, alpha = has_alpha })
  end
  local result = taps and filtered(taps) or magnitude(filtered(conv.sobel "x"), filtered(conv.sobel "y"))
  if has_alpha then
    result[image.shape[1]]:assign(image[image.shape[1]])
  end

  if format == "npy" then
    cl.save(args.output, result)
    return 0
  end
  ---@cast format lunacl.PictureFormat
  local file <close> = files.replace(args.output)
  picture.save(file, samples_of(result, image.dtype, colours ~= nil, format), format, quality, colours)
  file:commit()
  return 0
end

return command
