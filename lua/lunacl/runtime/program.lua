--- Building programs, through the cache on disk.
local cache_entry = require "lunacl.runtime.cache_entry"
local check = require "lunacl.support.check"
local compiler = require "lunacl.runtime.compiler"
local core = require "lunacl.core"
local defines = require "lunacl.runtime.defines"
local errors = require "lunacl.support.errors"
local trim = require("lunacl.support.text").trim

local program = {}

---@type table<lunacl.Program, table<string, lunacl.Parameter[]>>
local signatures = setmetatable({}, { __mode = "k" })

--- What a user's program was made from.
---@type table<lunacl.Program, {device: lunacl.Device, text: string?, flags: string, log: string?}>
local origins = setmetatable({}, { __mode = "k" })

--- All that a build depends on.
---@class lunacl.ProgramRequest
---@field device lunacl.Device
---@field text string
---@field flags string
---@field is_own boolean? whether it is one of lunacl's programs
---@field key string? nil if it is not to be cached
---@field wants_binary boolean whether the cache is to hold that too
---@field sleep fun(seconds: number)? to wait for the compiler with

--- PoCL compiles every kernel a second time to give a binary, which adds two thirds to a first run. Its own cache
--- serves a source in about 30 ms, so lunacl's many programs are left to that.
---@param info lunacl.DeviceInfo
---@return boolean
local function keeps_binaries(info)
  return info.platform == "Portable Computing Language" and (core.getenv "POCL_KERNEL_CACHE" or "1"):find "^1" ~= nil
end

---@param device lunacl.Device
---@param source string
---@param options lunacl.ProgramOptions?
---@param is_own boolean?
---@return lunacl.ProgramRequest
function program.request(device, source, options, is_own)
  options = check.options(options, { "defines", "flags", "cache" })
  if check.type(source, "source", "string"):find("\0", 1, true) then
    errors.invalid "source contains a NUL byte; it must be OpenCL C text in UTF-8"
  end
  local info = device:info()
  local text = defines.preamble(options.defines) .. source:gsub("^\239\187\191", "")
  local flags = compiler.flags(info, check.optional(options.flags, "flags", "string"))
  -- The key cannot see into included files.
  local includes = text:find "#%s*include" or text:find "%*/%s*include" or (flags .. " "):find "%-include%s"
  local key = check.optional(options.cache, "cache", "boolean") ~= false
    and not includes
    and table.concat(
      { cache_entry.FORMAT, is_own and "own" or "", info.platform, info.name, info.version, info.driver, flags, text },
      "\0"
    )
  local wants_binary = not (is_own and keeps_binaries(info))
  return { device = device, text = text, flags = flags, is_own = is_own, key = key or nil, wants_binary = wants_binary }
end

---@param request lunacl.ProgramRequest
---@return lunacl.CacheEntry?
function program.look_up(request)
  local encoded = request.key and core.cache_read(request.key)
  return encoded and cache_entry.decode(encoded) or nil
end

---@param built lunacl.Program
---@param entry lunacl.CacheEntry
---@return boolean
local function is_described(built, entry)
  local names = core.kernel_names(built)
  for name in names:gmatch "[^;]+" do
    if not entry.signatures[name] then
      return false
    end
  end
  return names ~= ""
end

--- Builds from the entry's binary if the driver takes it, and else from the source.
---@param request lunacl.ProgramRequest
---@param entry lunacl.CacheEntry?
---@return lunacl.Program
---@return lunacl.Verdict? verdict nil if it is not the entry's
function program.obtain(request, entry)
  local has_binary = entry and entry.binary ~= ""
  local device, flags, sleep = request.device, request.flags, request.sleep
  local loaded = entry and has_binary and compiler.waiting(core.build_binary, device, entry.binary, flags, sleep)
  if entry and loaded and is_described(loaded, entry) then
    signatures[loaded] = entry.signatures
    return loaded, entry.verdict
  end
  local built, described = compiler.compile(device, request.text, flags, request.is_own, sleep)
  signatures[built] = described
  return built, entry and not has_binary and not request.wants_binary and entry.verdict or nil
end

---@param request lunacl.ProgramRequest
---@param built lunacl.Program
---@param verdict lunacl.Verdict
function program.store(request, built, verdict)
  if not request.key or not next(signatures[built]) or not core.cache_folder() then
    return
  end
  local fitted, binary = true, ""
  if request.wants_binary then
    fitted, binary = errors.if_memory_allows(core.binary, built)
  end
  if fitted and (#binary > 0 or not request.wants_binary) then
    core.cache_write(
      request.key,
      cache_entry.encode { verdict = verdict, signatures = signatures[built], binary = binary }
    )
  end
end

--- Keeps a cached program, without its verdict.
---@param request lunacl.ProgramRequest
function program.forget_verdict(request)
  local entry = program.look_up(request)
  if entry then
    entry.verdict = "untested"
    core.cache_write(request.key, cache_entry.encode(entry))
  end
end

--- dev:program(source, options)
---@param device lunacl.Device
---@param source string
---@param options lunacl.ProgramOptions?
---@return lunacl.Program
function program.build(device, source, options)
  check.self(device, "Device")
  local request = program.request(device, source, options)
  local built, verdict = program.obtain(request, program.look_up(request))
  if not verdict then
    program.store(request, built, "untested")
  end
  origins[built] = { device = device, text = request.text, flags = options and options.flags or "" }
  return built
end

--- dev:program_il(spirv, options)
---@param device lunacl.Device
---@param spirv string
---@param options lunacl.IlOptions?
---@return lunacl.Program
function program.build_il(device, spirv, options)
  check.self(device, "Device")
  local flags = check.optional(check.options(options, { "flags" }).flags, "flags", "string") or ""
  local built, described = compiler.compile_il(device, check.type(spirv, "spirv", "string"), flags)
  signatures[built], origins[built] = described, { device = device, flags = flags, log = trim(core.log(built)) }
  return built
end

--- program.log
---@param built lunacl.Program
---@return string
function program.log(built)
  local origin = origins[built]
  origin.log = origin.log or trim(compiler.log(origin.device, origin.text, origin.flags))
  return origin.log
end

--- program:kernel_names()
---@param built lunacl.Program
---@return string[]
function program.kernel_names(built)
  check.self(built, "Program")
  local names = {}
  for name in core.kernel_names(built):gmatch "[^;]+" do
    names[#names + 1] = signatures[built][name] and name
  end
  table.sort(names)
  return names
end

--- OpenCL C allows them from version 2.0 on, and a source is of 1.2 unless its flags say otherwise.
---@param built lunacl.Program
---@return boolean
local function takes_uneven_groups(built)
  local origin = origins[built]
  return origin ~= nil
    and (not origin.text or origin.flags:find "%-cl%-std=CL[^1]" ~= nil)
    and not origin.flags:find "%-cl%-uniform%-work%-group%-size"
    and origin.device:info().non_uniform_groups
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
  return core.kernel(built, name, parameters, takes_uneven_groups(built))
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
