-- Convolution by its definition, in Lua's doubles, over flat row-major lists.
local reference = {}

-- Walks in from outside one reflection at a time, unlike the kernels, which take a remainder.
local function source_of(i, count, border)
  while i < 0 or i >= count do
    if not border or border == "constant" then
      return nil
    elseif border == "nearest" or count == 1 then
      i = i < 0 and 0 or count - 1
    elseif border == "wrap" then
      i = i < 0 and i + count or i - count
    elseif border == "reflect" then
      i = i < 0 and -i - 1 or 2 * count - 1 - i
    else
      i = i < 0 and -i or 2 * count - 2 - i
    end
  end
  return i
end

local function one_output(p, x, w, image, channel, row, column)
  local sum, area = 0, p.filter_height * p.filter_width
  local first_plane = (image * p.groups + channel // p.out_channels) * p.in_channels
  for i = 0, p.filter_height - 1 do
    local y = source_of(row * p.stride_y + i * p.dilation_y - p.top, p.height, p.border)
    for j = 0, p.filter_width - 1 do
      local at = y and source_of(column * p.stride_x + j * p.dilation_x - p.left, p.width, p.border)
      local tap = i * p.filter_width + j
      for c = 0, p.in_channels - 1 do
        local value = at and x[((first_plane + c) * p.height + y) * p.width + at + 1] or p.outside or 0
        sum = sum + value * w[(channel * p.in_channels + c) * area + (p.flip and area - 1 - tap or tap) + 1]
      end
    end
  end
  return sum
end

-- `p` has the fields of a lunacl.ConvProblem.
function reference.convolve(p, x, w, bias)
  local y = {}
  for image = 0, p.images - 1 do
    for channel = 0, p.groups * p.out_channels - 1 do
      for row = 0, p.out_height - 1 do
        for column = 0, p.out_width - 1 do
          local sum = one_output(p, x, w, image, channel, row, column) + (bias and bias[channel + 1] or 0)
          y[#y + 1] = p.relu and sum < 0 and 0 or sum
        end
      end
    end
  end
  return y
end

return reference
