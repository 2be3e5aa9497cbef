--- The known-answer test of a convolution kernel: small problems of the kind that it was built for.
---
--- Most weights are zero, so that Lua works the answer out quickly however large the filter is.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local known = require "lunacl.runtime.known"
local new_scope = require "lunacl.runtime.scope"
local problem = require "lunacl.conv.problem"

---@class lunacl.ConvTrial
---@field filter integer[]? height and width; 3 by 3 if the kernel takes any
---@field stride integer[]?
---@field dilation integer[]?
---@field depth integer? products of an output that it takes to reach all of the kernel's code
---@field aligned boolean? whether the depth must be a multiple of 4
---@field channels integer? of output, likewise

--- Rows and columns of output. Kernels store whole vectors in the first, and single elements in the second.
local LAYER_SIZES, FILTER_SIZES = { { 6, 12 }, { 3, 19 } }, { { 6, 68 }, { 35, 19 } }

local TAPS_OF_A_CHANNEL, TAPS_OF_AN_AXIS = 8, 4

--- A tap further than this from the middle of a layer's filter would only meet the padding.
local NEAR = 3

---@param model lunacl.ConvProblem
---@param trial lunacl.ConvTrial
---@param second boolean
---@return lunacl.ConvProblem
local function problem_like(model, trial, second)
  local filter, stride, dilation = trial.filter or { 3, 3 }, trial.stride or { 1, 1 }, trial.dilation or { 1, 1 }
  local is_layer, area = not model.border, filter[1] * filter[2]
  local size = (is_layer and LAYER_SIZES or FILTER_SIZES)[second and 2 or 1]
  local in_channels = ceil_div(trial.depth or 1, area) + 1
  in_channels = trial.aligned and ceil_div(in_channels, 4) * 4 or in_channels | 1
  local is_large = area > 1 << 12
  local p = setmetatable({
    images = second and 1 or 2,
    groups = is_layer and second and not is_large and 2 or 1,
    in_channels = is_layer and not is_large and in_channels or 1,
    out_channels = is_layer and not is_large and (not second and trial.channels or 7) or 1,
    height = (size[1] - 1) * stride[1] + 1,
    width = (size[2] - 1) * stride[2] + 1,
    out_height = size[1],
    out_width = size[2],
    filter_height = filter[1],
    filter_width = filter[2],
    stride_y = stride[1],
    stride_x = stride[2],
    dilation_y = dilation[1],
    dilation_x = dilation[2],
    top = filter[1] // 2 * dilation[1],
    left = filter[2] // 2 * dilation[2],
    relu = is_layer and second,
    flip = not is_layer and second,
    border = not is_layer and (second and "reflect" or "constant"),
    outside = is_layer and 0 or 2,
    largest = false,
  }, { __index = model })
  if model.strides then -- both arrays lie backwards in memory
    local plane, out_plane = p.height * p.width, size[1] * size[2]
    p.strides = { -p.groups * p.in_channels * plane, -plane, -p.width, -1 }
    table.move({ -p.groups * p.out_channels * out_plane, -out_plane, -size[2], -1 }, 1, 4, 5, p.strides)
  end
  return p
end

--- A tap that is not zero. `channel` is the input's, and all count from 0.
---@alias lunacl.TrialTap {channel: integer, row: integer, column: integer, weight: number}

---@param p lunacl.ConvProblem
---@param dice fun(count: integer): integer
---@param taps integer along the axis
---@return integer
local function draw_place(p, dice, taps)
  local reach = p.border and taps or math.min(taps, 2 * NEAR + 1)
  return taps // 2 - reach // 2 + dice(reach)
end

--- The weights, and the taps of each output channel.
---@param scope lunacl.Scope
---@param p lunacl.ConvProblem
---@param dice fun(count: integer): integer
---@param draw fun(): number
---@return lunacl.ConvWeights
---@return lunacl.TrialTap[][]
local function draw_weights(scope, p, dice, draw)
  local height, width, info = p.filter_height, p.filter_width, dtypes.of[p.real]
  local function upload(sparse, count)
    local parts, places, done = {}, {}, 0
    for place in pairs(sparse) do
      places[#places + 1] = place
    end
    table.sort(places)
    for i, place in ipairs(places) do
      parts[i], done = ("\0"):rep((place - done) * info.size) .. info.format:pack(sparse[place]), place + 1
    end
    return scope:scratch(p.real, count):write(table.concat(parts), { first = 1 })
  end

  local sparse, taps, filters = {}, {}, p.groups * p.out_channels
  if p.separable then
    local down = {}
    for _ = 1, TAPS_OF_AN_AXIS do
      sparse[dice(width)], down[dice(height)] = draw(), draw()
    end
    for row, factor in pairs(down) do
      for column, weight in pairs(sparse) do
        taps[#taps + 1] = { channel = 0, row = row, column = column, weight = factor * weight }
      end
    end
    return { w = upload(sparse, width), column_taps = upload(down, height) }, { taps }
  end
  for filter = 1, filters do
    taps[filter] = {}
    for _ = 1, TAPS_OF_A_CHANNEL do
      local tap =
        { channel = dice(p.in_channels), row = draw_place(p, dice, height), column = draw_place(p, dice, width) }
      local place = (((filter - 1) * p.in_channels + tap.channel) * height + tap.row) * width + tap.column
      if not sparse[place] then
        tap.weight = draw()
        sparse[place], taps[filter][#taps[filter] + 1] = tap.weight, tap
      end
    end
  end
  return { w = upload(sparse, filters * p.in_channels * height * width) }, taps
end

--- Where each output's tap lies along one axis, or false in a constant border.
---@param p lunacl.ConvProblem
---@param outputs integer
---@param stride integer
---@param shift integer
---@param size integer
---@return (integer|false)[]
local function sources(p, outputs, stride, shift, size)
  local places = {}
  for i = 1, outputs do
    local place = (i - 1) * stride + shift
    places[i] = place >= 0 and place < size and place or p.border == "reflect" and problem.fold(place, size, p.border)
  end
  return places
end

--- Adds one tap to a plane of output that starts after `before` others.
---@param y number[]
---@param before integer
---@param p lunacl.ConvProblem
---@param x number[]
---@param first_plane integer of input, from 0
---@param tap lunacl.TrialTap
local function add_tap(y, before, p, x, first_plane, tap)
  local row, column = p.flip and p.filter_height - 1 - tap.row or tap.row, tap.column
  column = p.flip and p.filter_width - 1 - column or column
  local columns = sources(p, p.out_width, p.stride_x, column * p.dilation_x - p.left, p.width)
  local weight, outside = tap.weight, p.outside
  for i, from in ipairs(sources(p, p.out_height, p.stride_y, row * p.dilation_y - p.top, p.height)) do
    local line, at = from and ((first_plane + tap.channel) * p.height + from) * p.width + 1, before + (i - 1) * #columns
    for j = 1, #columns do
      y[at + j] = y[at + j] + weight * (line and columns[j] and x[line + columns[j]] or outside)
    end
  end
end

---@param p lunacl.ConvProblem
---@param x number[]
---@param taps lunacl.TrialTap[][]
---@param bias number[]
---@return number[]
local function convolve(p, x, taps, bias)
  local y, plane = {}, p.out_height * p.out_width
  for output = 0, p.images * #taps - 1 do
    local filter = output % #taps + 1
    for i = output * plane + 1, (output + 1) * plane do
      y[i] = bias[filter] + 0.0
    end
    for _, tap in ipairs(taps[filter]) do
      add_tap(y, output * plane, p, x, output // p.out_channels * p.in_channels, tap)
    end
  end
  for i = 1, p.relu and #y or 0 do
    y[i] = math.max(y[i], 0.0)
  end
  return y
end

---@param list number[]
---@return number[]
local function reversed(list)
  local backwards = {}
  for i, value in ipairs(list) do
    backwards[#list + 1 - i] = value
  end
  return backwards
end

---@param device lunacl.Device
---@param p lunacl.ConvProblem
---@param launcher lunacl.ConvLauncher
---@return boolean
local function is_right(device, p, launcher)
  local scope <close> = new_scope(device, false)
  local dice, x, bias = known.dice(), {}, {}
  -- Floats have more bits than tensor cores take at once. Integers make results that need no rounding.
  local is_whole = dtypes.of[p.input].family ~= "f" or dtypes.of[p.output].family ~= "f"
  local function draw()
    return is_whole and dice(4) - 1 or (dice(1 << 21) - (1 << 20)) / (1 << 20)
  end
  for i = 1, p.images * p.groups * p.in_channels * p.height * p.width do
    x[i] = is_whole and dice(8) or draw()
  end
  local weights, taps = draw_weights(scope, p, dice, draw)
  for i = 1, #taps do
    bias[i] = p.border and 0 or draw()
  end
  weights.bias = not p.border and scope:scratch(p.real, bias) or nil
  local expected = convolve(p, x, taps, bias)
  local y = scope:scratch(p.output, #expected):fill(99)
  if not p.strides then
    launcher(scope:scratch(p.input, x), weights, y)
    return known.holds(y, expected)
  end
  launcher(scope:scratch(p.input, reversed(x)):flip(), weights, y:flip())
  return known.holds(y, reversed(expected))
end

--- Whether a kernel that was built for problems like `model` gives the known answers.
---@param device lunacl.Device
---@param model lunacl.ConvProblem
---@param trial lunacl.ConvTrial
---@param launcher_for fun(p: lunacl.ConvProblem): lunacl.ConvLauncher
---@return boolean
return function(device, model, trial, launcher_for)
  local first, second = problem_like(model, trial, false), problem_like(model, trial, true)
  return is_right(device, first, launcher_for(first)) and is_right(device, second, launcher_for(second))
end
