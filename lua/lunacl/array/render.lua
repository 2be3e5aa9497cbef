--- A formula as OpenCL C, for the kernels that map, fold, scan and count. Pure: no device is needed.
local dtypes = require "lunacl.support.dtypes"
local kernel_files = require "lunacl.runtime.kernel_files"
local number = require("lunacl.runtime.defines").number

local render = {}

--- Code that gives an element's bits, from code that gives its value.
---@param dtype lunacl.Dtype
---@param value string
---@return string
local function packed(dtype, value)
  return (dtypes.of[dtype].is_half and "to_%s(%s)" or "%.0s(%s)"):format(dtype, value)
end

--- The reverse. Any byte but 0 is true.
---@param dtype lunacl.Dtype
---@param bits string
---@return string
local function unpacked(dtype, bits)
  return (dtypes.of[dtype].is_half and "from_%s(%s)" or dtype == "bool" and "%.0s(%s != 0)" or "%.0s%s"):format(
    dtype,
    bits
  )
end

--- What every array kernel starts with. STORED holds a `dtype`, by way of PACKED and UNPACKED.
---@param dtype lunacl.Dtype
---@return string
function render.prelude(dtype)
  return kernel_files.source("common/macros", "common/halves")
    .. ("#define STORED %s\n#define PACKED(value) %s\n#define UNPACKED(bits) %s\n"):format(
      dtypes.of[dtype].storage,
      packed(dtype, "value"),
      unpacked(dtype, "(bits)")
    )
end

---@param value string
---@param from lunacl.DtypeInfo
---@param to lunacl.DtypeInfo
---@return string
local function converted(value, from, to)
  if to.family == "b" then
    return value .. " != 0"
  elseif to.is_half then
    local is_close = to.name == "float16" and from.name == "float64"
    return unpacked(to.name, packed(to.name, is_close and ("without_ties(%s)"):format(value) or value))
  elseif from.family == "f" and to.family ~= "f" then
    -- Mesa's compiler crashes on char if NaN is dealt with after the conversion.
    return ("convert_%s_sat(%s != %s ? 0 : %s)"):format(to.compute, value, value, value)
  end
  return value
end

---@param value number
---@param info lunacl.DtypeInfo
---@return string
function render.constant(value, info)
  local spelt = number(dtypes.stored(value, info.name))
  return spelt .. (info.compute == "float" and spelt:find "%d" and "f" or "")
end

--- Sets T, and gives the files that an operation of that type needs, if the program lacks them.
---@param info lunacl.DeviceInfo
---@param operation lunacl.Operation
---@param operands lunacl.DtypeInfo
---@param result lunacl.DtypeInfo
---@param divided table<string, boolean> the types that have division.cl
---@return string
function render.setting(info, operation, operands, result, divided)
  local text = ("#undef T\n#define T %s\n#undef FAMILY\n#define FAMILY '%s'\n"):format(
    operands.compute,
    operands.family
  )
  if (operation.divides or not operation.answer) and not divided[operands.compute] then
    text, divided[operands.compute] = text .. kernel_files.source "array/division", true
  end
  if operation.answer then
    return text
  end
  return ("%s#define RESULT %s\n#define SATURATES %d\n#define WIDEST %s\n%s"):format(
    text,
    result.compute,
    result.family == "f" and 0 or 1,
    info.float64 and "double" or "float",
    kernel_files.source "array/expression"
  )
end

--- A function for one operation, so that its text knows its own variables and no others.
---@param name string
---@param node lunacl.Node
---@return string
local function function_of(name, node)
  local operation = node.operation --[[@as lunacl.Operation]]
  local parameters = {}
  for i, source in ipairs(node.sources) do
    parameters[i] = ("const %s %s"):format(dtypes.of[source.dtype].compute, operation.variables[i])
  end
  local family = dtypes.of[node.sources[#node.sources].dtype].family
  local text = family == "b" and operation.bool_text or family ~= "f" and operation.integer_text or operation.text
  if not operation.answer then
    text = (node.dtype == "bool" and "(%s) != 0" or "lunacl_result((%s))"):format(text)
  end
  return ("INLINE %s %s(%s) { return %s; }\n"):format(
    dtypes.of[node.dtype].compute,
    name,
    table.concat(parameters, ", "),
    text
  )
end

--- The macros that walk.cl lists, and the parameters of lunacl_formula.
---@param formula lunacl.Formula
---@return string macros
---@return string parameters
local function operands_of(formula)
  local declared, arrays, values, parameters = {}, {}, {}, {}
  for i, node in ipairs(formula.inputs) do
    local name, type = "operand" .. i, dtypes.of[node.dtype][node.value and "compute" or "storage"]
    declared[i] = (node.value and ", %s %s" or ", global const %s *%s"):format(type, name)
    arrays[#arrays + 1] = not node.value and ("DO(%d, %s, %s)"):format(#arrays + 1, type, name) or nil
    values[i] = node.value and name or ("GET(%d, %s)"):format(#arrays, name)
    parameters[i] = type .. " " .. name
  end
  local macros = "#define OPERANDS %s\n#define EACH_ARRAY(DO) %s\n#define VALUE(GET) lunacl_formula(%s)\n"
  return macros:format(table.concat(declared), table.concat(arrays, " "), table.concat(values, ", ")),
    table.concat(parameters, ", ")
end

--- What follows the prelude. Each step is rounded as if it were stored, so fusing changes no result.
---@param info lunacl.DeviceInfo
---@param formula lunacl.Formula
---@return string
function render.formula(info, formula)
  local functions, lines, names, divided, is_own = {}, {}, {}, {}, true
  for i, node in ipairs(formula.inputs) do
    names[node] = "operand" .. i
  end
  for i, node in ipairs(formula.steps) do
    local own, operation = dtypes.of[node.dtype], node.operation
    local value
    if operation then
      local name, sources, operands = "lunacl_step" .. i, {}, dtypes.of[node.sources[#node.sources].dtype]
      for j, source in ipairs(node.sources) do
        sources[j] = names[source]
      end
      functions[#functions + 1] = render.setting(info, operation, operands, own, divided) .. function_of(name, node)
      value, is_own = ("%s(%s)"):format(name, table.concat(sources, ", ")), is_own and operation.answer ~= nil
      value = own.is_half and i < #formula.steps and converted(value, own, own) or value
    elseif node.sources then
      value = converted(names[node.sources[1]], dtypes.of[node.sources[1].dtype], own)
    elseif node.position then
      value = node.value and names[node] or unpacked(node.dtype, names[node])
      value = node.value and own.is_half and converted(value, own, own) or value
    else
      value = render.constant(node.value --[[@as number]], own)
    end
    names[node] = "v" .. i
    lines[i] = ("  const %s v%d = %s;\n"):format(own.compute, i, value)
  end
  local macros, parameters = operands_of(formula)
  return ("%s%sINLINE %s lunacl_formula(%s) {\n%s  return v%d;\n}\n%s"):format(
    is_own and "#pragma OPENCL FP_CONTRACT OFF\n" or "",
    table.concat(functions),
    dtypes.of[formula.dtype].compute,
    parameters,
    table.concat(lines),
    #lines,
    macros
  )
end

return render
