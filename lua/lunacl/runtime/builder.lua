--- Building lunacl's own kernels. None is handed out before it has given a known answer on the device.
---
--- The verdict is cached with the program. A variant that fails is refused, with its reason on record,
--- and the caller goes on to the next.
local defines_of = require("lunacl.runtime.defines").preamble
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local errors = require "lunacl.support.errors"
local memo = require "lunacl.support.memo"
local program = require "lunacl.runtime.program"
local transients = require "lunacl.runtime.transients"

local builder = {}

--- One variant of a program.
---@class lunacl.Recipe
---@field name string for people
---@field source string
---@field defines table<string, integer|string|boolean>
---@field flags string?
---@field kernels string[] their names
---@field group integer work-items a group, which is the macro GROUP too
---@field local_memory integer? bytes that it may have, where that is more than the device tells
---@field elastic boolean? whether any smaller power of two serves as the group, if a kernel needs that
---@field is_right fun(built: lunacl.Built): boolean the known-answer test
---@field blame fun(log: string)? raises if a failed build is the user's fault
---@field is_transient boolean? whether it holds a user's code, and so is kept only while its kernels are

--- The recipe's kernels, in its order.
---@class lunacl.Built
---@field [integer] lunacl.Kernel
---@field group integer

---@class lunacl.Refusal
---@field name string of the variant
---@field reason string
---@field request lunacl.ProgramRequest?
---@field key string? among the outcomes

--- Whether to test anew what the cache has a verdict on. The doctor does.
builder.distrusts_cache = false

local WRONG = "it fails its known-answer test"

--- What a launch gives if the kernel cannot run in groups of that size.
local TOO_LARGE = { CL_OUT_OF_RESOURCES = true, CL_INVALID_WORK_GROUP_SIZE = true }

--- By all that a build depends on.
---@type fun(device: lunacl.Device): table<string, lunacl.Built|lunacl.Refusal>
local outcomes_of = memo.per_device(function()
  return {}
end)

---@param device lunacl.Device
---@param recipe lunacl.Recipe
---@param group integer
---@return lunacl.ProgramRequest
local function request_for(device, recipe, group)
  local options = { defines = builder.defines(recipe, group), flags = recipe.flags }
  return program.request(device, recipe.source, options, true)
end

--- All the macros of a build.
---@param recipe lunacl.Recipe
---@param group integer
---@return table<string, integer|string|boolean>
function builder.defines(recipe, group)
  ---@type table<string, integer|string|boolean>
  local defines = { GROUP = group }
  for name, value in pairs(recipe.defines) do
    defines[name] = value
  end
  return defines
end

--- Why the kernels cannot be launched, and the largest group that they could be.
---@param built lunacl.Built
---@param recipe lunacl.Recipe
---@return string? reason
---@return integer? largest
local function excess_of(built, recipe)
  for _, kernel in ipairs(built) do
    local most = recipe.local_memory or devices.info_of(kernel.device).local_memory
    if kernel.max_group_size < built.group then
      local reason = "it needs groups of %d work-items, and the driver allows it %d"
      return reason:format(built.group, kernel.max_group_size), kernel.max_group_size
    elseif kernel.local_memory > most then
      return ("it needs %d bytes of local memory, and the device has %d"):format(kernel.local_memory, most)
    end
  end
  return nil
end

---@param recipe lunacl.Recipe
---@param request lunacl.ProgramRequest
---@param group integer
---@return lunacl.Built?
---@return string? reason
---@return integer? largest group, if that was the reason
local function attempt(recipe, request, group)
  local entry = program.look_up(request)
  if entry and entry.verdict == "wrong" then
    if not builder.distrusts_cache then
      return nil, WRONG
    end
    entry = nil -- the compiler gets another chance too
  end
  local compiled, own, cached = pcall(program.obtain, request, entry)
  if not compiled and errors.kind(own) ~= "build" then
    error(own, 0)
  elseif not compiled then
    if recipe.blame then
      recipe.blame(errors.message(own))
    end
    return nil, errors.message(own)
  end

  local _ <close> = own
  local built, verdict = { group = group }, cached or "untested"
  for i, name in ipairs(recipe.kernels) do
    built[i] = program.kernel(own, name)
    if recipe.local_memory then
      core.allow_local_memory(built[i])
    end
  end
  local reason, largest = excess_of(built, recipe)
  if not reason and (verdict ~= "right" or builder.distrusts_cache) then
    verdict = recipe.is_right(built) and "right" or "wrong"
    reason = verdict == "wrong" and WRONG or nil
  end
  if verdict ~= cached then
    program.store(request, own, verdict)
  end
  return not reason and built or nil, reason, largest
end

--- Whether the device still builds and launches a kernel that needs nothing.
---@param device lunacl.Device
---@return boolean
local function runs_any_kernel(device)
  local runs = errors.if_memory_allows(function()
    local kernel <close> = program.build_kernel(device, "kernel void control(global int *x) { *x = 1; }")
    local x <close> = core.scratch(device, "int32", 1)
    kernel({ 1, group = 1 }, x)
  end)
  return runs
end

--- An attempt, on drivers that accept a program and only then turn its kernel down: Apple's when the kernel is created,
--- and Mali's when its group has too many registers, with the code that also means a shortage of memory.
--- Neither leaves a verdict in the cache.
---@param recipe lunacl.Recipe
---@param request lunacl.ProgramRequest
---@param group integer
---@return lunacl.Built?
---@return string? reason
---@return integer? largest group that is worth trying
local function attempt_warily(recipe, request, group)
  local ok, outcome, reason, largest = pcall(attempt, recipe, request, group)
  if ok then
    return outcome, reason, largest
  end
  local kind, message = errors.kind(outcome), errors.message(outcome)
  local action, status = message:match "^cannot (%l+) kernel .- answers (CL_[%u_]+ %(%-%d+%))"
  if action == "create" and (kind == "invalid" or kind == "build") then
    return nil, message
  elseif action == "launch" and TOO_LARGE[status:match "%S+"] and runs_any_kernel(request.device) then
    return nil, ("the driver answers %s to groups of %d work-items"):format(status, group), group // 2
  end
  error(outcome, 0)
end

--- The recipe's kernels, or nil and why they are refused. Each is built once for a device.
---@param device lunacl.Device
---@param recipe lunacl.Recipe
---@return lunacl.Built?
---@return lunacl.Refusal?
function builder.try(device, recipe)
  local group = recipe.group
  local key = table.concat({ recipe.flags or "", defines_of(builder.defines(recipe, group)), recipe.source }, "\0")
  local outcome = outcomes_of(device)[key] or transients.find(device, key)
  while not outcome do
    local request = request_for(device, recipe, group)
    local built, reason, largest = attempt_warily(recipe, request, group)
    if recipe.elastic and largest and largest > 0 then
      group = 1 << math.floor(math.log(largest, 2))
    elseif built and recipe.is_transient then
      outcome = built
      transients.add(device, key, built)
    else
      outcome = built or { name = recipe.name, reason = reason, request = request, key = key }
      outcomes_of(device)[key] = outcome
    end
  end
  if outcome.reason then
    return nil, outcome --[[@as lunacl.Refusal]]
  end
  return outcome --[[@as lunacl.Built]]
end

--- Raises `build`. With no variant to fall back on, the refusals hold nothing worth keeping, and the
--- device may only have had a bad moment. So the next call tests them again.
---@param device lunacl.Device
---@param family string such as "convolution"
---@param refusals lunacl.Refusal[]
---@return any # never
function builder.give_up(device, family, refusals)
  local lines = {}
  for i, refusal in ipairs(refusals) do
    lines[i] = ("\n  %s: %s"):format(refusal.name, refusal.reason)
    outcomes_of(device)[refusal.key] = nil
    program.forget_verdict(refusal.request)
  end
  return errors.raise(
    "build",
    "no %s kernel works on %s; try `lunacl doctor`%s",
    family,
    device.name,
    table.concat(lines)
  )
end

--- The first of the recipes that works. The last is tried once more with no optimisation, which
--- is where compilers make most of their mistakes.
---@param device lunacl.Device
---@param family string
---@param recipes lunacl.Recipe[]
---@param refusals lunacl.Refusal[]? of variants that were tried before these
---@return lunacl.Built
---@return integer which of the recipes
function builder.first(device, family, recipes, refusals)
  local last = recipes[#recipes]
  local unoptimised = { name = last.name .. ", unoptimised", flags = ("%s -cl-opt-disable"):format(last.flags or "") }
  refusals = refusals or {}
  for i = 1, #recipes + 1 do
    local built, refusal = builder.try(device, recipes[i] or setmetatable(unoptimised, { __index = last }))
    if built then
      return built, math.min(i, #recipes)
    end
    refusals[#refusals + 1] = refusal
  end
  return builder.give_up(device, family, refusals), 0
end

--- The variants that others have stood in for on a device since its last reset, by name.
---@param device lunacl.Device
---@return lunacl.Refusal[]
function builder.refusals(device)
  local refusals = {}
  for _, outcome in pairs(outcomes_of(device)) do
    refusals[#refusals + 1] = outcome.reason and { name = outcome.name, reason = outcome.reason } or nil
  end
  table.sort(refusals, function(a, b)
    return a.name < b.name
  end)
  return refusals
end

return builder
