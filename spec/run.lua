-- busted under this Lua, whichever one its own launcher would start. `make check` sets the paths.

-- It asks two C libraries only for a clock and whether it prints to a terminal. Windows and Lua 5.5 get neither.
local now = require("lunacl.core").now
package.loaded.system = { gettime = now, monotime = now, sleep = require("lunacl.system").sleep }
package.loaded.term = { isatty = function() end }

require "busted.runner" { standalone = false }
