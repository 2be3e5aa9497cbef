--- A user's OpenCL C expression: checking it, and saying what is wrong with it. Pure: no device is needed.
local check = require "lunacl.support.check"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local trim = require("lunacl.support.text").trim

local expressions = {}

---@class lunacl.Expression
---@field name string of its kernel
---@field variables string[]
---@field text string in OpenCL C, on one line
---@field dtype lunacl.Dtype? of the result; by default that of the operands

--- Whether some text is made of variables, numbers and calls, and has no two words in a row as prose does.
---@param text string
---@param is_variable table<string, boolean>
---@return boolean
local function reads_as_code(text, is_variable)
  for word, following in text:gmatch "%f[%w_]([%a_][%w_]*)%s*(%(?)" do
    if not is_variable[word] and following == "" and word ~= "T" then
      return false
    end
  end
  return text:find "^%s*%-?[%w_(.]" ~= nil and not text:find "[%w_]%s+[%w_]"
end

--- The code alone, on one line.
---@param text string
---@param is_variable table<string, boolean>
---@return string
local function without_comments(text, is_variable)
  local code, position = "", 1
  while true do
    local start, kind = text:match("()/([/*])", position)
    code = code .. text:sub(position, (start or 0) - 1) .. " "
    if not start then
      return code:gsub("[%c%s]+", " "):match "^.*[^; ]" or ""
    end
    local comment, after = text:match(kind == "/" and "^([^\n]*)()" or "^(.-)%*/()", start + 2)
    if not comment then
      errors.invalid "expression opens a comment with /* and does not close it"
    elseif kind == "/" and code:find "[%w_).][ \t]*$" and reads_as_code(comment:gsub("/[/*].*", ""), is_variable) then
      errors.invalid(
        "in expression %s, // starts a comment in C; floor_divide(a, b) divides, and /* */ holds a comment",
        check.show(text)
      )
    end
    position = after
  end
end

---@param variables any
---@param text any
---@param options any
---@param name string
---@return lunacl.Expression
function expressions.check(variables, text, options, name)
  options = check.options(options, { "dtype", "name" })
  local names, seen = {}, {}
  for field in (check.type(variables, "variables", "string") .. ","):gmatch "([^,]*)," do
    local variable = trim(field)
    if not variable:find "^[%a_][%w_]*$" or seen[variable] then
      errors.invalid(
        'variables must be distinct names with commas between them, such as "a, x, y"; got %s',
        check.show(variables)
      )
    end
    names[#names + 1], seen[variable] = variable, true
  end
  name = check.kernel_name(options.name, name)
  local code = without_comments(check.type(text, "expression", "string"), seen)
  return {
    name = name,
    variables = names,
    text = code,
    dtype = options.dtype ~= nil and dtypes.check(options.dtype, "dtype") or nil,
  }
end

local LENIENT = { max = true, min = true, clamp = true, fabs = true }

--- The code with expression.cl's stand-ins for the functions that refuse mixed types. C would turn a
--- negative difference of uint32 or uint64 into a huge one, so for those the refusal is worth keeping.
---@param code string
---@param dtype lunacl.Dtype
---@return string
local function lenient(code, dtype)
  if dtype == "uint32" or dtype == "uint64" then
    return code
  end
  return (
    code:gsub("%f[%w_]([%w_]+)(%s*%()", function(word, rest)
      return LENIENT[word] and "lunacl_" .. word .. rest or nil
    end)
  )
end

--- OpenCL's functions of the bits or the range of a type. Those that start with as_ are such too.
local OF_A_WIDTH = {}
for name in ("popcount clz ctz rotate upsample bitselect select sizeof hadd rhadd"):gmatch "%S+" do
  OF_A_WIDTH[name] = true
end
for name in ("add_sat sub_sat mad_sat mul_hi mad_hi mul24 mad24"):gmatch "%S+" do
  OF_A_WIDTH[name] = true
end

--- Code for operands that were widened, in which those functions still see the operands' own type.
---@param code string
---@param casts table<string, string> of each variable to that type
---@return string
local function with_own_width(code, casts)
  return (
    code:gsub("%f[%w_.]([%a_][%w_]*)( ?%b())", function(name, arguments)
      local is_own = OF_A_WIDTH[name] or name:find "^as_"
      return name .. (is_own and arguments:gsub("%f[%w_.][%a_][%w_]*", casts) or with_own_width(arguments, casts))
    end)
  )
end

--- The expression as an operator.
---@param expression lunacl.Expression
---@param own lunacl.Dtype in which its operands meet
---@param dtype lunacl.Dtype in which it is computed: the same, or a wider one
---@return lunacl.Operator
---@return boolean narrows whether the code converts operands back to their own dtype
function expressions.operator(expression, own, dtype)
  local code, narrows = expression.text, false
  if own ~= dtype then
    local type, casts = dtypes.of[own].compute, {}
    for _, variable in ipairs(expression.variables) do
      casts[variable] = ("((%s)%s)"):format(type, variable)
    end
    code = with_own_width(code, casts)
    narrows, code = code ~= expression.text, code:gsub("%f[%w_.]T%f[^%w_]", type)
  end
  return {
    name = expression.name,
    variables = expression.variables,
    text = lenient(code, dtype),
    written = expression.text,
    dtype = expression.dtype,
  },
    narrows
end

--- What to try, by a pattern in the compiler's log or in the code.
local HINTS = {
  { log = "ambiguous", hint = "Give a function arguments of one type, as in sqrt((float)x) or max(x, (T)0)." },
  { log = "invalid operands", code = "%^", hint = "In C, ^ is exclusive or; pow(x, y) raises to a power." },
  { log = "invalid operands", code = "%%", hint = "In C, % takes only integers; modulo(x, y) takes any." },
  { log = "", code = "~=", hint = "C writes != for ~=." },
}

--- Raises the compiler's complaint.
---@param expression lunacl.Operator
---@param dtype lunacl.Dtype
---@param log string
---@return any # never
function expressions.refuse(expression, dtype, log)
  local lines = {}
  for _, case in ipairs(HINTS) do
    lines[#lines + 1] = log:find(case.log) and expression.written:find(case.code or "") and case.hint or nil
  end
  local hints = #lines
  for line in log:gmatch "[^\n]+" do
    -- The places in the log are those of lunacl's own source. PoCL also renames the functions.
    local complaint = line:gsub(" <Spelling=.->", ""):gsub("'_cl_", "'"):match ":%d+:%d+: (.*)"
    lines[#lines + 1] = line:find "error: " and complaint and complaint:gsub("^error: ", "") or nil
  end
  return errors.raise(
    "build",
    "%s: the expression `%s` does not compile for %s of %s\n%s",
    expression.name,
    expression.written,
    table.concat(expression.variables, ", "),
    dtype,
    #lines > hints and table.concat(lines, "\n") or log
  )
end

return expressions
