-- A process's part in spec/queue. They all go through the same files, and each runs those that it is first to claim.
local busted = require "busted"
local system = require "lunacl.system"

local function is_large(element)
  return element and ((element.name or ""):find "#large" or is_large(busted.parent(element)))
end

return function(folder)
  busted.subscribe({ "file", "start" }, function(file)
    local claim <close> = system.open(folder .. "/" .. file.name:gsub("%W", "_"), "create")
    if not claim then
      getmetatable(file.run).__call = function() end
    end
    return nil, true
  end)

  -- Together, these would need more memory than many machines have.
  local lock
  busted.subscribe({ "test", "start" }, function(spec)
    lock = is_large(spec) and assert(system.open(folder .. "/large", "update"))
    while lock and not system.lock(lock) do
      system.sleep(0.1)
    end
    return nil, true
  end)
  busted.subscribe({ "test", "end" }, function()
    lock = lock and lock:close()
    return nil, true
  end)
end
