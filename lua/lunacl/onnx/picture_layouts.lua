--- How a picture goes into a model, and whether one comes out: the order of the axes, the channels and the size.
local dtypes = require "lunacl.support.dtypes"
local edges = require "lunacl.onnx.edges"
local invalid = require("lunacl.support.errors").invalid
local shapes = require "lunacl.support.shapes"

local layouts = {}

--- By the count of axes, the likelier first. A batch, N, is always of one picture.
local ORDERS = { [4] = { "NCHW", "NHWC" }, [3] = { "CHW", "HWC" } }

--- How many channels a model may get for a picture of so many, the better first.
local CHANNELS = { { 1, 3 }, { 1, 3, 2 }, { 3, 1 }, { 3, 1, 4 } }

--- The sides are tried as multiples of these. Each halving in a U-Net doubles what it needs. Windows and patches
--- bring other factors, as 7 and 14.
local MULTIPLES = { { 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024 }, { 3, 6, 12, 24, 48, 96, 7, 14, 28, 56, 224, 80 } }

--- A multiple of any usual model's stride.
local COARSEST = 64

---@class lunacl.PictureLayout
---@field order string of the axes, such as "NCHW"
---@field C integer
---@field H integer
---@field W integer

---@param order string
---@param shape (integer|string)[]
---@return table<string, any> extents by their letters, and `order`
local function lettered(order, shape)
  local layout = { order = order } ---@type table<string, any>
  for axis, extent in ipairs(shape) do
    layout[order:sub(axis, axis)] = type(extent) == "number" and extent or nil
  end
  return layout
end

---@param layout lunacl.PictureLayout
---@return integer[]
function layouts.shape_of(layout)
  local shape = {}
  for letter in layout.order:gmatch "." do
    shape[#shape + 1] = layout[letter] or 1
  end
  return shape
end

--- A view with its axes in another order.
---@param x lunacl.Buffer
---@param from string
---@param to string
---@return lunacl.Buffer
function layouts.reordered(x, from, to)
  if #from ~= #to then
    x, from = #from < #to and x:unsqueeze(1) or x:squeeze(1), #from < #to and "N" .. from or from:sub(2)
  end
  local axes = {}
  for letter in to:gmatch "." do
    axes[#axes + 1] = from:find(letter)
  end
  return from == to and x or x:permute(axes)
end

--- Whether its samples have a known white: floats run to 1, and bytes to 255.
---@param dtype lunacl.Dtype
---@return boolean
local function has_white(dtype)
  return dtype == "uint8" or dtypes.of[dtype].family == "f"
end

--- The layouts that the input's declared shape allows, with no extent where that may vary.
---@param input lunacl.ModelValue
---@param channels integer of the picture, with its alpha
---@return table[]
local function declared(input, channels)
  local shape, list = input.shape or { "", "", "", "" }, {}
  for _, order in ipairs(has_white(input.dtype) and ORDERS[#shape] or {}) do
    local fixed = lettered(order, shape)
    for _, count in ipairs((fixed.N or 1) == 1 and CHANNELS[channels] or {}) do
      local layout = { order = order, C = count, H = fixed.H, W = fixed.W }
      if fixed.C == count then
        return { layout }
      elseif not fixed.C and type(fixed.H) == type(fixed.W) then -- one fixed side alone is the other order's channels
        list[#list + 1] = layout
      end
    end
  end
  return list
end

--- Finds the layout, padded as little as may be, in which the model takes a picture. It launches nothing.
---@param model lunacl.Model
---@param path string of the picture
---@param shape integer[] its channels, height and width
---@return lunacl.PictureLayout
---@return lunacl.ModelValue[] outputs
function layouts.fit(model, path, shape)
  local input, channels, height, width = model.inputs[1], table.unpack(shape)
  if #model.inputs ~= 1 then
    local format = "%s is one picture, but the model takes %d inputs (%s); give a .npz file"
    invalid(format, path, #model.inputs, edges.names(model.inputs))
  end
  local candidates, is_tried, first_problem = declared(input, channels), {}, nil
  local first = candidates[1]
    or invalid("%s is a picture of %d channels, but the model takes %s", path, channels, edges.show(input))
  if height > (first.H or height) or width > (first.W or width) then
    local format = "%s has %d x %d pixels, but the model takes at most %s x %s, as its input is fixed at %s; "
      .. "scale the picture down, or export the model with extents that vary"
    invalid(format, path, width, height, first.W or "any", first.H or "any", edges.show(input))
  end
  for _, multiples in ipairs(MULTIPLES) do
    for _, fixed in ipairs(candidates) do
      for _, multiple in ipairs(multiples) do
        local layout = { order = fixed.order, C = fixed.C }
        layout.H, layout.W = fixed.H or height + -height % multiple, fixed.W or width + -width % multiple
        local padded = layouts.shape_of(layout)
        if not is_tried[shapes.show(padded)] and layout.H >= height and layout.W >= width then
          local outputs, problem = model:check(padded)
          if outputs then
            return layout, outputs
          end
          is_tried[shapes.show(padded)], first_problem = true, first_problem or problem
        end
      end
    end
  end
  local format = "the model cannot take the %d x %d pixels of %s, even padded: %s"
  return invalid(format, width, height, path, first_problem), {}
end

--- The layout of an output, if that is a picture.
---@param output lunacl.ModelValue
---@param input lunacl.PictureLayout? if a picture went in
---@return lunacl.PictureLayout?
function layouts.of_output(output, input)
  local shape = output.shape or {}
  local orders = output.dtype and has_white(output.dtype) and ORDERS[#shape] or {}
  local is_last_first = input and input.order:find "C$"
  for i = 1, #orders do
    local layout = lettered(orders[is_last_first and 3 - i or i], shape)
    local has_channels = layout.C == 1 or layout.C == 3 or layout.C == (input and input.C or 4)
    if has_channels and layout.H and layout.W and layout.H * layout.W > 0 and (#shape == 3 or layout.N == 1) then
      -- Scores have one pixel, and a list of boxes has three axes but not the picture's proportions.
      local is_scores = input and layout.H * layout.W == 1 and input.H * input.W > 1
      local is_list = input and #shape == 3 and math.abs(layout.H * input.W - layout.W * input.H) > input.H + input.W
      return not is_scores and not is_list and layout or nil
    end
  end
  return nil
end

--- A model with strides may take any size, and round it: 203 pixels become 204. Where it has an exact scale for larger
--- sizes, this pads to a size that has that scale too.
---@param model lunacl.Model
---@param input lunacl.PictureLayout
---@param index integer of the output
---@param output lunacl.PictureLayout
---@return lunacl.PictureLayout input
---@return lunacl.PictureLayout output
function layouts.in_proportion(model, input, index, output)
  if output.H % input.H == 0 and output.W % input.W == 0 then
    return input, output
  end
  local function tried(multiple, more)
    local height, width = input.H + -input.H % multiple + more, input.W + -input.W % multiple + more
    local from = { order = input.order, C = input.C, H = height, W = width }
    local outputs = model:check(layouts.shape_of(from))
    local to = outputs and layouts.of_output(outputs[index], from)
    return to and { from = from, to = to }
  end
  local exact = tried(COARSEST, 0)
  local function agrees(other)
    return exact
      and other
      and other.to.H * exact.from.H == exact.to.H * other.from.H
      and other.to.W * exact.from.W == exact.to.W * other.from.W
  end
  for _, multiple in ipairs(agrees(exact and tried(COARSEST, COARSEST)) and MULTIPLES[1] or {}) do
    local least = tried(multiple, 0)
    if agrees(least) then
      return least.from, least.to
    end
  end
  return input, output
end

return layouts
