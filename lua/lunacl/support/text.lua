--- Bytes and numbers as text. Each decoder returns nil for anything that its encoder would not write.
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

--- What an editor saved, without a byte-order mark. UTF-16 is read as far as ASCII goes.
---@param saved string
---@return string
function text.plain(saved)
  local mark = saved:sub(1, 2)
  if mark == "\255\254" or mark == "\254\255" then
    return (
      saved:sub(3):gsub("..", function(unit)
        local code = string.unpack(mark == "\255\254" and "<I2" or ">I2", unit)
        return code < 128 and string.char(code) or "?"
      end)
    )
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
