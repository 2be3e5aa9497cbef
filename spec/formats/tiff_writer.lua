-- Writes small TIFF files whose tags may say anything. Each argument is a page, by default grey and 2 x 1.
local SHORT, LONG = 3, 4

local function tags_of(page, pixels_at, length)
  local tags = {
    { 254, LONG, page.kind or 0 },
    { 256, LONG, page.width or 2 },
    { 257, LONG, page.height or 1 },
    { 258, SHORT, page.bits or 8 },
    { 259, SHORT, page.compression or 1 },
    { 262, SHORT, page.photometric or 1 },
    { page.tile and 324 or 273, LONG, pixels_at },
    { 277, SHORT, page.samples or 1 },
    { page.tile and 325 or 279, LONG, length },
    { 339, SHORT, page.format or 1 },
  }
  tags[#tags + 1] = page.orientation and { 274, SHORT, page.orientation }
  tags[#tags + 1] = page.strip_rows and { 278, LONG, page.strip_rows }
  tags[#tags + 1] = page.palette and { 320, SHORT, table.unpack(page.palette) }
  tags[#tags + 1] = page.tile and { 322, LONG, page.tile }
  tags[#tags + 1] = page.tile and { 323, LONG, page.tile }
  table.sort(tags, function(a, b)
    return a[1] < b[1]
  end)
  return tags
end

return function(...)
  local file, link_at = "II*\0\0\0\0\0", 4
  for _, page in ipairs { ... } do
    local pixels = page.pixels or "\0\0"
    local tags, directory_at, long_values = tags_of(page, #file, #pixels), #file + #pixels, ""
    file = file:sub(1, link_at) .. ("<I4"):pack(directory_at) .. file:sub(link_at + 5) .. pixels .. ("<I2"):pack(#tags)
    link_at = #file + 12 * #tags
    for _, tag in ipairs(tags) do
      local values = ("<" .. (tag[2] == SHORT and "I2" or "I4"):rep(#tag - 2)):pack(table.unpack(tag, 3))
      if #values > 4 then
        values, long_values = ("<I4"):pack(link_at + 4 + #long_values), long_values .. values
      end
      file = file .. ("<I2I2I4c4"):pack(tag[1], tag[2], #tag - 2, values)
    end
    file = file .. "\0\0\0\0" .. long_values
  end
  return file
end
