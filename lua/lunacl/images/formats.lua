--- The formats of images: between OpenCL's codes, and a dtype with an order of channels.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local invalid = require("lunacl.support.errors").invalid

local formats = {}

--- Each order's code, and its channels.
local ORDERS = {
  r = { 0x10B0, 1 },
  a = { 0x10B1, 1 },
  rg = { 0x10B2, 2 },
  ra = { 0x10B3, 2 },
  rgb = { 0x10B4, 3 },
  rgba = { 0x10B5, 4 },
  bgra = { 0x10B6, 4 },
  argb = { 0x10B7, 4 },
  intensity = { 0x10B8, 1 },
  luminance = { 0x10B9, 1 },
  depth = { 0x10BD, 1 },
  srgba = { 0x10C1, 4 },
  sbgra = { 0x10C2, 4 },
  abgr = { 0x10C3, 4 },
}

local USUAL_ORDERS = { "r", "rg", "rgb", "rgba" }

--- By its code: a channel's dtype, and whether kernels see a fraction of its range. The types that pack a pixel
--- into one number have the name that their order then goes by.
local TYPES = {
  [0x10D0] = { "int8", true },
  [0x10D1] = { "int16", true },
  [0x10D2] = { "uint8", true },
  [0x10D3] = { "uint16", true },
  [0x10D4] = { "uint16", true, "rgb565" },
  [0x10D5] = { "uint16", true, "rgb555" },
  [0x10D6] = { "uint32", true, "rgb101010" },
  [0x10D7] = { "int8", false },
  [0x10D8] = { "int16", false },
  [0x10D9] = { "int32", false },
  [0x10DA] = { "uint8", false },
  [0x10DB] = { "uint16", false },
  [0x10DC] = { "uint32", false },
  [0x10DD] = { "float16", false },
  [0x10DE] = { "float32", false },
}

---@class lunacl.DriverFormat: lunacl.ImageFormat
---@field codes integer[] of its order and its type

--- Those that the device has for a type of image, and that have a name here.
---@param device lunacl.Device
---@param type string such as "image2d"
---@return lunacl.DriverFormat[]
function formats.list(device, type)
  local list, seen = {}, {}
  for _, codes in ipairs(core.image_formats(device, type)) do
    local channel, key = TYPES[codes[2]], table.concat(codes, " ")
    for name, order in pairs(channel and not seen[key] and ORDERS or {}) do
      if order[1] == codes[1] and (name == "rgb" or not channel[3]) then
        list[#list + 1], seen[key] = {
          order = channel[3] or name,
          channels = channel[3] and 1 or order[2],
          dtype = channel[1],
          normalized = channel[2],
          codes = codes,
        }, true
      end
    end
  end
  table.sort(list, function(a, b)
    return a.codes[1] < b.codes[1] or a.codes[1] == b.codes[1] and a.codes[2] < b.codes[2]
  end)
  return list
end

---@param format {dtype: string, normalized: boolean?}
---@return string
function formats.show_dtype(format)
  return (format.normalized and "normalized " or "") .. format.dtype
end

--- A line for each set of orders that have the same dtypes.
---@param list lunacl.DriverFormat[]
---@return string
local function show_all(list)
  local dtypes_of, orders, groups, lines = {}, {}, {}, {}
  for _, format in ipairs(list) do
    local so_far = dtypes_of[format.order]
    orders[#orders + 1] = not so_far and format.order or nil
    dtypes_of[format.order] = (so_far and so_far .. ", " or "") .. formats.show_dtype(format)
  end
  for _, order in ipairs(orders) do
    local key = dtypes_of[order]
    lines[#lines + 1] = not groups[key] and key or nil
    groups[key] = (groups[key] and groups[key] .. ", " or "") .. order
  end
  for i, key in ipairs(lines) do
    lines[i] = ("\n  %s: %s"):format(groups[key], key)
  end
  return table.concat(lines)
end

--- The channels of an order; 1 for a packed one.
---@param order string
---@return integer
function formats.channels_of(order)
  local names = { "rgb565", "rgb555", "rgb101010" }
  for name in pairs(ORDERS) do
    names[#names + 1] = name
  end
  table.sort(names)
  return ORDERS[check.choice(order, "order", names)] and ORDERS[order][2] or 1
end

--- The device's format for an image, or an error that lists those it has. Few have one of three channels, so those
--- get an opaque fourth.
---@param device lunacl.Device
---@param type string
---@param wanted {dtype: lunacl.Dtype, channels: integer, order: string?, normalized: boolean?}
---@return lunacl.DriverFormat
function formats.choose(device, type, wanted)
  local order, list = wanted.order or USUAL_ORDERS[wanted.channels], formats.list(device, type)
  local normalized = wanted.normalized
  if normalized == nil then
    normalized = wanted.dtype:find "int8" ~= nil or wanted.dtype:find "int16" ~= nil or order == "rgb101010"
  end
  for _, stored in ipairs { order, order == "rgb" and "rgba" or nil } do
    for _, format in ipairs(list) do
      if format.order == stored and format.dtype == wanted.dtype and format.normalized == normalized then
        return format
      end
    end
  end
  return invalid(
    "%s has no %s_t of %s with the channels %s. Its formats are, by order:%s",
    device.name,
    type,
    formats.show_dtype { dtype = wanted.dtype, normalized = normalized },
    order,
    show_all(list)
  )
end

return formats
