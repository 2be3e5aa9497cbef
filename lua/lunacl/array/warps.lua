--- Which devices get the kernels that are built on warps.cl. Pure: no device is needed.
local warps = {}

--- Volta's, from which on the lanes of a warp can wait for different things.
local LEAST_ARCHITECTURE = 7

---@param info lunacl.DeviceInfo
---@return boolean
function warps.are_on(info)
  return (info.nvidia_architecture or 0) >= LEAST_ARCHITECTURE
end

--- Makes a variant one that needs its very group, and warps.cl and tickets.cl before its files.
---@param variant table
---@return lunacl.ArrayVariant
function warps.variant(variant)
  variant.files = { "warps", "tickets", table.unpack(variant.files) }
  variant.defines.PTX, variant.is_rigid = 1, true
  return variant
end

return warps
