-- A command in a pseudo-terminal, typed to as a person would.
local harness = require "spec.harness"
local now = require("lunacl.core").now

local PATIENCE_SECONDS = 120

return function(command)
  local descriptor, id = harness.start_in_terminal("exec " .. command)
  local terminal, unread, closed = {}, "", false

  -- Types the keys, and returns what shows up to and including the pattern; with none, to the end.
  function terminal.type(keys, pattern)
    local deadline = now() + PATIENCE_SECONDS
    while not closed and now() < deadline and (keys ~= "" or not (pattern and unread:find(pattern))) do
      local shown = harness.converse(descriptor, keys, 0.1)
      unread, keys, closed = unread .. (shown or ""), "", shown == nil
    end
    local stop = pattern and select(2, unread:find(pattern)) or not pattern and closed and #unread
    local seen = unread:sub(1, assert(stop, ("%s never showed, in:\n%s"):format(pattern, unread)))
    unread = unread:sub(stop + 1)
    return seen
  end

  return setmetatable(terminal, {
    __close = function()
      harness.kill(9, id)
      harness.wait(id)
    end,
  })
end
