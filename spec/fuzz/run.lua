-- lua spec/fuzz/run.lua TARGET SECONDS [SEED]: fuzzes a parser, and prints each find as Lua for parsers_spec.lua.
local fuzzer = require "spec.fuzz.fuzzer"
local shell = require "spec.support.shell"
local targets = require "spec.fuzz.targets"

local PATIENCE = 1

local name, seed = arg[1], math.tointeger(tonumber(arg[3] or "")) or os.time()
local folder <close> = shell.folder()
local target, deadline = assert(targets[name], "no such target")(folder), os.time() + tonumber(arg[2])
local report = fuzzer.run(target, seed, function()
  return os.time() < deadline
end, PATIENCE)

print(("%s: %d inputs from seed %d, of which %d were sound"):format(name, report.tries, seed, report.taken))
for _, find in pairs(report.finds) do
  print(("%s\n%q"):format(find.fault, find.input))
end
os.exit(next(report.finds) == nil, true)
