--- Building a variant's kernel, and launching it.
local access = require "lunacl.linalg.access"
local builder = require "lunacl.runtime.builder"
local ceil_div = require("lunacl.support.shapes").ceil_div
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local job_of = require "lunacl.linalg.job"
local kernel_files = require "lunacl.runtime.kernel_files"
local passes_trial = require "lunacl.linalg.trial"
local problem = require "lunacl.linalg.problem"

local launch = {}

--- Queues the product. `extra` is the residual, or a separable filter's column.
---@alias lunacl.Launcher fun(x: lunacl.Buffer, w: lunacl.Buffer, y: lunacl.Buffer, bias: any, extra: any)

--- A variant, with its kernels.
---@class lunacl.Choice
---@field variant lunacl.Variant
---@field built lunacl.Built
---@field is_long boolean whether its indices are

---@class lunacl.LaunchOptions
---@field parts integer? in the place of the variant's
---@field maker lunacl.Maker? of the workspace
---@field is_apart boolean? gives each launch an event, so that it holds up no transfers but those of its buffers

--- With more than one part, the launcher raises `out_of_memory` if there is no room for a workspace.
---@param choice lunacl.Choice
---@param p lunacl.Problem
---@param options lunacl.LaunchOptions?
---@return lunacl.Launcher
function launch.with(choice, p, options)
  options = options or {}
  local variant, built, extents = choice.variant, choice.built, problem.extents(p)
  local parts, step = options.parts or variant.parts, variant.step or 1
  local job = job_of(p, {
    parts = parts,
    part_depth = ceil_div(ceil_div(extents.depth, step), parts) * step,
    band = variant.band and variant.band(p) or 1,
  }, choice.is_long)
  local items = variant.groups(p, parts) * built.group
  local function starter(kernel)
    return options.is_apart and function(...)
      kernel:start(...):free()
    end or kernel
  end
  local kernel = starter(built[1])
  if parts == 1 then
    return function(x, w, y, bias, extra)
      kernel(items, job, x, w, bias or w, extra or w, y)
    end
  end

  local rows = extents.stacks * extents.channels
  local merge, merging = starter(built[2]), ceil_div(rows * extents.pixels, built.group) * built.group * extents.phases
  local count = parts * rows * extents.phases * ceil_div(extents.pixels, 4) * 4
  local make = options.maker and options.maker(p.real, count) or core.maker(built[1].device, p.real, count)
  return function(x, w, y, bias, extra)
    local sums <close> = make()
    kernel(items, job, x, w, w, w, sums)
    merge(merging, job, sums, w, bias or w, extra or w, y)
  end
end

---@param p lunacl.Problem
---@param variant lunacl.Variant
---@param is_long boolean
---@return string
local function name_of(p, variant, is_long)
  return ("%s %s%s, of %s to %s in %s%s%s%s"):format(
    p.separable and "separable filter" or p.border and "filter" or p.operation == "conv" and "layer" or "matmul",
    variant.tiling,
    variant.name,
    p.input,
    p.output,
    p.real,
    (p.phased and ", transposed" or "") .. (#p.axes > 1 and (", on %d axes"):format(#p.axes) or ""),
    variant.defines.CARRY_EVERY > 0 and ", for long sums" or "",
    is_long and ", with long indices" or ""
  )
end

--- The macros of product.cl that the problem decides.
---@param p lunacl.Problem
---@return table<string, any>
function launch.defines(p)
  local wraps = dtypes.of[p.real].family ~= "f"
  return {
    OPERATION = p.operation,
    REAL = dtypes.of[p.real].compute,
    INPUT = dtypes.of[p.input].storage,
    WEIGHT = dtypes.of[p.weight].storage,
    OUTPUT = dtypes.of[p.output].storage,
    HALVES = dtypes.of[p.input].is_half and p.input or nil,
    HALF_OUTPUT = dtypes.of[p.output].is_half and p.output or nil,
    WRAPS = wraps,
    ROUNDS = not wraps and dtypes.of[p.output].family ~= "f",
    INDEX = access.needs_long_indices(p) and "long" or "int",
    AXES = #p.axes,
    PHASED = p.phased == true,
    FILTERS = p.border ~= nil,
    SEPARABLE = p.separable == true,
  }
end

---@param p lunacl.Problem
---@param variant lunacl.Variant
---@return lunacl.Recipe
function launch.recipe(p, variant)
  local defines = launch.defines(p)
  local is_long = defines.INDEX == "long"
  for name, value in pairs(variant.defines) do
    defines[name] = value
  end
  local kernel = variant.files[#variant.files]:gsub(".*/", p.operation .. "_")
  return {
    name = name_of(p, variant, is_long),
    source = kernel_files.source("common/macros", "common/halves", "matmul/product", table.unpack(variant.files)),
    defines = defines,
    kernels = { kernel, variant.step and p.operation .. "_merge" or nil },
    group = variant.group,
    local_memory = variant.local_memory,
    elastic = variant.tiling == "plain",
    is_right = function(built)
      return passes_trial(built[1].device, p, variant.trial, function(own, is_second, maker)
        local options = { parts = variant.step and is_second and 2 or 1, maker = maker }
        return launch.with({ variant = variant, built = built, is_long = is_long }, own, options)
      end)
    end,
  }
end

--- A variant's kernels, built and tested on first use; or nil and why they cannot be trusted.
---@param device lunacl.Device
---@param p lunacl.Problem
---@param variant lunacl.Variant
---@return lunacl.Choice?
---@return lunacl.Refusal?
function launch.build(device, p, variant)
  local built, refusal = builder.try(device, launch.recipe(p, variant))
  return built and { variant = variant, built = built, is_long = access.needs_long_indices(p) }, refusal
end

return launch
