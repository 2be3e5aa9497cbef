--- The variants of attention/tensor.cl, for NVIDIA's cards from Ampere on. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local families = require "lunacl.runtime.tuning.families"
local launch = require "lunacl.linalg.attention.launch"

local tensor = {}

--- Hopper reports 48 KiB, and runs kernels with up to this much.
local HOPPER_LOCAL_MEMORY = 227 * 1024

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
---@return string?
---@return number
local function format_of(info, p)
  local dtype, family = dtypes.of[p[1].dtype], families.of(info)
  local format = dtype.is_half and dtype.name:upper() or p.node.precision == "tf32" and "TF32" or "SPLIT"
  local rate = dtype.is_half and family.half or format == "TF32" and family.tf32 or family.tf32 / 2
  return rate >= 1 and dtype.size < 8 and math.max(p.depth, p.width) * dtype.size <= MOST_HEAD_BYTES and format or nil,
    rate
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
  local allowed = info.nvidia_architecture == 9 and HOPPER_LOCAL_MEMORY or info.local_memory
  local bytes = math.max(
    (setting.ahead + 1) * keys * (depth + width) * dtypes.of[p[1].dtype].size,
    (setting.teams - 1) * queries * (width + 8) * 4
  )
  local defines = { FORMAT = format, DEPTH = depth, WIDTH = width, ARCHITECTURE = info.nvidia_architecture }
  defines.WARPS, defines.TEAMS, defines.BLOCKS = setting.warps, setting.teams, setting.blocks
  defines.KEYS, defines.AHEAD, defines.IN_CHUNKS = setting.keys, setting.ahead, are_in_chunks(p, 3)
  defines.IS_DENSE = are_in_chunks(p, 1) and (not p.mask or launch.steps(p.mask).column == 1)
  defines.EARLY = 0
 defines.MASK_BY_KEY = p.mask ~= nil and launch.steps(p.mask).row == 0
  defines.WEIGHT, defines.HALVES = "INPUT", dtypes.of[p[1].dtype].is_half and p[1].dtype or nil
  local files = { "matmul/tensor_formats", "matmul/tensor_ptx" }
  if setting.engine == "wgmma" then
    files[3], defines.TILE_C, defines.TURNED = "matmul/wgmma", width % 64 == 0 and width or 32, 1
  end
  for _, part in ipairs { "_layout", "_ptx", "_softmax", "_" .. setting.engine, "" } do
    files[#files + 1] = "attention/tensor" .. part
  end
  local name = ("%s in %s, %d by %d keys, %d by %d wide"):format(
    setting.engine,
    format:lower(),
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

tensor.SETTINGS = { { engine = "mma", warps = 4, teams = 1, blocks = 1, keys = 32, ahead = 1 } }

--- The best first.
---@param info lunacl.DeviceInfo
---@param p lunacl.Attention
---@return lunacl.AttentionSetting[]
function tensor.settings(info, p)
  local list, is_half = {}, dtypes.of[p[1].dtype].is_half
  if is_half and info.nvidia_architecture == 9 then
    list[1] = { engine = "wgmma", warps = 4, teams = 1, blocks = 1, keys = 64, ahead = 1 }
  end
  for _, keys in ipairs { 32, 16 } do
    list[#list + 1] = { engine = "mma", warps = 4, teams = 1, blocks = 1, keys = keys, ahead = 1 }
  end
  return list
end

---@param info lunacl.DeviceInfo
---@param p lunacl.Attention
---@return table[]
function tensor.variants(info, p)
  local list = {}
  for _, setting in ipairs(format_of(info, p) and tensor.settings(info, p) or {}) do
    list[#list + 1] = tensor.variant(info, p, setting)
  end
  return list
end

return tensor
