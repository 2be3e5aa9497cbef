--- The command that starts this Lua again, with the caches of lunacl and of the driver under a folder of their own.
---@param folder string
---@param ... string Lua's arguments
---@return string[]
return function(folder, ...)
  local command = { "env" }
  for _, variable in ipairs { "LUNACL_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR" } do
    command[#command + 1] = ("%s=%s/%s"):format(variable, folder, variable)
  end
  command[#command + 1] = arg[-1]
  return table.move({ ... }, 1, select("#", ...), #command + 1, command)
end
