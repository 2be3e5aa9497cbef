local cl = require "lunacl"
local shell = require "spec.support.shell"

-- make, with none of the variables of the one that runs the specs but for the build that is under test.
local function make(target, ...)
  local command = "MAKEFLAGS= make -s BUILD=%s LUA_VERSION=%s " .. target
  return shell.run(command, shell.BUILD, shell.LUA_VERSION, ...)
end

-- A path with the command's own libraries and nothing of the checkout's.
local LIBRARIES = package.searchpath("argparse", package.path):gsub("argparse", "?")

describe("make install", function()
  it("puts a working command under DESTDIR, and make uninstall takes out all that it put and no more", function()
    local folder <close> = shell.folder()
    local settings = " DESTDIR=%s PREFIX=/opt/lunacl LIBDIR=/opt/lunacl/lib64"
    local stage, prefix = folder / "a stage", folder / "a stage/opt/lunacl"
    make("install" .. settings .. " OPENCL_INCDIR=/nowhere", stage)
    assert.is_nil(shell.read(prefix .. "/lib64/pkgconfig/lunacl.pc"):find "/nowhere") -- which CMake would refuse
    assert.contains(shell.read(prefix .. "/lib64/pkgconfig/lunacl.pc"), "prefix=/opt/lunacl\n", "${prefix}/lib64")
    assert.equal("", shell.run("find %s ! -perm -o=r", stage))
    local command = "cd / && " .. shell.WITHOUT_PATHS .. "LUA_PATH=" .. shell.quote(LIBRARIES) .. " %s "
    assert.equal("lunacl " .. cl.version .. "\n", shell.run(command .. "--version", prefix .. "/bin/lunacl"))
    cl.save(folder / "x.npy", cl.device():buffer("float32", { 4, 4 }))
    shell.run(command .. "filter %s %s --sobel", prefix .. "/bin/lunacl", folder / "x.npy", folder / "y.npy")
    shell.write(prefix .. "/bin/other", "")
    make("uninstall" .. settings, stage)
    assert.equal(prefix .. "/bin/other\n", shell.run("find %s ! -type d", stage))
  end)

  it("lets the CMake project of docs/embedding.md build a host through pkg-config", function()
    shell.program "cmake"
    shell.program "pkg-config"
    local folder <close> = shell.folder()
    make("install PREFIX=%s", folder / "prefix")
    shell.write(folder / "CMakeLists.txt", shell.read("docs/embedding.md"):match "```cmake\n(.-)```")
    shell.write(folder / "host.c", shell.read "examples/host.c")
    shell.run("cd %s && cmake -B out -DCMAKE_PREFIX_PATH=%s && cmake --build out", folder.path, folder / "prefix")
    assert.contains(shell.run("cd / && %s", folder / "out/host"), "result: 2 5 10 17")
    local version = shell.run("PKG_CONFIG_PATH=%s pkg-config --modversion lunacl", folder / "prefix/lib/pkgconfig")
    assert.equal(cl.version .. "\n", version)
  end)
end)

describe("the version", function()
  it("is three numbers, which the rockspec has too", function()
    assert.matches("^%d+%.%d+%.%d+$", cl.version)
    local rockspec = {}
    assert(loadfile(("lunacl-%s-1.rockspec"):format(cl.version), "t", rockspec))()
    assert.same({ cl.version .. "-1", "lunacl-" .. cl.version }, { rockspec.version, rockspec.source.dir })
  end)
end)
