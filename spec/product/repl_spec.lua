local child = require "spec.support.child"
local new_terminal = require "spec.support.terminal"
local shell = require "spec.support.shell"

describe("lua5.4 -i", function()
  it("shows buffers, and stays usable after an error, a shortage and Ctrl-C in a wait", function()
    local repl <close> =
      new_terminal(("env TERM=dumb OPENCL_LAYERS=%s %s -i"):format(shell.quote(child.LAYER), shell.LUA))
    local function enter(line)
      return repl.type(line .. "\n", "\n> ")
    end
    repl.type("", "> ")
    enter 'cl = require "lunacl"; dev = cl.device(); dev:set_limit "1MiB"; x = dev:array {{1, 2}, {3, 4}}'
    assert.contains(enter "x * 10", "float32[2, 2]", "  10  20\r\n  30  40")
    assert.contains(enter "x[3]", "stdin:1: lunacl: invalid: index 1")
    assert.contains(enter 'dev:buffer("uint8", 2^21)', "out_of_memory", "float32[2, 2]  stdin:1")

    enter 'faults = require "spec.faults"; faults.stall(true); x:fill(5)'
    repl.type('io.write("wait", "ing\\n"):flush(); dev:finish()\n', "waiting")
    require("lunacl.system").sleep(0.2)
    assert.contains(repl.type("\3", "\n> "), "interrupted!")
    assert.contains(enter "faults.stall(false); return x[2][2] + 100", "105.0")
  end)
end)
