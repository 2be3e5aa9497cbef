--- Spacemesh labels, as a job for the pipeline.
local errors = require "lunacl.support.errors"
local hashing = require "lunacl.scrypt.hashing"
local host = require "lunacl.scrypt.host"
local on_host = require "lunacl.scrypt.on_host"
local reference = require "lunacl.scrypt.reference"

local labels = {}

--- The work of one Keccak permutation, as runtime/watchdog.lua counts it.
local PERMUTATION_WORK = 8000

---@class lunacl.LabelRequest
---@field commitment string
---@field first integer read as unsigned
---@field count integer
---@field n integer
---@field size integer 16 or 32
---@field indices? fun(first: integer, count: integer): string of scattered items, 8 bytes each

---@param launch lunacl.HashingLaunchers
---@param request lunacl.LabelRequest
---@param state lunacl.Buffer
---@param mix fun(hashes: integer)
---@param first integer from the request's first
---@param count integer
---@return lunacl.Event
local function enqueue(launch, request, state, mix, first, count)
  local commitment, index = { string.unpack("<i8i8i8i8", request.commitment) }, request.first + first
  commitment[5] = nil
  local results <close> = state.device:empty("uint64", count * request.size // 8)
  local listed <close> = request.indices and state.device:empty("uint64", count)
  if listed then
    listed:write(request.indices(first, count))
  end
  -- Without a list the kernels read none, and any buffer serves.
  local indices, is_listed, lanes = listed or results, listed and 1 or 0, request.size // 8
  launch.expand(count, 10 * PERMUTATION_WORK, state, commitment, index, indices, is_listed, count)
  mix(count)
  launch.finish(count, 6 * PERMUTATION_WORK, state, results, commitment, index, indices, is_listed, count, lanes)
  return results:start_read()
end

--- Both passes with no ROMix between them, for two indices around a carry into the high word: in a
--- run, and from a list.
---@param device lunacl.Device
---@param launch lunacl.HashingLaunchers
---@param sleep fun(seconds: number)?
---@return boolean
local function is_right(device, launch, sleep)
  local request = { commitment = "the known answer of two labels..", first = 0xFFFFFFFF, count = 2, n = 2, size = 32 }
  local state <close> = device:empty("uint32", 2 * 32)
  local running <close> = enqueue(launch, request, state, function() end, 0, 2)
  local expected = {}
  for i = 1, 2 do
    local password = reference.label_password(request.commitment, request.first + i - 1)
    expected[i] = host.pbkdf2("keccak512", password, host.pbkdf2("keccak512", password, "", 128), 32)
  end
  function request.indices()
    return string.pack("<i8i8", request.first + 1, request.first)
  end
  local listed <close> = enqueue(launch, request, state, function() end, 0, 2)
  hashing.wait(listed, sleep)
  return running:result() == expected[1] .. expected[2] and listed:result() == expected[2] .. expected[1]
end

---@type lunacl.HashingFile
labels.FILE = { name = "labels_pbkdf2", kernels = { "labels_expand", "labels_finish" }, is_right = is_right }

--- The plain scrypt would block a caller that sleeps, so that one gets the tuned one's word.
---@param request lunacl.LabelRequest
---@param item integer
---@param sleep fun(seconds: number)?
---@return string?
local function expected_label(request, item, sleep)
  local index, label = request.indices and string.unpack("<i8", request.indices(item, 1)) or request.first + item, nil
  if sleep then
    local one = { commitment = request.commitment, first = index, count = 1, n = request.n, size = 32 }
    errors.if_memory_allows(on_host.labels, one, { sleep = sleep }, function(result)
      label = result
    end)
  else
    label = reference.label(request.commitment, index, request.n)
  end
  return label and label:sub(1, request.size)
end

--- A job that hands the labels to `deliver`, in order, a batch at a time.
---@param request lunacl.LabelRequest with a count of at least 1
---@param deliver fun(labels: string, first: integer, count: integer): boolean?
---@return lunacl.ScryptJob
function labels.job(request, deliver)
  -- A label is in its buffer, and in two reads. A listed index is there for two batches.
  local item_bytes = 3 * request.size + (request.indices and 16 or 0)
  return {
    file = labels.FILE,
    problem = { core = "chacha", n = request.n, r = 1, p = 1, items = request.count, item_bytes = item_bytes },
    result_bytes = request.size,
    secret = false,
    enqueue = function(launch, ...)
      return enqueue(launch, request, ...)
    end,
    expected = function(...)
      return expected_label(request, ...)
    end,
    deliver = deliver,
  }
end

return labels
