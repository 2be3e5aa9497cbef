--- The modules that only some formats need, and that an installation may lack.
local errors = require "lunacl.support.errors"

local optional = {}

local NEEDS = {
  ["lunacl.image"] = "lunacl.image, which needs libpng and libjpeg,",
  ["lunacl.zip"] = "lunacl.zip, which needs libzip,",
  ["lunacl.tiff"] = "lunacl.tiff, which needs libtiff,",
  ["lunacl.protobuf"] = "lunacl.protobuf, which needs nanopb,",
  dkjson = "the Lua library dkjson",
}

---@param failure string how a message starts
---@param name string
---@return table
function optional.load(failure, name)
  local loaded, module = errors.try(require, name)
  if not loaded then
    local cause = module:match("[^\n]*\n?[^\n]*"):gsub("%s+", " ")
    errors.raise("io", "%s: %s does not load: %s", failure, NEEDS[name], cause)
  end
  return module
end

--- Calls a function of such a C module, whose `io` errors do not say which file they are about.
---@param failure string
---@param work function
---@param ... any
---@return any ...
function optional.call(failure, work, ...)
  local results = table.pack(pcall(work, ...))
  if errors.kind(not results[1] and results[2]) == "io" then
    errors.raise("io", "%s: %s", failure, errors.message(results[2]))
  elseif not results[1] then
    error(results[2], 0)
  end
  return table.unpack(results, 2, results.n)
end

--- What stands for JSON's null.
local NULL = {}

---@param failure string
---@param subject string what the error calls the text
---@param text string
---@param object table the metatable that its objects get
---@param list table and its lists
---@return table
function optional.decode_json(failure, subject, text, object, list)
  local decode = optional.load(failure, "dkjson").decode
  local parsed, value, position, problem = errors.try(decode, text, 1, NULL, object, list)
  if not parsed or problem or text:find("%S", position) or getmetatable(value) ~= object then
    errors.raise("io", "%s: %s is not a JSON object%s", failure, subject, problem and ": " .. problem or "")
  end
  return value
end

return optional
