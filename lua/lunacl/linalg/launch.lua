--- A product's variant as the builder takes it, and its launches. Pure: no device is needed.
local access = require "lunacl.linalg.access"
local builder = require "lunacl.runtime.builder"
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local flags_of = require("lunacl.array.variants").flags
local job_of = require "lunacl.linalg.job"
local passes_trial = require "lunacl.linalg.trial"
local plain = require "lunacl.linalg.plain"
local problem = require "lunacl.linalg.problem"
local render = require "lunacl.array.render"
local sample = require "lunacl.array.trials.sample"
local walk = require "lunacl.array.walk"
local watchdog = require "lunacl.runtime.watchdog"
local with = require("lunacl.plan.nodes").with

local launch = {}

--- What a product works on. The kernels take only the first element's place from a view.
---@class lunacl.ProductArrays
---@field x lunacl.View
---@field w lunacl.View
---@field y lunacl.View
---@field bias lunacl.View?
---@field extra lunacl.View? the residual, or a separable filter's column
---@field epilogue lunacl.Epilogue?
---@field start integer? the number of its first result, for the epilogue

--- The sums that a variant's parts keep in a workspace.
---@param p lunacl.Problem
---@param parts integer
---@return integer
function launch.partial_sums(p, parts)
  local extents = problem.extents(p)
  return parts > 1 and parts * extents.stacks * extents.channels * extents.phases * ceil_div(extents.pixels, 4) * 4 or 0
end

--- A function that adds a launch of one of a build's kernels, with a product's arguments and then any others.
---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Problem
---@param arrays lunacl.ProductArrays
---@param fields {parts: integer, part_depth: integer, band: integer} of the Job
---@return fun(kernel: integer, groups: integer, work: number, x: lunacl.View, y: lunacl.View, ...: any)
function launch.adder(plan, build, p, arrays, fields)
  local w, epilogue = arrays.w, arrays.epilogue
  local job = job_of(p, with(fields, { walk = epilogue and walk.fields(epilogue.axes), start = arrays.start or 0 }))
  return function(kernel, groups, work, x, y, ...)
    local arguments =
      { x, w, arrays.bias or w, arrays.extra or w, y, table.unpack(epilogue and epilogue.bound.arguments or {}) }
    table.move({ ... }, 1, select("#", ...), #arguments + 1, arguments)
    plan:launch(build, { kernel = kernel, groups = groups, work = work, job = job }, table.unpack(arguments))
  end
end

--- Adds the launches of a build for a problem.
---@param plan lunacl.Plan
---@param build lunacl.Build
---@param p lunacl.Problem
---@param arrays lunacl.ProductArrays
---@param parts integer? in the place of the variant's
function launch.add(plan, build, p, arrays, parts)
  local variant = build.variant --[[@as lunacl.ProductVariant]]
  local extents, step = problem.extents(p), variant.step or 1
  parts = parts or variant.parts
  if variant.add then
    plan.purpose = access.weights_key(p)
    return variant.add(plan, build, p, arrays, parts)
  end
  local job = {
    parts = parts,
    part_depth = ceil_div(ceil_div(extents.depth, step), parts) * step,
    band = variant.band and variant.band(p) or 1,
  }
  local add = launch.adder(plan, build, p, arrays, job)
  -- An elastic variant may have been built with smaller groups.
  local groups = variant.groups(p, parts) * ceil_div(variant.group, build.group)
  if variant.tiling == "plain" then
    return plain.add(plan, build, p, job, groups, arrays, add)
  end
  local count = launch.partial_sums(p, parts)
  local sums = count > 0 and plan:workspace(p.real, count)
  add(1, groups, groups * variant.group_work, arrays.x, sums or arrays.y)
  if sums then
    local merging = ceil_div(extents.stacks * extents.channels * extents.pixels, build.group) * extents.phases
    add(2, merging, watchdog.work(count, 4 * count), sums, arrays.y)
  end
end

---@param p lunacl.Problem
---@param variant lunacl.ProductVariant
---@param defines table<string, any>
---@return string
local function name_of(p, variant, defines)
  return ("%s %s%s, of %s to %s in %s%s%s%s%s"):format(
    p.separable and "separable filter" or p.border and "filter" or p.operation == "conv" and "layer" or "matmul",
    variant.tiling,
    variant.name,
    p.input,
    p.output,
    p.real,
    (p.phased and ", transposed" or "") .. (#p.axes > 1 and (", on %d axes"):format(#p.axes) or ""),
    variant.defines.CARRY_EVERY > 0 and ", for long sums" or "",
    defines.INDEX == "long" and ", with long indices" or "",
    defines.EPILOGUE and ", with an epilogue" or ""
  )
end

--- The macros of product.cl that the problem decides.
---@param p lunacl.Problem
---@param epilogue lunacl.Epilogue?
---@return table<string, any>
function launch.defines(p, epilogue)
  local wraps, output = dtypes.of[p.real].family ~= "f", dtypes.of[epilogue and epilogue.formula.dtype or p.output]
  return with(epilogue and epilogue.defines or { INDEX = "int" }, {
    OPERATION = p.operation,
    REAL = dtypes.of[p.real].compute,
    INPUT = dtypes.of[p.input].storage,
    WEIGHT = dtypes.of[p.weight].storage,
    OUTPUT = output.storage,
    HALVES = dtypes.of[p.input].is_half and p.input or nil,
    HALF_OUTPUT = output.is_half and output.name or nil,
    WRAPS = wraps,
    ROUNDS = not wraps and output.family ~= "f",
    INDEX = access.needs_long_indices(p) and "long" or nil,
    AXES = #p.axes,
    PHASED = p.phased == true,
    FILTERS = p.border ~= nil,
    SEPARABLE = p.separable == true,
    EPILOGUE = epilogue ~= nil,
  })
end

--- The variant with all that the builder needs.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param variant lunacl.ProductVariant
---@param epilogue lunacl.Epilogue?
---@return lunacl.Variant
function launch.completed(info, p, variant, epilogue)
  if epilogue and variant.epilogue_defines then
    epilogue = with(epilogue, { defines = with(epilogue.defines, variant.epilogue_defines(p, epilogue)) })
  end
  local defines, formula = with(launch.defines(p, epilogue), with(variant.defines, {})), epilogue and epilogue.formula
  local kernel = variant.files[#variant.files]:gsub(".*/", p.operation .. "_")
  local files = formula and { "array/walk" } or { "common/macros", "common/halves" }
  if not variant.has_own_job then
    table.move({ "matmul/product", formula and "matmul/epilogue" }, 1, 2, #files + 1, files)
  end
  local can_split = variant.step or variant.tiling == "plain"
  return with(variant, {
    name = name_of(p, variant, defines),
    prelude = formula and render.prelude(formula.dtype) .. render.formula(info, formula),
    files = table.move(variant.files, 1, #variant.files, #files + 1, files),
    defines = defines,
    flags = flags_of(info, defines),
    kernels = variant.kernels or { kernel, variant.step and p.operation .. "_merge" or nil },
    elastic = variant.tiling == "plain",
    has_job = true,
    is_transient = formula ~= nil,
    is_right = function(build)
      local function add(plan, own, is_second, arrays)
        launch.add(plan, build, own, arrays, can_split and is_second and 2 or 1)
      end
      if passes_trial(build, p, variant.trial, add, epilogue) then
        return true
      end
      local understudy = formula
        and not formula.is_understudy
        and with(epilogue or {}, { formula = sample.understudy(formula) })
      return understudy and builder.build(build[1].device, launch.completed(info, p, variant, understudy)) ~= nil
        or false
    end,
  }) --[[@as lunacl.Variant]]
end

return launch
