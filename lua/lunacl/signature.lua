--- Kernel signatures: from the driver's account of each parameter to what a launch checks.
local signature = {}

--- What the driver says of a parameter.
---@class lunacl.Declaration
---@field space "global"|"constant"|"local"|"private"
---@field type string such as "float4*", or a typedef's name
---@field name string
---@field const boolean

---@class lunacl.Type
---@field dtype lunacl.Dtype? nil for void, a struct or a union
---@field width integer of a vector; 1 for a scalar
---@field size integer in bytes where there is no dtype; 0 if unknown

---@class lunacl.Parameter: lunacl.Type
---@field kind "global"|"constant"|"local"|"value"|"unsupported"
---@field declaration string

local SCALARS = { "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double" }
local WIDTHS = { 1, 2, 3, 4, 8, 16 }

local DTYPES = {
  char = "int8",
  uchar = "uint8",
  short = "int16",
  ushort = "uint16",
  int = "int32",
  uint = "uint32",
  long = "int64",
  ulong = "uint64",
  float = "float32",
  double = "float64",
  half = "uint16", -- its bits
}

---@param declaration lunacl.Declaration
---@return string name of the value's type, or of what it points to
local function base_type(declaration)
  local name = declaration.type:gsub("%s*%*%s*$", "")
  for _, qualifier in ipairs { "const", "volatile", "signed" } do
    name = name:gsub("%f[%w_]" .. qualifier .. "%s+", "")
  end
  return (name:gsub("^unsigned%s+", "u"):gsub("^atomic_", ""))
end

---@param name string
---@return lunacl.Type?
local function built_in(name)
  local scalar, width = name:match "^(%l+)(%d*)$"
  local lanes = math.tointeger(tonumber(width) or 1)
  for _, valid in ipairs(WIDTHS) do
    if DTYPES[scalar] and lanes == valid and width ~= "1" then
      return { dtype = DTYPES[scalar], width = lanes, size = 0 }
    end
  end
  return name == "void" and { width = 1, size = 0 } or nil
end

---@param name string
---@return boolean
local function is_opaque(name)
  return name:find "image[123]d[%l_]*_t$" ~= nil or name == "sampler_t" or name == "queue_t"
end

--- The name of the parameter's type, if only the compiler knows what it stands for.
---@param declaration lunacl.Declaration
---@return string?
function signature.unknown_type(declaration)
  local name = base_type(declaration)
  return not built_in(name) and not is_opaque(name) and name:find "^[%w_ ]+$" and name or nil
end

--- A kernel whose required group size is a number that tells what type `name` is. Reading it back
--- needs no launch. The number is an index into the built-in types, or a size beyond them.
---@param kernel string
---@param name string
---@param float64 boolean whether the device has doubles
---@return string source
function signature.probe(kernel, name, float64)
  local cases = {}
  for s, scalar in ipairs(SCALARS) do
    for w, width in ipairs((float64 or scalar ~= "double") and WIDTHS or {}) do
      local candidate = scalar .. (width > 1 and width or "")
      cases[#cases + 1] = ("__builtin_types_compatible_p(%s, %s) ? %d :"):format(name, candidate, (s - 1) * #WIDTHS + w)
    end
  end
  local size = ("%s %d + sizeof(%s)"):format(table.concat(cases, " "), #SCALARS * #WIDTHS, name)
  local source = "\n__kernel __attribute__((reqd_work_group_size(%s, 1, 1))) void %s(__global int *lunacl_) {}\n"
  return source:format(size, kernel)
end

--- The type that a probe's group size tells of.
---@param answer integer
---@return lunacl.Type
function signature.probed_type(answer)
  local scalar = SCALARS[(answer - 1) // #WIDTHS + 1]
  if scalar then
    return { dtype = DTYPES[scalar], width = WIDTHS[(answer - 1) % #WIDTHS + 1], size = 0 }
  end
  return { width = 1, size = math.max(answer - #SCALARS * #WIDTHS, 0) }
end

---@param declaration lunacl.Declaration
---@param probed table<string, lunacl.Type>
---@return lunacl.Parameter
function signature.parameter(declaration, probed)
  local name, space = base_type(declaration), declaration.space
  local found = built_in(name) or probed[name] or { width = 1, size = 0 }
  local text = ("%s %s"):format(declaration.type, declaration.name)
  if space ~= "private" and not is_opaque(name) then
    local const = declaration.const and space ~= "constant" and "const " or ""
    text = ("%s %s%s"):format(space, const, text:gsub("%s*%* ", " *"))
  end
  return {
    kind = is_opaque(name) and "unsupported" or space == "private" and "value" or space,
    dtype = found.dtype,
    width = found.width,
    size = found.size,
    declaration = text,
  }
end

--- Signatures are cached beside a binary, of which a driver need not tell them.
---@param kernels table<string, lunacl.Parameter[]>
---@return string
function signature.encode(kernels)
  local parts = {}
  for name, parameters in pairs(kernels) do
    parts[#parts + 1] = string.pack("<zI4", name, #parameters)
    for _, p in ipairs(parameters) do
      parts[#parts + 1] = string.pack("<zzI4I4z", p.kind, p.dtype or "", p.width, p.size, p.declaration)
    end
  end
  return table.concat(parts)
end

---@param encoded string
---@return table<string, lunacl.Parameter[]>
function signature.decode(encoded)
  local kernels, position = {}, 1
  while position <= #encoded do
    local name, count
    name, count, position = string.unpack("<zI4", encoded, position)
    kernels[name] = {}
    for i = 1, count do
      local p = {}
      p.kind, p.dtype, p.width, p.size, p.declaration, position = string.unpack("<zzI4I4z", encoded, position)
      p.dtype = p.dtype ~= "" and p.dtype or nil
      kernels[name][i] = p
    end
  end
  return kernels
end

return signature
