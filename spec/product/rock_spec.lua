local shell = require "spec.support.shell"

local ROCKSPEC = "lunacl-dev-1.rockspec"

local SCRIPT = [[
  local cl = require "lunacl"
  local path = package.searchpath("lunacl.core", package.cpath)
  io.write(path, " ", require("lunacl.scrypt").derive("", "", { n = 16, r = 1, length = 1 }), " ")
  cl.save("x.png", cl.device():buffer("uint8", { 2, 2 }))
  cl.help "dev:svm"
]]

describe("the rock", function()
  it("lists every source file", function()
    local listed = {}
    for path in shell.read(ROCKSPEC):gmatch '"(%l+/[%w_/]+%.%l+)"' do
      listed[#listed + 1] = path
    end
    table.sort(listed)
    local present = shell.run "find lua kernels src -type f ! -name '*.[ho]' ! -path 'src/static/*' | LC_ALL=C sort"
    assert.equal(present, table.concat(listed, "\n") .. "\n")
  end)

  it("installs from a checkout, a packed rock and a git URL, and runs from any folder", function()
    shell.program "luarocks"
    shell.program "zip"
    local folder <close> = shell.folder()
    local source = folder / "source"
    shell.run("mkdir %s && cp -r bin docs examples kernels lua src %s %s", source, ROCKSPEC, source)
    shell.run("cd %s && git init -q && git add . && git -c user.name=spec -c user.email=spec commit -qm all", source)
    shell.write(folder / ROCKSPEC, (shell.read(ROCKSPEC):gsub('url = ".-"', ('url = "git+file://%s"'):format(source))))
    local function luarocks(place, tree, command)
      shell.run("cd %s && luarocks --lua-version=5.4 --tree %s " .. command, place, folder / tree)
    end
    luarocks(source, "checkout", "make --deps-mode=none CFLAGS='-O0 -fPIC'")
    luarocks(folder.path, "checkout", "pack lunacl")
    luarocks(folder.path, "packed", "install --deps-mode=none lunacl-*.rock")
    luarocks(folder.path, "git", "build --deps-mode=none CFLAGS='-O0 -fPIC' " .. ROCKSPEC)
    shell.run("rm -rf %s && mkdir %s", source, folder / "elsewhere")

    for _, tree in ipairs { "checkout", "packed", "git" } do
      local root = folder / tree
      local paths =
        { root .. "/share/lua/5.4/?.lua;" .. root .. "/share/lua/5.4/?/init.lua", root .. "/lib/lua/5.4/?.so" }
      local said = shell.run(
        "cd %s && LUA_PATH_5_4=%s LUA_CPATH_5_4=%s %s -e %s",
        folder / "elsewhere",
        paths[1],
        paths[2],
        shell.LUA,
        SCRIPT
      )
      assert.contains(said, root .. "/lib/lua/5.4/lunacl/core.so \x77 dev:svm(dtype, shape)")
      assert.contains(
        shell.run("cd / && env -u LUA_PATH_5_4 -u LUA_CPATH_5_4 %s devices", root .. "/bin/lunacl"),
        "<- default"
      )
    end
  end)
end)
