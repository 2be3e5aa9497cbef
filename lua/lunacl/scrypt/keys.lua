--- RFC 7914 keys, as a job for the pipeline.
local errors = require "lunacl.support.errors"
local hashing = require "lunacl.scrypt.hashing"
local host = require "lunacl.scrypt.host"
local on_host = require "lunacl.scrypt.on_host"
local pipeline = require "lunacl.scrypt.pipeline"
local reference = require "lunacl.scrypt.reference"
local new_scope = require "lunacl.runtime.scope"

local keys = {}

local CONTEXT_WORDS = 64

--- The work of SHA-256 for a block, and for a byte that is added singly, as runtime/watchdog.lua counts it.
local BLOCK_WORK, BYTE_WORK = 2500, 100

--- One work-item hashes a password's bytes in order, so a launch takes only so many of them.
local MOST_BYTES = 1 << 15

---@class lunacl.KeyRequest: lunacl.ScryptCost
---@field passwords string[]
---@field salts string[]|string
---@field length integer
---@field text_bytes integer? of an average password and salt, once keys.problem has counted them
---@field most_bytes integer? in the place of MOST_BYTES

---@param request lunacl.KeyRequest
---@param item integer from 0
---@return string
local function salt_of(request, item)
  local salts = request.salts
  return type(salts) == "string" and salts or salts[item + 1]
end

---@param scope lunacl.Scope
---@param launch lunacl.HashingLaunchers
---@param request lunacl.KeyRequest
---@param first integer
---@param count integer
---@return lunacl.Buffer contexts
local function prepare(scope, launch, request, first, count)
  local strings = table.move(request.passwords, first + 1, first + count, 1, {})
  local salts = type(request.salts) == "string" and 1 or count
  for i = 1, salts do
    strings[count + i] = salt_of(request, first + i - 1)
  end
  local bounds = { 0 }
  for i = 1, #strings do
    bounds[i + 1] = bounds[i] + #strings[i]
  end
  -- Rounded up, so that batches reuse one block, and never empty.
  local text = scope:empty("uint8", (bounds[#bounds] | 255) + 1):write(table.concat(strings), { first = 1 })
  local contexts = scope:empty("uint32", count * CONTEXT_WORDS)
  local places, longest, most = scope:empty("uint64", #bounds):write(bounds), 0, request.most_bytes or MOST_BYTES
  for i = 1, count do
    longest = math.max(longest, #strings[i] + #salt_of(request, first + i - 1))
  end
  for from = 0, longest, most do
    local bytes = math.min(most, longest + 1 - from)
    launch.prepare(count, 4 * BLOCK_WORK + bytes * BYTE_WORK, contexts, text, places, count, salts, from, from + bytes)
  end
  return contexts
end

---@param launch lunacl.HashingLaunchers
---@param request lunacl.KeyRequest
---@param state lunacl.Buffer
---@param mix fun(hashes: integer)
---@param first integer
---@param count integer
---@return lunacl.Event
local function enqueue(launch, request, state, mix, first, count)
  local scope <close> = new_scope(state.device, true)
  local r, p, length = request.r, request.p, request.length
  local contexts = prepare(scope, launch, request, first, count)
  local results = scope:empty("uint8", count * length)
  local capacity, most = #state // (32 * r), request.most_bytes or MOST_BYTES
  for first_job = 0, count * p - 1, capacity do
    local jobs = math.min(capacity, count * p - first_job)
    launch.expand(jobs * 4 * r, 3 * BLOCK_WORK, contexts, state, first_job, jobs, r, p)
    mix(jobs)
    local longest = math.min(jobs, p) * 128 * r
    for from = 0, longest - 1, most do
      local bytes = math.min(most, longest - from)
      launch.absorb(count, bytes // 64 * BLOCK_WORK, contexts, state, first_job, jobs, r, p, from, from + bytes)
    end
  end
  launch.squeeze(count * ((length + 31) // 32), 3 * BLOCK_WORK, contexts, results, count, length)
  return results:start_read()
end

--- Both passes with no ROMix between them, for a password longer than a block and an empty one.
---@param device lunacl.Device
---@param launch lunacl.HashingLaunchers
---@param sleep fun(seconds: number)?
---@return boolean
local function is_right(device, launch, sleep)
  local request =
    { passwords = { ("known"):rep(20), "" }, salts = { "answer", ("salt"):rep(14) }, n = 2, r = 1, p = 2, length = 40 }
  request.most_bytes = 64
  local state <close> = device:empty("uint32", 3 * 32)
  local reading <close> = enqueue(launch, request, state, function() end, 0, 2)
  local expected = ""
  for i, password in ipairs(request.passwords) do
    expected = expected .. host.pbkdf2("sha256", password, host.pbkdf2("sha256", password, request.salts[i], 256), 40)
  end
  hashing.wait(reading, sleep)
  return reading:result() == expected
end

---@type lunacl.HashingFile
keys.FILE = {
  name = "scrypt_pbkdf2",
  kernels = { "scrypt_prepare", "scrypt_expand", "scrypt_absorb", "scrypt_squeeze" },
  is_right = is_right,
}

---@param request lunacl.KeyRequest
---@return integer
local function mean_text_bytes(request)
  local total = 0
  for i, password in ipairs(request.passwords) do
    total = total + #password + (type(request.salts) == "table" and #request.salts[i] or 0)
  end
  return total // #request.passwords + 1
end

---@param request lunacl.KeyRequest with at least one password
---@return lunacl.RomixProblem
function keys.problem(request)
  request.text_bytes = request.text_bytes or mean_text_bytes(request)
  return {
    core = "salsa",
    n = request.n,
    r = request.r,
    p = request.p,
    items = #request.passwords,
    -- A key is in its buffer, and in two reads.
    item_bytes = 4 * CONTEXT_WORDS + 16 + request.text_bytes + 3 * request.length,
  }
end

--- The plain scrypt would block a caller that sleeps, so that one gets the tuned one's word.
---@param request lunacl.KeyRequest
---@param item integer
---@param sleep fun(seconds: number)?
---@return string?
local function expected_key(request, item, sleep)
  local password, salt = request.passwords[item + 1], salt_of(request, item)
  if not sleep then
    return reference.key(password, salt, request, request.length)
  end
  local one = setmetatable({ passwords = { password }, salts = salt }, { __index = request })
  local fitted, results = errors.if_memory_allows(on_host.keys, one, { sleep = sleep })
  return fitted and results[1] or nil
end

--- A job that puts the keys in `results`.
---@param request lunacl.KeyRequest with at least one password
---@param results string[]
---@return lunacl.ScryptJob
local function job(request, results)
  local length = request.length
  return {
    file = keys.FILE,
    problem = keys.problem(request),
    result_bytes = length,
    secret = true,
    enqueue = function(launch, ...)
      return enqueue(launch, request, ...)
    end,
    expected = function(...)
      return expected_key(request, ...)
    end,
    deliver = function(bytes, first, count)
      for i = 1, count do
        results[first + i] = bytes:sub((i - 1) * length + 1, i * length)
      end
    end,
  }
end

---@param device lunacl.Device
---@param request lunacl.KeyRequest with at least one password
---@param sleep fun(seconds: number)?
---@return string[]
---@return number seconds that were estimated
function keys.derive(device, request, sleep)
  local results = {}
  return results, pipeline.run(device, job(request, results), sleep)
end

return keys
