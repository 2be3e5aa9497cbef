std = "lua54"
max_line_length = 120
-- A host may lack these, and lua/lunacl/globals.lua has no copy of them.
files["lua/lunacl"] = { not_globals = { "io", "os" } }
files["lua/lunacl/cli"] = { read_globals = { "io", "os" } }
files["spec"] = { std = "+busted" }
files["examples/prosody"] = { read_globals = { "module", "prosody" } }
-- Definitions have parameters and no bodies.
files["lua/lunacl/meta"] = { unused_args = false, ignore = { "241" } }
