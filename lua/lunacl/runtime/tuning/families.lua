--- The family of cards that a device belongs to, and the rates that its makers publish. Pure: no device is needed.
local families = {}

--- The ratios are multiply-adds in the time of one in float32.
---@class lunacl.CardFamily
---@field name string
---@field lanes integer float32 multiply-adds of a compute unit in a cycle
---@field units_per_group integer compute units that share a work-group: Intel counts each execution unit as one
---@field tf32 number on the tensor cores that lunacl can use, or 0, as is the next
---@field half number with sums in float32
---@field float64 number
---@field slow_float64 boolean whether a sum in float64 would fall behind the memory

--- Each is tried in turn. `architectures` are NVIDIA's major compute capabilities, and `names` are patterns.
local RULES = {
  { name = "Hopper", architectures = { 9 }, lanes = 128, tf32 = 8, half = 16, float64 = 1 / 2 },
  { name = "Blackwell Ultra", architectures = { 10 }, names = { "B300" }, lanes = 128, tf32 = 8, half = 16 },
  { name = "Blackwell", architectures = { 10 }, lanes = 128, tf32 = 8, half = 16, float64 = 1 / 2 },
  {
    name = "A100",
    architectures = { 8 },
    names = { "%f[%w]A[18]00%f[%W]", "%f[%w]A30%f[%W]" },
    lanes = 64,
    tf32 = 8,
    half = 16,
    float64 = 1 / 2,
  },
  {
    name = "NVIDIA workstation",
    architectures = { 8, 12 },
    names = { "RTX A%d", "RTX %d+ .*Ada", "RTX PRO", "NVIDIA [AL]%d%d?$", "L40S" },
    except = "L[24]0$",
    lanes = 128,
    tf32 = 2,
    half = 4,
  },
  { name = "GeForce", architectures = { 8, 11, 12 }, lanes = 128, tf32 = 1, half = 2 },
  { name = "P100 and V100", vendor = 0x10DE, names = { "[PV]100%f[%D]", "TITAN V" }, lanes = 64, float64 = 1 / 2 },
  { name = "NVIDIA", vendor = 0x10DE, lanes = 64, float64 = 1 / 32 },
  { name = "Instinct", vendor = 0x1002, names = { "gfx90[8a]", "gfx9[45]", "Instinct" }, lanes = 64, float64 = 1 / 2 },
  { name = "Radeon", vendor = 0x1002, lanes = 64, float64 = 1 / 32 },
  { name = "Intel Max", vendor = 0x8086, names = { "GPU Max" }, lanes = 16, units_per_group = 8, float64 = 1 },
  { name = "Intel", vendor = 0x8086, lanes = 8, units_per_group = 8 },
  { name = "Apple", names = { "^Apple M%d" }, lanes = 128 },
  { name = "unknown", lanes = 16 },
}

---@param rule table
---@return lunacl.CardFamily
local function family_of(rule)
  local float64 = rule.float64 or 1 / 64
  return {
    name = rule.name,
    lanes = rule.lanes,
    units_per_group = rule.units_per_group or 1,
    tf32 = rule.tf32 or 0,
    half = rule.half or 0,
    float64 = float64,
    slow_float64 = float64 < 1 / 8,
  }
end

---@param rule table
---@param info lunacl.DeviceInfo
---@return boolean
local function applies(rule, info)
  local name, has_architecture, has_name = info.name or "", not rule.architectures, not rule.names
  for _, architecture in ipairs(rule.architectures or {}) do
    has_architecture = has_architecture or architecture == info.nvidia_architecture
  end
  for _, pattern in ipairs(rule.names or {}) do
    has_name = has_name or name:find(pattern) ~= nil
  end
  local is_excepted = rule.except and name:find(rule.except)
  return has_architecture and has_name and not is_excepted and (not rule.vendor or rule.vendor == info.vendor_id)
end

---@type table<lunacl.DeviceInfo, lunacl.CardFamily>
local known = setmetatable({}, { __mode = "k" })

--- A card that is not known is taken for a slow one.
---@param info lunacl.DeviceInfo
---@return lunacl.CardFamily
function families.of(info)
  if not known[info] then
    local at = 1
    while not applies(RULES[at], info) do
      at = at + 1
    end
    local cpu = info.type == "cpu" and { name = "CPU", lanes = info.vector_width, float64 = 1 / 2 }
    known[info] = family_of(cpu or RULES[at])
  end
  return known[info]
end

return families
