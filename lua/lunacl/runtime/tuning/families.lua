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

--- The first that applies counts. `architectures` are NVIDIA's major compute capabilities, and `names` and `except`
--- are patterns. float64 is 1/64 where a rule does not say.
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
  { name = "GeForce", least_architecture = 8, lanes = 128, tf32 = 1, half = 2 },
  { name = "P100 and V100", maker = "nvidia", names = { "[PV]100%f[%D]", "TITAN V" }, lanes = 64, float64 = 1 / 2 },
  { name = "Turing", architectures = { 7 }, lanes = 64, float64 = 1 / 32 },
  { name = "NVIDIA", maker = "nvidia", lanes = 128, float64 = 1 / 32 },
  { name = "Instinct", maker = "amd", names = { "gfx90[8a]", "gfx9[45]", "Instinct" }, lanes = 64, float64 = 1 / 2 },
  { name = "RDNA", maker = "amd", names = { "^gfx1%x%x%x" }, lanes = 128, float64 = 1 / 32 }, -- a unit is a pair
  { name = "Radeon", maker = "amd", lanes = 64, float64 = 1 / 32 },
  { name = "Intel Max", maker = "intel", names = { "GPU Max" }, lanes = 16, units_per_group = 8, float64 = 1 },
  { name = "Intel", maker = "intel", lanes = 8, units_per_group = 8 },
  { name = "Apple", names = { "^Apple M%d" }, lanes = 128 },
  { name = "unknown", lanes = 16 },
}

--- Each maker's PCI id, and how its name starts in a driver's vendor string.
local MAKERS = {
  amd = { id = 0x1002, "advanced micro", "amd", "authenticamd" },
  intel = { id = 0x8086, "intel", "genuineintel" },
  nvidia = { id = 0x10DE, "nvidia" },
}

---@param info lunacl.DeviceInfo
---@return "amd"|"intel"|"nvidia"|nil
function families.maker_of(info)
  local by_id
  for name, maker in pairs(MAKERS) do
    for _, start in ipairs(maker) do
      if (info.vendor or ""):lower():sub(1, #start) == start then
        return name
      end
    end
    by_id = maker.id == info.vendor_id and name or by_id
  end
  return by_id
end

---@param rule table
---@return lunacl.CardFamily
local function family_of(rule)
  local float64 = rule.float64 or (1 / 64)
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
    or (info.nvidia_architecture or 0) < (rule.least_architecture or 0)
  return has_architecture and has_name and not is_excepted and (not rule.maker or rule.maker == families.maker_of(info))
end

families.HOPPER = family_of(RULES[1])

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
    local cpu = info.type == "cpu" and { name = "CPU", lanes = math.max(info.vector_width, 1), float64 = 1 / 2 }
    known[info] = family_of(cpu or RULES[at])
  end
  return known[info]
end

return families
