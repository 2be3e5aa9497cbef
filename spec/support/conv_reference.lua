-- Products and convolutions by their definitions, in Lua's doubles, over flat row-major lists.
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

-- Every meeting of a place of the input (false in a constant border), a tap and an output, within a plane.
local function meetings_of(layer)
  local meetings, sizes = { { 0, 0, 0 } }, { 1, 1, 1 }
  for a = 1, #layer.w - 2 do
    local size, taps, outputs, longer = layer.x[2 + a], layer.w[2 + a], layer.y[2 + a], {}
    for output = 0, outputs - 1 do
      for tap = 0, taps - 1 do
        local place =
          source_of(output * layer.stride[a] + tap * layer.dilation[a] - layer.padding[a], size, layer.border)
        for _, outer in ipairs(meetings) do
          local from = place and outer[1] and outer[1] * size + place or false
          longer[#longer + 1] = { from, outer[2] * taps + tap, outer[3] * outputs + output }
        end
      end
    end
    meetings, sizes = longer, { sizes[1] * size, sizes[2] * taps, sizes[3] * outputs }
  end
  return meetings, sizes
end

-- A layer ties three arrays together, and each of them is a sum of products of the other two: y is the
-- convolution, x the input gradient or transposed convolution, and w the weight gradient.
--
-- `layer` has the shapes x, w and y with a batch axis, groups, and stride, dilation and padding for each axis.
-- `given` has two of the arrays, and the third is returned.
function reference.solve(layer, given)
  local meetings, sizes = meetings_of(layer)
  local x, w, y, result = given.x, given.w, given.y, {}
  local wanted = not x and 1 or not w and 2 or 3
  local shape = layer[({ "x", "w", "y" })[wanted]]
  for i = 1, shape[1] * shape[2] * sizes[wanted] do
    result[i] = 0.0
  end
  for plane = 0, layer.y[1] * layer.y[2] - 1 do
    local image, channel = plane // layer.y[2], plane % layer.y[2]
    for input = 0, layer.w[2] - 1 do
      local in_x = ((image * layer.groups + channel // (layer.y[2] // layer.groups)) * layer.w[2] + input) * sizes[1]
        + 1
      local in_w, in_y = (channel * layer.w[2] + input) * sizes[2] + 1, plane * sizes[3] + 1
      for _, meeting in ipairs(meetings) do
        local i, j, k = meeting[1] and in_x + meeting[1], in_w + meeting[2], in_y + meeting[3]
        if wanted == 3 then
          result[k] = result[k] + (i and x[i] or layer.outside or 0) * w[j]
        elseif i and wanted == 2 then
          result[j] = result[j] + x[i] * y[k]
        elseif i then
          result[i] = result[i] + w[j] * y[k]
        end
      end
    end
  end
  return result
end

-- A layer with its shapes and options spelt out. `padding` lists the sides before, and then those after.
function reference.layer(x, w, options)
  local axes, layer = #w - 2, { x = x, w = w, y = { x[1], w[1] }, groups = options.groups or 1 }
  for name, default in pairs { stride = 1, dilation = 1, padding = 0 } do
    local value = options[name] or default
    layer[name] = {}
    for i = 1, name == "padding" and 2 * axes or axes do
      layer[name][i] = type(value) == "table" and (value[i] or value[i - axes]) or value
    end
  end
  for a = 1, axes do
    local room = x[2 + a] + layer.padding[a] + layer.padding[axes + a] - (w[2 + a] - 1) * layer.dilation[a] - 1
    layer.y[2 + a] = room // layer.stride[a] + 1
  end
  return layer
end

-- Adds a bias and a residual to an array of that shape, and rectifies it.
function reference.finish(values, shape, bias, residual, relu)
  local plane = #values // (shape[1] * shape[2])
  for i, value in ipairs(values) do
    value = value + (bias and bias[(i - 1) // plane % shape[2] + 1] or 0) + (residual and residual[i] or 0)
    values[i] = relu and value < 0 and 0.0 or value
  end
  return values
end

return reference
