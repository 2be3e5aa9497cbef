--- The modules that only some formats need, and that an installation may lack.
local errors = require "lunacl.support.errors"

local optional = {}

local NEEDS = {
  ["lunacl.image"] = "lunacl.image, which needs libpng and libjpeg,",
  ["lunacl.zip"] = "lunacl.zip, which needs libzip,",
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

--- Calls a function of such a module, whose own failures are about the file.
---@param failure string
---@param work function
---@param ... any
---@return any ...
function optional.call(failure, work, ...)
  local results = table.pack(pcall(work, ...))
  if errors.kind(not results[1] and results[2]) then
    error(results[2], 0)
  elseif not results[1] then
    errors.raise("io", "%s: %s", failure, results[2])
  end
  return table.unpack(results, 2, results.n)
end

return optional
