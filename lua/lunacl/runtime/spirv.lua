--- The kernels' signatures in a SPIR-V module, of which a driver need not tell. Pure: no device is needed.
---
--- The numbers are those of Khronos's specification. Only what describes a kernel's parameters is read.
local dtypes = require "lunacl.support.dtypes"
local invalid = require("lunacl.support.errors").invalid

local spirv = {}

local MAGIC, HEADER_BYTES = "\3\2\35\7", 20
local KERNEL_MODEL, PHYSICAL_32, PHYSICAL_64 = 6, 1, 2
local PACKED, PARAMETER_ATTRIBUTE, BY_VALUE, NO_WRITE = 10, 38, 2, 6
local SPACES = { [0] = "constant", [4] = "local", [5] = "global" }
local IMAGES = { [0] = "image1d", "image2d", "image3d" }

--- No parameter is larger, and sums of such sizes cannot overflow.
local LARGEST = 1 << 30

---@class lunacl.SpirvType
---@field name string for people
---@field size integer 0 if unknown
---@field alignment integer
---@field dtype lunacl.Dtype?
---@field width integer?
---@field kind string? of a parameter that is neither a value nor a pointer
---@field is_written boolean? of an image that is not read_only
---@field space integer? of a pointer
---@field target lunacl.SpirvType? of a pointer

---@type lunacl.SpirvType
local UNKNOWN = { name = "unknown", size = 0, alignment = 1, kind = "unsupported" }

---@class lunacl.SpirvModule
---@field version string such as "1.2"
---@field address_bits integer?
---@field types table<integer, lunacl.SpirvType>
---@field names table<integer, string>
---@field constants table<integer, integer>
---@field decorations table<integer, table<string, boolean>>
---@field entries table<string, integer> the function of each kernel
---@field functions table<integer, integer[][]> the type and the id of each parameter
---@field open integer[][]? those of the function that is being read

---@param family string
---@param bits integer
---@return lunacl.SpirvType
local function number_type(family, bits)
  local dtype = bits % 8 == 0 and dtypes.find(family, bits // 8)
  local name = dtype == "float16" and "half" or dtype and dtypes.of[dtype].storage
  return name and { name = name, size = bits // 8, alignment = bits // 8, dtype = dtype, width = 1 } or UNKNOWN
end

---@param module lunacl.SpirvModule
---@param id integer
---@param decoration string
local function decorate(module, id, decoration)
  module.decorations[id] = module.decorations[id] or {}
  module.decorations[id][decoration] = true
end

---@param module lunacl.SpirvModule
---@param id integer
---@param decoration integer
---@param value integer?
---@return boolean
local function is_decorated(module, id, decoration, value)
  return (module.decorations[id] or {})[decoration .. " " .. (value or "")] == true
end

--- Laid out as in C.
---@param module lunacl.SpirvModule
---@param words integer[]
---@return lunacl.SpirvType
local function struct_type(module, words)
  local size, alignment, is_known = 0, 1, true
  for i = 2, #words do
    local member = module.types[words[i]] or UNKNOWN
    local own = is_decorated(module, words[1], PACKED) and 1 or member.alignment
    size, alignment = size + -size % own + member.size, math.max(alignment, own)
    is_known = is_known and member.size > 0
  end
  size = size + -size % alignment
  local name = (module.names[words[1]] or "struct"):gsub("%.", " ")
  return { name = name, size = is_known and size < LARGEST and size or 0, alignment = alignment }
end

--- By opcode: the fewest operands, and what to do with them and with the text from the second on.
---@type table<integer, {[1]: integer, [2]: fun(module: lunacl.SpirvModule, words: integer[], text: string)}>
local READERS = {}

---@param opcode integer
---@param least integer
---@param make fun(module: lunacl.SpirvModule, words: integer[]): lunacl.SpirvType
local function read_type(opcode, least, make)
  READERS[opcode] = {
    least,
    function(module, words)
      module.types[words[1]] = make(module, words)
    end,
  }
end

read_type(21, 2, function(_, words) -- OpTypeInt
  return number_type("i", words[2])
end)
read_type(22, 2, function(_, words) -- OpTypeFloat
  return number_type("f", words[2])
end)
read_type(23, 3, function(module, words) -- OpTypeVector
  local element, width = module.types[words[2]] or UNKNOWN, words[3]
  local size = element.size * (width == 3 and 4 or width)
  local vector = { name = element.name .. width, size = size, alignment = size, dtype = element.dtype, width = width }
  return element.width == 1 and width >= 2 and width <= 16 and vector or UNKNOWN
end)
read_type(25, 6, function(_, words) -- OpTypeImage: of no type, with its dimensions, depth, layers and samples
  local base = words[6] == 0 and IMAGES[words[3]]
  local kind = base and words[5] == 0 and base or base and words[3] < 2 and base .. "_array"
  local is_written = (words[9] or 0) ~= 0 -- its access
  return kind and { name = kind .. "_t", size = 0, alignment = 1, kind = kind, is_written = is_written } or UNKNOWN
end)
read_type(26, 1, function() -- OpTypeSampler
  return { name = "sampler_t", size = 0, alignment = 1, kind = "sampler" }
end)
read_type(28, 3, function(module, words) -- OpTypeArray
  local element, count = module.types[words[2]] or UNKNOWN, module.constants[words[3]] or 0
  local size = element.size * count < LARGEST and element.size * count or 0
  return { name = ("%s[%d]"):format(element.name:sub(1, 60), count), size = size, alignment = element.alignment }
end)
read_type(30, 1, struct_type) -- OpTypeStruct
read_type(32, 3, function(module, words) -- OpTypePointer
  local size = (module.address_bits or 64) // 8
  return { name = "pointer", size = size, alignment = size, space = words[2], target = module.types[words[3]] }
end)

---@param opcode integer
---@param least integer
---@param read fun(module: lunacl.SpirvModule, words: integer[], text: string)
local function read_other(opcode, least, read)
  READERS[opcode] = { least, read }
end

read_other(5, 2, function(module, words, text) -- OpName
  module.names[words[1]] = text:match "^[^\0]*"
end)
read_other(14, 2, function(module, words) -- OpMemoryModel
  module.address_bits = ({ [PHYSICAL_32] = 32, [PHYSICAL_64] = 64 })[words[1]]
end)
read_other(15, 3, function(module, words, text) -- OpEntryPoint
  module.entries[text:match("^[^\0]*", 5)] = words[1] == KERNEL_MODEL and words[2] or nil
end)
read_other(43, 3, function(module, words) -- OpConstant
  module.constants[words[2]] = words[3]
end)
read_other(54, 2, function(module, words) -- OpFunction
  module.open = {}
  module.functions[words[2]] = module.open
end)
read_other(55, 2, function(module, words) -- OpFunctionParameter
  table.insert(module.open or {}, words)
end)
read_other(56, 0, function(module) -- OpFunctionEnd
  module.open = nil
end)
read_other(71, 2, function(module, words) -- OpDecorate
  decorate(module, words[1], words[2] .. " " .. (words[3] or ""))
end)
read_other(74, 1, function(module, words) -- OpGroupDecorate
  for i = 2, #words do
    for decoration in pairs(words[i] ~= words[1] and module.decorations[words[1]] or {}) do
      decorate(module, words[i], decoration)
    end
  end
end)

---@param bytes string
---@return lunacl.SpirvModule
local function read(bytes)
  if bytes:sub(1, 4) ~= MAGIC or #bytes < HEADER_BYTES then
    invalid "spirv must be a binary SPIR-V module, little-endian, but it does not start as one; dev:program takes text"
  end
  local version = ("%d.%d"):format(bytes:byte(7), bytes:byte(6))
  local module = { version = version, types = {}, names = {}, constants = {}, decorations = {} }
  module.entries, module.functions = {}, {}
  local at = HEADER_BYTES + 1
  while at <= #bytes do
    local opcode, count = string.unpack("<I2I2", bytes:sub(at, at + 3) .. "\0\0\0")
    local reader, stop = READERS[opcode], at + 4 * count
    if count <= (reader and reader[1] or 0) or stop > #bytes + 1 then
      invalid("spirv is damaged or cut short, at byte %d of %d", at - 1, #bytes)
    elseif reader then
      local words = {}
      for i = 1, count - 1 do
        words[i] = string.unpack("<I4", bytes, at + 4 * i)
      end
      reader[2](module, words, bytes:sub(at + 8, stop - 1))
    end
    at = stop
  end
  return module
end

---@param module lunacl.SpirvModule
---@param type_id integer
---@param id integer
---@return lunacl.Parameter
local function parameter(module, type_id, id)
  local own = module.types[type_id] or UNKNOWN
  local by_value = own.space and is_decorated(module, id, PARAMETER_ATTRIBUTE, BY_VALUE)
  local kind = own.kind or (by_value or not own.space) and "value" or SPACES[own.space] or "unsupported"
  local found = own.space and (own.target or UNKNOWN) or own
  local is_pointer, is_const = own.space and not by_value, is_decorated(module, id, PARAMETER_ATTRIBUTE, NO_WRITE)
  -- A pointer to void is one to bytes here.
  local dtype = not (is_pointer and found.name == "char") and found.dtype or nil
  local shown = is_pointer and ("%s %s%s *"):format(kind, is_const and kind == "global" and "const " or "", found.name)
  return {
    kind = kind,
    dtype = dtype,
    width = found.width or 1,
    size = found.size,
    writable = own.is_written or kind == "global" and not is_const or nil,
    signless = dtype and dtypes.of[dtype].family == "i" or nil,
    declaration = ((shown or found.name .. " ") .. (module.names[id] or "")):gsub(" $", ""),
  }
end

--- Raises `invalid` for what is not a whole module of OpenCL kernels.
---@param bytes string
---@return table<string, lunacl.Parameter[]> signatures
---@return string version
---@return integer address_bits
function spirv.describe(bytes)
  local module, signatures = read(bytes), {}
  if not module.address_bits or not next(module.entries) then
    invalid "spirv has no OpenCL kernel; it may be cut short, or be a shader for Vulkan or OpenGL"
  end
  for name, id in pairs(module.entries) do
    if module.open or not module.functions[id] then
      invalid("spirv is damaged or cut short: kernel %s has no whole body", name)
    end
    signatures[name] = {}
    for i, words in ipairs(module.functions[id]) do
      signatures[name][i] = parameter(module, words[1], words[2])
    end
  end
  return signatures, module.version, module.address_bits
end

return spirv
