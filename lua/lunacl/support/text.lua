--- Bytes and numbers as text. Each decoder returns nil for anything that its encoder would not write.
local errors = require "lunacl.support.errors"

local text = {}

local BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---@param bytes string
---@return string
function text.hex(bytes)
  return (bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end))
end

---@param digits string in either case
---@return string?
function text.from_hex(digits)
  if #digits % 2 == 1 or digits:find "%X" then
    return nil
  end
  return (digits:gsub("..", function(pair)
    return string.char(tonumber(pair, 16))
  end))
end

--- The two characters for each 12 bits, filled in as they are met.
---@type table<integer, string>
local pairs_of = setmetatable({}, {
  __index = function(self, bits)
    self[bits] = string.char(BASE64:byte((bits >> 6) + 1), BASE64:byte((bits & 63) + 1))
    return self[bits]
  end,
})

--- Standard base64, with padding.
---@param bytes string
---@return string
function text.base64(bytes)
  local short = -#bytes % 3
  local encoded = (bytes .. ("\0"):rep(short)):gsub("...", function(three)
    local bits = string.unpack(">I3", three)
    return pairs_of[bits >> 12] .. pairs_of[bits & 4095]
  end)
  return encoded:sub(1, #encoded - short) .. ("="):rep(short)
end

---@param encoded string
---@return string?
function text.from_base64(encoded)
  local padding = #encoded:sub(-2):match "=*$"
  local bytes = encoded:gsub("....", function(four)
    local bits = 0
    for i = 1, 4 do
      bits = bits << 6 | (BASE64:find(four:sub(i, i), 1, true) or 1) - 1
    end
    return string.pack(">I3", bits)
  end)
  bytes = bytes:sub(1, #bytes - padding)
  return text.base64(bytes) == encoded and bytes or nil
end

--- A 64-bit integer in decimal, read as unsigned.
---@param number integer
---@return string
function text.unsigned(number)
  local tens = (number >> 1) // 5
  return number >= 0 and ("%d"):format(number) or ("%d%d"):format(tens, number - 10 * tens)
end

---@param digits string
---@return integer?
function text.from_unsigned(digits)
  local number = digits:find "^%d+$" and tonumber(digits, 10)
  return number and text.unsigned(number) == digits and number or nil
end

--- How UTF-16 and UTF-32 start: with a byte-order mark, or with zeroes between the letters.
local WIDE = { "^\255\254", "^\0?\0?\254\255", "^\0?[^\0]\0[^\0]\0" }

--- What an editor saved as UTF-8, without a byte-order mark.
---@param saved string
---@param name string of the file or the argument, for the error
---@param kind lunacl.ErrorKind? of that error; "io" by default
---@return string
function text.plain(saved, name, kind)
  for _, start in ipairs(WIDE) do
    if saved:find(start) then
      errors.raise(kind or "io", "%s is in UTF-16 or UTF-32; save it as UTF-8", name)
    end
  end
  return (saved:gsub("^\239\187\191", ""))
end

---@param value string
---@return string
function text.trim(value)
  local start = value:find "%S"
  return start and value:match(".*%S", start) or ""
end

return text
