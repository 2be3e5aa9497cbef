-- busted's output: a line for each file as it ends, then the failures, then the counts.
local now = require("lunacl.core").now

return function()
  local busted = require "busted"
  local handler, started = require "busted.outputHandlers.base"(), 0

  busted.subscribe({ "file", "start" }, function()
    started = now()
    return nil, true
  end)

  local before = 0
  busted.subscribe({ "file", "end" }, function(file)
    local count = handler.successesCount + handler.failuresCount + handler.errorsCount
    if count > before then
      io.stdout:write(("%-42s %3d specs %6.1f s\n"):format(file.name, count - before, now() - started)):flush()
    end
    before = count
    return nil, true
  end)

  busted.subscribe({ "exit" }, function()
    for _, kind in ipairs { "pendings", "failures", "errors" } do
      for _, entry in ipairs(handler[kind]) do
        local trace = kind == "errors" and entry.trace and entry.trace.traceback or ""
        print(("\n%s: %s\n%s%s\n"):format(kind:sub(1, -2), entry.name, tostring(entry.message), trace))
      end
    end
    local failed, skipped = handler.failuresCount + handler.errorsCount, handler.pendingsCount
    print(("%d passed, %d failed, %d skipped"):format(handler.successesCount, failed, skipped))
    return nil, true
  end)

  return handler
end
