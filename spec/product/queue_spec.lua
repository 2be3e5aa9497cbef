local shell = require "spec.support.shell"

-- Runs a file for each text in two processes. Returns the last line that they print, and the exit code.
local function run(settings, ...)
  local folder <close> = shell.folder()
  for i, specs in ipairs { ... } do
    shell.write(folder / (i .. "_spec.lua"), specs)
  end
  local said, code = shell.try("env " .. settings .. " bash spec/queue 2 %s spec/run.lua %s", shell.LUA, folder.path)
  return said:match "([^\n]*)\n$" .. ", code " .. code
end

local PASSING = 'it("runs", function() assert.is_true(true) end) '

describe("the queue of specs", function()
  it("runs each file once, and fails if a spec does or a process dies", function()
    local lax = "LUNACL_SPEC_STRICT="
    assert.equal("3 passed, 0 failed, 1 skipped, code 0", run(lax, PASSING, PASSING, PASSING .. 'pending "a plan"'))
    assert.equal("1 passed, 1 failed, code 1", run(lax, PASSING, 'it("fails", function() error "no" end)'))
    assert.equal("0 passed, 1 failed, code 1", run(lax, 'it("dies", function() os.exit(0) end)'))
  end)

  it("in a strict run, as in CI, fails if a spec is pending in any way, or if none ran", function()
    local lacking = 'it("lacks", function() require("spec.support.shell").program "no-such" end)'
    local pending = 'pending "a plan" it("waits", function() pending "a device" end)'
    assert.equal("1 passed, 3 failed, code 1", run("LUNACL_SPEC_STRICT=1", PASSING, pending, lacking))
    assert.equal("0 passed, 1 failed, code 1", run("LUNACL_SPEC_STRICT=1", ""))
  end)
end)
