local shell = require "spec.support.shell"

local ROCKSPEC = ("lunacl-%s-1.rockspec"):format(require("lunacl").version)
local SOURCES = "CHANGELOG.md LICENSE Makefile README.md bin docs examples kernels lua src"

local SCRIPT = [[
  local cl = require "lunacl"
  local path = package.searchpath("lunacl.core", package.cpath)
  io.write(path, " ", require("lunacl.scrypt").derive("", "", { n = 16, r = 1, length = 1 }), " ")
  cl.save("x.png", cl.device():buffer("uint8", { 2, 2 }))
  cl.save("x.tif", cl.load "x.png")
  cl.save("x.npz", { x = cl.load "x.tif" })
  cl.help "dev:svm"
]]

-- Runs Lua code that sees only the rocks of a tree.
local function run_in(place, tree, script)
  local path, cpath = ("@/?.lua;@/?/init.lua"):gsub("@", tree .. "/share/lua/5.4"), tree .. "/lib/lua/5.4/?.so"
  return shell.run("cd %s && LUA_PATH_5_4=%s LUA_CPATH_5_4=%s %s -e %s", place, path, cpath, shell.LUA, script)
end

describe("the rock #lua54", function()
  it("installs with no headers for pictures and archives, and says what such a file needs #long", function()
    shell.program "luarocks"
    local folder <close> = shell.folder()
    shell.run("cp -r %s " .. SOURCES .. " %s", ROCKSPEC, folder.path)
    for _, header in ipairs { "png.h", "tiffio.h", "zip.h", "pb_decode.h" } do
      shell.write(folder / header, "#error not installed\n")
    end
    local command = "cd %s && CPPFLAGS=-I. luarocks --lua-version=5.4 --tree tree make --deps-mode=none CFLAGS=-O0"
    shell.run(command, folder.path)
    local script = [[
      local cl = require "lunacl"
      local x = cl.device():buffer("uint8", { 2, 2 })
      print(pcall(cl.save, "x.tif", x))
      print(pcall(cl.save, "x.npy", x), select(2, pcall(cl.save, "x.png", x)), pcall(cl.save, "x.npz", { x = x }))]]
    local said = run_in(folder.path, folder / "tree", script)
    assert.contains(said, "true\t", "needs libpng and libjpeg", "needs libtiff", "needs libzip")
  end)

  it("installs from a checkout, a packed rock and a source rock, and runs from any folder #long", function()
    shell.program "luarocks"
    shell.program "zip"
    local folder <close> = shell.folder()
    local source = folder / "source"
    shell.run("mkdir %s && cp -r " .. SOURCES .. " %s %s", source, ROCKSPEC, source)
    local function luarocks(place, tree, command)
      shell.run("cd %s && luarocks --lua-version=5.4 --tree %s " .. command, place, folder / tree)
    end
    luarocks(source, "checkout", "make --deps-mode=none CFLAGS='-O0 -fPIC'")
    luarocks(folder.path, "checkout", "pack lunacl")
    luarocks(folder.path, "packed", "install --deps-mode=none lunacl-*.rock")
    shell.run("cd %s && MAKEFLAGS= make -s rock && mv *.src.rock ..", source)
    luarocks(source, "built", "build --deps-mode=none CFLAGS='-O0 -fPIC' " .. ROCKSPEC)
    shell.run("rm -rf %s && mkdir %s", source, folder / "elsewhere")
    luarocks(folder.path, "from-source", "install --deps-mode=none CFLAGS='-O0 -fPIC' *.src.rock")

    for _, tree in ipairs { "checkout", "packed", "built", "from-source" } do
      local root = folder / tree
      local said = run_in(folder / "elsewhere", root, SCRIPT)
      assert.contains(said, root .. "/lib/lua/5.4/lunacl/core.so \x77 dev:svm(dtype, shape)")
      assert.contains(
        shell.run("cd / && env -u LUA_PATH_5_4 -u LUA_CPATH_5_4 %s devices", root .. "/bin/lunacl"),
        "<- default"
      )
    end
  end)
end)
