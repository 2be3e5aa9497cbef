-- A save replaces a file in one step, and changes nobody's access to it.
local child = require "spec.support.child"
local cl = require "lunacl"
local files = require "lunacl.support.files"
local shell = require "spec.support.shell"

local dev = cl.device()

describe("cl.save", function()
  local folder
  before_each(function()
    folder = shell.folder()
    shell.write(folder / "x.npy", ("the old one "):rep(100))
  end)

  after_each(function()
    shell.run("chmod -R u+w %s", folder.path)
    local _ <close> = folder
  end)

  local function saved(path)
    return cl.load(folder / path):totable()
  end

  it("refuses a file that is read-only, or is no regular file", function()
    shell.run("cd %s && chmod 444 x.npy && mkfifo pipe.npy", folder.path)
    assert.raises("io", "x.npy: it is read-only", cl.save, folder / "x.npy", dev:array { 1 })
    assert.raises("io", "not a regular file", cl.save, folder / "pipe.npy", dev:array { 1 })
    assert.raises("io", "not a regular file", cl.load, folder / "pipe.npy")
    assert.same({ 1200, { "pipe.npy", "x.npy" } }, { #shell.read(folder / "x.npy"), shell.list(folder.path) })
  end)

  it("writes through a symbolic link, even one to no file yet #posix", function()
    shell.run("cd %s && ln -s x.npy to-old.npy && ln -s new.npy to-new.npy && ln -s loop.npy loop.npy", folder.path)
    cl.save(folder / "to-old.npy", dev:array { 1 })
    cl.save(folder / "to-new.npy", dev:array { 2 })
    assert.same({ { 1 }, { 2 } }, { saved "x.npy", saved "new.npy" })
    assert.equal("x.npy\nnew.npy\n", shell.run("cd %s && readlink to-old.npy to-new.npy", folder.path))
    assert.raises("io", "loop", cl.save, folder / "loop.npy", dev:array { 1 })
  end)

  it("leaves the old contents to a file's other names", function()
    shell.run("cd %s && ln x.npy twin.npy", folder.path)
    child.run({ before = "trap '' XFSZ; ulimit -f 4000;", data = folder / "x.npy" }, function(own, _, path)
      assert.raises("io", "cannot write", own.save, path, own.device():buffer("uint8", 8 << 20))
    end)
    assert.equal(1200, #shell.read(folder / "x.npy"))
    cl.save(folder / "x.npy", dev:array { 3 })
    assert.same({ { 3 }, 1200 }, { saved "x.npy", #shell.read(folder / "twin.npy") })
    assert.same({ "twin.npy", "x.npy" }, shell.list(folder.path))
  end)

  it("keeps the owner and the mode #posix", function()
    shell.try("chmod 640 %s; chown 1234:5678 %s", folder / "x.npy", folder / "x.npy") -- which only root may
    local before = shell.run("stat -c %%a:%%u:%%g %s", folder / "x.npy")
    cl.save(folder / "x.npy", dev:array { 4 })
    assert.same({ before, { 4 } }, { shell.run("stat -c %%a:%%u:%%g %s", folder / "x.npy"), saved "x.npy" })
  end)

  it("replaces another user's file only if everyone keeps the same access, and never writes over it #posix", function()
    local function try(folder_mode, owner, mode)
      shell.write(folder / "x.npy", "old")
      shell.run("cd %s && chown %s x.npy && chmod %s x.npy && chmod %s .", folder.path, owner, mode, folder_mode)
      local said = child.try({ data = folder / "x.npy" }, function(own, _, path)
        local x = own.device():array { 5 }
        assert(require("spec.harness").become(65534))
        own.save(path, x)
      end)
      assert.same({ "x.npy" }, shell.list(folder.path))
      assert.equal(said ~= "", shell.read(folder / "x.npy") == "old")
      assert.equal(mode .. "\n", shell.run("stat -c %%a %s", folder / "x.npy"))
      return said
    end
    assert.contains(try("555", shell.run("id -u"):match "%d+", "666"), "its folder takes no file to replace it")
    if shell.run "id -u" ~= "0\n" then -- only root may give a file away
      return
    end
    assert.equal("", try("777", "1234:5678", "666"))
    assert.equal("", try("777", "1234:65534", "660"))
    assert.contains(try("777", "65534:5678", "640"), "could not be given its owner, group or access list")
    assert.contains(try("777", "1234:65534", "620"), "could not be given its owner, group or access list")
    assert.contains(try("1777", "1234:5678", "666"), "cannot replace")
  end)

  it("removes what killed saves left, and not the file of one that goes on #posix", function()
    local going <close> = files.replace(folder / "x.npy")
    child.try({ data = folder / "x.npy" }, function(_, _, path)
      local replace = require("lunacl.support.files").replace
      local _ <close>, _ = replace(path):write "first", replace(path):write "second"
      require("spec.harness").kill(9)
    end)
    assert.equal(4, #shell.list(folder.path))
    cl.save(folder / "x.npy", dev:array { 6 })
    assert.same({ { 6 }, 2 }, { saved "x.npy", #shell.list(folder.path) })
    going:write("the last"):commit()
    assert.same({ "the last", { "x.npy" } }, { shell.read(folder / "x.npy"), shell.list(folder.path) })
  end)

  it("lets any number write one file at once #posix", function()
    local writers = {}
    for i = 1, 20 do
      writers[i] = files.replace(folder / "x.npy"):write(tostring(i))
    end
    for i, writer in ipairs(writers) do
      writer:commit()
      assert.equal(tostring(i), shell.read(folder / "x.npy"))
    end
    assert.same({ "x.npy" }, shell.list(folder.path))
  end)
end)
