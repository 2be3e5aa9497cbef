--- scrypt on the host or a device: RFC 7914's keys, password hashes, and Spacemesh's labels.
require "lunacl.globals"()
require "lunacl.classes"
local check = require "lunacl.support.check"
local cost = require "lunacl.scrypt.cost"
local engine = require "lunacl.scrypt.engine"
local errors = require "lunacl.support.errors"
local find_device = require("lunacl.runtime.devices").find
local host = require "lunacl.scrypt.host"
local labels = require "lunacl.scrypt.labels"
local on_host = require "lunacl.scrypt.on_host"
local password_hashes = require "lunacl.scrypt.passwords"
local pipeline = require "lunacl.scrypt.pipeline"

local invalid, raise = errors.invalid, errors.raise

local scrypt = { hash = password_hashes.hash, verify = password_hashes.verify }

---@class lunacl.KeyOptions
---@field n integer? a power of two; 16384 by default
---@field r integer? 8 by default
---@field p integer? 1 by default
---@field length integer? of a key in bytes; 64 by default
---@field max_memory integer? bytes for the tables on the host
---@field device lunacl.Device|string|integer|nil or "host"; the quicker of the host and a GPU by default
---@field sleep fun(seconds: number)? the host application's way to let other work run meanwhile

local LONGEST_KEY, MOST_LABELS = 32 * 0xFFFFFFFF, 0x10000000000

--- The RFC 7914 key of each password, as a list of binary strings.
---@param passwords string[]
---@param salts string[]|string one for each password, or one for all
---@param options lunacl.KeyOptions?
---@return string[]
function scrypt.batch(passwords, salts, options)
  options = check.options(options, { "n", "r", "p", "length", "max_memory", "device", "sleep" })
  local request = cost.check(options, { n = 16384, r = 8, p = 1 }) --[[@as lunacl.KeyRequest]]
  request.length = check.integer_option(options, "length", 64, 1, LONGEST_KEY)
  request.passwords = check.copied_strings(passwords, "passwords")
  request.salts = type(salts) == "string" and salts or check.copied_strings(salts, "salts")
  if type(salts) ~= "string" and #salts ~= #passwords then
    invalid("salts has %d entries for %d passwords; give one for each, or one string for all", #salts, #passwords)
  end

  local max_memory = check.integer_option(options, "max_memory", math.maxinteger, 1)
  return engine.keys(request, engine.settings(options, max_memory))
end

--- The RFC 7914 key of one password, as a binary string.
---@param password string
---@param salt string
---@param options lunacl.KeyOptions?
---@return string
function scrypt.derive(password, salt, options)
  return scrypt.batch({ check.type(password, "password", "string") }, check.type(salt, "salt", "string"), options)[1]
end

---@class lunacl.LabelOptions
---@field n integer? a power of two; 8192 by default
---@field size integer? bytes kept of each label: 16, the default, or 32
---@field device lunacl.Device|string|integer|nil or "host"
---@field sleep fun(seconds: number)? the host application's way to let other work run meanwhile

--- Spacemesh labels from index `first` on, back to back in one string.
---@param commitment string 32 bytes
---@param first integer read as unsigned
---@param count integer
---@param options lunacl.LabelOptions?
---@return string
function scrypt.labels(commitment, first, count, options)
  options = check.options(options, { "n", "size", "device", "sleep" })
  if #check.type(commitment, "commitment", "string") ~= 32 then
    invalid("commitment must be 32 binary bytes, got %d", #commitment)
  end
  local request = {
    commitment = commitment,
    first = check.integer(first, "first"),
    count = check.integer(count, "count", 0, MOST_LABELS),
    n = cost.check_n(options.n, 8192),
    size = options.size == nil and 16 or check.choice(options.size, "size", { 16, 32 }),
  }
  if request.count > 0 and math.ult(request.first + request.count - 1, request.first) then
    invalid("count is %d, which from first = 0x%x runs past the last index, 2^64 - 1", request.count, request.first)
  end

  local settings = engine.settings(options)
  local device = settings.device or find_device()
  local fits, gather = errors.try(host.gatherer, request.count * request.size)
  local function deliver(batch)
    gather(batch)
  end
  if not fits then
    raise("out_of_memory", "the host has no memory for %d labels in one string; ask for fewer at a time", request.count)
  elseif device == "host" then
    on_host.labels(request, settings, deliver)
  elseif request.count > 0 then
    ---@cast device lunacl.Device
    pipeline.run(device, labels.job(request, deliver), settings.sleep)
  end
  return gather()
end

return check.arities(scrypt, "scrypt.")
