-- Switches the program cache off until what it returns is closed. For specs that build many kernels: PoCL
-- would compile each a second time, for a binary that nothing reads.
local core = require "lunacl.core"

return function()
  local cache_folder = core.cache_folder
  core.cache_folder = function() end
  return setmetatable({}, {
    __close = function()
      core.cache_folder = cache_folder
    end,
  })
end
