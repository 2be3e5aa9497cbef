local shell = require "spec.support.shell"

describe("the check of the layers", function()
  local function verdict_after(path, line)
    local folder <close> = shell.folder()
    shell.run("cp -r src lua %s", folder.path)
    shell.write(folder / path, shell.read(path) .. line .. "\n")
    return shell.try("%s tools/layers.lua %s", shell.LUA, folder.path)
  end

  it("passes the source as it is", function()
    assert.same({ "", 0 }, { verdict_after("src/base/text.c", "") })
  end)

  it("finds a use of a later layer, a cycle inside one, and a system header outside the platform", function()
    for _, case in ipairs {
      { "src/base/text.c", '#include "runtime/pool.h"', "base/text uses runtime/pool" },
      { "src/runtime/queue.c", "static void *f = lcl_attempt;", "a cycle: " },
      { "src/runtime/wait.c", "#include <unistd.h>", "runtime/wait.c includes unistd.h" },
      { "lua/lunacl/array/views.lua", 'require "lunacl.formats"', "array/views uses formats/init" },
      { "lua/lunacl/array/terms.lua", 'require("lunacl.array.maps")', "a cycle: " },
    } do
      local said, code = verdict_after(case[1], case[2])
      assert.equal(1, code)
      assert.contains(said, case[3])
    end
  end)
end)
