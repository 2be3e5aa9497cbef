--- The forms that an array kernel can take, as recipes for the builder.
local builder = require "lunacl.runtime.builder"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local expressions = require "lunacl.array.expressions"
local kernel_files = require "lunacl.runtime.kernel_files"
local render = require "lunacl.array.render"
local sample = require "lunacl.array.trials.sample"
local walk = require "lunacl.array.walk"

local forms = {}

--- One way to build and launch a family's kernel. It depends on no shape, but for its indexing.
---@class lunacl.Form
---@field name string for people
---@field files string[] after walk.cl; in kernels/array/, unless they name a folder
---@field kernels string[]? their names, unless it is the formula's one
---@field defines table<string, any> integers, strings and booleans
---@field indexing lunacl.Indexing
---@field group integer
---@field is_rigid boolean? whether it needs that very group
---@field multiplies boolean? whether its test takes a product
---@field launcher function gives the function that launches it on some arrays; each family has its own parameters

--- What a family asks the builder for.
---@class lunacl.Order
---@field family string
---@field name string for people
---@field stored lunacl.Dtype of the result
---@field formula lunacl.Formula?
---@field forms lunacl.Form[] best first
---@field is_right fun(built: lunacl.Built, form: lunacl.Form, formula: lunacl.Formula): boolean?

--- Gives a function that makes a launch's workspace.
---@alias lunacl.Maker fun(dtype: lunacl.Dtype, count: integer): fun(): lunacl.Buffer

---@param device lunacl.Device
---@return lunacl.Maker
function forms.maker(device)
  return function(dtype, count)
    return core.maker(device, dtype, count)
  end
end

--- The greatest power of two up to a number, or 1.
---@param most integer
---@return integer
function forms.power_of_two(most)
  local power = 1
  while 2 * power <= most do
    power = 2 * power
  end
  return power
end

--- The bytes of the largest element that a formula loads or gives.
---@param formula lunacl.Formula
---@return integer
function forms.widest(formula)
  local size = dtypes.of[formula.dtype].size
  for _, node in ipairs(formula.arrays) do
    size = math.max(size, dtypes.of[node.dtype].size)
  end
  return size
end

---@param info lunacl.DeviceInfo
---@param order lunacl.Order
---@param form lunacl.Form
---@param formula lunacl.Formula?
---@param device lunacl.Device? needed for the test
---@return lunacl.Recipe
function forms.recipe(info, order, form, formula, device)
  local defines, files = { LANES = 1, SPLATS = 0, NAME = formula and "array_" .. formula.name }, { "array/walk" }
  for _, macros in ipairs { form.indexing, form.defines } do
    for name, value in pairs(macros) do
      defines[name] = value
    end
  end
  for i, file in ipairs(form.files) do
    files[i + 1] = file:find "/" and file or "array/" .. file
  end

  local function understudy_is_right()
    ---@cast device lunacl.Device
    ---@cast formula lunacl.Formula
    local understudy = sample.understudy(formula, form.multiplies)
    return builder.try(device, forms.recipe(info, order, form, understudy, device)) ~= nil
  end
  local last = formula and formula.steps[#formula.steps] or {}
  return {
    name = ("%s, %s"):format(order.name, form.name),
    source = render.prelude(order.stored) .. (formula and render.formula(info, formula) or "") .. kernel_files.source(
      table.unpack(files)
    ),
    defines = defines,
    flags = info.exact_division and "-cl-fp32-correctly-rounded-divide-sqrt" or nil,
    kernels = form.kernels or { defines.NAME },
    group = form.group,
    elastic = not form.is_rigid,
    is_transient = formula and formula.is_transient,
    is_right = function(built)
      local verdict = order.is_right(built, form, formula --[[@as lunacl.Formula]])
      return verdict or verdict == nil and understudy_is_right()
    end,
    blame = last.operation and not last.operation.answer and function(log)
      return understudy_is_right() and expressions.refuse(last.operation, last.sources[1].dtype, log)
    end or nil,
  }
end

--- Drivers fail in several ways on too many arguments, and some take more than they say. So operands are counted
--- only after a failure.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@param indexing lunacl.Indexing
---@param err any from building its forms
---@return any # never
local function explain(info, formula, indexing, err)
  local bytes = walk.argument_bytes(indexing)
  local arrays, numbers = #formula.arrays, #formula.inputs - #formula.arrays
  local kind, message = errors.kind(err), errors.message(err)
  local is_refused = kind == "invalid" or kind == "build" and message:find "^no %l+ kernel works"
  if is_refused and bytes.fixed + arrays * bytes.array + numbers * bytes.number > info.max_parameter_size then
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
  error(err, 0)
end

--- The launcher of the first form that works on the device.
---@param device lunacl.Device
---@param info lunacl.DeviceInfo
---@param order lunacl.Order
---@param ... any what a form's launcher takes after its kernels
---@return function
function forms.launcher(device, info, order, ...)
  local recipes = {}
  for i, form in ipairs(order.forms) do
    recipes[i] = forms.recipe(info, order, form, order.formula, device)
  end
  local ok, built, which = pcall(builder.first, device, order.family, recipes)
  if not ok then
    return order.formula and explain(info, order.formula, order.forms[#recipes].indexing, built) or error(built, 0)
  end
  return order.forms[which].launcher(built, ...)
end

return forms
