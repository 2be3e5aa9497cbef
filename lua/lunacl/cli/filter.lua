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

local command = {}

local magnitude = cl.elementwise("x, y", "hypot(x, y)", { name = "magnitude" })

---@param parser table
function command.define(parser)
  local own = parser:command("filter", "Filter a picture or an array.")
  own:argument("input", "A .png, .jpg or .npy file.")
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
---@return integer
function command.run(args)
  discover()
  for _, path in ipairs { args.input, args.output } do
    if formats.COLLECTIONS[formats.of(path)] then
      errors.invalid("%s is a file of several arrays; give a .png, .jpg or .npy file", path)
    end
  end
  local format, taps = formats.of(args.output), taps_of(args)
  local image = cl.load(args.input, { device = args.device, orient = true })
  if image.dtype == "float64" and not image.device:info().float64 then
    image = image:astype "float32"
  end
  -- A picture's alpha is passed through, or dropped for a JPEG.
  local channels = formats.of(args.input) ~= "npy" and image.shape[1] or 1
  local colours = channels % 2 == 0 and image:slice(1, channels - 1) or image
  local function filtered(with)
    return conv.filter2d(colours, with, { border = args.border })
  end
  local result = taps and filtered(taps) or magnitude(filtered(conv.sobel "x"), filtered(conv.sobel "y"))

  if format ~= "npy" then
    local is_deep = image.dtype == "uint16"
    result = is_deep and format == "jpeg" and result / 257 or result
    result = result:round():astype(is_deep and format == "png" and "uint16" or "uint8")
  end
  if colours ~= image and format ~= "jpeg" then
    local whole = image:astype(result.dtype)
    whole:slice(1, channels - 1):assign(result)
    result = whole
  end
  cl.save(args.output, result, { quality = args.quality })
  return 0
end

return command
