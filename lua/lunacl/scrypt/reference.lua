--- Keys and labels computed on the host, against which the device's are checked.
local host = require "lunacl.scrypt.host"

local reference = {}

--- Beyond this a check would take the host more than 128 MiB or about half a second.
local MOST_WORK = 1 << 20

--- Whether checking one result on the host is cheap, and within the device's memory limit.
---@param device lunacl.Device
---@param cost lunacl.ScryptCost
---@return boolean
function reference.affordable(device, cost)
  return cost.n * 1.0 * cost.r * cost.p <= MOST_WORK
    and 128 * cost.r * math.max(cost.n, cost.p) <= device:memory().limit
end

---@param password string
---@param salt string
---@param cost lunacl.ScryptCost
---@param length integer
---@return string? key nil if the host has no memory for the table
function reference.key(password, salt, cost, length)
  local mixed = host.romix("salsa", host.pbkdf2("sha256", password, salt, 128 * cost.r * cost.p), cost.n, cost.r)
  return mixed and host.pbkdf2("sha256", password, mixed, length)
end

---@param commitment string
---@param index integer read as unsigned
---@return string
function reference.label_password(commitment, index)
  return string.pack("<c32i8c32", commitment, index, "")
end

---@param commitment string
---@param index integer read as unsigned
---@param n integer
---@return string? label all 32 bytes; nil if the host has no memory for the table
function reference.label(commitment, index, n)
  local password = reference.label_password(commitment, index)
  local mixed = host.romix("chacha", host.pbkdf2("keccak512", password, "", 128), n, 1)
  return mixed and host.pbkdf2("keccak512", password, mixed, 32)
end

return reference
