local shell = require "spec.support.shell"

local SPECS = [[
  describe("a block #compiles", function()
    for i = 1, 40 do
      it("has spec " .. i .. (i == 40 and " #kernels" or ""), function() print("ran " .. i) end)
    end
  end)]]

describe("among the four drivers", function()
  it("each spec has one turn, but the kernels' small cases and an exhaustive run are for all", function()
    local folder <close> = shell.folder()
    local file = shell.write(folder / "a_spec.lua", SPECS)
    for exhaustive = 0, 1 do
      local runs = {}
      for driver in ("pocl intel pocl7 mesa"):gmatch "%S+" do
        local command = "LUNACL_SPEC_EXHAUSTIVE=%s LUNACL_SPEC_DRIVER=%s %s spec/run.lua -Xhelper turns=kernels %s"
        for i in shell.run(command, exhaustive, driver, shell.LUA, file):gmatch "ran (%d+)" do
          runs[tonumber(i)] = (runs[tonumber(i)] or 0) + 1
        end
      end
      assert.equal((exhaustive == 1 and "4" or "1"):rep(39) .. "4", table.concat(runs))
    end
  end)
end)
