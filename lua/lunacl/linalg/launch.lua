--- Building a variant's kernel, and launching it.
local access = require "lunacl.linalg.access"
local builder = require "lunacl.runtime.builder"
local ceil_div = require("lunacl.support.shapes").ceil_div
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local job_of = require "lunacl.linalg.job"
local kernel_files = require "lunacl.runtime.kernel_files"
local passes_trial = require "lunacl.linalg.trial"
local pieces = require "lunacl.runtime.pieces"
local plain = require "lunacl.linalg.plain"
local problem = require "lunacl.linalg.problem"
local watchdog = require "lunacl.runtime.watchdog"

local launch = {}

--- Queues the product. `extra` is the residual, or a separable filter's column.
---@alias lunacl.Launcher fun(x: lunacl.Buffer, w: lunacl.Buffer, y: lunacl.Buffer, bias: any, extra: any)

--- A variant, with its kernels.
---@class lunacl.Choice
---@field variant lunacl.Variant
---@field built lunacl.Built
---@field is_long boolean whether its indices are

---@class lunacl.LaunchOptions
---@field parts integer? in the place of the variant's, as is the next
---@field group_work number?
---@field maker lunacl.Maker? of the workspace
---@field is_apart boolean? gives each launch an event, so that it holds up no transfers but those of its buffers

---@param choice lunacl.Choice
---@param p lunacl.Problem
---@param options lunacl.LaunchOptions
---@return lunacl.ProductRun
local function run_of(choice, p, options)
  local variant = choice.variant
  local parts, step = options.parts or variant.parts, variant.step or 1
  local run = {
    parts = parts,
    part_depth = ceil_div(ceil_div(problem.extents(p).depth, step), parts) * step,
    band = variant.band and variant.band(p) or 1,
    -- An elastic variant may have been built with smaller groups.
    groups = variant.groups(p, parts) * ceil_div(variant.group, choice.built.group),
    group_work = options.group_work or variant.group_work,
    is_apart = options.is_apart,
    maker = options.maker or function(dtype, count)
      return core.maker(choice.built[1].device, dtype, count)
    end,
  }
  run.job = job_of(p, run, choice.is_long)
  return run
end

--- Where parts are merged, the launcher raises `out_of_memory` if there is no room for a workspace.
---@param choice lunacl.Choice
---@param p lunacl.Problem
---@param options lunacl.LaunchOptions?
---@return lunacl.Launcher
function launch.with(choice, p, options)
  local built, run = choice.built, run_of(choice, p, options or {})
  if choice.variant.tiling == "plain" then
    return plain.launcher(built, p, run)
  end
  local job = run.job
  local kernel = pieces.launcher(built[1], run.groups, built.group, run.groups * run.group_work, run.is_apart)
  if run.parts == 1 then
    return function(x, w, y, bias, extra)
      kernel(job, x, w, bias or w, extra or w, y)
    end
  end

  local extents = problem.extents(p)
  local rows = extents.stacks * extents.channels
  local groups = ceil_div(rows * extents.pixels, built.group) * extents.phases
  local count = run.parts * rows * extents.phases * ceil_div(extents.pixels, 4) * 4
  local merge = pieces.launcher(built[2], groups, built.group, watchdog.work(count, 4 * count), run.is_apart)
  local make = run.maker(p.real, count)
  return function(x, w, y, bias, extra)
    local sums <close> = make()
    kernel(job, x, w, w, w, sums)
    merge(job, sums, w, bias or w, extra or w, y)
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
  local can_split = variant.step or variant.tiling == "plain"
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
        local options = { parts = can_split and is_second and 2 or 1, group_work = 0, maker = maker }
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
