-- busted under Lua 5.4, whichever Lua its own launcher would start. `make check` sets the paths.
require "busted.runner" { standalone = false }
