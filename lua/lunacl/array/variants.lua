--- What the variants of all array kernels share: their sources, and their tests. Pure: no device is needed.
local builder = require "lunacl.runtime.builder"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local expressions = require "lunacl.array.expressions"
local render = require "lunacl.array.render"
local sample = require "lunacl.array.trials.sample"
local walk = require "lunacl.array.walk"
local with = require("lunacl.plan.nodes").with

local variants = {}

--- One way to build and launch a family's kernel. It depends on no shape, but for its indexing.
---@class lunacl.ArrayVariant
---@field name string for people
---@field files string[] after walk.cl; in kernels/array/, unless they name a folder
---@field kernels string[]? their names, unless it is the formula's one
---@field defines table<string, any> integers, strings and booleans
---@field indexing lunacl.Indexing
---@field group integer
---@field is_rigid boolean? whether it needs that very group
---@field tile integer? elements of a work-group, in a scan whose groups wait for each other
---@field keeps_all boolean? whether it sorts only whole rows whose elements lie side by side
---@field multiplies boolean? whether its test takes a product
---@field add fun(plan: lunacl.Plan, build: lunacl.ArrayBuild, ...) adds its launches, from the family's arguments

---@class lunacl.ArrayBuild: lunacl.Build
---@field variant lunacl.ArrayVariant

--- A family of array kernels, for some dtypes and a formula.
---@class lunacl.ArrayFamily
---@field family string
---@field name string for people
---@field stored lunacl.Dtype of the result
---@field formula lunacl.Formula?
---@field variants lunacl.ArrayVariant[] best first
---@field is_right fun(build: lunacl.ArrayBuild, formula: lunacl.Formula): boolean? nil if its answer proves nothing

--- The greatest power of two up to a number, or 1.
---@param most integer
---@return integer
function variants.power_of_two(most)
  local power = 1
  while 2 * power <= most do
    power = 2 * power
  end
  return power
end

--- The bytes of the largest element that a formula loads or gives.
---@param formula lunacl.Formula
---@return integer
function variants.widest(formula)
  local size = dtypes.of[formula.dtype].size
  for _, term in ipairs(formula.arrays) do
    size = math.max(size, dtypes.of[term.dtype].size)
  end
  return size
end

--- Those of every program that a plan launches, so that any can be built together.
---@param info lunacl.DeviceInfo
---@param defines table<string, any>? of the program. Khronos's shuffles are not in OpenCL C 1.2.
---@return string?
function variants.flags(info, defines)
  local flags = info.exact_division and "-cl-fp32-correctly-rounded-divide-sqrt" or nil
  return defines and defines.SHUFFLES == "KHRONOS" and (flags or "") .. " -cl-std=CL3.0" or flags
end

--- Drivers fail in several ways on too many arguments, and some take more than they say. So operands are counted
--- only after a failure.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param indexing lunacl.Indexing
---@param message string
local function explain(info, formula, indexing, message)
  local bytes = walk.argument_bytes(indexing)
  local arrays, numbers = #formula.arrays, #formula.inputs - #formula.arrays
  if bytes.fixed + arrays * bytes.array + numbers * bytes.number > info.max_parameter_size then
    errors.invalid(
      "%s has %d operands, which is too many for one kernel on %s, whose arguments may take %d bytes; "
        .. "split the expression, or write it for cl.fuse, which takes any number (%s)",
      formula.name,
      #formula.inputs,
      info.name,
      info.max_parameter_size,
      message:match "[^\n]*"
    )
  end
end

--- The code before the files, which all of a family's variants have.
---@param info lunacl.DeviceInfo
---@param family lunacl.ArrayFamily
---@param formula lunacl.Formula?
---@return string
local function prelude_of(info, family, formula)
  return render.prelude(family.stored) .. (formula and render.formula(info, formula, family.family == "fold") or "")
end

--- The variant with all that the builder needs.
---@param info lunacl.DeviceInfo
---@param device lunacl.Device?
---@param family lunacl.ArrayFamily
---@param own lunacl.ArrayVariant
---@param formula lunacl.Formula?
---@param prelude string for that
---@return lunacl.Variant
local function completed(info, device, family, own, formula, prelude)
  local files = { "array/walk" }
  local defines = with({ LANES = 1, SPLATS = 0 }, with(own.indexing, with(own.defines, {})))
  defines.NAME = formula and "array_" .. formula.name
  for i, file in ipairs(own.files) do
    files[i + 1] = file:find "/" and file or "array/" .. file
  end
  local function understudy_is_right()
    local understudy = sample.understudy(formula --[[@as lunacl.Formula]], own.multiplies)
    local variant = completed(info, device, family, own, understudy, prelude_of(info, family, understudy))
    return builder.build(device --[[@as lunacl.Device]], variant) ~= nil
  end
  local last = formula and formula.steps[#formula.steps] or {}
  return with(own, {
    name = ("%s, %s"):format(family.name, own.name),
    prelude = prelude,
    files = files,
    defines = defines,
    flags = variants.flags(info, defines),
    kernels = own.kernels or { defines.NAME },
    elastic = not own.is_rigid,
    has_job = true,
    is_transient = formula and formula.is_transient,
    is_right = function(build)
      local verdict = family.is_right(build, formula --[[@as lunacl.Formula]])
      local is_open = formula and not formula.is_understudy and (verdict == nil or formula.is_uncertain)
      return verdict or is_open and not (formula and formula.is_steady) and understudy_is_right() or false
    end,
    blame = last.operator and not last.operator.answer and function(log)
      return understudy_is_right() and expressions.refuse(last.operator, last.sources[1].dtype, log)
    end or nil,
    explain = formula and function(message)
      explain(info, formula, own.indexing, message)
    end,
  }) --[[@as lunacl.Variant]]
end

--- Adds the launches of the first variant that is not refused.
---@param plan lunacl.Plan
---@param family lunacl.ArrayFamily
---@param ... any what its `add` takes after the build
function variants.add(plan, family, ...)
  local list, prelude = {}, prelude_of(plan.info, family, family.formula)
  for i, own in ipairs(family.variants) do
    list[i] = completed(plan.info, plan.device, family, own, family.formula, prelude)
  end
  local build = plan:choose(family.family, list) --[[@as lunacl.ArrayBuild]]
  build.variant.add(plan, build, ...)
end

return variants
