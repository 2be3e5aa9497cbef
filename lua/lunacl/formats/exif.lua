--- The orientation in EXIF data, which is a TIFF header and its directories. Pure: no device is needed.
local ORDERS, ORIENTATION, SHORT, LONG = { ["II*\0"] = "<", ["MM\0*"] = ">" }, 0x0112, 3, 4

--- From 1 to 8. Like a viewer, it takes damaged data for 1, which is upright.
---@param exif string
---@return integer
return function(exif)
  local order = ORDERS[exif:sub(1, 4)]
  local directory = order and #exif >= 8 and string.unpack(order .. "I4", exif, 5) + 1
  if not directory or directory + 1 > #exif then
    return 1
  end
  local entries, first = string.unpack(order .. "I2", exif, directory)
  for position = first, math.min(first + 12 * (entries - 1), #exif - 11), 12 do
    local tag, kind, count, at = string.unpack(order .. "I2I2I4", exif, position)
    if tag == ORIENTATION and count == 1 and (kind == SHORT or kind == LONG) then
      local value = string.unpack(order .. (kind == SHORT and "I2" or "I4"), exif, at)
      return value >= 1 and value <= 8 and value or 1
    end
  end
  return 1
end
