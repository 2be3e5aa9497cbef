--- Building programs, through the cache on disk.
local core = require "lunacl.core"
local check = require "lunacl.check"
local defines = require "lunacl.defines"
local errors = require "lunacl.errors"
local signature = require "lunacl.signature"

local program = {}

---@class lunacl.ProgramOptions
---@field defines table<string, number|boolean|string>? macros
---@field flags string? for the compiler, such as "-cl-fast-relaxed-math"
---@field cache boolean? false to leave the cache on disk alone

--- Part of every key, so that entries of another layout are never found.
local CACHE_FORMAT = "lunacl program 1"

---@type table<lunacl.Program, table<string, lunacl.Parameter[]>>
local signatures = setmetatable({}, { __mode = "k" })

local ARGUMENT_INFO = "-cl-kernel-arg-info"

--- clang prints "1 error generated." on stderr unless carets are off. PoCL refuses that flag, but takes
--- a tab for part of a macro where clang takes it for a separator.
local QUIET = {
  ["Portable Computing Language"] = " -DLUNACL\t-fno-caret-diagnostics",
  Oclgrind = " -fno-caret-diagnostics",
}

---@param info lunacl.DeviceInfo
---@param flags string?
---@return string
local function compiler_flags(info, flags)
  -- NVIDIA's prints a count of the warnings too, which nobody would get to read.
  local warnings = flags and flags:find "%-Werror" and "" or " -w"
  return ARGUMENT_INFO .. (QUIET[info.platform] or "") .. warnings .. (flags and " " .. flags or "")
end

--- Asks the compiler what typedefs and structs stand for. One that it will not tell of is passed
--- unchecked.
---@param device lunacl.Device
---@param text string
---@param flags string
---@param names string[]
---@return table<string, lunacl.Type>
local function probe_types(device, text, flags, names)
  if #names == 0 then
    return {}
  end
  local probes, float64 = {}, device:info().float64
  for i, name in ipairs(names) do
    probes[i] = signature.probe("lunacl_probe_" .. i, name, float64)
  end
  local built <close> = core.build(device, text .. "\n" .. table.concat(probes), flags)
  local types = {}
  for i, name in ipairs(names) do
    if built then
      types[name] = signature.probed_type(select(2, core.declarations(built, "lunacl_probe_" .. i)))
    elseif #names > 1 then -- an incomplete struct spoils the build for the others
      types[name] = probe_types(device, text, flags, { name })[name]
    end
  end
  return types
end

---@param device lunacl.Device
---@param built lunacl.Program
---@param text string
---@param flags string
---@return table<string, lunacl.Parameter[]>
local function read_signatures(device, built, text, flags)
  local declared, unknown, seen = {}, {}, {}
  for name in core.kernel_names(built):gmatch "[^;]+" do
    declared[name] = core.declarations(built, name)
    for _, declaration in ipairs(declared[name]) do
      local type_name = signature.unknown_type(declaration)
      if type_name and not seen[type_name] then
        seen[type_name], unknown[#unknown + 1] = true, type_name
      end
    end
  end

  local probed, kernels = probe_types(device, text, flags, unknown), {}
  for name, declarations in pairs(declared) do
    kernels[name] = {}
    for i, declaration in ipairs(declarations) do
      kernels[name][i] = signature.parameter(declaration, probed)
    end
  end
  return kernels
end

---@param device lunacl.Device
---@param text string
---@param flags string
---@return lunacl.Program
local function must_build(device, text, flags)
  local built, log = core.build(device, text, flags)
  return built
    or errors.raise("build", "cannot build the program for %s: %s", device.name, (tostring(log):gsub("%s+$", "")))
end

--- NVIDIA's compiler fails if it is asked about the arguments of a kernel that has none. So a twin of
--- such a program, in which those kernels have one, is built for its signatures alone.
---@param device lunacl.Device
---@param text string
---@param flags string
---@return lunacl.Program
local function compile(device, text, flags)
  local twin = text:gsub("(kernel%s[^;{]-void%s+[%w_]+%s*)%(%s*v?o?i?d?%s*%)", "%1(int lunacl_unused)")
  local built = must_build(device, text, twin == text and flags or flags:sub(#ARGUMENT_INFO + 2))
  local described <close> = twin ~= text and must_build(device, twin, flags) or nil
  signatures[built] = read_signatures(device, described or built, twin, flags)
  for _, parameters in pairs(signatures[built]) do
    if parameters[1] and parameters[1].declaration == "int lunacl_unused" then
      parameters[1] = nil
    end
  end
  return built
end

---@param device lunacl.Device
---@param key string
---@param flags string
---@return lunacl.Program?
local function load_cached(device, key, flags)
  local entry = core.cache_read(key)
  if not entry then
    return nil
  end
  local encoded, binary = string.unpack("<s4s4", entry)
  local built = core.build_binary(device, binary, flags)
  if built then
    signatures[built] = signature.decode(encoded)
  end
  return built
end

---@param built lunacl.Program
---@param key string
local function store(built, key)
  local fitted, binary = errors.if_memory_allows(core.binary, built)
  if fitted and #binary > 0 then
    core.cache_write(key, string.pack("<s4s4", signature.encode(signatures[built]), binary))
  end
end

--- dev:program(source, options)
---@param device lunacl.Device
---@param source string
---@param options lunacl.ProgramOptions?
---@return lunacl.Program
function program.build(device, source, options)
  check.self(device, "Device")
  options = check.options(options, { "defines", "flags", "cache" })
  if check.type(source, "source", "string"):find("\0", 1, true) then
    errors.invalid "source contains a NUL byte; it must be OpenCL C text in UTF-8"
  end
  local info = device:info()
  local text = defines.preamble(options.defines) .. source:gsub("^\239\187\191", "")
  local flags = compiler_flags(info, check.optional(options.flags, "flags", "string"))
  local key = table.concat({ CACHE_FORMAT, info.platform, info.name, info.version, info.driver, flags, text }, "\0")
  -- The key cannot see into included files.
  local cacheable = check.optional(options.cache, "cache", "boolean") ~= false and not text:find "#%s*include"

  local built = cacheable and load_cached(device, key, flags)
  if built then
    return built
  end
  local compiled = compile(device, text, flags)
  if cacheable and next(signatures[compiled]) and core.cache_folder() then
    store(compiled, key)
  end
  return compiled
end

--- program:kernel(name). The name may be left out if there is only one kernel.
---@param built lunacl.Program
---@param name string?
---@return lunacl.Kernel
function program.kernel(built, name)
  check.self(built, "Program")
  local names = core.kernel_names(built)
  name = check.optional(name, "name", "string") or names
  local parameters = signatures[built][name]
  if names == "" then
    errors.invalid "the source defines no kernel"
  elseif name == names and not parameters then
    errors.invalid("the source defines several kernels (%s); name one with program:kernel(name)", names:gsub(";", ", "))
  elseif not parameters then
    errors.invalid("the program has no kernel named %s; it has %s", check.show(name), names:gsub(";", ", "))
  end
  return core.kernel(built, name, parameters)
end

--- dev:kernel(source, options), for a source with one kernel.
---@param device lunacl.Device
---@param source string
---@param options lunacl.ProgramOptions?
---@return lunacl.Kernel
function program.build_kernel(device, source, options)
  local built <close> = program.build(device, source, options)
  return program.kernel(built)
end

return program
