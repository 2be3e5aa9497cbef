--- The variants of attention/tensor.cl, for NVIDIA's cards from Ampere on. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local families = require "lunacl.runtime.tuning.families"
local launch = require "lunacl.linalg.attention.launch"
local products = require "lunacl.linalg.tensor"

local tensor = {}

--- A warp's queries and sums must fit its registers.
local MOST_HEAD_BYTES = 512

---@class lunacl.AttentionSetting
---@field engine "mma"|"wgmma"
---@field warps integer
---@field teams integer
---@field blocks integer
---@field keys integer
---@field ahead integer

--- tensor.cl's FORMAT and its rate, if the tensor cores are of use.
---@param info lunacl.DeviceInfo
---@param p lunacl.Attention
---@return string|false
---@return number
local function format_of(info, p)
  local dtype, family = dtypes.of[p[1].dtype], families.of(info)
  local format = dtype.is_half and dtype.name:upper() or p.node.precision == "tf32" and "TF32" or "SPLIT"
  local rate = dtype.is_half and family.half or format == "TF32" and family.tf32 or family.tf32 / 2
  return rate >= 1 and dtype.size < 8 and math.max(p.depth, p.width) * dtype.size <= MOST_HEAD_BYTES and format, rate
end

--- Whether the rows of two of the views are whole aligned chunks.
---@param p lunacl.Attention
---@param first integer
---@return boolean
local function are_in_chunks(p, first)
  local bits, are_dense = p.depth | p.width, true
  for slot = first, first + 1 do
    local steps = launch.steps(p[slot])
    bits, are_dense = bits | p[slot].offset | steps.row, are_dense and steps.column == 1
    for _, loop in ipairs(p.loops) do
      bits = bits | (loop.extent > 1 and loop[slot] or 0)
    end
  end
  return are_dense and bits * dtypes.of[p[1].dtype].size % 16 == 0
end

--- Nil if it does not fit the local memory.
---@param info lunacl.DeviceInfo
---@param p lunacl.Attention
---@param setting lunacl.AttentionSetting
---@return table?
function tensor.variant(info, p, setting)
  local format, rate = format_of(info, p)
  local depth, width = ceil_div(p.depth, 32) * 32, ceil_div(p.width, 32) * 32
  local queries, keys = 16 * setting.blocks * setting.warps, setting.teams * setting.keys
  local allowed = info.nvidia_architecture == 9 and products.HOPPER_LOCAL_MEMORY or info.local_memory
  local bytes = math.max(
    (setting.ahead + 1) * keys * (depth + width) * dtypes.of[p[1].dtype].size,
    (setting.teams - 1) * queries * (width + 8) * 4
  )
  local defines = { FORMAT = format, DEPTH = depth, WIDTH = width, ARCHITECTURE = info.nvidia_architecture }
  defines.WARPS, defines.TEAMS, defines.BLOCKS = setting.warps, setting.teams, setting.blocks
  defines.KEYS, defines.AHEAD, defines.IN_CHUNKS = setting.keys, setting.ahead, are_in_chunks(p, 3)
  defines.IS_DENSE = are_in_chunks(p, 1) and (not p.mask or launch.steps(p.mask).column == 1)
  defines.TRIES_PEAKS = setting.engine == "wgmma"
  defines.MASK_BY_KEY = p.mask ~= nil and launch.steps(p.mask).row == 0
  defines.WEIGHT, defines.HALVES = "INPUT", dtypes.of[p[1].dtype].is_half and p[1].dtype or nil
  local files = { "matmul/tensor_formats", "matmul/tensor_ptx" }
  if setting.engine == "wgmma" then
    files[3], defines.TILE_C, defines.TURNS_W = "matmul/wgmma", width % 64 == 0 and width or 32, 1
  end
  for _, part in ipairs { "_layout", "_ptx", "_rows", "_softmax", "_" .. setting.engine, "" } do
    files[#files + 1] = "attention/tensor" .. part
  end
  local name = ("%s in %s, %d by %d keys, %d by %d wide"):format(
    setting.engine,
    tostring(format):lower(),
    queries,
    keys,
    depth,
    width
  )
  return bytes <= allowed - 1024
      and {
        name = name,
        files = files,
        defines = defines,
        group = 32 * setting.warps * setting.teams,
        local_memory = bytes > info.local_memory - 1024 and allowed or nil,
        queries = queries,
        keys = keys,
        steps = setting.ahead + 1,
        rate = rate,
        is_quick = true,
        trial_depth = depth - ((defines.IN_CHUNKS or defines.IS_DENSE) and 8 or 3),
        trial_width = width - ((defines.IN_CHUNKS or defines.IS_DENSE) and 8 or 3),
        is_coarse = format == "TF32",
      }
    or nil
end

---@param engine "mma"|"wgmma"
---@param ... integer the other fields, in their order
---@return lunacl.AttentionSetting
local function setting_of(engine, ...)
  local warps, teams, blocks, keys, ahead = ...
  return { engine = engine, warps = warps, teams = teams, blocks = blocks, keys = keys, ahead = ahead or 1 }
end

--- These were the quickest on an H200. Those with fewer keys are for the local memory of other cards.
tensor.SETTINGS = {
  hopper = { setting_of("wgmma", 4, 1, 1, 64) },
  wide_hopper = { setting_of("wgmma", 4, 1, 1, 64, 2) },
  few = { setting_of("mma", 2, 4, 1, 32), setting_of("mma", 2, 4, 1, 16), setting_of("mma", 2, 2, 1, 16) },
  many = { setting_of("mma", 4, 1, 2, 32) },
  any = { setting_of("mma", 4, 1, 1, 32), setting_of("mma", 4, 1, 1, 16) },
}

--- The best first. Teams give work to more warps where tiles of 64 queries would leave compute units idle. Two blocks
--- share the loads of the keys, if their sums fit the registers and there are tiles enough.
---@param info lunacl.DeviceInfo
---@param p lunacl.Attention
---@return lunacl.AttentionSetting[]
function tensor.settings(info, p)
  local rounds, size = p.heads * ceil_div(p.queries, 64) / info.compute_units, math.max(p.depth, p.width)
  if dtypes.of[p[1].dtype].is_half and info.nvidia_architecture == 9 then
    return size > 64 and tensor.SETTINGS.wide_hopper or tensor.SETTINGS.hopper
  elseif rounds < (size > 64 and 0.6 or 1.2) and p.keys > 64 then
    return tensor.SETTINGS.few
  end
  return rounds > 4 and size <= 64 and p.queries > 64 and tensor.SETTINGS.many or {}
end

--- The best that fits, and a plainer one behind it.
---@param info lunacl.DeviceInfo
---@param p lunacl.Attention
---@return table[]
function tensor.variants(info, p)
  local list = {}
  for _, settings in ipairs(format_of(info, p) and { tensor.settings(info, p), tensor.SETTINGS.any } or {}) do
    local own
    for _, setting in ipairs(settings) do
      own = own or tensor.variant(info, p, setting)
    end
    list[#list + 1] = own
  end
  return list
end

return tensor
