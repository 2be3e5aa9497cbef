--- Making and checking password hashes.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local cost = require "lunacl.scrypt.cost"
local encodings = require "lunacl.scrypt.encodings"
local engine = require "lunacl.scrypt.engine"
local errors = require "lunacl.support.errors"
local host = require "lunacl.scrypt.host"
local system = require "lunacl.system"

local passwords = {}

---@class lunacl.VerifyOptions
---@field max_memory integer? bounds 128 * r * max(n, p), and the tables on the host; 1 GiB by default
---@field max_work integer? the most that n * r * p may be; 2^24 by default
---@field device lunacl.Device|string|integer|nil or "host"; the quicker of the host and a GPU by default
---@field sleep fun(seconds: number)? the host application's way to let other work run meanwhile

---@class lunacl.HashOptions: lunacl.VerifyOptions
---@field format lunacl.HashFormat? "phc" by default
---@field n integer? n, r and p default to those of the format's own library
---@field r integer?
---@field p integer?

---@param options table
---@return fun(wanted: lunacl.ScryptCost, name: string)
---@return integer max_memory
local function limiter(options)
  local max_memory = check.integer_option(options, "max_memory", 1 << 30, 1)
  local max_work = check.integer_option(options, "max_work", 1 << 24, 1)
  return function(wanted, name)
    local n, r, p = wanted.n, wanted.r, wanted.p
    local memory, work = 128.0 * r * math.max(n, p), 1.0 * n * r * p
    local excess = memory > max_memory
        and ("need %.0f bytes, and the limit max_memory is %s"):format(memory, core.show_size(max_memory))
      or work > max_work and ("make n * r * p = %.0f, and the limit max_work is %d"):format(work, max_work)
    if excess then
      errors.invalid("%s: n = %d, r = %d and p = %d %s; raise it if you trust them", name, n, r, p, excess)
    end
  end,
    max_memory
end

---@param value any
---@param name string
---@return string[]
local function as_list(value, name)
  if type(value) ~= "string" and type(value) ~= "table" then
    errors.invalid("%s must be a string or a list of them, got a %s value", name, type(value))
  end
  return type(value) == "string" and { value } or check.copied_strings(value, name)
end

--- A hash to store for a password, or a list of them for a list. Each has its own random salt.
---@param password string|string[]
---@param options lunacl.HashOptions?
---@return string|string[]
function passwords.hash(password, options)
  options = check.options(options, { "format", "n", "r", "p", "max_memory", "max_work", "device", "sleep" })
  local encoding =
    encodings.of[options.format == nil and "phc" or check.choice(options.format, "format", encodings.NAMES)]
  local request = cost.check(options, encoding.cost) --[[@as lunacl.KeyRequest]]
  local salts, limit, max_memory = {}, limiter(options)
  limit(request, "options")
  request.passwords, request.salts, request.length = as_list(password, "password"), salts, encoding.length
  for i = 1, #request.passwords do
    local random, failure = system.random(encoding.salt_bytes)
    if not random then
      errors.raise("io", "the system gives no random bytes for a salt: %s", failure)
    end
    salts[i] = encodings.salt(encoding, random --[[@as string]])
  end

  local results = engine.keys(request, engine.settings(options, max_memory))
  for i, key in ipairs(results) do
    results[i] = encoding.prefix
      .. encoding.write { n = request.n, r = request.r, p = request.p, salt = salts[i], key = key }
  end
  return type(password) == "string" and results[1] or results
end

--- Whether the password is the one that `encoded` was made from. If either is a list, so is the
--- answer; hashes of the same cost are then computed together.
---@param password string|string[]
---@param encoded string|string[]
---@param options lunacl.VerifyOptions?
---@return boolean|boolean[]
function passwords.verify(password, encoded, options)
  options = check.options(options, { "max_memory", "max_work", "device", "sleep" })
  local limit, max_memory = limiter(options)
  local guesses, hashes = as_list(password, "password"), {}
  local one_guess, one_hash = type(password) == "string", type(encoded) == "string"
  for i, each in ipairs(as_list(encoded, "encoded")) do
    local name = one_hash and "encoded" or ("encoded[%d]"):format(i)
    hashes[i] = encodings.parse(each, name)
    limit(hashes[i], name)
  end
  if not one_guess and not one_hash and #guesses ~= #hashes then
    errors.invalid(
      "encoded has %d hashes for %d passwords; give one for each, or one string for all",
      #hashes,
      #guesses
    )
  end

  local requests, verdicts = {}, {}
  for i = 1, one_guess and #hashes or #guesses do
    local hash = hashes[one_hash and 1 or i]
    local kind = string.pack("jjjj", hash.n, hash.r, hash.p, #hash.key)
    local request = requests[kind]
      or { n = hash.n, r = hash.r, p = hash.p, length = #hash.key, passwords = {}, salts = {}, places = {} }
    local count = #request.places + 1
    request.passwords[count], request.salts[count], request.places[count] = guesses[one_guess and 1 or i], hash.salt, i
    requests[kind], verdicts[i] = request, false
  end
  local settings = engine.settings(options, max_memory)
  for _, request in pairs(requests) do
    for i, key in ipairs(engine.keys(request, settings)) do
      local place = request.places[i]
      verdicts[place] = host.equal(key, hashes[one_hash and 1 or place].key)
    end
  end
  if one_guess and one_hash then
    return verdicts[1]
  end
  return verdicts
end

return passwords
