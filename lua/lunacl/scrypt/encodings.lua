--- The five ways to write a password hash down. Pure: no device is needed.
local cost = require "lunacl.scrypt.cost"
local errors = require "lunacl.support.errors"
local text = require "lunacl.support.text"

local encodings = {}

---@alias lunacl.HashFormat "phc"|"libsodium"|"django"|"werkzeug"|"hashcat"

---@class lunacl.Hash: lunacl.ScryptCost
---@field salt string the bytes that scrypt is given
---@field key string

---@class lunacl.Encoding
---@field prefix string
---@field layout string for error messages
---@field cost lunacl.ScryptCost the default of the library that the format comes from
---@field length integer of a new key
---@field salt_bytes integer of a new salt
---@field text_salt boolean? whether the salt stands in the string undecoded
---@field read fun(rest: string): table? the fields, from what follows the prefix
---@field write fun(hash: lunacl.Hash): string what follows the prefix

--- libsodium's digits.
local CRYPT = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

---@param number integer
---@param count integer
---@return string
local function crypt_digits(number, count)
  local digits = {}
  for i = 1, count do
    digits[i] = CRYPT:byte((number >> 6 * (i - 1) & 63) + 1)
  end
  return string.char(table.unpack(digits))
end

---@param digits string
---@return integer
local function crypt_number(digits)
  local number = 0
  for i = #digits, 1, -1 do
    number = number << 6 | (CRYPT:find(digits:sub(i, i), 1, true) or 1) - 1
  end
  return number
end

---@param key string
---@return string
local function crypt_key(key)
  return (
    key:gsub("..?.?", function(bytes)
      return crypt_digits(string.unpack("<I" .. #bytes, bytes), #bytes + 1)
    end)
  )
end

---@param digits string
---@return string?
local function from_crypt_key(digits)
  local key = digits:gsub("...?.?", function(group)
    return string.pack("<I3", crypt_number(group)):sub(1, #group - 1)
  end)
  return crypt_key(key) == digits and key or nil
end

---@param bytes string
---@return string
local function unpadded(bytes)
  return (text.base64(bytes):gsub("=", ""))
end

--- With all of its padding or none, and in the standard alphabet or the one for URLs.
---@param encoded string
---@return string?
local function from_any_base64(encoded)
  local standard = encoded:find "[+/]" and encoded or encoded:gsub("[-_]", { ["-"] = "+", _ = "/" })
  return text.from_base64(encoded:find "=" and standard or standard .. ("="):rep(-#encoded % 4))
end

---@param bytes string?
---@param name string
---@param alphabet string
---@return string
local function decoded(bytes, name, alphabet)
  return bytes or errors.invalid("its %s is cut short, or is not %s", name, alphabet)
end

---@param key string
---@param lengths string such as "32 or 64"
---@return string
local function sized(key, lengths)
  if not lengths:find("%f[%d]" .. #key .. "%f[%D]") then
    errors.invalid("its key has %d bytes, not %s", #key, lengths)
  end
  return key
end

---@param exponent integer|number|nil
---@return number
local function power_of_two(exponent)
  return exponent and exponent < 63 and 1 << exponent or 2 ^ exponent
end

---@param n integer
---@return integer
local function exponent_of(n)
  return math.floor(math.log(n, 2) + 0.5)
end

local PHC_PARAMETERS = { ln = "n", n = "n", N = "n", r = "r", p = "p" }

--- Libraries differ in the order of the parameters, and in how they give N. passlib and PowerDNS write its logarithm
--- as `ln`, AdonisJS writes N as `n`, and Ory Kratos writes N as `ln`, where it is too large for a logarithm.
---@param list string such as "ln=16,r=8,p=1"
---@return table
local function phc_cost(list)
  local found = {}
  for parameter in list:gmatch "[^,]*" do
    local name, digits = parameter:match "^(%a+)=(%d+)$"
    local key, value = PHC_PARAMETERS[name], tonumber(digits)
    if not key then
      errors.invalid "it has a parameter that is not ln, n, r or p with a whole number"
    elseif found[key] then
      errors.invalid("it gives %s twice", key)
    end
    found[key] = name == "ln" and value <= 64 and power_of_two(value) or value
  end
  local missing = not found.n and "ln" or not found.r and "r" or not found.p and "p"
  return missing and errors.invalid("its parameter %s is missing", missing) or found
end

---@type lunacl.HashFormat[]
encodings.NAMES = { "phc", "libsodium", "django", "werkzeug", "hashcat" }

---@type table<lunacl.HashFormat, lunacl.Encoding>
encodings.of = {}

encodings.of.phc = {
  prefix = "$scrypt$",
  layout = "ln=LOG2_N,r=R,p=P$SALT$KEY",
  cost = { n = 65536, r = 8, p = 1 },
  length = 32,
  salt_bytes = 16,
  read = function(rest)
    local parameters, salt, key = rest:match "^([^$]*)%$([^$]*)%$([^$]*)$"
    if not parameters then
      return nil
    end
    local hash = phc_cost(parameters)
    hash.salt = decoded(from_any_base64(salt), "salt", "base64")
    hash.key = sized(decoded(from_any_base64(key), "key", "base64"), "32 or 64")
    return hash
  end,
  write = function(hash)
    return ("ln=%d,r=%d,p=%d$%s$%s"):format(
      exponent_of(hash.n),
      hash.r,
      hash.p,
      unpadded(hash.salt),
      unpadded(hash.key)
    )
  end,
}

encodings.of.libsodium = {
  prefix = "$7$",
  layout = "NRRRRRPPPPPSALT$KEY",
  cost = { n = 16384, r = 8, p = 1 },
  length = 32,
  salt_bytes = 43, -- libsodium reads no other length
  text_salt = true,
  read = function(rest)
    -- libsodium's size for the string counts its NUL, which some bindings keep.
    local digits, salt, key = rest:match("^(" .. ("[./0-9A-Za-z]"):rep(11) .. ")([^$]*)%$([^$\0]*)\0?$")
    return digits
      and {
        n = power_of_two(crypt_number(digits:sub(1, 1))),
        r = crypt_number(digits:sub(2, 6)),
        p = crypt_number(digits:sub(7, 11)),
        salt = salt,
        key = sized(decoded(from_crypt_key(key), "key", "in the digits ./0-9A-Za-z"), "32"),
      }
  end,
  write = function(hash)
    local digits = crypt_digits(exponent_of(hash.n), 1) .. crypt_digits(hash.r, 5) .. crypt_digits(hash.p, 5)
    return digits .. hash.salt .. "$" .. crypt_key(hash.key)
  end,
}

encodings.of.django = {
  prefix = "scrypt$",
  layout = "N$SALT$R$P$KEY",
  cost = { n = 16384, r = 8, p = 5 },
  length = 64,
  salt_bytes = 22,
  text_salt = true,
  read = function(rest)
    local n, salt, r, p, key = rest:match "^(%d+)%$([^$]*)%$(%d+)%$(%d+)%$([^$]*)$"
    key = key and sized(decoded(text.from_base64(key), "key", "padded base64"), "64")
    return n and { n = tonumber(n), r = tonumber(r), p = tonumber(p), salt = salt, key = key }
  end,
  write = function(hash)
    return ("%d$%s$%d$%d$%s"):format(hash.n, hash.salt, hash.r, hash.p, text.base64(hash.key))
  end,
}

encodings.of.werkzeug = {
  prefix = "scrypt:",
  layout = "N:R:P$SALT$KEY",
  cost = { n = 32768, r = 8, p = 1 },
  length = 64,
  salt_bytes = 22,
  text_salt = true,
  read = function(rest)
    local n, r, p, salt, key = rest:match "^(%d+):(%d+):(%d+)%$([^$]*)%$([^$]*)$"
    key = key and sized(decoded(text.from_hex(key), "key", "hex"), "64")
    return n and { n = tonumber(n), r = tonumber(r), p = tonumber(p), salt = salt, key = key }
  end,
  write = function(hash)
    return ("%d:%d:%d$%s$%s"):format(hash.n, hash.r, hash.p, hash.salt, text.hex(hash.key))
  end,
}

encodings.of.hashcat = {
  prefix = "SCRYPT:",
  layout = "N:R:P:SALT:KEY",
  cost = { n = 16384, r = 8, p = 1 },
  length = 32,
  salt_bytes = 16,
  read = function(rest)
    local n, r, p, salt, key = rest:match "^(%d+):(%d+):(%d+):([^:]*):([^:]*)$"
    return n
      and {
        n = tonumber(n),
        r = tonumber(r),
        p = tonumber(p),
        salt = decoded(text.from_base64(salt), "salt", "padded base64"),
        key = sized(decoded(text.from_base64(key), "key", "padded base64"), "16, 32 or 64"),
      }
  end,
  write = function(hash)
    return ("%d:%d:%d:%s:%s"):format(hash.n, hash.r, hash.p, text.base64(hash.salt), text.base64(hash.key))
  end,
}

local LONGEST = 4096

---@param encoding lunacl.Encoding
---@param rest string
---@return lunacl.Hash
local function read(encoding, rest)
  local hash = encoding.read(rest) or errors.invalid("its fields are not %s%s", encoding.prefix, encoding.layout)
  cost.check(hash --[[@as table]], encoding.cost)
  return hash --[[@as lunacl.Hash]]
end

--- Messages never quote the string, which may be a password that was passed in the wrong place.
---@param encoded string
---@param name string of the argument
---@return lunacl.Hash
function encodings.parse(encoded, name)
  if #encoded > LONGEST then
    errors.invalid("%s has %d bytes, and a password hash at most %d", name, #encoded, LONGEST)
  end
  encoded = text.trim(text.plain(encoded, name, "invalid"))
  local prefixes = {}
  for i, format in ipairs(encodings.NAMES) do
    local encoding = encodings.of[format]
    if encoded:sub(1, #encoding.prefix) == encoding.prefix then
      local ok, hash = pcall(read, encoding, encoded:sub(#encoding.prefix + 1))
      if not ok and errors.kind(hash) then
        errors.invalid("%s is a malformed %s hash: %s", name, format, errors.message(hash))
      end
      return ok and hash or error(hash, 0)
    end
    prefixes[i] = encoding.prefix
  end
  return errors.invalid("%s is not a scrypt hash: it starts with none of %s", name, table.concat(prefixes, " "))
end

--- A salt for the encoding, from `encoding.salt_bytes` random bytes.
---@param encoding lunacl.Encoding
---@param random string
---@return string
function encodings.salt(encoding, random)
  return not encoding.text_salt and random
    or (random:gsub(".", function(byte)
      return crypt_digits(byte:byte(), 1)
    end))
end

return encodings
