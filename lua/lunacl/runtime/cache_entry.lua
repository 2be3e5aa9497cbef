--- What the cache on disk holds for a program. Pure: no device and no disk is needed.
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local signature = require "lunacl.runtime.signature"

local cache_entry = {}

--- Part of every key, so that entries of another layout are never found.
cache_entry.FORMAT = "lunacl program 6"

--- How one of lunacl's own programs did in its known-answer test on the device.
---@alias lunacl.Verdict "untested"|"right"|"wrong"

---@class lunacl.CacheEntry
---@field verdict lunacl.Verdict
---@field signatures table<string, lunacl.Parameter[]> of which a driver need not tell for a binary
---@field binary string empty where the driver keeps it

local VERDICTS = { untested = true, right = true, wrong = true }
local PARAMETER = "<zzBI4Bz"

local KINDS = {}
for kind in ("global constant local value sampler unsupported"):gmatch "%S+" do
  KINDS[kind] = true
end
for _, kind in ipairs(signature.IMAGES) do
  KINDS[kind] = true
end

---@param entry lunacl.CacheEntry
---@return string
function cache_entry.encode(entry)
  local parts = { string.pack("<zs4", entry.verdict, entry.binary) }
  for name, parameters in pairs(entry.signatures) do
    parts[#parts + 1] = string.pack("<zI4", name, #parameters)
    for _, p in ipairs(parameters) do
      local flags = p.writable and 1 or 0
      parts[#parts + 1] = PARAMETER:pack(p.kind, p.dtype or "", p.width, p.size, flags, p.declaration)
    end
  end
  return table.concat(parts)
end

---@param encoded string
---@return lunacl.CacheEntry
local function decode(encoded)
  local verdict, binary, position = string.unpack("<zs4", encoded)
  local signatures = {}
  while position <= #encoded do
    local name, count
    name, count, position = string.unpack("<zI4", encoded, position)
    signatures[name] = {}
    for i = 1, count do
      local p = {}
      local dtype, flags
      p.kind, dtype, p.width, p.size, flags, p.declaration, position = PARAMETER:unpack(encoded, position)
      p.dtype, p.writable = dtype ~= "" and dtype or nil, flags == 1 or nil
      assert(KINDS[p.kind] and (dtype == "" or dtypes.of[dtype]) and p.width >= 1 and p.width <= 16)
      assert(flags == 0 or flags == 1 and p.kind == "global")
      signatures[name][i] = p
    end
  end
  assert(VERDICTS[verdict])
  return { verdict = verdict, signatures = signatures, binary = binary }
end

---@param encoded string
---@return lunacl.CacheEntry? entry nil if it is malformed
function cache_entry.decode(encoded)
  local sound, entry = errors.try(decode, encoded)
  return sound and entry or nil
end

return cache_entry
