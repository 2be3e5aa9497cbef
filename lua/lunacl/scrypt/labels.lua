--- Spacemesh labels, as a job for the pipeline.
local hashing = require "lunacl.scrypt.hashing"
local host = require "lunacl.scrypt.host"
local reference = require "lunacl.scrypt.reference"

local labels = {}

---@class lunacl.LabelRequest
---@field commitment string
---@field first integer read as unsigned
---@field count integer
---@field n integer
---@field size integer 16 or 32

---@param launch table<string, function>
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
  launch.expand(count, state, commitment, index, count)
  mix(count)
  launch.finish(count, state, results, commitment, index, count, request.size // 8)
  return results:start_read()
end

--- Both passes with no ROMix between them, for two indices around a carry into the high word.
---@param device lunacl.Device
---@param launch table<string, function>
---@return boolean
local function is_right(device, launch)
  local request = { commitment = "the known answer of two labels..", first = 0xFFFFFFFF, count = 2, n = 2, size = 32 }
  local state <close> = device:empty("uint32", 2 * 32)
  local reading <close> = enqueue(launch, request, state, function() end, 0, 2)
  local expected = ""
  for index = request.first, request.first + 1 do
    local password = reference.label_password(request.commitment, index)
    expected = expected .. host.pbkdf2("keccak512", password, host.pbkdf2("keccak512", password, "", 128), 32)
  end
  return reading:result() == expected
end

---@type lunacl.HashingFile
labels.FILE = { name = "labels_pbkdf2", kernels = { "labels_expand", "labels_finish" }, is_right = is_right }

--- A job that hands the labels to `deliver`, in order, a batch at a time.
---@param device lunacl.Device
---@param request lunacl.LabelRequest with a count of at least 1
---@param deliver fun(labels: string, first: integer, count: integer): boolean?
---@return lunacl.ScryptJob
function labels.job(device, request, deliver)
  local launch = hashing.launchers(device, labels.FILE)
  return {
    -- A label is in its buffer, and in two reads.
    problem = { core = "chacha", n = request.n, r = 1, p = 1, items = request.count, item_bytes = 3 * request.size },
    result_bytes = request.size,
    secret = false,
    enqueue = function(...)
      return enqueue(launch, request, ...)
    end,
    expected = function(item)
      local label = reference.label(request.commitment, request.first + item, request.n)
      return label and label:sub(1, request.size)
    end,
    deliver = deliver,
  }
end

return labels
