--- From a call and its walk to the source and the macros of its kernel.
local builder = require "lunacl.builder"
local core = require "lunacl.core"
local dtypes = require "lunacl.dtypes"
local errors = require "lunacl.errors"
local expressions = require "lunacl.array.expressions"
local kernel_files = require "lunacl.kernel_files"

local recipes = {}

local FAMILIES = { i = "SIGNED", u = "UNSIGNED", f = "FLOATING" }

local PARAMETERS = {
  SCALAR = ", TYPE operand#",
  DENSE = ", global const TYPE *operand#, long first#",
  ROWS = ", global const TYPE *operand#, long first#, long16 strides#",
  STRIDED = ", global const TYPE *operand#, long first#, long16 strides#",
}

--- operands.cl, and then code around the expression.
---@param call lunacl.Call
---@param frame string with VARIABLES and EXPRESSION in it
---@param separator string between the variables' declarations
---@return string
local function source_of(call, frame, separator)
  local expression, variables = call.expression, {}
  for i, name in ipairs(expression.variables) do
    variables[i] = "const T " .. name
  end
  local code = not expression.answer and expressions.lenient(expression.text, call.dtype)
    or dtypes.of[call.dtype].family ~= "f" and expression.integer_text
    or expression.text
  local own = frame:gsub("%u+", { VARIABLES = table.concat(variables, separator), EXPRESSION = code })
  return ("%s%s\n"):format(kernel_files.source "operands", own)
end

local FUNCTION = "INLINE RESULT lunacl_expression(VARIABLES) { return lunacl_result((EXPRESSION)); }"

--- What operands.cl needs to know of the types.
---@param call lunacl.Call
---@return table<string, integer|string|boolean>
local function type_defines(call)
  local operand, result = dtypes.of[call.dtype], dtypes.of[call.result]
  return {
    T = operand.c,
    FAMILY = FAMILIES[operand.family],
    RESULT = result.c,
    SATURATES = result.family ~= "f",
    WIDEST = call.info.float64 and "double" or "float",
    INDEX = "uint",
    LANES = 1,
    RANK = 1,
  }
end

--- What sets elementwise.cl and reduce.cl apart.
---@class lunacl.ArrayKernel
---@field file string
---@field form string for people
---@field suffixes string[] of its kernels' names
---@field defines table<string, integer|string|boolean>
---@field group integer
---@field multiplies boolean? whether its test takes a product
---@field is_right fun(built: lunacl.Built, call: lunacl.Call, walk: lunacl.Walk): boolean

---@param call lunacl.Call
---@param walk lunacl.Walk
---@param kernel lunacl.ArrayKernel
---@return lunacl.Recipe
function recipes.of(call, walk, kernel)
  local expression, defines, parameters, loads, values, names = call.expression, type_defines(call), {}, {}, {}, {}
  for i, mode in ipairs(walk.modes) do
    local c = dtypes.of[walk.dtypes[i]].c
    parameters[i] = PARAMETERS[mode]:gsub("TYPE", c):gsub("#", i)
    loads[i], values[i] = ("%s(%d, %s)"):format(mode, i, c), ("VALUE(%d)"):format(i)
  end
  defines.NAME, defines.INDEX = "array_" .. expression.name, walk.long and "ulong" or "uint"
  defines.LANES, defines.RANK = walk.lanes, walk.rank
  defines.OPERANDS, defines.LOADS = table.concat(parameters), table.concat(loads, " ")
  defines.VALUES = table.concat(values, ", ")
  for name, value in pairs(kernel.defines) do
    defines[name] = value
  end
  for i, suffix in ipairs(kernel.suffixes) do
    names[i] = defines.NAME .. suffix
  end

  local function understudy_is_right()
    local twin = setmetatable(
      { expression = expressions.understudy(expression, kernel.multiplies) },
      { __index = call }
    )
    return builder.try(call.device, recipes.of(twin, walk, kernel)) ~= nil
  end
  return {
    name = ("%s of %s, %s"):format(expression.name, call.dtype, kernel.form),
    source = source_of(call, FUNCTION, ", ") .. kernel_files.source(kernel.file),
    defines = defines,
    flags = call.info.exact_division and "-cl-fp32-correctly-rounded-divide-sqrt" or nil,
    kernels = names,
    group = kernel.group,
    elastic = true,
    is_right = not expression.answer and understudy_is_right or function(built)
      return kernel.is_right(built, call, walk)
    end,
    blame = not expression.answer and function(log)
      return understudy_is_right() and expressions.refuse(expression, call.dtype, log)
    end or nil,
  }
end

--- It tells whether the expression is a float, a uint64 or another integer, without computing it.
local PROBE = "kernel void probe(global char *kind) { typedef __typeof__(({ VARIABLES = 1; +(EXPRESSION); })) Own; "
  .. "*kind = (Own)0.5f != 0 ? 'f' : sizeof(Own) == 8 && (Own)-1 > 0 ? 'u' : 'i'; }"

--- The widest dtype of the kind that C gives a user's expression of integers.
---@param call lunacl.Call
---@return lunacl.Dtype
function recipes.dtype_of_value(call)
  local device, expression, known = call.device, call.expression, kernel_files.built_for(call.device)
  local key = table.concat({ "dtype", call.dtype, expression.text, table.unpack(expression.variables) }, "\0")
  if not known[key] then
    local source = source_of(call, PROBE, " = 1; ")
    local built, probe = pcall(device.kernel, device, source, { defines = type_defines(call) })
    if not built and errors.kind(probe) == "build" then
      expressions.refuse(expression, call.dtype, errors.message(probe))
    end
    local _ <close> = built and probe or error(probe, 0)
    local kind <close> = core.scratch(device, "int8", 1)
    probe({ 1, group = 1 }, kind)
    known[key] = ({ i = "int64", u = "uint64", f = call.info.float64 and "float64" or "float32" })[kind:read()]
      or errors.raise("build", "%s gives a wrong answer in the simplest kernel; try `lunacl doctor`", device.name)
  end
  return known[key]
end

return recipes
