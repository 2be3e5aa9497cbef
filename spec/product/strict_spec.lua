local shell = require "spec.support.shell"

describe("a strict run, as in CI,", function()
  it("fails if a spec is pending in any way, or if none ran", function()
    local folder <close> = shell.folder()
    local passing = 'it("runs", function() assert.is_true(true) end) '
    for specs, expected in pairs {
      [passing] = { "1 passed, 0 failed", 0 },
      [passing .. 'pending "a plan"'] = { "1 passed, 1 failed", 1 },
      [passing .. 'it("waits", function() pending "a device" end)'] = { "1 passed, 1 failed", 1 },
      [passing .. 'it("lacks", function() require("spec.support.shell").program "no-such" end)'] = {
        "1 passed, 1 failed",
        1,
      },
      [""] = { "0 passed, 1 failed", 1 },
    } do
      local said, code =
        shell.try("LUNACL_SPEC_STRICT=1 %s spec/run.lua %s", shell.LUA, shell.write(folder / "a_spec.lua", specs))
      assert.same(expected, { said:match "%d+ passed, %d+ failed", code })
    end
  end)
end)
