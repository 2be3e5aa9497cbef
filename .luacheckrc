std = "lua54"
max_line_length = 120
files["spec"] = { std = "+busted" }
files["examples/prosody"] = { read_globals = { "module", "prosody" } }
-- Definitions have parameters and no bodies.
files["lua/lunacl/meta"] = { unused_args = false, ignore = { "241" } }
